//! Takes known effects out of transformed values.

use crate::Matrix;
use crate::base::parallel;
use crate::math::basis::{Basis, add_scaled, dot};
use crate::study::Factor;

/// A factor as design columns whose effects sum to zero, so that removing them keeps each gene's level.
pub fn contrasts(factor: &Factor) -> Vec<Vec<f64>> {
    let last = factor.levels.len().saturating_sub(1);
    let column = |level| {
        let cell = |&code| f64::from(code == level) - f64::from(code == last);
        factor.codes.iter().map(cell).collect()
    };
    (0..last).map(column).collect()
}

/// Fits each row to an intercept, `keep` and `remove` by least squares, and subtracts the part of `remove`.
///
/// A column that the earlier ones already explain is skipped. This is what limma's
/// `removeBatchEffect` does (Ritchie et al. 2015, Nucleic Acids Research 43:e47).
pub fn remove_effect(values: &mut Matrix, remove: &[Vec<f64>], keep: &[Vec<f64>]) {
    let width = values.width();
    let mut basis = Basis::default();
    let mut extend = |column: &Vec<f64>| basis.extend(column.clone(), dot(column, column).sqrt());
    std::iter::once(&vec![1.0; width]).chain(keep).for_each(|column| drop(extend(column)));
    let steps = remove.iter().map(|column| (column, extend(column)));
    let added: Vec<_> = steps.filter(|(_, (_, is_new))| *is_new).collect();
    // With X = QR, the part to subtract is X₂ R₂₂⁻¹ Q₂ᵀ y. These are the columns of X₂ R₂₂⁻¹.
    let kept = basis.vectors.len() - added.len();
    let mut effects: Vec<Vec<f64>> = Vec::new();
    for (column, (coordinates, _)) in added {
        let mut effect = column.clone();
        for (earlier, coordinate) in effects.iter().zip(&coordinates[kept..]) {
            add_scaled(&mut effect, -coordinate, earlier);
        }
        let length = coordinates[kept + effects.len()];
        effects.push(effect.iter().map(|value| value / length).collect());
    }
    parallel::for_rows(values.values_mut(), width, |_, row| {
        // Each effect lies along its own unit and the kept ones, so later units do not see it.
        for (unit, effect) in basis.vectors[kept..].iter().zip(&effects) {
            add_scaled(row, -dot(unit, row), effect);
        }
    });
}

/// Does some combination of the first columns equal one of the second, up to a constant?
pub fn are_confounded(first: &[Vec<f64>], second: &[Vec<f64>]) -> bool {
    let Some(ones) = first.first().map(|column| vec![1.0; column.len()]) else { return false };
    let mut basis = Basis::default();
    let mut adds = |column: &Vec<f64>| basis.extend(column.clone(), dot(column, column).sqrt()).1;
    std::iter::once(&ones).chain(first).for_each(|column| _ = adds(column));
    !second.iter().all(adds)
}
