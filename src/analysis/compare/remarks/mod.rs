//! The sentences that a result keeps: its notes, and its methods paragraph.

pub(super) mod nb;
pub(super) mod papers;
mod paragraph;
pub(super) mod units;

pub use paragraph::{paragraph, references};
