//! Heat maps of samples, with sheet columns as bars and the trees of their clustering.

use nalgebra::DMatrix;

use super::groups::{LONGEST_NAME, MANY, SamplePlots, in_order, thinned};

use super::{Plots, centre, places};
use crate::base::error::refuse;
use crate::base::pick;
use crate::math::cluster::{Tree, average_linkage, distances};
use crate::model::transform::vst;
use crate::present::distinct;
use crate::present::figure::{Axis, Figure, INK, Mark, Ramp, WHITE, extent, number, shorten};
use crate::{Matrix, Result};

const DEFAULT_TOP: usize = 30;
/// A page is no wider than this many columns can be told apart in.
const MOST_COLUMNS: usize = 300;
/// With more genes than this, rows get thinner and lose their names.
const MOST_NAMED_GENES: usize = 100;
const MOST_BARS: usize = 5;
const MOST_LEVELS_IN_LEGEND: usize = 12;
/// Colours end at this many standard deviations.
const Z_LIMIT: f64 = 2.0;

impl Plots<'_> {
    pub(super) fn heatmap(&self) -> Result<Figure> {
        let (options, plots) = (self.options, &self.cohort.plots);
        let (rows, title, choice) = if options.heatmap_genes.is_empty() {
            let top = options.heatmap_top.unwrap_or(DEFAULT_TOP);
            let mut rows = self.strongest(top, &self.highlighted()?);
            // Where too few pass, the next strongest fill the rows.
            rows.extend(self.genes.ranking.iter().take(2 * top));
            let rows = Vec::from_iter(distinct(&rows).into_iter().take(top));
            let choice = " They are the strongest in each direction. As they were chosen for differing, the groups \
                          separate even when nothing is called.";
            (rows, "Top genes", choice)
        } else {
            (self.genes.find_all(&options.heatmap_genes)?, "Chosen genes", "")
        };
        let samples = in_order(&thinned(plots.compared(&plots.factors), MOST_COLUMNS));
        let mut values = vst(&self.result.study.counts.values, &self.result.sizes, &rows)?;
        let width = values.width();
        values.values_mut().chunks_mut(width).for_each(|gene| self.cohort.adjustment.apply(gene));
        let mut scores = values.select_columns(&samples);
        for gene in scores.values_mut().chunks_mut(samples.len()) {
            let deviation = (centre(gene) / (samples.len() - 1) as f64).sqrt().max(1e-9);
            gene.iter_mut().for_each(|value| *value /= deviation);
        }
        let scores = DMatrix::from_column_slice(samples.len(), rows.len(), scores.values());
        let genes = average_linkage(distances(scores.clone()));
        let columns = if options.heatmap_by_group {
            Tree { order: (0..samples.len()).collect(), merges: Vec::new() }
        } else {
            average_linkage(distances(scores.transpose()))
        };
        let cells = scores.select_rows(&columns.order).select_columns(&genes.order);
        // Genes that share a name would share a row.
        let name = |&row: &usize| {
            let label = self.genes.label(row);
            let is_shared =
                rows.iter().any(|&other| other != row && self.genes.label(other) == label);
            if is_shared { self.genes.full_label(row) } else { label.to_owned() }
        };
        let names = pick(&rows, &genes.order).iter().map(name).collect();
        let caption = format!(
            "Variance-stabilised counts of {} genes, each scaled to its own mean and spread, and clustered by \
             average linkage on Euclidean distance.{choice}",
            rows.len()
        );
        let samples = pick(&samples, &columns.order);
        let ramp = Ramp::diverging("z-score", options.direction_colors()?, Z_LIMIT);
        let (places, heights) = branches(&genes);
        let figure = Figure::new(title, caption)
            .axes(plots.axis(&samples), Axis::names("", names, LONGEST_NAME))
            .lines(0.85 * rows.len().clamp(6, MOST_NAMED_GENES) as f64)
            .mark(Mark::tiles(samples.len(), cells.data.into(), ramp))
            .beside(tree_axis(&heights), 0.1, [Mark::branches(heights, places)]);
        let bars = match &options.heatmap_columns[..] {
            [] => plots.design_bars(&samples)?,
            columns => columns
                .iter()
                .map(|column| plots.bar(column, plots.is_number(column), &samples))
                .collect::<Result<_>>()?,
        };
        Ok(crowned(self.cohort.noting_adjustment(figure), bars, &columns))
    }
}

/// A sheet column above a heat map.
struct Bar {
    column: String,
    cells: Vec<Mark>,
}

impl SamplePlots<'_> {
    /// The Euclidean distances between samples, clustered. `values` has genes in rows, variance-stabilised.
    pub fn distances(&self, values: &Matrix) -> Figure {
        let caption = "Euclidean distances between the samples' variance-stabilised counts, clustered by average \
                       linkage. A light stripe is a sample unlike the rest.";
        self.pairwise(Figure::new("Sample distances", caption), values, false)
    }

    pub(super) fn correlations(&self, values: &Matrix) -> Result<Figure> {
        if values.height() < 3 {
            refuse!("correlations need at least three tested genes");
        }
        let caption = "Pearson correlations of variance-stabilised counts over the tested genes, clustered by average \
                       linkage. A dark stripe is a sample unlike the rest.";
        Ok(self.pairwise(Figure::new("Sample correlations", caption), values, true))
    }

    fn pairwise(&self, figure: Figure, values: &Matrix, correlate: bool) -> Figure {
        let samples = in_order(&thinned(self.groups(), MANY));
        let shown = values.select_columns(&samples);
        let mut points = DMatrix::from_row_slice(values.height(), samples.len(), shown.values());
        // Between centred vectors of length one, r = 1 − d² / 2.
        for sample in points.as_mut_slice().chunks_mut(values.height()).filter(|_| correlate) {
            let length = centre(sample).sqrt().max(1e-9);
            sample.iter_mut().for_each(|value| *value /= length);
        }
        let apart = distances(points);
        let tree = average_linkage(apart.clone());
        let mut cells = apart.select_rows(&tree.order).select_columns(&tree.order);
        if correlate {
            cells.apply(|cell| *cell = 1.0 - *cell * *cell / 2.0);
        }
        // The diagonal says nothing, and would stretch the colour scale.
        cells.fill_diagonal(f64::NAN);
        let (low, high) = extent(cells.iter().copied());
        let title = if correlate { "Correlation" } else { "Distance" };
        let ramp = Ramp::sequential(title, (low.min(high - 0.01), high));
        let samples = pick(&samples, &tree.order);
        let figure = figure
            .axes(self.axis(&samples), Axis::names("", pick(&self.names, &samples), LONGEST_NAME))
            .lines(0.85 * samples.len().clamp(18, 30) as f64)
            .mark(Mark::tiles(samples.len(), cells.data.into(), ramp));
        crowned(figure, self.design_bars(&samples).unwrap_or_default(), &tree)
    }

    fn design_bars(&self, samples: &[usize]) -> Result<Vec<Bar>> {
        let columns = self.roles().take(MOST_BARS);
        columns.map(|(column, is_number)| self.bar(column, is_number, samples)).collect()
    }

    fn bar(&self, column: &str, is_number: bool, samples: &[usize]) -> Result<Bar> {
        let cells = |places: Vec<f64>, text: Vec<String>| {
            Mark::bars(places, vec![1.0; text.len()]).size(1.0).hover(text)
        };
        if is_number {
            let values = pick(&self.sheet.numbers(column)?, samples);
            let (low, high) = extent(values.iter().copied());
            let ramp =
                Ramp { title: column.into(), colors: vec![WHITE.mix(INK, 0.1), INK], low, high };
            let text =
                values.iter().map(|&value| format!("{column}: {}", number(value, 4))).collect();
            let cells = vec![cells(places(samples.len()), text).shades(values, ramp)];
            return Ok(Bar { column: column.into(), cells });
        }
        let mut levels = self.levels(column)?;
        levels.factor.codes = pick(&levels.factor.codes, samples);
        let level = |(level, name): (usize, &String)| {
            let places = pick(&places(samples.len()), &levels.factor.samples(level));
            let text = vec![format!("{column}: {name}"); places.len()];
            let name = if levels.len() > MOST_LEVELS_IN_LEGEND { "" } else { name };
            (!places.is_empty())
                .then(|| cells(places, text).color(levels.colors[level]).name(name).under(column))
        };
        let cells = levels.factor.levels.iter().enumerate().filter_map(level).collect();
        Ok(Bar { column: column.into(), cells })
    }
}

/// Puts the bars and the samples' tree above a heat map.
fn crowned(mut figure: Figure, bars: Vec<Bar>, tree: &Tree) -> Figure {
    for Bar { column, cells } in bars {
        let axis = Axis::linear("").range(0.0, 1.0).ticks([(0.5, shorten(&column, LONGEST_NAME))]);
        figure = figure.above(axis, 0.8, cells);
    }
    if tree.merges.is_empty() {
        return figure;
    }
    let (places, heights) = branches(tree);
    figure.above(tree_axis(&heights), 2.0, [Mark::branches(places, heights)])
}

fn tree_axis(heights: &[f64]) -> Axis {
    Axis::hidden().range(0.0, 1.03 * heights.iter().copied().fold(1.0, f64::max))
}

/// The corners of a dendrogram as places and heights, with NaN between its forks. The root is at 100.
fn branches(tree: &Tree) -> (Vec<f64>, Vec<f64>) {
    let mut nodes = vec![(0.0, 0.0); tree.order.len()];
    tree.order.iter().enumerate().for_each(|(place, &leaf)| nodes[leaf].0 = place as f64);
    let root = tree.merges.last().map_or(1.0, |root| root.height.max(1e-9));
    let mut corners = Vec::new();
    for merge in &tree.merges {
        let (left, right, height) =
            (nodes[merge.left], nodes[merge.right], 100.0 * merge.height / root);
        corners.extend([left, (left.0, height), (right.0, height), right, (f64::NAN, f64::NAN)]);
        nodes.push((f64::midpoint(left.0, right.0), height));
    }
    corners.into_iter().unzip()
}
