//! Many comparisons in one call: one for each group, each contrast, or each pair of the two.

mod borrow;
mod differences;
mod overlap;
mod panel;
mod patterns;
mod plan;
mod r_formula;
mod shapes;
mod stacked;
mod wide;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use panel::Panel;
pub use patterns::{Pattern, Patterns};
pub use plan::options_for;

use crate::analysis::options::{Method, Options};
use crate::base::error::{Message, too_few};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::study::Study;
use crate::study::contrasts::Request;
use crate::{Comparison, Error, Model, Result};
use plan::Plan;

/// From this many comparisons on, each result keeps only what concerns its own samples.
const SCREEN: usize = 50;

/// One part of a study, such as a cell type.
pub struct Group {
    /// Its value in each of the columns that split the study.
    pub labels: Vec<String>,
    /// Its samples, or why they are too few to make a study.
    pub study: std::result::Result<Arc<Study>, Message>,
}

/// What to ask in each group.
#[derive(Clone, Copy, Debug)]
pub enum Questions<'a> {
    /// The rows of a file of contrasts. Without any, the one question of the options.
    Listed(&'a [Request]),
    /// Every other level of the condition, against the reference.
    EachTarget,
}

/// The results of many comparisons. It prints as a short digest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    /// The names of the columns that tell the comparisons apart.
    pub keys: Vec<String>,
    /// The comparisons that ran, each with its value of every key.
    pub results: Vec<(Vec<String>, Comparison)>,
    /// Those whose group had too few samples, each with the reason.
    pub failures: Vec<(Vec<String>, String)>,
    /// The files that were read, which no output may replace.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

impl Batch {
    /// Answers the `questions` in each group of the columns `by`.
    ///
    /// A group that is too small for a request is listed under `failures`. Any other error fails
    /// the run, as does a request that no group can answer, such as one with a mistyped level.
    pub fn new(
        by: &[String],
        groups: &[Group],
        questions: Questions,
        options: &Options,
        progress: &Progress,
    ) -> Result<Self> {
        let sheets = Vec::from_iter(groups.iter().flat_map(|group| &group.study).map(|s| &s.sheet));
        let plan = |request: &Request| {
            let place = format!("contrast '{}': ", request.id);
            Plan::new(request, options, &sheets).map_err(|error| located(error, &place))
        };
        let plans = match questions {
            Questions::Listed([]) => vec![Plan::plain(options)],
            Questions::Listed(requests) => requests.iter().map(plan).collect::<Result<_>>()?,
            Questions::EachTarget => Plan::each_target(options, &sheets)?,
        };
        progress.stage("Comparing", groups.len() * plans.len());
        let outcomes = parallel::map(groups.iter(), |group| answer_all(group, &plans, progress));
        progress.advance(0)?;

        let contrast = plans[0].label.as_ref().map(|_| "contrast".into());
        let keys = by.iter().cloned().chain(contrast).collect();
        let mut batch = Self { keys, results: Vec::new(), failures: Vec::new(), files: Vec::new() };
        let is_answered = |plan: usize| outcomes.iter().any(|own| own[plan].is_ok());
        let mut answered: Vec<_> = (0..plans.len()).map(is_answered).collect();
        // Targets are read from the sheet, so one that fails was not mistyped.
        if matches!(questions, Questions::EachTarget) && answered.contains(&true) {
            answered.fill(true);
        }
        // Where every group fails, the largest is the one whose reason is not its size.
        let size = |group: &&Group| group.study.as_ref().map_or(0, |s| s.sheet.samples().len());
        let largest = groups.iter().rev().max_by_key(size).map(|group| &group.labels);
        for (group, outcomes) in groups.iter().zip(outcomes) {
            for (index, outcome) in outcomes.into_iter().enumerate() {
                let id = plans[index].label.clone();
                let labels = Vec::from_iter(group.labels.iter().cloned().chain(id));
                match outcome {
                    Ok(mut result) => {
                        result.summary.comparison.within =
                            by.first().map(|_| group.labels.join(", "));
                        batch.results.push((labels, result));
                    }
                    Err(Error::TooFewSamples(reason))
                        if answered[index] || largest != Some(&group.labels) =>
                    {
                        batch.failures.push((labels, reason.text));
                    }
                    Err(error) => {
                        let place = match error {
                            Error::TooFewSamples(_) if !by.is_empty() => {
                                "no comparison could be made in any group. For"
                            }
                            _ => "cannot test",
                        };
                        return Err(located(error, &format!("{place} '{}': ", labels.join(", "))));
                    }
                }
            }
        }
        Ok(batch)
    }
}

/// The outcome of each plan in one group. Plans of one design share a model.
fn answer_all(group: &Group, plans: &[Plan], progress: &Progress) -> Vec<Result<Comparison>> {
    let first_alike = |plan| plans.iter().position(|other| other.has_design_of(plan));
    let (designs, places) = crate::base::group(plans.iter().map(first_alike));
    let answer_design = |design: usize| {
        let answer = |index: usize, model: &OnceLock<Arc<Model>>| {
            let outcome =
                answer(group, &plans[index], model, plans.len() >= SCREEN, &progress.silent());
            (index, progress.advance(1).and(outcome).map_err(|error| plans[index].explain(error)))
        };
        let (model, mut outcomes) = (OnceLock::new(), Vec::new());
        let mut waiting = (0..plans.len()).filter(|&index| places[index] == design);
        // The first answer makes what the others share, and they then run side by side.
        for index in waiting.by_ref() {
            outcomes.push(answer(index, &model));
            if model.get().is_some() || plans[index].options.method() != Method::Nb {
                break;
            }
        }
        outcomes.extend(parallel::map(waiting, |index| answer(index, &model)));
        outcomes
    };
    let mut outcomes =
        Vec::from_iter(parallel::map(0..designs.len(), answer_design).into_iter().flatten());
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// What `compare` gives, from the design's `model` once there is one.
fn answer(
    group: &Group,
    plan: &Plan,
    model: &OnceLock<Arc<Model>>,
    is_screen: bool,
    progress: &Progress,
) -> Result<Comparison> {
    progress.advance(0)?;
    let options = &plan.options;
    let study = || {
        let study = group.study.clone().map_err(Error::TooFewSamples)?;
        match plan.kept(&study.sheet)? {
            kept if kept.is_empty() => too_few!("exclude_samples_values leaves no sample"),
            kept if kept.len() == study.sheet.samples().len() => Ok(study),
            kept => study.select(&kept).map(Arc::new),
        }
    };
    let test = |model: &Arc<Model>| match is_screen {
        true => model.screen(&options.question, progress),
        false => model.test(&options.question, progress),
    };
    let mut result = match model.get() {
        Some(model) => test(model),
        None if options.method() == Method::Nb => {
            options.check()?;
            let made = Model::fit_for(study()?, options, progress)?;
            test(model.get_or_init(|| made.into()))
        }
        None => crate::compare(study()?, options, progress),
    }?;
    result.summary.notes.extend_from_slice(&plan.notes);
    Ok(result)
}

/// The error of the whole run, which says where it arose.
pub(crate) fn located(error: Error, place: &str) -> Error {
    match error {
        Error::Input(message) | Error::TooFewSamples(message) => Error::Input(message.after(place)),
        Error::Usage(message) => Error::Usage(message.after(place)),
        other => other,
    }
}
