//! Finds the count files in a pipeline's output folder.

use std::path::{Path, PathBuf};

use crate::base::error::message;
use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::{Error, Result};

const MOST_DEPTH: usize = 5;
const MOST_ENTRIES: usize = 1_000_000;
/// How programs' files end. The first kind that a folder holds is read.
const KINDS: &[&[&str]] = &[
    &["quant.sf"],
    &["abundance.tsv"],
    &["genes.results"],
    &["isoforms.results"],
    &["readspergene.out.tab"],
    &["star_gene_counts.tsv"],
    &[
        "featurecounts.txt",
        "featurecounts.tsv",
        ".featurecounts",
        "htseq.out",
        "htseq.txt",
        ".htseq",
        "gene_reads.gct",
    ],
    &[
        ".txt", ".tsv", ".csv", ".tab", ".out", ".count", ".counts", ".gct", ".sf", ".quant",
        ".parquet", ".xlsx",
    ],
];
/// How the names of files that are no counts start.
const COMPANIONS: &[&str] = &["readme", "manifest", "log.", "license", "annotations.txt", "~$"];

/// The paths, with each folder replaced by its count files apart from `other_inputs`.
pub fn expand(
    paths: &[PathBuf],
    other_inputs: &[PathBuf],
    transcripts: bool,
    notes: &mut Notes,
) -> Result<Vec<PathBuf>> {
    let others: Vec<_> = other_inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut all = Vec::new();
        walk(path, 0, &mut 0, &mut all)?;
        all.sort();
        let of_kind = |endings: &[&str]| -> Vec<_> {
            let fits = |file: &&PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                let name = name.trim_end_matches(".gz").trim_end_matches(".bgz");
                endings.iter().any(|ending| name.ends_with(ending))
                    && !COMPANIONS.iter().any(|start| name.starts_with(start))
                    && !file.canonicalize().is_ok_and(|file| others.contains(&file))
            };
            all.iter().filter(fits).cloned().collect()
        };
        // A transcript map asks for RSEM's isoforms rather than its genes.
        let kinds = KINDS[3..4].iter().filter(|_| transcripts).chain(KINDS);
        let Some(found) = kinds.map(|endings| of_kind(endings)).find(|found| !found.is_empty())
        else {
            refuse!(
                "the folder {} holds no count files that can be recognised; name the files themselves",
                path.display()
            );
        };
        if paths.len() == 1 {
            notes.state(format!("Count files found in the folder: {}.", found.len()));
        }
        files.extend(found);
    }
    Ok(files)
}

fn walk(folder: &Path, depth: usize, seen: &mut usize, files: &mut Vec<PathBuf>) -> Result<()> {
    let fail =
        |error| Error::Input(message!("cannot list the folder {}: {error}", folder.display()));
    for entry in std::fs::read_dir(folder).map_err(fail)? {
        let entry = entry.map_err(fail)?;
        *seen += 1;
        if *seen > MOST_ENTRIES {
            refuse!(
                "the folder given is over the limit of {MOST_ENTRIES} files; name the count files themselves"
            );
        }
        match entry.path() {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            path if !path.is_dir() => files.push(path),
            path if depth < MOST_DEPTH => walk(&path, depth + 1, seen, files)?,
            _ => {}
        }
    }
    Ok(())
}
