//! Writes a run's files so that they appear together or not at all.

mod arrow;
mod delimited;
mod parquet;
mod staged;
mod workbook;

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use arrow::{counts_table, to_record_batch};
pub use staged::abandon_outputs;

use super::decode::source::split_worksheet;
use crate::base::error::{misuse, refuse};
use crate::{Error, Result, Table};

/// A run's files. Each is staged beside its target, and [`Outputs::commit`] renames them all.
///
/// ```
/// let folder = tempfile::tempdir().unwrap();
/// let path = folder.path().join("run.json");
/// let mut outputs = rnadelta::io::Outputs::new();
/// outputs.bytes(&path, b"{}").unwrap();
/// assert!(!path.exists());
/// outputs.commit().unwrap();
/// assert!(path.exists());
/// ```
#[derive(Debug, Default)]
pub struct Outputs {
    staged: Vec<(tempfile::TempPath, PathBuf)>,
}

enum Format {
    Delimited { separator: u8, gzip: bool },
    Parquet,
    Workbook,
}

impl Outputs {
    /// Refuses, before the work starts, a target that is an input, another target or in no folder.
    pub fn check(targets: &[&Path], inputs: &[&Path]) -> Result<()> {
        let mut seen = Vec::new();
        for &target in targets.iter().filter(|target| !is_stream(target)) {
            let name = target.display();
            if target.is_dir() {
                refuse!("cannot write {name}: it is a folder; name a file in it");
            }
            let Ok(resolved) = resolve(target) else {
                refuse!("cannot write {name}: its folder does not exist; create it first");
            };
            if seen.contains(&resolved) {
                refuse!("{name} is named for two outputs; give each its own file");
            }
            seen.push(resolved);
        }
        Self::protect(targets, inputs)
    }

    /// Refuses a target that is one of these inputs.
    pub fn protect(targets: &[&Path], inputs: &[impl AsRef<Path>]) -> Result<()> {
        for target in targets.iter().filter(|target| !is_stream(target)) {
            let is_target = |input| is_same_file(split_worksheet(input).0, target);
            if inputs.iter().map(AsRef::as_ref).any(is_target) {
                let name = target.display();
                refuse!("{name} is an input and would be overwritten; name another output");
            }
        }
        Ok(())
    }

    /// Refuses, before the work starts, a name whose extension is no table format.
    pub fn check_table_path(path: &Path) -> Result<()> {
        format(path).map(drop)
    }

    /// Does this name ask for an Excel workbook?
    pub fn is_workbook(path: &Path) -> bool {
        matches!(format(path), Ok(Format::Workbook))
    }

    /// No files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stages a table in the format of its extension, or prints it as TSV if there is no path.
    pub fn table(&mut self, path: Option<&Path>, table: &Table) -> Result<()> {
        self.parts(path, std::slice::from_ref(table))
    }

    /// The same for a table in parts that have the same columns. A workbook gets a sheet for each.
    pub fn parts(&mut self, path: Option<&Path>, parts: &[Table]) -> Result<()> {
        let path = path.unwrap_or(Path::new("-"));
        match format(path)? {
            Format::Delimited { separator, gzip } => {
                self.write(path, &|sink| delimited::write(sink, parts, separator, gzip))
            }
            Format::Parquet => self.write(path, &|sink| Ok(parquet::write(sink, parts)?)),
            Format::Workbook => {
                let sheet = |part: &Table| ("Table".to_owned(), part.clone());
                self.workbook(path, "", &Vec::from_iter(parts.iter().map(sheet)))
            }
        }
    }

    /// Stages an Excel workbook. The sheets get the nearest names that Excel allows.
    pub fn workbook(&mut self, path: &Path, title: &str, sheets: &[(String, Table)]) -> Result<()> {
        sheets.iter().try_for_each(|(_, table)| workbook::check(path, table))?;
        self.write(path, &|sink| {
            sink.write_all(&workbook::to_bytes(title, sheets).map_err(io::Error::other)?)
        })
    }

    /// Stages any other file.
    pub fn bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.write(path, &|sink| sink.write_all(bytes))
    }

    /// Puts every staged file in its place. Dropping `self` instead removes them.
    pub fn commit(self) -> Result<()> {
        staged::commit(self.staged)
    }

    fn write(&mut self, path: &Path, fill: Fill) -> Result<()> {
        match if is_stream(path) { stream(path, fill) } else { self.stage(path, fill) } {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.map_err(|source| Error::Write { path: path.into(), source }),
        }
    }

    fn stage(&mut self, path: &Path, fill: Fill) -> io::Result<()> {
        let target = resolve(path)?;
        let (mut file, staged) = staged::create(folder(&target))?;
        if let Ok(old) = fs::metadata(&target) {
            if old.permissions().readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
            }
            file.set_permissions(old.permissions())?;
        }
        fill(&mut file)?;
        // Some file systems report a full disk only now.
        file.sync_data()?;
        self.staged.push((staged, target));
        Ok(())
    }
}

type Sink = dyn Write + Send;
type Fill<'a> = &'a dyn Fn(&mut Sink) -> io::Result<()>;

fn stream(path: &Path, fill: Fill) -> io::Result<()> {
    let mut sink: Box<Sink> = match path.to_str() {
        Some("-" | "/dev/stdout") => Box::new(io::stdout()),
        _ => Box::new(OpenOptions::new().append(true).open(path)?),
    };
    fill(&mut sink)?;
    sink.flush()
}

/// Devices, pipes and open descriptors are written in place: renaming would replace them.
fn is_stream(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/stderr"].iter().any(|name| path == Path::new(name))
        || path.starts_with("/dev/fd")
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Standard input, `-`, may be a file too.
#[cfg(unix)]
fn is_same_file(input: &Path, target: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let identity = |path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    identity(target).is_some_and(|target| identity(input) == Some(target))
}

/// Windows itself refuses to replace the file that is open as standard input.
#[cfg(not(unix))]
fn is_same_file(input: &Path, target: &Path) -> bool {
    target.canonicalize().is_ok_and(|target| input.canonicalize().ok() == Some(target))
}

/// The file that writing to `path` changes, through links, even if it does not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), fs::read_link(path), path.file_name()) {
        (Err(error), ..) if error.kind() != ErrorKind::NotFound => Err(error),
        (Err(_), Ok(link), _) => resolve(&folder(path).join(link)),
        (Err(_), _, Some(name)) => Ok(folder(path).canonicalize()?.join(name)),
        (outcome, ..) => outcome,
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn format(path: &Path) -> Result<Format> {
    let name = path.to_string_lossy().to_lowercase();
    let (name, gzip) = name.strip_suffix(".gz").map_or((name.as_str(), false), |name| (name, true));
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("tsv" | "txt" | "tab") => Ok(Format::Delimited { separator: b'\t', gzip }),
        Some("csv") => Ok(Format::Delimited { separator: b',', gzip }),
        Some("parquet") if !gzip => Ok(Format::Parquet),
        Some("xlsx") if !gzip => Ok(Format::Workbook),
        _ if is_stream(path) => Ok(Format::Delimited { separator: b'\t', gzip: false }),
        _ => misuse!(
            "cannot tell the format of {}; end it in .tsv, .csv, either with .gz, .parquet or .xlsx",
            path.display()
        ),
    }
}
