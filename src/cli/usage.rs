//! `rnadelta usage`.

use std::path::PathBuf;

use clap::{Arg, Args};

use super::Inputs;
use super::batch::{BatchOptions, compare_many};
use super::compare::BatchFlags;
use super::options::ComparisonFlags;
use crate::Result;
use crate::analysis::options::Options;
use crate::analysis::usage::{self, TRANSCRIPTS, for_usage};
use crate::base::runtime::Progress;
use crate::io::{self, Outputs, ReadOptions, Source};
use crate::present::figure::Format;
use crate::present::plot::FigureOptions;
use crate::study::Order;

/// The flags of a comparison that have no use here. The core says so to whoever gives one.
const HIDDEN: &str = "method normalization library_size variability dispersion pair_variation chains \
                      warmup draws assume_poisson point_probability posterior_cutoff seed share";

fn reword(flag: Arg) -> Arg {
    match flag.get_id().as_str() {
        "tx2gene" => {
            flag.help("Each transcript's gene, from a table (transcript, gene) or GTF file")
        }
        "min_lfc" => flag.help("Test against this log2 odds ratio rather than zero"),
        name if HIDDEN.split(' ').any(|hidden| hidden == name) => flag.hide(true),
        _ => flag,
    }
}

/// Find the genes that change the shares of their transcripts or exons
#[derive(Args)]
#[command(
    mut_args = reword,
    after_help = "Example:\n  rnadelta usage salmon --tx2gene genes.gtf --samples samples.tsv \\\n    \
                  --condition condition --reference control --output usage.tsv"
)]
pub struct Usage {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Comparison")]
    options: ComparisonFlags,
    #[command(flatten, next_help_heading = "Many comparisons")]
    batch: BatchFlags,
    #[command(flatten, next_help_heading = "Output")]
    outputs: UsageOutputs,
}

#[derive(Args)]
struct UsageOutputs {
    /// One row for each gene, in any format that compare writes [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// One row for each transcript or exon, in the same formats
    #[arg(long, value_name = "FILE")]
    transcripts_output: Option<PathBuf>,
    /// Record of the run, as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Plots, tables and methods as one HTML file that works offline
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Folder for figures of genes' shares in each sample
    #[arg(long, value_name = "DIR")]
    figures: Option<PathBuf>,
    /// Genes that each get a figure, by id or name [default: the strongest]
    #[arg(long, value_name = "GENES", value_delimiter = ',', requires = "figures")]
    plot_genes: Vec<String>,
    /// The format of the figures [default: svg]
    #[arg(long, value_name = "FORMAT", requires = "figures")]
    figure_format: Option<Format>,
    /// Their width in millimetres [default: 85]
    #[arg(long, value_name = "MM", requires = "figures")]
    figure_width: Option<f64>,
}

/// Reads the input, and makes one test of usage or many, for the command line and for Python.
pub fn find_usage(
    (counts, samples, reading): (&Source, Option<&Source>, &ReadOptions),
    which: &BatchOptions,
    options: &Options,
    progress: &Progress,
) -> Result<usage::Usage> {
    let own = for_usage(options)?;
    if which.is_batch() {
        return usage::Usage::new(compare_many((counts, samples, reading), which, &own, progress)?);
    }
    own.check()?;
    let reading = ReadOptions { designs: vec![(&own).into()], ..reading.clone() };
    let study = io::read_study(counts, samples, &reading, progress)?;
    Order::check(&options.order, &[&study.sheet])?;
    usage::usage(study.into(), options, progress)
}

impl Usage {
    /// Writes every output or none, and gives the digest.
    pub fn run(self, progress: &Progress) -> Result<String> {
        let UsageOutputs { output, transcripts_output, summary, report, figures, .. } =
            &self.outputs;
        let UsageOutputs { figure_format, figure_width, ref plot_genes, .. } = self.outputs;
        let style = FigureOptions {
            figure_format,
            figure_width,
            plot_genes: plot_genes.clone(),
            ..Default::default()
        };
        figures.iter().try_for_each(|folder| style.check_files(folder, false))?;
        transcripts_output.as_deref().map(Outputs::check_table_path).transpose()?;
        let others = [transcripts_output, summary, report].map(Option::as_deref);
        let (targets, counts, samples) = self.inputs.prepare(output.as_deref(), &others)?;
        let input = (&counts, samples.as_ref(), &self.inputs.reading.options());
        let found = find_usage(input, &self.batch.options(), &self.options.options(), progress)?;
        Outputs::protect(&targets, &found.0.files)?;

        let mut outputs = Outputs::new();
        if let Some(folder) = figures {
            found.stage_figures(folder, &style, &mut outputs)?;
        }
        if let Some(path) = report {
            outputs.bytes(path, &found.report(progress)?)?;
        }
        if let Some(path) = summary {
            outputs.bytes(path, found.summary().as_bytes())?;
        }
        if let Some(path) = transcripts_output {
            outputs.table(Some(path), &found.table(TRANSCRIPTS))?;
        }
        found.stage(&mut outputs, output.as_deref())?;
        progress.advance(0)?;
        outputs.commit().map(|()| found.to_string())
    }
}
