//! The report of many comparisons.

use super::comparison::{self, samples_section};
use super::genes::{Counts, MOST_COUNTS};
use super::{Grid, Page, Section};
use crate::analysis::batch::Batch;
use crate::base::group;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::present::Analysis;

use crate::present::plot::{FigureOptions, Overview, Plot};
use crate::present::samples::cells;
use crate::{Column, Comparison, Result, Table};

impl Analysis<'_> {
    pub(super) fn batch_page(&self, batch: &Batch, progress: &Progress) -> Result<Page> {
        let (options, names, detailed) = (FigureOptions::default(), self.names(), self.detailed());
        let (overview, plots) = (Overview::new(self, &options)?, self.plots(&detailed, &options)?);
        let (all_samples, ranking) = (overview.cohort()?, overview.panel.ranking());

        // Plots of the same samples and design share their counts, and take turns to choose the genes.
        let single = plots.iter().map(|single| (&single.cohort, &single.genes.ranking));
        let users = Vec::from_iter(single.chain([(&all_samples, &ranking)]));
        let (firsts, stores) =
            group(users.iter().map(|user| users.iter().position(|other| other.0.is_like(user.0))));
        let counts = |(store, &first): (usize, &usize)| {
            let sharers = Vec::from_iter((0..users.len()).filter(|&user| stores[user] == store));
            let at_rank = |rank: usize| {
                Vec::from_iter(sharers.iter().filter_map(|&user| users[user].1.get(rank).copied()))
            };
            let rows = Vec::from_iter((0..ranking.len()).flat_map(at_rank));
            Counts::new(users[first].0, &rows, MOST_COUNTS / firsts.len())
        };
        let counts = parallel::map(firsts.iter().enumerate(), counts);

        let is_common =
            |note: &String| self.results.iter().all(|result| result.summary.notes.contains(note));
        let view = |(place, &index): (usize, &usize)| {
            let mut page =
                comparison::page(&plots[place], &counts[stores[place]], None, None, progress)?;
            page.notes.retain(|note| !is_common(note));
            page.warnings.retain(|note| !is_common(note));
            Ok((names[index].clone(), page))
        };
        let comparisons = parallel::try_map(detailed.iter().enumerate(), view)?;

        let mut together = vec![Plot::Calls, Plot::Upset, Plot::FoldChanges];
        together.extend((overview.panel.signed().len() > 1).then_some(Plot::Overlap));
        let figures = parallel::map(together.iter(), |&plot| overview.draw(plot))
            .into_iter()
            .flatten()
            .collect();
        let lead = match self.is_screen() {
            true => format!(
                "The report holds the whole results of the {} comparisons that call most genes. Click one of those rows to see it.",
                detailed.len()
            ),
            false => "Click a row to see that comparison.".to_owned(),
        };
        let table = self.listing(batch).pick(&batch.strongest(Self::MOST_DETAILED, usize::MAX));
        let grid = Grid::of_comparisons(&table);
        let mut sections = vec![Section::new("Comparisons", figures).lead(lead).grid(grid)];
        let pathways = || Some(Section::new("Pathways", vec![overview.draw(Plot::Pathways).ok()?]));
        sections.extend(self.pattern_section(&overview).or_else(pathways));
        let all_counts = &counts[stores[plots.len()]];
        sections.push(self.course_section(&overview, &all_samples, all_counts, &ranking)?);
        let samples = samples_section(&all_samples, progress)?;
        sections.push(match overview.pooled()?.is_rescaled {
            true => samples.lead("The samples of all comparisons. They are normalised together for the plots of all samples only."),
            false => samples,
        });
        let first = self.results[0];
        let is_plain = |note: &String| is_common(note) && !first.summary.warnings.contains(note);
        Ok(Page {
            title: batch.question(),
            answer: batch.answer(),
            warnings: batch.warnings(),
            notes: first.main_notes().into_iter().filter(is_plain).collect(),
            sections,
            comparisons,
            ..Page::default()
        })
    }

    /// One row for each comparison.
    fn listing(&self, batch: &Batch) -> Table {
        let labels =
            |key: usize| Vec::from_iter(batch.results.iter().map(|entry| entry.0[key].clone()));
        let mut table = Table::from_iter(batch.keys.iter().zip((0..).map(labels)));
        let mut push = |name: &str, column: Column| {
            let space = if batch.keys.iter().any(|key| key == name) { " " } else { "" };
            table.push(format!("{name}{space}"), column);
        };
        let results = || self.results.iter();
        let count = |of: fn(&Comparison) -> usize| {
            Vec::from_iter(results().map(|result| of(result) as i64)).into()
        };
        let titles = results().map(|result| result.summary.comparison.title.clone());
        push("comparison", Vec::from_iter(titles).into());
        push("samples", count(Comparison::samples_compared));
        let cells = results().map(|result| Some(cells(&result.study.sheet)?.iter().sum::<i64>()));
        cells.collect::<Option<Vec<_>>>().into_iter().for_each(|cells| push("cells", cells.into()));
        push("tested", count(|result| result.summary.genes.tested));
        push("up", count(|result| result.summary.genes.up));
        push("down", count(|result| result.summary.genes.down));
        if !self.sets.is_empty() {
            let called = self.sets.iter().map(|sets| sets.summary.sets_significant as i64);
            push("gene sets", Vec::from_iter(called).into());
        }
        push("warnings", count(|result| result.summary.warnings.len()));
        table
    }
}
