//! The counts of one gene, laid out by the design.

use super::groups::{Group, LONGEST_NAME, in_order};
use super::levels::Levels;
use super::{Cohort, Plots, SamplePlots};
use crate::Result;
use crate::present::figure::{Axis, Figure, INK, Link, Mark, abridge, extent};

const CURVE_POINTS: usize = 41;

/// The places and heights of a fitted curve.
pub(crate) type Curve = (Vec<f64>, Vec<f64>);

/// Where a gene's plot puts each sample.
struct Strips {
    axis: Axis,
    places: Vec<f64>,
    groups: Vec<Group>,
    /// The factor that the shapes of the points stand for.
    shaped: Option<Levels>,
    means: Vec<Mark>,
    are_joined: bool,
}

impl Plots<'_> {
    /// The counts of the gene in this row.
    pub fn gene(&self, row: usize) -> Figure {
        self.cohort.gene(self.genes.label(row), row, self.curves(row))
    }

    /// The same for each of these genes, or else for the strongest.
    pub(super) fn gene_panels(&self, genes: &[String]) -> Result<Figure> {
        Ok(stacked(self.genes.wanted(genes)?.into_iter().map(|row| self.gene(row)).collect()))
    }

    /// Each group's fitted normalised count + 1 along the design's number, if it has one.
    pub(crate) fn curves(&self, row: usize) -> Vec<Curve> {
        let plots = &self.cohort.plots;
        let (Some((_, values)), Some(curves)) = (&plots.number, &self.curves) else {
            return Vec::new();
        };
        let held: Vec<_> = plots.factors.iter().map(|levels| levels.column.clone()).collect();
        let curve = |group: &Group| {
            let (low, high) = extent(group.samples.iter().map(|&sample| values[sample]));
            let step = (high - low) / (CURVE_POINTS - 1) as f64;
            let x: Vec<_> = (0..CURVE_POINTS).map(|at| low + step * at as f64).collect();
            let fitted = curves.at(row, group.samples[0], &held, &x).ok()?;
            Some((x, fitted.iter().map(|count| count + 1.0).collect()))
        };
        plots.compared(&plots.factors).iter().map(curve).collect::<Option<_>>().unwrap_or_default()
    }
}

impl Cohort<'_> {
    /// The counts of the gene in this row, with any fitted curve of each group.
    pub(super) fn gene(&self, name: &str, row: usize, curves: Vec<Curve>) -> Figure {
        let (plots, heights) = (&self.plots, self.heights(row));
        let Strips { axis, places, groups, shaped, means, are_joined } = match &plots.number {
            Some((column, values)) => Strips {
                axis: Axis::linear(column),
                places: values.clone(),
                groups: plots.compared(&plots.factors),
                shaped: plots.factors.get(1).cloned(),
                means: Vec::new(),
                are_joined: false,
            },
            None => self.strips(&heights),
        };
        let ordered = |mut samples: Vec<usize>| {
            samples.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
            samples
        };
        // Lines follow an individual within each colour if they can, and else from colour to colour.
        let within: Vec<_> = groups.iter().map(|group| ordered(group.samples.clone())).collect();
        let lines = (plots.factors.len() > 1 || plots.number.is_some())
            .then(|| plots.pair_lines(&within, &places, &heights))
            .flatten()
            .or_else(|| plots.pair_lines(&[ordered(in_order(&groups))], &places, &heights))
            .filter(|_| self.draws_subjects);
        let mut caption = "Each point is a sample.".to_owned();
        if let (Some(_), Some(column)) = (&lines, &plots.pair) {
            caption += &format!(" Grey lines join samples of the same {column}.");
        }
        caption += match (curves.is_empty(), means.is_empty(), are_joined) {
            (false, ..) => " The thick line is the model's fit.",
            (_, true, _) => "",
            (.., true) => " The thick line joins the means, taken on the log scale.",
            (.., false) => " Dashes are the means, taken on the log scale.",
        };
        let curve = |(index, ((x, y), group)): (usize, (_, &Group))| {
            Mark::line(x, y).color(group.color).size(2.5).link(Link::Curve(index))
        };
        let figure = Figure::new(name, caption)
            .axes(axis, Axis::log("Normalised count + 1"))
            .lines(18.0)
            .marks(lines)
            .marks(means)
            .marks(curves.into_iter().zip(&groups).enumerate().map(curve))
            .marks(groups.iter().map(|group| plots.points(group, &places, &heights)))
            .marks(shaped.iter().flat_map(SamplePlots::shapes));
        self.noting_adjustment(figure)
    }

    /// One strip for each level of a series, or else of the factor with most levels. Other factors lie side by side within it.
    fn strips(&self, heights: &[f64]) -> Strips {
        let plots = &self.plots;
        let mut factors = plots.factors.clone();
        factors.sort_by_key(|levels| {
            std::cmp::Reverse((levels.is_series && levels.len() > 2, levels.len()))
        });
        let (main, others) = factors.split_at(factors.len().min(1));
        let (mut groups, main) =
            (plots.compared(if others.is_empty() { main } else { others }), main.first());
        let lanes = if others.is_empty() { 1 } else { groups.len() };
        let level = |sample: usize| main.map_or(0, |levels| levels.factor.codes[sample]);
        let title = main.map_or("", |levels| &levels.column);
        let shown = |levels: &Levels| {
            abridge(&levels.factor.levels[..levels.rest.unwrap_or(levels.len())], LONGEST_NAME)
        };
        let names = main.map_or(vec!["all samples".to_owned()], shown);
        let is_followed = self.draws_subjects && plots.has_paired_question;
        let are_joined =
            names.len() > 2 && main.is_some_and(|levels| levels.is_series || is_followed);
        // Courses are easier to compare where they lie nearly above each other.
        let width = if are_joined && lanes > 1 { 0.4 } else { 0.8 } / lanes as f64;
        let middle = |lane: usize| width * ((lane % lanes) as f64 + 0.5 - lanes as f64 / 2.0);
        let mut places = vec![0.0; heights.len()];
        for (lane, group) in groups.iter().enumerate() {
            let spread = width * if group.samples.len() > 30 { 0.62 } else { 0.33 };
            for (index, &sample) in group.samples.iter().enumerate() {
                // Multiples of the golden ratio spread points evenly, and an individual keeps one offset.
                let step = plots.subjects.as_ref().map_or(index, |subjects| subjects.codes[sample]);
                let offset = spread * ((0.5 + step as f64 * 0.618_034).fract() - 0.5);
                places[sample] = level(sample) as f64 + middle(lane) + offset;
            }
        }
        let mean = |lane: usize| {
            let (mut samples, color) = match others {
                [] => (in_order(&groups), INK),
                _ => (groups[lane].samples.clone(), groups[lane].color),
            };
            samples.sort_by_key(|&sample| level(sample));
            let (mut x, mut members) = (Vec::new(), Vec::new());
            for strip in samples.chunk_by(|&a, &b| level(a) == level(b)) {
                let centre = level(strip[0]) as f64 + middle(lane);
                let ends: &[f64] = if are_joined { &[0.0] } else { &[-0.4, 0.4, f64::NAN] };
                x.extend(ends.iter().map(|end| centre + end * width));
                members.extend(
                    ends.iter().map(|end| if end.is_nan() { Vec::new() } else { strip.to_vec() }),
                );
            }
            let log_mean = |strip: &Vec<usize>| {
                (strip.iter().map(|&sample| heights[sample].ln()).sum::<f64>() / strip.len() as f64)
                    .exp()
            };
            Mark::line(x, members.iter().map(log_mean).collect())
                .color(color)
                .link(Link::Means(members))
        };
        let means = (0..lanes).map(mean).collect();
        if others.is_empty() {
            // The axis names them.
            groups.iter_mut().for_each(|group| group.name.clear());
        }
        let axis = Axis::linear(title)
            .range(-0.5, names.len() as f64 - 0.5)
            .ticks((0..).map(f64::from).zip(names));
        Strips { axis, places, groups, shaped: others.get(1).cloned(), means, are_joined }
    }
}

/// The plots of several genes as one figure.
pub(super) fn stacked(mut genes: Vec<Figure>) -> Figure {
    if genes.len() == 1 {
        return genes.remove(0);
    }
    let title = format!("Counts of {} genes", genes.len());
    let mut figure = Figure::headed(genes, 8.0);
    figure.title = title;
    figure
}
