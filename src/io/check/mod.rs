//! The last step: are these rows genes, and these values counts?

pub mod gaps;
pub mod ids;
pub mod scale;
pub mod tags;
pub mod totals;
