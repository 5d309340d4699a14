//! Tables across the boundary, by the Arrow PyCapsule interface.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{ArrayRef, RecordBatch};
use pyo3::prelude::*;
use pyo3_arrow::{PyChunkedArray, PyTable};
use rnadelta::base::runtime::Progress;
use rnadelta::io::{
    AnnData, Axis, CellMatrix, Frame, Labels, Outputs, ReadOptions, Source, counts_table,
    read_study, to_record_batch,
};
use rnadelta::study::{Counts, Study};
use rnadelta::{Error, Result, Table};

use crate::bridge::{options, run};

pub type Exported<'py> = Bound<'py, PyAny>;

/// What `rnadelta._inputs` prepared: a list of paths, an AnnData, or a table that exports an Arrow stream.
pub fn source(input: &Bound<PyAny>) -> PyResult<Source> {
    if input.hasattr("__arrow_c_stream__")? {
        let (batches, schema) = input.extract::<PyTable>()?.into_inner();
        return Ok(Source::Frame(Frame { schema, batches }));
    }
    if input.hasattr("layers")? {
        return Ok(Source::AnnData(Arc::new(AnnDataParts(input.clone().unbind()))));
    }
    Ok(Source::Paths(input.extract()?))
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

/// An object that `polars.DataFrame` takes.
pub fn export<'py>(py: Python<'py>, table: &Table) -> PyResult<Exported<'py>> {
    export_batches(py, vec![to_record_batch(table)])
}

/// The same for a table in one or more pieces.
pub fn export_batches(py: Python<'_>, batches: Vec<RecordBatch>) -> PyResult<Exported<'_>> {
    let schema = batches[0].schema();
    Ok(Bound::new(py, PyTable::try_new(batches, schema)?)?.into_any())
}

/// Writes what `stage` puts at the path, but not over the files that it came from.
pub fn write_with(
    path: &Path,
    inputs: &[PathBuf],
    stage: impl FnOnce(&mut Outputs) -> Result<()>,
) -> Result<()> {
    Outputs::protect(&[path], inputs)?;
    let mut outputs = Outputs::new();
    stage(&mut outputs)?;
    outputs.commit()
}

/// What `rnadelta._bridge.study` prepared: counts, perhaps a sheet, and how to read them.
pub struct StudyInput {
    counts: Source,
    samples: Option<Source>,
    pub reading: ReadOptions,
}

impl<'py> FromPyObject<'_, 'py> for StudyInput {
    type Error = PyErr;

    fn extract(input: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (counts, others, reading): (Bound<PyAny>, [Option<Bound<PyAny>>; 6], String) =
            input.extract()?;
        let [samples, tx2gene, lengths, annotation, barcodes, variability] =
            others.map(|other| other.as_ref().map(source).transpose());
        let reading = ReadOptions {
            tx2gene: tx2gene?,
            effective_lengths: lengths?,
            annotation: annotation?,
            barcodes: barcodes?,
            variability: variability?,
            ..options(&reading)?
        };
        Ok(Self { counts: source(&counts)?, samples: samples?, reading })
    }
}

impl StudyInput {
    pub fn parts(&self) -> (&Source, Option<&Source>, &ReadOptions) {
        (&self.counts, self.samples.as_ref(), &self.reading)
    }

    pub fn read(&self, progress: &Progress) -> Result<Study> {
        read_study(&self.counts, self.samples.as_ref(), &self.reading, progress)
    }
}

/// The counts, the sheet and perhaps the lengths, with the notes.
#[pyfunction]
pub fn read_counts(
    py: Python<'_>,
    study: StudyInput,
    threads: Option<i64>,
) -> PyResult<(Vec<Exported<'_>>, Vec<String>)> {
    let (tables, notes) = run(py, threads, |progress| {
        let study = study.read(progress)?;
        let Counts { genes, samples, values, annotation, lengths } = &study.counts;
        let mut tables =
            vec![counts_table(genes, annotation, samples, values)?, study.sheet.to_table()];
        for lengths in lengths.iter() {
            tables.push(counts_table(genes, &Table::default(), samples, lengths)?);
        }
        Ok((tables, study.remarks()))
    })?;
    Ok((tables.iter().map(|table| export(py, table)).collect::<PyResult<_>>()?, notes))
}

crate::bridge::exports!(classes: [], functions: [read_counts]);
