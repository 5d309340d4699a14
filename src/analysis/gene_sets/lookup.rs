//! Which column of a table a file's ids are found in, and in what way.

use std::collections::HashMap;
use std::iter::successors;
use std::sync::OnceLock;

use foldhash::fast::RandomState;

use crate::Texts;
use crate::study::genes::{GeneMap, GeneRows, IdIndex, Species};

/// A protein's id may be this many suffixes away from its gene's, as `TRINITY_DN1_c0_g1_i2.p1` is.
const MOST_SUFFIXES: usize = 3;
const LONGEST_SUFFIX: usize = 6;

/// A column of the results that may hold the sets' kind of id. Each index is made when it is first needed.
pub(super) struct IdColumn<'a> {
    pub name: &'a str,
    pub ids: &'a Texts,
    pub index: IdIndex<'a>,
    own_species: OnceLock<Option<GeneRows>>,
    orthologues: OnceLock<Option<GeneRows>>,
    lower_case: OnceLock<HashMap<String, Vec<u32>, RandomState>>,
}

impl<'a> IdColumn<'a> {
    pub fn new((name, ids): (&'a str, &'a Texts)) -> Self {
        let (own_species, orthologues, lower_case) = Default::default();
        Self { name, ids, index: IdIndex::new(ids), own_species, orthologues, lower_case }
    }

    /// Its rows for the genes of the built-in collections.
    pub fn built_in_genes(&self) -> Option<&GeneRows> {
        self.own_species().or_else(|| self.orthologues())
    }

    fn own_species(&self) -> Option<&GeneRows> {
        self.own_species.get_or_init(|| GeneRows::of_own_species(self.ids)).as_ref()
    }

    fn orthologues(&self) -> Option<&GeneRows> {
        self.orthologues
            .get_or_init(|| GeneRows::of_orthologues(self.ids, self.own_species()))
            .as_ref()
    }

    fn in_any_case(&self, id: &str) -> &[u32] {
        let rows = self.lower_case.get_or_init(|| {
            let mut rows = HashMap::<_, Vec<_>, _>::default();
            for (row, id) in (0..).zip(self.ids.iter()).filter(|(_, id)| !id.is_empty()) {
                rows.entry(id.to_lowercase()).or_default().push(row);
            }
            rows
        });
        rows.get(&id.to_lowercase()).map_or(&[], Vec::as_slice)
    }
}

/// How a file's ids lead to rows.
#[derive(Clone, Copy)]
pub(super) enum Way<'c> {
    /// As they are spelt, or by the built-in map.
    Direct,
    /// They are human genes, and the rows are their orthologues.
    Orthologues(&'c GeneRows),
    AnyCase,
    /// They are transcripts or proteins, whose ids start with their genes', or they follow a prefix, as KEGG's do.
    WithoutSuffix,
}

/// A column, and the way to look ids up in it.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'c> {
    pub column: &'c IdColumn<'c>,
    pub way: Way<'c>,
}

impl<'c> Lookup<'c> {
    /// The lookup that finds most of a sample of ids, and how many that is.
    ///
    /// The genes' own ids, as spelt, are the surest, so they serve unless another does clearly better.
    pub fn best(columns: &'c [IdColumn<'c>], sample: &[&str]) -> (Self, usize) {
        let score = |column, way| {
            let lookup = Self { column, way };
            (lookup, sample.iter().filter(|id| lookup.finds(id)).count())
        };
        let better = |best: (Self, usize), (column, way)| {
            if 10 * best.1 >= 9 * sample.len() {
                return best;
            }
            Some(score(column, way)).filter(|other| 9 * other.1 > 10 * best.1).unwrap_or(best)
        };
        let each = |way| columns.iter().map(move |column| (column, way));
        let direct = each(Way::Direct).skip(1).fold(score(&columns[0], Way::Direct), better);
        if 2 * direct.1 >= sample.len() {
            return direct;
        }
        let are_human = 2 * sample.iter().filter_map(|id| human_gene(id)).count() > sample.len();
        let across = columns.iter().filter(|_| are_human);
        let across =
            across.filter_map(|column| Some((column, Way::Orthologues(column.orthologues()?))));
        across
            .take(1)
            .chain(each(Way::AnyCase))
            .chain(each(Way::WithoutSuffix))
            .fold(direct, better)
    }

    pub fn finds(self, id: &str) -> bool {
        let mut rows = Vec::new();
        self.add_rows(id, &mut rows);
        !rows.is_empty()
    }

    /// Appends the rows of an id. Several genes can have one symbol, or one orthologue.
    pub fn add_rows(self, id: &str, rows: &mut Vec<u32>) {
        let direct = |id| self.column.index.rows(id, true).map(|row| row as u32);
        match self.way {
            Way::Direct => rows.extend(direct(id)),
            // Some collections for mice write mouse symbols in capitals.
            Way::Orthologues(genes) => rows.extend_from_slice(
                human_gene(id).map_or_else(|| self.column.in_any_case(id), |gene| genes.of(gene)),
            ),
            Way::AnyCase => rows.extend_from_slice(self.column.in_any_case(id)),
            Way::WithoutSuffix => {
                let mut stems =
                    successors(id.rsplit(':').next(), |id| stem(id)).take(1 + MOST_SUFFIXES);
                let gene = stems.find(|&stem| direct(stem).next().is_some());
                rows.extend(gene.into_iter().flat_map(direct));
            }
        }
    }
}

fn human_gene(id: &str) -> Option<crate::study::genes::Gene> {
    GeneMap::assume(Species::Human).find(id).filter(|gene| gene.species == Species::Human)
}

fn stem(id: &str) -> Option<&str> {
    let (stem, suffix) = id.rsplit_once(['.', '_', '-'])?;
    (suffix.len() <= LONGEST_SUFFIX).then_some(stem)
}
