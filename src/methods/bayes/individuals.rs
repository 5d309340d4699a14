//! Some individuals stray further from the common response than others, in most genes at once.

use crate::base::matrix::add_up;
use crate::base::parallel;
use crate::methods::{Groups, Observations};
use crate::{Matrix, Result};

/// As if this many more genes had agreed with the factors so far.
const PRIOR_GENES: f64 = 20.0;
const ROUNDS: usize = 12;
/// Keeps genes that look like pure counting noise in play.
const LEAST_VARIANCE: f64 = 0.002;

/// A factor on each individual's variance of response. Their geometric mean is 1.
///
/// Each is the cube root of its restricted-likelihood estimate. Genes move together, so they are
/// less evidence than their number suggests, and the full estimate gives bursts of false calls.
pub(super) fn noisiness(observations: Observations, groups: &Groups) -> Result<Vec<f64>> {
    const PART: usize = 1024;
    let pairs = groups.target.len();
    let ratios = Matrix::try_from_rows(observations.genes(), 2 * pairs + 1, |gene, cells| {
        describe(observations.counts(gene), observations.sizes(gene), groups, cells);
    })?;
    let mut factors = vec![1.0; pairs];
    for _ in 0..ROUNDS {
        let of_part = |rows: &[f64]| {
            let (mut sums, mut weights) = (vec![0.0; 2 * pairs], vec![0.0; pairs]);
            rows.chunks(ratios.width())
                .for_each(|row| add_gene(row, &factors, &mut weights, &mut sums));
            sums
        };
        let parts = parallel::map(ratios.values().chunks(PART * ratios.width()), of_part);
        for (factor, sums) in factors.iter_mut().zip(add_up(2 * pairs, parts).chunks(2)) {
            *factor *= (sums[0] + PRIOR_GENES) / (sums[1] + PRIOR_GENES);
        }
        let typical = (factors.iter().map(|factor| factor.ln()).sum::<f64>() / pairs as f64).exp();
        factors.iter_mut().for_each(|factor| *factor /= typical);
    }
    Ok(factors.into_iter().map(f64::cbrt).collect())
}

/// Writes the gene's variance of response by moments, then each pair's log ratio and counting variance.
fn describe(counts: &[f64], sizes: &[f64], groups: &Groups, cells: &mut [f64]) {
    let ratios = cells[1..].as_chunks_mut().0;
    for (cell, (&before, &after)) in
        ratios.iter_mut().zip(groups.reference.iter().zip(&groups.target))
    {
        let (low, high) = (counts[before] + 0.5, counts[after] + 0.5);
        *cell = [(high * sizes[before] / (low * sizes[after])).ln(), 1.0 / low + 1.0 / high];
    }
    let pairs = ratios.len() as f64;
    let mean = ratios.iter().map(|[ratio, _]| ratio).sum::<f64>() / pairs;
    let excess =
        ratios.iter().map(|[ratio, noise]| (ratio - mean).powi(2) / (pairs - 1.0) - noise / pairs);
    cells[0] = excess.sum::<f64>().max(LEAST_VARIANCE);
}

/// Adds each pair's squared standardised residual, and what the factors expect of it.
fn add_gene(row: &[f64], factors: &[f64], weights: &mut [f64], sums: &mut [f64]) {
    let (variance, ratios) = (row[0], row[1..].as_chunks().0);
    let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for ((weight, [ratio, noise]), factor) in weights.iter_mut().zip(ratios).zip(factors) {
        *weight = 1.0 / (noise + variance * factor);
        total += *weight;
        sum += *weight * ratio;
        squares += *weight * ratio * ratio;
    }
    let (mean, inverse) = (sum / total, 1.0 / total);
    // A gene with a wild count has less say.
    let say = 1.0 / (1.0 + (squares - sum * mean) / (4.0 * factors.len() as f64));
    let pairs = weights.iter().zip(ratios).zip(factors);
    for ([seen, expected], ((weight, [ratio, _]), factor)) in
        sums.as_chunks_mut().0.iter_mut().zip(pairs)
    {
        let share = say * weight * variance * factor;
        *seen += share * weight * (ratio - mean).powi(2);
        *expected += share * (1.0 - weight * inverse);
    }
}
