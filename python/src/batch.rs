//! Many comparisons in one call.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::batch;
use rnadelta::analysis::options::Options;
use rnadelta::cli::{self, batch::BatchOptions};
use rnadelta::present::report::Analysis;

use crate::bridge::{self, StudyInput, run};
use crate::compare::Comparison;
use crate::frames::{export, source, write_with};

type Labels = Vec<String>;
type Parts = (Vec<String>, Vec<(Labels, Comparison)>, Vec<(Labels, String)>);

/// Finished comparisons, and those that could not be made.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Batch(pub batch::Batch);

#[pymethods]
impl Batch {
    #[new]
    fn new(
        keys: Vec<String>,
        results: Vec<(Labels, Py<Comparison>)>,
        failures: Vec<(Labels, String)>,
    ) -> Self {
        let results =
            results.into_iter().map(|(labels, result)| (labels, result.get().0.clone())).collect();
        Self(batch::Batch { keys, results, failures, files: Vec::new() })
    }

    fn __getnewargs__(&self) -> Parts {
        let results = self
            .0
            .results
            .iter()
            .map(|(labels, result)| (labels.clone(), Comparison(result.clone())));
        (self.0.keys.clone(), results.collect(), self.failures())
    }

    fn labels(&self) -> Vec<Labels> {
        self.0.results.iter().map(|(labels, _)| labels.clone()).collect()
    }

    fn result(&self, index: usize) -> Option<Comparison> {
        self.0.results.get(index).map(|(_, result)| Comparison(result.clone()))
    }

    fn failures(&self) -> Vec<(Labels, String)> {
        self.0.failures.clone()
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        export(py, &run(py, None, |_| Ok(self.0.table()))?)
    }

    fn summary(&self) -> String {
        self.0.summary()
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    fn write(&self, py: Python, path: PathBuf, threads: Option<i64>) -> PyResult<()> {
        run(py, threads, |_| {
            write_with(&path, &self.0.files, |outputs| {
                Analysis::of_batch(&self.0).stage_table(outputs, Some(&path))
            })
        })
    }
}

#[pyfunction]
pub fn compare_many(
    py: Python,
    mut study: StudyInput,
    by: Vec<String>,
    contrasts: Option<Bound<PyAny>>,
    each_target: bool,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Batch> {
    let options: Options = bridge::options(options)?;
    study.prepare_for(&options);
    let contrasts = contrasts.as_ref().map(source).transpose()?;
    let which = BatchOptions { by, contrasts, each_target };
    run(py, threads, |progress| cli::batch::compare_many(study.parts(), &which, &options, progress))
        .map(Batch)
}

crate::bridge::exports!(classes: [Batch], functions: [compare_many]);
