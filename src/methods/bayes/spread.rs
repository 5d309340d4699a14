//! The prior of each gene's spread, and where its posterior lies.

use std::f64::consts::PI;

use nalgebra::DMatrix;

use super::PairVariation;
use super::pairs::{PairedCounts, Pairs};
use crate::Result;
use crate::base::runtime::Progress;
use crate::base::{parallel, pick};
use crate::math::dense::{Solver, gram, times};
use crate::math::lanes::*;
use crate::math::order::ascending;
use crate::methods::block::map_blocks;

/// The log spreads at which the likelihood is computed run from here in steps of `COARSE_STEP`.
const LOWEST: f64 = -6.0;
const COARSE_STEP: f64 = 0.5;
const COARSE: usize = 19;
/// It is interpolated to this many places in each step but the outer two.
const BETWEEN: usize = 4;
const FINE: usize = (COARSE - 3) * BETWEEN;
/// The published model's prior: a 95% range of 0.01 to 700 for `alpha`.
const BASELINE_SPREAD: Prior = Prior { centre: -0.5, scale: 0.75 };
/// Genes of like abundance learn their prior together, in classes of at least this many.
const LEAST_IN_A_CLASS: usize = 250;
const MOST_CLASSES: usize = 12;
/// Normal priors, as mean and deviation, that steady the centre and log scale of a small class.
const CENTRE_PRIOR: (f64, f64) = (-1.5, 1.5);
const LN_SCALE_PRIOR: (f64, f64) = (-1.2, 0.5);
/// However alike the genes look, their spreads may differ by this much.
const LEAST_SCALE: f64 = 0.1;

/// A logistic distribution of the log spread. Its long tails let one wild count explain itself.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prior {
    pub centre: f64,
    pub scale: f64,
}

/// One gene's log spread: its prior, and its posterior mean and deviation under a wide prior on the change.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spread {
    pub prior: Prior,
    pub mean: f64,
    pub deviation: f64,
}

/// One gene's likelihood at the fine log spreads, relative to its peak.
type Profile = [f64; FINE];

/// The log density of a logistic distribution, up to a constant that the scale sets.
#[inline(always)]
pub(super) fn ln_logistic<S: Simd>(standardized: Lanes<S>) -> Lanes<S> {
    -standardized.abs() - ln_1p(exp(-standardized.abs())) * 2.0
}

fn place(index: usize) -> f64 {
    LOWEST + COARSE_STEP * (1.0 + index as f64 / BETWEEN as f64)
}

/// Each gene's spread. With pair variation the prior follows abundance and any `scores` from earlier
/// studies, by empirical Bayes.
pub(super) fn estimate(
    counts: PairedCounts,
    scores: &[Vec<f64>],
    progress: &Progress,
) -> Result<Vec<Spread>> {
    let observations = counts.observations;
    let blocks = observations.genes().div_ceil(LANES);
    progress.stage("Weighing individuals", blocks);
    let profiles =
        map_blocks(blocks, progress, |block| vectorized!(simd => profiles(simd, counts, block)))?;
    let profiles = &profiles.as_flattened()[..observations.genes()];
    let priors = match counts.variation {
        PairVariation::Off => vec![BASELINE_SPREAD; profiles.len()],
        PairVariation::On => {
            let abundance = |gene| {
                let logs = observations.counts(gene).iter().map(|count| count.ln_1p());
                logs.sum::<f64>()
            };
            let abundances = parallel::tabulate(profiles.len(), abundance);
            learn_priors(profiles, &abundances)
        }
    };
    let posterior = |(profile, prior): (&Profile, Prior)| {
        let density = vectorized!(simd => density(simd, prior));
        let moment = |term: &dyn Fn(f64) -> f64| -> f64 {
            (0..FINE).map(|index| profile[index] * density[index] * term(place(index))).sum()
        };
        let total = moment(&|_| 1.0);
        let mean = moment(&|place| place) / total;
        let rounding = (COARSE_STEP / BETWEEN as f64).powi(2) / 12.0;
        let variance = moment(&|place| (place - mean).powi(2)) / total + rounding;
        Spread { prior, mean, deviation: variance.sqrt() }
    };
    let mut spreads =
        parallel::tabulate(profiles.len(), |gene| posterior((&profiles[gene], priors[gene])));
    let scored: Vec<_> = (0..spreads.len())
        .filter(|&gene| scores.first().is_some_and(|own| !own[gene].is_nan()))
        .collect();
    if scored.len() >= 2 * LEAST_IN_A_CLASS {
        let own = pick(profiles, &scored);
        let priors = learn_priors(&own, &predict(&spreads, scores, &scored));
        let better = parallel::tabulate(own.len(), |gene| posterior((&own[gene], priors[gene])));
        scored.into_iter().zip(better).for_each(|(gene, spread)| spreads[gene] = spread);
    }
    Ok(spreads)
}

/// The log spread that their priors and scores predict for the `scored` genes, by one step of Fisher scoring.
fn predict(spreads: &[Spread], scores: &[Vec<f64>], scored: &[usize]) -> Vec<f64> {
    let width = scores.len().min(scored.len() / 100);
    let score = |row: usize, column: usize| {
        Some(scores[column][scored[row]]).filter(|own| !own.is_nan()).unwrap_or(0.0)
    };
    let (design, spreads) = (DMatrix::from_fn(scored.len(), width, score), pick(spreads, scored));
    // The share of the prior's variance, π² scale² / 3, that a gene's own counts remove.
    let information =
        |own: &Spread| (1.0 - 3.0 * (own.deviation / (PI * own.prior.scale)).powi(2)).max(0.05);
    let moves = DMatrix::from_iterator(
        scored.len(),
        1,
        spreads.iter().map(|own| own.mean - own.prior.centre),
    );
    let solver = Solver::new(gram(&design, &Vec::from_iter(spreads.iter().map(information))), 1e-3);
    let shifts = times(&design, &solver.solve(&design.tr_mul(&moves)));
    spreads.iter().zip(&shifts).map(|(own, shift)| own.prior.centre + shift).collect()
}

#[simd]
fn profiles<S: Simd>(simd: S, counts: PairedCounts, block: usize) -> [Profile; LANES] {
    let mut pairs = Pairs::new(simd, counts, block);
    let mut coarse = [splat(simd, 0.0); COARSE];
    for (index, value) in coarse.iter_mut().enumerate() {
        pairs.set_spread(splat(simd, LOWEST + COARSE_STEP * index as f64));
        let (_, peak) = pairs.peak();
        *value = peak.value - ln(peak.information) * 0.5;
    }
    let mut fine = [splat(simd, 0.0); FINE];
    let mut top = splat(simd, f64::NEG_INFINITY);
    for (index, value) in fine.iter_mut().enumerate() {
        let (around, t) = (&coarse[index / BETWEEN..], (index % BETWEEN) as f64 / BETWEEN as f64);
        let outer = (around[3] * (t + 1.0) - around[0] * (t - 2.0)) * (t * (t - 1.0) / 6.0);
        let inner = (around[1] * (t - 1.0) - around[2] * t) * ((t + 1.0) * (t - 2.0) / 2.0);
        *value = outer + inner;
        top = top.max(*value);
    }
    let mut profiles = [[0.0; FINE]; LANES];
    for (index, &value) in fine.iter().enumerate() {
        // The floor keeps products of these clear of subnormal numbers, which are slow.
        let likelihood = *exp((value - top).max(-300.0));
        (0..LANES).for_each(|lane| profiles[lane][index] = likelihood[lane]);
    }
    profiles
}

/// The prior's mass at the fine log spreads, up to a factor.
#[simd]
fn density<S: Simd>(simd: S, prior: Prior) -> Profile {
    let mut density: Profile = std::array::from_fn(place);
    for chunk in density.chunks_mut(LANES) {
        store(exp(ln_logistic((load(simd, chunk, 0.0) - prior.centre) / prior.scale)), chunk);
    }
    density
}

/// Fits a prior to each class of genes with a like `predictor`, and interpolates between the classes.
fn learn_priors(profiles: &[Profile], predictor: &[f64]) -> Vec<Prior> {
    let order = ascending(predictor);
    let count = (order.len() / LEAST_IN_A_CLASS).clamp(1, MOST_CLASSES);
    let fit_class = |class: usize| {
        let genes = &order[class * order.len() / count..(class + 1) * order.len() / count];
        (predictor[genes[genes.len() / 2]], fit(profiles, genes))
    };
    let classes = parallel::map(0..count, fit_class);
    let interpolate = |&value: &f64| {
        let above = classes.partition_point(|class| class.0 < value);
        let ((from, low), (to, high)) = (classes[above.max(1) - 1], classes[above.min(count - 1)]);
        let share = if to > from { (value - from) / (to - from) } else { 0.0 };
        Prior {
            centre: low.centre + share * (high.centre - low.centre),
            scale: low.scale + share * (high.scale - low.scale),
        }
    };
    predictor.iter().map(interpolate).collect()
}

/// The most probable prior for these genes, by compass search.
fn fit(profiles: &[Profile], genes: &[usize]) -> Prior {
    let prior =
        |[centre, ln_scale]: [f64; 2]| Prior { centre, scale: LEAST_SCALE + ln_scale.exp() };
    let penalty =
        |value: f64, (mean, deviation): (f64, f64)| ((value - mean) / deviation).powi(2) / 2.0;
    let score = |point: [f64; 2]| {
        vectorized!(simd => evidence(simd, profiles, genes, prior(point)))
            - penalty(point[0], CENTRE_PRIOR)
            - penalty(point[1], LN_SCALE_PRIOR)
    };
    let (mut point, mut step) = ([CENTRE_PRIOR.0, LN_SCALE_PRIOR.0], 0.5);
    let mut best = score(point);
    while step > 0.01 {
        let before = best;
        for [along, across] in [[step, 0.0], [-step, 0.0], [0.0, step], [0.0, -step]] {
            let trial = [(point[0] + along).clamp(place(0), place(FINE - 1)), point[1] + across];
            let value = score(trial);
            if value > best {
                (point, best) = (trial, value);
            }
        }
        if best <= before || best.is_nan() {
            step /= 2.0;
        }
    }
    prior(point)
}

/// The log probability of these genes' counts under a prior.
#[simd]
fn evidence<S: Simd>(simd: S, profiles: &[Profile], genes: &[usize], prior: Prior) -> f64 {
    let density = density(simd, prior);
    let mut total = splat(simd, 0.0);
    for genes in genes.chunks(LANES) {
        let mut each = [1.0; LANES];
        for (likelihood, &gene) in each.iter_mut().zip(genes) {
            let mut sum = splat(simd, 0.0);
            for (own, masses) in profiles[gene].as_chunks().0.iter().zip(density.as_chunks().0) {
                sum += Lanes::load_array(simd, *own) * Lanes::load_array(simd, *masses);
            }
            *likelihood = sum.reduce_sum();
        }
        total += ln(Lanes::load_array(simd, each));
    }
    total.reduce_sum() - genes.len() as f64 * density.iter().sum::<f64>().ln()
}
