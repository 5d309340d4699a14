//! `rnadelta normalize`.

use std::path::PathBuf;

use clap::Args;

use super::flags::{choices, flags};
use super::options::ScalingFlags;
use super::{Inputs, Targets};
use crate::Result;
use crate::analysis::normalize::{NormalizeOptions, Scale, normalize};
use crate::base::runtime::Progress;

choices!(Scale);

flags! {
    NormalizeFlags => NormalizeOptions {
        #[command(flatten)]
        scaling: ScalingFlags,
        /// The unit of the counts [default: mean-library]
        #[arg(long)]
        scale: Option<Scale>,
        /// Write log2(normalised count + 1), or with --scale edger its log counts per million
        #[arg(long)]
        log: bool,
        /// Write variance-stabilised values on the log2 scale, for PCA, clustering and machine learning
        #[arg(long)]
        vst: bool,
        /// Take the effect of this sheet column, such as a batch, out of --vst or --log. Repeatable
        #[arg(long, value_name = "COLUMN")]
        remove_effect: Vec<String>,
        /// Sheet column whose effect --remove-effect must keep
        #[arg(long, value_name = "COLUMN")]
        condition: Option<String>,
        /// Write each sample's scaling factors instead of counts
        #[arg(long)]
        factors: bool,
    }
}

/// Write normalised counts, variance-stabilised values or the scaling factors
#[derive(Args)]
#[command(
    after_help = "Example:\n  rnadelta normalize demo/counts.tsv --vst --output stabilised.tsv"
)]
pub struct Normalize {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Normalisation")]
    options: NormalizeFlags,
    /// The table, as .tsv or .csv, either with .gz, or .parquet [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl Normalize {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let targets = Targets::new(&[&self.output], &[], &self.inputs.files())?;
        let study = self.inputs.input().read(progress)?;
        targets.protect(&study.files)?;
        targets.finish(
            &self.output,
            &normalize(&study, &self.options.into(), progress)?,
            progress,
        )?;
        Ok(study.remarks().join("\n"))
    }
}
