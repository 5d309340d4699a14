//! Samples that look like another condition than their own.
//!
//! A ridge regression of the conditions on the genes predicts each individual's samples from the
//! other individuals. Unlike a distance, it learns to look past batches and donors.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::layout::{Layout, Role};
use super::panel::{Panel, products};
use super::{AT_ONCE, Mismatch};
use crate::base::group;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// As a share of a sample's sum of squares.
    pub ridge: f64,
    /// The largest share of the samples that may be set aside as wrong.
    pub most_doubted: f64,
    /// The conditions must lie this far apart, of the 2 that perfect predictions give, and in deviations.
    pub least_gap: f64,
    pub least_separation: f64,
    /// The sample must lie this far along the way to the other condition.
    pub least_way: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ridge: 0.05,
            most_doubted: 0.25,
            least_gap: 1.2,
            least_separation: 4.5,
            least_way: 0.75,
        }
    }
}

/// A large study is dealt into parts, each with a share of every condition.
pub(super) fn check(
    panel: &Panel,
    layout: &Layout,
    condition: &Role,
    settings: &Settings,
) -> Vec<Mismatch> {
    let individuals = layout.individuals.members.iter();
    let mut units: Vec<_> = individuals.flat_map(|samples| samples.chunks(AT_ONCE)).collect();
    units.sort_by_key(|unit| condition.factor.codes[unit[0]]);
    let parts = layout.order.len().div_ceil(AT_ONCE);
    let part = |first: usize| {
        let units: Vec<_> = units.iter().copied().skip(first).step_by(parts).collect();
        Classifier::new(panel, &units, condition, settings.ridge)
            .map_or(Vec::new(), |classifier| classifier.misplaced(settings))
    };
    let mut found: Vec<_> = (0..parts).into_par_iter().flat_map_iter(part).collect();
    found.sort_by_key(|mismatch| layout.name(mismatch.sample));
    found
}

/// How far the samples of one class lean towards another.
struct Leans {
    count: f64,
    mean: f64,
    squares: f64,
}

/// All indices are places in `samples`.
struct Classifier {
    samples: Vec<usize>,
    units: Vec<std::ops::Range<usize>>,
    /// Each sample's class, and each class's first sample.
    classes: Vec<usize>,
    firsts: Vec<usize>,
    kernel: DMatrix<f64>,
    /// Of the kernel with its ridge, over the samples that are still trusted; zero elsewhere.
    inverse: DMatrix<f64>,
    trusted: Vec<bool>,
}

impl Classifier {
    fn new(panel: &Panel, units: &[&[usize]], condition: &Role, ridge: f64) -> Option<Self> {
        let samples = units.concat();
        let (firsts, classes) = group(samples.iter().map(|&sample| condition.factor.codes[sample]));
        if firsts.len() < 2 {
            return None;
        }
        let products = products(&panel.residuals(&samples));
        // The constant added to the kernel is an intercept.
        let kernel = (&products * (samples.len() as f64 / products.trace())).add_scalar(1.0);
        let ridge = DMatrix::identity(samples.len(), samples.len()) * ridge;
        let inverse = (&kernel + ridge).cholesky()?.inverse();
        let span = |end: &mut usize, unit: &&[usize]| {
            *end += unit.len();
            Some(*end - unit.len()..*end)
        };
        let (units, trusted) = (units.iter().scan(0, span).collect(), vec![true; samples.len()]);
        Some(Self { samples, units, classes, firsts, kernel, inverse, trusted })
    }

    /// Each sample's score for each class, from the trusted samples of the other individuals.
    fn predictions(&self) -> DMatrix<f64> {
        let is_in = |sample: usize, class| f64::from(self.classes[sample] == class);
        let truth = DMatrix::from_fn(self.samples.len(), self.firsts.len(), is_in);
        let weights = &self.inverse * &truth;
        let mut scores = &self.kernel * &weights;
        // Leaving out the samples S gives them the errors (A_SS)⁻¹ (A y)_S, where A is the inverse.
        for unit in &self.units {
            let left: Vec<_> = unit.clone().filter(|&sample| self.trusted[sample]).collect();
            if let Some(block) = self.inverse.select_rows(&left).select_columns(&left).cholesky() {
                let predicted = truth.select_rows(&left) - block.solve(&weights.select_rows(&left));
                left.iter()
                    .zip(predicted.row_iter())
                    .for_each(|(&sample, row)| scores.set_row(sample, &row));
            }
        }
        scores
    }

    fn members(&self, class: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.samples.len()).filter(move |&sample| self.classes[sample] == class)
    }

    fn trusted_members(&self, class: usize) -> impl Iterator<Item = usize> + Clone {
        self.members(class).filter(|&sample| self.trusted[sample])
    }

    fn misplaced(mut self, settings: &Settings) -> Vec<Mismatch> {
        let count = self.samples.len();
        let mut scores = self.predictions();
        let best = |scores: &DMatrix<f64>, sample: usize| scores.row(sample).transpose().imax();
        // A wrong label spoils the others' predictions, so the worst is set aside first.
        for _ in 0..(settings.most_doubted * count as f64).ceil() as usize {
            // Most of each class must stay.
            let can_spare =
                |class| 2 * self.trusted_members(class).count() > self.members(class).count() + 2;
            let spare: Vec<_> = (0..self.firsts.len()).map(can_spare).collect();
            let doubt =
                |sample: usize| scores.row(sample).max() - scores[(sample, self.classes[sample])];
            let candidates =
                (0..count).filter(|&sample| self.trusted[sample] && spare[self.classes[sample]]);
            let worst = candidates
                .filter(|&sample| doubt(sample) > 0.0)
                .max_by(|&a, &b| doubt(a).total_cmp(&doubt(b)));
            let Some(worst) = worst else { break };
            let column = self.inverse.column(worst).into_owned();
            self.inverse.ger(-1.0 / column[worst], &column, &column, 1.0);
            self.trusted[worst] = false;
            scores = self.predictions();
        }
        let verdict = |sample: usize| {
            let (own, other) = (self.classes[sample], best(&scores, sample));
            let lean = |sample: usize| scores[(sample, other)] - scores[(sample, own)];
            let [home, away] = [own, other].map(|class| {
                let leans = self.trusted_members(class).map(lean);
                let count = leans.clone().count() as f64;
                let mean = leans.clone().sum::<f64>() / count;
                Leans { count, mean, squares: leans.map(|lean| (lean - mean).powi(2)).sum() }
            });
            let deviation =
                ((home.squares + away.squares) / (home.count + away.count - 2.0)).sqrt();
            let gap = away.mean - home.mean;
            let is_clear = gap > settings.least_gap && gap > settings.least_separation * deviation;
            (is_clear && lean(sample) - home.mean > settings.least_way * gap).then(|| Mismatch {
                sample: self.samples[sample],
                peer: self.samples[self.firsts[other]],
            })
        };
        (0..count).filter(|&sample| !self.trusted[sample]).filter_map(verdict).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, spread};

    /// The samples that are named where the third lies this far along the way from `a` to `b`.
    fn misplaced(way: f64, least_way: f64) -> Vec<usize> {
        let mut study = Fixture::new(&[("group", "aaaaaabbbbbb")], "~ group");
        study.settings.conditions.least_way = least_way;
        let found = study.findings(|gene, sample| {
            let dose = if sample == 2 { way } else { f64::from(sample >= 6) };
            spread(0.5 * dose, gene, 99) * spread(0.1, gene, sample)
        });
        found.wrong_conditions[0].iter().map(|wrong| wrong.sample).collect()
    }

    #[test]
    fn a_sample_must_lie_most_of_the_way_to_the_other_condition() {
        assert_eq!(misplaced(1.0, 0.75), [2]);
        assert!(misplaced(0.65, 0.75).is_empty());
        assert_eq!(misplaced(0.65, 0.5), [2]);
    }

    #[test]
    fn conditions_that_do_not_differ_name_nobody() {
        let study = Fixture::new(&[("group", "aaaabbbb")], "~ group");
        assert_eq!(study.findings(|gene, sample| spread(0.2, gene, sample)).wrong_conditions, [[]]);
    }
}
