//! Any other Matrix Market file, such as GEO's `GSM1_a_matrix.mtx.gz` or `GSM1_matrix_a.mtx`.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::library::market_stem;
use crate::io::find::folders::file_name;
use crate::io::find::names::without;

pub fn claim(path: &Path) -> Option<Claim> {
    let (stem, folder) = (market_stem(path)?, path.parent()?);
    // `a_raw_matrix` beside `a_filtered_matrix` is no second sample.
    let twin = |own: &str, other| {
        let name = file_name(path);
        name.contains(own) && path.with_file_name(name.replace(own, other)).is_file()
    };
    let is_raw = twin("_raw_", "_filtered_");
    let stem = match is_raw || twin("_filtered_", "_raw_") {
        true => stem.replace("_raw_matrix", "_matrix").replace("_filtered_matrix", "_matrix"),
        false => stem,
    };
    let phrases = ["filtered_feature_bc_matrix", "raw_feature_bc_matrix", "matrix"];
    let bare = without(without(stem.as_ref(), &phrases).as_ref(), &phrases);
    let sample = without(&folder.join(bare), &[]);
    let all_droplets =
        is_raw || stem == "matrix" && folder.ends_with("raw") || stem.contains(phrases[1]);
    Some(Claim { all_droplets, ..Claim::new(path, sample, 2) })
}
