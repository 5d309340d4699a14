//! The sample sheet, and its columns read as categories or numbers.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::error::{misuse, quoted, refuse, too_few};
use crate::base::option::OptionName;
use crate::base::pick;
use crate::study::{Decimal, headings, numbers};
use crate::{Result, Table};

const SPREADSHEET_ERRORS: [&str; 5] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"];

/// What is known of each sample. Cells are text until the design asks for more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    samples: Vec<String>,
    columns: Vec<(String, Vec<String>)>,
    /// Columns on which the rows of one sample disagree, each with such a sample.
    disputed: Vec<(String, String)>,
}

/// A column read as categories.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// The distinct labels, sorted, so that the order of rows does not matter.
    pub levels: Vec<String>,
    /// Each sample's index into `levels`.
    pub codes: Vec<usize>,
}

impl Sheet {
    /// A sheet from sample names and named columns with one cell for each sample.
    pub fn new(samples: Vec<String>, columns: Vec<(String, Vec<String>)>) -> Self {
        Self { samples, columns, disputed: Vec::new() }
    }

    /// The sample names.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// The names of the columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// A column with one value for every sample.
    pub fn column(&self, name: &str) -> Result<&[String]> {
        if self.columns.is_empty() {
            misuse!([SAMPLES], "column '{name}' needs a sample sheet; give one with {SAMPLES}");
        }
        let Some(index) = headings::position(self.names(), name) else {
            refuse!(
                "the sample sheet has no column '{name}'; its columns are {}",
                quoted(self.names())
            );
        };
        let (own_name, cells) = &self.columns[index];
        if self.columns.iter().any(|(other, others)| other == own_name && others != cells) {
            refuse!("the sample sheet has two columns named '{name}'; rename or remove one");
        }
        if let Some((_, sample)) = self.disputed.iter().find(|(column, _)| column == own_name) {
            refuse!(
                "the rows of sample '{sample}' disagree in column '{name}'; \
                 make them agree, or give them different names if they are different samples"
            );
        }
        // `NA` can be a label, but not among numbers.
        let (bare, _) = numbers::without_unit(cells);
        let mut values = bare.iter().filter(|cell| !numbers::is_missing(cell));
        let numeric = values.clone().all(|cell| numbers::is_number(cell))
            && values.next().is_some_and(|first| values.any(|cell| cell != first));
        let lacks = |cell: &str| {
            cell.is_empty()
                || SPREADSHEET_ERRORS.contains(&cell)
                || numeric && numbers::is_missing(cell)
        };
        let mut empty = self.samples.iter().zip(cells).filter(|(_, cell)| lacks(cell)).peekable();
        if let Some(&(_, cell)) = empty.peek() {
            let state = if cell.is_empty() { "empty".to_owned() } else { format!("'{cell}'") };
            refuse!(
                "column '{name}' of the sample sheet is {state} for {}; fill it in, without merged cells, or remove those rows",
                quoted(empty.map(|(sample, _)| sample))
            );
        }
        Ok(cells)
    }

    /// A column as categories.
    pub fn factor(&self, name: &str) -> Result<Factor> {
        let cells = self.column(name)?;
        let mut levels = cells.to_vec();
        levels.sort_unstable();
        levels.dedup();
        let mut spellings = HashMap::new();
        for level in &levels {
            if let Some(other) = spellings.insert(gist(level), level) {
                refuse!(
                    "column '{name}' of the sample sheet has both '{other}' and '{level}'; \
                     spell them alike if they are one group, or rename one if they are two"
                );
            }
        }
        let codes = cells.iter().map(|cell| levels.partition_point(|level| level < cell)).collect();
        Ok(Factor { levels, codes })
    }

    /// A column as finite numbers, written with decimal points or decimal commas. A unit that
    /// they share, as in `35%` or `12 h`, is left off.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let (cells, _) = numbers::without_unit(self.column(name)?);
        let decimal = match numbers::convention(cells.iter().copied(), b'\t') {
            Ok(decimal) => decimal,
            Err(cell) if cell.contains(',') => refuse!(
                "'{cell}' in column '{name}' of the sample sheet could have a decimal comma or a thousands \
                 separator; write it with a decimal point, or with no separator"
            ),
            Err(_) => Decimal::Point,
        };
        let parse = |(cell, sample): (&&str, &String)| match decimal.parse(cell) {
            Some(number) => Ok(number),
            None => refuse!(
                "column '{name}' of the sample sheet needs a number for '{sample}', not '{cell}'"
            ),
        };
        cells.iter().zip(&self.samples).map(parse).collect()
    }

    /// The unit that [`numbers`](Self::numbers) leaves off the cells of a column.
    pub fn unit(&self, name: &str) -> Option<&str> {
        numbers::without_unit(self.column(name).ok()?).1
    }

    /// The sample names and every column that their rows agree on, as text.
    pub fn to_table(&self) -> Table {
        let mut table = Table::default().with("sample", self.samples.clone());
        for (name, cells) in &self.columns {
            let disputed = self.disputed.iter().any(|(column, _)| column == name);
            if !disputed && !name.is_empty() && table.column(name).is_none() {
                table.push(name, cells.clone());
            }
        }
        table
    }

    /// A copy with these samples only, in this order.
    pub fn select(&self, samples: &[usize]) -> Self {
        let columns = self.columns.iter().map(|(name, cells)| (name.clone(), pick(cells, samples)));
        Self {
            samples: pick(&self.samples, samples),
            columns: columns.collect(),
            disputed: self.disputed.clone(),
        }
    }

    /// Makes one sample of the rows that get the same name.
    pub(crate) fn merge(&self, names: &[String]) -> Self {
        let (firsts, places) = crate::base::group(names);
        let mut merged = Self { samples: pick(names, &firsts), ..self.select(&firsts) };
        for (column, cells) in &self.columns {
            if let Some(row) =
                (0..cells.len()).find(|&row| cells[row] != cells[firsts[places[row]]])
            {
                merged.disputed.push((column.clone(), names[row].clone()));
            }
        }
        merged
    }

    /// Adds a column that no design can use, because the rows of `sample` disagree on it.
    pub(crate) fn push_disputed(&mut self, column: &str, sample: &str) {
        self.columns.push((column.into(), vec![String::new(); self.samples.len()]));
        self.disputed.push((column.into(), sample.into()));
    }

    /// Adds the columns that only `other` has, whose samples are in the same order.
    pub(crate) fn extend(&mut self, mut other: Self) {
        other.columns.retain(|(name, _)| !self.names().any(|known| known == name));
        other.disputed.retain(|(name, _)| !self.names().any(|known| known == name));
        self.columns.extend(other.columns);
        self.disputed.extend(other.disputed);
    }
}

/// A label with its accents composed, so that it is the same from every operating system.
pub(crate) fn label(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// What is left of a label without its case, spacing and a closing period.
fn gist(label: &str) -> String {
    let letters = label.trim_end_matches('.').nfkc().filter(|letter| !letter.is_whitespace());
    letters.flat_map(char::to_lowercase).collect()
}

impl Factor {
    /// The index of a level that the user named with `option`.
    pub fn level(&self, label: &str, option: OptionName) -> Result<usize> {
        // Programs spell their own values otherwise than people do: `1.0` for `1`, `true` for `TRUE`.
        let flag = |text: &str| gist(text).parse::<bool>().ok();
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let only = |same: &dyn Fn(&str) -> bool| {
            let mut found = (0..self.levels.len()).filter(|&index| same(&self.levels[index]));
            found.next().filter(|_| found.next().is_none())
        };
        let found = only(&|level| level == self::label(label.trim()))
            .or_else(|| only(&|level| number(level).is_some() && number(level) == number(label)))
            .or_else(|| only(&|level| flag(level).is_some() && flag(level) == flag(label)));
        match found {
            Some(index) => Ok(index),
            None => too_few!(
                about(option),
                "{option} '{label}' is not in the sample sheet; choose from {}",
                quoted(&self.levels)
            ),
        }
    }

    /// The samples at one level.
    pub fn samples(&self, level: usize) -> Vec<usize> {
        (0..self.codes.len()).filter(|&sample| self.codes[sample] == level).collect()
    }
}
