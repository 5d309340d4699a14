//! The second step: from bytes to a table or a matrix, whichever program wrote them.

mod abundance;
pub mod bytes;
mod delimited;
mod frame;
pub mod gff;
pub mod hdf5;
pub mod input;
pub mod labels;
mod layout;
pub mod library;
pub mod matrix;
mod pandas;
mod parquet;
pub mod plan;
pub mod records;
mod rows;
pub mod source;
mod workbook;
