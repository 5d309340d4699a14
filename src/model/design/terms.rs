//! A formula's terms, bound to the values in the sample sheet.

use serde::{Deserialize, Serialize};

use super::SubjectEffect;
use super::curve::Curve;
use super::formula::{Kind, MOST_TERMS, Term};
use super::specification::{Specification, parse};
use super::variables::{Values, Variable, crossed, read};
use crate::Result;
use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::base::{group, option, pick};
use crate::study::{Factor, Sheet};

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
            let kind = if is_condition { Kind::Categories } else { *kind };
            let first = variables.len();
            variables.extend(read(sheet, column, kind, notes)?);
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
        let individual_columns = parts.iter().map(|&part| variables[part].column.clone()).collect();
        let individual = match parts[..] {
            [] | [_] => parts.pop(),
            _ => {
                variables.push(crossed(&pick(&variables, &parts)));
                Some(variables.len() - 1)
            }
        };
        // A plain term stays fixed, even if it is the pair.
        let subject = individual.filter(|variable| !is_plain(variable));
        let pair = pair.filter(|pair| !grouping.contains(pair)).map(|pair| expansions[pair].start);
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
    pub fn formula_with(&self, subjects: Option<SubjectEffect>) -> String {
        let name = |term: usize| match subjects
            .filter(|_| self.subject.is_some_and(|subject| subject.term == term))
        {
            Some(SubjectEffect::Unused) => None,
            Some(effect) if effect.is_random() => Some(format!("(1|{})", self.term_name(term))),
            _ => Some(self.term_name(term)),
        };
        let names: Vec<_> = (0..self.terms.len()).filter_map(name).collect();
        format!("~ {}", pick(&names, &group(&names).0).join(" + "))
    }

    /// The model as a formula.
    pub fn formula(&self) -> String {
        let is_random = self.subject.is_some_and(|subject| subject.is_random);
        self.formula_with(is_random.then_some(SubjectEffect::RandomAsAsked))
    }

    /// The sheet columns in the model.
    pub fn roles(&self) -> Roles {
        let subject = self.subject.and(self.individual_columns.last().cloned());
        let mut roles = Roles { subject, ..Roles::default() };
        let in_terms =
            self.terms.iter().flatten().map(|&variable| {
                (&self.variables[variable].column, self.factor(variable).is_some())
            });
        let of_individuals = self.individual_columns.iter().map(|column| (column, true));
        for (column, is_factor) in in_terms.chain(of_individuals) {
            if roles.columns().all(|listed| listed != column) {
                let list = if is_factor { &mut roles.factors } else { &mut roles.numbers };
                list.push(column.clone());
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
                .map(|sample| Vec::from_iter(factors.iter().map(|factor| factor.codes[sample]))),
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

    /// Whether the effect of `name` is allowed to depend on another variable.
    pub fn interacts(&self, name: &str) -> bool {
        self.variable(name).is_ok_and(|index| {
            self.terms.iter().any(|term| term.len() > 1 && term.contains(&index))
        })
    }
}
