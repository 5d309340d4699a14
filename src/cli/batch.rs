//! `--by` and `--contrasts`: reads what a batch needs, for the command line and for Python.

use rayon::prelude::*;

use crate::analysis::batch::{Batch, Group, Questions, located, options_for};
use crate::analysis::options::{Options, Question};
use crate::analysis::qc::{Qc, QcOptions, qc, qc_by};
use crate::base::error::misuse;
use crate::base::runtime::Progress;
use crate::io::{DesignColumns, Groups, ReadOptions, Source, contrasts, read_study};
use crate::study::{Arrangement, Order, Sheet};
use crate::{Error, Model, Result};

/// Which comparisons to run.
#[derive(Clone, Debug, Default)]
pub struct BatchOptions {
    /// Compare within each value of these columns, such as a cell type.
    pub by: Vec<String>,
    /// Run every comparison in this nf-core contrasts file.
    pub contrasts: Option<Source>,
    /// Compare every other level of the condition with the reference.
    pub each_target: bool,
}

impl BatchOptions {
    /// Is more than the plain, single comparison asked for?
    pub fn is_batch(&self) -> bool {
        !self.by.is_empty() || self.contrasts.is_some() || self.each_target
    }
}

/// Reads the input once, and runs the comparisons in parallel.
///
/// With `--share`, come here even for one comparison, to be refused.
pub fn compare_many(
    (counts, samples, reading): (&Source, Option<&Source>, &ReadOptions),
    which: &BatchOptions,
    options: &Options,
    progress: &Progress,
) -> Result<Batch> {
    if !which.is_batch() {
        misuse!(
            [SHARE, EACH_TARGET, CONTRASTS, BY],
            "{SHARE} borrows between comparisons, and there is only one; ask for more with \
             {EACH_TARGET}, {CONTRASTS} or {BY}"
        );
    }
    if which.each_target && which.contrasts.is_some() {
        misuse!(
            [EACH_TARGET, CONTRASTS],
            "{CONTRASTS} takes the place of {EACH_TARGET}; give only one"
        );
    }
    let requests = which.contrasts.as_ref().map_or(Ok(Vec::new()), contrasts::read)?;
    let mut reading = ReadOptions { designs: Vec::new(), ..reading.clone() };
    for request in &requests {
        let options = options_for(request, options)?;
        options.check()?;
        let mut design = DesignColumns::from(&options);
        design.covariates.extend(request.exclude.iter().map(|exclude| exclude.column.clone()));
        reading.designs.push(design);
    }
    if requests.is_empty() {
        options.check()?;
        reading.designs.push(options.into());
    }
    let input = Groups::read(counts, samples, &reading, &which.by, progress)?;
    let groups = studies(&input, &which.by, &options.order, progress)?;
    let files = [input.files(), which.contrasts.as_ref().map_or(&[], Source::paths)].concat();
    let questions =
        if which.each_target { Questions::EachTarget } else { Questions::Listed(&requests) };
    let batch = Batch { files, ..Batch::new(&which.by, &groups, questions, options, progress)? };
    conclude(batch, progress)
}

/// Several tests of one fit, each with its label, as if a file of contrasts had asked for them.
pub fn test_many(
    model: &Model,
    questions: &[(String, Question)],
    share: bool,
    progress: &Progress,
) -> Result<Batch> {
    progress.stage("Comparing", questions.len());
    let mut results = Vec::new();
    for (label, question) in questions {
        let tested = model.test(question, &progress.silent());
        let mut result =
            tested.map_err(|error| located(error, &format!("cannot test '{label}': ")))?;
        result.summary.options.share = share;
        result.summary.options.check()?;
        results.push((vec![label.clone()], result));
        progress.advance(1)?;
    }
    let Some((_, first)) = results.first() else {
        misuse!([CONTRAST], "{CONTRAST} lists nothing to test; add at least one");
    };
    let (keys, files) = (vec!["contrast".into()], first.study.files.clone());
    conclude(Batch { keys, results, failures: Vec::new(), files }, progress)
}

/// Lets comparisons of genes borrow from each other, and passes on the warnings, those that are alike as one.
fn conclude(batch: Batch, progress: &Progress) -> Result<Batch> {
    progress.warn(&[batch.failure_lines(), batch.remarks(true)].concat());
    if batch.results[0].1.summary.options.usage { Ok(batch) } else { batch.borrow(progress) }
}

/// Reads the input once, and checks its samples: all together, or in each group of the columns `by`.
pub fn check_samples(
    (counts, samples, reading): (&Source, Option<&Source>, &ReadOptions),
    by: &[String],
    options: &QcOptions,
    progress: &Progress,
) -> Result<Qc> {
    let reading = ReadOptions { designs: vec![(&options.comparison()).into()], ..reading.clone() };
    if by.is_empty() {
        return qc(&read_study(counts, samples, &reading, progress)?, options, progress);
    }
    let input = Groups::read(counts, samples, &reading, by, progress)?;
    let groups = studies(&input, by, &[], progress)?;
    Ok(Qc { files: input.files().into(), ..qc_by(by, &groups, options, progress)? })
}

/// Each group as a study of its own.
fn studies(
    input: &Groups,
    by: &[String],
    orders: &[Order],
    progress: &Progress,
) -> Result<Vec<Group>> {
    let group = |(index, labels): (usize, &Vec<String>)| {
        let study = match input.study(index, &progress.silent()) {
            Ok(study) => Ok(study),
            Err(Error::TooFewSamples(reason)) => Err(reason),
            Err(error) => return Err(located(error, &format!("in '{}': ", labels.join(", ")))),
        };
        Ok(Group { labels: labels.clone(), study })
    };
    // Gathering all outcomes first makes the error that of the first group, on any thread count.
    let groups: Vec<_> = input.labels().par_iter().enumerate().map(group).collect();
    let mut groups: Vec<Group> = groups.into_iter().collect::<Result<_>>()?;
    arrange(&mut groups, by, orders)?;
    Ok(groups)
}

/// Checks the user's orders, and sorts the groups by the levels of each column in turn.
fn arrange(groups: &mut [Group], by: &[String], orders: &[Order]) -> Result<()> {
    let cells = |key: usize| Vec::from_iter(groups.iter().map(|own| own.labels[key].clone()));
    let columns = Vec::from_iter(by.iter().cloned().zip((0..).map(cells)));
    // A group that is too small to have a sheet is a level all the same.
    let labels = Sheet::new(vec![String::new(); groups.len()], columns.clone());
    let is_key = |order: &Order| labels.column(&order.column).is_ok();
    let (of_keys, others): (Vec<_>, Vec<_>) = orders.iter().cloned().partition(is_key);
    let sheets = groups.iter().flat_map(|group| &group.study).map(|study| &study.sheet);
    Order::check(&of_keys, &[&labels]).and(Order::check(&others, &Vec::from_iter(sheets)))?;
    for (key, (column, cells)) in columns.iter().enumerate().rev() {
        let order = Arrangement::new(column, cells, orders, None);
        let places = order.places();
        groups.sort_by_key(|group| places[&*group.labels[key]]);
    }
    Ok(())
}
