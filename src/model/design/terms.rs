//! A formula's terms, bound to the values in the sample sheet.

use serde::{Deserialize, Serialize};

use super::curve::{Curve, Function};
use super::formula::{Formula, Kind, MOST_TERMS, Term};
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::{group, option, pick};
use crate::study::{Factor, Sheet};

/// What users said of the model.
#[derive(Clone, Copy, Debug, Default)]
pub struct Specification<'a> {
    /// The column that holds the groups to compare.
    pub condition: Option<&'a str>,
    /// Its level that the others are measured from.
    pub reference: Option<&'a str>,
    /// The column that names the individual.
    pub pair: Option<&'a str>,
    /// Columns to adjust for.
    pub covariates: &'a [String],
    /// A formula.
    pub design: Option<&'a str>,
}

/// The sheet columns that a model uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    /// The one that names the individual.
    pub subject: Option<String>,
    /// The other categories.
    pub factors: Vec<String>,
    /// Those taken as numbers.
    pub numbers: Vec<String>,
}

impl Roles {
    /// All of them.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.subject.iter().chain(&self.factors).chain(&self.numbers)
    }
}

/// The term that names the individuals.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subject {
    pub term: usize,
    /// Whether the formula has it as `(1|subject)`.
    pub is_random: bool,
}

/// A sheet column's values.
#[derive(Clone, Debug)]
pub(super) enum Values {
    Categories(Factor),
    /// One of the columns of a curve.
    Numbers(Vec<f64>, Curve),
}

impl Values {
    fn factor(&self) -> Option<&Factor> {
        if let Self::Categories(factor) = self { Some(factor) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    /// What contrasts and coefficients call it.
    pub name: String,
    /// The sheet column.
    pub column: String,
    /// What the formula calls it. The columns of a curve share this.
    pub label: String,
    pub values: Values,
    /// The level that others are measured from when a whole term is tested, if the user named one.
    pub reference: Option<usize>,
}

impl Variable {
    /// The reference, or else the first level.
    pub fn base(&self) -> usize {
        self.reference.unwrap_or(0)
    }
}

/// One column of the full dummy coding: a term, and a level for each of its factors.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub term: usize,
    pub levels: Vec<usize>,
}

/// What a contrast holds fixed about one variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Level(usize),
    /// The change for one unit of a number.
    Slope,
}

/// The model's variables and terms.
#[derive(Clone, Debug)]
pub struct Terms {
    pub(super) variables: Vec<Variable>,
    pub(super) terms: Vec<Term>,
    pub(super) subject: Option<Subject>,
    /// The variable that names the individuals, even where it is a plain term.
    pub(super) individual: Option<usize>,
    /// The sheet columns that it is made of.
    individual_columns: Vec<String>,
    pub(super) samples: usize,
}

impl Terms {
    /// The model that a formula, a pair, covariates and a condition describe together.
    pub fn new(sheet: &Sheet, asked: Specification, notes: &mut Notes) -> Result<Self> {
        let (formula, pair) = parse(sheet, asked)?;
        let (mut variables, mut expansions) = (Vec::new(), Vec::new());
        for (column, kind) in &formula.columns {
            let is_condition =
                asked.condition == Some(column) && !matches!(kind, Kind::Function(_));
            let first = variables.len();
            variables.extend(read(
                sheet,
                column,
                if is_condition { Kind::Categories } else { *kind },
                notes,
            )?);
            expansions.push(first..variables.len());
        }
        // A curve stands for the sum of its columns.
        let mut terms = Vec::new();
        for term in &formula.terms {
            let mut products = vec![Term::new()];
            for &column in term {
                let times = |product: &Term| {
                    let product = product.clone();
                    expansions[column]
                        .clone()
                        .map(move |variable| &product | &Term::from([variable]))
                };
                products = products.iter().flat_map(times).collect();
                if terms.len() + products.len() > MOST_TERMS {
                    refuse!("the design has more than the limit of {MOST_TERMS} terms");
                }
            }
            terms.extend(products);
        }
        let is_random = !formula.random.is_empty();
        let grouping = if is_random { formula.random } else { Vec::from_iter(pair) };
        let mut parts: Vec<_> = grouping.iter().map(|&column| expansions[column].start).collect();
        let is_plain = |variable: &usize| terms.iter().any(|term| term.contains(variable));
        // The column that no other term has stands for the individuals in figures.
        parts.sort_by_key(|variable| !is_plain(variable));
        let individual_columns = parts.iter().map(|&own| variables[own].column.clone()).collect();
        let individual = match parts[..] {
            [] | [_] => parts.pop(),
            _ => {
                variables.push(crossed(&pick(&variables, &parts)));
                Some(variables.len() - 1)
            }
        };
        // A plain term stays fixed, even if it is the pair.
        let subject = individual.filter(|variable| !is_plain(variable));
        let pair = pair.filter(|own| !grouping.contains(own)).map(|own| expansions[own].start);
        for term in pair.into_iter().chain(individual).map(|variable| Term::from([variable])) {
            if !terms.contains(&term) {
                terms.insert(0, term);
            }
        }
        terms.sort_by_key(Term::len);
        let subject = subject.map(|_| Subject { term: 0, is_random });
        let samples = sheet.samples().len();
        let mut terms = Self { variables, terms, subject, individual, individual_columns, samples };
        terms.set_reference(asked)?;
        Ok(terms)
    }

    /// Makes the reference the level that the condition's other levels are measured from.
    pub fn set_reference(&mut self, asked: Specification) -> Result<()> {
        let (Some(condition), Some(reference)) = (asked.condition, asked.reference) else {
            return Ok(());
        };
        let index = self.variable(condition)?;
        let variable = &mut self.variables[index];
        if let Values::Categories(factor) = &variable.values {
            variable.reference = Some(factor.level(reference, option::REFERENCE)?);
        }
        Ok(())
    }

    /// The model as a formula, with the subjects as a fit treats them.
    pub fn formula_with(&self, subjects: Option<super::SubjectEffect>) -> String {
        let name = |term: usize| match subjects
            .filter(|_| self.subject.is_some_and(|own| own.term == term))
        {
            Some(super::SubjectEffect::Unused) => None,
            Some(effect) if effect.is_random() => Some(format!("(1|{})", self.term_name(term))),
            _ => Some(self.term_name(term)),
        };
        let names: Vec<_> = (0..self.terms.len()).filter_map(name).collect();
        format!("~ {}", pick(&names, &group(&names).0).join(" + "))
    }

    /// The model as a formula.
    pub fn formula(&self) -> String {
        let is_random = self.subject.is_some_and(|subject| subject.is_random);
        self.formula_with(is_random.then_some(super::SubjectEffect::RandomAsAsked))
    }

    /// The sheet columns in the model.
    pub fn roles(&self) -> Roles {
        let subject = self.subject.and(self.individual_columns.last().cloned());
        let mut roles = Roles { subject, ..Roles::default() };
        for &variable in self.terms.iter().flatten() {
            let column = &self.variables[variable].column;
            if roles.columns().all(|own| own != column) {
                let list = if self.factor(variable).is_some() {
                    &mut roles.factors
                } else {
                    &mut roles.numbers
                };
                list.push(column.clone());
            }
        }
        for column in &self.individual_columns {
            if roles.columns().all(|own| own != column) {
                roles.factors.push(column.clone());
            }
        }
        roles
    }

    /// How the model bends a column that it takes as a number.
    pub fn curve(&self, column: &str) -> Option<&Curve> {
        self.variables.iter().find_map(|variable| match &variable.values {
            Values::Numbers(_, curve) if variable.column == column => Some(curve),
            _ => None,
        })
    }

    /// The same had every sample the value `place` of a number, and `sample`'s levels of the `held` factors.
    pub fn set_to(&self, column: &str, place: f64, sample: usize, held: &[String]) -> Self {
        let (mut terms, mut part) = (self.clone(), 0);
        for (index, variable) in terms.variables.iter_mut().enumerate() {
            part = if index > 0 && self.variables[index - 1].label == variable.label {
                part + 1
            } else {
                0
            };
            match &mut variable.values {
                Values::Numbers(numbers, curve) if variable.column == column => {
                    numbers.fill(curve.at(place)[part])
                }
                Values::Categories(factor) if held.contains(&variable.column) => {
                    factor.codes = vec![factor.codes[sample]; self.samples];
                }
                _ => {}
            }
        }
        terms
    }

    /// The same terms over some of the samples. Levels and curves keep their meaning.
    pub(super) fn select(&self, samples: &[usize]) -> Self {
        let mut terms = Self { samples: samples.len(), ..self.clone() };
        for variable in &mut terms.variables {
            match &mut variable.values {
                Values::Categories(factor) => factor.codes = pick(&factor.codes, samples),
                Values::Numbers(numbers, _) => *numbers = pick(numbers, samples),
            }
        }
        terms
    }

    /// Each sample's group: its levels of the factors that do not name subjects, as one number.
    pub fn groups(&self) -> Vec<usize> {
        let is_grouping =
            |factor: &&Factor| 4 * group(&factor.codes).0.len() <= self.samples.max(8);
        let others = (0..self.variables.len()).filter(|&variable| {
            self.uses(variable) && self.subject.and(self.individual) != Some(variable)
        });
        let factors: Vec<_> =
            others.filter_map(|variable| self.factor(variable)).filter(is_grouping).collect();
        group(
            (0..self.samples)
                .map(|sample| Vec::from_iter(factors.iter().map(|own| own.codes[sample]))),
        )
        .1
    }

    pub(super) fn uses(&self, variable: usize) -> bool {
        self.terms.iter().any(|term| term.contains(&variable))
    }

    pub(super) fn variable(&self, name: &str) -> Result<usize> {
        let named = self.variables.iter().position(|variable| variable.name == name);
        match named.filter(|&index| self.uses(index)) {
            Some(index) => Ok(index),
            None => refuse!("'{name}' is not in the design {}", self.formula()),
        }
    }

    pub(super) fn factor(&self, variable: usize) -> Option<&Factor> {
        self.variables[variable].values.factor()
    }

    /// The cell of `term` that a sample falls in, and its value there, had it these `settings`.
    pub(super) fn cell(
        &self,
        term: usize,
        sample: usize,
        settings: &[(usize, Setting)],
    ) -> (Cell, f64) {
        let mut cell = Cell { term, levels: Vec::new() };
        let flat = |&(variable, setting): &_| {
            setting == Setting::Slope && !self.terms[term].contains(&variable)
        };
        let mut value = if settings.iter().any(flat) { 0.0 } else { 1.0 };
        for &variable in &self.terms[term] {
            let setting =
                settings.iter().find(|(own, _)| *own == variable).map(|(_, setting)| *setting);
            match (&self.variables[variable].values, setting) {
                (_, Some(Setting::Level(level))) => cell.levels.push(level),
                (_, Some(Setting::Slope)) => {}
                (Values::Categories(factor), None) => cell.levels.push(factor.codes[sample]),
                (Values::Numbers(numbers, _), None) => value *= numbers[sample],
            }
        }
        (cell, value)
    }

    /// Each of a cell's variables with its setting.
    pub(super) fn settings(&self, cell: &Cell) -> Vec<(usize, Setting)> {
        let mut levels = cell.levels.iter();
        let mut setting = |variable| match self.factor(variable).and_then(|_| levels.next()) {
            Some(&level) => Setting::Level(level),
            None => Setting::Slope,
        };
        self.terms[cell.term].iter().map(|&variable| (variable, setting(variable))).collect()
    }

    pub(super) fn term_name(&self, term: usize) -> String {
        let names: Vec<_> =
            self.terms[term].iter().map(|&variable| &*self.variables[variable].label).collect();
        names.join(":")
    }

    pub(super) fn cell_name(&self, cell: &Cell) -> String {
        let names: Vec<_> =
            self.settings(cell).iter().map(|&setting| self.setting_name(setting)).collect();
        names.join(":")
    }

    pub(super) fn setting_name(&self, (variable, setting): (usize, Setting)) -> String {
        let name = &self.variables[variable].name;
        match (self.factor(variable), setting) {
            (Some(factor), Setting::Level(level)) => format!("{name}[{}]", factor.levels[level]),
            _ => name.clone(),
        }
    }

    /// A level alone, or the name of a number.
    pub(super) fn level_name(&self, variable: usize, setting: Setting) -> &str {
        match (self.factor(variable), setting) {
            (Some(factor), Setting::Level(level)) => &factor.levels[level],
            _ => &self.variables[variable].name,
        }
    }

    /// Whether the effect of `name` is allowed to depend on another variable.
    pub fn interacts(&self, name: &str) -> bool {
        self.variable(name).is_ok_and(|index| {
            self.terms.iter().any(|term| term.len() > 1 && term.contains(&index))
        })
    }
}

/// The formula, and the column that was given as the pair.
fn parse(sheet: &Sheet, asked: Specification) -> Result<(Formula, Option<usize>)> {
    let mut formula = Formula::default();
    // The subjects come first, as in the formula that the digest shows.
    let pair = asked.pair.map(|pair| formula.column(pair, Kind::Categories)).transpose()?;
    for covariate in asked.covariates {
        if covariate.ends_with(')') && !sheet.names().any(|name| name == covariate) {
            formula.add(option::COVARIATES, covariate)?;
        } else {
            formula.add_column(covariate, Kind::Inferred)?;
        }
    }
    if let Some(condition) = asked.condition {
        if formula.columns.iter().any(|(name, _)| name == condition) {
            refuse!("'{condition}' is the condition, so it cannot also be the pair or a covariate");
        }
        if asked.design.is_none() {
            formula.add_column(condition, Kind::Categories)?;
        }
    }
    if let Some(design) = asked.design {
        formula.add(option::DESIGN, design)?;
    }
    let random = Term::from_iter(formula.random.iter().copied());
    if !random.is_empty() && formula.terms.iter().any(|term| term.is_superset(&random)) {
        let names: Vec<_> = random.iter().map(|&column| &*formula.columns[column].0).collect();
        refuse!(
            "the design has '{}' both as a random effect and as a plain term; keep one",
            names.join(":")
        );
    }
    Ok((formula, pair))
}

/// The combinations of several factors' levels, as one factor.
fn crossed(parts: &[Variable]) -> Variable {
    let factors: Vec<_> = parts.iter().filter_map(|part| part.values.factor()).collect();
    let key =
        |sample: usize| Vec::from_iter(factors.iter().map(|own| &*own.levels[own.codes[sample]]));
    let (firsts, codes) = group((0..factors[0].codes.len()).map(key));
    let levels = firsts.into_iter().map(|sample| key(sample).join(":")).collect();
    let label = Vec::from_iter(parts.iter().map(|part| &*part.label)).join(":");
    Variable {
        name: label.clone(),
        column: parts[parts.len() - 1].column.clone(),
        label,
        values: Values::Categories(Factor { levels, codes }),
        reference: None,
    }
}

/// One variable, or one for each column of a curve.
fn read(sheet: &Sheet, column: &str, kind: Kind, notes: &mut Notes) -> Result<Vec<Variable>> {
    let function = if let Kind::Function(function) = kind { Some(function) } else { None };
    let label = function.map_or(column.to_owned(), |function| function.label(column));
    let variable = |name, values| Variable {
        name,
        column: column.to_owned(),
        label: label.clone(),
        values,
        reference: None,
    };
    if kind == Kind::Categories || kind == Kind::Inferred && is_categories(sheet, column, notes)? {
        return Ok(vec![variable(label.clone(), Values::Categories(sheet.factor(column)?))]);
    }
    let numbers = sheet.numbers(column)?;
    if let Some(Function::Log { name, offset }) = function
        && let Some(sample) = numbers
            .iter()
            .position(|number| !(number + offset).is_normal() || number + offset < 0.0)
    {
        refuse!(
            "{label} cannot be taken for '{}', whose {column} is {}; add a small amount first, as in {name}({column} + 1)",
            sheet.samples()[sample],
            numbers[sample]
        );
    }
    let curve = Curve::new(function, column, &numbers)?;
    let rows: Vec<_> = numbers.iter().map(|&number| curve.at(number)).collect();
    let values =
        |index: usize| Values::Numbers(rows.iter().map(|row| row[index]).collect(), curve.clone());
    Ok(curve
        .names(column)
        .into_iter()
        .enumerate()
        .map(|(index, name)| variable(name, values(index)))
        .collect())
}

/// Whether a column of unstated kind holds categories. Where its cells are numbers, a note says so.
pub(crate) fn is_categories(sheet: &Sheet, name: &str, notes: &mut Notes) -> Result<bool> {
    let factor = sheet.factor(name)?;
    let Ok(numbers) = sheet.numbers(name) else {
        let words: Vec<_> =
            factor.levels.iter().filter(|level| !level.parse().is_ok_and(f64::is_finite)).collect();
        if 4 * words.len() < factor.levels.len() {
            refuse!(
                "column '{name}' holds numbers, except for {}; correct that, or write factor({name}) for categories",
                quoted(words)
            );
        }
        return Ok(true);
    };
    let mut sizes = vec![0; factor.levels.len()];
    factor.codes.iter().for_each(|&code| sizes[code] += 1);
    let is_coded = match sheet.unit(name) {
        // Times such as `0h` and `24h` are the levels of an experiment where each is replicated.
        Some(_) => sizes.iter().all(|&size| size > 1),
        None => are_codes(&numbers, &sizes),
    };
    notes.state(match is_coded {
        true => format!(
            "'{name}' was taken as {} categories; write number({name}) for a trend.",
            sizes.len()
        ),
        false => format!("'{name}' was taken as a number; write factor({name}) for categories."),
    });
    Ok(is_coded)
}

/// Batches and subjects are often numbered, and a straight line through such codes means nothing.
///
/// Codes are whole and repeat. Where samples were lost some stand alone, but the others still count up
/// from the start, or come in groups of one size.
fn are_codes(numbers: &[f64], sizes: &[usize]) -> bool {
    let alone = sizes.iter().filter(|&&size| size == 1).count();
    let largest = sizes.iter().max();
    let counts_up = numbers.iter().all(|number| (0.0..=sizes.len() as f64).contains(number));
    let is_even = 2 * sizes.iter().filter(|&size| Some(size) == largest).count() >= sizes.len();
    numbers.iter().all(|number| number.fract() == 0.0)
        && (alone == 0 || 2 * alone < numbers.len() && (counts_up || is_even))
}
