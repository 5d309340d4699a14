//! The order and the colours of levels, which are the same in every figure of an analysis.

use super::FigureOptions;
use super::design::asked;
use crate::base::pick;
use crate::present::distinct;
use crate::present::figure::{Color, GREY, PALETTE, Ramp};
use crate::study::{Arrangement, Factor, Order, Sheet};
use crate::{Comparison, Result};

/// A series of so many levels runs from dark to light.
const SHADED: std::ops::RangeInclusive<usize> = 3..=6;

/// A sheet column as categories, in the order in which plots show them.
#[derive(Clone)]
pub(super) struct Levels {
    pub column: String,
    pub factor: Factor,
    pub colors: Vec<Color>,
    /// Whether their order means something, as that of times does.
    pub is_series: bool,
    /// The level that stands for all that are not compared, where those are too many to show.
    pub rest: Option<usize>,
}

/// The order and the colours of each column's levels.
#[derive(Clone)]
pub(crate) struct Scheme {
    columns: Vec<Coloured>,
    orders: Vec<Order>,
    palette: Vec<Color>,
    /// How many colours of the palette are the user's, and how many are taken.
    chosen: usize,
    taken: usize,
    has_shades: bool,
}

#[derive(Clone)]
struct Coloured {
    column: String,
    order: Arrangement,
    colors: Vec<Color>,
}

impl Default for Scheme {
    fn default() -> Self {
        let (columns, orders, palette) = (Vec::new(), Vec::new(), PALETTE.into());
        Self { columns, orders, palette, chosen: 0, taken: 0, has_shades: false }
    }
}

impl Scheme {
    /// For the columns that these comparisons use. `by` names the groups that they were made in.
    pub fn new(results: &[&Comparison], by: Option<&str>, options: &FigureOptions) -> Result<Self> {
        let mut scheme = Self {
            orders: results[0].summary.options.order.clone(),
            palette: options.palette()?,
            chosen: options.group_colors.len(),
            ..Self::default()
        };
        // The comparisons of a screen share one sheet.
        let mut sheets = Vec::from_iter(results.iter().map(|result| &result.study.sheet));
        sheets.dedup_by(|a, b| std::ptr::eq(*a, *b) || a == b);
        let (roles, tested) = asked(results);
        let recoloured = options.color_by.iter().filter(|_| scheme.chosen > 0);
        let first = recoloured.chain(&tested).map(String::as_str).chain(by);
        let others = roles.factors.iter().chain(&options.color_by).chain(&options.heatmap_columns);
        for column in Vec::from_iter(first.chain(others.map(String::as_str))) {
            if scheme.find(column).is_some() || roles.numbers.iter().any(|number| number == column)
            {
                continue;
            }
            let cells = match by == Some(column) {
                true => {
                    results.iter().flat_map(|result| &result.summary.comparison.within).collect()
                }
                false => {
                    Vec::from_iter(sheets.iter().flat_map(|sheet| sheet.column(column)).flatten())
                }
            };
            let mut options = results.iter().map(|result| &result.summary.options);
            let asking = options.find(|asked| asked.condition.as_deref() == Some(column));
            let stated = results.iter().map(|result| &result.summary.comparison);
            let baseline = stated
                .filter(|asked| asked.tested_columns == [column])
                .find_map(|asked| asked.baseline.as_deref());
            let first = asking.and_then(|asked| asked.question.reference.as_deref()).or(baseline);
            scheme.add(column, Arrangement::new(column, cells, &scheme.orders, first));
        }
        Ok(scheme)
    }

    fn add(&mut self, column: &str, order: Arrangement) {
        let count = order.levels.len();
        let is_shaded = order.is_series
            && SHADED.contains(&count)
            && !self.has_shades
            && self.taken >= self.chosen;
        let ramp = Ramp::sequential("", (0.0, count as f64 - 0.8));
        let color = |level: usize| match is_shaded {
            true => ramp.at(level as f64),
            false => self.palette[(self.taken + level) % self.palette.len()],
        };
        let colors = (0..count).map(color).collect();
        self.has_shades |= is_shaded;
        // Of very many levels, a plot picks out the two that it compares.
        if !is_shaded {
            self.taken += if count > PALETTE.len() { 2 } else { count };
        }
        self.columns.push(Coloured { column: column.to_owned(), order, colors });
    }

    fn find(&self, column: &str) -> Option<&Coloured> {
        self.columns.iter().find(|known| known.column == column)
    }

    /// The colour of samples that fall in no groups.
    pub(super) fn plain(&self) -> Color {
        self.palette[0]
    }

    /// A column of a sheet that the scheme was made for. One that it has not met gets the first colours.
    pub(super) fn levels(&self, sheet: &Sheet, column: &str) -> Result<Levels> {
        let Factor { levels, codes } = sheet.factor(column)?;
        let knows = |known: &&Coloured| {
            let places = known.order.places();
            levels.iter().all(|level| places.contains_key(level.as_str()))
        };
        let Some(Coloured { order, colors, .. }) = self.find(column).filter(knows) else {
            let mut fresh =
                Self { columns: Vec::new(), taken: 0, has_shades: false, ..self.clone() };
            fresh.add(column, Arrangement::new(column, sheet.column(column)?, &self.orders, None));
            return fresh.levels(sheet, column);
        };
        let places = order.places();
        let places = Vec::from_iter(levels.iter().map(|level| places[level.as_str()]));
        let mut present = places.clone();
        present.sort_unstable();
        let code = |&code: &usize| present.partition_point(|&place| place < places[code]);
        Ok(Levels {
            column: column.to_owned(),
            factor: Factor {
                levels: pick(&order.levels, &present),
                codes: codes.iter().map(code).collect(),
            },
            colors: pick(colors, &present),
            is_series: order.is_series,
            rest: None,
        })
    }
}

impl Levels {
    pub fn len(&self) -> usize {
        self.factor.levels.len()
    }

    /// Where there are more levels than colours, only the `compared` ones, and the rest as one in grey.
    pub fn focused(self, compared: &[&str]) -> Self {
        let place = |name: &&str| self.factor.levels.iter().position(|level| level == name);
        let kept = Vec::from_iter(distinct(compared).iter().filter_map(place));
        if self.len() <= PALETTE.len() || !(1..PALETTE.len()).contains(&kept.len()) {
            return self;
        }
        let code = |code: &usize| kept.iter().position(|level| level == code).unwrap_or(kept.len());
        let levels = [pick(&self.factor.levels, &kept), vec!["others".to_owned()]].concat();
        Self {
            factor: Factor { levels, codes: self.factor.codes.iter().map(code).collect() },
            colors: [&self.colors[..kept.len()], &[GREY]].concat(),
            is_series: false,
            rest: Some(kept.len()),
            ..self
        }
    }
}
