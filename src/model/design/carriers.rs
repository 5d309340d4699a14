//! The samples that carry a contrast, among the many of a study.

use std::collections::{BTreeMap, BTreeSet};

use super::{Contrast, Design, SubjectEffect, Terms, Units};
use crate::Result;
use crate::base::error::{quoted, too_few};
use crate::base::{group, pick};
use crate::math::basis::{add_scaled, dot};

/// Other groups join while the contrast's variance is over this multiple of what the whole study gives.
const MOST_LOSS: f64 = 1.1;
/// No more of them join, so that a comparison's cost does not grow with the study.
const MOST_JOINING: usize = 32;
/// A subject has a slope of its own if a number spreads within it by this share of a subject's part in the whole.
const LEAST_SPREAD: f64 = 0.1;

/// A contrast in a design that can answer it.
#[derive(Clone, Debug)]
pub struct Answerable {
    /// The samples of the study that the design has, in ascending order.
    pub samples: Vec<usize>,
    /// The terms over those samples alone.
    pub terms: Terms,
    /// Their design.
    pub design: Design,
    /// What it does with the subjects.
    pub subjects: Option<SubjectEffect>,
    /// Each difference as weights on its columns.
    pub weights: Vec<Vec<f64>>,
}

/// A contrast, and what is needed to choose its design.
#[derive(Clone, Copy)]
pub struct Asking<'a> {
    /// The model of the whole study.
    pub terms: &'a Terms,
    /// The column that holds the groups to compare.
    pub condition: Option<&'a str>,
    /// What to test.
    pub contrast: &'a Contrast,
    /// Whether variances are estimated, not assumed.
    pub estimates_variances: bool,
}

impl Asking<'_> {
    /// The design of the groups that are compared, where that does as well as the `whole` study's.
    ///
    /// Other groups help to estimate a covariate or a plate, so those that help most may join.
    pub fn answerable(self, whole: &Design) -> Result<Answerable> {
        let all = self.terms.samples;
        let mut samples =
            BTreeSet::from_iter(self.contrast.groups.iter().flat_map(|own| own.1.clone()));
        // With nothing to learn from the others, only a fit that equals the whole one will do.
        let may_part = self.estimates_variances || self.terms.terms.len() == 1;
        let (mut joined, mut few, is_between) = (0, None, self.is_between_subjects());
        while may_part && (1..all).contains(&samples.len()) {
            let mut own = match self.on(samples.iter().copied().collect()) {
                Ok(own) if own.design.residual_df() > 0 || !self.estimates_variances => own,
                Err(error) if whole.blocks.len() > super::matrix::MOST_COLUMNS => {
                    return Err(error);
                }
                _ => break,
            };
            // Their other visits say little of a difference between subjects, and need not vary alike.
            if is_between && own.subjects != Some(SubjectEffect::Fixed) {
                return Ok(own);
            }
            if own.subjects == Some(SubjectEffect::Unused) && joined == 0 {
                // Their other samples tell the variance within subjects from that between them.
                samples.extend(self.terms.units().of_same_subjects(&own.samples));
                joined = 1;
                continue;
            }
            let vectors = own.vectors();
            let helpers = self.helpers(&own, &vectors, whole);
            if helpers.is_empty() || joined >= MOST_JOINING {
                let needed = own.without_idle_blocks(&vectors);
                if needed.len() < own.samples.len() {
                    own = self
                        .on(needed)
                        .ok()
                        .filter(|less| less.design.residual_df() > 0)
                        .unwrap_or(own);
                }
                few = Some(own);
                break;
            }
            samples.extend(helpers.into_iter().take(joined + 1).flatten());
            joined = 2 * joined + 1;
        }
        few.map_or_else(|| self.on((0..all).collect()), Ok)
    }

    /// For each subject, how many of its samples each of the compared groups has.
    fn visits(self, units: &Units) -> Vec<BTreeMap<usize, usize>> {
        let mut visits = vec![BTreeMap::new(); units.members.len()];
        for (group, (_, samples)) in self.contrast.groups.iter().enumerate() {
            samples
                .iter()
                .for_each(|&sample| *visits[units.subjects[sample]].entry(group).or_default() += 1);
        }
        visits
    }

    /// Does it compare groups of subjects, with no subject in two of them?
    fn is_between_subjects(self) -> bool {
        let Some(units) = self.terms.subject.map(|_| self.terms.units()) else { return false };
        let mut factors = self.contrast.settings().filter_map(|own| self.terms.factor(own.0));
        self.visits(&units).iter().all(|groups| groups.len() < 2)
            && factors.any(|factor| !units.varies_within(&factor.codes))
    }

    /// Refuses a difference within subjects that no second subject repeats, where only wells or visits
    /// would then measure its error.
    pub fn check_subjects(self) -> Result<()> {
        let Some(units) = self.terms.subject.map(|_| self.terms.units()) else { return Ok(()) };
        let (visits, name) = (self.visits(&units), units.name.as_deref().unwrap_or_default());
        let mut steps = Vec::from_iter(visits.iter().map(|groups| groups.len().saturating_sub(1)));
        if self.contrast.groups.len() == 1 {
            let weights = self.contrast.sample_weights(self.terms);
            let spread = |samples: &Vec<usize>| {
                let own = pick(&weights, samples);
                dot(&own, &own) - own.iter().sum::<f64>().powi(2) / own.len() as f64
            };
            let least = LEAST_SPREAD * dot(&weights, &weights) / visits.len() as f64;
            steps = units.members.iter().map(|own| usize::from(spread(own) > least)).collect();
        }
        let carriers = Vec::from_iter((0..steps.len()).filter(|&subject| steps[subject] > 0));
        let is_repeated =
            carriers.len() > 1 && steps.iter().sum::<usize>() > self.contrast.labels.len();
        let has_repeats = visits.iter().flat_map(BTreeMap::values).any(|&samples| samples > 1);
        if !carriers.is_empty() && !is_repeated && has_repeats && visits.len() > 1 {
            too_few!(
                [SUM_BY, ASSUME_INDEPENDENT],
                "no difference that is tested shows within more than one {name} ({}), and the repeats of one \
                 {name} are no replicates. Sum any wells with {SUM_BY}, once for the {name} and once for the \
                 condition, or give {ASSUME_INDEPENDENT} to learn about that {name} alone",
                quoted(pick(&units.labels, &carriers))
            );
        }
        Ok(())
    }

    fn on(self, samples: Vec<usize>) -> Result<Answerable> {
        let terms = self.terms.select(&samples);
        let (design, subjects) =
            Design::choose(&terms, self.condition, Some(self.contrast), self.estimates_variances)?;
        let weights = design.express(&terms, self.contrast)?;
        Ok(Answerable { samples, terms, design, subjects, weights })
    }

    /// The samples of each combination of the levels that the contrast is about.
    pub fn cells(self) -> Vec<Vec<usize>> {
        let variables = BTreeSet::from_iter(self.contrast.settings().map(|own| own.0));
        let mut codes = vec![0; self.terms.samples];
        for factor in variables.into_iter().filter_map(|variable| self.terms.factor(variable)) {
            codes = group(codes.iter().zip(&factor.codes)).1;
        }
        let mut cells = BTreeMap::<usize, Vec<usize>>::new();
        codes
            .iter()
            .enumerate()
            .for_each(|(sample, &code)| cells.entry(code).or_default().push(sample));
        cells.into_values().collect()
    }

    /// The groups left out, the most helpful first, unless the contrast loses little without them.
    ///
    /// Any unbiased estimate, projected on the whole design, is the best one there.
    fn helpers(self, own: &Answerable, vectors: &[Vec<f64>], whole: &Design) -> Vec<Vec<usize>> {
        let (mut variance, mut gains) = (0.0, vec![0.0; self.terms.samples]);
        for vector in vectors {
            let mut spread = vec![0.0; gains.len()];
            own.samples.iter().zip(vector).for_each(|(&sample, &value)| spread[sample] = value);
            variance += dot(vector, vector);
            gains
                .iter_mut()
                .zip(whole.residuals(spread))
                .for_each(|(gain, part)| *gain += part * part);
        }
        if variance <= MOST_LOSS * (variance - gains.iter().sum::<f64>()) {
            return Vec::new();
        }
        let mut cells = self.cells();
        cells.retain(|cell| own.samples.binary_search(&cell[0]).is_err());
        let gain = |cell: &Vec<usize>| pick(&gains, cell).iter().sum::<f64>() as f32;
        cells.sort_by_cached_key(|cell| std::cmp::Reverse(gain(cell).to_bits()));
        cells
    }
}

impl Answerable {
    /// Its subjects' other samples in the whole study's `terms`, and their design, if that leaves residuals.
    pub fn other_visits(&self, terms: &Terms) -> Option<(Vec<usize>, Design)> {
        let mut samples = Vec::from_iter(terms.units().of_same_subjects(&self.samples));
        samples.retain(|sample| self.samples.binary_search(sample).is_err());
        (samples.len() > 1).then_some(())?;
        let design = Design::fixed(&terms.select(&samples), None, None).ok()?;
        (design.residual_df() > 0).then_some((samples, design))
    }

    /// Each difference as weights on the samples.
    fn vectors(&self) -> Vec<Vec<f64>> {
        let columns = &self.design.marginal.as_deref().unwrap_or(&self.design).columns;
        let vector = |weights: &Vec<f64>| {
            let mut sum = vec![0.0; self.samples.len()];
            columns
                .iter()
                .zip(weights)
                .for_each(|(own, &weight)| add_scaled(&mut sum, weight, own));
            sum
        };
        self.weights.iter().map(vector).collect()
    }

    /// The samples but for whole blocks that carry nothing, such as the controls of other plates.
    fn without_idle_blocks(&self, vectors: &[Vec<f64>]) -> Vec<usize> {
        let carries =
            |&sample: &usize| vectors.iter().any(|own| own[sample].powi(2) > 1e-18 * dot(own, own));
        let busy = self.design.blocks.iter().filter(|block| block.iter().any(carries));
        let samples = BTreeSet::from_iter(busy.flatten().map(|&own| self.samples[own]));
        samples.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Specification;
    use super::*;
    use crate::study::Sheet;

    /// The samples on which level `b` of `drug` is compared with `a`.
    fn carriers(design: &str, columns: &[(&str, &str)]) -> Vec<usize> {
        let names = (0..columns[0].1.len()).map(|sample| sample.to_string()).collect();
        let column = |&(name, cells): &(&str, &str)| {
            (name.into(), cells.chars().map(String::from).collect())
        };
        let sheet = Sheet::new(names, columns.iter().map(column).collect());
        let asked = Specification { design: Some(design), ..Specification::default() };
        let terms = &Terms::new(&sheet, asked, &mut Default::default()).unwrap();
        let contrast = &Contrast::between(terms, "drug", 0, 1).unwrap();
        let asking = Asking { terms, condition: Some("drug"), contrast, estimates_variances: true };
        asking.answerable(&Design::fixed(terms, None, None).unwrap()).unwrap().samples
    }

    #[test]
    fn other_drugs_and_other_plates_stay_out() {
        let columns = [("drug", "aabbccaadd"), ("plate", "xxxxxxyyyy")];
        assert_eq!(carriers("~ plate + drug", &columns), [0, 1, 2, 3]);
        assert_eq!(carriers("~ drug", &columns), [0, 1, 2, 3, 6, 7]);
    }

    #[test]
    fn the_group_that_shows_a_covariates_slope_joins() {
        let columns = [("drug", "aabbccdd"), ("age", "12455509")];
        assert_eq!(carriers("~ number(age) + drug", &columns), [0, 1, 2, 3, 6, 7]);
    }
}
