//! `rnadelta learn-variability`.

use std::path::PathBuf;

use clap::Args;

use super::Targets;
use crate::Result;
use crate::analysis::learn_variability::learn_variability;
use crate::base::runtime::Progress;
use crate::io::Archive;

/// Learn from earlier studies how variable each gene is, for compare --variability
#[derive(Args)]
#[command(after_help = "Example:\n  rnadelta learn-variability demo --output variability.tsv")]
pub struct LearnVariability {
    /// A study's folder, with counts.tsv.gz and samples.tsv, or a folder of such folders
    #[arg(value_name = "FOLDER", required = true)]
    folders: Vec<PathBuf>,
    /// The table, as .tsv or .csv, either with .gz, or .parquet [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl LearnVariability {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let archive = Archive::open(&self.folders)?;
        let targets = Targets::new(&[&self.output], &[], &[])?;
        targets.protect(&archive.files())?;
        let learnt = learn_variability(archive.studies(progress), progress)?;
        targets.finish(&self.output, &learnt.table, progress)?;
        let (genes, scores) = (learnt.table.height(), learnt.table.columns().len() - 1);
        let mut lines = vec![format!("Learnt {scores} scores for each of {genes} genes, from:")];
        lines.extend(learnt.studies.iter().map(|(name, factors)| match &factors[..] {
            [] => format!("  {name}, as one group"),
            _ => format!("  {name}, without the effects of {}", factors.join(", ")),
        }));
        Ok(lines.join("\n"))
    }
}
