//! The notes that a result stores, and that a run raises as warnings.

pub(super) mod nb;
pub(super) mod papers;
pub(super) mod units;
