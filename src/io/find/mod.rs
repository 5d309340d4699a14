//! The first step: which files there are, and what their samples are called.

pub mod folders;
pub mod names;
