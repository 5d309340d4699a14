//! Libraries that are shallow, or unlike their replicates.

use super::layout::Layout;
use super::panel::Panel;
use super::{Checks, Flag, listed};
use crate::math::order::median;

/// A library under this share of the median one is shallow.
const SHALLOW: f64 = 0.1;
/// An outlier scatters this many times as much as the typical sample.
const OUTLYING: f64 = 2.0;

pub(super) fn check_depth(reads: &[f64], layout: &Layout, checks: &mut Checks) {
    let typical = median(reads);
    let is_shallow = |&sample: &usize| reads[sample] < SHALLOW * typical;
    let found: Vec<_> = layout.order.iter().copied().filter(is_shallow).collect();
    found.iter().for_each(|&sample| checks.flag(sample, Flag::LowDepth, ""));
    if !found.is_empty() {
        let named = |&sample: &usize| {
            format!("'{}' has only {:.0} reads", layout.name(sample), reads[sample])
        };
        checks.notes.warn(format!(
            "{}, against a median of {typical:.0}.",
            listed(found.iter().map(named))
        ));
    }
}

/// Sets each sample's scatter about its replicates against the median sample's.
pub(super) fn check_scatter(panel: &Panel, layout: &Layout, checks: &mut Checks) {
    let usual_noise = median(&panel.counting_noise);
    let cells = layout.cells.members.iter().map(|cell| {
        Vec::from_iter(
            cell.iter().copied().filter(|&sample| !checks.has(sample, Flag::WrongCondition)),
        )
    });
    let variances = |cell: Vec<usize>| {
        let residuals = panel.residuals(&cell);
        let squares: Vec<_> =
            residuals.column_iter().map(|own| own.norm_squared() / panel.genes() as f64).collect();
        // With m replicates, a residual has the variance (1 - 2/m) vᵢ + Σv / m².
        let m = cell.len() as f64;
        let shared = squares.iter().sum::<f64>() / (m * (m - 1.0));
        let own = |(square, &sample): (&f64, &usize)| {
            // Shallowness has its own flag.
            let extra_noise = (panel.counting_noise[sample] - usual_noise).max(0.0);
            ((square - shared) * m / (m - 2.0) - extra_noise).max(0.0)
        };
        let variances: Vec<_> = squares.iter().zip(&cell).map(own).collect();
        (cell, variances)
    };
    let cells: Vec<_> = cells.filter(|cell| cell.len() >= 3).map(variances).collect();
    if cells.is_empty() {
        return;
    }
    let all: Vec<_> = cells.iter().flat_map(|(_, variances)| variances).copied().collect();
    let usual = median(&all).max(usual_noise);
    let mut found = Vec::new();
    for (cell, variances) in &cells {
        // A whole group may vary more than another, as tumours do.
        let usual = usual.max(median(variances));
        for (&sample, variance) in cell.iter().zip(variances) {
            checks.scatter[sample] = (variance / usual).sqrt();
            if checks.scatter[sample] > OUTLYING && !checks.has(sample, Flag::LowDepth) {
                checks.flag(sample, Flag::Outlier, "");
                found.push(format!(
                    "'{}' ({:.1} times)",
                    layout.name(sample),
                    checks.scatter[sample]
                ));
            }
        }
    }
    if !found.is_empty() {
        checks.notes.state(format!(
            "Some samples lie much further from their replicates than is usual here: {}.",
            listed(found.into_iter())
        ));
    }
}
