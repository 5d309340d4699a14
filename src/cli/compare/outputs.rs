//! The files that `compare` writes.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::figures::FigureFlags;
use crate::analysis::batch::{Panel, located};
use crate::analysis::gene_sets::{SetFindings, SetOptions, find_sets, sample_scores};
use crate::base::runtime::Progress;
use crate::cli::enrich::read_table;
use crate::io::{Outputs, gmt};
use crate::present::plot::SetResults;
use crate::present::report::Analysis;
use crate::present::workbook;
use crate::study::genes::GeneSet;
use crate::{Comparison, Result, Table};
use rayon::prelude::*;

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
    /// Gene sets to test, in GMT format. Repeatable
    #[arg(long, value_name = "FILE", help_heading = "Gene sets")]
    gene_sets: Vec<PathBuf>,
    /// The results of the sets, in any format that --output takes
    #[arg(long, value_name = "FILE", requires = "gene_sets", help_heading = "Gene sets")]
    sets_output: Option<PathBuf>,
    /// Each sample's score for each set, in the same formats
    #[arg(long, value_name = "FILE", requires = "gene_sets", help_heading = "Gene sets")]
    set_scores: Option<PathBuf>,
    /// Table of gene ids and lengths, for the plot of bias and for enrichment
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
    sets: Vec<GeneSet>,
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
        Outputs::protect(targets, &[&self.gene_sets, self.gene_lengths.as_slice()].concat())?;
        [&self.wide_output, &self.sets_output, &self.set_scores]
            .into_iter()
            .flatten()
            .try_for_each(|path| Outputs::check_table_path(path))?;
        if let Some(folder) = &self.figures {
            self.figure_flags.options().check_files(folder, !self.gene_sets.is_empty())?;
        }
        let sets = if self.gene_sets.is_empty() { Vec::new() } else { gmt::read(&self.gene_sets)? };
        Ok(Known { sets, lengths: self.gene_lengths.as_deref().map(read_table).transpose()? })
    }

    /// Writes every file or none, and gives what the digest is to add.
    pub fn write(&self, analysis: Analysis, known: &Known, progress: &Progress) -> Result<String> {
        let found = match self.gene_sets[..] {
            [] => Vec::new(),
            _ => for_each(&analysis, progress, |result, progress| {
                find_sets(result, known.lengths.as_ref(), &known.sets, progress)
            })?,
        };
        let analysis = Analysis {
            sets: found.iter().map(SetResults::from).collect(),
            set_files: &self.gene_sets,
            lengths: known.lengths.as_ref(),
            length_files: self.gene_lengths.as_slice(),
            ..analysis
        };
        let mut digest = sets_digest(&analysis, &found);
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
        let first = analysis.results[0];
        if let Some(path) = &self.summary {
            let summary =
                analysis.batch.map_or_else(|| first.summary.to_json(), |batch| batch.summary());
            outputs.bytes(path, summary.as_bytes())?;
        }
        if let Some(path) = &self.wide_output {
            let panel =
                analysis.batch.map_or_else(|| Panel::of(first), |batch| Ok(batch.panel()))?;
            outputs.table(Some(path), &panel.wide(panel.patterns().as_ref())?)?;
        }
        let sets = stack(&analysis, found.iter().map(SetFindings::table).collect());
        if let Some((path, sets)) = self.sets_output.as_deref().zip(sets.as_ref()) {
            outputs.table(Some(path), sets)?;
        }
        if let Some(path) = &self.set_scores {
            let scores = for_each(&analysis, progress, |result, progress| {
                sample_scores(result, &known.sets, &SetOptions::default(), progress)
            })?;
            stack(&analysis, scores.iter().collect())
                .iter()
                .try_for_each(|scores| outputs.table(Some(path), scores))?;
        }
        match analysis.batch {
            Some(batch) => {
                workbook::stage_batch(&mut outputs, self.output.as_deref(), batch, sets.as_ref())?
            }
            None => workbook::stage_comparison(
                &mut outputs,
                self.output.as_deref(),
                first,
                sets.as_ref(),
            )?,
        }
        progress.advance(0)?;
        outputs.commit().map(|()| digest)
    }
}

/// Does a job for each comparison. Among many, an error names the first that it came from.
fn for_each<T: Send>(
    analysis: &Analysis,
    progress: &Progress,
    job: impl Fn(&Comparison, &Progress) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let Some(batch) = analysis.batch else { return Ok(vec![job(analysis.results[0], progress)?]) };
    progress.stage("Testing gene sets", batch.results.len());
    let each = |(labels, result): &(Vec<String>, Comparison)| {
        progress.advance(1)?;
        job(result, &progress.silent())
            .map_err(|error| located(error, &format!("in '{}': ", labels.join(", "))))
    };
    batch.results.par_iter().map(each).collect::<Vec<_>>().into_iter().collect()
}

/// The one table that there is for each comparison, under the comparisons' labels if they are many.
fn stack(analysis: &Analysis, tables: Vec<&Table>) -> Option<Table> {
    let first = *tables.first()?;
    Some(analysis.batch.map_or_else(|| first.clone(), |batch| batch.stack(&tables)))
}

fn sets_digest(analysis: &Analysis, found: &[SetFindings]) -> String {
    const SHOWN: usize = 20;
    let line = |(name, sets): (&String, &SetFindings)| {
        format!("\n  {name}: {}", SetResults::from(sets).answer())
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
    };
    match found {
        [] => String::new(),
        [sets] if analysis.batch.is_none() => format!("\n\n{sets}"),
        _ => format!(
            "\n\nGene sets{}",
            analysis.names().iter().zip(found).take(SHOWN).map(line).collect::<String>()
        ),
    }
}
