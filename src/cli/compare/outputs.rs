//! The files that `compare` writes.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::figures::FigureFlags;
use crate::analysis::gene_sets::Catalog;
use crate::base::runtime::Progress;
use crate::cli::Targets;
use crate::cli::enrich::{SetFlags, read_table};
use crate::io::{Outputs, gene_sets};
use crate::present::Analysis;
use crate::present::plot::FigureOptions;
use crate::study::genes::Collection;
use crate::{Result, Table};

#[derive(Args)]
#[command(group(ArgGroup::new("uses_lengths").args(["report", "figures", "gene_sets"]).multiple(true)))]
pub struct OutputFlags {
    /// Results as .tsv or .csv, either with .gz, .parquet, or an .xlsx workbook [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Many comparisons or a joint test with one row for each gene, and its pattern of response
    #[arg(long, value_name = "FILE")]
    wide_output: Option<PathBuf>,
    /// Record of the run, as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Plots, tables and methods as one HTML file that works offline
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Gene sets")]
    sets: SetFlags,
    /// The results of the sets, in any format that --output takes
    #[arg(long, value_name = "FILE", requires = "gene_sets", help_heading = "Gene sets")]
    sets_output: Option<PathBuf>,
    /// Each sample's score for each set, in the same formats
    #[arg(long, value_name = "FILE", requires = "gene_sets", help_heading = "Gene sets")]
    set_scores: Option<PathBuf>,
    /// Table of gene ids and lengths, for the plot of bias
    #[arg(long, value_name = "FILE", requires = "uses_lengths", help_heading = "Gene sets")]
    gene_lengths: Option<PathBuf>,
    /// Folder for the figures of a paper, with one file for each
    #[arg(long, value_name = "DIR", help_heading = "Figures")]
    figures: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Figures")]
    figure_flags: FigureFlags,
}

/// The files to write, and what is known of genes beside the counts.
pub struct Writer<'a> {
    flags: &'a OutputFlags,
    targets: Targets<'a>,
    style: FigureOptions,
    collections: Vec<Collection>,
    lengths: Option<Table>,
}

impl OutputFlags {
    /// Checks the flags, and reads the files that they name, before the work starts.
    pub fn writer(&self, inputs: &[PathBuf]) -> Result<Writer<'_>> {
        let sets = &self.sets.gene_sets;
        let tables = [&self.wide_output, &self.sets_output, &self.set_scores, &self.output];
        let inputs = [inputs, &gene_sets::files(sets), self.gene_lengths.as_slice()].concat();
        let targets = Targets::new(&tables, &[&self.summary, &self.report], &inputs)?;
        self.sets.options().check()?;
        let style = FigureOptions::from(self.figure_flags.clone());
        self.figures.iter().try_for_each(|folder| style.check_files(folder, !sets.is_empty()))?;
        let collections = if sets.is_empty() { Vec::new() } else { gene_sets::read(sets)? };
        let lengths = self.gene_lengths.as_deref().map(read_table).transpose()?;
        Ok(Writer { flags: self, targets, style, collections, lengths })
    }
}

impl Writer<'_> {
    /// Writes every file or none, and gives what the digest is to add.
    pub fn write(self, analysis: Analysis, progress: &Progress) -> Result<String> {
        let Self { flags, mut targets, style, collections, lengths } = self;
        targets.protect(&analysis.files())?;
        let (options, output) = (flags.sets.options(), flags.output.as_deref());
        let mut tests = Vec::new();
        if !collections.is_empty() {
            let catalog = Catalog::new(&collections, &analysis.results[0].table, &options)?;
            tests = analysis.test_sets(&catalog, progress)?;
            targets.table(&flags.set_scores, || analysis.score_sets(&catalog, progress))?;
        }
        let mut analysis = Analysis {
            sets: tests.iter().collect(),
            set_files: &gene_sets::files(&flags.sets.gene_sets),
            lengths: lengths.as_ref(),
            length_files: flags.gene_lengths.as_slice(),
            ..analysis
        };
        let is_workbook = output.is_some_and(Outputs::is_workbook);
        if flags.report.is_some() || flags.figures.is_some() || is_workbook {
            analysis.test_patterns(&collections, &options, progress)?;
        }
        let mut notes = Vec::from_iter(analysis.workbook_note().filter(|_| is_workbook));
        if let Some(folder) = &flags.figures {
            notes.extend(analysis.stage_figures(folder, &style, &mut targets.outputs, progress)?);
        }
        targets.file(&flags.report, || analysis.report(progress))?;
        targets.file(&flags.summary, || Ok(analysis.summary().into()))?;
        targets.table(&flags.wide_output, || analysis.wide().cloned())?;
        targets.table(&flags.sets_output, || Ok(analysis.sets_table().unwrap_or_default()))?;
        analysis.stage_table(&mut targets.outputs, output)?;
        targets.commit(progress)?;
        let notes = notes.iter().map(|note| format!("\n  Note     {note}"));
        Ok(analysis.sets_digest() + &String::from_iter(notes))
    }
}
