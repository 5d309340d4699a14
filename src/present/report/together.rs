//! The sections on what many comparisons, or the levels of one joint test, show together.

use super::genes::{Counts, explorer};
use super::{Grid, Section};
use crate::present::Analysis;
use crate::present::plot::{Cohort, Overview, Plot};
use crate::present::side_by_side::LISTS;
use crate::{Column, Result, Table};

/// The table of all genes shows the fold changes of so many comparisons.
const MOST_COMPARISONS: usize = 12;

impl Analysis<'_> {
    /// Each gene's pattern, in words that a search can find.
    pub(super) fn pattern_labels(&self) -> Result<Column> {
        let numbers = self.wide()?.numbers("pattern").unwrap_or_default();
        let spell = |number: &f64| {
            if number.is_nan() { String::new() } else { format!("pattern {number}") }
        };
        Ok(Vec::from_iter(numbers.iter().map(spell)).into())
    }

    /// The patterns with their gene sets, if there are any.
    pub(super) fn pattern_section(&self, overview: &Overview) -> Option<Section> {
        let table = self.pattern_table()?;
        let words =
            table.columns().iter().filter(|(name, _)| !name.starts_with("lfcShrunk_")).cloned();
        let pathways = self.batch.and_then(|_| overview.draw(Plot::Pathways).ok());
        let figures = overview.draw(Plot::Patterns).into_iter().chain(pathways);
        let section = Section::new("Patterns", figures.collect());
        Some(section.grid(Grid::new("patterns", "patterns", "a pattern", words)))
    }

    /// Every gene with its fold change in each comparison, and its counts in all the samples.
    pub(super) fn course_section(
        &self,
        overview: &Overview,
        cohort: &Cohort,
        counts: &Counts,
        ranking: &[usize],
    ) -> Result<Section> {
        let (panel, wide) = (&overview.panel, self.readable_wide()?);
        let mut table = Table::default().with("gene_id", panel.genes.clone());
        panel.gene_names().into_iter().for_each(|(_, names)| table.push("gene_name", names));
        if self.patterns().is_some() {
            table.push("pattern", self.pattern_labels()?);
        }
        for index in overview.leading(MOST_COMPARISONS, panel.signed()) {
            let changes = panel.numbers(index, "log2FoldChange").into_owned();
            table.push(format!("log2FC {}", panel.names[index]), changes);
        }
        for name in LISTS {
            wide.column(name).into_iter().for_each(|column| table.push(name, column.clone()));
        }
        table.push("significant", panel.called_anywhere());
        let columns = table.columns().iter().cloned();
        let grid = Grid::new("courses", "genes", "a gene, a comparison or “pattern 1”", columns);
        let lead = "Each gene in every comparison. Click a row to see its counts in all the samples. A gene is particular to a \
                    comparison only where its change also differs significantly from that in each of the others.";
        let section =
            Section::new("Side by side", Vec::new()).lead(lead).grid(grid.starting_with(ranking));
        let figure = overview.draw(Plot::Course)?;
        let explorer = explorer("course", &figure, cohort, counts, Vec::new());
        Ok(Section { explorer: Some(explorer), ..section })
    }
}
