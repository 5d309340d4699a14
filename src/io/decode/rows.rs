//! Takes counts and text from the rows of a text or a worksheet, and says what is wrong with one
//! that does not fit.

use std::borrow::Cow;

use arrow_array::builder::StringViewBuilder;

use super::plan::{Chunk, Head, Plan};
use super::records::clean;
use crate::base::error::{Message, message, refuse};
use crate::base::notes::Notes;
use crate::study::Decimal;
use crate::study::numbers::{complaint, convention, has_mark, is_count, shows_convention};
use crate::{Result, Texts};

/// This many cells with a point or a comma are enough to judge the decimal mark by.
pub const MOST_MARKED: usize = 2000;

/// A fault is a complaint that follows the row's number.
type Taking<T> = std::result::Result<T, Message>;

/// A cell of a text or of a worksheet.
pub trait Cell: Copy {
    /// Whether a row may leave out its last cells. In a text of counts, those were lost.
    const RAGGED: bool;
    /// The count, if that takes no knowledge of the decimal mark.
    fn plain_count(&self) -> Option<f64>;
    fn text(&self) -> Cow<'_, str>;
}

impl Cell for &str {
    const RAGGED: bool = false;

    #[inline]
    fn plain_count(&self) -> Option<f64> {
        self.parse::<u32>().ok().map(f64::from)
    }

    #[inline]
    fn text(&self) -> Cow<'_, str> {
        clean(self).into()
    }
}

#[derive(Clone, Copy)]
enum Role {
    Number(usize),
    Text(usize),
    Skip,
}

/// What parsing the rows of one table needs.
pub struct Parser<'a> {
    head: Head<'a>,
    roles: Vec<Role>,
    separator: u8,
    /// The first counts that were written as text.
    first: Vec<&'a str>,
    decimal: Decimal,
    /// Whether those left the decimal mark open.
    in_doubt: bool,
}

/// The rows that have been taken for one chunk.
pub struct Taken {
    rows: usize,
    text: Vec<StringViewBuilder>,
    numbers: Vec<f64>,
    marked: Vec<String>,
}

impl Taken {
    /// The rows, and while the decimal mark is in doubt, the first counts that have a mark.
    pub fn finish(mut self) -> (Chunk, Vec<String>) {
        let text = self.text.iter_mut().map(|column| Texts::new(column.finish())).collect();
        (Chunk { rows: self.rows, text, numbers: self.numbers }, self.marked)
    }
}

fn judge<'a>(name: &str, cells: impl Iterator<Item = &'a str>, separator: u8) -> Result<Decimal> {
    match convention(cells, separator) {
        Ok(decimal) => Ok(decimal),
        Err(cell) => refuse!(
            [DECIMAL],
            "{name}: '{cell}' could have a decimal mark or a thousands separator; \
             name the decimal mark with {DECIMAL} point or {DECIMAL} comma"
        ),
    }
}

impl<'a> Parser<'a> {
    pub fn new(head: Head<'a>, separator: u8, first: Vec<&'a str>) -> Result<Self> {
        let Plan { text, numbers, decimal, .. } = head.plan;
        let mut roles = vec![Role::Skip; head.header.len()];
        text.iter().enumerate().for_each(|(slot, &column)| roles[column] = Role::Text(slot));
        numbers.iter().enumerate().for_each(|(slot, &column)| roles[column] = Role::Number(slot));
        let in_doubt = decimal.is_none() && !first.iter().any(|cell| shows_convention(cell));
        let decimal =
            decimal.map_or_else(|| judge(head.name, first.iter().copied(), separator), Ok)?;
        Ok(Self { head, roles, separator, first, decimal, in_doubt })
    }

    /// Room for about this many rows.
    pub fn start(&self, rows: usize) -> Taken {
        /// Room for a typical id.
        const CELL_BYTES: usize = 24;
        let column = |_| {
            let block = (rows.max(1) * CELL_BYTES) as u32;
            StringViewBuilder::with_capacity(rows).with_fixed_block_size(block)
        };
        let (text, numbers) = (&self.head.plan.text, &self.head.plan.numbers);
        let (text, numbers) =
            (text.iter().map(column).collect(), Vec::with_capacity(rows * numbers.len()));
        Taken { rows: 0, text, numbers, marked: Vec::new() }
    }

    /// Takes a row, unless it is empty or a comment.
    #[inline]
    pub fn take<C: Cell>(
        &self,
        cells: impl ExactSizeIterator<Item = C> + Clone,
        taken: &mut Taken,
    ) -> Taking<()> {
        let holds = |cell: C| !cell.text().is_empty();
        let Some(first) = cells.clone().next() else { return Ok(()) };
        let (id, width) = (first.text(), self.roles.len());
        if (id.is_empty() || id.starts_with('#')) && !cells.clone().skip(1).any(holds) {
            return Ok(());
        }
        let misshapen = |found: usize, remedy: &str| {
            Err(message!(" ('{id:.40}'): expected {width} cells but found {found}; {remedy}"))
        };
        if cells.len() > width
            && let Some((last, _)) =
                cells.clone().enumerate().skip(width).filter(|own| holds(own.1)).last()
        {
            let remedy = "quote any cell that holds the separator, and name every column";
            return misshapen(last + 1, remedy);
        }
        let (before, counts) = (taken.numbers.len(), self.head.plan.numbers.len());
        if cells.len() < width && counts > 0 && !C::RAGGED {
            let remedy = "the file may be truncated; otherwise complete or remove that line";
            return misshapen(cells.len(), remedy);
        }
        taken.numbers.resize(before + counts, 0.0);
        let given = cells.len();
        for (column, (cell, &role)) in cells.zip(&self.roles).enumerate() {
            self.put(cell, column, role, before, taken)?;
        }
        for (column, &role) in self.roles.iter().enumerate().skip(given) {
            self.put("", column, role, before, taken)?;
        }
        taken.rows += 1;
        Ok(())
    }

    #[inline(always)]
    fn put(
        &self,
        cell: impl Cell,
        column: usize,
        role: Role,
        before: usize,
        taken: &mut Taken,
    ) -> Taking<()> {
        match role {
            Role::Number(slot) => {
                taken.numbers[before + slot] = match cell.plain_count() {
                    Some(count) => count,
                    None => self.count(&cell.text(), column, &mut taken.marked)?,
                }
            }
            Role::Text(slot) => taken.text[slot].append_value(cell.text()),
            Role::Skip => {}
        }
        Ok(())
    }

    fn count(&self, cell: &str, column: usize, marked: &mut Vec<String>) -> Taking<f64> {
        if self.in_doubt && marked.len() < MOST_MARKED && has_mark(cell) {
            marked.push(cell.to_owned());
        }
        match self.decimal.parse(cell).filter(|&number| is_count(number)) {
            // The sum turns a negative zero into zero.
            Some(count) => Ok(count + 0.0),
            None => Err(complaint(cell, self.decimal).after(format!(
                ", column {} ('{:.60}'): ",
                column + 1,
                self.head.header[column]
            ))),
        }
    }

    /// Judges the decimal mark again, now with the cells that had a mark wherever they stood.
    pub fn confirm(&self, marked: &[String], notes: &mut Notes) -> Result<()> {
        if self.head.plan.decimal.is_some() || self.in_doubt && marked.is_empty() {
            return Ok(());
        }
        let (name, decimal) = (self.head.name, self.decimal);
        let first = self.first.iter().copied().filter(|cell| !self.in_doubt || !has_mark(cell));
        let mut cells = first.chain(marked.iter().map(String::as_str));
        if judge(name, cells.clone(), self.separator)? != decimal {
            refuse!(
                [DECIMAL],
                "{name} has decimal commas, but none in its first rows; give {DECIMAL} comma"
            );
        }
        let example = |cell: &str| {
            Some((cell.to_owned(), decimal.parse(cell).filter(|_| cell.contains(','))?))
        };
        if let Some((cell, number)) = cells.find_map(example) {
            notes.state(format!("{name}: numbers such as '{cell}' were read as {number}."));
        }
        Ok(())
    }
}
