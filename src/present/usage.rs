//! The report, the workbook and the figure files of a test of usage.

use std::path::Path;

use super::figure::Figure;
use super::figure_files;
use super::plot::{FigureOptions, SharePlots};
use super::report::{self, Grid, Methods, Page, Section};
use super::workbook::{self, Named};
use crate::analysis::usage::{GENES, TRANSCRIPTS, Usage};
use crate::base::error::{quoted, refuse};
use crate::base::runtime::Progress;
use crate::io::Outputs;
use crate::math::order::ascending;
use crate::{Comparison, Result, Table};

/// So many of the strongest genes are drawn in the report.
const TOP_GENES: usize = 6;

impl Usage {
    /// Each comparison with what tells it from the others.
    fn named(&self) -> Vec<Named<'_>> {
        let name = |labels: &[String], result: &Comparison| match labels {
            [] => result.summary.comparison.heading(),
            _ => labels.join(", "),
        };
        self.0.results.iter().map(|(labels, result)| (name(labels, result), result)).collect()
    }

    /// The shares of a gene, or of the strongest, in the comparison of this label, or in the first.
    pub fn draw(&self, gene: Option<&str>, comparison: Option<&str>) -> Result<Figure> {
        let named = self.named();
        let is_wanted = |(name, _): &&Named| comparison.is_none_or(|wanted| wanted == name);
        let Some((_, result)) = named.iter().find(is_wanted) else {
            let names = quoted(named.iter().map(|(name, _)| name));
            refuse!("the comparisons are {names}; choose one of them");
        };
        let plots = SharePlots::new(result, &FigureOptions::default())?;
        Ok(plots.draw(plots.find(gene)?))
    }

    /// Stages the table of genes. A workbook has the transcripts, the samples and the methods too.
    pub fn stage_table(&self, outputs: &mut Outputs, path: Option<&Path>) -> Result<()> {
        let Some(path) = path.filter(|path| Outputs::is_workbook(path)) else {
            return outputs.table(path, &self.table(GENES));
        };
        let sheets = [
            ("Genes", self.table(GENES)),
            ("Transcripts", self.table(TRANSCRIPTS)),
            ("Samples", workbook::samples(&self.named())?),
            ("Methods", workbook::methods(&self.named(), &[], self.single().is_none())),
        ];
        outputs.workbook(path, &self.title(), &sheets.map(|(name, table)| (name.to_owned(), table)))
    }

    /// Stages a figure of each gene that `options` name, or else of the strongest, for each comparison.
    pub fn stage_figures(
        &self,
        folder: &Path,
        options: &FigureOptions,
        outputs: &mut Outputs,
    ) -> Result<()> {
        options.check_files(folder, false)?;
        let (named, format) = (self.named(), options.figure_format.unwrap_or_default());
        let folders =
            figure_files::file_names(named.iter().map(|(name, _)| name.clone()).collect());
        let wanted = Vec::from_iter(options.plot_genes.iter().map(|gene| Some(gene.as_str())));
        let wanted = if wanted.is_empty() { vec![None] } else { wanted };
        let stems = wanted.iter().map(|gene| format!("usage {}", gene.unwrap_or_default()));
        let (stems, mut files) = (figure_files::file_names(stems.collect()), Vec::new());
        for ((_, result), within) in named.iter().zip(folders) {
            let folder = if self.single().is_some() { folder } else { &folder.join(within) };
            let plots = SharePlots::new(result, options)?;
            for (&gene, stem) in wanted.iter().zip(&stems) {
                let file = plots.draw(plots.find(gene)?).file(format, &options.paper());
                files.push((folder.join(format!("{stem}.{format}")), file));
            }
        }
        figure_files::stage(&files, &self.0.files, outputs)
    }

    /// The report, as one HTML file that works offline.
    pub fn report(&self, progress: &Progress) -> Result<Vec<u8>> {
        let page = match self.single() {
            Some(result) => page(result)?,
            None => self.overview()?,
        };
        Page { title: self.title(), inputs: report::inputs(&self.0.files), ..page }.html(progress)
    }

    fn overview(&self) -> Result<Page> {
        let named = self.named();
        let count = |count: fn(&Comparison) -> usize| {
            Vec::from_iter(named.iter().map(|(_, result)| count(result) as i64))
        };
        let table = Table::default()
            .with("comparison", Vec::from_iter(named.iter().map(|(name, _)| name.clone())))
            .with("tested", count(|result| result.summary.genes.tested))
            .with("called", count(|result| result.summary.genes.significant));
        let grid = Grid::of_comparisons(&table);
        let pages = named.iter().map(|(name, result)| Ok((name.clone(), page(result)?)));
        Ok(Page {
            answer: "Click a row to see that comparison.".into(),
            warnings: self.0.failure_lines(),
            sections: vec![Section::new("Comparisons", Vec::new()).grid(grid)],
            comparisons: pages.collect::<Result<_>>()?,
            ..Page::default()
        })
    }
}

fn page(result: &Comparison) -> Result<Page> {
    let (summary, plots) = (&result.summary, SharePlots::new(result, &FigureOptions::default())?);
    let grid = |name: &'static str, rows: &[usize]| {
        let table = result.tables[name].pick(rows);
        Grid::new(name, name, "a gene or a transcript", table.columns().iter().cloned())
    };
    let transcripts = &result.tables[TRANSCRIPTS];
    let in_called_genes = ascending(transcripts.numbers("padj").unwrap_or_default());
    let figures =
        plots.genes.ranking.iter().take(TOP_GENES).map(|&gene| plots.draw(gene)).collect();
    let sections = vec![
        Section::new("Strongest genes", figures),
        Section::new("Genes", Vec::new())
            .lead("Each tested gene, with the transcript or exon whose share changes most.")
            .grid(grid(GENES, &plots.genes.ranking)),
        Section::new("Transcripts", Vec::new())
            .lead("The tested transcripts or exons of the called genes.")
            .grid(grid(TRANSCRIPTS, &in_called_genes)),
    ];
    let page = Page {
        title: format!("Usage: {}", summary.comparison.heading()),
        answer: Usage::answer(result),
        sections,
        methods: Methods::new([result.methods()], []),
        settings: report::settings(&summary.options),
        ..Page::default()
    };
    Ok(page.with_notes(&result.main_notes(), &summary.warnings))
}
