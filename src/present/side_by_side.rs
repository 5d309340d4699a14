//! The tables of many comparisons side by side, or of the levels of one joint test.

use super::Analysis;
use super::figure::shorten;
use crate::analysis::batch::{Panel, Patterns};
use crate::analysis::gene_sets::SetOptions;
use crate::base::runtime::Progress;
use crate::math::order::ascending;
use crate::study::genes::{Collection, label};
use crate::{Column, Result, Table, Texts};

/// A pattern is described by so many of its genes, and by so many gene sets.
const EXAMPLES: usize = 8;
const MOST_PATHWAYS: usize = 3;
/// In a screen, a gene's list of comparisons is cut to so many letters.
const LONGEST_LIST: usize = 500;
pub(super) const LISTS: [&str; 3] = ["up_in", "down_in", "particular_to"];

impl<'a> Analysis<'a> {
    /// The comparisons side by side. A single one is refused, unless it is a joint test.
    pub fn panel(&self) -> Result<Panel<'a>> {
        self.batch.map_or_else(|| Panel::of(self.results[0]), |batch| Ok(batch.panel()))
    }

    /// The patterns of response, unless each gene has only one fold change.
    pub fn patterns(&self) -> Option<&Patterns> {
        self.patterns.get_or_init(|| self.panel().ok()?.patterns()).as_ref()
    }

    /// Looks for these gene sets in each pattern.
    pub fn test_patterns(
        &mut self,
        sets: &[Collection],
        options: &SetOptions,
        progress: &Progress,
    ) -> Result<()> {
        if let (Some(patterns), [_, ..]) = (self.patterns(), sets) {
            self.pattern_sets = self.panel()?.pattern_sets(patterns, sets, options, progress)?;
        }
        Ok(())
    }

    /// One row for each gene, with every comparison's result and the gene's pattern.
    pub fn wide(&self) -> Result<&Table> {
        if let Some(table) = self.wide.get() {
            return Ok(table);
        }
        let table = self.panel()?.wide(self.patterns())?;
        Ok(self.wide.get_or_init(|| table))
    }

    /// The same for people to read. That of a screen lists the comparisons, and has no column for each.
    pub(crate) fn readable_wide(&self) -> Result<Table> {
        let (wide, names) = (self.wide()?, self.panel()?.gene_names());
        if !self.is_screen() {
            return Ok(wide.clone());
        }
        let kept =
            ["gene_id", names.map_or("", |found| found.0), "pattern"].into_iter().chain(LISTS);
        let shortened = |column: &Column| match column {
            Column::Text(cells) => {
                Texts::from_iter(cells.iter().map(|cell| shorten(cell, LONGEST_LIST))).into()
            }
            column => column.clone(),
        };
        Ok(kept.filter_map(|name| Some((name, shortened(wide.column(name)?)))).collect())
    }

    /// The gene sets that are enriched in a pattern: the strongest of each cluster, strongest first.
    pub(crate) fn pattern_pathways(&self, pattern: usize) -> Vec<&str> {
        let Some(test) = self.pattern_sets.get(pattern) else { return Vec::new() };
        let called = test.leaders().into_iter().filter(|&row| test.calls()[row]);
        called.take(MOST_PATHWAYS).map(|row| &test.texts("gene_set")[row]).collect()
    }

    /// Each pattern's size and profile, its genes that change most, and any gene sets.
    pub(crate) fn pattern_table(&self) -> Option<Table> {
        let (found, panel) =
            (self.patterns().filter(|found| !found.patterns.is_empty())?, self.panel().ok()?);
        let names = panel.gene_names().map(|(_, names)| names);
        let examples = found.patterns.iter().map(|pattern| {
            let genes = pattern.genes.iter().take(EXAMPLES);
            Vec::from_iter(genes.map(|&gene| label(&panel.genes, names.as_ref(), gene))).join(", ")
        });
        let pathways =
            (0..self.pattern_sets.len()).map(|pattern| self.pattern_pathways(pattern).join("; "));
        let mut columns = found.table().columns().to_vec();
        let words = [("top_genes", Vec::from_iter(examples)), ("gene_sets", pathways.collect())];
        let words = words.into_iter().filter(|(_, cells)| !cells.is_empty());
        columns.splice(2..2, words.map(|(name, cells)| (name.to_owned(), cells.into())));
        Some(columns.into_iter().collect())
    }
}

impl Panel<'_> {
    /// Whether any comparison calls each gene.
    pub(crate) fn called_anywhere(&self) -> Vec<bool> {
        let mut is_called = vec![false; self.genes.len()];
        for calls in (0..self.results.len()).map(|index| self.calls(index)) {
            is_called.iter_mut().zip(&*calls).for_each(|(any, call)| *any |= call);
        }
        is_called
    }

    /// The genes that any comparison tests, by their least p-value.
    pub(crate) fn ranking(&self) -> Vec<usize> {
        let mut least = vec![f64::NAN; self.genes.len()];
        for index in 0..self.results.len() {
            let [p_values, rates] = ["pvalue", "padj"].map(|name| self.numbers(index, name));
            for (gene, least) in least.iter_mut().enumerate() {
                *least =
                    least.min(if p_values[gene].is_nan() { rates[gene] } else { p_values[gene] });
            }
        }
        ascending(&least)
    }
}
