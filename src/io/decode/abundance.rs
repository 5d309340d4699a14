//! kallisto's `abundance.h5`, as the table that its `abundance.tsv` would be.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringViewArray};

use super::bytes::damaged;
use super::hdf5::Hdf5;
use super::source::Frame;
use crate::Result;

/// Nothing for any other file.
pub fn open(path: &Path) -> Result<Option<Frame>> {
    let is_named = path.extension().is_some_and(|ending| ending == "h5");
    let file = is_named.then(|| Hdf5::open(path)).transpose()?;
    let Some(file) = file.filter(|file| file.has("est_counts")) else { return Ok(None) };
    let (counts, lengths) = (file.floats("est_counts")?, file.floats("aux/eff_lengths")?);
    let rates =
        || counts.iter().zip(&lengths).map(|(count, length)| count / length.max(f64::MIN_POSITIVE));
    let scale = 1e6 / rates().sum::<f64>().max(1e-9);
    let numbers = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
    let ids = StringViewArray::from_iter_values(file.texts("aux/ids")?);
    let batch = RecordBatch::try_from_iter([
        ("target_id", Arc::new(ids) as ArrayRef),
        ("tpm", numbers(rates().map(|rate| rate * scale).collect())),
        ("eff_length", numbers(lengths)),
        ("est_counts", numbers(counts)),
    ]);
    Ok(Some(batch.map_err(|error| damaged(&file.name, error))?.into()))
}
