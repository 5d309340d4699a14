//! AnnData, in a file or in Python's memory, whose rows are cells or else samples.

use super::barcodes::{self, Barcodes};
use super::plan::{DEFAULT_MIN_CELLS, Keys, Plan};
use super::sums::{self, Summed};
use super::table::{CellTable, note_unreadable};
use crate::base::error::{Message, message, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::io::decode::bytes::damaged;
use crate::io::decode::labels::Labels;
use crate::io::decode::matrix::{CellMatrix, Glimpse, Guard};
use crate::io::decode::source::{AnnData, Axis};
use crate::io::find::names::repeated;
use crate::io::join::reader::{Found, Reader};
use crate::io::limits;
use crate::io::options::ReadOptions;
use crate::study::genes::name_column;
use crate::study::{Sheet, label};
use crate::{Result, Table, Texts};

/// Fewer rows than this are samples.
const FEWEST_CELLS: usize = 40;
/// A cell has a few molecules of each gene that it has at all; a library has scores of reads.
const MOST_PER_GENE: f64 = 10.0;
/// Cells read in depth, as by Smart-seq, still lack most genes of a whole transcriptome.
const MOST_DETECTED: f64 = 0.25;
const WHOLE_TRANSCRIPTOME: usize = 5000;
/// Studies of many samples are not shallow: each sample has this many reads for each one there is.
const READS_PER_ROW: f64 = 100.0;

/// The rows as samples, or else their sums.
pub fn read(data: &dyn AnnData, reader: &mut Reader) -> Result<Summed> {
    let (name, &mut Reader { options, progress, .. }) = (data.name(), &mut *reader);
    let layer = choose_layer(data, options.layer.as_deref())?;
    let matrix = data.matrix(&layer)?;
    let mut cells = CellTable::new(name, matrix.cells);
    for (index, column) in data.columns(Axis::Obs)?.iter().enumerate().skip(1) {
        cells.set(column, move || data.column(Axis::Obs, index));
    }
    let nowhere = "No other layer holds them either; save it again with the raw counts";
    let advice = &|| other_layers(data, options).unwrap_or(message!("{nowhere}"));
    let axis = if layer == "raw.X" { Axis::RawVar } else { Axis::Var };
    let genes = read_genes(data, axis, reader)?;
    if genes.height() != matrix.genes {
        return Err(damaged(name, "it does not have one name for each gene"));
    }
    let (genes, rows) = sums::only_genes(&genes, &mut reader.notes);
    let (glimpse, place) = (matrix.glimpse()?, format!("'{layer}' of {name}"));
    // The values of samples are judged later, as those of any table are.
    let are_cells = holds_cells(&matrix, &glimpse, &cells, reader)?;
    let allow_fractions = options.assume_counts || !are_cells;
    let guard = Guard { name: &place, allow_fractions, rounds: are_cells, advice, progress };
    let sum = |places: &[u32], count: usize| -> Result<_> {
        limits::CELLS.check(name, count * matrix.genes)?;
        let mut sums = matrix.sum(places, count, &guard)?;
        sums.keep_rows(&rows);
        Ok(sums)
    };
    guard.check(&glimpse, false)?;
    if !are_cells {
        let names = data.column(Axis::Obs, 0)?.tidy(&[]).texts();
        if names.len() != matrix.cells {
            return Err(damaged(name, "it does not have one name for each row"));
        }
        let values = sum(&Vec::from_iter(0..matrix.cells as u32), matrix.cells)?;
        let mut found = Found::new(sums::counts(&genes, &names, values, reader)?);
        if reader.sheet.is_none() {
            found.own_sheet = Some(own_sheet(names, &cells, &mut reader.notes)?);
        }
        return Ok((found.listed(name, reader)?, None));
    }
    let barcodes =
        || Ok(Barcodes { ids: data.column(Axis::Obs, 0)?.texts(), ..Default::default() });
    barcodes::join_table(&mut cells, &barcodes, reader)?;
    let left_out = barcodes::join_sheet(&mut cells, &barcodes, reader)?;
    let plan = Plan::new(&cells, None, reader)?;
    let sums = sum(&plan.places, plan.kept.len())?;
    Ok((Found { left_out, ..plan.found(&genes, sums, reader)? }, Some(plan.into())))
}

fn choose_layer(data: &dyn AnnData, wanted: Option<&str>) -> Result<String> {
    let (layers, wanted) = (data.layers()?, wanted.unwrap_or("X"));
    let spellings = [wanted, if ["raw", "raw/X"].contains(&wanted) { "raw.X" } else { wanted }];
    match spellings.iter().find_map(|&name| layers.iter().find(|&layer| layer == name)) {
        Some(layer) => Ok(layer.clone()),
        None if layers.is_empty() => refuse!("{} holds no matrix of counts", data.name()),
        None => refuse!(
            [LAYER],
            "{} has no layer '{wanted}'; name the layer of raw counts with {LAYER}, one of {}",
            data.name(),
            quoted(layers.iter().map(|layer| spelt(layer, &layers)))
        ),
    }
}

/// A layer as users name it.
fn spelt<'a>(layer: &'a str, layers: &[String]) -> &'a str {
    if layer == "raw.X" && layers.iter().all(|other| other != "raw") { "raw" } else { layer }
}

/// Says which other layers hold counts, if any does.
pub fn other_layers(data: &dyn AnnData, options: &ReadOptions) -> Option<Message> {
    let (layers, tried) = (data.layers().ok()?, choose_layer(data, options.layer.as_deref()).ok()?);
    let holds_counts = |layer: &&String| {
        let glimpse = || data.matrix(layer)?.glimpse();
        **layer != tried && glimpse().is_ok_and(|glimpse| glimpse.are_counts(false))
    };
    let found: Vec<_> =
        layers.iter().filter(holds_counts).map(|layer| spelt(layer, &layers)).collect();
    let (all, first) = (quoted(&found), found.first()?);
    Some(message!([LAYER], "There are counts in {all}: give {LAYER} {first}"))
}

/// Nothing in an AnnData says what its rows are. To take cells for samples gives false calls, and
/// the reverse only a refusal, so any one sign of cells decides.
fn holds_cells(
    matrix: &CellMatrix,
    glimpse: &Glimpse,
    rows: &CellTable,
    reader: &Reader,
) -> Result<bool> {
    let ReadOptions { min_cells, barcodes, designs, sum_by, .. } = reader.options;
    let are_declared = min_cells.is_some() || barcodes.is_some();
    if are_declared || matrix.cells < FEWEST_CELLS {
        return Ok(are_declared);
    }
    let (detected, per_gene) = matrix.density(glimpse);
    let looks_like_cells = per_gene < MOST_PER_GENE
        || detected < MOST_DETECTED && matrix.genes >= WHOLE_TRANSCRIPTOME
        || per_gene * detected * (matrix.genes as f64) < READS_PER_ROW * matrix.cells as f64;
    let vouched = designs.iter().any(|design| design.assume_independent);
    let Ok(keys) = Keys::find(rows, reader, None) else {
        return Ok(looks_like_cells && !(vouched && Keys::names_no_individual(reader)));
    };
    // Samples come one or a few for each individual and condition, and cells by the dozen.
    let rows_per_sum = matrix.cells / keys.count(rows)?.max(1);
    let crowded = rows_per_sum >= DEFAULT_MIN_CELLS && sum_by.is_empty() && !vouched;
    Ok(rows_per_sum > 1 && looks_like_cells || crowded)
}

/// The index, and the columns of text.
fn read_genes(data: &dyn AnnData, axis: Axis, reader: &mut Reader) -> Result<Table> {
    let (names, mut unreadable) = (data.columns(axis)?, Vec::new());
    let mut table = Table::default().with("var_names", data.column(axis, 0)?.texts());
    let has_names =
        name_column(&names.iter().map(|name| (name, Texts::default())).collect()).is_some();
    for (index, name) in names.iter().enumerate().skip(1) {
        let labels = data.column(axis, index).ok();
        let Some(labels) = labels.filter(|labels| labels.len() == table.height()) else {
            unreadable.push(name.as_str());
            continue;
        };
        // Numbers and Booleans come from some step of an analysis.
        let is_word = |level: &String| !["true", "false"].contains(&&**level);
        let describes =
            matches!(&labels, Labels::Coded { levels, .. } if levels.iter().any(is_word));
        let is_chosen = reader.options.gene_column.as_ref() == Some(name);
        // CELLxGENE's heading for the names.
        let is_names = name == "feature_name" && !is_chosen && !has_names;
        if describes || is_chosen {
            table.set(if is_names { "gene_name" } else { name }, labels.texts());
        }
    }
    note_unreadable("var", &unreadable, &mut reader.notes);
    Ok(table)
}

/// The sheet of rows that are samples.
fn own_sheet(names: Vec<String>, rows: &CellTable, notes: &mut Notes) -> Result<Sheet> {
    if let Some(twice) = repeated(&names) {
        refuse!("{} has more than one row named '{twice}'; give each its own name", rows.name);
    }
    let loaded = parallel::map(0..rows.names().count(), |at| rows.load(at));
    let (mut columns, mut unreadable) = (vec![("obs_names".into(), names.clone())], Vec::new());
    for (heading, labels) in rows.names().zip(loaded) {
        match labels {
            Ok(labels) => columns.push((label(heading), labels.texts())),
            Err(_) => unreadable.push(heading),
        }
    }
    note_unreadable("obs", &unreadable, notes);
    Ok(Sheet::new(names, columns))
}
