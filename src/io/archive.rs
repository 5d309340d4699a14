//! Folders of earlier studies.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::base::error::{misuse, refuse};
use crate::base::runtime::Progress;
use crate::io::decode::source::Source;
use crate::io::options::ReadOptions;
use crate::io::read::read_study;
use crate::study::Study;

const ENDINGS: [&str; 6] = ["tsv.gz", "tsv", "csv.gz", "csv", "parquet", "xlsx"];

/// The counts and the sheet of each study, in the order of their paths.
pub struct Archive(Vec<[PathBuf; 2]>);

impl Archive {
    /// Each folder is a study, or holds a folder for each study.
    pub fn open(folders: &[PathBuf]) -> Result<Self> {
        if folders.is_empty() {
            misuse!("give at least one folder of earlier studies");
        }
        let mut studies = Vec::new();
        for folder in folders {
            let inner = match folder.read_dir() {
                Ok(entries) => entries.flatten().map(|entry| entry.path()),
                Err(error) => refuse!("cannot read the folder {}: {error}", folder.display()),
            };
            let found: Vec<_> = match files(folder)? {
                Some(study) => vec![study],
                None => inner.filter_map(|path| files(&path).transpose()).collect::<Result<_>>()?,
            };
            if found.is_empty() {
                refuse!(
                    "{} holds no study; each study is a folder with counts.tsv.gz and samples.tsv",
                    folder.display()
                );
            }
            studies.extend(found);
        }
        let identity = |[counts, _]: &[PathBuf; 2]| counts.canonicalize().ok();
        studies.sort_by_cached_key(identity);
        studies.dedup_by_key(|study| identity(study));
        Ok(Self(studies))
    }

    /// Every file that will be read.
    pub fn files(&self) -> Vec<&Path> {
        self.0.iter().flatten().map(PathBuf::as_path).collect()
    }

    /// Reads the studies one at a time, each with the path of its folder.
    pub fn studies(
        &self,
        progress: &Progress,
    ) -> impl ExactSizeIterator<Item = Result<(String, Study)>> {
        let options = ReadOptions { sum_duplicates: true, ..ReadOptions::default() };
        self.0.iter().map(move |files| {
            let [counts, samples] = files.clone().map(|path| Source::Paths(vec![path]));
            let study = read_study(&counts, Some(&samples), &options, &progress.silent())?;
            Ok((files[0].parent().unwrap_or(&files[0]).display().to_string(), study))
        })
    }
}

/// The counts and the sheet in a folder, if it has either.
fn files(folder: &Path) -> Result<Option<[PathBuf; 2]>> {
    let named = |stem| ENDINGS.map(|ending| folder.join(format!("{stem}.{ending}")));
    let find = |stem| named(stem).into_iter().find(|path| path.is_file());
    match (find("counts"), find("samples")) {
        (Some(counts), Some(samples)) => Ok(Some([counts, samples])),
        (Some(_), None) => refuse!("{} has counts but no samples.tsv", folder.display()),
        (None, Some(_)) => refuse!("{} has a sample sheet but no counts.tsv.gz", folder.display()),
        (None, None) => Ok(None),
    }
}
