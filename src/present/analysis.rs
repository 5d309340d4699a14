//! What a report, a workbook or a folder of figures is made from.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::analysis::batch::{Batch, Patterns};
use crate::analysis::gene_sets::{Catalog, SetTest};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::present::figure::Figure;
use crate::present::plot::{FigureOptions, Overview, Plot, Plots, Scheme};
use crate::{Comparison, Result, Table};

/// One comparison or a batch of them, with what is known beside the counts.
///
/// ```
/// let result = rnadelta::present::demo::demo(None, &Default::default())?;
/// let html = rnadelta::present::Analysis::of(&result).report(&Default::default())?;
/// assert!(html.starts_with(b"<!doctype html>"));
/// # Ok::<(), rnadelta::Error>(())
/// ```
#[derive(Default)]
pub struct Analysis<'a> {
    /// The comparisons, in the order of `sets`.
    pub results: Vec<&'a Comparison>,
    pub(crate) batch: Option<&'a Batch>,
    /// The gene sets of each comparison, or of none.
    pub sets: Vec<&'a SetTest>,
    /// The files that the sets were read from.
    pub set_files: &'a [PathBuf],
    /// Gene ids and their lengths.
    pub lengths: Option<&'a Table>,
    /// The files that the lengths were read from.
    pub length_files: &'a [PathBuf],
    /// The heading of the report and the workbook, if it is not what was compared.
    pub title: Option<String>,
    /// The gene sets of each pattern, or of none.
    pub(crate) pattern_sets: Vec<SetTest>,
    pub(crate) patterns: OnceLock<Option<Patterns>>,
    pub(crate) wide: OnceLock<Table>,
}

impl<'a> Analysis<'a> {
    /// More comparisons than this are a screen, of which only a few are shown in detail.
    pub(crate) const MOST_DETAILED: usize = 50;
    const DETAILED_IN_A_SCREEN: usize = 12;

    /// One comparison.
    pub fn of(result: &'a Comparison) -> Self {
        let title = result.summary.options.title.clone();
        Self { results: vec![result], title, ..Self::default() }
    }

    /// Many comparisons.
    pub fn of_batch(batch: &'a Batch) -> Self {
        let results = batch.results.iter().map(|(_, result)| result).collect();
        Self { results, batch: Some(batch), ..Self::of(&batch.results[0].1) }
    }

    /// The files that were read, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        [self.study_files(), self.set_files, self.length_files].concat()
    }

    /// Tests the sets in each comparison.
    pub fn test_sets(&self, catalog: &Catalog, progress: &Progress) -> Result<Vec<SetTest>> {
        match self.batch {
            Some(batch) => catalog.test_each(batch, progress),
            None => Ok(vec![catalog.test(self.results[0], progress)?]),
        }
    }

    /// Each sample's score for each set, under the comparisons' labels if they are many.
    pub fn score_sets(&self, catalog: &Catalog, progress: &Progress) -> Result<Table> {
        match self.batch {
            Some(batch) => catalog.score_each(batch, progress),
            None => catalog.scores(self.results[0], progress),
        }
    }

    /// The table of sets, if any were tested, under the comparisons' labels if they are many.
    pub fn sets_table(&self) -> Option<Table> {
        let tables = Vec::from_iter(self.sets.iter().map(|sets| &sets.table));
        let first = *tables.first()?;
        Some(self.batch.map_or_else(|| first.clone(), |batch| batch.stack(&tables)))
    }

    /// One plot: of all comparisons together if there are many, and else of the one.
    pub fn draw(&self, plot: Plot, options: &FigureOptions) -> Result<Figure> {
        options.check()?;
        match self.batch.is_some() || Plot::TOGETHER.contains(&plot) {
            true => Overview::new(self, options)?.draw(plot),
            false => self.plots(&[0], options)?[0].draw(plot),
        }
    }

    pub(crate) fn study_files(&self) -> &'a [PathBuf] {
        self.batch.map_or(&self.results[0].study.files, |batch| &batch.files)
    }

    /// What tells each comparison from the others.
    pub(crate) fn names(&self) -> Vec<String> {
        match self.batch {
            Some(batch) => batch.results.iter().map(|(labels, _)| labels.join(", ")).collect(),
            None => vec![self.results[0].summary.comparison.heading()],
        }
    }

    /// What was compared.
    pub(crate) fn question(&self) -> String {
        self.batch.map_or_else(|| self.names().concat(), Batch::question)
    }

    pub(crate) fn is_screen(&self) -> bool {
        self.results.len() > Self::MOST_DETAILED
    }

    /// The comparisons that get a part of the report, a sheet and a folder of their own.
    pub(crate) fn detailed(&self) -> Vec<usize> {
        self.batch.map_or(vec![0], |batch| {
            batch.strongest(Self::MOST_DETAILED, Self::DETAILED_IN_A_SCREEN)
        })
    }

    /// What the groups that were compared apart are called, if there are several.
    pub(crate) fn by(&self) -> Option<String> {
        let mut groups = self.results.iter().map(|result| &result.summary.comparison.within);
        let is_split = groups.next().is_some_and(|first| groups.any(|other| other != first));
        self.batch.filter(|_| is_split).map(|batch| batch.split_by().join(", "))
    }

    pub(crate) fn scheme(&self, options: &FigureOptions) -> Result<Arc<Scheme>> {
        Scheme::new(&self.results, self.by().as_deref(), options).map(Arc::new)
    }

    /// The plots of these comparisons.
    pub(crate) fn plots(
        &self,
        indices: &[usize],
        options: &'a FigureOptions,
    ) -> Result<Vec<Plots<'a>>> {
        let scheme = self.scheme(options)?;
        let plots = |&index: &usize| {
            Plots::with_scheme(self.results[index], options, scheme.clone())?
                .with_lengths(self.lengths)?
                .with_sets(self.sets.get(index).copied())
        };
        parallel::try_map(indices, plots)
    }
}
