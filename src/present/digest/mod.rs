//! The few lines that each kind of result prints as.

mod batch;
mod comparison;
mod gene_sets;
mod layout;
mod qc;
mod usage;

pub use layout::Digest;
