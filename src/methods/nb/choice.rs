//! How far to go from the plain test to the adjusted one.
//!
//! A treatment moves genes along the same directions in which individuals differ, and so does an unlucky
//! batch. Nothing in the counts tells them apart, so the plain test is the floor: the adjustment applies
//! only as far as it keeps the calls.

use super::tuning::TUNING;

/// Which genes Benjamini and Hochberg's rule calls at the level of the choice.
pub fn calls(p_values: &[f64]) -> Vec<usize> {
    let mut calls = Vec::from_iter(0..p_values.len());
    // The threshold falls with the number of genes under it, until the two agree. That needs no sort.
    loop {
        let before = calls.len();
        let threshold = TUNING.choice_level * before as f64 / p_values.len() as f64;
        calls.retain(|&gene| p_values[gene] < threshold);
        if calls.len() == before {
            return calls;
        }
    }
}

/// α, from zero for the plain test to one for the adjusted test, given the calls of the classical and the adjusted one.
pub fn share(classical: usize, adjusted: usize) -> f64 {
    let ramp = |value: f64, (low, high): (f64, f64)| ((value - low) / (high - low)).clamp(0.0, 1.0);
    ramp(adjusted as f64 / classical.max(1) as f64, TUNING.choice_ratios)
        * ramp(adjusted as f64, TUNING.choice_calls)
}

/// A smaller α, if the test with `share` has too few calls. It is halved, and soon dropped.
pub fn retreat(share: f64, classical: usize, calls: usize) -> Option<f64> {
    ((calls as f64) < TUNING.least_kept * classical as f64).then_some(if share > 0.25 {
        share / 2.0
    } else {
        0.0
    })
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
            let called = (0..roots.len()).filter(|&gene| adjusted[gene] < TUNING.choice_level);
            prop_assert_eq!(calls(&p_values), Vec::from_iter(called));
        }
    }

    #[test]
    fn the_adjustment_applies_as_far_as_it_keeps_the_calls() {
        assert_eq!([share(100, 50), share(100, 80), share(0, 2)], [0.0, 1.0, 0.0]);
        assert!((share(100, 65) - 0.5).abs() < 1e-9);
        assert_eq!([retreat(0.8, 100, 70), retreat(0.8, 100, 60)], [None, Some(0.4)]);
    }
}
