//! The fourth step: counts from any shape, in the order of the sheet and under its names.

mod bootstraps;
pub mod cells;
mod columns;
pub mod estimates;
pub mod files;
pub mod long;
mod names;
pub mod parts;
pub mod reader;
pub mod sheet;
mod strand;
pub mod sums;
pub mod transcripts;
pub mod wide;
