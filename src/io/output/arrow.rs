//! Hands tables to Arrow.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::Schema;

use crate::{Column, Matrix, Result, Table, Texts};

/// The table in Arrow's layout, with NaN as null.
pub fn to_record_batch(table: &Table) -> RecordBatch {
    let columns = table.columns().iter().map(|(name, column)| (name, to_array(column), true));
    let without_columns = |_| RecordBatch::new_empty(Schema::empty().into());
    RecordBatch::try_from_iter_with_nullable(columns).unwrap_or_else(without_columns)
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
    Ok(table.with_numbers(samples, values.try_columns()?))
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
