//! What each plot shows, defined once for the report, for Python and for files.

mod batch;
mod bayes;
mod calls;
mod cohort;
mod counts;
mod design;
mod genes;
mod groups;
mod heatmap;
mod levels;
mod options;
mod overview;
mod patterns;
mod poisson;
mod pooled;
mod samples;
mod selection;
mod sets;
mod usage;

pub use groups::SamplePlots;
pub(crate) use levels::Scheme;
pub use options::{FigureOptions, Plot};
pub use overview::Overview;

pub(crate) use cohort::Cohort;
use genes::GeneList;
use pooled::Pooled;
pub use selection::overlap;

pub(crate) use usage::SharePlots;

use std::sync::Arc;

use super::figure::Figure;
use crate::analysis::compare::Curves;
use crate::analysis::gene_sets::{Genes, SetTest};
use crate::base::error::refuse;
use crate::base::pick;
use crate::study::genes::names;
use crate::{Comparison, Result, Table};

/// A comparison, ready to be drawn.
///
/// ```
/// use rnadelta::present::plot::{FigureOptions, Plot, Plots};
///
/// let result = rnadelta::present::demo::demo(None, &Default::default())?;
/// let options = FigureOptions::default();
/// assert_eq!(Plots::new(&result, &options)?.draw(Plot::Volcano)?.title, "Volcano plot");
/// # Ok::<(), rnadelta::Error>(())
/// ```
pub struct Plots<'a> {
    pub(super) result: &'a Comparison,
    pub(super) options: &'a FigureOptions,
    pub(super) genes: GeneList<'a>,
    pub(super) sets: Option<&'a SetTest>,
    pub(super) cohort: Cohort<'a>,
    /// The model's curves over the design's number, if it has one.
    curves: Option<Curves<'a>>,

    lengths: Option<&'a Table>,
}

impl<'a> Plots<'a> {
    /// The plots of a result.
    pub fn new(result: &'a Comparison, options: &'a FigureOptions) -> Result<Self> {
        options.check()?;
        Self::with_scheme(result, options, Scheme::new(&[result], None, options)?.into())
    }

    /// The same in the colours that other comparisons have too.
    pub(crate) fn with_scheme(
        result: &'a Comparison,
        options: &'a FigureOptions,
        scheme: Arc<Scheme>,
    ) -> Result<Self> {
        let (ranking, study) = (result.ranking(), &*result.study);
        let plots = SamplePlots::following(&study.sheet, &[result], None, scheme);
        let curves = plots.number.as_ref().and_then(|(column, _)| result.curves(column));
        let cohort = Cohort::new(study, &result.sizes, ranking.clone(), plots, options);
        let genes = GeneList { ids: &study.counts.genes, names: names(&result.table), ranking };
        Ok(Self { result, options, genes, sets: None, cohort, curves, lengths: None })
    }

    /// Adds a table of gene ids and their lengths, for the plot of bias.
    pub fn with_lengths(self, lengths: Option<&'a Table>) -> Result<Self> {
        Genes::of_comparison(self.result)?.with_lengths(lengths)?;
        Ok(Self { lengths, ..self })
    }

    /// Adds the result's gene sets.
    pub fn with_sets(self, sets: Option<&'a SetTest>) -> Result<Self> {
        if sets.is_some_and(|sets| !sets.fits(self.result)) {
            refuse!(
                "the gene sets were tested on another result; give this one's, or the gene sets themselves"
            );
        }
        Ok(Self { sets, ..self })
    }

    /// Draws a plot, or says what this result lacks for it. Of several sets, it draws the first.
    pub fn draw(&self, plot: Plot) -> Result<Figure> {
        match plot {
            Plot::Volcano => self.volcano(),
            Plot::Ma => self.ma(),
            Plot::Pvalues => self.p_values(),
            Plot::Bias => self.bias(),
            Plot::Pca | Plot::Correlations | Plot::LibrarySizes | Plot::Boxes => {
                self.cohort.draw(plot, self.options.color_by.as_deref())
            }
            Plot::Heatmap => self.heatmap(),
            Plot::Gene => self.gene_panels(&self.options.plot_genes),
            Plot::GeneSets => self.gene_sets(),
            Plot::GeneSet => self.gene_set(self.options.plot_sets.first().map(String::as_str)),
            Plot::Dispersion => self.dispersion(),
            Plot::HiddenVariation => self.hidden_variation(),
            Plot::Classical => self.classical(),
            Plot::Traces => self.traces(),
            Plot::Mixture => self.mixture(),
            Plot::ProbDe => self.probabilities(),
            Plot::Fdr => self.fdr(),
            Plot::Differences => self.differences(),
            _ => self.lacks("several comparisons, as --each-target, --contrasts and --by make"),
        }
    }

    fn has(&self, name: &str) -> bool {
        let is_known = |values: &[f64]| self.genes.ranking.iter().any(|&row| !values[row].is_nan());
        self.result.table.numbers(name).is_some_and(is_known)
    }

    /// A column that only some methods give, and what it needs.
    fn column(&self, name: &str, needs: &str) -> Result<&'a [f64]> {
        if self.has(name) { Ok(self.result.numbers(name)) } else { self.lacks(needs) }
    }

    fn lacks<T>(&self, needs: &str) -> Result<T> {
        refuse!("this {} result has no such plot: it needs {needs}", self.result.summary.method)
    }
}

/// The places 0, 1, 2 and so on of so many names along an axis.
fn places(count: usize) -> Vec<f64> {
    (0..count).map(|place| place as f64).collect()
}

/// Subtracts the mean, and gives the sum of squares that is left.
fn centre(values: &mut [f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values.iter().map(|value| value * value).sum()
}
