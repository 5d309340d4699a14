//! A table in Arrow's layout, from memory or from a file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Float64Type, Int32Type, Int64Type, UInt32Type};
use arrow_array::{Array, ArrayRef, RecordBatch, StringViewArray};
use arrow_cast::cast;
use arrow_schema::{DataType, SchemaRef};

use super::layout::Top;
use super::pandas::Index;
use super::plan::{Chunk, Head, Kind, damaged};
use super::records::trim;
use super::source::Frame;
use crate::base::error::refuse;
use crate::base::memory;
use crate::io::limits;
use crate::io::stream::in_order;
use crate::math::lanes::*;
use crate::study::Decimal;
use crate::study::numbers::{complaint, is_count};
use crate::{Result, Texts};

const PIECE_CELLS: usize = 1 << 15;
const FEWEST_PIECE_ROWS: usize = 256;
const PREVIEW_ROWS: usize = 100;

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The rows of an Arrow table that have yet to be converted.
pub struct Rows {
    first: Option<RecordBatch>,
    rest: Batches,
    height: usize,
    pub from_parquet: bool,
}

pub fn open(name: &str, frame: &Frame) -> Result<(Top, Rows)> {
    let height = frame.batches.iter().map(RecordBatch::num_rows).sum();
    let batches: Vec<_> =
        frame.batches.iter().filter(|batch| batch.num_rows() > 0).cloned().map(Ok).collect();
    input(name.to_owned(), frame.schema.clone(), Box::new(batches.into_iter()), height, false)
}

fn piece_rows(width: usize) -> usize {
    (PIECE_CELLS / width.max(1)).max(FEWEST_PIECE_ROWS)
}

pub fn input(
    name: String,
    mut schema: SchemaRef,
    mut rest: Batches,
    height: usize,
    from_parquet: bool,
) -> Result<(Top, Rows)> {
    limits::COLUMNS.check(&name, schema.fields().len())?;
    if schema.fields().is_empty() {
        refuse!("{name} is empty: it has no columns");
    }
    let (mut first, mut indexed) = (rest.next().transpose()?, false);
    if let Some(batch) = &mut first
        && let Some(index) = Index::find(&schema, batch, height)
    {
        *batch = index.arrange(batch, 0);
        (schema, indexed) = (batch.schema(), index.named);
        let mut rows = batch.num_rows();
        rest = Box::new(rest.map(move |batch| {
            let batch = index.arrange(&batch?, rows);
            rows += batch.num_rows();
            Ok(batch)
        }));
    }
    let kind = |column: usize| match &first {
        _ if schema.field(column).data_type().is_numeric() => Kind::Number,
        _ if schema.field(column).data_type().is_nested() => Kind::Ignored,
        Some(batch) => {
            match as_text(&batch.column(column).slice(0, batch.num_rows().min(PREVIEW_ROWS))) {
                Ok(cells) => Kind::of(cells.iter().map(|cell| trim(cell.unwrap_or_default()))),
                Err(_) => Kind::Ignored,
            }
        }
        None => Kind::Empty,
    };
    let kinds = (0..schema.fields().len()).map(kind).collect();
    let header = schema.fields().iter().map(|field| trim(field.name()).to_owned()).collect();
    let top = Top { name, header, kinds, indexed, ..Top::default() };
    Ok((top, Rows { first, rest, height, from_parquet }))
}

/// Some rows of a batch.
struct Piece {
    batch: Arc<RecordBatch>,
    rows: Range<usize>,
    rows_before: usize,
}

impl Rows {
    /// The first rows of these columns, row after row.
    pub fn first_numbers(&self, columns: &[usize], decimal: Decimal) -> Vec<f64> {
        let Some(batch) = &self.first else { return Vec::new() };
        let rows = 0..batch.num_rows().min((PIECE_CELLS / columns.len()).max(PREVIEW_ROWS / 2));
        let mut cells = vec![0.0; rows.len() * columns.len()];
        copy_rows(batch, rows, columns, decimal, &mut cells);
        cells
    }

    pub fn scan<T: Send>(
        self,
        head: Head,
        map: impl Fn(Chunk) -> T + Sync,
        fold: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let convert = |piece: Piece| {
            let mut numbers = vec![0.0; piece.rows.len() * head.plan.numbers.len()];
            head.numbers(&piece, &mut numbers)?;
            let text = head.text(&piece.batch, piece.rows.clone())?;
            Ok(map(Chunk { rows: piece.rows.len(), text, numbers }))
        };
        in_order(self.pieces(head)?, convert, fold)
    }

    /// Gives all numbers, each written once, and hands `keep` the text of each batch.
    pub fn load(
        self,
        head: Head,
        keep: impl FnMut(Vec<Texts>) -> Result<()> + Send,
    ) -> Result<Vec<f64>> {
        let (Head { name, plan, .. }, height) = (head, self.height);
        let mut pieces = self.pieces(head)?;
        let mut numbers = memory::try_zeros(height * plan.numbers.len())?;
        let (mut rest, miscounted) = (&mut numbers[..], || damaged(name, &"it miscounts its rows"));
        let next = || {
            let Some(piece) = pieces()? else { return Ok(None) };
            let cells = rest.split_off_mut(..piece.rows.len() * plan.numbers.len());
            Ok(Some((piece, cells.ok_or_else(miscounted)?)))
        };
        let convert = |(piece, cells): (Piece, &mut [f64])| {
            head.numbers(&piece, cells)?;
            match piece.rows.start {
                0 => head.text(&piece.batch, 0..piece.batch.num_rows()),
                _ => Ok(Vec::new()),
            }
        };
        in_order(next, convert, keep)?;
        if rest.is_empty() { Ok(numbers) } else { Err(miscounted()) }
    }

    fn pieces(mut self, head: Head) -> Result<impl FnMut() -> Result<Option<Piece>> + Send> {
        let Head { header, progress, .. } = head;
        head.check_size(self.height)?;
        progress.stage("Reading", self.height);
        let (mut batch, mut start, mut rows_before) = (self.first.take().map(Arc::new), 0, 0);
        Ok(move || {
            while batch.as_ref().is_some_and(|batch| start == batch.num_rows()) {
                (batch, start) = (self.rest.next().transpose()?.map(Into::into), 0);
            }
            let Some(batch) = batch.clone() else { return Ok(None) };
            let rows = piece_rows(header.len()).min(batch.num_rows() - start);
            let piece = Piece { batch, rows: start..start + rows, rows_before };
            (start, rows_before) = (start + rows, rows_before + rows);
            progress.advance(rows).map(|()| Some(piece))
        })
    }
}

impl Head<'_> {
    /// Writes the counts of a piece row after row.
    fn numbers(self, piece: &Piece, cells: &mut [f64]) -> Result<()> {
        let (columns, decimal) = (&self.plan.numbers, self.plan.decimal.unwrap_or(Decimal::Point));
        copy_rows(&piece.batch, piece.rows.clone(), columns, decimal, cells);
        let Some(at) = vectorized!(simd => first_non_count(simd, cells)) else { return Ok(()) };
        let (row, column) = (at / columns.len(), columns[at % columns.len()]);
        let place = piece.rows.start + row;
        let why = complaint(&self.column(&piece.batch, column, place..place + 1)?[0], decimal);
        let (name, row, column) = (self.name, piece.rows_before + row + 1, &self.header[column]);
        refuse!("{name}, row {row}, column '{column}': {why}")
    }

    fn text(self, batch: &RecordBatch, rows: Range<usize>) -> Result<Vec<Texts>> {
        self.plan.text.iter().map(|&column| self.column(batch, column, rows.clone())).collect()
    }

    fn column(self, batch: &RecordBatch, column: usize, rows: Range<usize>) -> Result<Texts> {
        let array =
            as_text(&batch.column(column).slice(rows.start, rows.len())).map_err(|error| {
                damaged(&format!("column '{}' of {}", self.header[column], self.name), &error)
            })?;
        if array.iter().all(|cell| cell.is_some_and(|cell| trim(cell).len() == cell.len())) {
            return Ok(Texts::new(array));
        }
        Ok(array.iter().map(|cell| trim(cell.unwrap_or_default())).collect())
    }
}

#[simd]
fn first_non_count<S: Simd>(simd: S, cells: &[f64]) -> Option<usize> {
    let all = cells.iter().fold(true, |all, &number| all & is_count(number));
    if all { None } else { cells.iter().position(|&number| !is_count(number)) }
}

fn as_text(array: &ArrayRef) -> std::result::Result<StringViewArray, arrow_schema::ArrowError> {
    if array.data_type().is_floating() {
        // A column of subjects 1, 2, 3 turns into floats as soon as one is missing.
        // Widening by way of the shortest digits keeps 0.1 from becoming 0.10000000149.
        let numbers = match array.data_type() {
            DataType::Float32 => cast(&cast(array, &DataType::Utf8)?, &DataType::Float64)?,
            _ => cast(array, &DataType::Float64)?,
        };
        return Ok(numbers
            .as_primitive::<Float64Type>()
            .iter()
            .map(|number| number.filter(|number| !number.is_nan()).map(spell))
            .collect());
    }
    Ok(cast(array, &DataType::Utf8View)?.as_string_view().clone())
}

/// A stored number as text.
pub fn spell(number: f64) -> String {
    if number.abs() < 1e-5 && number != 0.0 || number.abs() > 1e16 {
        format!("{number:e}")
    } else {
        number.to_string()
    }
}

fn copy_rows(
    batch: &RecordBatch,
    rows: Range<usize>,
    columns: &[usize],
    decimal: Decimal,
    cells: &mut [f64],
) {
    for (slot, &column) in columns.iter().enumerate() {
        let own = cells.chunks_exact_mut(columns.len()).map(|row| &mut row[slot]);
        copy_numbers(&batch.column(column).slice(rows.start, rows.len()), decimal, own);
    }
}

/// Leaves NaN for whatever is not a number.
fn copy_numbers<'a>(array: &ArrayRef, decimal: Decimal, cells: impl Iterator<Item = &'a mut f64>) {
    fn copy<'a, T: ArrowPrimitiveType>(
        array: &ArrayRef,
        cells: impl Iterator<Item = &'a mut f64>,
        convert: impl Fn(T::Native) -> f64,
    ) {
        let array = array.as_primitive::<T>();
        if array.null_count() == 0 {
            cells.zip(array.values()).for_each(|(cell, &value)| *cell = convert(value));
        } else {
            cells.zip(array).for_each(|(cell, value)| *cell = value.map_or(f64::NAN, &convert));
        }
    }
    match array.data_type() {
        DataType::Int64 => copy::<Int64Type>(array, cells, |value| value as f64),
        DataType::Int32 => copy::<Int32Type>(array, cells, f64::from),
        DataType::UInt32 => copy::<UInt32Type>(array, cells, f64::from),
        DataType::Float64 => copy::<Float64Type>(array, cells, |value| value + 0.0),
        other if other.is_numeric() => match cast(array, &DataType::Float64) {
            Ok(numbers) => copy::<Float64Type>(&numbers, cells, |value| value + 0.0),
            Err(_) => cells.for_each(|cell| *cell = f64::NAN),
        },
        _ => match as_text(array) {
            Ok(text) => cells.zip(&text).for_each(|(cell, text)| {
                *cell = text.and_then(|text| decimal.parse(trim(text))).unwrap_or(f64::NAN)
            }),
            Err(_) => cells.for_each(|cell| *cell = f64::NAN),
        },
    }
}
