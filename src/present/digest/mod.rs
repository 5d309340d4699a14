//! The few lines that each kind of result prints as.

mod batch;
mod comparison;
mod gene_sets;
mod listing;
mod papers;
mod qc;
mod usage;
