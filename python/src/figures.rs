//! The plots, figure files and reports of one comparison or of many.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::Result;
use rnadelta::base::runtime::Progress;
use rnadelta::present::Analysis;
use rnadelta::present::plot::{self, FigureOptions};

use crate::batch::Subject;
use crate::bridge::{html, parse, run, write, write_page};
use crate::compare::Comparison;
use crate::frames::Given;
use crate::gene_sets::{SetTest, Sets};

/// What is to be shown, as `rnadelta._plots.Shown` holds it.
#[derive(FromPyObject)]
pub struct Shown {
    subject: Subject,
    lengths: Option<Given>,
    tests: Vec<Py<SetTest>>,
    sets: Option<Sets>,
}

impl Shown {
    fn with<T>(&self, progress: &Progress, job: impl FnOnce(Analysis) -> Result<T>) -> Result<T> {
        let mut analysis = self.subject.analysis();
        let lengths = self.lengths.as_ref().map(Given::read).transpose()?;
        analysis.lengths = lengths.as_ref();
        analysis.length_files = self.lengths.as_ref().map_or(&[], |given| given.0.paths());
        let others = analysis.files();
        let mut set_files = self.tests.first().map_or(Vec::new(), |test| test.get().files.clone());
        set_files.retain(|file| !others.contains(file));
        analysis.set_files = &set_files;
        analysis.sets = self.tests.iter().map(|test| &test.get().test).collect();
        if let Some(sets) = self.sets.as_ref().filter(|_| analysis.patterns().is_some()) {
            analysis.test_patterns(&sets.read()?, &Default::default(), progress)?;
        }
        job(analysis)
    }
}

/// A figure as Plotly's JSON. `options` name its plot.
#[pyfunction]
pub fn draw(py: Python, shown: Shown, options: &str) -> PyResult<String> {
    let options: FigureOptions = parse(options)?;
    run(py, None, |progress| {
        shown.with(progress, |analysis| Ok(analysis.draw(options.plots[0], &options)?.to_json()))
    })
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

/// The digest as HTML.
#[pyfunction]
pub fn notebook(subject: Subject) -> String {
    html(match subject {
        Subject::One(result) => result.get().0.digest(),
        Subject::Many(batch) => batch.get().0.digest(),
    })
}

#[pyfunction]
pub fn write_report(
    py: Python,
    shown: Shown,
    path: PathBuf,
    title: Option<String>,
    threads: Option<i64>,
) -> PyResult<()> {
    run(py, threads, |progress| {
        shown.with(progress, |mut analysis| {
            analysis.title = title.or(analysis.title);
            write_page(&path, &analysis.files(), || analysis.report(progress))
        })
    })
}

/// Warns of what could not be shown.
#[pyfunction]
pub fn write_figures(
    py: Python,
    shown: Shown,
    folder: PathBuf,
    options: &str,
    threads: Option<i64>,
) -> PyResult<()> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        shown.with(progress, |analysis| {
            write(&folder, &[], |outputs| {
                progress.warn(&analysis.stage_figures(&folder, &options, outputs, progress)?);
                Ok(())
            })
        })
    })
}
