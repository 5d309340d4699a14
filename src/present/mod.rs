//! Digests, plots and reports.

pub mod demo;
mod digest;
pub mod figure;
mod figure_files;
pub mod plot;
pub mod qc;
pub mod report;
mod samples;
mod usage;
pub mod workbook;
