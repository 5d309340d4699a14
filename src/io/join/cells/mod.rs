//! Single cells, summed to samples while they are read.
//!
//! Cells of one individual are not replicates, so they are summed within individual, condition and
//! group. `plan` decides the sums from what is known of the cells, and the matrix streams into them.

pub mod anndata;
mod barcodes;
pub mod libraries;
pub mod plan;
mod sums;
mod table;
