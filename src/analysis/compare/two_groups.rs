//! Runs the methods that compare two groups and take no other design.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::comparison::Conclusion;
use super::prepared::{Levels, Prepared};
use super::record::FitRecord;
use super::remarks::papers;
use super::{Comparison, Direction};
use crate::Result;
use crate::analysis::options::{CallRule, Method, Options};
use crate::base::error::{misuse, quoted, refuse, too_few};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::methods::compound_poisson::{self, Rule};
use crate::methods::{ErrorControl, Findings, Groups, bayes, poisson};
use crate::model::design::Roles;
use crate::model::variability;
use crate::study::Study;

pub(super) fn compare(
    study: Arc<Study>,
    options: &Options,
    progress: &Progress,
) -> Result<Comparison> {
    let Some(levels) = Levels::new(&study, options)? else {
        misuse!(
            [METHOD, CONDITION, REFERENCE],
            "{METHOD} {} needs {CONDITION} and {REFERENCE}",
            options.method()
        );
    };
    if options.method() == Method::Bayes && options.pair.is_none() {
        refuse!(
            [METHOD, PAIR],
            "{METHOD} bayes is for paired samples; name the individual with {PAIR}, or use {METHOD} nb for separate groups"
        );
    }
    let mut notes = Notes::default();
    let mut groups = Groups {
        reference: levels.factor.samples(levels.reference),
        target: levels.factor.samples(levels.target),
    };
    if let Some(pair) = &options.pair {
        groups = match_pairs(&study, pair, &groups, &mut notes)?;
    }
    let (study, groups) = keep_only(study, groups)?;
    let smallest_group = groups.reference.len().min(groups.target.len()) as f64;
    let prepared = Prepared::new(study, options, smallest_group, notes, progress)?;
    let observations = prepared.observations();
    let mut tables = BTreeMap::new();
    let (findings, fit, notes) = match (options.method(), options.call_rule()) {
        (Method::Bayes, rule) => {
            let [chains, warmup, draws] = options.sampling();
            let variation = options.pair_variation.unwrap_or_default();
            let settings =
                bayes::Settings { variation, chains, warmup, draws, seed: options.seed() };
            let known = variability::known(&prepared.study, &prepared.rows, options.variability())?;
            let scores = known.as_ref().map_or(&[][..], |known| &known.scores);
            let (findings, mut diagnostics, draws) =
                bayes::infer(observations, &groups, settings, scores, progress)?;
            diagnostics.variability = known.map(|known| known.source);
            diagnostics.estimated_fdr = estimated_fdr(&findings, rule);
            tables.insert("draws".to_owned(), draws);
            let notes = papers::bayes(&diagnostics);
            (findings, FitRecord::Bayes(diagnostics), notes)
        }
        (Method::CompoundPoisson, CallRule::PCutoff(level)) => {
            let rule = Rule { level, point_probability: options.point_probability };
            let (findings, diagnostics) =
                compound_poisson::rank(observations, &groups, rule, progress)?;
            let notes = papers::compound_poisson(&diagnostics);
            (findings, FitRecord::CompoundPoisson(diagnostics.into()), notes)
        }
        (method, _) => {
            let conditions =
                [levels.reference, levels.target].map(|level| &*levels.factor.levels[level]);
            let tail = options.question.p_cutoff.map_or(poisson::PAPER_TAIL, |level| level / 2.0);
            let test = match method {
                Method::AudicClaverie => poisson::Test::Predictive { tail },
                _ => poisson::Test::LikelihoodRatio,
            };
            let (findings, diagnostics) =
                poisson::test(observations, &groups, conditions, test, progress)?;
            let notes = papers::poisson(&diagnostics.agreement, options)?;
            (findings, FitRecord::Poisson(diagnostics), notes)
        }
    };
    let named = |level: usize, samples| (levels.factor.levels[level].clone(), samples);
    let groups = [named(levels.reference, groups.reference), named(levels.target, groups.target)];
    let columns = Roles {
        subject: options.pair.clone(),
        factors: vec![levels.column.to_owned()],
        numbers: Vec::new(),
    };
    let conclusion = Conclusion {
        rows: &prepared.rows,
        findings,
        classical: None,
        fit,
        notes,
        tables,
        residuals: None,
    };
    Ok(Comparison::new(
        &prepared,
        options,
        Direction { columns, ..Direction::between(&levels) },
        &groups,
        conclusion,
    ))
}

/// The expected share of false calls among those of `bayes`.
fn estimated_fdr(findings: &Findings, rule: CallRule) -> Option<f64> {
    let ErrorControl::Own(rates) = &findings.error_control else { return None };
    let (_, changed) = findings.columns.iter().find(|(name, _)| name == "probDE")?;
    let is_called = |&(&rate, &changed): &(&f64, &f64)| match rule {
        CallRule::PosteriorCutoff(level) => changed > level,
        CallRule::Fdr(level) | CallRule::PCutoff(level) => rate < level,
    };
    rates.iter().zip(changed).filter(is_called).map(|(&rate, _)| rate).reduce(f64::max)
}

/// Orders the groups by individual, without those who lack one of the two samples.
fn match_pairs(study: &Study, column: &str, groups: &Groups, notes: &mut Notes) -> Result<Groups> {
    let subjects = study.sheet.factor(column)?;
    let mut pairs = vec![[None; 2]; subjects.levels.len()];
    for (side, samples) in [&groups.reference, &groups.target].into_iter().enumerate() {
        for &sample in samples {
            if let Some(other) = pairs[subjects.codes[sample]][side].replace(sample) {
                refuse!(
                    [METHOD],
                    "{column} '{}' has two samples in one condition ({}); sum them if they are technical \
                     replicates, or use {METHOD} nb",
                    subjects.levels[subjects.codes[sample]],
                    quoted([other, sample].map(|sample| &study.counts.samples[sample]))
                );
            }
        }
    }
    let single =
        |(_, pair): &(&String, &[Option<usize>; 2])| pair[0].is_some() != pair[1].is_some();
    let singles: Vec<_> =
        subjects.levels.iter().zip(&pairs).filter(single).map(|(name, _)| name).collect();
    if !singles.is_empty() {
        notes.warn(format!(
            "Left out for having only one of the two samples: {column} {}. --method nb would use them too.",
            quoted(singles)
        ));
    }
    let (reference, target): (Vec<_>, _) =
        pairs.iter().filter_map(|pair| pair[0].zip(pair[1])).unzip();
    if reference.is_empty() {
        too_few!(
            [METHOD],
            "no {column} has a sample in both conditions, so there are no pairs; use {METHOD} nb"
        );
    }
    Ok(Groups { reference, target })
}

/// Drops the samples outside the groups, so that they affect neither the filter nor the sizes.
fn keep_only(study: Arc<Study>, mut groups: Groups) -> Result<(Arc<Study>, Groups)> {
    let mut used = [&groups.reference[..], &groups.target].concat();
    if used.len() == study.counts.samples.len() {
        return Ok((study, groups));
    }
    used.sort_unstable();
    for sample in groups.reference.iter_mut().chain(&mut groups.target) {
        *sample = used.partition_point(|other| other < sample);
    }
    Ok((Arc::new(study.select(&used)?), groups))
}
