//! A user's table of scores: gene ids, and columns of numbers.

use crate::base::error::refuse;
use crate::base::parallel;
use crate::study::genes::{IdIndex, name_column};
use crate::study::numbers::{convention, is_missing};
use crate::study::{Decimal, headings};
use crate::{Result, Table, Texts};

/// Each score costs a slope, and a study can support only so many.
const MOST_SCORES: usize = 64;

/// One column for each score, with NaN where the table has none for the gene.
pub(super) fn scores(
    table: &Table,
    name: &str,
    ids: &Texts,
    rows: &[usize],
) -> Result<Vec<Vec<f64>>> {
    let header: Vec<_> = table.columns().iter().map(|(heading, _)| heading.clone()).collect();
    let id_column = headings::find_gene_ids(&header).unwrap_or(0);
    let is_score = |&column: &usize| {
        let heading = header[column].as_str();
        // R and pandas write row numbers under no heading.
        column != id_column && !heading.is_empty() && Some(heading) != name_column(table)
    };
    let columns: Vec<_> = (0..header.len()).filter(is_score).collect();
    if !(1..=MOST_SCORES).contains(&columns.len()) {
        refuse!(
            "{name} needs gene ids and 1 to {MOST_SCORES} columns of scores, as learn-variability writes, \
             but it has {} such columns",
            columns.len()
        );
    }
    let cells = |column: usize| table.text(&header[column]).expect("the table was read as text");
    let own_rows = IdIndex::new(cells(id_column)).first_rows(ids, rows);
    let parse_column = |&column: &usize| {
        let decimal = match convention(cells(column).iter(), b'\t') {
            Ok(decimal) => decimal,
            // Scores are never in the thousands.
            Err(cell) if cell.contains(',') => Decimal::Comma,
            Err(_) => Decimal::Point,
        };
        let parse = |row: usize| match cells(column)[row].trim() {
            cell if is_missing(cell) => Ok(f64::NAN),
            cell => match decimal.parse(cell) {
                Some(score) => Ok(score),
                None => refuse!(
                    "{name} needs a number for '{}' in column '{}', not '{cell}'",
                    &cells(id_column)[row],
                    header[column]
                ),
            },
        };
        own_rows.iter().map(|row| row.map_or(Ok(f64::NAN), parse)).collect()
    };
    // The first column's error is the one reported, at any number of threads.
    parallel::map(columns.iter(), parse_column).into_iter().collect()
}
