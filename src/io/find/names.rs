//! Names samples by what differs between their paths, for bulk files and single cells alike.

use std::collections::HashSet;
use std::path::Path;

/// What pipelines append to a sample's name, after a dot, an underscore or a dash: types of file, and words.
const TYPES: &str = "gz bgz bam sam cram txt tsv csv tab tabular dat out sf gct xlsx parquet";
const WORDS: &str = "results genes isoforms quant abundance counts count htseq featurecounts feature \
                     gene_reads sorted sort srt markdup dedup sortedbycoord rna_seq.augmented_star_gene";
/// STAR appends these with nothing between.
const STAR_ENDINGS: &[&str] = &["readspergene", "aligned"];
/// Folders that stand for a step of a pipeline, not for a sample.
pub const STEPS: [&str; 5] = ["outs", "count", "multi", "filtered", "raw"];
const JOINTS: [char; 3] = ['.', '_', '-'];

/// A file's name without what the pipeline added. Empty for `quant.sf` and its like.
pub fn stem(file: &str) -> &str {
    without_endings(file, &JOINTS)
}

/// The same, where only these `joints` come before a type of file.
fn without_endings<'a>(file: &'a str, joints: &[char]) -> &'a str {
    let mut rest = file;
    loop {
        let without = |ending: &str| {
            let (start, end) = rest.split_at_checked(rest.len().checked_sub(ending.len())?)?;
            end.eq_ignore_ascii_case(ending).then_some(start)
        };
        let after = |endings: &str, joints: &[char]| {
            let is_word = |start: &&str| start.is_empty() || start.ends_with(joints);
            endings.split(' ').filter_map(without).find(is_word)
        };
        let joined = after(TYPES, joints).or_else(|| after(WORDS, &JOINTS));
        match joined.or_else(|| STAR_ENDINGS.iter().find_map(|ending| without(ending))) {
            Some(start) => rest = start.strip_suffix(JOINTS).unwrap_or(start),
            None => return rest,
        }
    }
}

pub fn without_extension(file: &str) -> &str {
    let file = file.trim_end_matches(".gz");
    file.rsplit_once('.').map_or(file, |(name, _)| name)
}

/// Is this the path of a file of reads, as featureCounts names its columns?
pub fn is_alignment_file(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ["bam", "sam", "cram"].contains(&&*ending.to_lowercase()))
}

/// Short names for columns that are named after files of reads, of which some may end unusually.
pub fn alignment_names(columns: &[String]) -> Option<Vec<String>> {
    let known = |name: &String| match name.rsplit_once('.')? {
        _ if is_alignment_file(name) => Some(name.clone()),
        (start, ending) => ending.chars().all(char::is_alphabetic).then(|| start.to_owned()),
    };
    let paths: Vec<_> = columns.iter().map(known).collect::<Option<_>>()?;
    let names = columns.iter().any(|name| is_alignment_file(name)).then(|| sample_names(&paths))?;
    repeated(&names).is_none().then_some(names)
}

pub fn is_path(name: &str) -> bool {
    name.contains(['/', '\\']) || name.contains('.') && stem(name) != name
}

/// The first item that repeats an earlier one.
pub fn repeated<S: AsRef<str>>(names: &[S]) -> Option<&str> {
    let mut seen = HashSet::new();
    names.iter().map(AsRef::as_ref).find(|&name| !seen.insert(name))
}

/// A path without the folders of steps, and without the first of these phrases that each part holds.
pub fn without(path: &Path, phrases: &[&str]) -> String {
    let bare = |part: &str| match phrases.iter().find_map(|phrase| part.rsplit_once(phrase)) {
        Some((before, after)) => {
            [before.trim_end_matches(JOINTS), after].concat().trim_matches(JOINTS).to_owned()
        }
        None => part.to_owned(),
    };
    let parts = path.iter().map(|part| bare(&part.to_string_lossy()));
    let parts = parts.filter(|part| !part.is_empty() && !STEPS.contains(&part.as_str()));
    parts.collect::<std::path::PathBuf>().display().to_string()
}

/// A name for each path: the last of its parts that tells them all apart, or else those that differ.
pub fn sample_names(paths: &[String]) -> Vec<String> {
    let split =
        |path| str::rsplit(path, ['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
    let parts: Vec<Vec<_>> = paths.iter().map(|path| split(path).collect()).collect();
    let tell = |names: &[&str]| {
        let is_telling = !names.contains(&"") && repeated(names).is_none();
        is_telling.then(|| Vec::from_iter(names.iter().map(|&name| name.to_owned())))
    };
    // A type that only some of the files have is a part of their samples' names, as in `ctl_out.txt`.
    let last_words = |file| without_endings(file, &['.']).get(stem(file).len()..);
    let words = HashSet::<_>::from_iter(
        parts.iter().flat_map(|parts| parts.first().copied()).map(last_words),
    );
    let joints = if words.len() > 1 { &JOINTS[..1] } else { &JOINTS[..] };
    let mut joined = vec![String::new(); paths.len()];
    for depth in 0..parts.iter().map(Vec::len).min().unwrap_or(0) {
        let names = Vec::from_iter(parts.iter().map(|parts| match parts[depth] {
            file if depth == 0 => without_endings(file, joints),
            folder => folder.strip_suffix("_quant").unwrap_or(folder),
        }));
        // Files such as `counts.txt` and `counts2.txt` keep the word that is all that one has.
        let files = Vec::from_iter(parts.iter().map(|parts| without_extension(parts[0])));
        let files = tell(&files).filter(|_| paths.len() > 1 && names.contains(&""));
        if let Some(names) = tell(&names).or(files) {
            return names;
        }
        if names.iter().any(|name| *name != names[0]) {
            for (joined, name) in joined.iter_mut().zip(names) {
                *joined = format!("{name}_{joined}").trim_matches('_').to_owned();
            }
        }
    }
    // Otherwise the files' whole names serve, with no more of their folders than it takes.
    let last = |count: usize| {
        let tail =
            |parts: &Vec<&str>| Vec::from_iter(parts.iter().take(count).rev().copied()).join("_");
        Vec::from_iter(parts.iter().map(tail))
    };
    let longest = parts.iter().map(Vec::len).max().unwrap_or(0);
    let mut tries = [joined].into_iter().chain((1..=longest).map(last));
    let telling = tries.find_map(|names| tell(&Vec::from_iter(names.iter().map(String::as_str))));
    telling.unwrap_or_else(|| paths.to_vec())
}

#[cfg(test)]
mod tests {
    #[test]
    fn samples_are_named_by_what_differs() {
        for (paths, names) in [
            (["x/WT_1.counts.txt.gz", "x/WT_2.tabular"], ["WT_1", "WT_2"]),
            (["a/salmon/quant.sf", "b/salmon/quant.sf"], ["a", "b"]),
            (["aReadsPerGene.out.tab", "b_ReadsPerGene.out.tab"], ["a", "b"]),
            (["/home/x/a.txt", "/home/x/a.tsv"], ["a.txt", "a.tsv"]),
            (["ctl_in.txt", "ctl_out.txt"], ["ctl_in", "ctl_out"]),
            (["a_out.txt", "b_out.txt.gz"], ["a", "b"]),
            (["a_Counts.txt", "b_sorted-counts.txt"], ["a", "b"]),
        ] {
            assert_eq!(super::sample_names(&paths.map(String::from)), names);
        }
        let crossed = ["m/1.txt", "m/2.txt", "f/1.txt"].map(String::from);
        assert_eq!(super::sample_names(&crossed), ["m_1", "m_2", "f_1"]);
    }
}
