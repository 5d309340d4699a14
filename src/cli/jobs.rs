//! The jobs that read a study and analyse it, for the command line and for Python alike.

use std::sync::Arc;

use crate::analysis::batch::{Batch, Group, Questions, located, options_for};
use crate::analysis::options::{Options, Question};
use crate::analysis::qc::{Qc, QcOptions, qc, qc_by};
use crate::analysis::usage::{Usage, for_usage, usage};
use crate::base::error::misuse;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::io::{DesignColumns, Groups, ReadOptions, Source, contrasts, read_study};
use crate::study::{Arrangement, Order, Sheet, Study};
use crate::{Error, Model, Result};

/// Counts and their sheet, not yet read.
pub struct Input {
    /// The counts.
    pub counts: Source,
    /// The sample sheet.
    pub samples: Option<Source>,
    /// How to read them.
    pub reading: ReadOptions,
}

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

impl Input {
    /// The study.
    pub fn read(&self, progress: &Progress) -> Result<Study> {
        read_study(&self.counts, self.samples.as_ref(), &self.reading, progress)
    }

    /// The study, with any single cells summed within the levels of this column.
    pub fn read_by(mut self, condition: &str, progress: &Progress) -> Result<Study> {
        let condition = Some(condition.to_owned());
        self.reading.designs = vec![DesignColumns { condition, ..Default::default() }];
        self.read(progress)
    }

    /// The study, read as this comparison needs it.
    pub fn read_for(self, options: &Options, progress: &Progress) -> Result<Arc<Study>> {
        let study = self.prepared(options, vec![options.into()]).read(progress)?;
        Order::check(&options.order, &[&study.sheet])?;
        Ok(study.into())
    }

    /// Tells reading the designs that decide how single cells are summed, and any table of variability.
    fn prepared(mut self, options: &Options, designs: Vec<DesignColumns>) -> Self {
        let file = options.variability_file().map(|path| Source::Paths(vec![path.into()]));
        self.reading.variability = self.reading.variability.or(file);
        self.reading.designs = designs;
        self
    }

    /// Runs many comparisons in parallel. With `--share`, come here even for one, to be refused.
    pub fn compare_many(
        self,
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
        let mut designs = Vec::new();
        for request in &requests {
            let options = options_for(request, options)?;
            options.check()?;
            let mut design = DesignColumns::from(&options);
            design.covariates.extend(request.exclude.iter().map(|exclude| exclude.column.clone()));
            designs.push(design);
        }
        if requests.is_empty() {
            options.check()?;
            designs.push(options.into());
        }
        let Self { counts, samples, reading } = self.prepared(options, designs);
        let input = Groups::read(&counts, samples.as_ref(), &reading, &which.by, progress)?;
        let groups = studies(&input, &which.by, &options.order, progress)?;
        let files = [input.files(), which.contrasts.as_ref().map_or(&[], Source::paths)].concat();
        let questions =
            if which.each_target { Questions::EachTarget } else { Questions::Listed(&requests) };
        let batch = Batch::new(&which.by, &groups, questions, options, progress)?;
        conclude(Batch { files, ..batch }, progress)
    }

    /// Makes one test of usage, or many.
    pub fn usage(
        self,
        which: &BatchOptions,
        options: &Options,
        progress: &Progress,
    ) -> Result<Usage> {
        let turned = for_usage(options)?;
        if which.is_batch() {
            return Usage::new(self.compare_many(which, &turned, progress)?);
        }
        turned.check()?;
        usage(self.read_for(&turned, progress)?, options, progress)
    }

    /// Checks the samples: all together, or in each group of the columns `by`.
    pub fn qc(mut self, by: &[String], options: &QcOptions, progress: &Progress) -> Result<Qc> {
        self.reading.designs = vec![(&options.comparison()).into()];
        if by.is_empty() {
            return qc(&self.read(progress)?, options, progress);
        }
        let input = Groups::read(&self.counts, self.samples.as_ref(), &self.reading, by, progress)?;
        let groups = studies(&input, by, &[], progress)?;
        Ok(Qc { files: input.files().into(), ..qc_by(by, &groups, options, progress)? })
    }
}

impl From<&Options> for DesignColumns {
    fn from(options: &Options) -> Self {
        Self {
            pair: options.pair.clone(),
            condition: options.condition.clone(),
            formula: options.design.clone(),
            covariates: options.covariates.clone(),
            contrast: options.question.contrast.clone(),
            usage: options.usage,
            assume_independent: options.assume_independent,
        }
    }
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
    progress.warn(&batch.warnings());
    if batch.results[0].1.summary.options.usage { Ok(batch) } else { batch.borrow(progress) }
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
    let groups = parallel::map(input.labels().iter().enumerate(), group);
    let mut groups: Vec<Group> = groups.into_iter().collect::<Result<_>>()?;
    arrange(&mut groups, by, orders)?;
    Ok(groups)
}

/// Checks the user's orders, and sorts the groups by the levels of each column in turn.
fn arrange(groups: &mut [Group], by: &[String], orders: &[Order]) -> Result<()> {
    let cells = |key: usize| Vec::from_iter(groups.iter().map(|group| group.labels[key].clone()));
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
