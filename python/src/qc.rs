//! Sample checks and power.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::power::PowerOptions;
use rnadelta::analysis::qc::QcOptions;
use rnadelta::cli::batch::check_samples;

use crate::bridge::{self, StudyInput, exception, run};
use crate::findings::write;
use crate::frames::{Exported, export};

/// The state of a study's samples.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Qc(rnadelta::analysis::qc::Qc);

#[pymethods]
impl Qc {
    /// Unpickles one.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Stored::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Exported<'py>> {
        export(py, &self.0.table)
    }

    fn variation<'py>(&self, py: Python<'py>) -> PyResult<Exported<'py>> {
        export(py, &self.0.variation)
    }

    /// All notes, and those that are warnings.
    fn notes(&self) -> (Vec<String>, Vec<String>) {
        (self.0.notes.clone(), self.0.warnings.clone())
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    /// Each group's labels and checks.
    fn parts(&self) -> Vec<(Vec<String>, Self)> {
        let part = |(labels, part): &(Vec<String>, rnadelta::analysis::qc::Qc)| {
            (
                labels.clone(),
                Self(rnadelta::analysis::qc::Qc { files: self.0.files.clone(), ..part.clone() }),
            )
        };
        self.0.parts.iter().map(part).collect()
    }

    fn plot(&self, py: Python, name: &str, color: Option<&str>) -> PyResult<String> {
        let plot = bridge::options(&serde_json::json!(name).to_string())?;
        run(py, None, |_| Ok(self.0.plot(plot, color)?.to_json()))
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| write(&path, &self.0.files, || self.0.report(progress)))
    }
}

/// What studies of each size would find.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Power(rnadelta::analysis::power::Power);

#[pymethods]
impl Power {
    /// Unpickles one.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Stored::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Exported<'py>> {
        export(py, &self.0.table())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    fn plot(&self) -> String {
        self.0.plot().to_json()
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| write(&path, &self.0.files, || self.0.report(progress)))
    }
}

#[pyfunction]
pub fn qc(
    py: Python,
    study: StudyInput,
    options: &str,
    by: Vec<String>,
    threads: Option<i64>,
) -> PyResult<Qc> {
    let options: QcOptions = bridge::options(options)?;
    run(py, threads, |progress| check_samples(study.parts(), &by, &options, progress)).map(Qc)
}

#[pyfunction]
pub fn power(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Power> {
    let options: PowerOptions = bridge::options(options)?;
    run(py, threads, |progress| {
        let pilot = study.read_for(&options.comparison(), progress)?;
        rnadelta::analysis::power::power(pilot.into(), &options, progress).map(Power)
    })
}

crate::bridge::exports!(classes: [Power, Qc], functions: [power, qc]);
