//! Which rows of a table stand for each human or mouse gene, directly or as its orthologues.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::packed::{self, Unpacked, numbers, table};
use super::spelling::{parts, unversioned};
use super::{Gene, GeneMap, IdKind, Species};
use crate::Texts;

/// The species that are known only by their orthologues, each with the start of its genes' ids.
const OTHER_SPECIES: [(&str, &str); 4] =
    [("rat", "ENSRNOG"), ("zebrafish", "ENSDARG"), ("fly", "FBgn"), ("worm", "WBGene")];

/// A table's rows for each gene of one built-in species.
pub(crate) struct GeneRows {
    /// The species whose genes are looked up.
    pub species: Species,
    /// The table's own species and the release of the orthologues, if it is another species.
    pub orthologues: Option<Orthologues>,
    /// The rows of the table.
    pub height: usize,
    rows: Vec<Vec<u32>>,
}

/// Where a table's genes are the orthologues of human genes.
pub(crate) struct Orthologues {
    pub species: String,
    pub release: String,
}

impl GeneRows {
    /// For a column of human or mouse ids.
    pub fn of_own_species(ids: &Texts) -> Option<Self> {
        let map = GeneMap::recognise(ids)?;
        let mut all = Self::empty(map.species, ids);
        let mut found = 0;
        for (row, id) in (0..).zip(ids.iter()) {
            if let Some(gene) = map.find(id).filter(|gene| gene.species == map.species) {
                all.rows[gene.namesake().place as usize].push(row);
                found += 1;
            }
        }
        // Yeasts and plants name many genes as humans do, without meaning the same genes.
        let named = ids.iter().filter(|id| !id.is_empty()).count();
        (map.kind != IdKind::Symbol || 2 * found >= named).then_some(all)
    }

    /// The orthologues of each human gene, for a column whose ids tell their species.
    pub fn of_orthologues(ids: &Texts, own: Option<&Self>) -> Option<Self> {
        let numbered;
        let (species, rows_of): (_, &dyn Fn(u32) -> Vec<u32>) = match own {
            Some(own) if own.species == Species::Human => return None,
            Some(own) => ("mouse", &|place| own.at(place).to_vec()),
            None => {
                numbered = OTHER_SPECIES
                    .into_iter()
                    .find_map(|(species, prefix)| Some((species, rows_by_number(ids, prefix)?)))?;
                (numbered.0, &|number| numbered.1.get(&number).cloned().unwrap_or_default())
            }
        };
        let table = Unpacked::new(table!("orthologues"));
        let mut cells = table.rows().find_map(|row| row.strip_prefix(species))?.split('\t').skip(1);
        let mut all = Self::empty(Species::Human, ids);
        for (gene, humans) in numbers(cells.next()?).zip(cells) {
            let rows = rows_of(gene);
            numbers(humans).for_each(|human| all.rows[human as usize].extend_from_slice(&rows));
        }
        let [of_mouse, of_others] = packed::cells(table.release());
        let release = if own.is_some() { of_mouse } else { of_others }.to_owned();
        let species = species.to_owned();
        Some(Self { orthologues: Some(Orthologues { species, release }), ..all })
    }

    fn empty(species: Species, ids: &Texts) -> Self {
        let rows = vec![Vec::new(); species.gene_count()];
        Self { species, orthologues: None, height: ids.len(), rows }
    }

    /// The rows of a gene of [`Self::species`].
    pub fn of(&self, gene: Gene) -> &[u32] {
        self.at(gene.namesake().place)
    }

    /// The same by a place in the built-in sets.
    pub(super) fn at(&self, place: u32) -> &[u32] {
        &self.rows[place as usize]
    }
}

/// The rows of each number that follows the prefix, if a quarter of the ids have one.
fn rows_by_number(ids: &Texts, prefix: &str) -> Option<HashMap<u32, Vec<u32>, RandomState>> {
    let number = |id: &str| id.strip_prefix(prefix)?.parse().ok();
    let mut rows = HashMap::<_, Vec<_>, _>::default();
    for (row, id) in (0..).zip(ids.iter()).filter(|(_, id)| id.contains(prefix)) {
        if let Some(number) = number(unversioned(id)).or_else(|| parts(id).find_map(number)) {
            rows.entry(number).or_default().push(row);
        }
    }
    (4 * rows.len() >= ids.len().max(1)).then_some(rows)
}
