//! How far two comparisons err together because they share samples.

use std::collections::HashMap;

use crate::base::parallel;
use crate::model::design::{Contrast, Terms};
use crate::{Comparison, Result};

/// Each comparison's fold change as a weighted sum of samples.
pub(super) struct Overlap {
    /// Samples in rising order of their numbers, with weights whose squares sum to one.
    weights: Vec<Vec<(usize, f64)>>,
}

impl Overlap {
    /// No comparison may be a joint test.
    pub fn new(results: &[&Comparison]) -> Result<Self> {
        let named = parallel::try_map(results.iter(), |result| sample_weights(result))?;
        let mut numbers = HashMap::new();
        let mut weights = Vec::new();
        for (result, own) in results.iter().zip(named) {
            let length = own.iter().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();
            let mut own = Vec::from_iter(own.into_iter().map(|(sample, weight)| {
                // The groups of a long table may use the same names for different samples.
                let (key, next) = ((&result.summary.comparison.within, sample), numbers.len());
                (*numbers.entry(key).or_insert(next), weight / length)
            }));
            own.sort_by_key(|(sample, _)| *sample);
            weights.push(own);
        }
        Ok(Self { weights })
    }

    /// The correlation of two fold changes where nothing changes: 0.5 with a shared control of equal size.
    pub fn correlation(&self, first: usize, second: usize) -> f64 {
        let others = &self.weights[second];
        let product = |(sample, weight): &(usize, f64)| {
            let place = others.binary_search_by_key(sample, |(other, _)| *other);
            place.map_or(0.0, |place| weight * others[place].1)
        };
        self.weights[first].iter().map(product).sum()
    }
}

/// The weights of the samples in the difference, covariates aside.
fn sample_weights(result: &Comparison) -> Result<Vec<(&String, f64)>> {
    let Comparison { summary, study, .. } = result;
    if let Some(reference) = &summary.comparison.reference {
        let sides = summary.samples.groups.iter().flat_map(|(level, samples)| {
            let sign = if level == reference { -1.0 } else { 1.0 };
            samples.iter().map(move |sample| (sample, sign / samples.len() as f64))
        });
        return Ok(sides.collect());
    }
    let terms = Terms::new(&study.sheet, summary.options.specification(), &mut Default::default())?;
    let contrast = Contrast::parse(&terms, &summary.options.question.contrast)?;
    let named = study.sheet.samples().iter().zip(contrast.sample_weights(&terms));
    Ok(named.filter(|(_, weight)| *weight != 0.0).collect())
}
