//! Learning variability from earlier studies.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::analysis::learn_variability as core;
use rnadelta::io::Archive;

use crate::bridge::run;
use crate::frames::export;

#[pyfunction]
pub fn learn_variability(
    py: Python<'_>,
    folders: Vec<PathBuf>,
    threads: Option<i64>,
) -> PyResult<Bound<'_, PyAny>> {
    let learnt = run(py, threads, |progress| {
        core::learn_variability(Archive::open(&folders)?.studies(progress), progress)
    })?;
    export(py, &learnt.table)
}

crate::bridge::exports!(classes: [], functions: [learn_variability]);
