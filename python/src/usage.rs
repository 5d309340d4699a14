//! Tests of the usage of transcripts and exons.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::usage;

use crate::batch::Which;
use crate::bridge::{exception, html, parse, run, spoken, summary, write, write_page};
use crate::frames::{Exported, StudyInput};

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

    fn table(&self, py: Python, transcripts: bool) -> PyResult<Exported> {
        let name = if transcripts { usage::TRANSCRIPTS } else { usage::GENES };
        run(py, None, |_| Ok(Exported(self.0.table(name))))
    }

    fn summary(&self) -> String {
        summary(&self.0.summary())
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }

    fn html(&self) -> String {
        html(self.0.digest())
    }

    fn draw(&self, py: Python, gene: Option<&str>, comparison: Option<&str>) -> PyResult<String> {
        run(py, None, |_| Ok(self.0.draw(gene, comparison)?.to_json()))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |_| {
            write(&path, &self.0.0.files, |outputs| self.0.stage_table(outputs, Some(&path)))
        })
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| write_page(&path, &self.0.0.files, || self.0.report(progress)))
    }

    fn write_figures(&self, py: Python, folder: PathBuf, options: &str) -> PyResult<()> {
        let options = parse(options)?;
        run(py, None, |_| {
            write(&folder, &[], |outputs| self.0.stage_figures(&folder, &options, outputs))
        })
    }
}

#[pyfunction]
pub fn find_usage(
    py: Python,
    study: StudyInput,
    options: &str,
    which: Which,
    threads: Option<i64>,
) -> PyResult<Usage> {
    let options = parse(options)?;
    run(py, threads, |progress| study.0.usage(&which.into(), &options, progress).map(Usage))
}
