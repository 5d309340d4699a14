//! What every call shares: options in, a job without the GIL, errors out.

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rnadelta::base::runtime::Progress;
use rnadelta::{Error, Result};
use serde::de::DeserializeOwned;

pub use crate::frames::StudyInput;

pyo3::create_exception!(
    rnadelta,
    InputError,
    PyValueError,
    "The files, the design or the method's assumptions rule the analysis out.\n\n\
     `options` holds the keywords that the message is about, such as `('reference',)`."
);

/// Options that `rnadelta._bridge.encode` wrote as JSON.
pub fn options<T: DeserializeOwned>(json: &str) -> PyResult<T> {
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
        py.import("rnadelta._warnings")?.call_method1("warn", (warnings,))?;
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
            let raised = InputError::new_err(rnadelta::cli::in_keywords(&error.to_string()));
            PyTuple::new(py, keywords)
                .and_then(|keywords| raised.value(py).setattr("options", keywords))
                .err()
                .unwrap_or(raised)
        }),
    }
}

/// Declares `register`, which adds these classes and functions to the extension.
macro_rules! exports {
    (classes: [$($class:ty),*], functions: [$($function:ident),*]) => {
        pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
            $(_module.add_class::<$class>()?;)*
            $(_module.add_function(wrap_pyfunction!($function, _module)?)?;)*
            Ok(())
        }
    };
}
pub(crate) use exports;
