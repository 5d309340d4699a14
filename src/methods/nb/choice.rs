//! How far to go from the plain test to the adjusted one.
//!
//! A treatment moves genes along the same directions in which individuals differ, and so does an unlucky
//! batch. Nothing in the counts tells them apart, so the adjustment applies only as far as it keeps the
//! calls of the classical test.

/// The rule for α, the share of the adjustment.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The false discovery rate at which calls are counted.
    pub level: f64,
    /// α fades in as the adjusted calls, over the classical ones, pass from the first to the second.
    pub ratios: (f64, f64),
    /// It also fades in as the adjusted calls pass from the first to the second.
    pub calls: (f64, f64),
    /// A partly adjusted result must keep this share of the classical calls.
    pub least_kept: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { level: 0.05, ratios: (0.55, 0.75), calls: (3.0, 7.0), least_kept: 0.65 }
    }
}

impl Settings {
    /// Which genes Benjamini and Hochberg's rule calls.
    pub fn called(self, p_values: &[f64]) -> Vec<usize> {
        let mut calls =
            Vec::from_iter((0..p_values.len()).filter(|&gene| p_values[gene] < self.level));
        // The threshold falls with the number of genes under it, until the two agree. That needs no sort.
        loop {
            let before = calls.len();
            let threshold = self.level * before as f64 / p_values.len() as f64;
            calls.retain(|&gene| p_values[gene] < threshold);
            if calls.len() == before {
                return calls;
            }
        }
    }

    /// α, from zero for the plain test to one for the adjusted test, given the calls of two tests.
    pub fn share(self, classical: usize, adjusted: usize) -> f64 {
        let ramp =
            |value: f64, (low, high): (f64, f64)| ((value - low) / (high - low)).clamp(0.0, 1.0);
        ramp(adjusted as f64 / classical.max(1) as f64, self.ratios)
            * ramp(adjusted as f64, self.calls)
    }

    /// Whether a result with so many `calls` may stand.
    pub fn keeps_enough(self, classical: usize, calls: usize) -> bool {
        calls as f64 >= self.least_kept * classical as f64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::math::fdr::benjamini_hochberg;

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn calls_are_those_of_the_adjusted_p_values(roots in prop::collection::vec(0.0..1.0f64, 1..300)) {
            let p_values = Vec::from_iter(roots.iter().map(|root| root.powi(4)));
            let adjusted = benjamini_hochberg(&p_values);
            let called = (0..roots.len()).filter(|&gene| adjusted[gene] < 0.1);
            prop_assert_eq!(Settings { level: 0.1, ..Settings::default() }.called(&p_values), Vec::from_iter(called));
        }
    }

    #[test]
    fn the_adjustment_applies_as_far_as_it_keeps_the_calls() {
        let rule = Settings::default();
        assert_eq!([rule.share(100, 50), rule.share(100, 80), rule.share(0, 2)], [0.0, 1.0, 0.0]);
        assert!((rule.share(100, 65) - 0.5).abs() < 1e-9);
        assert!(rule.keeps_enough(100, 70) && !rule.keeps_enough(100, 60));
    }
}
