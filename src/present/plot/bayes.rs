//! Plots of the Bayesian mixture.

use std::f64::consts::{LN_2, TAU};

use super::calls::{FOLD_CHANGE, histogram};
use super::{Plots, pick};
use crate::analysis::compare::record::FitRecord;
use crate::analysis::options::CallRule;
use crate::math::order::ascending;
use crate::present::figure::{Axis, BLUE, Figure, GREY, Mark, PALETTE, RED, extent, thousands};
use crate::{Column, Result};

const BAYES: &str = "--method bayes";
const PARAMETERS: [&str; 4] = ["pi1", "mu1", "sigma0", "sigma1"];
/// A trace has no more pixels than this to show draws in.
const MOST_DRAWS: usize = 1000;
const BINS: usize = 80;
const CURVE_POINTS: usize = 400;

impl Plots<'_> {
    pub(super) fn traces(&self) -> Result<Figure> {
        let Some(draws) = self.result.tables.get("draws") else { return self.lacks(BAYES) };
        let Some(Column::Integer(chains)) = draws.column("chain") else {
            return self.lacks(BAYES);
        };
        let rows: Vec<_> = (0..chains.len()).collect();
        let caption = "Each colour is one Markov chain after warm-up. Chains that have converged cover the \
                       same band, with no drift.";
        let mut figure = Figure::new("Traces", caption);
        for (panel, name) in PARAMETERS.into_iter().enumerate() {
            let Some(values) = draws.numbers(name) else { return self.lacks(BAYES) };
            let trace = |(chain, rows): (usize, &[usize])| {
                let shown = rows.iter().enumerate().step_by(rows.len().div_ceil(MOST_DRAWS));
                let (x, y) = shown.map(|(draw, &row)| (draw as f64, values[row])).unzip();
                Mark::line(x, y).color(PALETTE[chain % PALETTE.len()]).size(0.7).opacity(0.7)
            };
            let traces = rows.chunk_by(|&a, &b| chains[a] == chains[b]).enumerate().map(trace);
            figure = match panel {
                0 => figure.axes(Axis::linear("Draw"), Axis::linear(name)).lines(4.5).marks(traces),
                _ => figure.above(Axis::linear(name), 4.5, traces),
            };
        }
        Ok(figure)
    }

    pub(super) fn mixture(&self) -> Result<Figure> {
        let FitRecord::Bayes(fit) = &self.result.summary.fit else { return self.lacks(BAYES) };
        let changes = self.result.numbers("log2FoldChange");
        let (low, high) = extent(changes.iter().copied());
        let width = (high - low).max(1e-3) / BINS as f64;
        let (centres, genes) = histogram(changes, low, width, BINS);
        let grid: Vec<_> = (0..=CURVE_POINTS)
            .map(|step| low + (high - low) * step as f64 / CURVE_POINTS as f64)
            .collect();
        let tested = self.genes.ranking.len() as f64;
        // The estimates are on the natural-log scale.
        let component = |name: &str, color, share: f64, mean: f64, deviation: f64| {
            let peak = tested * share * width * LN_2 / (deviation * TAU.sqrt());
            let height =
                |change: &f64| peak * (-0.5 * ((change * LN_2 - mean) / deviation).powi(2)).exp();
            let heights: Vec<_> = grid.iter().map(height).collect();
            (peak, Mark::line(grid.clone(), heights).name(name).color(color))
        };
        let share = fit.pi1;
        let (peak, unchanged) = component("unchanged", BLUE, 1.0 - share, 0.0, fit.sigma0);
        let (_, changed) = component("changed", RED, share, fit.mu1, fit.sigma1);
        let tallest = genes.iter().copied().fold(peak.min(tested), f64::max);
        let caption = "Posterior mean fold changes, with the two fitted components. The means are shrunk, so \
                       they lie closer to zero than the curves. The log scale shows the tails.";
        Ok(Figure::new("Fitted mixture", caption)
            .axes(Axis::linear(FOLD_CHANGE), Axis::log("Genes").range(0.5, 1.6 * tallest))
            .marks([
                Mark::bars(centres, genes).size(width).name("genes").color(GREY),
                unchanged,
                changed,
            ]))
    }

    pub(super) fn probabilities(&self) -> Result<Figure> {
        self.column("probDE", BAYES)?;
        let points = self.calls(&self.cloud(["log2FoldChange", "probDE"]))?;
        let caption = "The posterior probability that a gene belongs to the changed component.";
        Ok(Figure::new("Probability of change", caption)
            .axes(Axis::linear(FOLD_CHANGE), Axis::linear("probDE"))
            .marks(points))
    }

    pub(super) fn fdr(&self) -> Result<Figure> {
        let probabilities = self.column("probDE", BAYES)?;
        let sorted = pick(probabilities, &ascending(probabilities));
        let (mut cutoffs, mut rates, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for cutoff in (0..200).map(|step| f64::from(step) / 200.0) {
            let called = &sorted[sorted.partition_point(|&probability| probability <= cutoff)..];
            cutoffs.push(cutoff);
            rates.push(1.0 - called.iter().sum::<f64>() / called.len() as f64);
            calls.push(format!("{} genes", thousands(called.len())));
        }
        let in_force = match self.result.summary.calls {
            CallRule::Fdr(level) => Mark::rule_at_y(level),
            CallRule::PosteriorCutoff(level) | CallRule::PCutoff(level) => Mark::rule_at_x(level),
        };
        let caption = "The expected share of false calls among the genes above each cutoff. The dotted line is \
                       the rule that this run used.";
        Ok(Figure::new("Estimated FDR by cutoff", caption)
            .axes(Axis::linear("Cutoff on probDE").range(0.0, 1.0), Axis::share("Estimated FDR"))
            .marks([Mark::line(cutoffs, rates).color(BLUE).hover(calls), in_force]))
    }
}
