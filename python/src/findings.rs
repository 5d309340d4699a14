//! Plots, figure files and reports.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use rnadelta::base::runtime::Progress;
use rnadelta::io::{Outputs, Source, read_text_table};
use rnadelta::present::plot::{self, FigureOptions};
use rnadelta::present::report::Analysis;
use rnadelta::{Result, Table};

use crate::batch::Batch;
use crate::bridge::{self, run};
use crate::compare::Comparison;
use crate::frames;
use crate::gene_sets::{SetTest, Sets};

#[derive(FromPyObject)]
pub struct Lengths(#[pyo3(from_py_with = frames::source)] Source);

fn read_lengths(lengths: Option<&Lengths>) -> Result<Option<Table>> {
    lengths.map(|lengths| read_text_table(&lengths.0)).transpose()
}

fn length_files(lengths: Option<&Lengths>) -> &[PathBuf] {
    lengths.map_or(&[], |lengths| lengths.0.paths())
}

pub fn write(
    path: &Path,
    inputs: &[PathBuf],
    page: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<()> {
    Outputs::check(&[path], &Vec::from_iter(inputs.iter().map(PathBuf::as_path)))?;
    let mut outputs = Outputs::new();
    outputs.bytes(path, &page()?)?;
    outputs.commit()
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

    /// Does a job on these comparisons, each with its sets if there are any.
    fn with<T>(
        &self,
        lengths: Option<&Lengths>,
        Pathways(sets, source): &Pathways,
        progress: &Progress,
        job: impl FnOnce(Analysis) -> Result<T>,
    ) -> Result<T> {
        let mut analysis = self.analysis();
        let (table, others) =
            (read_lengths(lengths)?, [&analysis.files(), length_files(lengths)].concat());
        let mut set_files = sets.first().map_or(Vec::new(), |sets| sets.get().1.to_vec());
        set_files.retain(|file| !others.contains(file));
        (analysis.lengths, analysis.length_files) = (table.as_ref(), length_files(lengths));
        (analysis.sets, analysis.set_files) =
            (sets.iter().map(|sets| &sets.get().0).collect(), &set_files);
        if let Some(source) = source.as_ref().filter(|_| analysis.patterns().is_some()) {
            analysis.test_patterns(&source.read()?, &Default::default(), progress)?;
        }
        job(analysis)
    }
}

/// Each comparison's tested sets, and the sets themselves where they were given.
#[derive(FromPyObject)]
pub struct Pathways(Vec<Py<SetTest>>, Option<Sets>);

/// A figure as Plotly's JSON. `options` name its plot.
#[pyfunction]
pub fn draw(
    py: Python,
    subject: Subject,
    options: &str,
    lengths: Option<Lengths>,
    sets: Pathways,
) -> PyResult<String> {
    let options: FigureOptions = bridge::options(options)?;
    run(py, None, |progress| {
        subject.with(lengths.as_ref(), &sets, progress, |analysis| {
            Ok(analysis.draw(options.plots[0], &options)?.to_json())
        })
    })
}

/// The digest as HTML.
#[pyfunction]
pub fn notebook(subject: Subject) -> String {
    match subject {
        Subject::One(result) => result.get().0.html(),
        Subject::Many(batch) => batch.get().0.html(),
    }
}

#[pyfunction]
pub fn draw_overlap(
    py: Python,
    first: &Comparison,
    second: &Comparison,
    names: Option<[String; 2]>,
    top: Option<usize>,
) -> PyResult<String> {
    run(py, None, |_| Ok(plot::overlap([&first.0, &second.0], names, top)?.to_json()))
}

#[pyfunction]
pub fn write_report(
    py: Python,
    subject: Subject,
    path: PathBuf,
    title: Option<String>,
    lengths: Option<Lengths>,
    sets: Pathways,
    threads: Option<i64>,
) -> PyResult<()> {
    run(py, threads, |progress| {
        subject.with(lengths.as_ref(), &sets, progress, |mut analysis| {
            analysis.title = title.or(analysis.title);
            write(&path, &analysis.files(), || analysis.report(progress))
        })
    })
}

/// Gives notes on what could not be shown.
#[pyfunction]
pub fn write_figures(
    py: Python,
    subject: Subject,
    folder: PathBuf,
    lengths: Option<Lengths>,
    sets: Pathways,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Vec<String>> {
    let options: FigureOptions = bridge::options(options)?;
    run(py, threads, |progress| {
        subject.with(lengths.as_ref(), &sets, progress, |analysis| {
            let mut outputs = Outputs::new();
            let notes = analysis.stage_figures(&folder, &options, &mut outputs, progress)?;
            outputs.commit().map(|()| notes)
        })
    })
}

#[pyfunction]
pub fn draw_sets(py: Python, sets: &SetTest, top: Option<usize>) -> PyResult<String> {
    run(py, None, |_| Ok(sets.0.plot(top, &FigureOptions::default())?.to_json()))
}

#[pyfunction]
pub fn draw_set(py: Python, test: &SetTest, name: Option<&str>) -> PyResult<String> {
    run(py, None, |_| {
        Ok(plot::set_along_ranking(&test.0, name, &FigureOptions::default())?.to_json())
    })
}

#[pyfunction]
pub fn write_sets_report(py: Python, sets: &SetTest, path: PathBuf) -> PyResult<()> {
    let SetTest(sets, files) = sets;
    run(py, None, |progress| write(&path, files, || sets.report(files, progress)))
}

crate::bridge::exports!(classes: [], functions: [draw, draw_overlap, draw_set, draw_sets, notebook, write_figures, write_report, write_sets_report]);
