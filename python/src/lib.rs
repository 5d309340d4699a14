//! The private extension module of the Python package. It only translates.

mod batch;
mod bridge;
mod compare;
mod findings;
mod frames;
mod gene_sets;
mod panel;
mod prepare;
mod qc;
mod replicates;
mod usage;
mod variability;

use std::ffi::OsString;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: rnadelta::base::Allocator = rnadelta::base::Allocator;

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", rnadelta::VERSION)?;
    let input_error = module.py().get_type::<bridge::InputError>();
    input_error.setattr("options", ())?;
    module.add("InputError", input_error)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(vector_unit, module)?)?;
    [
        batch::register,
        compare::register,
        findings::register,
        frames::register,
        gene_sets::register,
        panel::register,
        prepare::register,
        qc::register,
        replicates::register,
        usage::register,
        variability::register,
    ]
    .into_iter()
    .try_for_each(|register| register(module))?;
    // Version 0.1.0 pickled the results of `enrich` under this name.
    module.add("Enrichment", module.getattr("SetTest")?)
}

/// Runs the command line, and gives its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| rnadelta::cli::main(arguments))
}

/// The vector unit in use.
#[pyfunction]
fn vector_unit() -> String {
    rnadelta::math::lanes::level_name()
}
