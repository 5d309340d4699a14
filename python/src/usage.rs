//! Tests of the usage of transcripts and exons.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::options::Options;
use rnadelta::analysis::usage;
use rnadelta::cli::batch::BatchOptions;
use rnadelta::io::Outputs;
use rnadelta::present::plot::FigureOptions;

use crate::bridge::{self, StudyInput, exception, run};
use crate::frames::{export, source, write_with};

/// A finished test of usage, or many.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Usage(usage::Usage);

#[pymethods]
impl Usage {
    #[new]
    fn new(stored: &[u8]) -> PyResult<Self> {
        usage::Usage::from_bytes(stored).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self, py: Python) -> (Vec<u8>,) {
        (py.detach(|| self.0.to_bytes()),)
    }

    fn table<'py>(&self, py: Python<'py>, transcripts: bool) -> PyResult<Bound<'py, PyAny>> {
        let name = if transcripts { usage::TRANSCRIPTS } else { usage::GENES };
        export(py, &run(py, None, |_| Ok(self.0.table(name)))?)
    }

    fn summary(&self) -> String {
        self.0.summary()
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    fn html(&self) -> String {
        self.0.html()
    }

    fn draw(&self, py: Python, gene: Option<&str>, comparison: Option<&str>) -> PyResult<String> {
        run(py, None, |_| Ok(self.0.draw(gene, comparison)?.to_json()))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let stage = |outputs: &mut Outputs| self.0.stage(outputs, Some(&path));
        run(py, None, |_| write_with(&path, &self.0.0.files, stage))
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| {
            crate::findings::write(&path, &self.0.0.files, || self.0.report(progress))
        })
    }

    fn write_figures(&self, py: Python, folder: PathBuf, options: &str) -> PyResult<()> {
        let options: FigureOptions = bridge::options(options)?;
        let stage = |outputs: &mut Outputs| self.0.stage_figures(&folder, &options, outputs);
        run(py, None, |_| write_with(&folder, &[], stage))
    }
}

#[pyfunction]
pub fn find_usage(
    py: Python,
    study: StudyInput,
    by: Vec<String>,
    contrasts: Option<Bound<PyAny>>,
    each_target: bool,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Usage> {
    let options: Options = bridge::options(options)?;
    let which =
        BatchOptions { by, contrasts: contrasts.as_ref().map(source).transpose()?, each_target };
    run(py, threads, |progress| {
        rnadelta::cli::usage::find_usage(study.parts(), &which, &options, progress)
    })
    .map(Usage)
}

crate::bridge::exports!(classes: [Usage], functions: [find_usage]);
