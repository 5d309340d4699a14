//! Gene sets in a report, and in the other outputs of an analysis.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Analysis, Grid, Methods, Page, Section, settings};
use crate::analysis::batch::Batch;
use crate::analysis::gene_sets::{Catalog, SetSummary, SetTest, Test};
use crate::base::runtime::Progress;
use crate::present::figure::Figure;
use crate::present::plot::FigureOptions;
use crate::{Result, Table};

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

impl Analysis<'_> {
    /// Tests the sets in each comparison.
    pub fn test_sets(&self, catalog: &Catalog, progress: &Progress) -> Result<Vec<SetTest>> {
        match self.batch {
            Some(batch) => catalog.test_each(batch, progress),
            None => Ok(vec![catalog.test(self.results[0], progress)?]),
        }
    }

    /// The table of sets, if any were tested, under the comparisons' labels if they are many.
    pub fn sets_table(&self) -> Option<Table> {
        let tables = Vec::from_iter(self.sets.iter().map(|sets| &sets.table));
        let first = *tables.first()?;
        Some(self.batch.map_or_else(|| first.clone(), |batch| batch.stack(&tables)))
    }

    /// What the sets add to the digest.
    pub fn sets_digest(&self) -> String {
        let one_line = |text: &str| text.replace(char::is_control, " ");
        match (self.batch, &self.sets[..]) {
            (_, []) => String::new(),
            (None, [sets, ..]) => format!("\n\n{sets}"),
            (Some(batch), [first, ..]) => {
                let names = self.names();
                let lines = batch.listed().into_iter().map(|index| {
                    let answer = format!("{}: {}", names[index], self.sets[index].answer());
                    format!("\n  {}", one_line(&answer))
                });
                let SetSummary { collections, notes, warnings, .. } = &first.summary;
                let releases = collections.iter().filter_map(|own| own.release.as_ref());
                let releases = releases.map(|release| format!("\n  From     {release}"));
                // Matching is alike in all comparisons, so the first speaks for them.
                let notes = notes.iter().map(|note| match warnings.contains(note) {
                    true => format!("\n  Warning  {note}"),
                    false => format!("\n  Note     In {}: {note}", one_line(&names[0])),
                });
                format!("\n\nGene sets{}", String::from_iter(lines.chain(releases).chain(notes)))
            }
        }
    }

    /// The record of the run as JSON, with that of each comparison's sets under `gene_sets`.
    pub fn summary(&self) -> String {
        let text = self.batch.map_or_else(|| self.results[0].summary.to_json(), Batch::summary);
        if self.sets.is_empty() {
            return text;
        }
        let mut record: Value = serde_json::from_str(&text).expect("a summary is JSON");
        for (index, sets) in self.sets.iter().enumerate() {
            let own = match self.batch {
                Some(_) => &mut record["comparisons"][index]["summary"],
                None => &mut record,
            };
            own["gene_sets"] = json!(sets.summary);
        }
        format!("{record:#}\n")
    }
}
