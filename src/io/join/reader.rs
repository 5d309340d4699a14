//! What every way of joining needs, and what each gives.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::sheet::{Samples, Selection};
use super::transcripts::TranscriptMap;
use crate::base::error::{quoted, refuse};
use crate::base::runtime::Progress;
use crate::io::decode::input::Input;
use crate::io::options::ReadOptions;
use crate::study::{Counts, Sheet, headings};
use crate::{Matrix, Result, Texts};

/// Everything that was given beside the counts.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub options: &'a ReadOptions,
    pub sheet: Option<&'a Samples>,
    pub map: Option<&'a TranscriptMap>,
    /// The columns that will split the study into groups.
    pub by: &'a [String],
    pub progress: &'a Progress,
}

impl Reader<'_> {
    pub fn gene_column(&self, input: &Input) -> Result<Option<usize>> {
        input.gene_column(self.options.gene_column.as_ref())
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

    /// With the chosen samples only.
    pub fn select(self, chosen: Selection) -> Result<Self> {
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
    let columns = parts.iter().flat_map(|Part { values, .. }| {
        column
            .map_or(0..values.width(), |own| own..own + 1)
            .map(|own| (&values.values()[own..], values.width()))
    });
    let columns: Vec<_> = columns.collect();
    Matrix::try_from_rows(parts[0].values.height(), columns.len(), |row, cells| {
        cells
            .iter_mut()
            .zip(&columns)
            .for_each(|(cell, (values, width))| *cell = values[row * width]);
    })
}

/// The other file's values in the order of the first one's ids. Both must hold the same genes.
pub fn align((first, ids): (&str, &Texts), (other, counts): (&str, &Counts)) -> Result<Matrix> {
    let index = |ids| Texts::iter(ids).zip(0..).collect::<HashMap<&str, usize, RandomState>>();
    let (own, theirs) = (index(ids), index(&counts.genes));
    for (has, ids, lacks, known) in
        [(first, ids, other, &theirs), (other, &counts.genes, first, &own)]
    {
        let missing =
            quoted(ids.iter().filter(|id| !known.contains_key(id) && !headings::is_tally(id)));
        if !missing.is_empty() {
            refuse!(
                "{lacks} lacks ids that {has} has: {missing}. It is truncated, or was counted against another annotation; \
                 count all samples against the same one"
            );
        }
    }
    if own.len() < ids.len() || theirs.len() < counts.genes.len() {
        refuse!(
            "{first} and {other} repeat ids and differ in their rows, so they cannot be joined; make the ids unique"
        );
    }
    Matrix::try_from_rows(ids.len(), counts.values.width(), |row, cells| {
        if let Some(&own) = theirs.get(&ids[row]) {
            cells.copy_from_slice(counts.values.row(own));
        }
    })
}
