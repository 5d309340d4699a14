//! A Parquet file, whose columns are decoded in parallel.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Decimal128Array, RecordBatch};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::bytes::{damaged, guarded};
use super::frame::{self, Rows};
use super::layout::Top;
use crate::Result;
use crate::base::memory;
use crate::base::parallel;
use crate::io::limits;

const BATCH_CELLS: usize = 1 << 19;
/// Enough for a column's dictionary to be used many times while it is in the cache.
const FEWEST_BATCH_ROWS: usize = 8192;

pub fn open(name: String, mut file: File) -> Result<(Top, Rows)> {
    let size = guarded(&name, || file.metadata())?.len() as usize;
    limits::UNPACKED.check(&name, size)?;
    // Handles to one file share their position, so the readers share its bytes instead.
    let mut bytes = memory::try_with_capacity(size)?;
    let load = |options| guarded(&name, || ArrowReaderMetadata::load(&file, options));
    // Polars describes its 128-bit integers by a type that Arrow does not have.
    let (metadata, untyped) = match load(ArrowReaderOptions::new()) {
        Ok(metadata) => (metadata, false),
        Err(_) => (load(ArrowReaderOptions::new().with_skip_arrow_metadata(true))?, true),
    };
    let (schema, groups) = (metadata.schema().clone(), metadata.metadata().row_groups().iter());
    let height = groups.fold(0usize, |sum, group| sum.saturating_add(group.num_rows() as usize));
    let width = schema.fields().len().max(1);
    limits::CELLS.check(&name, height.saturating_mul(width))?;
    guarded(&name, || file.rewind().and_then(|()| file.read_to_end(&mut bytes)))?;
    let (bytes, band) = (Bytes::from(bytes), width.div_ceil(2 * rayon::current_num_threads()));
    let rows = (BATCH_CELLS / width).max(FEWEST_BATCH_ROWS);
    let reader = |first: usize| {
        guarded(&name, || {
            let columns = first..schema.fields().len().min(first + band);
            ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), metadata.clone())
                .with_projection(ProjectionMask::roots(metadata.parquet_schema(), columns))
                .with_batch_size(rows)
                .build()
        })
    };
    let mut readers: Vec<_> = (0..width).step_by(band).map(reader).collect::<Result<_>>()?;
    let (place, fields) = (name.clone(), schema.fields().clone());
    let mut next = move || {
        // The batch, and the pages that it is decoded from.
        memory::check_room::<[f64; 2]>(rows.min(height) * width)?;
        let bands =
            parallel::try_map(&mut readers, |band| guarded(&place, || band.next().transpose()))?;
        let columns = bands.iter().flatten().flat_map(RecordBatch::columns);
        let columns = columns
            .map(|column| wide_integers(column).filter(|_| untyped).unwrap_or(column.clone()));
        let columns = fields.iter().map(|field| field.name()).zip(columns);
        match bands.iter().flatten().count() {
            0 => Ok(None),
            given if given < bands.len() => Err(damaged(&place, "its columns differ in length")),
            _ => guarded(&place, || RecordBatch::try_from_iter(columns)).map(Some),
        }
    };
    let batches = Box::new(std::iter::from_fn(move || next().transpose()));
    let (top, rows) = frame::stream(name, schema, batches, height)?;
    Ok((Top { format: Some("a Parquet file"), ..top }, rows))
}

/// The numbers in a column of 16 bytes each, least first.
fn wide_integers(column: &ArrayRef) -> Option<ArrayRef> {
    let cells = column.as_fixed_size_binary_opt().filter(|cells| cells.value_length() == 16)?;
    let numbers = cells.iter().map(|cell| Some(i128::from_le_bytes(cell?.try_into().ok()?)));
    Some(Arc::new(Decimal128Array::from_iter(numbers).with_precision_and_scale(38, 0).ok()?))
}
