//! What is wanted of a table, and how its rows arrive.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::base::error::message;
use crate::base::runtime::Progress;
use crate::io::limits::{self, Limit};
use crate::study::{Decimal, numbers};
use crate::{Error, Result, Texts};

/// What a table is read for, which decides among the worksheets of a workbook.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Counts,
    Samples,
    /// Any other table, which is mostly about genes.
    Labels,
}

/// What the first cells of a column mostly hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number,
    Text,
    Empty,
    /// Lists and the like, and whatever the caller does not want carried along.
    Ignored,
}

impl Kind {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let (mut all, mut numbers) = (0, 0);
        for cell in cells.filter(|cell| !numbers::is_missing(cell)) {
            all += 1;
            numbers += usize::from(numbers::is_number(cell));
        }
        match all {
            0 => Self::Empty,
            _ if 2 * numbers >= all => Self::Number,
            _ => Self::Text,
        }
    }
}

/// The columns to take as text and as counts, each in the order wanted.
pub struct Plan {
    pub text: Vec<usize>,
    pub numbers: Vec<usize>,
    pub decimal: Option<Decimal>,
    pub rows: Limit,
}

/// The name and header of a table, and what to take from it.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub name: &'a str,
    pub header: &'a [String],
    pub plan: &'a Plan,
    pub progress: &'a Progress,
}

/// Consecutive rows: one list for each text column, and the numbers row after row.
pub struct Chunk {
    pub rows: usize,
    pub text: Vec<Texts>,
    pub numbers: Vec<f64>,
}

impl Plan {
    pub fn new(text: Vec<usize>, numbers: Vec<usize>, decimal: Option<Decimal>) -> Self {
        Self { text, numbers, decimal, rows: limits::ROWS }
    }
}

impl Head<'_> {
    pub fn check_size(self, height: usize) -> Result<()> {
        self.plan.rows.check(self.name, height)?;
        limits::CELLS.check(self.name, height.saturating_mul(self.header.len()))
    }
}

pub fn damaged(name: &str, cause: &dyn Display) -> Error {
    Error::Input(message!(
        "cannot read {name} ({cause}); it may be truncated or damaged, so save it again"
    ))
}

/// Calls a library's parser of a binary format, some of which panic on a damaged file.
pub fn guarded<T, E: Display>(
    name: &str,
    parse: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(parse)) {
        Ok(outcome) => outcome.map_err(|error| damaged(name, &error)),
        Err(_) => Err(damaged(name, &"its structure is not valid")),
    }
}
