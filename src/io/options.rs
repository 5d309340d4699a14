//! What users can say about how their counts are read.

use serde::Deserialize;

use super::decode::input::Input;
use super::decode::source::Source;
use crate::Result;
use crate::base::{choice, option};
use crate::study::{Decimal, headings};

/// How to read counts. Whatever is not set is inferred, and stated in the notes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Sum transcripts to genes by this table (transcript, gene) or GTF file
    #[serde(skip)]
    pub tx2gene: Option<Source>,
    /// How Salmon, kallisto and RSEM counts allow for transcript length [default: offset]
    pub length_correction: Option<LengthCorrection>,
    /// Each gene's length in each sample, such as nf-core's gene_lengths.tsv
    #[serde(skip)]
    pub effective_lengths: Option<Source>,
    /// Use none of the bootstrap or Gibbs samples of Salmon or kallisto
    pub ignore_bootstraps: bool,
    /// The column of STAR or GDC counts to take [default: chosen from the totals]
    pub strand: Option<Strand>,
    /// Sum the cells or technical replicates that share a value of this column. Repeatable
    pub sum_by: Vec<String>,
    /// Sum the rows that share a gene id
    pub sum_duplicates: bool,
    /// The column of gene ids [default: usually the first]
    pub gene_column: Option<String>,
    /// The column that names samples, in the sheet or a long table [default: sample]
    pub sample_column: Option<String>,
    /// The column of counts in a long table or in per-sample files [default: count]
    pub count_column: Option<String>,
    /// Sheet column that holds each sample's file, in place of COUNTS
    pub path_column: Option<String>,
    /// Names for the count columns of a table with no header
    pub sample_names: Vec<String>,
    /// A gene that a long table does not list for a sample has no reads there
    pub absent_as_zero: bool,
    /// The decimal mark, where a number such as 1,234 leaves it open
    pub decimal: Option<Decimal>,
    /// Take the values as they are, even if they look normalised
    pub assume_counts: bool,
    /// Gene names, and any other columns, from a GTF, GFF3 or table
    #[serde(skip)]
    pub annotation: Option<Source>,
    /// A table of each gene's variability, to load into the study.
    #[serde(skip)]
    pub variability: Option<Source>,
    /// What an earlier reading of these counts inferred.
    pub earlier_notes: Vec<String>,
    /// The layer of an AnnData that holds the raw counts, or `raw` [default: X]
    pub layer: Option<String>,
    /// Leave out sums of fewer cells than this [default: 10]
    pub min_cells: Option<usize>,
    /// A table of cell barcodes with their cell types, or anything else known of each cell
    #[serde(skip)]
    pub barcodes: Option<Source>,
    /// The comparisons to come, which decide how single cells are summed.
    #[serde(skip)]
    pub designs: Vec<DesignColumns>,
}

impl ReadOptions {
    /// Do transcripts and exons keep their rows, with their genes beside them?
    pub(super) fn is_for_usage(&self) -> bool {
        self.designs.iter().any(|design| design.usage)
    }

    pub(super) fn gene_column_of(&self, input: &Input) -> Result<Option<usize>> {
        let named = input.named(&self.gene_column, option::GENE_COLUMN)?;
        if named.is_some() || !self.is_for_usage() {
            return Ok(named);
        }
        // For usage, a row is a transcript, and `gene_id` only says whose.
        let is_long = headings::find(&input.header, headings::SAMPLES).is_some();
        let mut ids = input.header.iter().take(if is_long { usize::MAX } else { 1 });
        let has_genes = ids.any(|name| name == "gene_id");
        Ok(headings::find(&input.header, &["transcriptid", "featureid", "txid"])
            .filter(|_| has_genes))
    }
}

/// What one comparison says of the sheet's columns, as the user wrote it.
#[derive(Clone, Debug, Default)]
pub struct DesignColumns {
    /// The column that names the individual.
    pub pair: Option<String>,
    /// The column that holds the groups to compare.
    pub condition: Option<String>,
    /// The model formula.
    pub formula: Option<String>,
    /// What is adjusted for.
    pub covariates: Vec<String>,
    /// What is tested.
    pub contrast: Vec<String>,
    /// Whether it tests the usage of transcripts or exons.
    pub usage: bool,
    /// The user vouches that the rows are replicates, however they look.
    pub assume_independent: bool,
}

choice! {
    /// How estimated counts allow for the length of the transcripts in use (Soneson et al. 2015).
    #[derive(Default)]
    LengthCorrection {
        /// The original counts, with each gene's length in each sample as an offset
        #[default]
        Offset = "offset",
        /// TPM, scaled to each sample's reads
        ScaledTpm = "scaled-tpm",
        /// TPM times the gene's mean length, scaled to each sample's reads
        LengthScaledTpm = "length-scaled-tpm",
        /// The original counts alone, which is right for 3'-tag data
        Off = "off",
    }
}

choice! {
    /// A column of STAR's counts, in the order of its files.
    Strand {
        /// Reads on either strand
        Unstranded = "unstranded",
        /// The first read is on the gene's strand
        Forward = "forward",
        /// The second read is on the gene's strand, as with dUTP kits
        Reverse = "reverse",
    }
}
