//! The index of a table that pandas saved, which Parquet and Arrow keep last or only describe.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, Schema};
use serde::Deserialize;

use super::source::Batches;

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
    Range(Range),
}

#[derive(Deserialize)]
struct Range {
    name: Option<String>,
    start: i64,
    step: i64,
}

/// The rows with their index first if pandas wrote them, and whether that has a name, and so was
/// meant as the ids.
pub fn index_first(schema: &Schema, batches: Batches, height: usize) -> (Batches, bool) {
    let (mut batches, mut rows) = (batches.peekable(), 0);
    let first = batches.peek().and_then(|batch| batch.as_ref().ok());
    let Some(index) = first.and_then(|first| Index::find(schema, first, height)) else {
        return (Box::new(batches), false);
    };
    let named = index.named;
    let arrange = move |batch: crate::Result<RecordBatch>| {
        Ok(index.arrange(&batch?, rows)).inspect(|batch| rows += batch.num_rows())
    };
    (Box::new(batches.map(arrange)), named)
}

struct Index {
    range: Option<Range>,
    /// The stored columns in their new order, with their names.
    columns: Vec<(String, usize)>,
    named: bool,
}

impl Index {
    /// One that only numbers the rows is left out.
    fn find(schema: &Schema, first: &RecordBatch, height: usize) -> Option<Self> {
        let metadata: Metadata = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
        let (mut range, mut levels) = (None, Vec::new());
        for level in metadata.index_columns {
            match level {
                Level::Stored(name) => levels.push(schema.index_of(&name).ok()?),
                Level::Range(numbers) => range = Some(numbers),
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
            let rows =
                height.saturating_mul(if next.data_type().is_numeric() { 1 } else { FILTERED });
            if largest < rows && index.range.take().is_none() {
                index.columns.remove(0);
            }
        }
        Some(index)
    }

    fn arrange(&self, batch: &RecordBatch, rows_before: usize) -> RecordBatch {
        let range = self.range.iter().map(|Range { name, start, step }| {
            let rows = rows_before..rows_before + batch.num_rows();
            let ids = rows.map(|row| start.wrapping_add(step.wrapping_mul(row as i64)));
            (name.as_deref().unwrap_or(""), Arc::new(Int64Array::from_iter_values(ids)) as ArrayRef)
        });
        let stored =
            self.columns.iter().map(|(name, column)| (&**name, batch.column(*column).clone()));
        RecordBatch::try_from_iter(range.chain(stored)).expect("the columns are of one height")
    }
}
