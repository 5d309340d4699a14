//! The variation that genes share, most of which `compare` removes once it has enough replicates.
//!
//! A pilot shows only as many factors as it has samples, but real studies have ever more and ever weaker
//! ones. What a pilot measures well is how much of a sample the others cannot predict. So the factors'
//! variances are taken to fall off as they do in real studies, at the level that leaves as much unpredicted.

use nalgebra::{DMatrix, DVector};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::Comparison;
use crate::math::basis::{Basis, dot};
use crate::math::dense::{Solver, gram, principal_axes};
use crate::math::order::median;
use crate::model::design::Design;
use crate::model::transform::evenly;

/// The variance of the k-th factor falls as k to the power of minus this.
const DECAY: f64 = 1.5;
/// Weaker factors than these are more than `compare` can learn, and count as each gene's own variation.
const FACTORS: usize = 48;
/// The directions within and between subjects that are looked at. `compare` uses no more.
const MOST_DIRECTIONS: [usize; 2] = [24, 12];
/// The fewest and the most genes to learn from, and the counting variance that one may have.
const GENES: [usize; 2] = [150, 4096];
const MOST_COUNTING_NOISE: f64 = 0.1;
/// A gene's squares count for at most this many times their usual size.
const MOST_SQUARES: f64 = 8.0;
/// Weak factors are taken to exist in full where the log variances of the weakest axes scatter this much.
const UNEVEN: f64 = 0.1;

/// How a gene's biological variance is made up, in units of its estimate from the pilot.
#[derive(Clone, Debug)]
pub(super) struct Spectrum {
    /// The variances of the factors.
    pub factors: Vec<f64>,
    /// What it shares with no other gene.
    pub own: f64,
}

impl Spectrum {
    pub const INDEPENDENT: Self = Self { factors: Vec::new(), own: 1.0 };

    pub fn total(&self) -> f64 {
        self.own + self.factors.iter().sum::<f64>()
    }

    /// Every variance times `scale`.
    pub fn scaled(self, scale: f64) -> Self {
        Self {
            factors: self.factors.iter().map(|variance| variance * scale).collect(),
            own: self.own * scale,
        }
    }

    pub fn new(seen: &Covariation) -> Self {
        let Covariation { axes, unpredicted, counting, .. } = seen;
        let total = axes.iter().sum::<f64>() / axes.len() as f64 - counting;
        if total <= 0.0 || axes.len() < 2 {
            return Self::INDEPENDENT;
        }
        let falling = Vec::from_iter((1..=FACTORS).map(|rank| (rank as f64).powf(-DECAY)));
        let sum =
            falling.iter().sum::<f64>() + (FACTORS as f64 + 0.5).powf(1.0 - DECAY) / (DECAY - 1.0);
        let tail: Vec<_> = falling.iter().map(|share| share / sum * seen.unevenness()).collect();
        let own = 1.0 - tail.iter().sum::<f64>();
        // What the tail leaves of the pilot's variance goes to the strong factors that the pilot shows.
        let excess = |rank: usize| axes.get(rank).map_or(0.0, |axis| axis - axes[axes.len() - 1]);
        let excesses = (0..FACTORS).map(excess).sum::<f64>().max(f64::MIN_POSITIVE);
        let at = |level: f64| {
            let rest = (total - level).max(0.0) / excesses;
            let factors = (0..).zip(&tail).map(|(rank, share)| level * share + rest * excess(rank));
            Self { factors: factors.collect(), own: level * own }
        };
        // The error of a prediction is the harmonic mean of the axes' variances.
        let error =
            unpredicted.len() as f64 / unpredicted.iter().map(|axis| axis.recip()).sum::<f64>();
        let (mut low, mut high) = (1e-3 * total, 2.0 * total);
        while high > 1.001 * low {
            let level = (low * high).sqrt();
            match at(level).errs_more(error, *counting, seen.predictors as f64) {
                true => high = level,
                false => low = level,
            }
        }
        at(low).scaled(1.0 / total)
    }

    /// Would this many `samples` predict another with more than this squared `error`?
    ///
    /// The error e of least squares across many genes solves Σ λ / (λ + e / k) + noise / (e / k) = k.
    fn errs_more(&self, error: f64, counting: f64, samples: f64) -> bool {
        let ridge = error / samples;
        let learnt: f64 = self.factors.iter().map(|variance| variance / (variance + ridge)).sum();
        learnt + (self.own + counting) / ridge > samples
    }
}

/// How a pilot's residuals vary together, with each gene scaled to a variance near one.
pub(super) struct Covariation {
    /// The variances along their principal axes, from the largest down.
    axes: Vec<f64>,
    /// The same for what the subjects' levels do not predict of them.
    unpredicted: Vec<f64>,
    /// The part of each that is counting noise.
    counting: f64,
    /// The directions from which one residual direction can be predicted.
    predictors: usize,
    genes: usize,
}

impl Covariation {
    /// Nothing if too few genes have enough reads. In a paired pilot, the design's blocks are the subjects.
    pub fn of(
        fit: &Comparison,
        design: &Design,
        is_paired: bool,
        random: &mut impl Rng,
    ) -> Option<Self> {
        let (counts, samples) = (&fit.study.counts.values, design.samples());
        let mut normal = || -> f64 { StandardNormal.sample(random) };
        let mut basis = Basis::default();
        basis.extend(vec![1.0; samples], 1.0);
        let within = design.residual_df().min(MOST_DIRECTIONS[0]);
        for _ in 0..within {
            basis.extend(design.residuals((0..samples).map(|_| normal()).collect()), 1.0);
        }
        for _ in (1..design.blocks.len()).take(if is_paired { MOST_DIRECTIONS[1] } else { 0 }) {
            let mut levels = vec![0.0; samples];
            for block in &design.blocks {
                let level = normal();
                block.iter().for_each(|&sample| levels[sample] = level);
            }
            basis.extend(levels, 1.0);
        }
        let directions = &basis.vectors[1..];

        let dispersions = fit.numbers("dispersion");
        let tested =
            Vec::from_iter((0..dispersions.len()).filter(|&row| dispersions[row].is_finite()));
        let (mut scores, mut noises) = (Vec::new(), vec![0.0; samples]);
        for row in evenly(&tested, GENES[1]) {
            let sizes = fit.sizes.row(row);
            let logs =
                counts.row(row).iter().zip(sizes).map(|(count, size)| ((count + 0.5) / size).ln());
            let logs: Vec<_> = logs.collect();
            let residuals = design.residuals(logs.clone());
            let noise = |sample: usize| (residuals[sample] - logs[sample]).exp() / sizes[sample];
            let counting = (0..samples).map(noise).sum::<f64>() / samples as f64;
            if counting <= MOST_COUNTING_NOISE {
                let squares = dot(&residuals, &residuals) / design.residual_df() as f64;
                let variance = (dispersions[row] + counting).max(squares / MOST_SQUARES);
                scores.extend(
                    directions.iter().map(|direction| dot(direction, &logs) / variance.sqrt()),
                );
                (0..samples).for_each(|sample| noises[sample] += noise(sample) / variance);
            }
        }
        let genes = scores.len() / directions.len();
        if genes < GENES[0] {
            return None;
        }
        let mut scores = DMatrix::from_row_slice(genes, directions.len(), &scores);
        // A vast spread between subjects, such as sex gives, says nothing of other genes.
        let mut between = scores.columns_range_mut(within..);
        let spreads = Vec::from_iter(between.row_iter().map(|row| row.norm_squared()));
        let most = MOST_SQUARES * median(&spreads) + f64::MIN_POSITIVE;
        between
            .row_iter_mut()
            .zip(spreads)
            .for_each(|(mut row, spread)| row /= (1.0 + spread / most).sqrt());
        let products = gram(&scores, &vec![1.0 / genes as f64; genes]);

        // Libraries of unequal depth must not pass for factors.
        let noises = DVector::from_vec(noises) / genes as f64;
        let units = DMatrix::from_fn(samples, within, |sample, axis| directions[axis][sample]);
        let uneven = gram(&units, noises.add_scalar(-noises.mean()).as_slice());
        let residual = products.view_range(..within, ..within) - uneven;
        let mut unpredicted = residual.clone();
        if directions.len() > within {
            let across = products.view_range(within.., ..within).into_owned();
            let levels = Solver::new(products.view_range(within.., within..).into_owned(), 0.0);
            unpredicted -= across.transpose() * levels.solve(&across);
        }
        let variances =
            |matrix| Vec::from_iter(principal_axes(matrix).0.iter().map(|axis| axis.max(1e-6)));
        Some(Self {
            axes: variances(residual),
            unpredicted: variances(unpredicted),
            counting: noises.mean(),
            predictors: directions.len() - 1,
            genes,
        })
    }

    /// From zero where the weaker half of the axes are as even as independent genes leave them, to one.
    fn unevenness(&self) -> f64 {
        let weakest = self.unpredicted.iter().rev().take((self.unpredicted.len() / 2).max(2));
        let logs: Vec<_> = weakest.map(|axis| axis.ln()).collect();
        let count = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / count;
        let scatter = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // Chance gives about count / genes; a few times that is still no evidence.
        let chance = 3.0 * (count + 1.0) / self.genes as f64;
        ((scatter - chance) / UNEVEN.powi(2)).clamp(0.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spectrum(axes: &[f64]) -> Spectrum {
        let (axes, predictors) = (axes.to_vec(), axes.len() - 1);
        Spectrum::new(&Covariation {
            unpredicted: axes.clone(),
            axes,
            counting: 0.0,
            predictors,
            genes: 4000,
        })
    }

    #[test]
    fn even_axes_mean_independent_genes() {
        assert!((spectrum(&[1.02, 1.01, 1.0, 1.0, 0.99, 0.98]).own - 1.0).abs() < 0.02);
    }

    #[test]
    fn one_factor_above_even_axes_stays_one_factor() {
        let found = spectrum(&[3.5, 0.5, 0.5, 0.5, 0.5, 0.5]);
        assert!((found.own - 0.5).abs() < 0.05 && found.factors[1] == 0.0);
    }

    #[test]
    fn falling_axes_go_on_falling() {
        let found = spectrum(&[2.2, 1.3, 0.9, 0.7, 0.5, 0.4]);
        assert!(found.own < 0.25 && found.factors[20] > 0.0);
    }
}
