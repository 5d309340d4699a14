//! Keeps folders out of what gets shared, since they often name people, projects and servers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// So many files are named.
const MOST_FILES: usize = 12;
const SEPARATORS: [char; 2] = ['/', '\\'];
/// What a path can follow or precede in a sentence.
const BOUNDS: [char; 5] = [' ', '\'', '"', '(', ','];
/// Counting programs name their columns after files with these endings, which we never open.
const ALIGNMENTS: [&str; 3] = [".bam", ".sam", ".cram"];

/// A text in which each path is cut down to its file's name.
///
/// The folders of `files` are found however they are spelt. Other paths must look like one, so that
/// a label such as `WT/KO` stays whole.
pub(crate) fn without_folders(text: &str, files: &[PathBuf]) -> String {
    if !text.contains(SEPARATORS) {
        return text.to_owned();
    }
    let folders = files.iter().flat_map(|file| file.ancestors().skip(1)).filter_map(Path::to_str);
    let folders: BTreeSet<_> = folders.filter(|folder| !folder.is_empty()).collect();
    let (mut kept, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        // A folder sorts after those that it lies in.
        let within = |folder: &&str| rest.strip_prefix(folder)?.strip_prefix(SEPARATORS);
        let known = folders.iter().rev().find_map(within);
        rest = known.unwrap_or(rest);
        let (word, after) = rest.split_at(rest.find(BOUNDS).map_or(rest.len(), |at| at + 1));
        kept += if known.is_some() || is_path(word) { file_name(word) } else { word };
        rest = after;
    }
    kept
}

/// The names of files in a few words, such as `samples.csv, quant.sf (12 files)`.
pub(crate) fn file_names(files: &[PathBuf]) -> String {
    let mut names: Vec<_> = super::group(files).0.iter().map(|&at| files[at].file_name()).collect();
    names.retain(Option::is_some);
    let (firsts, places) = super::group(&names);
    let name = |(place, &first): (usize, &usize)| {
        let name = names[first].unwrap_or_default().to_string_lossy();
        match places.iter().filter(|&&own| own == place).count() {
            1 => name.into_owned(),
            copies => format!("{name} ({copies} files)"),
        }
    };
    let more =
        (firsts.len() > MOST_FILES).then(|| format!("and {} more", firsts.len() - MOST_FILES));
    Vec::from_iter(firsts.iter().enumerate().take(MOST_FILES).map(name).chain(more)).join(", ")
}

/// The names of samples, of which those that are paths lose their folders as far as they stay distinct.
pub(crate) fn sample_names(names: &[String]) -> Vec<String> {
    let last = |parts: usize| {
        let cut = |name: &String| match name.rmatch_indices(SEPARATORS).nth(parts - 1) {
            Some((at, _)) if is_path(name) => name[at + 1..].to_owned(),
            _ => name.clone(),
        };
        Vec::from_iter(names.iter().map(cut))
    };
    let distinct = |names: &[String]| super::group(names).0.len();
    (1..).map(last).find(|own| distinct(own) == distinct(names)).expect("paths have an end")
}

fn file_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}

fn is_path(word: &str) -> bool {
    let start = word.trim_start_matches(['~', '.']);
    let start = start.get(1..).and_then(|rest| rest.strip_prefix(':')).unwrap_or(start);
    let is_rooted = start.starts_with(SEPARATORS) && start.contains(char::is_alphabetic);
    let end = word.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    is_rooted || ALIGNMENTS.iter().any(|ending| end.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_their_folders_and_labels_stay() {
        let files = ["/srv/Ward 7/run/counts.tsv", "sheets/new/a.csv"].map(PathBuf::from);
        for (text, kept) in [
            ("Read /srv/Ward 7/run/counts.tsv as text.", "Read counts.tsv as text."),
            ("sheets/new/a.csv: one column", "a.csv: one column"),
            (r"as 'a' for 'aln/x/a.bam', C:\data\b.txt", "as 'a' for 'a.bam', b.txt"),
            ("(~/x/y.gmt), ../z/w.tsv", "(y.gmt), w.tsv"),
            ("'WT/KO' vs +/+, ./. and (a + b) /2 / c", "'WT/KO' vs +/+, ./. and (a + b) /2 / c"),
        ] {
            assert_eq!(without_folders(text, &files), kept);
        }
    }

    #[test]
    fn samples_keep_only_the_folders_that_tell_them_apart() {
        let names = |names: [&str; 2]| sample_names(&names.map(String::from));
        assert_eq!(names(["/srv/x/a.bam", "/srv/y/b.bam"]), ["a.bam", "b.bam"]);
        assert_eq!(names(["/srv/a/hits.bam", "/srv/b/hits.bam"]), ["a/hits.bam", "b/hits.bam"]);
        assert_eq!(names(["WT/1", "KO/2"]), ["WT/1", "KO/2"]);
    }
}
