//! How a digest is laid out, as text and in a notebook.

use std::fmt;

use askama::Template;

use crate::present::figure::shorten;

const WIDEST_CELL: usize = 60;

/// Rows of cells under their headings.
pub struct Listing {
    pub(super) headings: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    /// So many columns hold names. The rest hold numbers.
    pub(super) names: usize,
}

/// A result in a few lines.
pub struct Digest {
    /// What was compared.
    pub title: String,
    /// What was found.
    pub answer: String,
    /// The strongest genes, or the comparisons.
    pub listing: Listing,
    /// What needs attention.
    pub warnings: Vec<String>,
    /// What was inferred.
    pub notes: Vec<String>,
}

/// The template escapes all text.
#[derive(Template)]
#[template(path = "notebook.html", config = "src/present/report/assets/askama.toml")]
struct Notebook<'a> {
    digest: &'a Digest,
}

impl Digest {
    /// For a notebook.
    pub fn html(&self) -> String {
        Notebook { digest: self }.to_string()
    }

    /// Each warning and note on a new line.
    pub(super) fn write_remarks(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.warnings.iter().try_for_each(|line| write!(out, "\n  Warning  {line}"))?;
        self.notes.iter().try_for_each(|line| write!(out, "\n  Note     {line}"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n  {}{}", self.title, self.answer, self.listing)?;
        self.write_remarks(out)
    }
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
        let rows = self.rows.first().map(|_| &self.headings).into_iter().chain(&self.rows);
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
