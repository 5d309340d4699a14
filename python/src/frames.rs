//! Tables across the boundary, by the Arrow PyCapsule interface.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};
use pyo3::prelude::*;
use pyo3_arrow::{PyChunkedArray, PyTable};
use rnadelta::cli::jobs::Input;
use rnadelta::io::{
    AnnData, Axis, CellMatrix, Frame, Labels, ReadOptions, Source, read_text_table, to_record_batch,
};
use rnadelta::{Error, Result, Table};

use crate::bridge::parse;

/// A table on its way out, as an object that `polars.DataFrame` takes.
pub struct Exported(pub Table);

impl<'py> IntoPyObject<'py> for Exported {
    type Target = PyTable;
    type Output = Bound<'py, PyTable>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let batch = to_record_batch(&self.0);
        let schema = batch.schema();
        Bound::new(py, PyTable::try_new(vec![batch], schema)?)
    }
}

/// A table on its way in, as `rnadelta._inputs` prepared it.
pub struct Given(pub Source);

impl<'py> FromPyObject<'_, 'py> for Given {
    type Error = PyErr;

    /// A table that exports an Arrow stream, an AnnData, or a list of paths.
    fn extract(input: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(if input.hasattr("__arrow_c_stream__")? {
            let (batches, schema) = input.extract::<PyTable>()?.into_inner();
            Source::Frame(Frame { schema, batches })
        } else if input.hasattr("layers")? {
            Source::AnnData(Arc::new(AnnDataParts(input.to_owned().unbind())))
        } else {
            Source::Paths(input.extract()?)
        }))
    }
}

impl Given {
    pub fn read(&self) -> Result<Table> {
        read_text_table(&self.0)
    }
}

/// What `rnadelta._bridge.study` prepared: counts, perhaps a sheet, and how to read them.
pub struct StudyInput(pub Input);

impl<'py> FromPyObject<'_, 'py> for StudyInput {
    type Error = PyErr;

    fn extract(input: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (Given(counts), others, reading): (_, [Option<Given>; 6], String) = input.extract()?;
        let [samples, tx2gene, effective_lengths, annotation, barcodes, variability] =
            others.map(|other| other.map(|given| given.0));
        let reading = ReadOptions {
            tx2gene,
            effective_lengths,
            annotation,
            barcodes,
            variability,
            ..parse(&reading)?
        };
        Ok(Self(Input { counts, samples, reading }))
    }
}

/// A `rnadelta._cells.Parts`, which gives each part of an AnnData when reading asks for it.
struct AnnDataParts(Py<PyAny>);

impl AnnDataParts {
    fn ask<T>(&self, question: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| question(self.0.bind(py))).map_err(|error| {
            Error::Input(format!("cannot read the AnnData object: {error}").into())
        })
    }
}

/// The numbers of a Polars series that wraps a NumPy array, without a copy.
fn array(series: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let (mut chunks, field) = series.extract::<PyChunkedArray>()?.into_inner();
    Ok(chunks.pop().unwrap_or_else(|| arrow_array::new_empty_array(field.data_type())))
}

impl AnnData for AnnDataParts {
    fn layers(&self) -> Result<Vec<String>> {
        self.ask(|parts| parts.call_method0("layers")?.extract())
    }

    fn matrix(&self, layer: &str) -> Result<CellMatrix> {
        let stored: Option<(PathBuf, String)> =
            self.ask(|parts| parts.call_method1("stored", (layer,))?.extract())?;
        if let Some((file, place)) = stored {
            return CellMatrix::from_file(&file, &place);
        }
        let (shape, by_gene, arrays) = self.ask(|parts| {
            let (shape, by_gene, arrays): (_, _, Vec<Bound<PyAny>>) =
                parts.call_method1("matrix", (layer,))?.extract()?;
            Ok((shape, by_gene, arrays.iter().map(array).collect::<PyResult<Vec<_>>>()?))
        })?;
        CellMatrix::from_arrays(
            shape,
            by_gene,
            arrays[0].clone(),
            arrays[1..].to_vec().try_into().ok(),
        )
    }

    fn columns(&self, axis: Axis) -> Result<Vec<String>> {
        self.ask(|parts| parts.call_method1("columns", (axis as usize,))?.extract())
    }

    fn column(&self, axis: Axis, index: usize) -> Result<Labels> {
        self.ask(|parts| {
            let (values, levels): (Bound<PyAny>, _) =
                parts.call_method1("column", (axis as usize, index))?.extract()?;
            let values = array(&values)?;
            Ok(match levels {
                Some(levels) => Labels::Coded {
                    codes: values.as_primitive::<Int32Type>().values().to_vec(),
                    levels,
                },
                None => Labels::Numbers(values.as_primitive::<Float64Type>().values().to_vec()),
            })
        })
    }
}
