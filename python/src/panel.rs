//! Comparisons side by side: the wide table and the patterns.

use pyo3::prelude::*;
use rnadelta::Result;
use rnadelta::analysis::batch::{Panel, Patterns};
use rnadelta::analysis::gene_sets::SetOptions;

use crate::bridge::{self, run};
use crate::findings::Subject;
use crate::frames::export;
use crate::gene_sets::Sets;

impl Subject {
    fn panel(&self) -> Result<Panel<'_>> {
        match self {
            Self::One(result) => Panel::of(&result.get().0),
            Self::Many(batch) => Ok(batch.get().0.panel()),
        }
    }
}

#[pyfunction]
pub fn wide(py: Python<'_>, subject: Subject, threads: Option<i64>) -> PyResult<Bound<'_, PyAny>> {
    let table = run(py, threads, |_| {
        let panel = subject.panel()?;
        panel.wide(panel.patterns().as_ref())
    })?;
    export(py, &table)
}

#[pyfunction]
pub fn patterns(
    py: Python<'_>,
    subject: Subject,
    threads: Option<i64>,
) -> PyResult<Bound<'_, PyAny>> {
    export(py, &run(py, threads, |_| Ok(subject.panel()?.needed_patterns()?.table()))?)
}

#[pyfunction]
pub fn pattern_sets<'py>(
    py: Python<'py>,
    subject: Subject,
    sets: Sets,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let options: SetOptions = bridge::options(options)?;
    let found = run(py, threads, |progress| {
        let panel = subject.panel()?;
        panel.pattern_sets(&panel.needed_patterns()?, &sets.read()?, &options, progress)
    })?;
    export(py, &Patterns::sets_table(&found))
}

crate::bridge::exports!(classes: [], functions: [pattern_sets, patterns, wide]);
