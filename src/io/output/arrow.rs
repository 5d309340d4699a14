//! Hands tables to Arrow.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, RecordBatchOptions,
};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_schema::{Field, Schema};
use rayon::prelude::*;

use crate::base::memory;
use crate::{Column, Matrix, Result, Table, Texts};

/// A matrix is turned in tiles of this many rows and columns, which stay in the fastest cache.
const TILE: [usize; 2] = [128, 24];

/// The table in Arrow's layout, with NaN as null.
pub fn to_record_batch(table: &Table) -> RecordBatch {
    let column = |(name, column): &(String, Column)| {
        let array = to_array(column);
        (Field::new(name, array.data_type().clone(), true), array)
    };
    let (fields, arrays): (Vec<_>, _) = table.columns().iter().map(column).unzip();
    let height = RecordBatchOptions::new().with_row_count(Some(table.height()));
    RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &height)
        .expect("a table's columns have one height")
}

/// The ids, the annotation, and one column of `values` for each sample.
pub fn counts_table(
    genes: &Texts,
    annotation: &Table,
    samples: &[String],
    values: &Matrix,
) -> Result<Table> {
    let mut table = Table::default().with("gene_id", genes.clone());
    for (name, column) in annotation.columns() {
        let taken = name == "gene_id" || samples.contains(name);
        table.push(if taken { format!("{name}_input") } else { name.clone() }, column.clone());
    }
    let (height, width) = (values.height(), values.width());
    let mut turned = memory::try_zeros(height * width)?;
    turned.par_chunks_mut(TILE[1] * height.max(1)).enumerate().for_each(|(band, columns)| {
        for (tile, rows) in values.values().chunks(TILE[0] * width).enumerate() {
            for (sample, column) in (band * TILE[1]..).zip(columns.chunks_mut(height)) {
                let cells = column[tile * TILE[0]..].iter_mut().zip(rows.chunks_exact(width));
                cells.for_each(|(cell, row)| *cell = row[sample]);
            }
        }
    });
    let turned = ScalarBuffer::from(turned);
    for (sample, name) in samples.iter().enumerate() {
        table.push(name, Column::Number(turned.slice(sample * height, height)));
    }
    Ok(table)
}

fn to_array(column: &Column) -> ArrayRef {
    match column {
        Column::Text(cells) => Arc::new(cells.array().clone()),
        Column::Number(cells) => {
            let has_gaps = cells.iter().fold(false, |any, cell| any | cell.is_nan());
            let present = || BooleanBuffer::collect_bool(cells.len(), |row| !cells[row].is_nan());
            Arc::new(Float64Array::new(cells.clone(), has_gaps.then(|| present().into())))
        }
        Column::Integer(cells) => Arc::new(Int64Array::from(cells.clone())),
        Column::Flag(cells) => Arc::new(BooleanArray::from(cells.clone())),
    }
}
