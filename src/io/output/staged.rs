//! Files that are still being written, which the end of the process must not leave behind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::{Error, Result};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every staged file, and calls `end` before another can be staged or put in place.
pub fn abandon_outputs(end: impl FnOnce()) {
    let paths = unfinished();
    paths.iter().for_each(|path| drop(fs::remove_file(path)));
    end();
}

/// A hidden file in this folder, which dropping its path removes.
pub(super) fn create(folder: &Path) -> io::Result<(File, TempPath)> {
    let mut paths = unfinished();
    // Those that were renamed or dropped are forgotten now and then.
    if paths.len().is_power_of_two() {
        paths.retain(|path| path.exists());
    }
    // Opened by hand, because temporary files are otherwise private to their owner.
    let open = |path: &Path| File::create_new(path);
    let staged = tempfile::Builder::new().prefix(".rnadelta-").make_in(folder, open)?;
    paths.push(staged.path().into());
    Ok(staged.into_parts())
}

/// Renames each to its target, with no signal in between.
pub(super) fn commit(all: Vec<(TempPath, PathBuf)>) -> Result<()> {
    let _paths = unfinished();
    all.into_iter().try_for_each(|(staged, path)| {
        staged.persist(&path).map_err(|failure| Error::Write { path, source: failure.error })
    })
}
