//! Whether the subjects are fixed or random effects.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::cells::Setting;
use super::{Contrast, Design, Terms};
use crate::Result;
use crate::base::error::too_few;

/// How a fit treats the individuals that gave several samples, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubjectEffect {
    /// Each has a level of its own, and only differences within subjects count.
    Fixed,
    /// Random, because the formula says so.
    RandomAsAsked,
    /// Random, because some subjects lack a sample.
    RandomForMissedVisits,
    /// Random, because the question compares subjects with each other.
    RandomBetweenSubjects,
    /// Left out, because too few subjects gave more than one sample.
    Unused,
}

impl SubjectEffect {
    /// Do the subjects have a variance of their own?
    pub fn is_random(self) -> bool {
        !matches!(self, Self::Fixed | Self::Unused)
    }
}

impl Design {
    /// The design that suits a contrast, or without one the `condition`, and what it does with the subjects.
    ///
    /// Subjects can be random only if variances are to be estimated.
    pub fn choose(
        terms: &Terms,
        condition: Option<&str>,
        contrast: Option<&Contrast>,
        estimates_variances: bool,
    ) -> Result<(Self, Option<SubjectEffect>)> {
        let fixed = Self::fixed(terms, condition, contrast)?;
        let Some(subject) = terms.subject else { return Ok((fixed, None)) };
        let is_within = contrast.is_none_or(|contrast| fixed.express(terms, contrast).is_ok());
        let effect = match () {
            _ if !estimates_variances || contrast.is_some_and(|own| own.weighs(subject.term)) => {
                SubjectEffect::Fixed
            }
            _ if subject.is_random => SubjectEffect::RandomAsAsked,
            _ if !is_within => SubjectEffect::RandomBetweenSubjects,
            _ if misses_visits(terms, condition, contrast) => SubjectEffect::RandomForMissedVisits,
            _ => SubjectEffect::Fixed,
        };
        if !effect.is_random() {
            return Ok((fixed, Some(effect)));
        }
        let marginal = Self::without_subjects(terms)?;
        contrast.map(|contrast| marginal.express(terms, contrast)).transpose()?;
        let within = Self::build(terms, Some(subject.term), |_| true)?;
        match (within.residual_df(), marginal.residual_df() - within.residual_df()) {
            (0, _) => Ok((marginal, Some(SubjectEffect::Unused))),
            (_, 0) if is_within => Ok((fixed, Some(SubjectEffect::Fixed))),
            (_, 0) => too_few!(
                "each group has only one {}, so a difference between the groups cannot be told from a \
                 difference between individuals; test a difference within them",
                terms.term_name(subject.term)
            ),
            _ => Ok((within.with_marginal(marginal), Some(effect))),
        }
    }
}

/// Does some subject lack a sample that others have, among those that are compared?
fn misses_visits(terms: &Terms, condition: Option<&str>, contrast: Option<&Contrast>) -> bool {
    let subjects = terms.units().members;
    let unequal = subjects.iter().any(|own| own.len() != subjects[0].len());
    let mut compared: BTreeMap<usize, BTreeSet<Setting>> = BTreeMap::new();
    match (contrast, condition.and_then(|name| terms.variable(name).ok())) {
        (Some(contrast), _) => contrast.settings().for_each(|(variable, setting)| {
            compared.entry(variable).or_default().insert(setting);
        }),
        (None, Some(variable)) => {
            let levels = terms.factor(variable).map_or(0, |factor| factor.levels.len());
            compared.insert(variable, (0..levels).map(Setting::Level).collect());
        }
        (None, None) => return unequal,
    }
    compared.into_iter().any(|(variable, wanted)| {
        let Some(factor) = terms.factor(variable) else { return unequal };
        let seen = |own: &Vec<usize>| {
            let has = |setting: &&Setting| {
                own.iter().any(|&sample| **setting == Setting::Level(factor.codes[sample]))
            };
            wanted.iter().filter(has).count()
        };
        let most = subjects.iter().map(seen).max().unwrap_or(0);
        subjects.iter().map(seen).any(|count| (1..most).contains(&count))
    })
}
