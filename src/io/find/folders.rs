//! Lists the files in a pipeline's output folder.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::base::error::refuse;
use crate::base::notes::Notes;

const MOST_DEPTH: usize = 6;
const MOST_ENTRIES: usize = 1_000_000;

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The visible files in a folder and below it, sorted. A file is its own list.
pub fn files_at(path: &Path, notes: &mut Notes) -> Result<Vec<PathBuf>> {
    let (mut files, mut open, mut seen) = (Vec::new(), vec![(path.to_owned(), 0)], 0);
    let mut is_deeper = false;
    while let Some((path, depth)) = open.pop() {
        if !path.is_dir() {
            files.push(path);
        } else if depth < MOST_DEPTH {
            let listed = path.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
            let entries =
                listed.or_else(|error| refuse!("cannot list {}: {error}", path.display()))?;
            seen += entries.len();
            if seen > MOST_ENTRIES {
                refuse!(
                    "the folder is over the limit of {MOST_ENTRIES} files; name the count files"
                );
            }
            let paths = entries.iter().map(|entry| (entry.path(), depth + 1));
            open.extend(paths.filter(|(path, _)| !file_name(path).starts_with('.')));
        } else {
            is_deeper = true;
        }
    }
    if is_deeper {
        notes.state(format!(
            "Files more than {MOST_DEPTH} levels down in the folder were not looked at."
        ));
    }
    files.sort();
    Ok(files)
}
