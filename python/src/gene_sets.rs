//! Tests of gene sets.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::Result;
use rnadelta::analysis::batch::Patterns;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::gene_sets::{self as analysis, Catalog, Genes};
use rnadelta::io::{Source, gene_sets};
use rnadelta::study::genes::{Collection, GeneSet};

use crate::batch::{Batch, Subject};
use crate::bridge::{exception, parse, run, spoken, summary, write_page};
use crate::compare::Comparison;
use crate::frames::{Exported, Given};

/// Tested sets, with the files that were read for them.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct SetTest {
    pub test: analysis::SetTest,
    pub files: Vec<PathBuf>,
}

#[pymethods]
impl SetTest {
    /// Unpickles one.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self { test: Stored::from_bytes(bytes).map_err(exception)?, files: Vec::new() })
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.test.to_bytes(),)
    }

    fn table(&self) -> Exported {
        Exported(self.test.table.clone())
    }

    fn summary(&self) -> String {
        summary(&self.test.summary.to_json())
    }

    fn digest(&self) -> String {
        spoken(&self.test)
    }

    fn methods(&self) -> String {
        self.test.methods()
    }

    fn plot(&self, py: Python, top: Option<usize>) -> PyResult<String> {
        run(py, None, |_| Ok(self.test.plot(top, &Default::default())?.to_json()))
    }

    fn plot_set(&self, py: Python, name: Option<&str>) -> PyResult<String> {
        run(py, None, |_| Ok(self.test.plot_set(name, &Default::default())?.to_json()))
    }

    fn write_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let Self { test, files } = self;
        run(py, None, |progress| write_page(&path, files, || test.report(files, progress)))
    }
}

/// Each set's name and genes, or else built-in collections, files and frames.
#[derive(FromPyObject)]
pub enum Sets {
    Lists(Vec<(String, Vec<String>)>),
    Sources(#[pyo3(from_py_with = sources)] Vec<Source>),
}

fn sources(list: &Bound<PyAny>) -> PyResult<Vec<Source>> {
    Ok(list.extract::<Vec<Given>>()?.into_iter().map(|given| given.0).collect())
}

impl Sets {
    pub fn read(&self) -> Result<Vec<Collection>> {
        match self {
            Self::Sources(sources) => gene_sets::read(sources),
            Self::Lists(lists) => {
                let sets = lists.iter().map(|(name, genes)| GeneSet::new(name.clone(), genes));
                Ok(vec![Collection::own(sets.collect())])
            }
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Sources(sources) => gene_sets::files(sources),
            Self::Lists(_) => Vec::new(),
        }
    }
}

#[derive(FromPyObject)]
pub enum Results {
    Comparison(Py<Comparison>),
    Table(Given),
}

/// With a `list` of genes, the results are its background.
#[pyfunction]
pub fn enrich(
    py: Python,
    results: Results,
    list: Option<Given>,
    sets: Sets,
    lengths: Option<Given>,
    options: &str,
    threads: Option<i64>,
) -> PyResult<SetTest> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        let (table, mut files) = match &results {
            Results::Comparison(result) => {
                (result.get().0.table.clone(), result.get().0.study.files.clone())
            }
            Results::Table(given) if list.is_none() => (given.read()?, given.0.paths().to_vec()),
            Results::Table(given) => (gene_sets::read_list(&given.0)?, given.0.paths().to_vec()),
        };
        files.extend(list.iter().chain(&lengths).flat_map(|given| given.0.paths()).cloned());
        files.extend(sets.files());
        let genes = match (&list, &results) {
            (Some(list), _) => Genes::of_list(&gene_sets::read_list(&list.0)?, &table)?,
            (None, Results::Comparison(result)) => Genes::of_comparison(&result.get().0)?,
            (None, Results::Table(_)) => Genes::of_table(&table)?,
        };
        let genes = genes.with_lengths(lengths.as_ref().map(Given::read).transpose()?.as_ref())?;
        let test = Catalog::new(&sets.read()?, &table, &options)?.enrich(&genes, progress)?;
        Ok(SetTest { test, files })
    })
}

/// One test for each comparison.
#[pyfunction]
pub fn test_sets(
    py: Python,
    subject: Subject,
    sets: Sets,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Vec<SetTest>> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        let (analysis, collections) = (subject.analysis(), sets.read()?);
        let files = [analysis.files(), sets.files()].concat();
        let catalog = Catalog::new(&collections, &analysis.results[0].table, &options)?;
        let tests = analysis.test_sets(&catalog, progress)?;
        Ok(tests.into_iter().map(|test| SetTest { test, files: files.clone() }).collect())
    })
}

/// The tables of a batch's tests as one, which starts with the labels.
#[pyfunction]
pub fn stack_sets(batch: &Batch, tests: Vec<Py<SetTest>>) -> Exported {
    Exported(batch.0.stack(&Vec::from_iter(tests.iter().map(|test| &test.get().test.table))))
}

#[pyfunction]
pub fn score_sets(
    py: Python,
    result: &Comparison,
    sets: Sets,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Exported> {
    let (result, options) = (&result.0, parse(options)?);
    run(py, threads, |progress| {
        Catalog::new(&sets.read()?, &result.table, &options)?.scores(result, progress).map(Exported)
    })
}

#[pyfunction]
pub fn pattern_sets(
    py: Python,
    subject: Subject,
    sets: Sets,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Exported> {
    let options = parse(options)?;
    run(py, threads, |progress| {
        let panel = subject.analysis().panel()?;
        let tests =
            panel.pattern_sets(&panel.needed_patterns()?, &sets.read()?, &options, progress)?;
        Ok(Exported(Patterns::sets_table(&tests)))
    })
}
