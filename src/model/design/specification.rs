//! The options that describe a model, joined into one formula.

use super::formula::{Formula, Kind, Term};
use crate::Result;
use crate::base::error::refuse;
use crate::base::option;
use crate::study::Sheet;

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

/// The formula, and the column that was given as the pair.
pub(super) fn parse(sheet: &Sheet, asked: Specification) -> Result<(Formula, Option<usize>)> {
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
