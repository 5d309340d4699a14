//! Comparisons and reusable fits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::options::{Options, Question};
use rnadelta::base::runtime::Progress;
use rnadelta::cli::batch::test_many;
use rnadelta::io::Source;
use rnadelta::present::report::Analysis;
use rnadelta::study::{Order, Study};

use crate::batch::Batch;
use crate::bridge::{self, StudyInput, exception, run};
use crate::frames::{export, write_with};

impl StudyInput {
    /// Tells reading what a comparison needs: how to sum single cells, and a table of variability.
    pub fn prepare_for(&mut self, options: &Options) {
        let file = options.variability_file().map(|path| Source::Paths(vec![path.into()]));
        self.reading.variability = self.reading.variability.take().or(file);
        self.reading.designs = vec![options.into()];
    }

    /// The study, read for that comparison.
    pub fn read_for(mut self, options: &Options, progress: &Progress) -> rnadelta::Result<Study> {
        self.prepare_for(options);
        let study = self.read(progress)?;
        Order::check(&options.order, &[&study.sheet]).map(|()| study)
    }
}

/// A finished comparison.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Comparison(pub rnadelta::Comparison);

#[pymethods]
impl Comparison {
    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        export(py, &self.0.table)
    }

    fn tables<'py>(&self, py: Python<'py>) -> PyResult<BTreeMap<&str, Bound<'py, PyAny>>> {
        self.0.tables.iter().map(|(name, table)| Ok((name.as_str(), export(py, table)?))).collect()
    }

    fn summary(&self) -> String {
        self.0.summary.to_json()
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    fn write(&self, py: Python, path: PathBuf, threads: Option<i64>) -> PyResult<()> {
        run(py, threads, |_| {
            write_with(&path, &self.0.study.files, |outputs| {
                Analysis::of(&self.0).stage_table(outputs, Some(&path))
            })
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((py.import("rnadelta._core")?.getattr("restore")?, (py.detach(|| self.0.to_bytes()),)))
    }
}

/// A fit that can test any contrast.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct Model(rnadelta::Model);

#[pymethods]
impl Model {
    fn test(&self, py: Python, question: &str, threads: Option<i64>) -> PyResult<Comparison> {
        let question: Question = bridge::options(question)?;
        run(py, threads, |progress| {
            self.0.test(&question, progress).inspect(|own| progress.warn(&own.summary.warnings))
        })
        .map(Comparison)
    }

    fn test_many(
        &self,
        py: Python,
        questions: Vec<(String, String)>,
        share: bool,
        threads: Option<i64>,
    ) -> PyResult<Batch> {
        let parse = |(label, question): (String, String)| Ok((label, bridge::options(&question)?));
        let questions = questions.into_iter().map(parse).collect::<PyResult<Vec<_>>>()?;
        run(py, threads, |progress| test_many(&self.0, &questions, share, progress)).map(Batch)
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        export(py, &run(py, None, |progress| self.0.coefficients(progress))?)
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }
}

#[pyfunction]
pub fn compare(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Comparison> {
    let options: Options = bridge::options(options)?;
    let result = run(py, threads, |progress| {
        options.check()?;
        rnadelta::compare(study.read_for(&options, progress)?.into(), &options, progress)
    });
    result.map(Comparison)
}

#[pyfunction]
pub fn fit(py: Python, study: StudyInput, options: &str, threads: Option<i64>) -> PyResult<Model> {
    let options: Options = bridge::options(options)?;
    run(py, threads, |progress| {
        rnadelta::Model::fit(study.read_for(&options, progress)?.into(), &options, progress)
    })
    .map(Model)
}

#[pyfunction]
pub fn demo(py: Python, output_dir: Option<PathBuf>, threads: Option<i64>) -> PyResult<Comparison> {
    run(py, threads, |progress| rnadelta::present::demo::demo(output_dir.as_deref(), progress))
        .map(Comparison)
}

/// Unpickles a comparison.
#[pyfunction]
pub fn restore(bytes: &[u8]) -> PyResult<Comparison> {
    rnadelta::Comparison::from_bytes(bytes).map(Comparison).map_err(exception)
}

crate::bridge::exports!(classes: [Comparison, Model], functions: [compare, demo, fit, restore]);
