//! Where a table comes from.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::labels::Labels;
use super::matrix::{CellMatrix, IN_MEMORY};
use crate::Result;

/// One of the tables of an AnnData.
#[derive(Clone, Copy, Debug)]
pub enum Axis {
    /// The cells.
    Obs,
    /// The genes.
    Var,
    /// The genes of `raw`.
    RawVar,
}

/// The parts of an AnnData, each read when asked for.
pub trait AnnData: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &str {
        IN_MEMORY
    }
    /// The matrices that it has, among `X`, its layers and `raw.X`.
    fn layers(&self) -> Result<Vec<String>>;
    /// One of those.
    fn matrix(&self, layer: &str) -> Result<CellMatrix>;
    /// The names of a table's index and columns.
    fn columns(&self, axis: Axis) -> Result<Vec<String>>;
    /// One of those.
    fn column(&self, axis: Axis, index: usize) -> Result<Labels>;
}

impl fmt::Debug for dyn AnnData {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The rows of an Arrow table, in pieces that may have yet to be read.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// An Arrow table in memory.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The names and types of the columns.
    pub schema: SchemaRef,
    /// The rows, in pieces.
    pub batches: Vec<RecordBatch>,
}

impl From<RecordBatch> for Frame {
    fn from(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), batches: vec![batch] }
    }
}

/// Counts or a sample sheet, not yet read.
#[derive(Clone, Debug)]
pub enum Source {
    /// Files or folders; `-` is standard input.
    Paths(Vec<PathBuf>),
    /// A table in memory.
    Frame(Frame),
    /// An AnnData in memory.
    AnnData(Arc<dyn AnnData>),
}

impl From<OsString> for Source {
    fn from(path: OsString) -> Self {
        Self::Paths(vec![path.into()])
    }
}

impl Source {
    /// The paths that the user named.
    pub fn paths(&self) -> &[PathBuf] {
        if let Self::Paths(paths) = self { paths } else { &[] }
    }
}

/// Splits `book.xlsx#raw` into the file and the worksheet. Any other path has no worksheet.
pub fn split_worksheet(path: &Path) -> (&Path, Option<&str>) {
    let split = path.to_str().filter(|_| !path.exists()).and_then(|text| {
        let mut parts =
            text.match_indices('#').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
        parts.find(|(file, _)| file.is_file())
    });
    split.unwrap_or((path, None))
}
