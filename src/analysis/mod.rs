//! Whole jobs on a study that is already in memory.

pub mod batch;
pub mod compare;
pub mod fpkm;
pub mod gene_sets;
pub mod learn_variability;
pub mod normalize;
pub mod options;
pub mod power;
pub mod qc;
pub mod replicates;
pub mod simulate;
pub(crate) mod transcripts;
pub mod usage;
