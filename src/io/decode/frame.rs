//! A table in Arrow's layout, from memory or from a file.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use rayon::prelude::*;

use super::bytes::damaged;
use super::layout::Top;
use super::matrix::convert;
use super::pandas::index_first;
use super::plan::{Keep, Kind, Plan};
use super::records::trim;
use super::source::{Batches, Frame};
use crate::base::error::refuse;
use crate::base::matrix::fill_from_columns;
use crate::base::memory;
use crate::base::parallel;
use crate::io::limits;
use crate::math::lanes::*;
use crate::study::Decimal;
use crate::study::numbers::{complaint, is_count};
use crate::{Matrix, Result, Texts};

/// Columns are turned to rows in tiles that stay in the cache.
const TILE_CELLS: usize = 1 << 15;
const FEWEST_TILE_ROWS: usize = 128;
/// The text of a long table is converted in batches of this many rows.
const MOST_BATCH_ROWS: usize = 1 << 18;
const PREVIEW_ROWS: usize = 100;

/// The rows of an Arrow table that have yet to be converted.
pub struct Rows {
    first: Option<RecordBatch>,
    rest: Batches,
    height: usize,
}

pub fn open(name: &str, frame: &Frame) -> Result<(Top, Rows)> {
    let height = frame.batches.iter().map(RecordBatch::num_rows).sum();
    let batches = frame.batches.clone().into_iter().flat_map(|batch| {
        let starts = (0..batch.num_rows()).step_by(MOST_BATCH_ROWS);
        starts.map(move |row| Ok(batch.slice(row, MOST_BATCH_ROWS.min(batch.num_rows() - row))))
    });
    stream(name.into(), frame.schema.clone(), Box::new(batches), height)
}

pub fn stream(name: String, schema: SchemaRef, all: Batches, height: usize) -> Result<(Top, Rows)> {
    limits::COLUMNS.check(&name, schema.fields().len())?;
    if schema.fields().is_empty() {
        refuse!("{name} is empty: it has no columns");
    }
    let (mut rest, indexed) = index_first(&schema, all, height);
    let first = rest.next().transpose()?;
    let schema = first.as_ref().map_or(schema, RecordBatch::schema);
    let kind = |column: usize| match (schema.field(column).data_type(), &first) {
        (stored, _) if stored.is_numeric() => Kind::Number,
        (stored, _) if stored.is_nested() => Kind::Ignored,
        (_, Some(batch)) => as_text(batch.column(column), 0..batch.num_rows().min(PREVIEW_ROWS))
            .map_or(Kind::Ignored, |cells| Kind::of(cells.iter())),
        (_, None) => Kind::Empty,
    };
    let kinds = (0..schema.fields().len()).map(kind).collect();
    let header = schema.fields().iter().map(|field| trim(field.name()).to_owned()).collect();
    Ok((Top { name, header, kinds, indexed, ..Top::default() }, Rows { first, rest, height }))
}

impl Rows {
    pub fn first_numbers(&self, columns: &[usize], decimal: Decimal) -> Result<Matrix> {
        let rows = (TILE_CELLS / columns.len()).max(PREVIEW_ROWS / 2);
        let first = |batch: &RecordBatch, at| {
            as_numbers(batch.column(at), 0..rows.min(batch.num_rows()), decimal)
        };
        let column = |&at: &usize| self.first.as_ref().map_or(Vec::new(), |batch| first(batch, at));
        Matrix::try_from_columns(&Vec::from_iter(columns.iter().map(column)))
    }

    /// Gives all numbers, each written once, and hands `keep` the text of each batch.
    pub fn read(self, plan: &Plan, keep: Keep) -> Result<Vec<f64>> {
        let Plan { name, header, numbers: columns, progress, .. } = plan;
        let (width, decimal) = (columns.len(), plan.decimal.unwrap_or(Decimal::Point));
        plan.check_size(self.height)?;
        progress.stage("Reading", self.height);
        let mut numbers = memory::try_zeros(self.height * width)?;
        let (mut rest, mut rows_before) = (&mut numbers[..], 0);
        let tile_rows = (TILE_CELLS / header.len()).max(FEWEST_TILE_ROWS);
        let miscounted = || damaged(name, "it miscounts its rows");
        for batch in self.first.into_iter().map(Ok).chain(self.rest) {
            let batch = batch?;
            let text = |column: usize, rows: Range<usize>| {
                let fail = |error| damaged(name, format!("column '{}': {error}", header[column]));
                as_text(batch.column(column), rows).map_err(fail)
            };
            let cells = rest.split_off_mut(..batch.num_rows() * width).ok_or_else(miscounted)?;
            let tiles = cells.par_chunks_mut(tile_rows * width.max(1)).enumerate();
            let fault = tiles.find_map_first(|(tile, cells)| {
                let rows = tile * tile_rows..tile * tile_rows + cells.len() / width;
                let column = |&at: &usize| as_numbers(batch.column(at), rows.clone(), decimal);
                fill_from_columns(cells, &Vec::from_iter(columns.iter().map(column)), 0);
                let cell = vectorized!(simd => first_non_count(simd, cells))?;
                Some((rows.start + cell / width, columns[cell % width]))
            });
            if let Some((row, column)) = fault {
                let why = complaint(&text(column, row..row + 1)?[0], decimal);
                let (row, column) = (rows_before + row + 1, &header[column]);
                refuse!("{name}, row {row}, column '{column}': {why}");
            }
            keep(parallel::try_map(&plan.text, |&column| text(column, 0..batch.num_rows()))?)?;
            rows_before += batch.num_rows();
            progress.advance(batch.num_rows())?;
        }
        if rows_before == self.height { Ok(numbers) } else { Err(miscounted()) }
    }
}

/// On the way, it turns negative zeros into zeros.
#[simd]
fn first_non_count<S: Simd>(simd: S, cells: &mut [f64]) -> Option<usize> {
    cells.iter_mut().for_each(|number| *number += 0.0);
    let all = cells.iter().fold(true, |all, &number| all & is_count(number));
    if all { None } else { cells.iter().position(|&number| !is_count(number)) }
}

/// These rows as text, without spaces around it. Null is empty.
fn as_text(array: &ArrayRef, rows: Range<usize>) -> std::result::Result<Texts, ArrowError> {
    let mut array = array.slice(rows.start, rows.len());
    if array.data_type().is_floating() {
        // Widening by way of the shortest digits keeps 0.1 from becoming 0.10000000149.
        if *array.data_type() == DataType::Float32 {
            array = cast(&array, &DataType::Utf8)?;
        }
        // A column of subjects 1, 2, 3 turns into floats as soon as one is missing.
        let known = |number: f64| if number.is_nan() { String::new() } else { spell(number) };
        let numbers = as_numbers(&cast(&array, &DataType::Float64)?, 0..rows.len(), Decimal::Point);
        return Ok(numbers.into_iter().map(known).collect());
    }
    let cells = cast(&array, &DataType::Utf8View)?.as_string_view().clone();
    if cells.iter().all(|cell| cell.is_some_and(|cell| trim(cell).len() == cell.len())) {
        return Ok(Texts::new(cells));
    }
    Ok(cells.iter().map(|cell| trim(cell.unwrap_or_default())).collect())
}

/// A stored number as text.
pub fn spell(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-5..=1e16).contains(&number.abs());
    if is_plain { number.to_string() } else { format!("{number:e}") }
}

/// These rows as numbers, with NaN for whatever is none.
fn as_numbers(array: &ArrayRef, rows: Range<usize>, decimal: Decimal) -> Vec<f64> {
    let Some(mut numbers) = convert!(array, rows, f64) else {
        let parse = |cell: &str| decimal.parse(cell).unwrap_or(f64::NAN);
        let (part, all) = (array.slice(rows.start, rows.len()), 0..rows.len());
        let numbers = match array.data_type().is_numeric() {
            true => cast(&part, &DataType::Float64).map(|cast| as_numbers(&cast, all, decimal)),
            false => as_text(&part, all).map(|text| text.iter().map(parse).collect()),
        };
        return numbers.unwrap_or_else(|_| vec![f64::NAN; rows.len()]);
    };
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        let cells = numbers.iter_mut().zip(rows).filter(|(_, row)| nulls.is_null(*row));
        cells.for_each(|(cell, _)| *cell = f64::NAN);
    }
    numbers
}
