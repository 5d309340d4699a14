//! A pilot's replicates, which are its subjects however many samples each gave.

use std::sync::Arc;

use crate::analysis::options::Options;
use crate::base::{group, pick};
use crate::model::design::{Specification, Terms};
use crate::model::transform::{contrasts, remove_effect};
use crate::study::{Counts, Study};
use crate::{Comparison, Matrix, Result};

/// The samples that one subject gave in one condition make one replicate.
pub(super) struct Replicates {
    /// Whether subjects are seen in both of the conditions that are compared.
    pub is_paired: bool,
    /// The samples of each replicate, and each sample's replicate.
    members: Vec<Vec<usize>>,
    places: Vec<usize>,
}

impl Replicates {
    pub fn new(fit: &Comparison, options: &Options, column: &str) -> Result<Self> {
        let (sheet, asked) = (&fit.study.sheet, &fit.summary.comparison);
        let units = Terms::new(sheet, options.specification(), &mut Default::default())?.units();
        let condition = sheet.factor(column)?;
        let has = |subject: &[usize], level: &Option<String>| {
            subject
                .iter()
                .any(|&sample| Some(&condition.levels[condition.codes[sample]]) == level.as_ref())
        };
        let is_paired = units
            .members
            .iter()
            .any(|samples| has(samples, &asked.reference) && has(samples, &asked.target));
        let (firsts, places) = group(units.subjects.iter().zip(&condition.codes));
        let mut members = vec![Vec::new(); firsts.len()];
        places.iter().enumerate().for_each(|(sample, &place)| members[place].push(sample));
        Ok(Self { is_paired, members, places })
    }

    /// The mean number of samples in a replicate.
    pub fn samples_each(&self) -> f64 {
        self.places.len() as f64 / self.members.len() as f64
    }

    /// The pilot with each replicate's counts added up, and the options that compare it.
    ///
    /// The effect of a covariate that differs within replicates is evened out, so a missed visit does no harm.
    pub fn summed(&self, fit: &Comparison, options: &Options) -> Result<(Arc<Study>, Options)> {
        let (Study { counts, sheet, .. }, sizes) = (&*fit.study, &fit.sizes);
        let (mut kept, mut removed) = (Vec::new(), Vec::new());
        for covariate in &options.covariates {
            let alone =
                Specification { covariates: std::slice::from_ref(covariate), ..Default::default() };
            let roles = Terms::new(sheet, alone, &mut Default::default())?.roles();
            let before = removed.len();
            for name in roles.columns() {
                let factor = sheet.factor(name)?;
                let differs = |samples: &Vec<usize>| {
                    samples.iter().any(|&other| factor.codes[other] != factor.codes[samples[0]])
                };
                match self.members.iter().any(differs) {
                    true if roles.numbers.contains(name) => removed.push(sheet.numbers(name)?),
                    true => removed.extend(contrasts(&factor)),
                    false => {}
                }
            }
            kept.extend((removed.len() == before).then(|| covariate.clone()));
        }
        let (genes, samples) = (counts.values.height(), self.places.len());
        let log = |gene: usize, sample: usize| {
            ((counts.values.row(gene)[sample] + 0.5) / sizes.row(gene)[sample]).ln()
        };
        let mut without = Matrix::try_from_rows(genes, samples, |gene, logs| {
            (0..).zip(logs).for_each(|(sample, cell)| *cell = log(gene, sample));
        })?;
        if !removed.is_empty() {
            let indicator = |replicate| {
                self.places.iter().map(|&place| f64::from(place == replicate)).collect()
            };
            remove_effect(
                &mut without,
                &removed,
                &Vec::from_iter((0..self.members.len()).map(indicator)),
            );
        }
        let values = Matrix::try_from_rows(genes, self.members.len(), |gene, sums| {
            let effect = |sample: usize| (log(gene, sample) - without.row(gene)[sample]).exp();
            let usual = (0..samples).map(effect).sum::<f64>() / samples as f64;
            for (sum, members) in sums.iter_mut().zip(&self.members) {
                let total = |value: &dyn Fn(usize) -> f64| {
                    members.iter().map(|&sample| value(sample)).sum::<f64>()
                };
                let exposure = total(&|sample| sizes.row(gene)[sample] * effect(sample) / usual);
                let reads = total(&|sample| counts.values.row(gene)[sample]);
                *sum = (reads * total(&|sample| sizes.effective()[sample]) / exposure).round();
            }
        })?;
        let firsts: Vec<_> = self.members.iter().map(|samples| samples[0]).collect();
        let sums = Counts::new(counts.genes.clone(), pick(&counts.samples, &firsts), values);
        let options = Options {
            pair: options.pair.clone().filter(|_| self.is_paired),
            covariates: kept,
            assume_independent: true,
            ..options.clone()
        };
        Ok((Study::new(sums, sheet.select(&firsts)).into(), options))
    }
}
