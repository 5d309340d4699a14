//! From the rows of a contrasts file to the samples and the options of each comparison.

use super::r_formula::translate;
use crate::analysis::options::Options;
use crate::base::error::{misuse, refuse};
use crate::base::option;
use crate::study::contrasts::{Exclusion, Request, Test};
use crate::study::{Arrangement, Factor, Sheet};
use crate::{Error, Result};

/// One comparison, as it is made in every group.
#[derive(Default)]
pub struct Plan {
    /// Its value in the column `contrast`, where several are made.
    pub label: Option<String>,
    pub options: Options,
    /// With the values spelt as the sheet has them.
    pub exclude: Option<Exclusion>,
    pub notes: Vec<String>,
    doubt: Option<String>,
}

/// The options that all comparisons share, with one request's model and question.
pub fn options_for(request: &Request, shared: &Options) -> Result<Options> {
    let question = &shared.question;
    if shared.condition.is_some()
        || question.reference.is_some()
        || question.target.is_some()
        || !question.contrast.is_empty()
    {
        misuse!(
            [CONTRASTS, CONDITION, REFERENCE, TARGET, CONTRAST],
            "{CONTRASTS} takes the place of {CONDITION}, {REFERENCE}, {TARGET} and {CONTRAST}; leave those out"
        );
    }
    let mut options = shared.clone();
    match request.test.clone() {
        Test::Levels { variable, reference, target } => {
            options.condition = Some(variable);
            options.question.reference = Some(reference);
            options.question.target = Some(target);
        }
        Test::Coefficients(expression) => options.question.contrast = vec![expression],
        Test::Contrast { parts, variable, reference } => {
            options.condition = variable;
            options.question.reference = reference;
            options.question.contrast = parts;
        }
    }
    let blocks = request.blocking.iter().filter(|&name| shared.pair.as_ref() != Some(name));
    options.covariates.extend(blocks.map(|name| format!("factor(`{name}`)")));
    options.design = request.formula.clone().or(request.design.clone()).or(options.design);
    Ok(options)
}

impl Plan {
    /// The comparison that `options` describe by themselves.
    pub fn plain(options: &Options) -> Self {
        Self { options: options.clone(), ..Self::default() }
    }

    /// Every level of the condition that any group has, against the reference.
    pub fn each_target(options: &Options, sheets: &[&Sheet]) -> Result<Vec<Self>> {
        let question = &options.question;
        let (Some(condition), Some(reference), None, []) =
            (&options.condition, &question.reference, &question.target, &question.contrast[..])
        else {
            misuse!(
                [EACH_TARGET, CONDITION, REFERENCE, TARGET, CONTRAST],
                "{EACH_TARGET} compares every level of {CONDITION} with {REFERENCE}; give those two, \
                 and neither {TARGET} nor {CONTRAST}"
            );
        };
        let columns = sheets.iter().map(|sheet| sheet.column(condition));
        let cells = columns.collect::<Result<Vec<_>>>()?.concat();
        let levels = Arrangement::new(condition, cells, &options.order, None).levels;
        let mut factor = Factor { levels, codes: Vec::new() };
        factor.levels.remove(factor.level(reference, option::REFERENCE)?);
        if factor.levels.is_empty() {
            refuse!(
                "every sample has the {condition} '{reference}', so there is nothing to compare"
            );
        }
        let plan = |target: String| {
            let mut plan = Self { label: Some(target.clone()), ..Self::plain(options) };
            plan.options.question.target = Some(target);
            plan
        };
        Ok(factor.levels.into_iter().map(plan).collect())
    }

    /// Reads a request against the sheets of all groups at once, so that it means the same in each.
    pub fn new(request: &Request, shared: &Options, sheets: &[&Sheet]) -> Result<Self> {
        let mut plan = Self::plain(&options_for(request, shared)?);
        plan.label = Some(request.id.clone());
        if sheets.is_empty() {
            return Ok(plan);
        }
        if let Some(Exclusion { column, values }) = &request.exclude {
            let all =
                sheets.iter().map(|sheet| cells(sheet, column)).collect::<Result<Vec<_>>>()?;
            let factor = categories(all.concat());
            let spelt =
                |value: &String| Ok(factor.levels[factor.level(value, option::CONTRASTS)?].clone());
            let values = values.iter().map(spelt).collect::<Result<_>>()?;
            plan.exclude = Some(Exclusion { column: column.clone(), values });
        }
        let kept = sheets.iter().map(|sheet| Ok(sheet.select(&plan.kept(sheet)?)));
        let kept: Vec<_> = kept.collect::<Result<_>>()?;
        if kept.iter().all(|sheet| sheet.samples().is_empty()) {
            refuse!("exclude_samples_values leaves no sample; exclude fewer");
        }
        let Some(formula) = &request.formula else { return Ok(plan) };
        let options = &mut plan.options;
        let is_categories = |name| [&options.condition, &options.pair].contains(&&Some(name));
        let column = |name: &str| {
            let own: Vec<_> = kept.iter().filter_map(|sheet| sheet.column(name).ok()).collect();
            let is_settled = is_categories(name.into()) || request.blocking.contains(&name.into());
            (!own.is_empty() && !is_settled).then(|| categories(own.concat()))
        };
        let translation = translate(formula, &options.question.contrast.concat(), column)?;
        options.design = Some(translation.formula);
        options.question.contrast.fill(translation.contrast);
        let note = |name| {
            format!("'{name}' was taken as a number, as in R; write factor({name}) for categories.")
        };
        plan.notes = translation.slopes.iter().map(note).collect();
        Ok(Self { doubt: translation.doubt, ..plan })
    }

    /// The samples of a group that take part.
    pub fn kept(&self, sheet: &Sheet) -> Result<Vec<usize>> {
        let all = 0..sheet.samples().len();
        let Some(Exclusion { column, values }) = &self.exclude else { return Ok(all.collect()) };
        let cells = cells(sheet, column)?;
        Ok(all.filter(|&sample| !values.contains(&cells[sample])).collect())
    }

    /// Do the two differ in nothing but their question?
    pub fn has_design_of(&self, other: &Self) -> bool {
        let design = |plan: &Self| Options { question: Default::default(), ..plan.options.clone() };
        self.exclude == other.exclude && design(self) == design(other)
    }

    /// Adds the cause to the refusal of a contrast that lacks its base level.
    pub fn explain(&self, error: Error) -> Error {
        match (error, &self.doubt) {
            (Error::Input(message), Some(doubt)) if message.options == [option::CONTRAST] => {
                Error::Input(message.after(format!("{doubt}, and without that level ")))
            }
            (error, _) => error,
        }
    }
}

/// A column of marks may well have empty cells.
fn cells(sheet: &Sheet, column: &str) -> Result<Vec<String>> {
    match sheet.to_table().text(column) {
        Some(cells) => Ok(cells.iter().map(String::from).collect()),
        None => sheet.column(column).map(<[_]>::to_vec),
    }
}

/// The levels of some cells, to look names up in.
fn categories(mut levels: Vec<String>) -> Factor {
    levels.sort_unstable();
    levels.dedup();
    Factor { levels, codes: Vec::new() }
}
