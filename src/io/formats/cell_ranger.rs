//! Cell Ranger's matrices of every version, as `.h5` or in a Matrix Market folder.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::library::market_stem;
use crate::io::find::folders::file_name;
use crate::io::find::names::without;

/// What it calls a matrix, whatever the sample. Longer names come first.
const PHRASES: &[&str] = &[
    "sample_filtered_feature_bc_matrix",
    "sample_raw_feature_bc_matrix",
    "sample_raw_probe_bc_matrix",
    "filtered_feature_bc_matrix",
    "raw_feature_bc_matrix",
    "raw_probe_bc_matrix",
    "filtered_gene_bc_matrices_h5",
    "raw_gene_bc_matrices_h5",
    "filtered_gene_bc_matrices",
    "raw_gene_bc_matrices",
];
const FOLDERS: &[&str] = &["outs", "count", "multi", "filtered", "raw"];
const SAMPLES_FOLDER: &str = "per_sample_outs";

pub fn claim(path: &Path) -> Option<Claim> {
    let is_market = market_stem(path).is_some_and(|stem| stem == "matrix");
    let is_named = |path: &&Path| PHRASES.iter().any(|phrase| file_name(path).contains(phrase));
    // Before version 3, a folder for the genome lay between.
    let named = match is_market {
        true => path.ancestors().skip(1).take(2).find(is_named)?.to_owned(),
        false => Some(path)
            .filter(|_| file_name(path).ends_with(".h5"))
            .filter(is_named)?
            .with_extension(""),
    };
    let run = named.ancestors().skip(1).take_while(|folder| FOLDERS.contains(&&*file_name(folder)));
    let is_pool = run.map(|folder| folder.join(SAMPLES_FOLDER)).any(|samples| samples.is_dir());
    let all_droplets =
        PHRASES.iter().any(|own| own.contains("raw") && file_name(&named).contains(own));
    // `.h5` is the faster to read.
    let rank = u8::from(is_market) + 2 * u8::from(file_name(&named).contains("probe_bc"));
    Some(Claim {
        all_droplets,
        is_pool,
        ..Claim::new(path, without(&named, FOLDERS, PHRASES), rank)
    })
}
