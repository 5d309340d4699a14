//! Plots of many comparisons together, or of the levels of one joint test.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use super::counts::stacked;
use super::{Cohort, FigureOptions, Plot, Plots, Pooled, SamplePlots, Scheme};
use crate::Result;
use crate::analysis::batch::Panel;
use crate::base::error::{quoted, refuse};
use crate::base::pick;
use crate::base::runtime::Progress;
use crate::present::figure::Figure;
use crate::present::{Analysis, distinct};

/// Of a screen's many levels, plots of samples pick out so many.
const MOST_PICKED_OUT: usize = 7;

/// Comparisons side by side, ready to be drawn.
pub struct Overview<'a> {
    pub(super) analysis: &'a Analysis<'a>,
    pub(crate) panel: Panel<'a>,
    pub(super) options: &'a FigureOptions,
    scheme: Arc<Scheme>,
    /// The comparisons that the user chose for the plots.
    pub(crate) chosen: Vec<usize>,
    pooled: OnceLock<Pooled>,
}

impl<'a> Overview<'a> {
    /// Refuses a single comparison, unless it is a joint test.
    pub fn new(analysis: &'a Analysis<'a>, options: &'a FigureOptions) -> Result<Self> {
        options.check()?;
        let panel = analysis.panel()?;
        let find = |name: &String| match panel.names.iter().position(|known| known == name.trim()) {
            Some(index) => Ok(index),
            None => {
                refuse!("no comparison is named '{name}'; choose from {}", quoted(&panel.names))
            }
        };
        let chosen: Vec<_> = options.plot_comparisons.iter().map(find).collect::<Result<_>>()?;
        let chosen = distinct(&chosen);
        let scheme = analysis.scheme(options)?;
        Ok(Self { analysis, panel, options, scheme, chosen, pooled: OnceLock::new() })
    }

    /// Draws one of [`Plot::TOGETHER`], or a plot of all the samples.
    pub fn draw(&self, plot: Plot) -> Result<Figure> {
        match plot {
            Plot::Calls => self.calls(),
            Plot::Overlap => self.overlap(),
            Plot::Upset => self.upset(),
            Plot::FoldChanges => self.fold_changes(),
            Plot::Patterns => self.patterns(),
            Plot::Pathways => self.pathways(),
            Plot::Course => self.courses(&self.options.plot_genes),
            _ => self.cohort()?.draw(plot, self.options.color_by.as_deref()),
        }
    }

    /// The counts of these genes in all the samples, or else of the strongest.
    pub(crate) fn courses(&self, genes: &[String]) -> Result<Figure> {
        let index = self.leading(1, Vec::from_iter(0..self.panel.results.len()))[0];
        let list =
            Plots::with_scheme(self.panel.results[index], self.options, self.scheme.clone())?.genes;
        let cohort = self.cohort()?;
        let course = |row| cohort.gene(list.label(row), self.panel.gene(index, row), Vec::new());
        Ok(stacked(list.wanted(genes)?.into_iter().map(course).collect()))
    }

    /// The comparisons `among` these that the user chose, or else up to `most` that call most genes.
    ///
    /// They keep their own order unless most are left out.
    pub(crate) fn leading(&self, most: usize, mut among: Vec<usize>) -> Vec<usize> {
        if !self.chosen.is_empty() {
            return self.chosen.iter().copied().filter(|index| among.contains(index)).collect();
        }
        let total = among.len();
        among.sort_by_key(|&index| Reverse(self.panel.results[index].summary.genes.significant));
        // Where some are left out anyway, those without a call would be an arbitrary choice.
        let calling =
            among.partition_point(|&index| self.panel.results[index].summary.genes.significant > 0);
        among.truncate(if total > most { most.min(calling.max(2)) } else { most });
        if total <= most.saturating_mul(2).max(20) {
            among.sort_unstable();
        }
        among
    }

    /// The same among those whose changes have a direction, of which a plot needs two.
    pub(super) fn signed(&self, most: usize) -> Result<Vec<usize>> {
        let shown = self.leading(most, self.panel.signed());
        if shown.len() < 2 {
            refuse!("this plot needs two comparisons that are not joint tests");
        }
        Ok(shown)
    }

    /// A figure that shows these comparisons, which says so if it is not all.
    pub(super) fn noting(&self, figure: Figure, shown: &[usize], among: usize) -> Figure {
        match shown.len() < among && self.chosen.is_empty() {
            true => figure
                .note(format!("The {} of {among} comparisons that call most genes", shown.len())),
            false => figure,
        }
    }

    pub(crate) fn pooled(&self) -> Result<&Pooled> {
        if let Some(pooled) = self.pooled.get() {
            return Ok(pooled);
        }
        let pooled = Pooled::new(&self.panel, self.analysis.by().as_deref(), &Progress::default())?;
        Ok(self.pooled.get_or_init(|| pooled))
    }

    /// All the samples, grouped by the questions and by any columns that split the study.
    pub(crate) fn cohort(&self) -> Result<Cohort<'_>> {
        let (Pooled { study, sizes, rows, .. }, by) = (self.pooled()?, self.analysis.by());
        let mut shown = Vec::from_iter(0..self.panel.results.len());
        if self.analysis.is_screen() {
            shown = self.leading(MOST_PICKED_OUT, shown);
        }
        let results = pick(&self.panel.results, &shown);
        let plots =
            SamplePlots::following(&study.sheet, &results, by.as_deref(), self.scheme.clone());
        let cohort = Cohort::new(study, sizes, rows.clone(), plots, self.options);
        // Groups that were compared apart are not steps of one individual.
        Ok(Cohort { draws_subjects: by.is_none(), ..cohort })
    }
}
