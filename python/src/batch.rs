//! Many comparisons in one call, and what they show side by side.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::batch;
use rnadelta::cli::jobs::BatchOptions;
use rnadelta::present::Analysis;

use crate::bridge::{parse, run, spoken, summary, write};
use crate::compare::{Comparison, InKeywords};
use crate::frames::{Exported, Given, StudyInput};

type Labels = Vec<String>;
type Parts = (Vec<String>, Vec<(Labels, Comparison)>, Vec<(Labels, String)>);

/// Finished comparisons, and those that could not be made.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Batch(pub batch::Batch, pub InKeywords);

#[pymethods]
impl Batch {
    #[new]
    fn new(
        keys: Vec<String>,
        results: Vec<(Labels, Py<Comparison>)>,
        failures: Vec<(Labels, String)>,
    ) -> Self {
        let in_keywords = results.iter().all(|(_, result)| result.get().1);
        let results =
            results.into_iter().map(|(labels, result)| (labels, result.get().0.clone())).collect();
        Self(batch::Batch { keys, results, failures, files: Vec::new() }, in_keywords)
    }

    fn __getnewargs__(&self) -> Parts {
        let results = self.labels().into_iter().zip((0..).map(|index| self.result(index)));
        (self.0.keys.clone(), results.collect(), self.0.failures.clone())
    }

    fn labels(&self) -> Vec<Labels> {
        self.0.results.iter().map(|(labels, _)| labels.clone()).collect()
    }

    fn result(&self, index: usize) -> Comparison {
        Comparison(self.0.results[index].1.clone(), self.1)
    }

    fn failures(&self) -> Vec<(Labels, String)> {
        self.0.failures.iter().map(|(labels, reason)| (labels.clone(), spoken(reason))).collect()
    }

    fn parts(&self, py: Python) -> PyResult<Vec<Exported>> {
        run(py, None, |_| Ok(self.0.parts().into_iter().map(Exported).collect()))
    }

    fn summary(&self) -> String {
        let json = self.0.record().to_string();
        if self.1 { summary(&json) } else { json }
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }

    fn write(&self, py: Python, path: PathBuf, threads: Option<i64>) -> PyResult<()> {
        let stage = |outputs: &mut _| Analysis::of_batch(&self.0).stage_table(outputs, Some(&path));
        run(py, threads, |_| write(&path, &self.0.files, stage))
    }
}

/// Which comparisons to run, as `rnadelta._bridge.which` puts it.
#[derive(FromPyObject)]
pub struct Which(Vec<String>, Option<Given>, bool);

impl From<Which> for BatchOptions {
    fn from(Which(by, contrasts, each_target): Which) -> Self {
        Self { by, contrasts: contrasts.map(|given| given.0), each_target }
    }
}

/// One comparison or many.
#[derive(FromPyObject)]
pub enum Subject {
    One(Py<Comparison>),
    Many(Py<Batch>),
}

impl Subject {
    pub fn analysis(&self) -> Analysis<'_> {
        match self {
            Self::One(result) => Analysis::of(&result.get().0),
            Self::Many(batch) => Analysis::of_batch(&batch.get().0),
        }
    }
}

#[pyfunction]
pub fn compare_many(
    py: Python,
    study: StudyInput,
    options: &str,
    which: Which,
    threads: Option<i64>,
) -> PyResult<Batch> {
    let options = parse(options)?;
    let batch =
        run(py, threads, |progress| study.0.compare_many(&which.into(), &options, progress))?;
    Ok(Batch(batch, true))
}

#[pyfunction]
pub fn wide(py: Python, subject: Subject, threads: Option<i64>) -> PyResult<Exported> {
    run(py, threads, |_| subject.analysis().wide().cloned().map(Exported))
}

#[pyfunction]
pub fn patterns(py: Python, subject: Subject, threads: Option<i64>) -> PyResult<Exported> {
    run(py, threads, |_| Ok(Exported(subject.analysis().panel()?.needed_patterns()?.table())))
}
