//! The files that `compare` writes.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::figures::FigureFlags;
use crate::analysis::gene_sets::Catalog;
use crate::base::runtime::Progress;
use crate::cli::enrich::{SetFlags, read_table};
use crate::io::{Outputs, gene_sets};
use crate::present::report::Analysis;
use crate::study::genes::Collection;
use crate::{Result, Table};

#[derive(Args)]
#[command(group(ArgGroup::new("uses_lengths").args(["report", "figures", "gene_sets"]).multiple(true)))]
pub struct OutputFlags {
    /// Results as .tsv or .csv, either with .gz, .parquet, or an .xlsx workbook [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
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

/// What is known of genes beside the counts.
pub struct Known {
    sets: Vec<Collection>,
    set_files: Vec<PathBuf>,
    lengths: Option<Table>,
}

impl OutputFlags {
    /// The files to write, but for the table of results.
    pub fn other_targets(&self) -> Vec<Option<&Path>> {
        [&self.summary, &self.report, &self.wide_output, &self.sets_output, &self.set_scores]
            .map(Option::as_deref)
            .into()
    }

    /// Checks the flags, and reads the files that they name, before the work starts.
    pub fn prepare(&self, targets: &[&Path]) -> Result<Known> {
        self.sets.options().check()?;
        let set_files = gene_sets::files(&self.sets.gene_sets);
        Outputs::protect(targets, &[&set_files, self.gene_lengths.as_slice()].concat())?;
        [&self.wide_output, &self.sets_output, &self.set_scores]
            .into_iter()
            .flatten()
            .try_for_each(|path| Outputs::check_table_path(path))?;
        if let Some(folder) = &self.figures {
            self.figure_flags.options().check_files(folder, !self.sets.gene_sets.is_empty())?;
        }
        let sets = if self.sets.gene_sets.is_empty() {
            Vec::new()
        } else {
            gene_sets::read(&self.sets.gene_sets)?
        };
        Ok(Known {
            sets,
            set_files,
            lengths: self.gene_lengths.as_deref().map(read_table).transpose()?,
        })
    }

    /// Writes every file or none, and gives what the digest is to add.
    pub fn write(&self, analysis: Analysis, known: &Known, progress: &Progress) -> Result<String> {
        let first = analysis.results[0];
        let catalog = (!known.sets.is_empty())
            .then(|| Catalog::new(&known.sets, &first.table, &self.sets.options()))
            .transpose()?;
        let found = catalog
            .as_ref()
            .map_or(Ok(Vec::new()), |catalog| analysis.test_sets(catalog, progress))?;
        let mut analysis = Analysis {
            sets: found.iter().collect(),
            set_files: &known.set_files,
            lengths: known.lengths.as_ref(),
            length_files: self.gene_lengths.as_slice(),
            ..analysis
        };
        let output = self.output.as_deref();
        if self.report.is_some()
            || self.figures.is_some()
            || output.is_some_and(Outputs::is_workbook)
        {
            analysis.test_patterns(&known.sets, &self.sets.options(), progress)?;
        }
        let mut digest = analysis.sets_digest();
        digest.extend(analysis.workbook_note(output).map(|note| format!("\n  Note     {note}")));
        let mut outputs = Outputs::new();
        if let Some(folder) = &self.figures {
            let notes = analysis.stage_figures(
                folder,
                &self.figure_flags.options(),
                &mut outputs,
                progress,
            )?;
            digest.extend(notes.iter().map(|note| format!("\n  Note     {note}")));
        }
        if let Some(path) = &self.report {
            outputs.bytes(path, &analysis.report(progress)?)?;
        }
        if let Some(path) = &self.summary {
            outputs.bytes(path, analysis.summary().as_bytes())?;
        }
        if let Some(path) = &self.wide_output {
            outputs.table(Some(path), analysis.wide()?)?;
        }
        if let Some(path) = &self.sets_output
            && let Some(sets) = analysis.sets_table()
        {
            outputs.table(Some(path), &sets)?;
        }
        if let Some((path, catalog)) = self.set_scores.as_deref().zip(catalog.as_ref()) {
            let scores = match analysis.batch {
                Some(batch) => catalog.score_each(batch, progress)?,
                None => catalog.scores(first, progress)?,
            };
            outputs.table(Some(path), &scores)?;
        }
        analysis.stage_table(&mut outputs, output)?;
        progress.advance(0)?;
        outputs.commit().map(|()| digest)
    }
}
