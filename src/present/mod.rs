//! Digests, plots and reports.

mod analysis;
pub mod demo;
mod digest;
pub mod figure;
mod figure_files;
mod paragraph;
pub mod plot;
pub mod qc;
pub mod report;
mod samples;
mod side_by_side;
mod summary;
mod usage;
pub mod workbook;

pub use analysis::Analysis;
pub use digest::Digest;

use crate::base::{group, pick};

/// Each of these items once, in order of appearance.
fn distinct<T: Clone + Eq + std::hash::Hash>(items: &[T]) -> Vec<T> {
    pick(items, &group(items).0)
}
