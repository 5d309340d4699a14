//! A comparison as signed normal scores, and what their bulk shows of how two comparisons err together.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::math::lanes::*;
use crate::math::normal;

/// Larger scores say nothing more of a gene, and would set the mixture's shapes by themselves.
const LARGEST_SCORE: f64 = 8.0;
/// Half of a standard normal distribution lies within this distance of zero.
const QUARTILE: f64 = 0.674_49;
/// The standard error of a correlation of bulks, times the root of the number of genes.
const CORRELATION_ERROR: f64 = 1.6;

/// One comparison's evidence, which is standard normal for an unchanged gene.
pub struct Scores {
    /// NaN for a gene that was not tested.
    pub z: Vec<f64>,
    /// The standard deviation of the middle of `z`.
    spread: f64,
}

impl Scores {
    pub fn new(p_values: &[f64], changes: &[f64]) -> Self {
        let mut z = vec![0.0; p_values.len()];
        vectorized!(simd => fill_scores(simd, p_values, changes, &mut z));
        Self { spread: bulk(z.iter().copied()).0, z }
    }

    /// The correlation of an unchanged gene's two scores, given what the design makes `expected`.
    ///
    /// Comparisons also err together where they have the same individuals, or by the luck of a hidden
    /// factor. Real changes add at most the geometric mean of what they add to the two variances, so the
    /// bulks set bounds on it: tight ones where either has few changes, and none where most genes change in both.
    pub fn null_correlation(&self, other: &Self, expected: f64) -> f64 {
        let [(sums, genes), (differences, _)] = [1.0, -1.0].map(|sign| {
            let (own, theirs) = (FRAC_1_SQRT_2 / self.spread, sign * FRAC_1_SQRT_2 / other.spread);
            bulk(self.z.iter().zip(&other.z).map(|(a, b)| own * a + theirs * b))
        });
        let correlation =
            (sums.powi(2) - differences.powi(2)) / (sums.powi(2) + differences.powi(2));
        let (own, theirs) = (self.spread.max(1.0), other.spread.max(1.0));
        let room =
            ((own * own - 1.0) * (theirs * theirs - 1.0)).sqrt() + CORRELATION_ERROR / genes.sqrt();
        let covariance = correlation * own * theirs;
        expected.clamp(covariance - room, covariance + room)
    }
}

/// The standard deviation that the share of values near zero suggests, and how many values are not NaN.
fn bulk(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let (near, all) = values.fold((0u64, 0u64), |(near, all), value| {
        (near + u64::from(value.abs() < QUARTILE), all + u64::from(!value.is_nan()))
    });
    let share = (near as f64 + 0.5) / (all as f64 + 1.0);
    (QUARTILE / normal::quantile(0.5 + share / 2.0), all as f64)
}

/// Abramowitz and Stegun 26.2.23, which is within 0.0005.
#[simd]
fn fill_scores<S: Simd>(simd: S, p_values: &[f64], changes: &[f64], scores: &mut [f64]) {
    for start in (0..scores.len()).step_by(LANES) {
        let p = load(simd, &p_values[start..], 1.0);
        let root = (ln(p.mul_add(0.5, 1e-100)) * -2.0).sqrt();
        let z = root
            - polynomial(root, [0.010_328, 0.802_853, 2.515_517])
                / polynomial(root, [0.001_308, 0.189_269, 1.432_788, 1.0]);
        let z = z.min(LARGEST_SCORE).copysign(load(simd, &changes[start..], 1.0));
        store(p.simd_eq(p).select(z, p), &mut scores[start..]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::math::random_stream;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::math::seeded() })]

        #[test]
        fn scores_are_normal_quantiles(log in -30.0..0.0f64, change in -1.0..1.0f64) {
            let z = Scores::new(&[log.exp(), f64::NAN], &[change; 2]).z;
            prop_assert!((z[0] - normal::quantile(log.exp() / 2.0).copysign(change)).abs() < 5e-4);
            prop_assert!(z[1].is_nan());
        }

        #[test]
        fn shared_errors_are_found_and_shared_changes_are_not(truth in -0.8..0.8f64, seed: u64) {
            let mut random = random_stream(seed, 0);
            let mut correlation = |errors: f64, changes: f64| {
                let gene = |_| {
                    let [own, other, change] = [(); 3].map(|()| random.sample::<f64, _>(StandardNormal));
                    let other = errors * own + (1.0 - errors * errors).sqrt() * other;
                    (own + changes * change, other + changes * change)
                };
                let (a, b): (Vec<_>, Vec<_>) = (0..10_000).map(gene).unzip();
                let [a, b] = [a, b].map(|z| Scores { spread: bulk(z.iter().copied()).0, z });
                a.null_correlation(&b, 0.0)
            };
            prop_assert!((correlation(truth, 0.0) - truth).abs() < 0.12);
            prop_assert!(correlation(0.0, 1.0).abs() < 0.12);
        }
    }
}
