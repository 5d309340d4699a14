//! Reads counts and sample sheets, and writes tables.
//!
//! Reading has five steps, and each uses only those before it: `find` the files, `decode` each to a
//! table or a matrix, recognise it among the `formats`, `join` it to the sheet, and `check` it.
//! `read` takes them in turn. `output` writes.

mod annotation;
mod archive;
mod check;
pub mod contrasts;
mod decode;
mod find;
mod formats;
pub mod gene_sets;
mod groups;
mod join;
mod limits;
mod options;
mod output;
mod read;
mod stream;

pub use archive::Archive;
pub use decode::bytes::read_text;
pub use decode::input::read_text_table;
pub use decode::labels::Labels;
pub use decode::matrix::CellMatrix;
pub use decode::source::{AnnData, Axis, Frame, Source};
pub use groups::Groups;
pub use options::{DesignColumns, LengthCorrection, ReadOptions, Strand};
pub use output::{Outputs, abandon_outputs, counts_table, to_record_batch};
pub use read::read_study;
