//! The private extension module of the Python package. It only translates.

mod batch;
mod bridge;
mod compare;
mod figures;
mod frames;
mod gene_sets;
mod qc;
mod tables;
mod usage;

#[global_allocator]
static ALLOCATOR: rnadelta::base::Allocator = rnadelta::base::Allocator;

#[pyo3::pymodule]
mod _core {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        batch::{Batch, compare_many, patterns, wide},
        bridge::InputError,
        compare::{Comparison, Model, compare, demo, fit, restore},
        figures::{draw, draw_overlap, notebook, write_figures, write_report},
        gene_sets::{SetTest, enrich, pattern_sets, score_sets, stack_sets, test_sets},
        qc::{Power, Qc, power, qc, replicates},
        tables::{
            fit_negative_binomial, from_fpkm, learn_variability, normalize, read_counts, simulate,
        },
        usage::{Usage, find_usage},
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("VERSION", rnadelta::VERSION)?;
        module.getattr("InputError")?.setattr("options", ())?;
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
}
