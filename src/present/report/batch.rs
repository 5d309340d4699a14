//! The report of many comparisons.

use rayon::prelude::*;

use super::comparison::{self, sample_grid, samples_section};
use super::genes::{Counts, MOST_COUNTS, columns_in};
use super::{Analysis, Grid, Page, Section};
use crate::analysis::batch::Batch;
use crate::base::runtime::Progress;
use crate::present::figure::thousands;
use crate::present::plot::{self, Plot, Plots};
use crate::present::samples::cells;
use crate::{Comparison, Result, Table};

/// The top of the page repeats so many of the comparisons' own warnings.
const MOST_WARNINGS: usize = 6;

impl Analysis<'_> {
    pub(super) fn batch_page(
        &self,
        batch: &Batch,
        plots: &[Plots],
        progress: &Progress,
    ) -> Result<Page> {
        let (names, results) = (self.names(), &self.results);
        // Each comparison takes its counts from the largest one that has all its samples.
        let mut largest_first: Vec<_> = (0..results.len()).collect();
        largest_first
            .sort_by_key(|&index| std::cmp::Reverse(results[index].study.counts.samples.len()));
        let source = |result: &&Comparison| {
            largest_first
                .iter()
                .copied()
                .find(|&index| columns_in(results[index], result).is_some())
                .expect("it has its own samples")
        };
        let sources: Vec<_> = results.iter().map(source).collect();
        let (firsts, stores) = crate::base::group(&sources);
        let counts = |&first: &usize| {
            let users: Vec<_> =
                (0..plots.len()).filter(|&index| sources[index] == sources[first]).collect();
            let ranks = 0..results[first].table.height();
            let rows = ranks.flat_map(|rank| {
                users.iter().filter_map(move |&index| plots[index].ranking.get(rank).copied())
            });
            Counts::new(results[sources[first]], rows, MOST_COUNTS / firsts.len())
        };
        let counts: Vec<_> = firsts.par_iter().map(counts).collect();

        let shared =
            |note: &String| results.iter().all(|result| result.summary.notes.contains(note));
        let view = |index: usize| {
            let mut page = comparison::page(&plots[index], &counts[stores[index]], None, progress)?;
            page.notes.retain(|note| !shared(note));
            page.warnings.retain(|note| !shared(note));
            Ok((names[index].clone(), page))
        };
        let comparisons: Vec<_> =
            (0..plots.len()).into_par_iter().map(view).collect::<Result<_>>()?;

        let samples = match &firsts[..] {
            [only] => samples_section(&plots[sources[*only]], progress)?,
            _ => self.pooled_section(&plots[0], progress)?,
        };
        let mut figures = vec![plot::call_counts(&names, results, plots[0].options)?];
        figures.extend((results.len() > 1).then(|| plot::shared_calls(&names, results)));
        let overview = Section::new("Comparisons", figures)
            .lead("Click a row to see that comparison.")
            .grid(Grid::new(
                "comparisons",
                "comparisons",
                "a comparison",
                self.overview(batch, &comparisons).columns().iter().cloned(),
            ));

        let with_calls =
            results.iter().filter(|result| result.summary.genes.significant > 0).count();
        let summary = &results[0].summary;
        let notes: Vec<_> = summary.notes.iter().filter(|note| shared(note)).cloned().collect();
        let page = Page {
            title: format!(
                "{} comparison{} by {}",
                thousands(results.len()),
                if results.len() == 1 { "" } else { "s" },
                batch.keys.join(" and ")
            ),
            answer: format!(
                "Genes are called in {with_calls} of them, at {} within each comparison.",
                summary.calls
            ),
            sections: vec![overview, samples],
            ..Page::default()
        };
        let mut page = page.with_notes(&notes, &summary.warnings);
        page.warnings.extend(batch.failure_lines());
        let own = comparisons.iter().flat_map(|(name, view)| {
            view.warnings.iter().map(move |warning| format!("{name}: {warning}"))
        });
        page.warnings.extend(own.clone().take(MOST_WARNINGS));
        if own.count() > MOST_WARNINGS {
            page.warnings.push("There are more warnings, which each comparison shows.".to_owned());
        }
        Ok(Page { comparisons, ..page })
    }

    fn pooled_section(&self, first: &Plots, progress: &Progress) -> Result<Section> {
        let pooled = self.pooled(progress)?;
        let cohort = pooled.cohort(first.result, first.options)?;
        let figures = [Plot::Pca, Plot::Correlations]
            .par_iter()
            .filter_map(|&plot| cohort.draw(plot, None).ok())
            .collect();
        let lead =
            "The samples of all comparisons. They are normalised together for these plots only.";
        Ok(Section::new("Samples", figures).lead(lead).grid(sample_grid(
            &cohort,
            pooled.reads.clone(),
            None,
        )))
    }

    /// One row for each comparison.
    fn overview(&self, batch: &Batch, views: &[(String, Page)]) -> Table {
        let mut table = Table::default();
        for (index, key) in batch.keys.iter().enumerate() {
            table.push(
                key,
                Vec::from_iter(batch.results.iter().map(|(labels, _)| labels[index].clone())),
            );
        }
        let mut push = |name: &str, column: crate::Column| {
            table.push(
                if batch.keys.iter().any(|key| key == name) {
                    format!("{name} ")
                } else {
                    name.to_owned()
                },
                column,
            );
        };
        let count = |of: fn(&Comparison) -> usize| {
            Vec::from_iter(self.results.iter().map(|result| of(result) as i64)).into()
        };
        push(
            "comparison",
            Vec::from_iter(
                self.results.iter().map(|result| result.summary.comparison.title.clone()),
            )
            .into(),
        );
        push("samples", count(|result| result.summary.samples.used.len()));
        let cells =
            self.results.iter().map(|result| Some(cells(&result.study.sheet)?.iter().sum::<i64>()));
        if let Some(cells) = cells.collect::<Option<Vec<_>>>() {
            push("cells", cells.into());
        }
        push("tested", count(|result| result.summary.genes.tested));
        push("up", count(|result| result.summary.genes.up));
        push("down", count(|result| result.summary.genes.down));
        if !self.sets.is_empty() {
            let called = self.sets.iter().map(|sets| sets.summary.sets_significant as i64);
            push("gene sets", Vec::from_iter(called).into());
        }
        push(
            "warnings",
            Vec::from_iter(views.iter().map(|(_, view)| view.warnings.len() as i64)).into(),
        );
        table
    }
}
