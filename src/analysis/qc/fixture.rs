//! Small simulated studies for the tests of each check.

use rand_distr::{Distribution, LogNormal, Poisson};

use super::{Findings, Layout, Panel, Samples, Settings};
use crate::Matrix;
use crate::math::random_stream;
use crate::model::design::{Specification, Terms};
use crate::model::normalize::{Scaling, Sizes};
use crate::study::{Counts, Sheet, Study};

const GENES: usize = 600;

/// A random factor whose log has this deviation. A gene has one for each `source`.
pub fn spread(deviation: f64, gene: usize, source: usize) -> f64 {
    LogNormal::new(0.0, deviation).unwrap().sample(&mut random_stream(source as u64, gene as u64))
}

pub fn count(mean: f64, gene: usize, sample: usize) -> f64 {
    Poisson::new(mean).unwrap().sample(&mut random_stream(!(sample as u64), gene as u64))
}

pub struct Fixture {
    sheet: Sheet,
    terms: Terms,
    pub settings: Settings,
}

impl Fixture {
    /// Each column has a letter for each sample, and `group` is the condition.
    pub fn new(columns: &[(&str, &str)], design: &str) -> Self {
        let names = (0..columns[0].1.len()).map(|sample| format!("s{sample:02}")).collect();
        let column = |&(name, cells): &(&str, &str)| {
            (name.into(), cells.chars().map(String::from).collect())
        };
        let sheet = Sheet::new(names, columns.iter().map(column).collect());
        let asked = Specification { design: Some(design), ..Specification::default() };
        let terms = Terms::new(&sheet, asked, &mut Default::default()).unwrap();
        Self { sheet, terms, settings: Settings::default() }
    }

    pub fn layout(&self) -> Layout<'_> {
        let asked = Specification { condition: Some("group"), ..Specification::default() };
        Layout::new(&self.sheet, &self.terms, asked, &[]).unwrap()
    }

    /// `level` gives the mean count of a gene in a sample, in units of 500.
    pub fn findings(&self, level: impl Fn(usize, usize) -> f64) -> Findings {
        self.findings_of(|gene, sample| count(500.0 * level(gene, sample), gene, sample))
    }

    pub fn findings_of(&self, count: impl Fn(usize, usize) -> f64) -> Findings {
        let names = self.sheet.samples().to_vec();
        let cells =
            (0..GENES * names.len()).map(|cell| count(cell / names.len(), cell % names.len()));
        let values = Matrix::new(names.len(), cells.collect());
        let (reads, rows) = (values.column_sums(), Vec::from_iter(0..GENES));
        let genes = rows.iter().map(|gene| format!("g{gene}")).collect();
        let study = Study::new(Counts::new(genes, names, values), self.sheet.clone());
        let sizes =
            Sizes::estimate(&study, reads.clone(), &rows, &Scaling::default(), &Default::default());
        let samples = Samples {
            counts: &study.counts,
            reads: &reads,
            panel: Panel::new(&study.counts, &sizes.unwrap(), &rows, &self.settings.panel).unwrap(),
            layout: self.layout(),
            is_technical: false,
        };
        Findings::new(&samples, &self.settings)
    }
}
