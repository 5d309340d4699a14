//! The groups that samples are coloured and ordered by, which follow the design.

use std::sync::Arc;

use super::FigureOptions;
use super::design::{subject_columns, subjects};
use super::levels::{Levels, Scheme};
use crate::base::folders::sample_names;
use crate::base::pick;
use crate::present::figure::{Axis, Color, GREY, INK, Link, Mark, Symbol, abridge, thousands};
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
    /// The columns that its name comes from.
    pub heading: String,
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
    /// Whether the question is asked within each of them.
    pub(super) has_paired_question: bool,
    pub(super) scheme: Arc<Scheme>,
}

impl<'a> SamplePlots<'a> {
    /// Samples are grouped by the column `condition`, and lines join those that agree in `pair`.
    pub fn new(sheet: &'a Sheet, condition: Option<&str>, pair: Option<&str>) -> Result<Self> {
        let plain = Self::plain(sheet, Arc::default());
        Ok(Self {
            factors: Vec::from_iter(condition.map(|column| plain.levels(column)).transpose()?),
            pair: pair.map(str::to_owned),
            subjects: pair.and_then(|name| subjects(sheet, name)),
            ..plain
        })
    }

    /// Follows the design of one result.
    pub(crate) fn of(result: &'a Comparison, options: &FigureOptions) -> Result<Self> {
        let scheme = Scheme::new(&[result], None, options)?.into();
        Ok(Self::following(&result.study.sheet, &[result], None, scheme))
    }

    pub(super) fn plain(sheet: &'a Sheet, scheme: Arc<Scheme>) -> Self {
        Self {
            sheet,
            names: sample_names(sheet.samples()),
            factors: Vec::new(),
            number: None,
            covariates: Vec::new(),
            pair: None,
            subjects: None,
            has_paired_question: false,
            scheme,
        }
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
        let subjects = self.pair.iter().flat_map(|name| subject_columns(self.sheet, name));
        self.roles().map(|(column, _)| column).chain(subjects)
    }

    /// One group for each combination of these factors that has samples, in the colour of its first level.
    pub(super) fn groups_of(&self, factors: &[Levels]) -> Vec<Group> {
        let cell = |&sample: &usize| {
            Vec::from_iter(factors.iter().map(|levels| levels.factor.codes[sample]))
        };
        let mut samples = self.by_number();
        samples.sort_by_cached_key(cell);
        let first = factors.first().filter(|first| first.len() <= MOST_IN_LEGEND);
        let names = first.map(|first| abridge(&first.factor.levels, 2 * LONGEST_NAME));
        let group = |members: &[usize]| {
            let level = cell(&members[0]).first().copied().unwrap_or(0);
            Group {
                name: names.as_ref().map_or(String::new(), |names| names[level].clone()),
                heading: first.map_or(String::new(), |first| first.column.clone()),
                samples: members.to_vec(),
                color: factors.first().map_or(self.scheme.plain(), |first| first.colors[level]),
                symbol: Symbol::Circle,
            }
        };
        samples.chunk_by(|a, b| cell(a) == cell(b)).map(group).collect()
    }

    pub(super) fn groups(&self) -> Vec<Group> {
        self.groups_of(&self.factors)
    }

    /// The same without the samples of levels that are too many to show, and with any second factor as shapes.
    pub(super) fn compared(&self, factors: &[Levels]) -> Vec<Group> {
        let is_compared = |&sample: &usize| {
            self.factors.iter().all(|levels| levels.rest != Some(levels.factor.codes[sample]))
        };
        let mut groups = self.groups_of(factors);
        for group in &mut groups {
            let shape = factors.get(1).map_or(0, |second| second.factor.codes[group.samples[0]]);
            group.symbol = Symbol::nth(shape);
            group.samples.retain(is_compared);
        }
        groups.retain(|group| !group.samples.is_empty());
        groups
    }

    /// Entries for the legend alone, which say what each shape stands for.
    pub(super) fn shapes(levels: &Levels) -> impl Iterator<Item = Mark> {
        abridge(&levels.factor.levels, LONGEST_NAME).into_iter().enumerate().map(|(level, name)| {
            let entry = Mark::points(vec![f64::NAN], vec![f64::NAN]).symbol(Symbol::nth(level));
            entry.name(name).under(&levels.column).color(INK.mix(GREY, 0.5))
        })
    }

    /// All samples, ascending in the design's number if it has one.
    fn by_number(&self) -> Vec<usize> {
        let mut samples: Vec<_> = (0..self.sheet.samples().len()).collect();
        if let Some((_, values)) = &self.number {
            samples.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        }
        samples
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
            .under(&group.heading)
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
            for visits in samples
                .chunk_by(|&a, &b| subjects[a] == subjects[b])
                .filter(|visits| visits.len() > 1)
            {
                path.extend(visits.iter().copied().map(Some).chain([None]));
            }
        }
        let along = |values: &[f64]| {
            path.iter().map(|step| step.map_or(f64::NAN, |sample| values[sample])).collect()
        };
        let lines = Mark::line(along(x), along(y))
            .name(format!("same {}", self.pair.as_ref()?))
            .color(GREY)
            .size(0.8);
        let lines = lines.opacity(if x.len() > MANY { 0.35 } else { 0.8 });
        (!path.is_empty()).then(|| lines.link(Link::Samples(path)))
    }
}

/// The groups with about `most` samples at most, spread evenly through each.
pub(super) fn thinned(mut groups: Vec<Group>, most: usize) -> Vec<Group> {
    let total = in_order(&groups).len();
    for Group { samples, .. } in groups.iter_mut().filter(|_| total > most) {
        let kept = (samples.len() * most / total).max(3).min(samples.len());
        *samples = (0..kept).map(|step| samples[step * samples.len() / kept]).collect();
    }
    groups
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
