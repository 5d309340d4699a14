//! The groups that samples are coloured and ordered by, which follow the design.

use super::levels::Levels;
use crate::base::folders::sample_names;
use crate::base::pick;
use crate::model::design::Terms;
use crate::present::figure::{
    Axis, Color, GREY, INK, Link, Mark, PALETTE, Symbol, abridge, thousands,
};
use crate::study::{Factor, Sheet};
use crate::{Comparison, Result};

/// Beyond this many samples, points get smaller, and plots with a row or a box for each show a part.
pub(super) const MANY: usize = 100;
pub(super) const LONGEST_NAME: usize = 24;
/// With more entries than this, a legend would crowd out its plot.
const MOST_IN_LEGEND: usize = 24;

#[derive(Clone)]
pub(super) struct Group {
    /// Its name in the legend, if it is to be there.
    pub name: String,
    pub samples: Vec<usize>,
    pub color: Color,
    pub symbol: Symbol,
}

/// Plots of samples, which need no comparison.
pub struct SamplePlots<'a> {
    pub(crate) sheet: &'a Sheet,
    /// The samples' names, without any folders.
    pub(super) names: Vec<String>,
    /// The categories that the question is about.
    pub(super) factors: Vec<Levels>,
    /// The number that it is about, such as time.
    pub(super) number: Option<(String, Vec<f64>)>,
    /// The design's other columns, each with whether it holds numbers.
    pub(super) covariates: Vec<(String, bool)>,
    /// The column that names the individuals.
    pub(super) pair: Option<String>,
    pub(super) subjects: Option<Factor>,
    pub(super) palette: Vec<Color>,
}

impl<'a> SamplePlots<'a> {
    /// Samples are grouped by the column `condition`, and lines join those that agree in `pair`.
    pub fn new(sheet: &'a Sheet, condition: Option<&str>, pair: Option<&str>) -> Result<Self> {
        Ok(Self {
            sheet,
            names: sample_names(sheet.samples()),
            factors: Vec::from_iter(
                condition.map(|column| Levels::new(sheet, column, &[])).transpose()?,
            ),
            number: None,
            covariates: Vec::new(),
            pair: pair.map(str::to_owned),
            subjects: pair.map(|column| sheet.factor(column)).transpose()?,
            palette: PALETTE.into(),
        })
    }

    /// Follows the design of a result, whose columns the sheet has.
    pub(crate) fn following(sheet: &'a Sheet, result: &Comparison) -> Result<Self> {
        let summary = &result.summary;
        let first = [&summary.comparison.reference, &summary.comparison.target];
        let first: Vec<_> = first.into_iter().flatten().map(String::as_str).collect();
        let (recorded, options) = (&summary.comparison, &summary.options);
        let (mut roles, mut tested) = (recorded.columns.clone(), recorded.tested_columns.clone());
        // Results stored by version 0.1.0 do not list their columns.
        if tested.is_empty() {
            let terms = Terms::new(sheet, options.specification(), &mut Default::default());
            roles = terms.map(|terms| terms.roles()).unwrap_or_default();
            let is_asked = |column: &&String| {
                options.condition.as_ref() == Some(column)
                    || recorded.contrast.iter().any(|text| text.contains(*column))
            };
            tested = roles.columns().filter(is_asked).cloned().collect();
        }
        let mut plots =
            Self::new(sheet, None, roles.subject.as_deref().or(options.pair.as_deref()))?;
        let first = [&first[..], &Vec::from_iter(options.question.reference.as_deref())].concat();
        for column in tested.iter().filter(|column| !roles.numbers.contains(column)) {
            plots.factors.push(Levels::new(sheet, column, &first)?);
        }
        if let Some(column) = tested.iter().find(|column| roles.numbers.contains(column)) {
            plots.number = Some((column.clone(), sheet.numbers(column)?));
        }
        if plots.pair.is_none() {
            let block = roles
                .factors
                .iter()
                .filter(|column| !tested.contains(column))
                .find_map(|column| Some((column.clone(), plots.as_blocks(column)?)));
            (plots.pair, plots.subjects) = block.unzip();
        }
        let is_new = |column: &&String| plots.columns().all(|own| own != *column);
        let others = roles.factors.iter().chain(&roles.numbers).filter(is_new);
        plots.covariates =
            others.map(|column| (column.clone(), roles.numbers.contains(column))).collect();
        Ok(plots)
    }

    /// A column as the individuals, if each of its levels has at most one sample of each group and time.
    fn as_blocks(&self, column: &str) -> Option<Factor> {
        let factor = self.sheet.factor(column).ok()?;
        let visit = |sample: usize| {
            let levels =
                Vec::from_iter(self.factors.iter().map(|levels| levels.factor.codes[sample]));
            (
                factor.codes[sample],
                levels,
                self.number.as_ref().map(|(_, values)| values[sample].to_bits()),
            )
        };
        let samples = factor.codes.len();
        (crate::base::group((0..samples).map(visit)).0.len() == samples).then_some(factor)
    }

    /// The design's columns but that of the individuals, each with whether it holds numbers.
    pub(super) fn roles(&self) -> impl Iterator<Item = (&str, bool)> {
        let factors = self.factors.iter().map(|levels| (&*levels.column, false));
        let number = self.number.iter().map(|(column, _)| (&**column, true));
        factors
            .chain(number)
            .chain(self.covariates.iter().map(|(column, is_number)| (&**column, *is_number)))
    }

    /// All the design's columns.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.roles().map(|(column, _)| column).chain(self.pair.as_deref())
    }

    /// One group for each combination of these factors that has samples.
    pub(super) fn groups_of(&self, factors: &[Levels]) -> Vec<Group> {
        let cell = |&sample: &usize| {
            Vec::from_iter(factors.iter().map(|levels| levels.factor.codes[sample]))
        };
        let mut samples = self.by_number();
        samples.sort_by_cached_key(cell);
        let members: Vec<_> = samples.chunk_by(|a, b| cell(a) == cell(b)).collect();
        let name = |own: &&[usize]| {
            let labels =
                factors.iter().zip(cell(&own[0])).map(|(levels, level)| levels.label(level));
            labels.collect::<Vec<_>>().join(", ")
        };
        let names = abridge(&Vec::from_iter(members.iter().map(name)), 2 * LONGEST_NAME);
        let group = |(index, (name, own)): (usize, (String, &&[usize]))| Group {
            name: if members.len() > MOST_IN_LEGEND { String::new() } else { name },
            samples: own.to_vec(),
            color: self.color(index),
            // There are twice as many colours as symbols, so the symbols shift in each round of colours.
            symbol: Symbol::nth(index + index / self.palette.len()),
        };
        names.into_iter().zip(&members).enumerate().map(group).collect()
    }

    pub(super) fn groups(&self) -> Vec<Group> {
        self.groups_of(&self.factors)
    }

    pub(super) fn color(&self, index: usize) -> Color {
        self.palette[index % self.palette.len()]
    }

    /// All samples, ascending in the design's number if it has one.
    fn by_number(&self) -> Vec<usize> {
        let mut samples: Vec<_> = (0..self.sheet.samples().len()).collect();
        if let Some((_, values)) = &self.number {
            samples.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        }
        samples
    }

    /// The groups with about `most` samples at most, spread evenly through each.
    pub(super) fn shown(&self, most: usize) -> Vec<Group> {
        let (mut groups, total) = (self.groups(), self.sheet.samples().len());
        for Group { samples, .. } in groups.iter_mut().filter(|_| total > most) {
            let kept = (samples.len() * most / total).max(3).min(samples.len());
            *samples = (0..kept).map(|step| samples[step * samples.len() / kept]).collect();
        }
        groups
    }

    /// These samples by name. Its title says if they are not all.
    pub(super) fn axis(&self, samples: &[usize]) -> Axis {
        let title = match self.sheet.samples().len() {
            total if total == samples.len() => format!("{} samples", thousands(total)),
            total => format!("{} of {} samples", samples.len(), thousands(total)),
        };
        Axis::names(title, pick(&self.names, samples), LONGEST_NAME)
    }

    /// One point for each sample of a group.
    pub(super) fn points(&self, group: &Group, x: &[f64], y: &[f64]) -> Mark {
        Mark::points(pick(x, &group.samples), pick(y, &group.samples))
            .name(&group.name)
            .color(group.color)
            .symbol(group.symbol)
            .size(if x.len() > MANY { 5.0 } else { 8.0 })
            .opacity(0.85)
            .hover(pick(&self.names, &group.samples))
            .link(Link::Samples(group.samples.iter().copied().map(Some).collect()))
    }

    /// A grey line through each individual's samples within each of these lists.
    pub(super) fn pair_lines(&self, lists: &[Vec<usize>], x: &[f64], y: &[f64]) -> Option<Mark> {
        let subjects = &self.subjects.as_ref()?.codes;
        let mut path = Vec::new();
        for mut samples in lists.iter().cloned() {
            samples.sort_by_key(|&sample| subjects[sample]);
            for own in
                samples.chunk_by(|&a, &b| subjects[a] == subjects[b]).filter(|own| own.len() > 1)
            {
                path.extend(own.iter().copied().map(Some).chain([None]));
            }
        }
        let along = |values: &[f64]| {
            path.iter().map(|step| step.map_or(f64::NAN, |sample| values[sample])).collect()
        };
        let lines = Mark::line(along(x), along(y))
            .name(format!("same {}", self.pair.as_ref()?))
            .color(GREY.mix(INK, 0.1))
            .size(0.8);
        let lines = lines.opacity(if x.len() > MANY { 0.35 } else { 0.8 });
        (!path.is_empty()).then(|| lines.link(Link::Samples(path)))
    }
}

/// The samples, group after group.
pub(super) fn in_order(groups: &[Group]) -> Vec<usize> {
    groups.iter().flat_map(|group| &group.samples).copied().collect()
}

/// Each group with its places on an axis whose samples are [`in_order`].
pub(super) fn with_places(groups: &[Group]) -> impl Iterator<Item = (&Group, Vec<f64>)> {
    let mut places = (0..).map(f64::from);
    groups.iter().map(move |group| (group, places.by_ref().take(group.samples.len()).collect()))
}
