//! What every call shares: options in, a job without the GIL, and messages out in Python's words.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rnadelta::base::runtime::Progress;
use rnadelta::cli::in_keywords;
use rnadelta::io::Outputs;
use rnadelta::present::Digest;
use rnadelta::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

pyo3::create_exception!(
    rnadelta,
    InputError,
    PyValueError,
    "The files, the design or the method's assumptions rule the analysis out.\n\n\
     `options` holds the keywords that the message is about, such as `('reference',)`."
);

/// Options that `rnadelta._bridge.encode` wrote as JSON.
pub fn parse<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    // Going through a value keeps positions in the JSON, which users never see, out of the message.
    let parsed = serde_json::from_str(json).and_then(serde_json::from_value);
    parsed.map_err(|error| InputError::new_err(format!("an option is not valid: {error}")))
}

/// Runs a job with the GIL released, stops it at Ctrl-C, and raises its warnings.
pub fn run<T: Send>(
    py: Python,
    threads: Option<i64>,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> PyResult<T> {
    let threads = threads.map(|threads| usize::try_from(threads).unwrap_or(0));
    let mut signal = None;
    let outcome = py.detach(|| {
        let interrupted = || {
            signal = signal.take().or_else(|| Python::attach(|py| py.check_signals().err()));
            signal.is_some()
        };
        rnadelta::cli::run_with_bar(threads, interrupted, |progress| {
            job(progress).map(|value| (value, progress.warnings()))
        })
    });
    let (value, warnings) = signal.map_or_else(|| outcome.map_err(exception), Err)?;
    if !warnings.is_empty() {
        py.import("rnadelta._warnings")?.call_method1("warn", (sentences(&warnings),))?;
    }
    Ok(value)
}

/// The Python exception for a failed run.
pub fn exception(error: Error) -> PyErr {
    match &error {
        Error::Write { source, .. } => {
            PyOSError::new_err((source.raw_os_error(), error.to_string()))
        }
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => Python::attach(|py| {
            let keywords: Vec<_> = error.options().iter().map(|name| name.keyword()).collect();
            let raised = InputError::new_err(spoken(&error));
            PyTuple::new(py, keywords)
                .and_then(|keywords| raised.value(py).setattr("options", keywords))
                .err()
                .unwrap_or(raised)
        }),
    }
}

/// Writes what `stage` puts at the path, but not over the files that it came from.
pub fn write(
    path: &Path,
    inputs: &[PathBuf],
    stage: impl FnOnce(&mut Outputs) -> Result<()>,
) -> Result<()> {
    Outputs::protect(&[path], inputs)?;
    let mut outputs = Outputs::new();
    stage(&mut outputs)?;
    outputs.commit()
}

/// The same for a report, whose path is checked before the page is made.
pub fn write_page(
    path: &Path,
    inputs: &[PathBuf],
    page: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<()> {
    Outputs::check(&[path], &[])?;
    write(path, inputs, |outputs| outputs.bytes(path, &page()?))
}

/// A message or a digest, with keywords in place of the core's flags.
pub fn spoken(text: &impl Display) -> String {
    in_keywords(&text.to_string())
}

pub fn sentences(all: &[String]) -> Vec<String> {
    all.iter().map(spoken).collect()
}

/// A digest for a notebook, likewise.
pub fn html(digest: Digest) -> String {
    Digest { warnings: sentences(&digest.warnings), notes: sentences(&digest.notes), ..digest }
        .html()
}

/// A summary's JSON, likewise. Only its sentences change, and no names or values.
pub fn summary(json: &str) -> String {
    fn translate(value: &mut Value, is_prose: bool) {
        match value {
            Value::String(text) if is_prose => *text = in_keywords(text),
            Value::Array(items) => items.iter_mut().for_each(|item| translate(item, is_prose)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| {
                translate(
                    field,
                    ["notes", "warnings", "reason", "verdict"].contains(&key.as_str()),
                );
            }),
            _ => {}
        }
    }
    let mut record = serde_json::from_str(json).expect("a summary is JSON");
    translate(&mut record, false);
    record.to_string()
}
