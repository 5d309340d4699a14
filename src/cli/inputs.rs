//! The flags that say what to read, and how.

use std::path::PathBuf;

use clap::Args;

use super::flags::{choices, flags};
use super::jobs::Input;
use crate::io::{DesignColumns, LengthCorrection, ReadOptions, Source, Strand};
use crate::study::Decimal;

choices!(LengthCorrection, Strand, Decimal);

flags! {
    ReadingFlags => ReadOptions {
        /// Sum transcripts to genes by this table (transcript, gene) or GTF file
        #[arg(long, value_name = "FILE")]
        tx2gene: Option<Source>,
        /// How Salmon, kallisto and RSEM counts allow for transcript length [default: offset]
        #[arg(long)]
        length_correction: Option<LengthCorrection>,
        /// Each gene's length in each sample, such as nf-core's gene_lengths.tsv
        #[arg(long, value_name = "FILE")]
        effective_lengths: Option<Source>,
        /// Use none of the bootstrap or Gibbs samples of Salmon or kallisto
        #[arg(long)]
        ignore_bootstraps: bool,
        /// The column of STAR or GDC counts to take [default: chosen from the totals]
        #[arg(long)]
        strand: Option<Strand>,
        /// Sum the cells or technical replicates that share a value of this column. Repeatable
        #[arg(long, value_name = "COLUMN")]
        sum_by: Vec<String>,
        /// Sum the rows that share a gene id
        #[arg(long)]
        sum_duplicates: bool,
        /// The column of gene ids [default: usually the first]
        #[arg(long, value_name = "COLUMN")]
        gene_column: Option<String>,
        /// The column that names samples, in the sheet or a long table [default: sample]
        #[arg(long, value_name = "COLUMN")]
        sample_column: Option<String>,
        /// The column of counts in a long table or in per-sample files [default: count]
        #[arg(long, value_name = "COLUMN")]
        count_column: Option<String>,
        /// Sheet column that holds each sample's file, in place of COUNTS
        #[arg(long, value_name = "COLUMN")]
        path_column: Option<String>,
        /// Names for the count columns of a table with no header
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        sample_names: Vec<String>,
        /// A gene that a long table does not list for a sample has no reads there
        #[arg(long)]
        absent_as_zero: bool,
        /// The decimal mark, where a number such as 1,234 leaves it open
        #[arg(long)]
        decimal: Option<Decimal>,
        /// Take the values as they are, even if they look normalised
        #[arg(long)]
        assume_counts: bool,
        /// Gene names, and any other columns, from a GTF, GFF3 or table
        #[arg(long, value_name = "FILE")]
        annotation: Option<Source>,
        /// A table of each gene's variability, to load into the study.
        #[arg(skip)]
        variability: Option<Source>,
        /// What an earlier reading of these counts inferred.
        #[arg(skip)]
        earlier_notes: Vec<String>,
        /// The layer of an .h5ad file that holds the raw counts, or raw [default: X]
        #[arg(long, value_name = "NAME")]
        layer: Option<String>,
        /// Leave out sums of fewer single cells than this [default: 10]
        #[arg(long, value_name = "N")]
        min_cells: Option<usize>,
        /// A table of cell barcodes with their cell types, or anything else known of each cell
        #[arg(long, value_name = "FILE")]
        barcodes: Option<Source>,
        /// The comparisons to come, which decide how single cells are summed.
        #[arg(skip)]
        designs: Vec<DesignColumns>,
    }
}

/// The files that a study is read from.
#[derive(Args)]
pub struct Inputs {
    /// Count table, per-sample files or a folder of them, or single cells (.h5ad, 10x); - for standard input
    #[arg(value_name = "COUNTS")]
    pub counts: Vec<PathBuf>,
    /// Sample sheet; its `sample` column, else its first, names the count columns
    #[arg(long, value_name = "FILE")]
    pub samples: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Reading")]
    pub reading: ReadingFlags,
}

impl Inputs {
    /// The files that are named here. Only reading tells which others a folder or a sheet leads to.
    pub fn files(&self) -> Vec<PathBuf> {
        [&self.counts, self.samples.as_slice()].concat()
    }

    pub fn input(self) -> Input {
        let samples = self.samples.map(|path| Source::Paths(vec![path]));
        Input { counts: Source::Paths(self.counts), samples, reading: self.reading.into() }
    }
}
