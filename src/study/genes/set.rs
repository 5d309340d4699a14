//! Sets of genes and collections of them, as their sources spell them.

use super::BuiltIn;
use super::spelling::unversioned;
use crate::base::Choice;

/// The sets of one source. Each source may have its own kind of id.
#[derive(Clone, Debug, PartialEq)]
pub enum Collection {
    /// One that is built in.
    BuiltIn(BuiltIn),
    /// Named lists of genes.
    Sets {
        /// The name of their file, without its folder.
        name: String,
        /// The lists.
        sets: Vec<GeneSet>,
    },
    /// Any table of genes and terms.
    Table {
        /// The name of its file, without the folder.
        name: String,
        /// Its lines, with tabs between the cells.
        text: String,
    },
}

impl Collection {
    /// The name of sets that come from no file.
    pub const UNNAMED: &str = "your sets";

    /// Sets that come from no file.
    pub fn own(sets: Vec<GeneSet>) -> Self {
        Self::Sets { name: Self::UNNAMED.to_owned(), sets }
    }

    /// What results call it.
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(collection) => collection.word(),
            Self::Sets { name, .. } | Self::Table { name, .. } => name,
        }
    }
}

/// A set whose genes are places in some list, each once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NumberedSet {
    pub name: String,
    pub description: String,
    pub genes: Vec<u32>,
}

impl NumberedSet {
    pub fn new(name: String, description: String, mut genes: Vec<u32>) -> Self {
        genes.sort_unstable();
        genes.dedup();
        Self { name, description, genes }
    }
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

    /// The same set with this description.
    #[must_use]
    pub fn described(self, description: &str) -> Self {
        Self { description: description.to_owned(), ..self }
    }

    /// Adds a gene.
    pub fn push(&mut self, gene: &str) {
        self.fields.extend(["\t", gene]);
    }

    /// The set of a file that has no descriptions, whose first gene was taken for one.
    pub(crate) fn with_description_as_gene(&self) -> Self {
        Self::from_fields(self.name.clone(), format!("{}\t{}", self.description, self.fields))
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
