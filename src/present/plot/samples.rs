//! Plots that show whether the samples are sound.

use super::Plots;
use super::groups::{Group, LONGEST_NAME, MANY, SamplePlots, in_order, with_places};
use super::levels::Levels;
use crate::base::pick;
use crate::math::pca::{components, most_variable};
use crate::present::figure::{
    Axis, Figure, GREY, INK, Mark, Ramp, Symbol, abridge, extent, thousands,
};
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
        let shaped = factors
            .into_iter()
            .skip(coloured.len())
            .find(|levels| levels.len() <= Symbol::ALL.len());
        let mut groups =
            self.groups_of(&[coloured.clone(), Vec::from_iter(shaped.clone())].concat());
        for (index, group) in groups.iter_mut().enumerate() {
            let shape =
                shaped.as_ref().map_or(index, |levels| levels.factor.codes[group.samples[0]]);
            group.symbol = Symbol::nth(shape);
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
                let title = if index == 0 { column } else { "" };
                let ramp = Ramp::sequential(title, extent(numbers.iter().copied()));
                self.points(group, x, y).color(INK).shades(pick(numbers, &group.samples), ramp)
            }
            None => self.points(group, x, y),
        };
        // The legend shows the first mark of a name, which must not seem to give a colour a shape.
        let swatch = |group: &Group| {
            let entry = Mark::points(vec![f64::NAN], vec![f64::NAN]).color(group.color);
            entry.name(&group.name).under(&group.heading)
        };
        let flagged = &flagged[..flagged.len().min(MOST_FLAGS)];
        let names = pick(&abridge(&self.names, LONGEST_NAME), flagged);
        let caption = format!(
            "From the variance-stabilised counts of the {} most variable genes. A sample far from its group may be \
             mislabelled or of poor quality.",
            thousands(genes.len())
        );
        // More lines, or longer ones, would make a web.
        let is_pairs = self.subjects.as_ref().is_some_and(|subjects| {
            subjects.levels.len() <= MOST_PAIRS && x.len() <= 2 * subjects.levels.len()
        });
        let lines = self.pair_lines(&[in_order(&self.groups())], x, y).filter(|_| is_pairs);
        Ok(Figure::new("Principal components", caption)
            .axes(axis(0), axis(1))
            .marks(lines)
            .marks(groups.iter().filter(|_| shaped.is_some() && !coloured.is_empty()).map(swatch))
            .marks(groups.iter().enumerate().map(points))
            .marks(shaped.iter().filter(|_| !coloured.is_empty()).flat_map(Self::shapes))
            .mark(Mark::callouts(pick(x, flagged), pick(y, flagged), names)))
    }

    /// A bar for each sample, or a point where bars would be so thin as to hide the short ones.
    pub fn bars(&self, title: &str, caption: &str, y: Axis, values: &[f64]) -> Figure {
        let groups = self.groups();
        let bars = |(group, places): (&Group, Vec<f64>)| {
            let heights = places.into_iter().zip(pick(values, &group.samples));
            let (places, heights) = heights.filter(|(_, value)| !value.is_nan()).unzip();
            let mark = if values.len() > MANY {
                Mark::points(places, heights).size(4.0)
            } else {
                Mark::bars(places, heights)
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
        let known = self.factors.iter().find(|levels| levels.column == column);
        known.map_or_else(|| self.scheme.levels(self.sheet, column), |levels| Ok(levels.clone()))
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
        let named = found.into_iter().flat_map(|found| &found.matches).map(|matched| {
            format!(
                " Factor {} follows the sheet's column '{}', which explains {:.0}% of it.",
                matched.factor,
                matched.column,
                100.0 * matched.r_squared
            )
        });
        let caption = &format!(
            "Each sample's score on the strongest pattern that genes share beyond the design.{} If a factor follows \
             something known, such as a batch, consider that as a covariate.",
            named.collect::<String>()
        );
        let axis = Axis::linear("Score on the first hidden factor");
        let figure = self.cohort.plots.bars("Hidden variation", caption, axis, scores);
        Ok(figure.mark(Mark::rule_at_y(0.0)))
    }
}
