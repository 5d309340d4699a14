//! Any other Matrix Market file, such as GEO's `GSM1_a_matrix.mtx.gz` or `GSM1_matrix_a.mtx`.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::library::market_stem;
use crate::io::find::names::without;

pub fn claim(path: &Path) -> Option<Claim> {
    let (stem, folder) = (market_stem(path)?, path.parent()?);
    let phrases = ["filtered_feature_bc_matrix", "raw_feature_bc_matrix", "matrix"];
    let bare = without(without(stem.as_ref(), &phrases).as_ref(), &phrases);
    let sample = without(&folder.join(bare), &[]);
    let all_droplets = stem == "matrix" && folder.ends_with("raw") || stem.contains(phrases[1]);
    Some(Claim { all_droplets, ..Claim::new(path, sample, 2) })
}
