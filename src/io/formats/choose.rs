//! Chooses the count files among those at the user's paths, and says which were passed over.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::format::Claim;
use super::list::{TABLES, claim};
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::group;
use crate::base::notes::Notes;
use crate::io::find::folders::{file_name, files_at};
use crate::io::options::ReadOptions;

/// How the names of files that are no counts start.
const COMPANIONS: &[&str] =
    &["readme", "manifest", "log.", "license", "annotations.txt", "bs_abundance_", "~$"];

/// Tables of counts, or else matrices of single cells.
#[derive(Default)]
pub struct CountFiles {
    pub tables: Vec<PathBuf>,
    pub matrices: Vec<Claim>,
}

/// The paths, with each folder replaced by its count files apart from `other_inputs`.
pub fn choose(
    paths: &[PathBuf],
    other_inputs: &[PathBuf],
    options: &ReadOptions,
    notes: &mut Notes,
) -> Result<CountFiles> {
    let others: Vec<_> = other_inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut tables, mut matrices) = (Vec::new(), Vec::new());
    for path in paths {
        let mut files = files_at(path, notes)?;
        let claims = Vec::from_iter(files.iter().filter_map(|file| claim(file)));
        // Other programs leave Matrix Market files beside their tables.
        if claims.iter().any(|claim| claim.files.is_some() || !path.is_dir()) {
            matrices.extend(claims);
            let is_bulk =
                |file: &&PathBuf| format(file, options).is_some_and(|own| own + 1 < TABLES.len());
            let bulk = quoted(files.iter().filter(is_bulk).map(|file| file.display()));
            if !bulk.is_empty() {
                notes.warn(format!(
                    "The folder's single cells were read, and not its other counts: {bulk}."
                ));
            }
        } else if path.is_dir() {
            files.retain(|file| !file.canonicalize().is_ok_and(|file| others.contains(&file)));
            let (best, folder) = (best_tables(&files, options, notes), path.display());
            if best.is_empty() {
                refuse!("{folder} holds no count files that can be recognised; name the files");
            }
            tables.extend(best);
        } else {
            tables.extend(files);
        }
    }
    // A shell's `*` gives the lists of genes and barcodes too.
    let taken: HashSet<_> = matrices.iter().flat_map(|claim| &claim.files).flatten().collect();
    tables.retain(|table| !taken.contains(table));
    if paths.len() == 1 && paths[0].is_dir() && !tables.is_empty() {
        notes.state(format!("Count files found in the folder: {}.", tables.len()));
    }
    Ok(CountFiles { tables, matrices: best_matrices(matrices, paths, notes)? })
}

fn plain_name(file: &Path) -> String {
    file_name(file).to_lowercase().replace(".bgz", "").replace(".gz", "")
}

/// The first of the [`TABLES`] whose files are named like this one. The last takes any table.
fn format(file: &Path, options: &ReadOptions) -> Option<usize> {
    let (name, mut endings) =
        (plain_name(file), TABLES.iter().map(|format| (format.endings)(options)));
    endings.position(|all| all.iter().any(|ending| name.ends_with(ending)))
}

/// The files of the first format that a folder holds, or else all of them if they end alike.
fn best_tables(files: &[PathBuf], options: &ReadOptions, notes: &mut Notes) -> Vec<PathBuf> {
    let is_companion = |file: &&PathBuf| {
        let name = plain_name(file);
        COMPANIONS.iter().any(|start| name.starts_with(start))
    };
    let files = files.iter().map(|file| (file, format(file, options)));
    let (companions, mut files): (Vec<_>, Vec<_>) = files.partition(|(file, _)| is_companion(file));
    let best = files.iter().filter_map(|&(_, format)| format).min();
    let extension = |file| Path::new(&plain_name(file)).extension().map(ToOwned::to_owned);
    if best.is_none() && group(files.iter().map(|(file, _)| extension(file))).0.len() != 1 {
        return Vec::new();
    }
    let chosen =
        Vec::from_iter(files.extract_if(.., |(_, format)| *format == best).map(|(file, _)| file));
    let mut others = files;
    others.extend(companions.into_iter().filter(|&(_, format)| best.is_some() && format == best));
    let mut held = HashMap::new();
    for folder in chosen.iter().flat_map(|file| file.parent()) {
        *held.entry(folder).or_insert(0) += 1;
    }
    // In a sample's own folder, its program keeps records of other kinds, and tables further down.
    others.retain(|(file, format)| {
        let depth = file.ancestors().position(|folder| held.get(folder) == Some(&1));
        depth.is_none_or(|depth| depth == 1 && format.is_some())
    });
    if let Some((other, _)) = others.iter().min_by_key(|(_, format)| format.is_none()) {
        let (read, other, count) = (file_name(chosen[0]), file_name(other), others.len());
        notes.state(format!(
            "Files like {read} were read, and not {count} of other kinds, such as {other}."
        ));
    }
    chosen.into_iter().cloned().collect()
}

/// One matrix for each sample.
fn best_matrices(mut all: Vec<Claim>, given: &[PathBuf], notes: &mut Notes) -> Result<Vec<Claim>> {
    let standing = |claim: &Claim| (claim.files.is_none(), claim.all_droplets, claim.rank);
    all.sort_by_key(|claim| (claim.sample.clone(), standing(claim)));
    let (mut chosen, mut pools, mut bare, mut example) = (Vec::new(), Vec::new(), Vec::new(), None);
    for rivals in all.chunk_by(|a, b| a.sample == b.sample) {
        let (best, others) = rivals.split_first().expect("no run is empty");
        let is_part =
            |other: &Claim| !other.is_pool && Path::new(&other.sample).starts_with(&best.sample);
        if best.is_pool && all.iter().any(is_part) {
            pools.push(best.path.display());
        } else if best.files.is_none() && !given.contains(&best.path) {
            bare.push(best.path.display());
        } else if let Some(rival) = others.first().filter(|rival| standing(rival) == standing(best))
        {
            let (one, other) = (best.path.display(), rival.path.display());
            refuse!(
                "{one} and {other} would be one sample. Give the files or folders of only one kind, such as those of one genome"
            );
        } else {
            example = example.or(Some((best, others)).filter(|_| !others.is_empty()));
            chosen.push(best.clone());
        }
    }
    if let Some([one, other]) = chosen.windows(2).find(|pair| pair[0].measure != pair[1].measure) {
        let (one, other) = (one.path.display(), other.path.display());
        refuse!(
            "{one} and {other} count other parts of the genes, so they cannot be compared. Give matrices of one kind"
        );
    }
    if let Some((best, others)) = example {
        let unlike = |claim: &Claim, other: &Claim| {
            let parts =
                claim.path.iter().filter(|&part| other.path.iter().all(|theirs| theirs != part));
            parts.collect::<PathBuf>().display().to_string()
        };
        let (read, others) =
            (unlike(best, &others[0]), quoted(others.iter().map(|other| unlike(other, best))));
        notes.state(format!(
            "Of a sample's several matrices one was read, as '{read}' and not {others}."
        ));
    }
    let [pools, bare] = [pools, bare].map(quoted);
    if !pools.is_empty() {
        notes.state(format!("Each sample's own matrix was read, and not their pool: {pools}."));
    }
    if !bare.is_empty() {
        notes.warn(format!("Not read, as no lists of genes and barcodes lie beside them: {bare}."));
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sample_gets_its_best_matrix() {
        for paths in [
            ["a/outs/filtered_feature_bc_matrix.h5", "a/outs/raw_feature_bc_matrix.h5"],
            ["filtered_feature_bc_matrix_a.h5", "filtered_feature_bc_matrix_a/matrix.mtx"],
            ["a/Solo.out/Gene/filtered/matrix.mtx", "a/Solo.out/GeneFull/filtered/matrix.mtx"],
            ["a/DGE_filtered/count_matrix.mtx", "a/DGE_unfiltered/count_matrix.mtx"],
        ] {
            let (given, mut notes) = (paths.map(PathBuf::from), Notes::default());
            let claims = given.iter().rev().filter_map(|path| claim(path)).collect();
            let chosen = best_matrices(claims, &given, &mut notes).unwrap();
            assert_eq!((chosen.len(), &chosen[0].path, &*chosen[0].sample), (1, &given[0], "a"));
            assert_eq!(notes.facts.len(), 1);
        }
    }
}
