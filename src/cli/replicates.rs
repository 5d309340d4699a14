//! `rnadelta replicates`.

use std::path::PathBuf;

use clap::Args;

use super::flags::flags;
use super::options::ScalingFlags;
use super::{Inputs, Targets};
use crate::Result;
use crate::analysis::replicates::{ReplicatesOptions, replicates};
use crate::base::runtime::Progress;

flags! {
    ReplicatesFlags => ReplicatesOptions {
        /// Sheet column that says which samples are replicates of each other
        #[arg(long, value_name = "COLUMN")]
        condition: String,
        #[command(flatten)]
        scaling: ScalingFlags,
    }
}

/// Test whether replicates agree up to counting noise, under each normalisation
#[derive(Args)]
#[command(
    mut_arg("samples", |samples| samples.required(true)),
    after_help = "Example:\n  rnadelta replicates demo/counts.tsv --samples demo/samples.tsv \\\n    \
                  --condition condition --output genes.tsv"
)]
pub struct Replicates {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Replicates")]
    options: ReplicatesFlags,
    /// Both tests for each gene and condition, as a table [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The share of genes that agree, by normalisation, replicates and level, as a table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    agreement: Option<PathBuf>,
    /// The verdict and its evidence, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,
    /// The verdict and the shares that agree as one HTML file that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl Replicates {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let (tables, others) = ([&self.agreement, &self.output], [&self.summary, &self.report]);
        let mut targets = Targets::new(&tables, &others, &self.inputs.files())?;
        let study = self.inputs.input().read_by(&self.options.condition, progress)?;
        targets.protect(&study.files)?;
        let result = replicates(&study, &self.options.into(), progress)?;
        targets.table(&self.agreement, || Ok(result.agreement.clone()))?;
        targets.file(&self.summary, || Ok(result.summary().into()))?;
        targets.file(&self.report, || result.report(&study.files, progress))?;
        targets.finish(&self.output, &result.table, progress)?;
        Ok(result.to_string())
    }
}
