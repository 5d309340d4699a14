//! Tells human and mouse ids from others, and finds their genes.

use super::spelling::{is_number, parts};
use super::{Gene, Species};
use crate::Texts;
use crate::base::parallel;

/// So many ids, spread over the list, decide what it holds.
const SAMPLE: usize = 1024;
/// No table has this many rows, so larger numbers are not row numbers.
const MOST_ROWS: u32 = 1_000_000;

/// A kind of gene id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    /// Such as `ENSG00000141510`, with or without a version.
    Ensembl,
    /// Such as `7157`.
    Entrez,
    /// Such as `TP53`.
    Symbol,
}

/// How to read a list of human or mouse ids.
///
/// ```
/// use rnadelta::study::genes::GeneMap;
///
/// let map = GeneMap::recognise(&["ENSG00000141510.17"].into_iter().collect()).unwrap();
/// assert_eq!(map.symbol("ENSG00000229807"), Some("XIST"));
/// assert_eq!(GeneMap::recognise(&(1..5000).map(|row| row.to_string()).collect()), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneMap {
    /// The species.
    pub species: Species,
    /// The kind of most of the ids. Numbers are taken for Entrez ids only if that is their kind.
    pub kind: IdKind,
}

impl GeneMap {
    /// The map for these ids, if they are human or mouse.
    pub fn recognise(ids: &Texts) -> Option<Self> {
        Self::recognise_as(ids, &[IdKind::Ensembl, IdKind::Entrez, IdKind::Symbol])
    }

    pub(super) fn recognise_as(ids: &Texts, kinds: &[IdKind]) -> Option<Self> {
        let rows = (0..ids.len()).step_by(ids.len().div_ceil(SAMPLE).max(1));
        let sample: Vec<_> = rows.map(|row| Id::parse(&ids[row])).collect();
        let maps =
            kinds.iter().flat_map(|&kind| Species::BOTH.map(|species| Self { species, kind }));
        maps.into_iter().find(|map| map.fits(&sample))
    }

    /// The map that reads ids of any kind as this species'.
    pub fn assume(species: Species) -> Self {
        Self { species, kind: IdKind::Entrez }
    }

    /// The gene of an id. An Ensembl id tells its own species.
    pub fn find(self, id: &str) -> Option<Gene> {
        self.look_up(Id::parse(id))
            .or_else(|| parts(id).find_map(|part| self.look_up(Id::parse(part))))
    }

    /// The same for these rows of a column.
    pub fn find_rows(self, ids: &Texts, rows: &[usize]) -> Vec<Option<Gene>> {
        parallel::tabulate(rows.len(), |index| self.find(&ids[rows[index]]))
    }

    /// The current symbol of an id's gene.
    pub fn symbol(self, id: &str) -> Option<&'static str> {
        self.find(id).map(Gene::symbol).filter(|symbol| !symbol.is_empty())
    }

    fn look_up(self, id: Id) -> Option<Gene> {
        match id {
            Id::Ensembl(species, number) => species.by_ensembl(number),
            Id::Number(number) if self.kind == IdKind::Entrez => self.species.by_entrez(number),
            Id::Number(_) => None,
            Id::Word(word) => self.species.by_symbol(word),
        }
    }

    fn fits(self, sample: &[Id]) -> bool {
        // Annotations list many genes that have no name. Other species share a few symbols by chance.
        let least = sample.len().div_ceil(if self.kind == IdKind::Entrez { 2 } else { 4 }).max(1);
        let alike: Vec<_> = sample.iter().copied().filter(|&id| self.resembles(id)).collect();
        let is_known = |&id: &Id| match id {
            Id::Word(word) => self.find(word).is_some(),
            _ => self.look_up(id).is_some(),
        };
        alike.len() >= least
            && alike.iter().filter(|id| is_known(id)).count() >= least
            && (self.kind != IdKind::Entrez || self.are_no_row_numbers(&alike))
    }

    /// A first look, which spares the indexes that could not help.
    fn resembles(self, id: Id) -> bool {
        match (self.kind, id) {
            (IdKind::Ensembl, Id::Ensembl(species, _)) => species == self.species,
            (IdKind::Entrez, Id::Number(_)) => true,
            (IdKind::Symbol, Id::Word(word)) => {
                let last = parts(word).last().filter(|part| !is_number(part));
                let word = last.or_else(|| parts(word).next()).unwrap_or(word);
                word.starts_with(|first: char| first.is_ascii_uppercase())
                    && word.contains(char::is_lowercase) == (self.species == Species::Mouse)
            }
            _ => false,
        }
    }

    /// Most small numbers are some gene's Entrez id, but row numbers fit no better than those next to them.
    fn are_no_row_numbers(self, ids: &[Id]) -> bool {
        let small = ids.iter().filter_map(|id| match *id {
            Id::Number(number) if number < MOST_ROWS => Some(number),
            _ => None,
        });
        let misses = |shift: u32| {
            small.clone().filter(|number| self.species.by_entrez(number + shift).is_none()).count()
        };
        let (own, next) = (misses(0) as f64, misses(1) as f64);
        // Twice as well, and by four standard deviations.
        2 * small.clone().count() < ids.len()
            || next >= 2.0 * own && next - own > 4.0 * (next + own).sqrt()
    }
}

#[derive(Clone, Copy)]
enum Id<'a> {
    Ensembl(Species, u32),
    Number(u32),
    Word(&'a str),
}

impl<'a> Id<'a> {
    fn parse(text: &'a str) -> Self {
        let ensembl = |species: Species| {
            let text = text.strip_prefix("gene:").unwrap_or(text);
            let (digits, rest) =
                text.strip_prefix(species.ensembl_prefix())?.split_at_checked(11)?;
            // A version or a name may follow, but not a second gene.
            let is_alone = rest.is_empty()
                || rest.starts_with(['.', '_', '|', ' ']) && !rest.contains(['+', ';', ',']);
            Some(Self::Ensembl(species, digits.parse().ok().filter(|_| is_alone)?))
        };
        let number =
            || text.parse().ok().filter(|_| !text.starts_with(['0', '+'])).map(Self::Number);
        Species::BOTH.into_iter().find_map(ensembl).or_else(number).unwrap_or(Self::Word(text))
    }
}
