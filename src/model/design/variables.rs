//! Sheet columns, read as categories, numbers or curves.

use super::curve::{Curve, Function};
use super::formula::Kind;
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::group;
use crate::base::notes::Notes;
use crate::study::{Arrangement, Factor, Sheet};

/// A sheet column's values.
#[derive(Clone, Debug)]
pub(super) enum Values {
    Categories(Factor),
    /// One of the columns of a curve.
    Numbers(Vec<f64>, Curve),
}

impl Values {
    pub fn factor(&self) -> Option<&Factor> {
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
    first: usize,
}

impl Variable {
    /// The reference, or else the first level.
    pub fn base(&self) -> usize {
        self.reference.unwrap_or(self.first)
    }
}

/// The lowest of levels that differ only in their numbers, or else the first in the alphabet.
fn first_level(Factor { levels, .. }: &Factor) -> usize {
    let order = Arrangement::new("", levels, &[], None);
    levels.iter().position(|level| order.is_series && *level == order.levels[0]).unwrap_or(0)
}

/// The combinations of several factors' levels, as one factor.
pub(super) fn crossed(parts: &[Variable]) -> Variable {
    let factors: Vec<_> = parts.iter().filter_map(|part| part.values.factor()).collect();
    let key = |sample: usize| {
        Vec::from_iter(factors.iter().map(|factor| &*factor.levels[factor.codes[sample]]))
    };
    let (firsts, codes) = group((0..factors[0].codes.len()).map(key));
    let levels = firsts.into_iter().map(|sample| key(sample).join(":")).collect();
    let label = Vec::from_iter(parts.iter().map(|part| &*part.label)).join(":");
    Variable {
        name: label.clone(),
        column: parts[parts.len() - 1].column.clone(),
        label,
        values: Values::Categories(Factor { levels, codes }),
        reference: None,
        first: 0,
    }
}

/// One variable, or one for each column of a curve.
pub(super) fn read(
    sheet: &Sheet,
    column: &str,
    kind: Kind,
    notes: &mut Notes,
) -> Result<Vec<Variable>> {
    let function = if let Kind::Function(function) = kind { Some(function) } else { None };
    let label = function.map_or(column.to_owned(), |function| function.label(column));
    let variable = |name, values: Values| Variable {
        name,
        first: values.factor().map_or(0, first_level),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn is_read_as_categories(cells: &str) -> Result<bool> {
        let cells: Vec<_> = cells.split(' ').map(String::from).collect();
        let samples = (0..cells.len()).map(|sample| sample.to_string()).collect();
        is_categories(&Sheet::new(samples, vec![("x".into(), cells)]), "x", &mut Notes::default())
    }

    #[test]
    fn codes_are_categories_although_a_sample_is_missing() {
        for cells in
            ["1 1 2 2 3 3 4", "101 101 205 205 310 310 417", "1 1 1 1 2 2 3", "0h 0h 6h 6h"]
        {
            assert!(is_read_as_categories(cells).unwrap(), "{cells}");
        }
    }

    #[test]
    fn measurements_are_numbers_although_some_repeat() {
        for cells in ["31 45 52 28 60 39 45", "35% 50% 62% 41% 35%", "0.5 0.5 1.5 1.5"] {
            assert!(!is_read_as_categories(cells).unwrap(), "{cells}");
        }
    }

    #[test]
    fn a_word_among_numbers_is_refused() {
        let error = is_read_as_categories("31 45 52 28 sixty").unwrap_err();
        assert!(error.to_string().contains("'sixty'"));
    }
}
