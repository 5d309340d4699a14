//! Tests of gene sets.

use std::path::PathBuf;

use pyo3::prelude::*;
use rnadelta::Result;
use rnadelta::analysis::compare::Stored;
use rnadelta::analysis::gene_sets::{self as analysis, Catalog, Genes, SetOptions};
use rnadelta::io::{Source, gene_sets, read_text_table};
use rnadelta::study::genes::{Collection, GeneSet};

use crate::batch::Batch;
use crate::bridge::{self, exception, run};
use crate::compare::Comparison;
use crate::findings::Subject;
use crate::frames::{self, export};

/// Tested sets, with the files that were read for them.
#[pyclass(frozen, module = "rnadelta._core")]
pub struct SetTest(pub analysis::SetTest, pub Vec<PathBuf>);

#[pymethods]
impl SetTest {
    /// Unpickles one.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Stored::from_bytes(bytes).map_err(exception)?, Vec::new()))
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        export(py, &self.0.table)
    }

    fn summary(&self) -> String {
        self.0.summary.to_json()
    }

    fn digest(&self) -> String {
        self.0.to_string()
    }

    fn methods(&self) -> String {
        self.0.methods()
    }
}

#[derive(FromPyObject)]
pub struct Input(#[pyo3(from_py_with = frames::source)] Source);

/// Each set's name and genes, or else built-in collections, files and frames.
#[derive(FromPyObject)]
pub enum Sets {
    Lists(Vec<(String, Vec<String>)>),
    Sources(#[pyo3(from_py_with = sources)] Vec<Source>),
}

fn sources(list: &Bound<PyAny>) -> PyResult<Vec<Source>> {
    list.try_iter()?.map(|source| frames::source(&source?)).collect()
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
    Table(Input),
}

/// With a `list` of genes, the results are its background.
#[pyfunction]
pub fn enrich(
    py: Python,
    results: Results,
    list: Option<Input>,
    sets: Sets,
    lengths: Option<Input>,
    options: &str,
    threads: Option<i64>,
) -> PyResult<SetTest> {
    let options: SetOptions = bridge::options(options)?;
    let mut files = match &results {
        Results::Comparison(result) => result.get().0.study.files.clone(),
        Results::Table(Input(source)) => source.paths().to_vec(),
    };
    files.extend(list.iter().chain(&lengths).flat_map(|input| input.0.paths()).cloned());
    files.extend(sets.files());
    let found = run(py, threads, |progress| {
        let list = list.map(|list| gene_sets::read_list(&list.0)).transpose()?;
        let table;
        let genes = match (&results, &list) {
            (Results::Comparison(result), None) => Genes::of_comparison(&result.get().0)?,
            (Results::Comparison(result), Some(list)) => {
                Genes::of_list(list, &result.get().0.table)?
            }
            (Results::Table(Input(source)), None) => {
                table = read_text_table(source)?;
                Genes::of_table(&table)?
            }
            (Results::Table(Input(source)), Some(list)) => {
                table = gene_sets::read_list(source)?;
                Genes::of_list(list, &table)?
            }
        };
        let lengths = lengths.map(|lengths| read_text_table(&lengths.0)).transpose()?;
        let genes = genes.with_lengths(lengths.as_ref())?;
        Catalog::new(&sets.read()?, genes.table(), &options)?.enrich(&genes, progress)
    })?;
    Ok(SetTest(found, files))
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
    let options: SetOptions = bridge::options(options)?;
    run(py, threads, |progress| {
        let analysis = subject.analysis();
        let files = [analysis.files(), sets.files()].concat();
        let collections = sets.read()?;
        let catalog = Catalog::new(&collections, &analysis.results()[0].table, &options)?;
        let tests = analysis.test_sets(&catalog, progress)?;
        Ok(tests.into_iter().map(|test| SetTest(test, files.clone())).collect())
    })
}

/// The tables of a batch's tests as one, which starts with the labels.
#[pyfunction]
pub fn stack_sets<'py>(
    py: Python<'py>,
    batch: &Batch,
    tests: Vec<Py<SetTest>>,
) -> PyResult<Bound<'py, PyAny>> {
    export(py, &batch.0.stack(&Vec::from_iter(tests.iter().map(|test| &test.get().0.table))))
}

#[pyfunction]
pub fn score_sets<'py>(
    py: Python<'py>,
    result: &Comparison,
    sets: Sets,
    options: &str,
    threads: Option<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let options: SetOptions = bridge::options(options)?;
    let table = run(py, threads, |progress| {
        Catalog::new(&sets.read()?, &result.0.table, &options)?.scores(&result.0, progress)
    })?;
    export(py, &table)
}

crate::bridge::exports!(classes: [SetTest], functions: [enrich, score_sets, stack_sets, test_sets]);
