//! A small table, and a digest as a notebook shows it.

use std::fmt;

use askama::Template;

use crate::present::figure::shorten;

const WIDEST_CELL: usize = 60;

/// Rows of cells under their headings.
pub(super) struct Listing {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// So many columns hold names. The rest hold numbers.
    pub names: usize,
}

/// A digest in HTML. The template escapes all text.
#[derive(Template)]
#[template(path = "notebook.html", config = "src/present/report/assets/askama.toml")]
pub(super) struct Notebook {
    pub title: String,
    pub answer: String,
    pub listing: Listing,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl Listing {
    fn side(&self, column: &usize) -> &str {
        if *column < self.names { "left" } else { "right" }
    }
}

impl fmt::Display for Listing {
    /// Each row starts a new line.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clean = |cell: &String| shorten(&cell.replace(char::is_control, " "), WIDEST_CELL);
        let rows = std::iter::once(&self.headings).chain(&self.rows);
        let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(clean))));
        for row in &rows {
            writeln!(out)?;
            for (column, cell) in row.iter().enumerate() {
                let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
                match column < self.names {
                    true => write!(out, "  {cell:width$}")?,
                    false => write!(out, "  {cell:>width$}")?,
                }
            }
        }
        Ok(())
    }
}
