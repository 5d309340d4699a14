//! What every way of joining needs, and what each gives.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::sheet::Samples;
use super::transcripts::TranscriptMap;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::io::decode::input::Input;
use crate::io::decode::plan::Plan;
use crate::io::options::ReadOptions;
use crate::study::{Counts, Sheet, headings};
use crate::{Matrix, Result, Texts};

/// What messages call counts in more than one file.
pub const SEVERAL: &str = "the set of files";

/// Everything that was given beside the counts, and the notes that reading leaves.
pub struct Reader<'a> {
    pub options: &'a ReadOptions,
    pub sheet: Option<&'a Samples>,
    pub map: Option<&'a TranscriptMap>,
    /// The columns that will split the study into groups.
    pub by: &'a [String],
    pub progress: &'a Progress,
    pub notes: Notes,
}

impl<'a> Reader<'a> {
    /// With no sheet, map or notes.
    pub fn new(options: &'a ReadOptions, progress: &'a Progress) -> Self {
        Self { options, sheet: None, map: None, by: &[], progress, notes: Notes::default() }
    }

    pub fn plan(&self, input: &Input, text: Vec<usize>, numbers: Vec<usize>) -> Plan<'a> {
        Plan { text, decimal: self.options.decimal, ..input.plan(numbers, self.progress) }
    }
}

/// Counts in the order of the sheet.
pub struct Found {
    pub counts: Counts,
    /// The samples that the sheet does not list.
    pub left_out: Vec<String>,
    /// What came with the counts to describe their samples.
    pub own_sheet: Option<Sheet>,
}

impl Found {
    pub fn new(counts: Counts) -> Self {
        Self { counts, left_out: Vec::new(), own_sheet: None }
    }

    /// With the sheet's samples only, if there is one. Messages call the counts `source`.
    pub fn listed(self, source: &str, reader: &mut Reader) -> Result<Self> {
        let Some(sheet) = reader.sheet else { return Ok(self) };
        let chosen = sheet.select(&self.counts.samples, source, &mut reader.notes)?;
        let left_out = chosen.left_out(&self.counts.samples);
        let own_sheet = self.own_sheet.map(|sheet| sheet.select(&chosen.places));
        let counts = Counts { samples: chosen.names, ..self.counts.select(&chosen.places)? };
        Ok(Self { counts, left_out, own_sheet })
    }
}

/// The numbers of one file among several, with its rows in the order of the first.
pub struct Part {
    pub name: String,
    pub columns: Vec<String>,
    pub values: Matrix,
    /// Each column's total over the genes or transcripts that the file lists.
    pub totals: Vec<f64>,
}

/// One column of each file, or all of their columns, side by side.
pub fn side_by_side(parts: &[Part], column: Option<usize>) -> Result<Matrix> {
    let mut columns = Vec::new();
    for Part { values, .. } in parts {
        let wanted = column.map_or(0..values.width(), |column| column..column + 1);
        columns.extend(wanted.map(|column| (&values.values()[column..], values.width())));
    }
    Matrix::try_from_rows(parts[0].values.height(), columns.len(), |row, cells| {
        let cells = cells.iter_mut().zip(&columns);
        cells.for_each(|(cell, (values, width))| *cell = values[row * width]);
    })
}

/// What messages call a file, and the ids of its rows.
type Ids<'a> = (&'a str, &'a Texts);

/// The other file's values in the order of the first one's ids. Both must hold the same genes.
pub fn align(first: Ids, other: Ids, values: &Matrix) -> Result<Matrix> {
    let [ours, theirs] =
        [first, other].map(|(_, ids)| HashMap::<_, _, RandomState>::from_iter(ids.iter().zip(0..)));
    for ((has, ids), (lacks, _), known) in [(first, other, &theirs), (other, first, &ours)] {
        let missing = ids.iter().filter(|id| !known.contains_key(id) && !headings::is_tally(id));
        let missing = quoted(missing);
        if !missing.is_empty() {
            refuse!(
                "{lacks} lacks ids that {has} has: {missing}. It is truncated, or was counted against another annotation; \
                 count all samples against the same one"
            );
        }
    }
    let ((first, ids), (other, _)) = (first, other);
    if ours.len() < ids.len() || theirs.len() < values.height() {
        refuse!(
            "{first} and {other} repeat ids and differ in their rows, so they cannot be joined; make the ids unique"
        );
    }
    Matrix::try_from_rows(ids.len(), values.width(), |row, cells| {
        theirs.get(&ids[row]).into_iter().for_each(|&row| cells.copy_from_slice(values.row(row)));
    })
}
