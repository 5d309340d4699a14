//! `rnadelta usage`.

use std::path::PathBuf;

use clap::{Arg, Args};

use super::Targets;
use super::options::Request;
use crate::Result;
use crate::analysis::usage::TRANSCRIPTS;
use crate::base::runtime::Progress;
use crate::present::figure::Format;
use crate::present::plot::FigureOptions;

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
    request: Request,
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
    /// Their height in millimetres [default: as the content asks]
    #[arg(long, value_name = "MM", requires = "figures")]
    figure_height: Option<f64>,
    /// The size of axis titles; other text follows [default: 7]
    #[arg(long, value_name = "POINTS", requires = "figures")]
    font_size: Option<f64>,
}

impl Usage {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let Self { request: Request { inputs, options, batch }, outputs: flags } = self;
        let UsageOutputs {
            figure_format, figure_width, figure_height, font_size, plot_genes, ..
        } = flags;
        let style = FigureOptions {
            figure_format,
            figure_width,
            figure_height,
            font_size,
            plot_genes,
            ..Default::default()
        };
        flags.figures.iter().try_for_each(|folder| style.check_files(folder, false))?;
        let tables = [&flags.transcripts_output, &flags.output];
        let mut targets = Targets::new(&tables, &[&flags.summary, &flags.report], &inputs.files())?;
        let found = inputs.input().usage(&batch.into(), &options.into(), progress)?;
        targets.protect(&found.0.files)?;
        if let Some(folder) = &flags.figures {
            found.stage_figures(folder, &style, &mut targets.outputs)?;
        }
        targets.file(&flags.report, || found.report(progress))?;
        targets.file(&flags.summary, || Ok(found.summary().into()))?;
        targets.table(&flags.transcripts_output, || Ok(found.table(TRANSCRIPTS)))?;
        found.stage_table(&mut targets.outputs, flags.output.as_deref())?;
        targets.commit(progress).map(|()| found.to_string())
    }
}
