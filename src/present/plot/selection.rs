//! Which genes get called: by their expression and length, and by another analysis.

use std::collections::HashMap;

use super::groups::LONGEST_NAME;
use super::{Genes, Plots, pick};
use crate::base::error::{misuse, quoted, refuse};
use crate::math::order::ascending;
use crate::present::figure::{
    Axis, BLUE, Color, Figure, GREEN, GREY, Mark, RED, number, shorten, thousands,
};
use crate::{Comparison, Result};

const DECILES: usize = 10;
/// The length of the lists compared where the first result calls no gene.
const TOP_WITHOUT_CALLS: usize = 100;

impl Plots<'_> {
    pub(super) fn bias(&self) -> Result<Figure> {
        let described = Genes::of_comparison(self.result)?.with_lengths(self.lengths)?;
        let by_length = described.lengths().map(|lengths| self.deciles("length", GREEN, lengths));
        let property = if by_length.is_some() { "expression and length" } else { "expression" };
        let genes = self.result.summary.genes;
        let caption = "Tested genes in ten equal bins, lowest first. A trend away from the dotted overall share \
                       is a bias that enrichment must allow for.";
        let ticks = (1..=DECILES).map(|decile| (decile as f64, decile.to_string()));
        Ok(Figure::new(format!("Calls by {property}"), caption)
            .axes(
                Axis::linear(format!("Decile of {property}")).ticks(ticks),
                Axis::share("Share of genes called"),
            )
            .mark(self.deciles("expression", BLUE, self.result.numbers("baseMean")))
            .marks(by_length)
            .mark(Mark::rule_at_y(genes.significant as f64 / genes.tested as f64)))
    }

    fn deciles(&self, name: &str, color: Color, values: &[f64]) -> Mark {
        // In input order, because ties in order of evidence would make a trend of their own.
        let mut tested = self.genes.ranking.clone();
        tested.sort_unstable();
        let rows: Vec<_> =
            ascending(&pick(values, &tested)).iter().map(|&gene| tested[gene]).collect();
        let (mut deciles, mut shares, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for decile in 0..DECILES {
            let bin = &rows[decile * rows.len() / DECILES..(decile + 1) * rows.len() / DECILES];
            let Some((&first, &last)) = bin.first().zip(bin.last()) else { continue };
            deciles.push(decile as f64 + 1.0);
            shares.push(
                bin.iter().filter(|&&row| self.called()[row]).count() as f64 / bin.len() as f64,
            );
            spans.push(format!("From {} to {}", number(values[first], 3), number(values[last], 3)));
        }
        Mark::line(deciles, shares).name(name).color(color).hover(spans)
    }
}

/// The overlap of two results' top genes: a Venn diagram at one length of list, and the share at every length.
pub fn overlap(
    results: [&Comparison; 2],
    names: Option<[String; 2]>,
    top: Option<usize>,
) -> Result<Figure> {
    let [first, second] = results.map(|result| {
        result.ranking().iter().map(|&row| &result.study.counts.genes[row]).collect::<Vec<_>>()
    });
    let ranks: HashMap<_, _> = second.iter().enumerate().map(|(rank, id)| (id, rank)).collect();
    // A gene is in both lists from the worse of its two ranks on.
    let mut joins: Vec<_> =
        first.iter().enumerate().filter_map(|(rank, id)| Some(rank.max(*ranks.get(id)?))).collect();
    if joins.is_empty() {
        refuse!(
            "the two results test no gene in common: {} against {}",
            quoted(&first),
            quoted(&second)
        );
    }
    joins.sort_unstable();
    let shared = |top: usize| joins.partition_point(|&rank| rank < top);
    let longest = first.len().min(second.len());
    let top = match (top, results[0].summary.genes.significant) {
        (Some(top), _) if !(1..=longest).contains(&top) => {
            misuse!("top must lie between 1 and {longest}, not {top}")
        }
        (Some(top), _) => top,
        (None, 0) => TOP_WITHOUT_CALLS.min(longest),
        (None, calls) => calls.min(longest),
    };
    let mut lengths: Vec<_> =
        (0..=200).map(|step| (longest as f64).powf(f64::from(step) / 200.0).round()).collect();
    lengths.dedup();
    let shares: Vec<_> =
        lengths.iter().map(|&length| shared(length as usize) as f64 / length).collect();
    let density = joins.len() as f64 / (first.len() as f64 * second.len() as f64);
    let by_chance: Vec<_> = lengths.iter().map(|length| length * density).collect();

    let names = names.unwrap_or_else(|| default_names(results));
    let caption = format!(
        "The two lists of the {} strongest genes have {} in common.",
        thousands(top),
        thousands(shared(top))
    );
    Ok(Figure::new(format!("Overlap of the top {} genes", thousands(top)), caption)
        .axes(
            Axis::log("Top genes of each result"),
            Axis::share("Share in both lists").covering([0.0, 1.0]),
        )
        .mark(Mark::line(lengths.clone(), shares).name("observed").color(GREEN))
        .mark(Mark::line(lengths, by_chance).name("by chance").color(GREY))
        .mark(Mark::rule_at_x(top as f64))
        .beside(Axis::hidden().range(-1.9, 1.7), 0.9, venn(&names, top - shared(top), shared(top))))
}

/// What tells the two results apart.
fn default_names(results: [&Comparison; 2]) -> [String; 2] {
    let titles = results.map(|result| result.summary.comparison.title.clone());
    let methods = results.map(|result| result.summary.method.to_string());
    [titles, methods].into_iter().find(|[a, b]| a != b).unwrap_or(["first".into(), "second".into()])
}

/// Two rings in a panel whose heights run from 0 to 1.
fn venn(names: &[String; 2], apart: usize, shared: usize) -> [Mark; 3] {
    let ring = |centre: f64, color| {
        let turns = (0..=72).map(|step| (f64::from(step) * std::f64::consts::TAU / 72.0).sin_cos());
        let (x, y) = turns.map(|(sin, cos)| (centre + cos, 0.5 + 0.33 * sin)).unzip();
        Mark::area(x, y).color(color)
    };
    let [first, second] = names.each_ref().map(|name| shorten(name, LONGEST_NAME));
    let words = vec![thousands(shared), thousands(apart), first, thousands(apart), second];
    let words =
        Mark::words(vec![0.0, -1.0, -0.55, 1.0, 0.55], vec![0.5, 0.5, 0.9, 0.5, 0.1], words);
    [ring(-0.55, BLUE), ring(0.55, RED), words]
}
