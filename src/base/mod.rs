//! What every layer stands on: errors, notes, progress, matrices, tables and texts.

mod allocator;
mod choice;
pub mod error;
pub(crate) mod folders;
mod lists;
pub(crate) mod matrix;
pub(crate) mod memory;
pub mod notes;
pub mod option;
pub(crate) mod parallel;
pub mod runtime;
mod table;
mod texts;

pub use allocator::Allocator;
pub use choice::Choice;
pub(crate) use choice::choice;
pub(crate) use lists::{group, pick};
pub use matrix::Matrix;
pub use table::{Column, Table};
pub use texts::Texts;
