//! `rnadelta from-fpkm`.

use std::path::PathBuf;

use clap::Args;

use super::enrich::read_table;
use super::flags::flags;
use super::{Inputs, Targets};
use crate::Result;
use crate::analysis::fpkm::{FpkmOptions, to_counts};
use crate::base::runtime::Progress;

flags! {
    FpkmFlags => FpkmOptions {
        /// Sheet column of the mapped fragments in each sample, which the FPKM were divided by
        #[arg(long, value_name = "COLUMN")]
        library_size: String,
        /// The column of lengths in bases, in --gene-lengths or else in the FPKM table [default: length]
        #[arg(long, value_name = "COLUMN")]
        length_column: Option<String>,
    }
}

/// Convert FPKM to counts, given gene lengths and library sizes
#[derive(Args)]
#[command(
    mut_arg("samples", |samples| samples.required(true)),
    mut_arg("counts", |fpkm| fpkm.value_name("FPKM").help("Table of FPKM or RPKM values")),
    after_help = "Example:\n  rnadelta from-fpkm fpkm.tsv --samples samples.tsv --library-size fragments \\\n    \
                  --gene-lengths lengths.tsv --output counts.tsv"
)]
pub struct FromFpkm {
    #[command(flatten)]
    inputs: Inputs,
    /// Table of gene ids and their lengths in bases
    #[arg(long, value_name = "FILE", help_heading = "Conversion")]
    gene_lengths: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Conversion")]
    options: FpkmFlags,
    /// The counts, as a table [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl FromFpkm {
    pub fn run(mut self, progress: &Progress) -> Result<String> {
        let files = [&self.inputs.files(), self.gene_lengths.as_slice()].concat();
        let targets = Targets::new(&[&self.output], &[], &files)?;
        self.inputs.reading.assume_counts = true;
        let study = self.inputs.input().read(progress)?;
        targets.protect(&study.files)?;
        let lengths = self.gene_lengths.as_deref().map(read_table).transpose()?;
        let counts = to_counts(&study, lengths.as_ref(), &self.options.into())?;
        targets.finish(&self.output, &counts, progress)?;
        Ok(study.notes.join("\n"))
    }
}
