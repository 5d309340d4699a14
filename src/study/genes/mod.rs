//! Gene ids, names and sets, with what is built in of human and mouse genes and their orthologues.

mod atlas;
mod built_in;
mod index;
mod map;
mod ontology;
mod packed;
mod rows;
mod set;
mod spelling;

pub use atlas::{Gene, Species};
pub use built_in::BuiltIn;
pub(crate) use built_in::Unfolded;
pub use index::IdIndex;
pub use map::{GeneMap, IdKind};
pub(crate) use ontology::Ontology;
pub(crate) use rows::GeneRows;
pub(crate) use set::NumberedSet;
pub use set::{Collection, GeneSet};
pub use spelling::unversioned;

use super::{Counts, headings};
use crate::{Table, Texts};

/// Headings of a column of gene names, without their case, spaces and signs.
const NAME_HEADINGS: [&str; 6] =
    ["genename", "genesymbol", "symbol", "externalgenename", "hgncsymbol", "mgisymbol"];

/// The column of gene names, such as `gene_name` or `Symbol`.
pub fn name_column(table: &Table) -> Option<&str> {
    NAME_HEADINGS.iter().find_map(|key| table.names().find(|name| headings::key(name) == *key))
}

/// The genes' names, where a table has them.
pub fn names(table: &Table) -> Option<&Texts> {
    table.text(name_column(table)?)
}

/// A gene's name where it has one, else its id.
pub fn label<'a>(ids: &'a Texts, names: Option<&'a Texts>, row: usize) -> &'a str {
    names.map(|names| &names[row]).filter(|name| !name.is_empty()).unwrap_or(&ids[row])
}

/// The column `gene_name` for human or mouse counts that have Ensembl or Entrez ids and no names.
///
/// A gene that has no symbol gets the empty string.
pub fn built_in_names(counts: &Counts) -> Option<Texts> {
    if name_column(&counts.annotation).is_some() {
        return None;
    }
    let map = GeneMap::recognise_as(&counts.genes, &[IdKind::Ensembl, IdKind::Entrez])?;
    let genes = map.find_rows(&counts.genes, &Vec::from_iter(0..counts.genes.len()));
    Some(genes.iter().map(|gene| gene.map_or("", Gene::symbol)).collect())
}
