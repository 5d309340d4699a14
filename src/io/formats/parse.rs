//! Parse Biosciences' output, with cells in rows and a table that gives each cell's sample.

use std::path::{Path, PathBuf};

use super::format::Claim;
use crate::base::error::refuse;
use crate::io::decode::input::read_text_table;
use crate::io::decode::library::{Library, Values, market_stem};
use crate::io::decode::source::Source;
use crate::io::find::names::without;
use crate::study::headings::position;
use crate::{Result, Table};

/// The folders that pool all samples, and those of a matrix.
const PHRASES: [&str; 4] = ["all-sample", "all-well", "DGE_filtered", "DGE_unfiltered"];

pub fn claim(path: &Path) -> Option<Claim> {
    let (stem, folder, files) = (market_stem(path)?, path.parent()?, files(path));
    let is_named = folder.ends_with("DGE_filtered") || folder.ends_with("DGE_unfiltered");
    (["count_matrix", "DGE"].contains(&&*stem) && (is_named || files[1].is_file())).then(|| Claim {
        all_droplets: folder.ends_with("DGE_unfiltered"),
        is_pool: PHRASES[..2].iter().any(|pool| folder.with_file_name("").ends_with(pool)),
        files: Some(files.into()),
        open,
        ..Claim::new(path, without(folder, &PHRASES), 0)
    })
}

fn files(matrix: &Path) -> [PathBuf; 3] {
    let beside = |name: &str| {
        let [plain, packed] = ["", ".gz"].map(|end| matrix.with_file_name(format!("{name}{end}")));
        if packed.is_file() { packed } else { plain }
    };
    [matrix.into(), beside("all_genes.csv"), beside("cell_metadata.csv")]
}

/// A table with the column of this name first.
fn read(path: PathBuf, first: &str) -> Result<Table> {
    let table = read_text_table(&Source::Paths(vec![path.clone()]))?;
    let (Some(place), mut columns) = (position(table.names(), first), table.columns().to_vec())
    else {
        refuse!("{} needs the column {first}, as Parse's pipeline writes it", path.display());
    };
    columns[..=place].rotate_right(1);
    columns[0].0 = first.into();
    Ok(columns.into_iter().collect())
}

fn open(path: &Path) -> Result<Library> {
    let (name, [_, genes, cells]) = (path.display().to_string(), files(path));
    let (genes, about) = (read(genes, "gene_id")?, read(cells, "bc_wells")?);
    let barcodes = about.text("bc_wells").cloned().unwrap_or_default();
    Ok(Library {
        name,
        genes,
        cells: barcodes.len(),
        barcodes: Box::new(move || Ok(barcodes.iter().map(Into::into).collect())),
        about,
        values: Values::Market { path: path.into(), cells_in_rows: true },
    })
}
