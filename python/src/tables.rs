//! The functions that give plain tables.

use std::path::PathBuf;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use rnadelta::io::{Archive, counts_table};
use rnadelta::methods::compound_poisson;
use rnadelta::present::demo::write_simulation;
use rnadelta::study::Counts;
use rnadelta::{Table, analysis};

use crate::bridge::{exception, parse, run, sentences};
use crate::frames::{Exported, Given, StudyInput};

/// The counts, the sheet and perhaps the lengths, with the notes.
#[pyfunction]
pub fn read_counts(
    py: Python,
    study: StudyInput,
    threads: Option<i64>,
) -> PyResult<(Vec<Exported>, Vec<String>)> {
    run(py, threads, |progress| {
        let study = study.0.read(progress)?;
        let Counts { genes, samples, values, annotation, lengths } = &study.counts;
        let mut tables =
            vec![counts_table(genes, annotation, samples, values)?, study.sheet.to_table()];
        if let Some(lengths) = lengths {
            tables.push(counts_table(genes, &Table::default(), samples, lengths)?);
        }
        Ok((tables.into_iter().map(Exported).collect(), sentences(&study.remarks())))
    })
}

#[pyfunction]
pub fn normalize(
    py: Python,
    study: StudyInput,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Exported> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        analysis::normalize::normalize(&study.0.read(progress)?, &options, progress).map(Exported)
    })
}

#[pyfunction]
pub fn from_fpkm(
    py: Python,
    study: StudyInput,
    lengths: Option<Given>,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Exported> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        let lengths = lengths.as_ref().map(Given::read).transpose()?;
        analysis::fpkm::to_counts(&study.0.read(progress)?, lengths.as_ref(), &options)
            .map(Exported)
    })
}

/// The counts, the sample sheet and the truth.
#[pyfunction]
pub fn simulate(
    py: Python,
    baseline: Option<StudyInput>,
    options: &str,
    output_dir: Option<PathBuf>,
    threads: Option<i64>,
) -> PyResult<[Exported; 3]> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        let baseline = baseline.map(|input| input.0.read(progress)).transpose()?;
        let simulation = analysis::simulate::simulate(&options, baseline.as_ref())?;
        if let Some(folder) = &output_dir {
            write_simulation(&simulation, baseline.as_ref(), folder)?;
        }
        Ok([simulation.counts(), simulation.samples()?, simulation.truth].map(Exported))
    })
}

#[pyfunction]
pub fn learn_variability(
    py: Python,
    folders: Vec<PathBuf>,
    threads: Option<i64>,
) -> PyResult<Exported> {
    run(py, threads, |progress| {
        let archive = Archive::open(&folders)?;
        let learnt =
            analysis::learn_variability::learn_variability(archive.studies(progress), progress)?;
        Ok(Exported(learnt.table))
    })
}

/// The fit as JSON.
#[pyfunction]
pub fn fit_negative_binomial(py: Python, counts: PyBuffer<f64>) -> PyResult<String> {
    let counts = counts.to_vec(py)?;
    let fit = py.detach(|| compound_poisson::fit_negative_binomial(&counts));
    Ok(serde_json::json!(fit.map_err(exception)?).to_string())
}
