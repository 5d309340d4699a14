//! `rnadelta compare`.

mod figures;
mod outputs;

use std::path::PathBuf;

use clap::Args;

use super::Inputs;
use super::batch::{BatchOptions, compare_many};
use super::flags::flags;
use super::options::ComparisonFlags;
use crate::Result;
use crate::base::runtime::Progress;
use crate::io::{Outputs, Source};
use crate::present::report::Analysis;
use crate::study::Order;
use outputs::OutputFlags;

flags! {
    BatchFlags => BatchOptions {
        /// Compare within each value of this column, such as a cell type. Repeatable
        #[arg(long, value_name = "COLUMN")]
        by: Vec<String>,
        /// Run every comparison in this nf-core contrasts file (.csv or .yaml)
        #[arg(long, value_name = "FILE")]
        contrasts: Option<Source>,
        /// Compare every other level of --condition with --reference
        #[arg(long)]
        each_target: bool,
    }
}

/// Find the genes that differ between conditions
#[derive(Args)]
#[command(
    after_help = "Example:\n  rnadelta compare demo/counts.tsv --samples demo/samples.tsv \\\n    \
                  --condition condition --reference control --pair subject --output results.tsv"
)]
pub struct Compare {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Comparison")]
    options: ComparisonFlags,
    #[command(flatten, next_help_heading = "Many comparisons")]
    batch: BatchFlags,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputFlags,
}

impl Compare {
    /// Runs one comparison or many, writes every output, and gives the digest.
    pub fn digest(mut self, progress: &Progress) -> Result<String> {
        let (options, which) = (self.options.options(), self.batch.options());
        let variability = options.variability_file().map(PathBuf::from);
        self.inputs.reading.variability = variability.map(|path| Source::Paths(vec![path]));
        let is_batch = which.is_batch() || options.share;
        if !is_batch {
            options.check()?;
            self.inputs.reading.designs.push((&options).into());
        }
        let outputs = &self.outputs;
        let others = outputs.other_targets();
        let (targets, counts, samples) = self.inputs.prepare(outputs.output.as_deref(), &others)?;
        let known = outputs.prepare(&targets)?;
        if is_batch {
            let input = (&counts, samples.as_ref(), &self.inputs.reading.options());
            let batch = compare_many(input, &which, &options, progress)?;
            Outputs::protect(&targets, &batch.files)?;
            let more = outputs.write(Analysis::of_batch(&batch), &known, progress)?;
            return Ok(format!("{batch}{more}"));
        }
        let study = self.inputs.read(outputs.output.as_deref(), &others, progress)?;
        Order::check(&options.order, &[&study.sheet])?;
        let result = crate::compare(study.into(), &options, progress)?;
        let more = outputs.write(Analysis::of(&result), &known, progress)?;
        Ok(format!("{result}{more}"))
    }
}
