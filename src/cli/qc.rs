//! `rnadelta qc`.

use std::path::PathBuf;

use clap::Args;

use super::{Inputs, Targets};

use super::flags::flags;
use super::options::ScalingFlags;
use crate::Result;
use crate::analysis::qc::QcOptions;
use crate::base::runtime::Progress;

flags! {
    QcFlags => QcOptions {
        /// Sheet column that holds the groups
        #[arg(long, value_name = "COLUMN")]
        condition: Option<String>,
        /// Sheet column that names the individual
        #[arg(long, value_name = "COLUMN")]
        pair: Option<String>,
        /// Sheet column that the design adjusts for; write factor(x) or number(x) to choose its type. Repeatable
        #[arg(long = "covariate", value_name = "COLUMN")]
        covariates: Vec<String>,
        /// A model formula, such as '~ batch + genotype * diet'
        #[arg(long, value_name = "FORMULA")]
        design: Option<String>,
        #[command(flatten)]
        scaling: ScalingFlags,
    }
}

/// Measure the samples, and find copies, wrong labels and poor libraries
#[derive(Args)]
#[command(
    after_help = "Example:\n  rnadelta qc demo/counts.tsv --samples demo/samples.tsv \\\n    \
                        --condition condition --pair subject --output qc.tsv --report qc.html"
)]
pub struct Qc {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Design")]
    options: QcFlags,
    /// Check within each value of this column, such as a cell type. Repeatable
    #[arg(long, value_name = "COLUMN", help_heading = "Design")]
    by: Vec<String>,
    /// Each sample's flags and measures, as a table [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The share of variation that each sheet column explains, as a table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    variation: Option<PathBuf>,
    /// The findings, plots and tables as one HTML file that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl Qc {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let tables = [&self.variation, &self.output];
        let mut targets = Targets::new(&tables, &[&self.report], &self.inputs.files())?;
        let result = self.inputs.input().qc(&self.by, &self.options.into(), progress)?;
        targets.protect(&result.files)?;
        targets.table(&self.variation, || Ok(result.variation.clone()))?;
        targets.file(&self.report, || result.report(progress))?;
        targets.finish(&self.output, &result.table, progress)?;
        Ok(result.to_string())
    }
}
