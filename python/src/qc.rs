//! Checks of the samples and of their agreement, and power.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::power::PowerOptions;
use rnadelta::analysis::replicates::ReplicatesOptions;

use crate::bridge::{exception, parse, run, sentences, spoken, summary, write_page};
use crate::frames::{Exported, StudyInput};

/// The state of a study's samples.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Qc(analysis::qc::Qc);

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

    fn table(&self) -> Exported {
        Exported(self.0.table.clone())
    }

    fn variation(&self) -> Exported {
        Exported(self.0.variation.clone())
    }

    /// All notes, and those that are warnings.
    fn notes(&self) -> (Vec<String>, Vec<String>) {
        (sentences(&self.0.notes), sentences(&self.0.warnings))
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }

    /// Each group's labels and checks.
    fn parts(&self) -> Vec<(Vec<String>, Self)> {
        let part = |part: &analysis::qc::Qc| {
            Self(analysis::qc::Qc { files: self.0.files.clone(), ..part.clone() })
        };
        self.0.parts.iter().map(|(labels, checks)| (labels.clone(), part(checks))).collect()
    }

    fn plot(&self, py: Python, name: &str, color: Option<&str>) -> PyResult<String> {
        let plot = parse(&serde_json::json!(name).to_string())?;
        run(py, None, |_| Ok(self.0.plot(plot, color)?.to_json()))
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| write_page(&path, &self.0.files, || self.0.report(progress)))
    }
}

/// What studies of each size would find.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Power(analysis::power::Power);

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

    fn table(&self) -> Exported {
        Exported(self.0.table())
    }

    fn warnings(&self) -> Vec<String> {
        sentences(&self.0.warnings)
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }

    fn plot(&self) -> String {
        self.0.plot().to_json()
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, None, |progress| write_page(&path, &self.0.files, || self.0.report(progress)))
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
    let options = parse(options)?;
    run(py, threads, |progress| study.0.qc(&by, &options, progress)).map(Qc)
}

#[pyfunction]
pub fn power(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Power> {
    let options: PowerOptions = parse(options)?;
    run(py, threads, |progress| {
        let pilot = study.0.read_for(&options.comparison(), progress)?;
        analysis::power::power(pilot, &options, progress).map(Power)
    })
}

/// The gene table and the shares that agree; then the summary, the digest and the plot.
#[pyfunction]
pub fn replicates(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<([Exported; 2], [String; 3])> {
    let options: ReplicatesOptions = parse(options)?;
    run(py, threads, |progress| {
        let study = study.0.read_by(&options.condition, progress)?;
        let found = analysis::replicates::replicates(&study, &options, progress)?;
        let texts = [summary(&found.summary()), spoken(&found), found.plot().to_json()];
        Ok(([found.table, found.agreement].map(Exported), texts))
    })
}
