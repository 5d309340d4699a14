//! The columns that describe cells.

use crate::Result;
use crate::base::error::quoted;
use crate::base::notes::Notes;
use crate::io::decode::bytes::damaged;
use crate::io::decode::labels::Labels;
use crate::study::headings;

type Loader<'a> = Box<dyn Fn() -> Result<Labels> + Sync + 'a>;

/// An atlas has too many columns to hold, so each is read when needed.
pub struct CellTable<'a> {
    /// What messages call the cells' file.
    pub name: String,
    /// Whether each cell takes part. A sheet or a table of barcodes leaves out those it lacks.
    pub listed: Vec<bool>,
    columns: Vec<(String, Loader<'a>)>,
}

impl<'a> CellTable<'a> {
    pub fn new(name: &str, cells: usize) -> Self {
        Self { name: name.into(), listed: vec![true; cells], columns: Vec::new() }
    }

    /// Adds a column, in place of any that has its name.
    pub fn set(&mut self, name: &str, load: impl Fn() -> Result<Labels> + Sync + 'a) {
        self.columns.retain(|(other, _)| other != name);
        self.columns.push((name.into(), Box::new(load)));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        headings::position(self.names(), name)
    }

    pub fn heading(&self, column: usize) -> &str {
        &self.columns[column].0
    }

    pub fn load(&self, column: usize) -> Result<Labels> {
        let (heading, labels) = (self.heading(column), self.columns[column].1()?);
        if labels.len() != self.listed.len() {
            return Err(damaged(&self.name, format!("'{heading}' lacks a value for each cell")));
        }
        Ok(labels.tidy(&[]))
    }
}

pub fn note_unreadable(table: &str, columns: &[&str], notes: &mut Notes) {
    if !columns.is_empty() {
        let names = quoted(columns);
        notes.warn(format!("Columns of '{table}' cannot be read, and were left out: {names}."));
    }
}
