//! A study as the pipeline takes it: counts and a sample sheet, in the same sample order.

pub mod contrasts;
pub mod genes;
pub(crate) mod headings;
pub(crate) mod numbers;
mod order;
mod sheet;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use genes::unversioned;
pub use numbers::Decimal;
pub(crate) use order::place;
pub use order::{Arrangement, Order};
pub(crate) use sheet::label;
pub use sheet::{Factor, Sheet};

use crate::base::folders::without_folders;
use crate::base::pick;
use crate::{Matrix, Result, Table, Texts};

/// Counts of genes in samples. Every count is finite and not negative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// One id for each row, as given.
    pub genes: Texts,
    /// One name for each column.
    pub samples: Vec<String>,
    /// Genes by samples.
    pub values: Matrix,
    /// Columns that describe genes, such as `gene_name` or `Length`.
    pub annotation: Table,
    /// Each gene's positive effective length in each sample, where sizes must allow for it.
    pub lengths: Option<Matrix>,
}

impl Counts {
    /// Counts with no annotation and no lengths.
    pub fn new(genes: Texts, samples: Vec<String>, values: Matrix) -> Self {
        Self { genes, samples, values, annotation: Table::default(), lengths: None }
    }

    /// Each row's gene, where the rows are transcripts or exons: the annotation's `gene_id`.
    pub fn parent_genes(&self) -> Option<&Texts> {
        self.annotation.text("gene_id")
    }

    /// How many times Poisson noise each row's estimated counts have: the annotation's `overdispersion`.
    pub fn overdispersions(&self) -> Option<&[f64]> {
        let is_sound = |all: &&[f64]| all.iter().all(|times| (1.0..f64::INFINITY).contains(times));
        self.annotation.numbers("overdispersion").filter(is_sound)
    }

    /// Keeps these rows, which are in rising order, without a second matrix.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        self.values.keep_rows(rows);
        self.lengths.iter_mut().for_each(|lengths| lengths.keep_rows(rows));
        (self.genes, self.annotation) = (self.genes.pick(rows), self.annotation.pick(rows));
    }

    /// A copy with these samples only, in this order.
    pub fn select(&self, samples: &[usize]) -> Result<Self> {
        let select = |matrix: &Matrix| matrix.try_select_columns(samples);
        Ok(Self {
            genes: self.genes.clone(),
            samples: pick(&self.samples, samples),
            values: select(&self.values)?,
            annotation: self.annotation.clone(),
            lengths: self.lengths.as_ref().map(select).transpose()?,
        })
    }
}

/// Counts joined to their sample sheet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// The counts of the samples that the sheet lists.
    pub counts: Counts,
    /// One row for each column of `counts`.
    pub sheet: Sheet,
    /// Samples that had counts but take no part.
    pub left_out: Vec<String>,
    /// What reading inferred, in sentences for the digest and the summary.
    pub notes: Vec<String>,
    /// What reading found that needs attention.
    pub warnings: Vec<String>,
    /// The files that were read, which no output may replace.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// The user's own table of what earlier studies say of each gene's variability.
    #[serde(skip)]
    pub variability: Option<Arc<Table>>,
}

impl Study {
    /// Counts and a sheet that are already in the same order.
    pub fn new(counts: Counts, sheet: Sheet) -> Self {
        Self {
            counts,
            sheet,
            left_out: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            files: Vec::new(),
            variability: None,
        }
    }

    /// Everything that reading had to say, warnings first.
    pub fn remarks(&self) -> Vec<String> {
        [&self.warnings[..], &self.notes].concat()
    }

    /// With only the names of files in its remarks, which results pass on to their readers.
    pub(crate) fn without_folders(mut self) -> Self {
        for remark in self.notes.iter_mut().chain(&mut self.warnings) {
            *remark = without_folders(remark, &self.files);
        }
        self
    }

    /// A copy with these samples only; the others are listed as left out.
    pub fn select(&self, samples: &[usize]) -> Result<Self> {
        let names = self.counts.samples.iter().enumerate();
        let dropped = names.filter(|(index, _)| !samples.contains(index)).map(|(_, name)| name);
        Ok(Self {
            counts: self.counts.select(samples)?,
            sheet: self.sheet.select(samples),
            left_out: self.left_out.iter().chain(dropped).cloned().collect(),
            notes: self.notes.clone(),
            warnings: self.warnings.clone(),
            files: self.files.clone(),
            variability: self.variability.clone(),
        })
    }
}
