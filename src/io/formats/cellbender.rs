//! Any other `.h5` file in 10x's layout. CellBender writes `a.h5` of all droplets and `a_filtered.h5` of cells.

use std::path::Path;

use super::format::Claim;
use crate::io::decode::hdf5::Hdf5;
use crate::io::decode::library::matrix_groups;
use crate::io::find::folders::file_name;
use crate::io::find::names::without;

pub fn claim(path: &Path) -> Option<Claim> {
    let name = file_name(path);
    let stem = name.strip_suffix(".h5")?;
    // kallisto writes `.h5` too, so the content decides.
    let file = Hdf5::open(path).ok()?;
    matrix_groups(&file).ok()?.first()?;
    let bare = stem.strip_suffix("_filtered").unwrap_or(stem);
    let sample = without(&path.with_file_name(bare), &[]);
    let all_droplets = bare == stem && file.has("droplet_latents");
    Some(Claim { all_droplets, ..Claim::new(path, sample, u8::from(bare == stem)) })
}
