//! STARsolo's output, with a folder for each way of counting. `Gene` counts exons, as Cell Ranger did.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::library::market_stem;
use crate::io::find::folders::file_name;
use crate::io::find::names::without;

const FEATURES: [&str; 6] =
    ["Gene", "GeneFull", "GeneFull_Ex50pAS", "GeneFull_ExonOverIntron", "SJ", "Velocyto"];

pub fn claim(path: &Path) -> Option<Claim> {
    let (stem, cells) = (market_stem(path)?, path.parent()?);
    let feature = cells.parent()?;
    let rank = FEATURES.iter().position(|name| feature.ends_with(name))?;
    let measure = if rank == 0 { "" } else { FEATURES[rank] };
    let rank = rank + FEATURES.len() * usize::from(stem != "matrix");
    let sample = without(feature.parent()?, &["Solo.out"]);
    Some(Claim {
        all_droplets: file_name(cells) == "raw",
        measure,
        ..Claim::new(path, sample, rank as u8)
    })
}
