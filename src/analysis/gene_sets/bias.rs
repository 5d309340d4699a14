//! Each gene's chance of being called, given only its abundance or length.
//!
//! Genes with more reads are easier to call, so sets of such genes look enriched whatever they do
//! (Young et al. 2010, Genome Biology 11:R14).

use nalgebra::{DMatrix, DVector};

use crate::math::order::ascending;

/// A curve has this many terms for each property: enough to level off or turn, too few to follow one set.
const DEGREE: usize = 3;
/// Keeps the curve finite where a property separates the called genes from the rest.
const RIDGE: f64 = 0.1;
const MOST_STEPS: usize = 100;
/// The gain in log likelihood under which the fit stops.
const TOLERANCE: f64 = 1e-8;

/// Logistic regression of `called` on a cubic in the rank of each property. NaN ranks in the middle.
pub(super) fn call_chances(called: &[bool], properties: &[Vec<f64>]) -> Vec<f64> {
    let outcome = DVector::from_iterator(called.len(), called.iter().map(|&call| f64::from(call)));
    let share = outcome.mean();
    if properties.is_empty() || share == 0.0 || share == 1.0 {
        return vec![share; called.len()];
    }
    let ranks: Vec<_> = properties.iter().map(|values| centred_ranks(values)).collect();
    let terms = 1 + DEGREE * ranks.len();
    let design = DMatrix::from_fn(called.len(), terms, |gene, term| match term.checked_sub(1) {
        None => 1.0,
        Some(term) => legendre(ranks[term / DEGREE][gene])[term % DEGREE],
    });
    let ridge = DVector::from_fn(terms, |term, _| if term == 0 { 0.0 } else { RIDGE });
    let evaluate = |coefficients: &DVector<f64>| {
        let chances = (&design * coefficients).map(|logit| 1.0 / (1.0 + (-logit).exp()));
        let ln_chance =
            |(chance, &call): (&f64, &bool)| if call { *chance } else { 1.0 - chance }.ln();
        let penalty = coefficients.dot(&ridge.component_mul(coefficients)) / 2.0;
        (chances.iter().zip(called).map(ln_chance).sum::<f64>() - penalty, chances)
    };

    let mut coefficients = DVector::zeros(terms);
    coefficients[0] = (share / (1.0 - share)).ln();
    let (mut likelihood, mut chances) = evaluate(&coefficients);
    let mut step_size = 1.0;
    for _ in 0..MOST_STEPS {
        let gradient = design.tr_mul(&(&outcome - &chances)) - ridge.component_mul(&coefficients);
        let weighted =
            design.map_with_location(|gene, _, x| x * chances[gene] * (1.0 - chances[gene]));
        let information = design.tr_mul(&weighted) + DMatrix::from_diagonal(&ridge);
        let Some(factor) = information.cholesky() else { break };
        let step = factor.solve(&gradient);
        if step.dot(&gradient) < TOLERANCE {
            break;
        }
        let proposal = &coefficients + step * step_size;
        let (proposed_likelihood, proposed_chances) = evaluate(&proposal);
        if proposed_likelihood > likelihood {
            (coefficients, likelihood, chances) = (proposal, proposed_likelihood, proposed_chances);
            step_size = 1.0;
        } else {
            step_size /= 2.0;
        }
    }
    chances.data.into()
}

fn legendre(x: f64) -> [f64; DEGREE] {
    [x, 1.5 * x * x - 0.5, (2.5 * x * x - 1.5) * x]
}

/// Ranks scaled to lie between -1 and 1. Ties share theirs.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let order = ascending(values);
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = (2 * below + tied.len()) as f64 / order.len() as f64 - 1.0;
        tied.iter().for_each(|&gene| ranks[gene] = rank);
        below += tied.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_that_decides_every_call_gives_a_steep_finite_curve() {
        let called: Vec<_> = (0..5000).map(|gene| gene >= 4950).collect();
        let chances = call_chances(&called, &[(0..5000).map(f64::from).collect()]);
        assert!(chances[2500] < 1e-3 && chances[4999] > 0.7);
        assert!((chances.iter().sum::<f64>() - 50.0).abs() < 1e-3);
    }

    #[test]
    fn a_constant_or_unknown_property_changes_nothing() {
        let called: Vec<_> = (0..100).map(|gene| gene < 25).collect();
        let chances = call_chances(&called, &[vec![7.0; 100], vec![f64::NAN; 100]]);
        assert!(chances.iter().all(|chance| (chance - 0.25).abs() < 1e-9));
    }
}
