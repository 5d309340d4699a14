//! Takes counts and text from the rows of a text or a worksheet, and says what is wrong with one
//! that does not fit.

use std::borrow::Cow;

use arrow_array::builder::StringViewBuilder;

use super::frame::spell;
use super::plan::Plan;
use super::records::clean;
use crate::base::error::{Message, message, refuse};
use crate::base::notes::Notes;
use crate::study::Decimal;
use crate::study::numbers::{complaint, convention, has_mark, is_count, shows_convention};
use crate::{Result, Texts};

/// This many cells with a point or a comma are enough to judge the decimal mark by.
pub const MOST_MARKED: usize = 2000;
/// Room for a typical id.
const CELL_BYTES: usize = 24;

/// A fault is a complaint that follows the row's number.
type Taking<T> = std::result::Result<T, Message>;

/// Only the cells of a worksheet know that they are numbers.
#[derive(Clone, Copy)]
pub enum Cell<T> {
    Number(f64),
    Text(T),
}

impl<'a> Cell<&'a str> {
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Number(number) => spell(number).into(),
            Self::Text(text) => clean(text).into(),
        }
    }
}

/// What parsing the rows of one table needs.
pub struct Parser<'a> {
    plan: &'a Plan<'a>,
    separator: u8,
    /// The first counts that were written as text.
    first: Vec<&'a str>,
    decimal: Decimal,
    /// Whether those left the decimal mark open.
    in_doubt: bool,
}

/// Consecutive rows: a list for each column of text, and the numbers row after row.
pub struct Chunk {
    text: Vec<StringViewBuilder>,
    pub numbers: Vec<f64>,
    /// While the decimal mark is in doubt, the first counts that have a mark.
    pub marked: Vec<String>,
}

impl Chunk {
    /// Room for about this many rows.
    pub fn new(plan: &Plan, rows: usize) -> Self {
        let block = (rows.max(1) * CELL_BYTES) as u32;
        let column = |_| StringViewBuilder::with_capacity(rows).with_fixed_block_size(block);
        let numbers = Vec::with_capacity(rows * plan.numbers.len());
        Self { text: plan.text.iter().map(column).collect(), numbers, marked: Vec::new() }
    }

    pub fn take_text(&mut self) -> Vec<Texts> {
        self.text.iter_mut().map(|column| Texts::new(column.finish())).collect()
    }
}

fn judge<'a>(name: &str, cells: impl Iterator<Item = &'a str>, separator: u8) -> Result<Decimal> {
    convention(cells, separator).or_else(|cell| {
        refuse!(
            [DECIMAL],
            "{name}: '{cell}' could have a decimal mark or a thousands separator; \
             name the decimal mark with {DECIMAL} point or {DECIMAL} comma"
        )
    })
}

impl<'a> Parser<'a> {
    pub fn new(plan: &'a Plan, separator: u8, first: Vec<&'a str>) -> Result<Self> {
        let in_doubt = plan.decimal.is_none() && !first.iter().any(|cell| shows_convention(cell));
        let judged = || judge(&plan.name, first.iter().copied(), separator);
        Ok(Self {
            decimal: plan.decimal.map_or_else(judged, Ok)?,
            plan,
            separator,
            first,
            in_doubt,
        })
    }

    /// Takes a row of `length` cells, unless it is empty or a comment. Past those, `cell` gives empty
    /// ones.
    #[inline]
    pub fn take<'c>(
        &self,
        length: usize,
        cell: impl Fn(usize) -> Cell<&'c str>,
        chunk: &mut Chunk,
    ) -> Taking<()> {
        let Plan { header, text, numbers, .. } = self.plan;
        let holds = |column: usize| !cell(column).text().is_empty();
        let (id, width) = (cell(0).text(), header.len());
        if (id.is_empty() || id.starts_with('#')) && !(1..length).any(holds) {
            return Ok(());
        }
        let misshapen = |found: usize, remedy: &str| {
            Err(message!(" ('{id:.40}'): expected {width} cells but found {found}; {remedy}"))
        };
        if let Some(last) = (width..length).rfind(|&column| holds(column)) {
            let remedy =
                "name every column, or in a text file quote any cell that holds the separator";
            return misshapen(last + 1, remedy);
        } else if length < width && !numbers.is_empty() {
            let remedy = "the file may be truncated; otherwise complete or remove that line";
            return misshapen(length, remedy);
        }
        for &column in numbers {
            let cell = cell(column);
            let plain = match cell {
                Cell::Text(text) => text.parse::<u32>().ok().map(f64::from),
                Cell::Number(number) => is_count(number).then_some(number + 0.0),
            };
            let parse = || self.count(&cell.text(), column, &mut chunk.marked);
            chunk.numbers.push(plain.map_or_else(parse, Ok)?);
        }
        for (cells, &column) in chunk.text.iter_mut().zip(text) {
            cells.append_value(cell(column).text());
        }
        Ok(())
    }

    fn count(&self, cell: &str, column: usize, marked: &mut Vec<String>) -> Taking<f64> {
        if self.in_doubt && marked.len() < MOST_MARKED && has_mark(cell) {
            marked.push(cell.to_owned());
        }
        let place = || format!(", column {} ('{:.60}'): ", column + 1, self.plan.header[column]);
        // The sum turns a negative zero into zero.
        let count = self.decimal.parse(cell).filter(|&number| is_count(number));
        Ok(0.0 + count.ok_or_else(|| complaint(cell, self.decimal).after(place()))?)
    }

    /// Judges the decimal mark again, now with the cells that had a mark wherever they stood.
    pub fn confirm(&self, marked: &[String]) -> Result<Notes> {
        if self.plan.decimal.is_some() || self.in_doubt && marked.is_empty() {
            return Ok(Notes::default());
        }
        let (name, decimal) = (&self.plan.name, self.decimal);
        let first = self.first.iter().copied().filter(|cell| !self.in_doubt || !has_mark(cell));
        let cells = first.chain(marked.iter().map(String::as_str));
        if judge(name, cells.clone(), self.separator)? != decimal {
            refuse!(
                [DECIMAL],
                "{name} has decimal commas, but none in its first rows; give {DECIMAL} comma"
            );
        }
        let examples = cells.filter(|cell| cell.contains(',')).filter_map(|cell| {
            Some(format!("{name}: numbers such as '{cell}' were read as {}.", decimal.parse(cell)?))
        });
        Ok(Notes { facts: examples.take(1).collect(), ..Notes::default() })
    }
}
