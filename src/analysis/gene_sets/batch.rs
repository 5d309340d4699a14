//! The sets of many comparisons.

use super::{Catalog, SetTest};
use crate::analysis::batch::{Batch, located};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::{Comparison, Result, Table};

impl Catalog<'_> {
    /// [`Catalog::test`] in each comparison.
    pub fn test_each(&self, batch: &Batch, progress: &Progress) -> Result<Vec<SetTest>> {
        let tests = each(batch, progress, |result, progress| self.test(result, progress))?;
        tests.iter().for_each(|test| progress.warn(&test.summary.warnings));
        Ok(tests)
    }

    /// [`Catalog::scores`] in each comparison, as one table that starts with their labels.
    pub fn score_each(&self, batch: &Batch, progress: &Progress) -> Result<Table> {
        let scores = each(batch, progress, |result, progress| self.scores(result, progress))?;
        Ok(batch.stack(&Vec::from_iter(&scores)))
    }
}

/// An error names the first comparison that it came from.
fn each<T: Send>(
    batch: &Batch,
    progress: &Progress,
    job: impl Fn(&Comparison, &Progress) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    progress.stage("Testing gene sets", batch.results.len());
    let one = |(labels, result): &(Vec<String>, Comparison)| {
        progress.advance(1)?;
        job(result, &progress.silent())
            .map_err(|error| located(error, &format!("in '{}': ", labels.join(", "))))
    };
    parallel::map(&batch.results, one).into_iter().collect()
}
