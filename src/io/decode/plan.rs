//! What is wanted of a table, and how its rows arrive.

use crate::base::runtime::Progress;
use crate::io::limits::{self, Limit};
use crate::study::{Decimal, numbers};
use crate::{Result, Texts};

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

/// The columns of one table to take as text and as counts, each in the order wanted.
pub struct Plan<'a> {
    pub name: String,
    pub header: Vec<String>,
    pub text: Vec<usize>,
    pub numbers: Vec<usize>,
    pub decimal: Option<Decimal>,
    pub rows: Limit,
    pub progress: &'a Progress,
}

/// Takes the next rows of each column of text.
pub type Keep<'a> = &'a mut (dyn FnMut(Vec<Texts>) -> Result<()> + Send);

impl Plan<'_> {
    pub fn check_size(&self, height: usize) -> Result<()> {
        self.rows.check(&self.name, height)?;
        limits::CELLS.check(&self.name, height.saturating_mul(self.header.len()))
    }
}
