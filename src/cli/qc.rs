//! `rnadelta qc`.

use std::path::PathBuf;

use clap::Args;

use super::Inputs;
use super::batch::check_samples;
use super::flags::flags;
use super::options::ScalingFlags;
use crate::Result;
use crate::analysis::qc::QcOptions;
use crate::base::runtime::Progress;
use crate::io::Outputs;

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
        let options = self.options.options();
        self.variation.as_deref().map(Outputs::check_table_path).transpose()?;
        let others = [&self.variation, &self.report].map(Option::as_deref);
        let (targets, counts, samples) = self.inputs.prepare(self.output.as_deref(), &others)?;
        let input = (&counts, samples.as_ref(), &self.inputs.reading.options());
        let result = check_samples(input, &self.by, &options, progress)?;
        Outputs::protect(&targets, &result.files)?;
        let mut outputs = Outputs::new();
        if let Some(path) = &self.variation {
            outputs.table(Some(path), &result.variation)?;
        }
        if let Some(path) = &self.report {
            outputs.bytes(path, &result.report(progress)?)?;
        }
        outputs.table(self.output.as_deref(), &result.table)?;
        progress.advance(0)?;
        outputs.commit()?;
        Ok(result.to_string())
    }
}
