//! Plots that show whether the samples are sound.

use rayon::prelude::*;

use super::groups::{Group, LONGEST_NAME, MANY, SamplePlots, in_order, thinned, with_places};
use super::levels::Levels;
use super::{FigureOptions, Plot, Plots};
use crate::base::pick;
use crate::math::lanes::ln_in_place;
use crate::math::order::quantile;
use crate::math::pca::{components, most_variable};
use crate::model::normalize::Sizes;
use crate::model::transform::{Adjustment, vst};
use crate::present::figure::{
    Axis, Figure, GREY, INK, Mark, Ramp, Symbol, abridge, extent, thousands,
};
use crate::study::Study;
use crate::{Matrix, Result};

const PCA_GENES: usize = 500;
const MOST_FLAGS: usize = 20;
const MOST_PAIRS: usize = 12;

impl SamplePlots<'_> {
    /// The first two principal components, with the `flagged` samples named.
    ///
    /// `values` has genes in rows, variance-stabilised. `color` is a sheet column to use in place of the groups.
    pub fn pca(&self, values: &Matrix, color: Option<&str>, flagged: &[usize]) -> Result<Figure> {
        let (mut factors, number) = match color {
            Some(column) if self.is_number(column) => {
                (self.factors.clone(), Some((column.to_owned(), self.sheet.numbers(column)?)))
            }
            Some(column) => (vec![self.levels(column)?], None),
            None => (self.factors.clone(), self.number.clone()),
        };
        // Colours tell more levels apart than shapes do. A covariate gets the shapes if they are free.
        factors.sort_by_key(|levels| std::cmp::Reverse(levels.len()));
        let covariates =
            self.covariates.iter().filter(|(_, is_number)| !is_number && color.is_none());
        factors.extend(covariates.flat_map(|(column, _)| self.levels(column)));
        let coloured = Vec::from_iter(factors.first().filter(|_| number.is_none()).cloned());
        let shaped =
            factors.into_iter().skip(coloured.len()).find(|own| own.len() <= Symbol::ALL.len());
        let mut groups =
            self.groups_of(&[coloured.clone(), Vec::from_iter(shaped.clone())].concat());
        for (index, group) in groups.iter_mut().enumerate() {
            group.symbol = Symbol::nth(
                shaped.as_ref().map_or(index, |own| own.factor.codes[group.samples[0]]),
            );
        }
        // The samples that are not compared lie underneath.
        groups.sort_by_key(|group| group.color != GREY);
        let genes = most_variable(values, PCA_GENES);
        let axes = components(values, &genes, 2);
        let (x, y) = (&axes[0].scores, &axes[1].scores);
        let axis = |at: usize| {
            Axis::linear(format!("PC{} ({:.1}% of variance)", at + 1, 100.0 * axes[at].share))
        };
        let points = |(index, group): (usize, &Group)| match &number {
            Some((column, numbers)) => {
                let ramp = Ramp::sequential(
                    if index == 0 { column } else { "" },
                    extent(numbers.iter().copied()),
                );
                self.points(group, x, y).color(INK).shades(pick(numbers, &group.samples), ramp)
            }
            None => self.points(group, x, y),
        };
        let flagged = &flagged[..flagged.len().min(MOST_FLAGS)];
        let names = pick(&abridge(&self.names, LONGEST_NAME), flagged);
        let caption = format!(
            "From the variance-stabilised counts of the {} most variable genes. A sample far from its group may be \
             mislabelled or of poor quality.",
            thousands(genes.len())
        );
        // More lines, or longer ones, would make a web.
        let is_pairs = self
            .subjects
            .as_ref()
            .is_some_and(|own| own.levels.len() <= MOST_PAIRS && x.len() <= 2 * own.levels.len());
        let lines = self.pair_lines(&[in_order(&self.groups())], x, y).filter(|_| is_pairs);
        Ok(Figure::new("Principal components", caption)
            .axes(axis(0), axis(1))
            .marks(lines)
            .marks(groups.iter().enumerate().map(points))
            .marks(shaped.iter().filter(|_| !coloured.is_empty()).flat_map(Self::shapes))
            .mark(Mark::callouts(pick(x, flagged), pick(y, flagged), names)))
    }

    /// A bar for each sample, or a point where bars would be so thin as to hide the short ones.
    pub fn bars(&self, title: &str, caption: &str, y: Axis, values: &[f64]) -> Figure {
        let groups = self.groups();
        let bars = |(group, places): (&Group, Vec<f64>)| {
            let own = places.into_iter().zip(pick(values, &group.samples));
            let (places, own) = own.filter(|(_, value)| !value.is_nan()).unzip();
            let mark = if values.len() > MANY {
                Mark::points(places, own).size(4.0)
            } else {
                Mark::bars(places, own)
            };
            mark.name(&group.name).under(&group.heading).color(group.color)
        };
        Figure::new(title, caption)
            .axes(self.axis(&in_order(&groups)), y)
            .lines(16.0)
            .marks(with_places(&groups).map(bars))
    }

    /// Is a column one of numbers? Where the design does not say, it is if it reads so and has over two values.
    pub(super) fn is_number(&self, column: &str) -> bool {
        let guess = || {
            let is_varied =
                self.sheet.factor(column).map_or(true, |factor| factor.levels.len() > 2);
            self.sheet.numbers(column).is_ok() && is_varied && self.pair.as_deref() != Some(column)
        };
        self.roles()
            .find(|(name, _)| *name == column)
            .map_or_else(guess, |(_, is_number)| is_number)
    }

    pub(super) fn levels(&self, column: &str) -> Result<Levels> {
        let own = self.factors.iter().find(|levels| levels.column == column);
        own.map_or_else(|| self.scheme.levels(self.sheet, column), |levels| Ok(levels.clone()))
    }
}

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
        let places = (0..samples.len()).map(|place| place as f64).collect();
        let effective = Mark::points(places, pick(self.sizes.effective(), &samples));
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
                let mut logs: Vec<_> = self
                    .rows
                    .iter()
                    .map(|&row| counts.row(row)[sample] * scale(row) + 1.0)
                    .collect();
                ln_in_place(&mut logs);
                [0.05, 0.25, 0.5, 0.75, 0.95]
                    .map(|share| quantile(&logs, share) * std::f64::consts::LOG2_E)
            };
            with_places(&groups).map(move |(group, places)| {
                Mark::boxes(places, group.samples.par_iter().map(five_numbers).collect())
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
}

impl Plots<'_> {
    pub(super) fn hidden_variation(&self) -> Result<Figure> {
        let table = self.result.tables.get("hidden_scores");
        let Some(scores) = table.and_then(|table| table.numbers("factor1")) else {
            return self.lacks("hidden factors, which only --method nb can find");
        };
        let record = &self.result.summary.fit;
        let found = record.nb().and_then(|record| record.hidden_variation.found.as_ref());
        let named = found.into_iter().flat_map(|found| &found.matches).map(|own| {
            format!(
                " Factor {} follows the sheet's column '{}', which explains {:.0}% of it.",
                own.factor,
                own.column,
                100.0 * own.r_squared
            )
        });
        let caption = &format!(
            "Each sample's score on the strongest pattern that genes share beyond the design.{} If a factor follows \
             something known, such as a batch, consider that as a covariate.",
            named.collect::<String>()
        );
        let axis = Axis::linear("Score on the first hidden factor");
        Ok(self
            .cohort
            .plots
            .bars("Hidden variation", caption, axis, scores)
            .mark(Mark::rule_at_y(0.0)))
    }
}
