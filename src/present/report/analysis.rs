//! What a report or a folder of figures is made from.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::analysis::batch::Batch;
use crate::analysis::gene_sets::SetTest;
use crate::base::runtime::Progress;
use crate::present::plot::{FigureOptions, Plots, Pooled};
use crate::{Comparison, Result, Table};

/// One comparison or a batch of them, with what is known beside the counts.
///
/// ```
/// let result = rnadelta::present::demo::demo(None, &Default::default())?;
/// let html = rnadelta::present::report::Analysis::of(&result).report(&Default::default())?;
/// assert!(html.starts_with(b"<!doctype html>"));
/// # Ok::<(), rnadelta::Error>(())
/// ```
#[derive(Default)]
pub struct Analysis<'a> {
    pub(crate) results: Vec<&'a Comparison>,
    pub(crate) batch: Option<&'a Batch>,
    /// The gene sets of each comparison, or of none.
    pub sets: Vec<&'a SetTest>,
    /// The files that the sets were read from.
    pub set_files: &'a [PathBuf],
    /// Gene ids and their lengths.
    pub lengths: Option<&'a Table>,
    /// The files that the lengths were read from.
    pub length_files: &'a [PathBuf],
}

impl<'a> Analysis<'a> {
    /// One comparison.
    pub fn of(result: &'a Comparison) -> Self {
        Self { results: vec![result], ..Self::default() }
    }

    /// Many comparisons.
    pub fn of_batch(batch: &'a Batch) -> Self {
        let results = batch.results.iter().map(|(_, result)| result).collect();
        Self { results, batch: Some(batch), ..Self::default() }
    }

    /// The comparisons, in the order of `sets`.
    pub fn results(&self) -> &[&'a Comparison] {
        &self.results
    }

    /// The files that were read, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        [self.study_files(), self.set_files, self.length_files].concat()
    }

    /// The report, as one HTML file that works offline.
    pub fn report(&self, progress: &Progress) -> Result<Vec<u8>> {
        progress.stage("Writing the report", 0);
        let options = FigureOptions::default();
        let plots = self.plots(&options)?;
        let mut page = match self.batch {
            Some(batch) => self.batch_page(batch, &plots, progress)?,
            None => super::comparison::alone(&plots[0], progress)?,
        };
        let files = [
            ("Data", self.study_files()),
            ("Gene sets", self.set_files),
            ("Gene lengths", self.length_files),
        ];
        page.inputs = files.map(|(role, files)| (role, files.to_vec())).into();
        page.html(progress)
    }

    fn study_files(&self) -> &'a [PathBuf] {
        self.batch.map_or(&self.results[0].study.files, |batch| &batch.files)
    }

    /// What tells each comparison from the others.
    pub(crate) fn names(&self) -> Vec<String> {
        match self.batch {
            Some(batch) => batch.results.iter().map(|(labels, _)| labels.join(", ")).collect(),
            None => vec![self.results[0].summary.comparison.heading()],
        }
    }

    pub(crate) fn plots(&self, options: &'a FigureOptions) -> Result<Vec<Plots<'a>>> {
        let plots = |(index, result): (usize, &&'a Comparison)| {
            Plots::new(result, options)?
                .with_lengths(self.lengths)?
                .with_sets(self.sets.get(index).copied())
        };
        self.results.par_iter().enumerate().map(plots).collect()
    }

    pub(crate) fn pooled(&self, progress: &Progress) -> Result<Pooled> {
        let keys = self.batch.map_or(&[][..], |batch| &batch.keys);
        let is_split = self.results[0].summary.comparison.within.is_some();
        let by: Vec<_> =
            keys.iter().filter(|key| is_split && *key != "contrast").cloned().collect();
        Pooled::new(&self.results, &by, &progress.silent())
    }
}
