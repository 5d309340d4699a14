//! Finds libraries that are far noisier than the rest, and says how much they should count.
//!
//! Weighing every sample by its variance raises false calls, because samples that agree by chance
//! then decide the result. So only a clearly noisy library loses weight, and not for resembling
//! another group: that is evidence against a difference between the groups.

use nalgebra::DMatrix;

use super::layout::Layout;
use crate::base::{group, pick};
use crate::math::basis::Basis;
use crate::math::dense::{Solver, cross, gram};
use crate::math::order::median;

/// With fewer residual degrees of freedom over all genes, a sample's variance is not known.
const LEAST_DF: f64 = 30.0;

/// When a library counts as noisy.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// From this multiple of the typical variance on, it is named and loses weight.
    pub noisy: f64,
    /// From this one on, it is weighed down on trial: its group shares its residual, and so hides it.
    pub suspect: f64,
    /// In a smaller group, one noisy library cannot be told from two that are too alike.
    pub least_group: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { noisy: 3.0, suspect: 2.0, least_group: 4 }
    }
}

/// A library with several times the typical variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NoisyLibrary {
    /// Its index among the samples.
    pub sample: usize,
    /// Its variance over that of the typical library.
    pub variance: f64,
    /// Its weight in the fit.
    pub weight: f64,
    /// Whether it differs mostly along the design's own effects, as a mislabelled sample would.
    pub follows_effects: bool,
    /// Whether it shares its residual with one other sample, which may be the cause.
    pub is_paired: bool,
}

/// Splits the `groups` by how far each sample decides its own subject's fit of the `columns`.
///
/// A donor's only well shows all of that donor's own response, and one of many wells little of it, as
/// the last visit shows more of a slope than a middle one. That is no noise of the library.
pub fn peers(groups: &[usize], subjects: &[Vec<usize>], columns: &[Vec<f64>]) -> Vec<usize> {
    let mut leverages = vec![1.0; groups.len()];
    for samples in subjects.iter().filter(|own| own.len() > 1) {
        let mut own = Basis::default();
        own.extend(vec![1.0; samples.len()], 1.0);
        for column in columns {
            own.extend(pick(column, samples), 1.0);
        }
        for (place, &sample) in samples.iter().enumerate() {
            leverages[sample] = own.vectors.iter().map(|axis| axis[place].powi(2)).sum();
        }
    }
    group(groups.iter().zip(leverages).map(|(group, own)| (group, (own * 1e6).round() as u32))).1
}

/// For each place of the layout, its variance over the median one of the study or of its group.
#[derive(Clone)]
pub struct SampleVariances {
    variances: Vec<f64>,
    /// The part that does not follow the design's effects across genes, where a weight may act on it.
    noises: Vec<f64>,
    settings: Settings,
}

impl SampleVariances {
    /// From the genes' residuals, the degrees of freedom of those, and the genes' effects.
    pub fn new(
        [residuals, freedoms, effects]: [&DMatrix<f64>; 3],
        precisions: &[f64],
        layout: &Layout,
        groups: &[usize],
        settings: Settings,
    ) -> Self {
        let weighted_squares = |column: &[f64]| {
            column.iter().zip(precisions).map(|(cell, precision)| cell * cell * precision).sum()
        };
        let squares: Vec<f64> =
            residuals.as_slice().chunks(precisions.len()).map(weighted_squares).collect();
        let whitening = Solver::new(gram(effects, precisions), 1e-6).whitening();
        let explained = cross(residuals, effects, precisions) * whitening.transpose();
        let df = freedoms.row_sum();
        let known: Vec<_> =
            (0..df.len()).filter(|&own| df[own] >= LEAST_DF && squares[own] > 0.0).collect();
        let variance = |&place: &usize| squares[place] / df[place] / layout.weights[place];
        let typical = |places: &[usize]| median(&Vec::from_iter(places.iter().map(variance)));

        let mut judged =
            Self { variances: vec![1.0; df.len()], noises: vec![1.0; df.len()], settings };
        let mut members = vec![Vec::new(); groups.iter().max().map_or(0, |last| last + 1)];
        known.iter().for_each(|&place| members[groups[layout.order[place]]].push(place));
        let overall = if known.is_empty() { 1.0 } else { typical(&known) };
        for group in members.iter().filter(|group| !group.is_empty()) {
            let typical = typical(group).max(overall);
            for &place in group {
                judged.variances[place] = variance(&place) / typical;
                let unexplained = 1.0 - explained.row(place).norm_squared() / squares[place];
                judged.noises[place] = match group.len() < settings.least_group {
                    true => f64::NAN,
                    false => judged.variances[place] * unexplained.max(0.0),
                };
            }
        }
        judged
    }

    /// Weights under which suspects no longer spoil the others' residuals, if there are any suspects.
    pub fn trial_weights(&self) -> Option<Vec<f64>> {
        let weight =
            |&variance: &f64| if variance > self.settings.suspect { 1.0 / variance } else { 1.0 };
        let weights = Vec::from_iter(self.variances.iter().map(weight));
        weights.iter().any(|&weight| weight < 1.0).then_some(weights)
    }

    /// Whether more rounds could change no weight much, judging by the change since `before`.
    pub fn is_settled(&self, before: &Self) -> bool {
        let settled = |(now, before): (&f64, &f64)| {
            now * (now / before).powi(2) < self.settings.noisy || now / before < 1.05
        };
        self.variances.iter().zip(&before.variances).all(settled)
    }

    /// min(1, max(1 / v, (t / v)²)): one up to the threshold t, and without a jump to one over the variance.
    pub fn weights(&self) -> Vec<f64> {
        let weight = |noise: &f64| (self.settings.noisy / noise).powi(2).max(1.0 / noise).min(1.0);
        self.noises.iter().map(weight).collect()
    }

    /// The noisy libraries of a layout that has its final weights, the worst first.
    pub fn noisy(&self, layout: &Layout) -> Vec<NoisyLibrary> {
        let places =
            layout.blocks.iter().flat_map(|block| block.clone().map(|own| (own, block.len())));
        let library = |(place, block): (usize, usize)| NoisyLibrary {
            sample: layout.order[place],
            variance: self.variances[place],
            weight: layout.weights[place],
            follows_effects: self.noises[place] < self.variances[place] / 2.0,
            is_paired: block == 2,
        };
        let mut noisy: Vec<_> =
            places.map(library).filter(|own| own.variance > self.settings.noisy).collect();
        noisy.sort_by(|a, b| b.variance.total_cmp(&a.variance));
        noisy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two groups of four, in which the first library has nine times the variance.
    fn judged(follows_effects: bool, settings: Settings) -> Vec<f64> {
        let wave = |gene: usize, speed: usize| (gene as f64 * (0.3 + 0.27 * speed as f64)).sin();
        let residuals = DMatrix::from_fn(500, 8, |gene, sample| {
            wave(gene, sample) * if sample == 0 { 3.0 } else { 1.0 }
        });
        let effects =
            DMatrix::from_fn(500, 1, |gene, _| wave(gene, if follows_effects { 0 } else { 9 }));
        let layout = Layout::of_blocks(&[4, 4]);
        let freedoms = DMatrix::repeat(500, 8, 1.0);
        let groups = [0, 0, 0, 0, 1, 1, 1, 1];
        SampleVariances::new(
            [&residuals, &freedoms, &effects],
            &[1.0; 500],
            &layout,
            &groups,
            settings,
        )
        .weights()
    }

    #[test]
    fn a_lone_well_is_no_peer_of_repeated_ones() {
        let (groups, subjects) =
            ([0, 1, 0, 1, 0, 0, 1, 1], [vec![0, 1], vec![2, 3], vec![4, 5, 6, 7]]);
        let column = groups.map(|group| group as f64 - 0.5).into();
        assert_eq!(peers(&groups, &subjects, &[column]), [0, 1, 0, 1, 2, 2, 3, 3]);
    }

    #[test]
    fn a_noisy_library_loses_weight_unless_it_resembles_another_group_or_its_own_is_small() {
        let weights = judged(false, Settings::default());
        assert!((weights[0] - 1.0 / 9.0).abs() < 0.01 && weights[1..] == [1.0; 7]);
        assert_eq!(judged(true, Settings::default()), [1.0; 8]);
        assert_eq!(judged(false, Settings { least_group: 5, ..Settings::default() }), [1.0; 8]);
        assert_eq!(judged(false, Settings { noisy: 10.0, ..Settings::default() }), [1.0; 8]);
    }
}
