//! Gene sets in a report.

use std::path::PathBuf;

use super::{Grid, Methods, Page, Section, settings};
use crate::Result;
use crate::analysis::gene_sets::{SetTest, Test};
use crate::base::runtime::Progress;
use crate::present::figure::Figure;
use crate::present::plot::FigureOptions;

const SHOWN: [&str; 13] = [
    "gene_set",
    "collection",
    "direction",
    "cluster",
    "cluster_score",
    "size",
    "called",
    "expected",
    "log2FoldChange",
    "pvalue",
    "padj",
    "significant",
    "genes",
];

impl SetTest {
    /// The report of gene sets on their own. `files` are those that were read.
    pub fn report(&self, files: &[PathBuf], progress: &Progress) -> Result<Vec<u8>> {
        let page = Page {
            title: if self.is_competitive() { "Gene sets" } else { "Gene-set enrichment" }.into(),
            answer: self.answer(),
            sections: vec![self.section(vec![self.plot(None, &FigureOptions::default())?])],
            settings: settings(&self.summary.options),
            methods: Methods::new([self.methods()], []),
            inputs: super::inputs(files),
            ..Page::default()
        };
        page.with_notes(&self.summary.notes, &self.summary.warnings).html(progress)
    }

    pub(super) fn section(&self, mut figures: Vec<Figure>) -> Section {
        if matches!(self.summary.test, Test::OverRepresentation { genes_called: 0, .. }) {
            figures.clear();
        }
        let shown = SHOWN
            .into_iter()
            .filter(|&name| name != "collection" || self.summary.collections.len() > 1);
        let column = |name: &str| Some((name.to_owned(), self.table.column(name)?.clone()));
        let grid =
            Grid::new("sets", "sets", "a gene set or a gene in one", shown.filter_map(column));
        Section::new("Gene sets", figures).grid(grid)
    }
}
