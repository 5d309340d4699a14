//! The index of a table that pandas saved, which Parquet and Arrow keep last or only describe.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, Schema};
use serde::Deserialize;

/// Row numbers this many times the number of rows are more likely gene ids than a filter's remains.
const FILTERED: usize = 100;

#[derive(Deserialize)]
struct Metadata {
    index_columns: Vec<Level>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Level {
    Stored(String),
    Range { name: Option<String>, start: i64, step: i64 },
}

/// How to put the index first.
pub struct Index {
    range: Option<(String, i64, i64)>,
    /// The stored columns in their new order, with their names.
    columns: Vec<(String, usize)>,
    /// Whether the index has a name, and so was meant as the ids.
    pub named: bool,
}

impl Index {
    /// The index, if pandas wrote this table. One that only numbers the rows is left out.
    pub fn find(schema: &Schema, first: &RecordBatch, height: usize) -> Option<Self> {
        let metadata: Metadata = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
        let (mut range, mut levels) = (None, Vec::new());
        for level in metadata.index_columns {
            match level {
                Level::Stored(name) => levels.push(schema.index_of(&name).ok()?),
                Level::Range { name, start, step } => {
                    range = Some((name.unwrap_or_default(), start, step))
                }
            }
        }
        let others = (0..schema.fields().len()).filter(|column| !levels.contains(column));
        let named = |column: usize| {
            let name = schema.field(column).name();
            (if name.starts_with("__index_level_") { String::new() } else { name.clone() }, column)
        };
        let columns: Vec<_> = levels.iter().copied().chain(others).map(named).collect();
        let mut index = Self { range, columns, named: false };
        let arranged = index.arrange(first, 0);
        index.named = !arranged.schema().field(0).name().is_empty();
        if let [ids, next, ..] = arranged.columns()
            && !index.named
            && ids.data_type().is_integer()
        {
            let ids = cast(ids, &DataType::Int64).ok()?;
            let largest = *ids.as_primitive::<Int64Type>().values().iter().max()? as usize;
            let rows = if next.data_type().is_numeric() {
                height
            } else {
                height.saturating_mul(FILTERED)
            };
            if largest < rows && index.range.take().is_none() {
                index.columns.remove(0);
            }
        }
        Some(index)
    }

    /// A batch with the index first.
    pub fn arrange(&self, batch: &RecordBatch, rows_before: usize) -> RecordBatch {
        let range = self.range.iter().map(|(name, start, step)| {
            let rows = rows_before..rows_before + batch.num_rows();
            let ids = rows.map(|row| start.wrapping_add(step.wrapping_mul(row as i64)));
            (name, Arc::new(Int64Array::from_iter_values(ids)) as ArrayRef)
        });
        let stored =
            self.columns.iter().map(|(name, column)| (name, batch.column(*column).clone()));
        RecordBatch::try_from_iter(range.chain(stored)).expect("the columns are of one height")
    }
}
