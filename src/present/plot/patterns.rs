//! The patterns of response, and the pathways of many comparisons.

use std::collections::HashMap;

use super::groups::LONGEST_NAME;
use super::{Overview, places};
use crate::Result;
use crate::analysis::batch::{Pattern, Patterns};
use crate::analysis::gene_sets::SetTest;
use crate::base::error::refuse;
use crate::base::{group, pick};
use crate::present::distinct;
use crate::present::figure::{Axis, Figure, INK, Mark, Ramp, abridge, extent, shorten, thousands};
use crate::study::Arrangement;

/// Of more comparisons, these plots show those that matter most.
const MOST_COLUMNS: usize = 20;
const MOST_PATHWAYS: usize = 18;
const LONGEST_PATHWAY: usize = 120;
/// The colours end at this −log10 p-value, or at the largest if that is less.
const MOST_EVIDENCE: f64 = 6.0;

/// The figure says so where a comparison does not test this share of the patterns' genes.
const NOTABLE_UNTESTED: f64 = 0.2;

/// The steps of a profile.
struct Steps {
    names: Vec<String>,
    /// The axis of the patterns that each stands for. The level that they are measured from has none.
    axes: Vec<Option<usize>>,
    title: String,
    is_series: bool,
}

impl Overview<'_> {
    /// Each pattern's profile, in a panel of its own.
    pub(super) fn patterns(&self) -> Result<Figure> {
        let Some(found) = self.analysis.patterns().filter(|found| !found.patterns.is_empty())
        else {
            self.panel.needed_patterns()?;
            refuse!("no gene is called, so there are no patterns");
        };
        let Steps { names, axes, title, is_series } = self.steps(found);
        let along = |values: &[f64]| {
            Vec::from_iter(axes.iter().map(|axis| axis.map_or(0.0, |at| values[at])))
        };
        let places = places(names.len());
        let [down, up] = self.options.direction_colors()?;
        let axis = Axis::linear(title)
            .range(-0.5, names.len() as f64 - 0.5)
            .ticks(places.iter().copied().zip(abridge(&names, LONGEST_NAME)));
        let panel = |(index, pattern): (usize, &Pattern)| {
            let [low, middle, high] =
                [&pattern.low, &pattern.profile, &pattern.high].map(|values| along(values));
            let marks = if is_series {
                let (least, most) = extent(middle.iter().copied());
                let color = if most > -least { up } else { down };
                let outline = places.iter().zip(&low).chain(places.iter().zip(&high).rev());
                let (x, y) = outline.map(|(x, y)| (*x, *y)).unzip();
                let (line, points) = (
                    Mark::line(places.clone(), middle.clone()),
                    Mark::points(places.clone(), middle),
                );
                [Mark::area(x, y), line, points.size(5.0).hover(names.clone())]
                    .map(|mark| mark.color(color))
                    .to_vec()
            } else {
                let signs = middle.iter().map(|change| change.signum()).collect();
                let bars = Mark::bars(places.clone(), middle)
                    .shades(signs, Ramp::diverging("", [down, up], 1.0));
                let ends = (0..places.len())
                    .flat_map(|at| [low[at], high[at], f64::NAN].map(|y| (places[at], y)));
                let (x, y) = ends.unzip();
                vec![bars.size(0.7).hover(names.clone()), Mark::line(x, y).size(1.0).color(INK)]
            };
            let mut heading =
                format!("Pattern {}, {} genes", index + 1, thousands(pattern.genes.len()));
            if let Some(pathway) = self.analysis.pattern_pathways(index).first() {
                // A heading has one line, in which the prefix would crowd out the name.
                heading += &format!(": {}", pathway.trim_start_matches("HALLMARK_"));
            }
            Figure::new(heading, "")
                .axes(axis.clone(), Axis::linear("log2 FC").covering([0.0, 0.0]))
                .lines(12.0)
                .marks(marks)
                .mark(Mark::rule_at_y(0.0))
        };
        let mut figure =
            Figure::headed(found.patterns.iter().enumerate().map(panel).collect(), 5.0);
        figure.title = "Patterns of response".to_owned();
        let sets = if self.analysis.pattern_sets.is_empty() {
            ""
        } else {
            ", with any gene set that is enriched most"
        };
        figure.caption = format!(
            "The called genes, grouped by the shape of their shrunken fold changes. Each panel has its own scale, and \
             shows the median and the middle half of its genes{sets}."
        );
        let (shown, mut notes) = (axes.iter().flatten().count(), Vec::new());
        if let Some(at) = axes.iter().position(Option::is_none) {
            notes.push(format!("Measured from {}", names[at]));
        }
        let all = found.axes.len();
        if shown < all {
            notes.push(format!("The {shown} of {all} comparisons in which they change most"));
        }
        let genes =
            Vec::from_iter(found.patterns.iter().flat_map(|pattern| pattern.genes.iter().copied()));
        let lacks_many = |index: usize| {
            let changes = self.panel.numbers(index, "log2FoldChange");
            let untested = genes.iter().filter(|&&gene| changes[gene].is_nan()).count();
            untested as f64 > NOTABLE_UNTESTED * genes.len() as f64
        };
        if (0..self.panel.results.len()).any(lacks_many) {
            notes.push(
                "A gene counts as unchanged where it has too few reads to be tested".to_owned(),
            );
        }
        Ok(figure.note(notes.join(". ")))
    }

    /// The axes of the patterns. In a series, the level that they are measured from takes its place among them.
    fn steps(&self, found: &Patterns) -> Steps {
        let (results, keys) =
            (&self.panel.results, self.analysis.batch.map_or(&[][..], |batch| &batch.keys));
        let first = &results[0].summary.comparison;
        let is_each_target = results.iter().zip(&self.panel.names).all(|(result, name)| {
            let asked = &result.summary.comparison;
            asked.target.as_ref() == Some(name) && asked.reference == first.reference
        });
        let (column, baseline) = match (keys, &first.tested_columns[..]) {
            (_, [column]) if is_each_target => (column.as_str(), first.reference.as_ref()),
            (_, columns) if results.len() == 1 => {
                // A joint test of a term, or of its interaction, measures every other level from one.
                let lacking = |column: &'_ String| {
                    let cells = results[0].study.sheet.column(column).ok()?;
                    let others =
                        Vec::from_iter(cells.iter().filter(|cell| !found.axes.contains(cell)));
                    let is_one =
                        group(cells).0.len() == found.axes.len() + 1 && group(&others).0.len() == 1;
                    is_one.then(|| others[0])
                };
                let term = columns
                    .iter()
                    .find_map(|column| Some((column.as_str(), Some(lacking(column)?))));
                term.unwrap_or_default()
            }
            ([key], _) if key != "contrast" && found.axes == self.panel.names => {
                (key.as_str(), None)
            }
            _ => ("", None),
        };
        let (names, orders) =
            (baseline.into_iter().chain(&found.axes), &results[0].summary.options.order);
        let order = Arrangement::new(column, names, orders, baseline.map(String::as_str));
        let (title, is_series) =
            (column.to_owned(), order.is_series && order.levels.len() <= MOST_COLUMNS);
        let is_joint = results.len() == 1 && order.levels.len() <= MOST_COLUMNS;
        if (is_series || is_joint) && !column.is_empty() {
            let axes =
                order.levels.iter().map(|name| found.axes.iter().position(|axis| axis == name));
            return Steps { axes: axes.collect(), names: order.levels, title, is_series };
        }
        // Each pattern in turn adds the axis on which it changes most.
        let strongest = |pattern: &Pattern| {
            let mut axes = Vec::from_iter(0..found.axes.len());
            axes.sort_by(|&a, &b| pattern.profile[b].abs().total_cmp(&pattern.profile[a].abs()));
            axes
        };
        let mut axes = in_turns(Vec::from_iter(found.patterns.iter().map(strongest)), MOST_COLUMNS);
        axes.sort_unstable();
        let names = pick(&found.axes, &axes);
        Steps { names, axes: axes.into_iter().map(Some).collect(), title, is_series }
    }

    /// The strongest gene sets of each comparison, across all of them.
    pub(super) fn pathways(&self) -> Result<Figure> {
        let total = self.analysis.sets.len();
        if total == 0 {
            refuse!([GENE_SETS], "the plot of pathways needs {GENE_SETS}");
        }
        let shown = self.leading(MOST_COLUMNS, (0..total).collect());
        let tests = pick(&self.analysis.sets, &shown);
        let has_calls = tests.iter().any(|test| test.summary.sets_significant > 0);
        let leaders = tests.iter().map(|test| {
            let rows = test.leaders().into_iter().filter(|&row| test.calls()[row] || !has_calls);
            Vec::from_iter(rows.map(|row| &test.texts("gene_set")[row]))
        });
        let names = in_turns(leaders.collect(), MOST_PATHWAYS);
        let places = Vec::from_iter(tests.iter().map(|test| rows_by_name(test)));
        // Each set's signed evidence in each comparison, and whether it is called there.
        let cells = |name: &str| {
            let cell = |(test, rows): (&&SetTest, &HashMap<&str, usize>)| {
                let Some(&row) = rows.get(name) else { return (f64::NAN, false) };
                let sign = if test.direction(row) == "down" { 1.0 } else { -1.0 };
                let p_value = test.numbers("pvalue")[row].max(f64::MIN_POSITIVE);
                (sign * p_value.log10(), test.calls()[row])
            };
            Vec::from_iter(tests.iter().zip(&places).map(cell))
        };
        let mut rows = Vec::from_iter(names.iter().map(|&name| (name, cells(name))));
        rows.sort_by_cached_key(|(_, cells)| {
            let size = |at: usize| cells[at].0.abs().max(0.0);
            let peak = (0..cells.len()).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(0);
            (cells[peak].0 < 0.0, peak)
        });
        let all = Vec::from_iter(rows.iter().flat_map(|(_, cells)| cells.clone()));
        let called = (0..all.len()).filter(|&cell| all[cell].1);
        let (x, y) =
            called.map(|cell| ((cell % shown.len()) as f64, (cell / shown.len()) as f64)).unzip();
        let limit = extent(all.iter().map(|cell| cell.0.abs())).1.ceil().clamp(1.0, MOST_EVIDENCE);
        let ramp = Ramp::diverging("Signed −log10 p", self.options.direction_colors()?, limit);
        let mut caption = "The strongest set of each cluster of overlapping sets, taken from each comparison in turn. Sets that \
                           go down are below zero. A set that was not tested is blank.".to_owned();
        if shown.iter().any(|index| !self.panel.signed().contains(index)) {
            caption += " A joint test has no direction, and is shown above zero.";
        }
        let labels = rows.iter().map(|(name, _)| shorten(name, LONGEST_PATHWAY)).collect();
        let figure = Figure::new("Gene sets in each comparison", caption)
            .axes(
                Axis::names("", pick(&self.panel.names, &shown), LONGEST_NAME),
                Axis::names("", labels, LONGEST_PATHWAY),
            )
            .lines(2.05 * rows.len().max(3) as f64)
            .mark(Mark::tiles(shown.len(), all.iter().map(|cell| cell.0).collect(), ramp))
            .mark(Mark::points(x, y).size(5.0).name("significant"));
        Ok(self.noting(figure, &shown, total))
    }
}

/// The first row of each name.
fn rows_by_name(test: &SetTest) -> HashMap<&str, usize> {
    let names = test.texts("gene_set");
    (0..names.len()).rev().map(|row| (&names[row], row)).collect()
}

/// Up to `most` distinct items: the first of each list, then the second, and so on.
fn in_turns<T: Clone + Eq + std::hash::Hash>(lists: Vec<Vec<T>>, most: usize) -> Vec<T> {
    let turns =
        (0..most).flat_map(|turn| lists.iter().filter_map(move |list| list.get(turn).cloned()));
    let all = Vec::from_iter(turns);
    distinct(&all).into_iter().take(most).collect()
}
