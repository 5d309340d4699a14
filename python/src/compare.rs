//! Comparisons and reusable fits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::options::Options;
use rnadelta::cli::jobs::test_many;
use rnadelta::present::Analysis;

use crate::batch::Batch;
use crate::bridge::{exception, parse, run, spoken, summary, write};
use crate::frames::{Exported, StudyInput};

/// A finished comparison.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Comparison(pub rnadelta::Comparison, pub InKeywords);

/// Whether a summary speaks of keywords. That of an earlier release stays as it was pickled.
pub type InKeywords = bool;
type Pickled = (Vec<u8>, InKeywords);

impl From<rnadelta::Comparison> for Comparison {
    fn from(result: rnadelta::Comparison) -> Self {
        Self(result, true)
    }
}

#[pymethods]
impl Comparison {
    fn table(&self) -> Exported {
        Exported(self.0.table.clone())
    }

    fn tables(&self) -> BTreeMap<&str, Exported> {
        self.0.tables.iter().map(|(name, table)| (name.as_str(), Exported(table.clone()))).collect()
    }

    fn summary(&self) -> String {
        let json = self.0.record().to_string();
        if self.1 { summary(&json) } else { json }
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }

    fn write(&self, py: Python, path: PathBuf, threads: Option<i64>) -> PyResult<()> {
        let stage = |outputs: &mut _| Analysis::of(&self.0).stage_table(outputs, Some(&path));
        run(py, threads, |_| write(&path, &self.0.study.files, stage))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Pickled)> {
        let bytes = py.detach(|| self.0.to_bytes());
        Ok((py.import("rnadelta._core")?.getattr("restore")?, (bytes, self.1)))
    }
}

/// A fit that can test any contrast.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Model(rnadelta::Model);

#[pymethods]
impl Model {
    fn test(&self, py: Python, question: &str, threads: Option<i64>) -> PyResult<Comparison> {
        let question = parse(question)?;
        run(py, threads, |progress| {
            let result = self.0.test(&question, progress)?;
            progress.warn(&result.summary.warnings);
            Ok(result.into())
        })
    }

    fn test_many(
        &self,
        py: Python,
        questions: Vec<(String, String)>,
        share: bool,
        threads: Option<i64>,
    ) -> PyResult<Batch> {
        let parsed = |(label, question): (String, String)| Ok((label, parse(&question)?));
        let questions = questions.into_iter().map(parsed).collect::<PyResult<Vec<_>>>()?;
        run(py, threads, |progress| test_many(&self.0, &questions, share, progress))
            .map(|batch| Batch(batch, true))
    }

    fn coefficients(&self, py: Python) -> PyResult<Exported> {
        run(py, None, |progress| self.0.coefficients(progress).map(Exported))
    }

    fn digest(&self) -> String {
        spoken(&self.0)
    }
}

#[pyfunction]
pub fn compare(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Comparison> {
    let options: Options = parse(options)?;
    run(py, threads, |progress| {
        options.check()?;
        rnadelta::compare(study.0.read_for(&options, progress)?, &options, progress).map(Into::into)
    })
}

#[pyfunction]
pub fn fit(py: Python, study: StudyInput, options: &str, threads: Option<i64>) -> PyResult<Model> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        rnadelta::Model::fit(study.0.read_for(&options, progress)?, &options, progress).map(Model)
    })
}

#[pyfunction]
pub fn demo(py: Python, output_dir: Option<PathBuf>, threads: Option<i64>) -> PyResult<Comparison> {
    run(py, threads, |progress| rnadelta::present::demo::demo(output_dir.as_deref(), progress))
        .map(Into::into)
}

/// Unpickles a comparison.
#[pyfunction]
#[pyo3(signature = (bytes, in_keywords = false))]
pub fn restore(bytes: &[u8], in_keywords: InKeywords) -> PyResult<Comparison> {
    Ok(Comparison(Stored::from_bytes(bytes).map_err(exception)?, in_keywords))
}
