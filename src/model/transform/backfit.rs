//! Takes the effects of subjects and covariates out of one gene's values, for plots.

use crate::base::{group, pick};

/// Balanced designs are done after one round, and usual ones after a few.
const MOST_ROUNDS: usize = 200;
const TOLERANCE: f64 = 1e-5;

/// One term of an additive model.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    /// Each sample's group, and its value there. A factor has ones, and a slope has one group.
    cells: Vec<(usize, f64)>,
    /// Each group's sum of squared values.
    squares: Vec<f64>,
}

/// Effects to keep, and others to take out.
///
/// The fit is least squares by backfitting, so it costs the same for any number of subjects. What
/// both kinds can explain, such as the difference between groups of subjects, stays in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adjustment {
    /// The samples that it is fitted to, which the effects follow. Others are left as they are.
    pub samples: Vec<usize>,
    /// The terms of the question. The first must be a factor, which holds the gene's level.
    pub kept: Vec<Effect>,
    /// The subjects and covariates.
    pub removed: Vec<Effect>,
}

impl Effect {
    /// A mean for each distinct key.
    pub fn factor<K: Eq + std::hash::Hash>(keys: impl IntoIterator<Item = K>) -> Self {
        Self::new(group(keys).1.into_iter().map(|code| (code, 1.0)).collect())
    }

    /// A slope on a number.
    pub fn slope(values: &[f64]) -> Self {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        Self::new(values.iter().map(|value| (0, value - mean)).collect())
    }

    fn new(cells: Vec<(usize, f64)>) -> Self {
        let mut squares = vec![0.0; cells.iter().map(|(code, _)| code + 1).max().unwrap_or(0)];
        cells.iter().for_each(|&(code, value)| squares[code] += value * value);
        Self { cells, squares }
    }

    /// Its least-squares fit to these values.
    fn fit(&self, values: &[f64]) -> impl Iterator<Item = f64> + use<'_> {
        let mut sums = vec![0.0; self.squares.len()];
        self.cells.iter().zip(values).for_each(|(&(code, own), value)| sums[code] += own * value);
        sums.iter_mut().zip(&self.squares).for_each(|(sum, square)| *sum /= square.max(1e-300));
        self.cells.iter().map(move |&(code, own)| own * sums[code])
    }
}

impl Adjustment {
    /// Subtracts the removed effects from one value for each sample.
    pub fn apply(&self, all: &mut [f64]) {
        let mut values = pick(all, &self.samples);
        let mut residuals = values.clone();
        for _ in 0..if self.removed.is_empty() { 0 } else { MOST_ROUNDS } {
            for effect in &self.kept {
                effect.fit(&residuals).zip(&mut residuals).for_each(|(step, left)| *left -= step);
            }
            let mut largest = 0f64;
            for effect in &self.removed {
                let steps = effect.fit(&residuals).zip(&mut residuals).zip(&mut values);
                for ((step, left), value) in steps {
                    (*left, *value, largest) =
                        (*left - step, *value - step, largest.max(step.abs()));
                }
            }
            if largest < TOLERANCE {
                break;
            }
        }
        self.samples.iter().zip(values).for_each(|(&sample, value)| all[sample] = value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adjusted(kept: &str, removed: &str, mut values: Vec<f64>) -> Vec<f64> {
        let [kept, removed] = [kept, removed].map(|codes| vec![Effect::factor(codes.chars())]);
        Adjustment { samples: (0..values.len()).collect(), kept, removed }.apply(&mut values);
        values.iter().map(|value| (value * 1e3).round() / 1e3).collect()
    }

    #[test]
    fn an_uneven_batch_goes_and_the_difference_stays() {
        let values = adjusted("aaabbb", "xxyxyy", vec![0.0, 0.0, 4.0, 1.0, 5.0, 5.0]);
        assert_eq!(values, [2.0, 2.0, 2.0, 3.0, 3.0, 3.0]);
    }

    #[test]
    fn subjects_within_groups_keep_their_groups_level() {
        let values = adjusted("ababcdcd", "ppqqrrss", vec![0., 1., 2., 3., 10., 12., 14., 16.]);
        assert_eq!(values, [1.0, 2.0, 1.0, 2.0, 12.0, 14.0, 12.0, 14.0]);
    }
}
