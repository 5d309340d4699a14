//! The files that a command writes: checked before the work starts, and put in place together.

use std::path::{Path, PathBuf};

use crate::base::runtime::Progress;
use crate::io::Outputs;
use crate::{Result, Table};

/// The value of a flag that may name a file.
type Flag<'a> = &'a Option<PathBuf>;

pub(super) struct Targets<'a> {
    paths: Vec<&'a Path>,
    pub outputs: Outputs,
}

impl<'a> Targets<'a> {
    /// Refuses a table of no known format, and a file that cannot be written or is one of the `inputs`.
    pub fn new(tables: &[Flag<'a>], others: &[Flag<'a>], inputs: &[PathBuf]) -> Result<Self> {
        tables.iter().copied().flatten().try_for_each(|path| Outputs::check_table_path(path))?;
        let paths = Vec::from_iter(others.iter().chain(tables).filter_map(|path| path.as_deref()));
        Outputs::check(&paths, &Vec::from_iter(inputs.iter().map(PathBuf::as_path)))?;
        Ok(Self { paths, outputs: Outputs::new() })
    }

    /// Refuses to replace any of the files that reading has led to.
    pub fn protect(&self, inputs: &[impl AsRef<Path>]) -> Result<()> {
        Outputs::protect(&self.paths, inputs)
    }

    /// Stages a file, if it was asked for.
    pub fn file(&mut self, path: Flag, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        path.as_ref().map_or(Ok(()), |path| self.outputs.bytes(path, &make()?))
    }

    /// Stages a table, if it was asked for.
    pub fn table(&mut self, path: Flag, make: impl FnOnce() -> Result<Table>) -> Result<()> {
        path.as_ref().map_or(Ok(()), |path| self.outputs.table(Some(path), &make()?))
    }

    /// Adds the main table, which goes to standard output if it has no path, and commits.
    pub fn finish(mut self, path: Flag, table: &Table, progress: &Progress) -> Result<()> {
        self.outputs.table(path.as_deref(), table)?;
        self.commit(progress)
    }

    /// Puts every file in its place, unless the run has been stopped.
    pub fn commit(self, progress: &Progress) -> Result<()> {
        progress.advance(0)?;
        self.outputs.commit()
    }
}
