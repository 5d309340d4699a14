//! What reports and workbooks say of the samples.

use crate::base::folders::sample_names;
use crate::present::plot::SamplePlots;
use crate::study::Sheet;
use crate::{Column, Table};

/// The sheet column in which sums of single cells have their number of cells.
const CELLS: &str = "n_cells";

/// The number of single cells in each sample, where they were summed.
pub(super) fn cells(sheet: &Sheet) -> Option<Vec<i64>> {
    sheet.column(CELLS).ok()?.iter().map(|cell| cell.parse().ok()).collect()
}

/// The part of the sheet that may be shared. The rest can hold names and birth dates, so it is only
/// the samples' names, the design's columns and the numbers of cells.
pub(super) fn shared_columns(design: &SamplePlots) -> Table {
    let sheet = design.sheet;
    let mut table = Table::default().with("sample", sample_names(sheet.samples()));
    for name in design.columns() {
        if let (Ok(cells), None) = (sheet.column(name), table.column(name)) {
            table.push(name, typed(cells));
        }
    }
    match cells(sheet) {
        Some(cells) if table.column(CELLS).is_none() => table.with(CELLS, cells),
        _ => table,
    }
}

/// Only what reads back as it was typed becomes a number, so `007` does not.
fn typed(cells: &[String]) -> Column {
    let whole = |cell: &String| cell.parse().ok().filter(|value: &i32| value.to_string() == *cell);
    let number = |cell: &String| {
        cell.parse().ok().filter(|value: &f64| value.abs() < 1e11 && value.to_string() == *cell)
    };
    let wholes: Option<Vec<_>> = cells.iter().map(|cell| whole(cell).map(i64::from)).collect();
    let numbers = || cells.iter().map(number).collect::<Option<Vec<_>>>().map(Column::from);
    wholes.map(Column::from).or_else(numbers).unwrap_or_else(|| cells.to_vec().into())
}
