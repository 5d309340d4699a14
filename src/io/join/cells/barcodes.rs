//! Adds a sample sheet, or a table of barcodes, to what is known of the cells.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::table::CellTable;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::{group, pick};
use crate::io::decode::bytes::damaged;
use crate::io::decode::input::read_text_table;
use crate::io::decode::labels::Labels;
use crate::io::join::names::match_names;
use crate::io::join::reader::Reader;
use crate::io::join::sheet::Samples;
use crate::study::headings;
use crate::{Result, Table, Texts};

/// A run of bases this long is a barcode.
const FEWEST_BASES: usize = 8;
/// Rows that show which column holds the barcodes.
const TRIED: usize = 1000;

/// What the cells are called.
#[derive(Default)]
pub struct Barcodes {
    pub ids: Vec<String>,
    /// The samples among which the ids recur. With none, a table must spell the ids alike.
    pub samples: Vec<String>,
    /// Each cell's place among those.
    pub owners: Vec<i32>,
}

/// Barcodes are many, and only read when they are needed.
type Load<'a> = &'a dyn Fn() -> Result<Barcodes>;

/// Joins the user's table of barcodes, if there is one.
pub fn join_table(cells: &mut CellTable, load: Load, reader: &mut Reader) -> Result<()> {
    let Some(source) = &reader.options.barcodes else { return Ok(()) };
    by_barcode(cells, &read_text_table(source)?, &load()?, &mut reader.notes)
}

/// Joins any sheet to cells of several samples, and gives the samples that it lacks.
pub fn join_sheet(cells: &mut CellTable, load: Load, reader: &mut Reader) -> Result<Vec<String>> {
    let (Some(sheet), notes) = (reader.sheet, &mut reader.notes) else { return Ok(Vec::new()) };
    let (table, key, barcodes) = (sheet.to_table(), sheet.key_heading(), &load()?);
    if barcode_column(&table, barcodes, &barcodes.index()).is_some() {
        return by_barcode(cells, &table, barcodes, notes).map(|()| Vec::new());
    }
    let is_aggregation =
        ["molecule_h5", "sample_outs"].iter().any(|name| sheet.column(name).is_some());
    let labels = match cells.position(key) {
        Some(column) => cells.load(column)?,
        None if is_aggregation => by_suffix(sheet, &barcodes.ids, notes)?,
        None => refuse!(
            [SAMPLE_COLUMN, BARCODES],
            "the cells of {} have no column '{key}' to find them in the sample sheet by. Name a column that both have \
             with {SAMPLE_COLUMN}, or give each cell's sample with {BARCODES}. The cells have these columns: {}",
            cells.name,
            Some(quoted(cells.names())).filter(|names| !names.is_empty()).unwrap_or("none".into())
        ),
    };
    let (firsts, places) = group((0..labels.len()).map(|cell| labels.key(cell)));
    let offered: Vec<_> = firsts.iter().map(|&cell| labels.text(cell)).collect();
    let chosen = sheet.select(&offered, &cells.name, notes)?;
    let mut row_of = vec![-1; offered.len()];
    chosen.places.iter().zip(0..).for_each(|(&place, row)| row_of[place] = row);
    attach(cells, &sheet.sheet_of(&chosen.names, notes).to_table(), pick(&row_of, &places));
    Ok(chosen.left_out(&offered))
}

/// `cellranger aggr` ends each barcode in the number of its library's row in `aggregation.csv`.
fn by_suffix(sheet: &Samples, barcodes: &[String], notes: &mut Notes) -> Result<Labels> {
    let number = |barcode: &String| barcode.rsplit_once('-')?.1.parse().ok();
    let codes: Vec<i32> = barcodes.iter().map(|barcode| number(barcode).unwrap_or(0) - 1).collect();
    let samples = sheet.column("sample_id").or(sheet.column("library_id"));
    let (name, levels) = (&sheet.name, samples.unwrap_or(sheet.row_names()).to_vec());
    if codes.iter().min() != Some(&0) || codes.iter().max() != Some(&(levels.len() as i32 - 1)) {
        refuse!(
            "the barcodes do not end in -1 to -{}, one for each row of {name}; give the whole aggregation.csv of this run",
            levels.len()
        );
    }
    notes.state(format!(
        "Cells were matched to the rows of {name} by the numbers that end their barcodes."
    ));
    Ok(Labels::Coded { codes, levels }.tidy(&[]))
}

/// Gives each cell the columns of its row, and leaves out the cells that have none.
pub fn attach(cells: &mut CellTable, table: &Table, rows: Vec<i32>) {
    cells.listed.iter_mut().zip(&rows).for_each(|(listed, &row)| *listed &= row >= 0);
    let rows = Arc::new(rows);
    for (name, texts) in table.texts() {
        let (texts, rows) = (texts.clone(), rows.clone());
        let levels = move || texts.iter().map(str::to_owned).collect();
        cells.set(name, move || Ok(Labels::Coded { codes: rows.to_vec(), levels: levels() }));
    }
}

/// The bases of a barcode, and what Seurat or scanpy put around them to tell samples apart.
fn split(id: &str) -> (&str, String) {
    let runs = id.split(|letter| !"ACGTN".contains(letter));
    let bases =
        runs.max_by_key(|run| run.len()).filter(|run| run.len() >= FEWEST_BASES).unwrap_or(id);
    let (before, after) = id.split_once(bases).unwrap_or_default();
    let after =
        after.strip_prefix('-').map_or(after, |rest| rest.trim_start_matches(char::is_numeric));
    (bases, [before, after].concat().trim_matches(['_', '-', '.', ':', '#']).to_owned())
}

/// The cells that each id may stand for.
type Index<'a> = HashMap<&'a str, Vec<usize>, RandomState>;

impl Barcodes {
    fn essence<'a>(&self, id: &'a str) -> &'a str {
        if self.samples.is_empty() { id } else { split(id).0 }
    }

    fn index(&self) -> Index<'_> {
        let mut index = Index::default();
        for (cell, id) in self.ids.iter().enumerate() {
            index.entry(self.essence(id)).or_default().push(cell);
        }
        index
    }
}

/// Row numbers can name cells too, but only where they name all of them.
fn barcode_column<'a>(table: &'a Table, barcodes: &Barcodes, index: &Index) -> Option<&'a Texts> {
    let hits = |ids: &Texts| {
        let tried = ids.iter().step_by(ids.len().div_ceil(TRIED).max(1));
        let could_name = |id: &&str| id.contains(char::is_alphabetic) || ids.len() == index.len();
        let is_known = |id: &&str| index.contains_key(barcodes.essence(id));
        group(tried.filter(could_name).filter(is_known)).0.len()
    };
    let scored = table.texts().map(|(_, ids)| (hits(ids), ids)).filter(|&(hits, _)| hits > 0);
    scored.min_by_key(|&(hits, _)| std::cmp::Reverse(hits)).map(|(_, ids)| ids)
}

/// Each row's sample, by the column that names most of them, or else by the ids themselves.
fn owners(table: &Table, ids: &Texts, samples: &[String]) -> Option<Vec<Option<usize>>> {
    let affixes: Texts = ids.iter().map(|id| split(id).1).collect();
    let matched = |(heading, names): (&str, &Texts)| {
        let (firsts, places) = group(names.iter());
        let offered: Vec<_> = firsts.iter().map(|&row| names[row].to_owned()).collect();
        // Clusters 1 and 2 are not samples 1 and 2.
        let telling = headings::names_samples(heading)
            || offered.iter().any(|name| name.contains(char::is_alphabetic));
        let found =
            (telling && 2 * firsts.len() <= names.len()).then(|| match_names(samples, &offered))?;
        let owner = |place| found.iter().position(|&matched| matched == Some(place));
        let owners: Vec<_> = (0..offered.len()).map(owner).collect();
        Some((found.iter().flatten().count(), pick(&owners, &places)))
            .filter(|&(count, _)| count > 0)
    };
    let all = table.texts().chain([("", &affixes)]).filter_map(matched);
    all.min_by_key(|&(count, _)| std::cmp::Reverse(count)).map(|(_, owners)| owners)
}

/// Joins a table with one row for each cell. Cells that it lacks have mostly failed some filter.
fn by_barcode(
    cells: &mut CellTable,
    table: &Table,
    barcodes: &Barcodes,
    notes: &mut Notes,
) -> Result<()> {
    let (index, known) = (barcodes.index(), &barcodes.ids);
    if known.len() != cells.listed.len() {
        return Err(damaged(&cells.name, "it does not have one barcode for each cell"));
    }
    let Some(ids) = barcode_column(table, barcodes, &index) else {
        let (name, example) = (&cells.name, &known[0]);
        refuse!("no column of the table of barcodes names cells of {name}, such as '{example}'");
    };
    let owners =
        (!barcodes.samples.is_empty()).then(|| owners(table, ids, &barcodes.samples)).flatten();
    let sample_of = |cell: usize| barcodes.owners.get(cell).map_or(0, |&sample| sample as usize);
    let (mut rows, mut unknown) = (vec![-1; known.len()], Vec::new());
    for (row, id) in ids.iter().enumerate() {
        let mut found = index.get(barcodes.essence(id)).cloned().unwrap_or_default();
        match owners.as_ref().map(|owners| owners[row]) {
            Some(None) => continue,
            Some(Some(sample)) => found.retain(|&cell| sample_of(cell) == sample),
            None => {}
        }
        // One file of several libraries tells them apart by `-1`, `-2` and so on.
        if found.len() > 1 && found.iter().all(|&cell| sample_of(cell) == sample_of(found[0])) {
            let rest = |cell: usize| Some(id.split_once(&known[cell])?.1);
            found
                .retain(|&cell| rest(cell).is_some_and(|rest| !rest.starts_with(char::is_numeric)));
        }
        match found[..] {
            [] => unknown.push(id),
            [cell] if rows[cell] < 0 => rows[cell] = row as i32,
            _ => refuse!(
                "the barcode '{id}' does not stand for one cell and one row of the table of barcodes. \
                 List each cell once, with a column 'sample' that names its sample as the sheet does"
            ),
        }
    }
    if !unknown.is_empty() {
        let (name, ids) = (&cells.name, quoted(unknown));
        notes.warn(format!("The table of barcodes lists cells that are not in {name}: {ids}."));
    }
    if let (lacking @ 1.., all) = (rows.iter().filter(|&&row| row < 0).count(), rows.len()) {
        notes.state(format!(
            "Cells that the table of barcodes does not list were left out: {lacking} of {all}."
        ));
    }
    attach(cells, table, rows);
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_barcode_is_told_from_its_sample() {
        for id in ["c1_AAACCCAAGG-1", "AAACCCAAGG-1-c1", "c1#AAACCCAAGG", "AAACCCAAGG_c1"] {
            assert_eq!(super::split(id), ("AAACCCAAGG", "c1".into()));
        }
    }
}
