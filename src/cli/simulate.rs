//! `rnadelta simulate` and `rnadelta demo`.

use std::path::PathBuf;

use clap::Args;

use super::Inputs;
use super::flags::{choices, flags};
use crate::Result;
use crate::analysis::simulate::{Setting, SimulateOptions, simulate};
use crate::base::runtime::Progress;
use crate::present::demo::{demo, write_simulation};

choices!(Setting);

flags! {
    SimulateFlags => SimulateOptions {
        /// The kind of study [default: paired]
        #[arg(long)]
        setting: Option<Setting>,
        /// Number of genes
        #[arg(long, value_name = "N")]
        genes: Option<usize>,
        /// Pairs, or samples in each group
        #[arg(long, value_name = "N")]
        replicates: Option<usize>,
        /// Share of genes that change
        #[arg(long, value_name = "SHARE")]
        changed: Option<f64>,
        /// Column of the baseline's sheet that holds its conditions
        #[arg(long, value_name = "COLUMN")]
        condition: Option<String>,
        /// The level whose samples are the baseline; cases 1 to 3 take their changes from it to the rest
        #[arg(long, value_name = "LEVEL")]
        reference: Option<String>,
        /// Seed of the random numbers [default: 1]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
    }
}

/// Simulate a study with known answers: counts.tsv, samples.tsv and truth.tsv
#[derive(Args)]
#[command(
    after_help = "Example:\n  rnadelta simulate --genes 2000 --replicates 4 --output-dir study"
)]
pub struct Simulate {
    #[command(flatten)]
    options: SimulateFlags,
    /// Real counts that Chung's cases draw their genes from
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The baseline's sample sheet
    #[arg(long, value_name = "FILE", requires = "baseline")]
    samples: Option<PathBuf>,
    /// Folder to write to
    #[arg(long, value_name = "DIR")]
    output_dir: PathBuf,
}

/// Simulate a paired study and analyse it
#[derive(Args)]
#[command(after_help = "Example:\n  rnadelta demo --output-dir demo")]
pub struct Demo {
    /// Folder to write the study, its results and the report to
    #[arg(long, value_name = "DIR", default_value = "demo")]
    output_dir: PathBuf,
}

impl Simulate {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let inputs = |path| Inputs {
            counts: vec![path],
            samples: self.samples,
            reading: Default::default(),
        };
        let baseline = self.baseline.map(|path| inputs(path).input().read(progress)).transpose()?;
        let simulation = simulate(&self.options.into(), baseline.as_ref())?;
        write_simulation(&simulation, baseline.as_ref(), &self.output_dir)?;
        Ok(format!("Wrote counts.tsv, samples.tsv and truth.tsv to {}", self.output_dir.display()))
    }
}

impl Demo {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let result = demo(Some(&self.output_dir), progress)?;
        Ok(format!("{result}\n\nWrote the study and its results to {}", self.output_dir.display()))
    }
}
