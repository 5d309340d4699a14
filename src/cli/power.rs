//! `rnadelta power`.

use std::path::PathBuf;

use clap::Args;

use super::flags::flags;
use super::{Inputs, Targets};
use crate::Result;
use crate::analysis::options::HiddenVariation;
use crate::analysis::power::{PowerOptions, power};
use crate::base::runtime::Progress;

flags! {
    PowerFlags => PowerOptions {
        /// Sheet column that holds the groups to compare
        #[arg(long, value_name = "COLUMN")]
        condition: String,
        /// The level of --condition that fold changes are measured from
        #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
        reference: String,
        /// The level to compare with it [default: the other level]
        #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
        target: Option<String>,
        /// Sheet column that names the individual; the planned study samples its individuals alike
        #[arg(long, value_name = "COLUMN")]
        pair: Option<String>,
        /// Sheet column to adjust the pilot for. Repeatable
        #[arg(long = "covariate", value_name = "COLUMN")]
        covariates: Vec<String>,
        /// Run although the pilot's replicates look like copies, or like samples of one individual
        #[arg(long)]
        assume_independent: bool,
        /// Individuals in each group, or pairs, to try [default: 2,3,5,8,12,20]
        #[arg(long, value_name = "N,...", value_delimiter = ',', help_heading = PLANS)]
        replicates: Option<Vec<usize>>,
        /// Sequencing depths to try, as multiples of the pilot's [default: 1]
        #[arg(long, value_name = "X,...", value_delimiter = ',', help_heading = PLANS)]
        depths: Option<Vec<f64>>,
        /// The log2 fold change of the changed genes, half of them up and half down [default: 1]
        #[arg(long, value_name = "LOG2", allow_negative_numbers = true, help_heading = PLANS)]
        lfc: Option<f64>,
        /// The share of tested genes that change [default: 0.1]
        #[arg(long, value_name = "SHARE", help_heading = PLANS)]
        changed: Option<f64>,
        /// False discovery rate at which genes are called [default: 0.05]
        #[arg(long, value_name = "LEVEL", help_heading = PLANS)]
        fdr: Option<f64>,
        /// Allow for differences between samples that no column records [default: auto]
        #[arg(long, help_heading = PLANS)]
        hidden_variation: Option<HiddenVariation>,
        /// Seed of the random numbers [default: 1]
        #[arg(long, value_name = "N", help_heading = PLANS)]
        seed: Option<u64>,
    }
}

const PLANS: &str = "Planned studies";

/// From a pilot, tell how many replicates and reads a study needs
#[derive(Args)]
#[command(
    mut_arg("samples", |samples| samples.required(true)),
    after_help = "Example:\n  rnadelta power demo/counts.tsv --samples demo/samples.tsv --condition condition \\\n    \
                  --reference control --pair subject --replicates 3,5,10 --lfc 1"
)]
pub struct Power {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Pilot")]
    options: PowerFlags,
    /// The power at each size and depth, as a table [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The plot and the table as one HTML file that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl Power {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let options = PowerOptions::from(self.options);
        let mut targets = Targets::new(&[&self.output], &[&self.report], &self.inputs.files())?;
        let pilot = self.inputs.input().read_for(&options.comparison(), progress)?;
        targets.protect(&pilot.files)?;
        let result = power(pilot, &options, progress)?;
        targets.file(&self.report, || result.report(progress))?;
        targets.finish(&self.output, &result.table(), progress)?;
        Ok(result.to_string())
    }
}
