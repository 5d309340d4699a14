//! The part that each sheet column plays in plots, which follows the design.

use std::collections::HashMap;
use std::sync::Arc;

use super::groups::{SamplePlots, in_order};
use super::levels::Scheme;
use crate::Comparison;
use crate::base::{group, pick};
use crate::model::design::{Roles, Terms};
use crate::model::transform::{Adjustment, Effect};
use crate::present::distinct;
use crate::study::{Factor, Sheet};

/// The columns that these comparisons use, and those of them that their questions are about.
pub(super) fn asked(results: &[&Comparison]) -> (Roles, Vec<String>) {
    let (mut all, mut all_tested) = (Roles::default(), Vec::new());
    for Comparison { summary, study, .. } in results {
        let (recorded, options) = (&summary.comparison, &summary.options);
        let (mut roles, mut tested) = (recorded.columns.clone(), recorded.tested_columns.clone());
        // Results stored by version 0.1.0 do not list their columns.
        if tested.is_empty() {
            let terms = Terms::new(&study.sheet, options.specification(), &mut Default::default());
            roles = terms.map(|terms| terms.roles()).unwrap_or_default();
            let is_asked = |column: &&String| {
                options.condition.as_ref() == Some(column)
                    || recorded.contrast.iter().any(|text| text.contains(*column))
            };
            tested = roles.columns().filter(is_asked).cloned().collect();
        }
        all.subject = all.subject.or(roles.subject).or(options.pair.clone());
        all.factors.extend(roles.factors);
        all.numbers.extend(roles.numbers);
        all_tested.extend(tested);
    }
    for columns in [&mut all.factors, &mut all.numbers, &mut all_tested] {
        *columns = distinct(columns);
    }
    (all, all_tested)
}

/// The sheet columns that name the individuals: one, or the two of `(1|a:b)`.
pub(super) fn subject_columns<'a>(sheet: &Sheet, name: &'a str) -> Vec<&'a str> {
    if sheet.column(name).is_ok() { vec![name] } else { name.split(':').collect() }
}

pub(super) fn subjects(sheet: &Sheet, name: &str) -> Option<Factor> {
    let columns = subject_columns(sheet, name).into_iter().map(|column| sheet.column(column).ok());
    let columns: Vec<_> = columns.collect::<Option<_>>()?;
    let label =
        |sample: usize| Vec::from_iter(columns.iter().map(|cells| &*cells[sample])).join(":");
    let labels = Vec::from_iter((0..sheet.samples().len()).map(label));
    let mut levels = distinct(&labels);
    levels.sort_unstable();
    let codes = labels.iter().map(|label| levels.partition_point(|level| level < label)).collect();
    Some(Factor { levels, codes })
}

/// Is the question asked within individuals? If not, their differences are its noise, and must show.
fn is_within_subjects(result: &Comparison, name: &str) -> bool {
    let (sheet, groups) = (&result.study.sheet, &result.summary.samples.groups);
    let Some(subjects) = subjects(sheet, name) else { return false };
    let subject: HashMap<_, _> = sheet.samples().iter().zip(subjects.codes).collect();
    let mut seen = HashMap::new();
    let mut members =
        groups.iter().flat_map(|(name, members)| members.iter().map(move |sample| (name, sample)));
    groups.len() < 2
        || members.any(|(name, sample)| *seen.entry(subject.get(sample)).or_insert(name) != name)
}

impl<'a> SamplePlots<'a> {
    /// Follows the designs of these results, as far as every sample of the sheet has their columns.
    ///
    /// `by` is the sheet's column of the groups that were compared apart.
    pub(crate) fn following(
        sheet: &'a Sheet,
        results: &[&Comparison],
        by: Option<&str>,
        scheme: Arc<Scheme>,
    ) -> Self {
        let (roles, mut tested) = asked(results);
        tested.extend(by.map(str::to_owned));
        let questions = results.iter().map(|result| &result.summary.comparison);
        let compared = questions.flat_map(|asked| [&asked.reference, &asked.target]).flatten();
        let compared = Vec::from_iter(compared.map(String::as_str));
        let mut plots = Self::plain(sheet, scheme);
        for column in &tested {
            if !roles.numbers.contains(column) {
                let levels = plots.scheme.levels(sheet, column).ok();
                plots.factors.extend(levels.map(|levels| levels.focused(&compared)));
            } else if plots.number.is_none() {
                plots.number = sheet.numbers(column).ok().map(|values| (column.clone(), values));
            }
        }
        let declared =
            roles.subject.clone().and_then(|name| Some((name.clone(), subjects(sheet, &name)?)));
        let mut untested = roles.factors.iter().filter(|column| !tested.contains(column));
        let block = || untested.find_map(|column| Some((column.clone(), plots.as_blocks(column)?)));
        (plots.pair, plots.subjects) = declared.or_else(block).unzip();
        let is_new = |column: &&String| {
            sheet.column(column).is_ok() && plots.columns().all(|known| known != *column)
        };
        let others = roles.factors.iter().chain(&roles.numbers).filter(is_new);
        plots.covariates =
            others.map(|column| (column.clone(), roles.numbers.contains(column))).collect();
        plots.has_paired_question = plots.pair.as_ref().is_some_and(|name| {
            roles.subject.is_none() || results.iter().all(|result| is_within_subjects(result, name))
        });
        plots
    }

    /// A column as the individuals, if each of its levels has at most one sample of each group and time.
    fn as_blocks(&self, column: &str) -> Option<Factor> {
        let factor = self.sheet.factor(column).ok()?;
        let visit = |sample: usize| {
            let levels = self.factors.iter().map(|levels| levels.factor.codes[sample]);
            let number = self.number.as_ref().map(|(_, values)| values[sample].to_bits());
            (factor.codes[sample], Vec::from_iter(levels), number)
        };
        let samples = factor.codes.len();
        (group((0..samples).map(visit)).0.len() == samples).then_some(factor)
    }

    /// The samples that plots of genes show, in the sheet's order.
    pub(crate) fn plotted(&self) -> Vec<usize> {
        let mut samples = in_order(&self.compared(&self.factors));
        samples.sort_unstable();
        samples
    }

    /// What takes the subjects and covariates out of a gene's values, and the names of those columns.
    pub(super) fn adjustment(&self) -> (Adjustment, Vec<String>) {
        let samples = self.plotted();
        let columns =
            self.factors.iter().filter_map(|levels| self.sheet.column(&levels.column).ok());
        let columns = Vec::from_iter(columns);
        let cell = |sample: usize| Vec::from_iter(columns.iter().map(|cells| &cells[sample]));
        let cells = Effect::factor(samples.iter().copied().map(cell));
        let slope = self.number.iter().map(|(_, values)| Effect::slope(&pick(values, &samples)));
        let subjects =
            self.pair.as_ref().zip(self.subjects.as_ref().filter(|_| self.has_paired_question));
        let covariate = |(column, is_number): &(String, bool)| {
            let effect = match is_number {
                true => Effect::slope(&pick(&self.sheet.numbers(column).ok()?, &samples)),
                false => Effect::factor(pick(self.sheet.column(column).ok()?, &samples)),
            };
            Some((effect, column.clone()))
        };
        let subjects = subjects
            .map(|(name, factor)| (Effect::factor(pick(&factor.codes, &samples)), name.clone()));
        let (removed, names) =
            subjects.into_iter().chain(self.covariates.iter().filter_map(covariate)).unzip();
        let kept = [cells].into_iter().chain(slope).collect();
        (Adjustment { samples, kept, removed }, names)
    }
}
