//! Cell Ranger's matrices of every version, as `.h5` or in a Matrix Market folder.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::library::market_stem;
use crate::io::find::folders::file_name;
use crate::io::find::names::{STEPS, without};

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

pub fn claim(path: &Path) -> Option<Claim> {
    let is_market = market_stem(path).is_some_and(|stem| stem == "matrix");
    // Before version 3, a folder for the genome lay between.
    let old =
        path.ancestors().nth(2).filter(|folder| file_name(folder).contains("gene_bc_matrices"));
    let named = match is_market {
        true => old.or(path.parent())?.to_owned(),
        false => file_name(path).ends_with(".h5").then(|| path.with_extension(""))?,
    };
    let phrase = PHRASES.iter().find(|&phrase| file_name(&named).contains(phrase))?;
    let mut run =
        named.ancestors().skip(1).take_while(|folder| STEPS.contains(&&*file_name(folder)));
    let is_pool = run.any(|folder| folder.join("per_sample_outs").is_dir());
    // `.h5` is the faster to read.
    let rank = u8::from(is_market) + 2 * u8::from(phrase.contains("probe"));
    let claim = Claim::new(path, without(&named, PHRASES), rank);
    Some(Claim { all_droplets: phrase.contains("raw"), is_pool, ..claim })
}
