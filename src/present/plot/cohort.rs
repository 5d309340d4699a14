//! Samples with their counts, and the plots of their sizes.

use super::groups::{MANY, SamplePlots, in_order, thinned, with_places};
use super::{FigureOptions, Plot, places};
use crate::Result;
use crate::base::{parallel, pick};
use crate::math::lanes::ln_in_place;
use crate::math::order::quantile;
use crate::model::normalize::Sizes;
use crate::model::transform::{Adjustment, vst};
use crate::present::figure::{Axis, Figure, Mark};
use crate::study::Study;

/// Samples with their counts and sizes.
pub(crate) struct Cohort<'a> {
    pub study: &'a Study,
    pub sizes: &'a Sizes,
    /// The genes that plots of samples use.
    pub(super) rows: Vec<usize>,
    pub plots: SamplePlots<'a>,
    /// What plots of genes take out, and the columns that it comes from.
    pub(super) adjustment: Adjustment,
    pub(super) removed: Vec<String>,
    /// Whether lines join each individual's samples there.
    pub(super) draws_subjects: bool,
}

impl<'a> Cohort<'a> {
    pub(super) fn new(
        study: &'a Study,
        sizes: &'a Sizes,
        rows: Vec<usize>,
        plots: SamplePlots<'a>,
        options: &FigureOptions,
    ) -> Self {
        let (adjustment, removed) =
            if options.keep_covariates { Default::default() } else { plots.adjustment() };
        Self { study, sizes, rows, plots, adjustment, removed, draws_subjects: true }
    }

    /// A plot of genes that says what was taken out.
    pub(super) fn noting_adjustment(&self, figure: Figure) -> Figure {
        match &self.removed[..] {
            [] => figure,
            [only] => figure.note(format!("With the effect of {only} taken out")),
            [most @ .., last] => {
                figure.note(format!("With the effects of {} and {last} taken out", most.join(", ")))
            }
        }
    }

    /// The plots of samples, in the order of a report.
    pub const PLOTS: [Plot; 4] = [Plot::Pca, Plot::Correlations, Plot::LibrarySizes, Plot::Boxes];

    /// Draws one of [`Self::PLOTS`].
    pub fn draw(&self, plot: Plot, color: Option<&str>) -> Result<Figure> {
        let values = || vst(&self.study.counts.values, self.sizes, &self.rows);
        match plot {
            Plot::Pca => self.plots.pca(&values()?, color, &[]),
            Plot::Correlations => self.plots.correlations(&values()?),
            Plot::LibrarySizes => Ok(self.library_sizes()),
            _ => Ok(self.boxes()),
        }
    }

    fn library_sizes(&self) -> Figure {
        let (reads, samples) =
            (self.study.counts.values.column_sums(), in_order(&self.plots.groups()));
        let effective = Mark::points(places(samples.len()), pick(self.sizes.effective(), &samples));
        let caption = "In colour are the reads counted. Black points are the sizes that the model uses, after normalisation.";
        self.plots.bars("Library sizes", caption, Axis::linear("Reads").with_zero(), &reads).mark(
            effective.name("effective size").size(if samples.len() > MANY { 2.0 } else { 5.0 }),
        )
    }

    fn boxes(&self) -> Figure {
        let (groups, counts, mean) =
            (thinned(self.plots.groups(), MANY), &self.study.counts.values, self.sizes.mean());
        let boxes = |normalised: bool| {
            let five_numbers = move |&sample: &usize| {
                let scale = |row| if normalised { mean / self.sizes.row(row)[sample] } else { 1.0 };
                let count = |&row: &usize| counts.row(row)[sample] * scale(row) + 1.0;
                let mut logs = Vec::from_iter(self.rows.iter().map(count));
                ln_in_place(&mut logs);
                [0.05, 0.25, 0.5, 0.75, 0.95]
                    .map(|share| quantile(&logs, share) * std::f64::consts::LOG2_E)
            };
            with_places(&groups).map(move |(group, places)| {
                Mark::boxes(places, parallel::map(group.samples.iter(), five_numbers))
                    .name(&group.name)
                    .under(&group.heading)
                    .color(group.color)
            })
        };
        let caption = "log2(count + 1) of the tested genes: median, quartiles, and 5th to 95th percentile. After \
                       normalisation the medians should be about level.";
        Figure::new("Before and after normalisation", caption)
            .axes(self.plots.axis(&in_order(&groups)), Axis::linear("After, log2"))
            .lines(8.0)
            .above(Axis::linear("Before, log2"), 8.0, boxes(false))
            .marks(boxes(true))
    }

    /// A gene's normalised count + 1 in each sample, without the effects of subjects and covariates.
    pub fn heights(&self, row: usize) -> Vec<f64> {
        let counts = self.sizes.normalized(&self.study.counts.values, row);
        if self.removed.is_empty() {
            return counts.map(|count| count + 1.0).collect();
        }
        let mut logs = Vec::from_iter(counts.map(f64::ln_1p));
        self.adjustment.apply(&mut logs);
        logs.into_iter().map(f64::exp).collect()
    }

    /// Would the two give the same [`heights`](Self::heights) for the same samples?
    pub fn is_like(&self, other: &Self) -> bool {
        self.study.counts.samples == other.study.counts.samples
            && self.sizes.effective() == other.sizes.effective()
            && self.removed == other.removed
            && (self.removed.is_empty() || self.adjustment == other.adjustment)
            && self.plots.plotted() == other.plots.plotted()
            && self.study.counts.values == other.study.counts.values
    }
}
