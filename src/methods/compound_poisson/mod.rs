//! Ranks genes by the size of their difference in counts (Anjum et al. 2016, J Comput Biol 23:239).
//!
//! Replicates play no part, so this is a screen without error control. It sorts only large differences.

mod fit;
mod likelihood;

use std::f64::consts::LOG2_E;

pub use fit::{CountFit, Goodness, fit_negative_binomial};
use likelihood::Tally;
use serde::{Deserialize, Serialize, Serializer};

use super::block::{Block, columns};
use super::{ErrorControl, Findings, Groups, Observations, PRIOR_COUNT};
use crate::Result;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::lanes::*;
use crate::math::negative_binomial::{NegativeBinomial, Tail};

/// When a difference is called.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The p-value to stay under.
    pub level: f64,
    /// Take the probability of the exact difference for its p-value, as the paper does.
    pub point_probability: bool,
}

/// The genes that moved one way.
struct Side {
    tally: Tally,
    /// Under the negative binomial and under the Poisson, for each distinct difference.
    p_values: [Vec<f64>; 2],
    record: SideFit,
}

/// The fits to the raised and the lowered genes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The raised genes.
    pub up: SideFit,
    /// The lowered genes.
    pub down: SideFit,
}

/// The fit to the genes that moved one way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SideFit {
    /// How many did.
    pub genes: usize,
    /// Nothing if none did.
    #[serde(flatten, serialize_with = "fit_or_nulls")]
    pub fit: Option<CountFit>,
    /// The least difference from which all are called.
    pub cutoff: Option<f64>,
    /// The genes called.
    pub calls: usize,
    /// The cutoff under the Poisson fit.
    pub poisson_cutoff: Option<f64>,
    /// The genes that the Poisson fit would call.
    pub poisson_calls: usize,
}

/// The main estimates keep their keys in the summary where there is no fit.
fn fit_or_nulls<S: Serializer>(
    fit: &Option<CountFit>,
    out: S,
) -> std::result::Result<S::Ok, S::Error> {
    match fit {
        Some(fit) => fit.serialize(out),
        None => out.collect_map(["mean", "size", "lrt"].map(|key| (key, None::<f64>))),
    }
}

/// Fits the raised and the lowered genes apart, and gives each gene's place in its side's fit.
pub fn rank(
    observations: Observations,
    groups: &Groups,
    rule: Rule,
    progress: &Progress,
) -> Result<(Findings, Diagnostics)> {
    progress.stage("Ranking", observations.genes().div_ceil(LANES));
    let [difference, log2_fold_change] = columns(observations.genes(), progress, |index| {
        let (block, scale) = (Block::new(observations, index), observations.sizes.mean());
        vectorized!(simd => differences(simd, &block, groups, scale))
    })?;
    let side = |sign: f64| {
        let side = Side::new(difference.iter().map(|value| sign * value), rule);
        (side.p_values_of(&difference, sign), side.record)
    };
    let ((mut p_values, up), (lowered, down)) = parallel::join(|| side(1.0), || side(-1.0));
    for (column, lowered) in p_values.iter_mut().zip(lowered) {
        column.iter_mut().zip(lowered).for_each(|(p_value, other)| *p_value *= other);
    }
    let [p_value, poisson] = p_values;
    let findings = Findings {
        log2_fold_change,
        statistic: difference.clone(),
        p_value,
        error_control: ErrorControl::None,
        columns: vec![("difference".into(), difference), ("pvaluePoisson".into(), poisson)],
        ..Findings::default()
    };
    Ok((findings, Diagnostics { up, down }))
}

/// The rounded difference of the mean normalised counts, and their log2 ratio.
#[simd]
fn differences<S: Simd>(simd: S, block: &Block, groups: &Groups, scale: f64) -> [[f64; LANES]; 2] {
    let mut means = [splat(simd, 0.0); 2];
    for (mean, samples) in means.iter_mut().zip([&groups.reference, &groups.target]) {
        for &sample in samples {
            let reads = block.sample(simd, sample);
            *mean += reads.count * (scale / reads.size);
        }
        *mean /= samples.len() as f64;
    }
    let [before, after] = means;
    // Adding zero turns a negative zero into a plain one.
    let difference = (after - before).round_ties_even() + 0.0;
    [*difference, *(ln((after + PRIOR_COUNT) / (before + PRIOR_COUNT)) * LOG2_E)]
}

impl Side {
    /// Fits the positive ones among `differences`.
    fn new(differences: impl Iterator<Item = f64>, rule: Rule) -> Self {
        let tally = Tally::new(differences.filter(|&difference| difference > 0.0));
        if tally.counts.is_empty() {
            return Self { tally, p_values: Default::default(), record: SideFit::default() };
        }
        let fit = CountFit::new(&tally);
        let [(compound, cutoff), (poisson, poisson_cutoff)] = [fit.size, f64::INFINITY]
            .map(|size| vectorized!(simd => judge(simd, &tally.counts, fit.mean, size, rule)));
        let calls = |p_values: &[f64]| {
            let called = p_values.iter().zip(&tally.weights).filter(|(p, _)| **p < rule.level);
            called.map(|(_, &genes)| genes as usize).sum()
        };
        let record = SideFit {
            genes: tally.total() as usize,
            fit: Some(fit),
            cutoff: Some(cutoff),
            calls: calls(&compound),
            poisson_cutoff: Some(poisson_cutoff),
            poisson_calls: calls(&poisson),
        };
        Self { tally, p_values: [compound, poisson], record }
    }

    /// Both p-values of every gene. They are 1 for the genes that did not move this way.
    fn p_values_of(&self, differences: &[f64], sign: f64) -> [Vec<f64>; 2] {
        let mut columns = [(); 2].map(|()| vec![1.0; differences.len()]);
        let counts = &self.tally.counts;
        for (gene, size) in differences.iter().map(|value| sign * value).enumerate() {
            if size > 0.0 {
                // Small differences leave no gaps, so most are found without a search.
                let place = match counts.get(size as usize - 1) {
                    Some(&count) if count == size => size as usize - 1,
                    _ => counts.partition_point(|&count| count < size),
                };
                (columns[0][gene], columns[1][gene]) =
                    (self.p_values[0][place], self.p_values[1][place]);
            }
        }
        columns
    }
}

/// The p-value of each difference under one fit, and the least difference from which all are called.
#[simd]
fn judge<S: Simd>(simd: S, counts: &[f64], mean: f64, size: f64, rule: Rule) -> (Vec<f64>, f64) {
    let law = NegativeBinomial::with_mean(simd, mean, size);
    let mut p_values = counts.to_vec();
    for chunk in p_values.chunks_mut(LANES) {
        let around = law.at(load(simd, chunk, 1.0));
        store(if rule.point_probability { around.exactly } else { around.at_least() }, chunk);
    }
    let mut cutoff = law.quantile(Tail::upper(rule.level))[0] + 1.0;
    if rule.point_probability {
        // The probabilities fall from the mode on, and lie under the tail's.
        let called = |count: f64| law.at(splat(simd, count)).exactly[0] < rule.level;
        let mut spared = (mean - mean / size).floor().max(1.0);
        if called(spared) {
            return (p_values, 1.0);
        }
        while cutoff - spared > 1.0 {
            let middle = ((spared + cutoff) / 2.0).floor();
            if called(middle) { cutoff = middle } else { spared = middle }
        }
    }
    (p_values, cutoff)
}
