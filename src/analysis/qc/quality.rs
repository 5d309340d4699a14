//! Libraries that are shallow, or unlike their replicates.

use super::layout::Groups;
use super::panel::Panel;
use crate::math::order::median;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// A library under this share of the median one is shallow.
    pub shallow: f64,
    /// An outlier scatters this many times as much as the typical sample.
    pub outlying: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { shallow: 0.1, outlying: 2.0 }
    }
}

#[derive(Default)]
pub(super) struct Quality {
    pub scatter: Vec<f64>,
    pub shallow: Vec<usize>,
    /// None of them is shallow.
    pub outliers: Vec<usize>,
}

pub(super) fn check(
    order: &[usize],
    reads: &[f64],
    scatter: Vec<f64>,
    settings: &Settings,
) -> Quality {
    let least = settings.shallow * median(reads);
    let (shallow, mut outliers): (_, Vec<_>) =
        order.iter().partition(|&&sample| reads[sample] < least);
    outliers.retain(|&sample| scatter[sample] > settings.outlying);
    Quality { scatter, shallow, outliers }
}

/// Each sample's scatter about its replicates, over the typical one, or NaN.
pub(super) fn scatter(panel: &Panel, cells: &Groups, is_misplaced: &[bool]) -> Vec<f64> {
    let usual_noise = median(&panel.counting_noise);
    let in_place = |cell: &Vec<usize>| {
        Vec::from_iter(cell.iter().copied().filter(|&sample| !is_misplaced[sample]))
    };
    let variances = |cell: &Vec<usize>| {
        let residuals = panel.residuals(cell);
        let squares: Vec<_> = residuals
            .column_iter()
            .map(|sample| sample.norm_squared() / panel.genes() as f64)
            .collect();
        // With m replicates, a residual has the variance (1 - 2/m) vᵢ + Σv / m².
        let m = cell.len() as f64;
        let shared = squares.iter().sum::<f64>() / (m * (m - 1.0));
        let variance = |(square, &sample): (&f64, &usize)| {
            // Shallowness has its own flag.
            let extra_noise = (panel.counting_noise[sample] - usual_noise).max(0.0);
            ((square - shared) * m / (m - 2.0) - extra_noise).max(0.0)
        };
        Vec::from_iter(squares.iter().zip(cell).map(variance))
    };
    let cells: Vec<_> = cells.members.iter().map(in_place).filter(|cell| cell.len() > 2).collect();
    let variances: Vec<_> = cells.iter().map(variances).collect();
    let mut scatter = vec![f64::NAN; is_misplaced.len()];
    if cells.is_empty() {
        return scatter;
    }
    let usual = median(&variances.concat()).max(usual_noise);
    for (cell, variances) in cells.iter().zip(&variances) {
        // A whole group may vary more than another, as tumours do.
        let usual = usual.max(median(variances));
        for (&sample, variance) in cell.iter().zip(variances) {
            scatter[sample] = (variance / usual).sqrt();
        }
    }
    scatter
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, spread};
    use super::Quality;

    fn quality(level: impl Fn(usize, usize) -> f64) -> Quality {
        Fixture::new(&[("group", "aaaaaabbbb")], "~ group").findings(level).quality
    }

    #[test]
    fn scatter_is_the_ratio_of_deviations() {
        let found =
            quality(|gene, sample| spread(if sample == 1 { 0.6 } else { 0.2 }, gene, sample));
        assert!((found.scatter[1] - 3.0).abs() < 0.4 && found.outliers == [1]);
    }

    #[test]
    fn neither_a_noisy_group_nor_counting_noise_makes_outliers() {
        let noisy =
            quality(|gene, sample| spread(if sample >= 6 { 0.6 } else { 0.2 }, gene, sample));
        let shallow = quality(|_, sample| [0.12, 0.05].get(sample).copied().unwrap_or(1.0));
        assert!(noisy.outliers.is_empty() && shallow.outliers.is_empty());
        assert_eq!(shallow.shallow, [1]);
    }
}
