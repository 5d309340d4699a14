//! A set of genes, as its source spells them.

use super::spelling::unversioned;

/// The sets of one source. Each source may have its own kind of id.
#[derive(Clone, Debug, PartialEq)]
pub struct Collection {
    /// The name of its file, without the folder.
    pub name: String,
    /// Its sets.
    pub sets: Vec<GeneSet>,
}

impl Collection {
    /// Sets that come from no file.
    pub fn own(sets: Vec<GeneSet>) -> Self {
        Self { name: "own sets".to_owned(), sets }
    }
}

/// A set whose genes are places in some list, each once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NumberedSet {
    pub name: String,
    pub description: String,
    pub genes: Vec<u32>,
}

/// A named list of genes.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneSet {
    /// Its name.
    pub name: String,
    /// Free text, often an accession or an address.
    pub description: String,
    /// With tabs between them, as in a file: a string for each would cost more than the tests do.
    fields: String,
}

impl GeneSet {
    /// A set from the ids or symbols of its genes.
    pub fn new(name: String, genes: &[String]) -> Self {
        Self::from_fields(name, genes.join("\t"))
    }

    /// The same from one text with tabs between the genes.
    pub fn from_fields(name: String, fields: String) -> Self {
        Self { name, description: String::new(), fields }
    }

    /// The genes as they were written.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        let ends = memchr::memchr_iter(b'\t', self.fields.as_bytes()).chain([self.fields.len()]);
        ends.scan(0, |start, end| Some(&self.fields[std::mem::replace(start, end + 1)..end]))
    }

    /// The id in a field, without a version or Enrichr's weight, as in `TP53,1.0`.
    pub(crate) fn id(field: &str) -> &str {
        let field = Self::unquoted(field);
        let weighted =
            field.rsplit_once(',').filter(|(_, weight)| weight.trim().parse::<f64>().is_ok());
        unversioned(weighted.map_or(field, |(id, _)| id))
    }

    /// A field without the quotes that spreadsheets put around one that holds a comma.
    pub(crate) fn unquoted(field: &str) -> &str {
        field.trim_matches(|letter: char| letter == '"' || letter.is_whitespace())
    }
}
