//! What to test, written in levels rather than coefficients.
//!
//! `diet[fat]` stands for the model's mean log expression had every sample been on that diet, and
//! `diet[fat]:sex[male]` for the same with both set. A number's name stands for its slope.

use std::collections::{BTreeMap, BTreeSet};

use super::Terms;
use super::cells::{Cell, Setting};
use super::formula::{self, Kind, Term};
use super::scanner::Scanner;
use super::variables::Values;
use crate::Result;
use crate::base::error::{quoted, refuse, too_few};
use crate::base::option;

const MOST_PARTS: usize = 10_000;
const MOST_ROWS: usize = 500;
const ROUNDING: f64 = 1e-9;

/// A weighted sum of means, each given by the settings that it holds fixed.
pub(super) type Sum = BTreeMap<Vec<(usize, Setting)>, f64>;

/// One or more differences that are all zero for an unchanged gene.
#[derive(Clone, Debug)]
pub struct Contrast {
    /// Each difference as users would write it.
    pub labels: Vec<String>,
    /// The sets of samples that are compared, with their names.
    pub groups: Vec<(String, Vec<usize>)>,
    /// Where a whole term is tested with no reference, the levels that only its signs are measured from.
    pub assumed_bases: Vec<String>,
    /// Each difference as weights on the cells of the model's terms.
    pub(super) rows: Vec<BTreeMap<Cell, f64>>,
    pub(super) sums: Vec<Sum>,
}

impl Contrast {
    /// One level of a factor against another.
    pub fn between(terms: &Terms, factor: &str, reference: usize, target: usize) -> Result<Self> {
        Self::new(terms, vec![difference(terms, terms.variable(factor)?, reference, target)])
    }

    /// The joint test of expressions, each a difference or the name of a term.
    pub fn parse(terms: &Terms, texts: &[String]) -> Result<Self> {
        let (mut rows, mut unreferenced) = (Vec::new(), Vec::new());
        for text in &Vec::from_iter(texts.iter().flat_map(|text| expand_curves(terms, text))) {
            let names =
                text.split(':').map(|name| terms.variable(name.trim().trim_matches('`')).ok());
            if let Some(term) = names.collect::<Option<Term>>() {
                rows.extend(whole_term(terms, &term)?);
                for variable in term {
                    let is_open = terms.variables[variable].reference.is_none();
                    if is_open
                        && terms.factor(variable).is_some()
                        && !unreferenced.contains(&variable)
                    {
                        unreferenced.push(variable);
                    }
                }
            } else {
                let mut scanner = Scanner::new(option::CONTRAST, text)?;
                rows.push((text.trim().to_owned(), sum(terms, &mut scanner)?));
                scanner.finish()?;
            }
        }
        if let ([(_, sum)], [variable]) = (&rows[..], &unreferenced[..])
            && sum.keys().all(|settings| settings.len() == 1)
        {
            let name = &terms.variables[*variable].name;
            let [first, second] =
                [0, 1].map(|level| terms.level_name(*variable, Setting::Level(level)));
            refuse!(
                [CONTRAST, CONDITION, REFERENCE],
                "{CONTRAST} '{name}' does not say whether '{first}' or '{second}' is the reference, which \
                 decides the sign of every fold change. Write '{name}[{second}] - {name}[{first}]' or the \
                 reverse, or give {CONDITION} {name} with {REFERENCE}"
            );
        }
        let assumed = |&variable: &usize| {
            terms.setting_name((variable, Setting::Level(terms.variables[variable].base())))
        };
        let assumed_bases = unreferenced.iter().map(assumed).collect();
        Ok(Self { assumed_bases, ..Self::new(terms, rows)? })
    }

    fn new(terms: &Terms, sums: Vec<(String, Sum)>) -> Result<Self> {
        let mut groups = BTreeMap::new();
        let mut rows = Vec::new();
        for (label, sum) in &sums {
            let is_level = |settings: &[(usize, Setting)]| {
                settings.iter().all(|(_, setting)| *setting != Setting::Slope)
            };
            let balance: f64 = sum
                .iter()
                .filter(|(settings, _)| is_level(settings))
                .map(|(_, weight)| weight)
                .sum();
            if balance.abs() > ROUNDING || sum.contains_key(&Vec::new()) {
                refuse!(
                    [CONTRAST],
                    "{CONTRAST} '{label}' is not a difference of levels; write it as in 'diet[fat] - diet[lean]'"
                );
            }
            let row = weigh_cells(terms, sum);
            if row.is_empty() {
                too_few!(
                    [CONTRAST],
                    "{CONTRAST} '{label}' is always zero under the design {}; add the term to test",
                    terms.formula()
                );
            }
            refuse_average_over_nested(terms, label, sum, &row)?;
            rows.push(row);
            for settings in sum.keys() {
                groups.entry(settings).or_insert_with(|| group(terms, settings));
            }
        }
        let groups = groups.into_values().filter(|(_, samples)| !samples.is_empty()).collect();
        let (labels, sums) = sums.into_iter().unzip();
        Ok(Self { labels, groups, assumed_bases: Vec::new(), rows, sums })
    }

    /// The samples of each cell of an interaction that the contrast weighs.
    pub fn crossings(&self, terms: &Terms) -> Vec<Vec<usize>> {
        let cells: BTreeSet<_> = self.rows.iter().flat_map(BTreeMap::keys).collect();
        let crossed = cells.into_iter().filter(|cell| cell.levels.len() > 1);
        crossed.map(|cell| group(terms, &terms.settings(cell)).1).collect()
    }

    /// The first difference as a weighted sum of samples, were each mean and slope taken from its own samples.
    pub fn sample_weights(&self, terms: &Terms) -> Vec<f64> {
        let mut weights = vec![0.0; terms.samples];
        for (settings, weight) in &self.sums[0] {
            let samples = group(terms, settings).1;
            let mut values = vec![1.0; samples.len()];
            for &(variable, _) in settings {
                if let Values::Numbers(numbers, _) = &terms.variables[variable].values {
                    let own = crate::base::pick(numbers, &samples);
                    let mean = own.iter().sum::<f64>() / own.len() as f64;
                    values.iter_mut().zip(own).for_each(|(value, own)| *value *= own - mean);
                }
            }
            let squares =
                values.iter().map(|value| value * value).sum::<f64>().max(ROUNDING.powi(4));
            samples
                .iter()
                .zip(values)
                .for_each(|(&own, value)| weights[own] += weight * value / squares);
        }
        weights
    }

    /// The sheet columns whose effects are tested.
    pub fn columns(&self, terms: &Terms) -> Vec<String> {
        let variables: BTreeSet<_> = self.settings().map(|(variable, _)| variable).collect();
        let mut columns =
            Vec::from_iter(variables.iter().map(|&own| terms.variables[own].column.clone()));
        columns.dedup();
        columns
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = (usize, Setting)> {
        self.sums.iter().flat_map(BTreeMap::keys).flatten().copied()
    }

    pub(super) fn weighs(&self, term: usize) -> bool {
        self.rows.iter().flat_map(BTreeMap::keys).any(|cell| cell.term == term)
    }
}

/// The text once for each column of the curves in it, which go by their call or by their sheet column.
fn expand_curves(terms: &Terms, text: &str) -> Vec<String> {
    let mut texts = vec![Vec::new()];
    for part in text.split(':') {
        let call = Scanner::new(option::CONTRAST, part).ok().and_then(|mut scanner| {
            let function = scanner.name().ok().filter(|_| scanner.take("("))?;
            match scanner.nested(|scanner| formula::call(function, scanner)).ok()? {
                (column, Kind::Function(function)) => {
                    scanner.finish().ok().map(|()| function.label(column))
                }
                _ => None,
            }
        });
        let column =
            Some(part.trim().trim_matches('`')).filter(|name| terms.variable(name).is_err());
        let meant = terms.variables.iter().filter(|variable| {
            call.as_ref() == Some(&variable.label) || column == Some(&variable.column)
        });
        let mut names: Vec<_> = meant.map(|variable| format!("`{}`", variable.name)).collect();
        if names.is_empty() {
            names.push(part.to_owned());
        }
        let longer = |text: &Vec<String>| {
            Vec::from_iter(names.iter().map(|name| [text, &[name.clone()][..]].concat()))
        };
        texts = texts.iter().flat_map(longer).take(MOST_ROWS).collect();
    }
    texts.iter().map(|parts| parts.join(":")).collect()
}

/// In `a + a:b`, each level of a has levels of b of its own, as a group has its patients. They are then
/// the replicates of a difference in a, but as fixed effects they would add nothing to its error.
fn refuse_average_over_nested(
    terms: &Terms,
    label: &str,
    sum: &Sum,
    row: &BTreeMap<Cell, f64>,
) -> Result<()> {
    let is_set = |variable: usize| sum.keys().flatten().any(|own| own.0 == variable);
    for index in BTreeSet::from_iter(row.keys().map(|cell| cell.term)) {
        let term = &terms.terms[index];
        let is_nested = |&&inner: &&usize| {
            terms.factor(inner).is_some()
                && !is_set(inner)
                && terms.terms.contains(&(term - &Term::from([inner])))
                && !terms.terms.contains(&Term::from([inner]))
        };
        if let Some(&inner) = term.iter().find(is_nested) {
            let (inner, term) = (&terms.variables[inner].name, terms.term_name(index));
            refuse!(
                "the design cannot test '{label}': it gives each group values of '{inner}' of its own, as \
                 fixed effects, so their differences would not count as noise. If they are individuals, \
                 write (1|{term}) in place of {term}. If they mean the same in every group, add the term {inner}"
            );
        }
    }
    Ok(())
}

fn weigh_cells(terms: &Terms, sum: &Sum) -> BTreeMap<Cell, f64> {
    // Each cell keeps its gross weight too, which tells a cancelled weight from a small one.
    let mut row: BTreeMap<Cell, (f64, f64)> = BTreeMap::new();
    for (settings, weight) in sum {
        for (term, sample) in (0..terms.terms.len())
            .flat_map(|term| (0..terms.samples).map(move |sample| (term, sample)))
        {
            let (cell, value) = terms.cell(term, sample, settings);
            let (net, gross) = row.entry(cell).or_default();
            *net += weight * value;
            *gross += (weight * value).abs();
        }
    }
    let weighed = row.into_iter().filter(|(_, (net, gross))| net.abs() > ROUNDING * gross);
    weighed.map(|(cell, (net, _))| (cell, net / terms.samples as f64)).collect()
}

fn group(terms: &Terms, settings: &[(usize, Setting)]) -> (String, Vec<usize>) {
    let matches = |sample: usize, &(variable, setting): &(usize, Setting)| {
        terms.factor(variable).is_none_or(|factor| setting == Setting::Level(factor.codes[sample]))
    };
    let samples = (0..terms.samples)
        .filter(|&sample| settings.iter().all(|setting| matches(sample, setting)));
    let name = |&(variable, setting): &(usize, Setting)| terms.level_name(variable, setting);
    (settings.iter().map(name).collect::<Vec<_>>().join(":"), samples.collect())
}

fn single(terms: &Terms, variable: usize, setting: Setting) -> (String, Sum) {
    (terms.setting_name((variable, setting)), Sum::from([(vec![(variable, setting)], 1.0)]))
}

fn difference(terms: &Terms, variable: usize, reference: usize, target: usize) -> (String, Sum) {
    let [(to, plus), (from, minus)] =
        [target, reference].map(|level| single(terms, variable, Setting::Level(level)));
    (format!("{to} - {from}"), add(plus, minus, -1.0))
}

/// The differences that a term adds to the rest of the model.
fn whole_term(terms: &Terms, term: &Term) -> Result<Vec<(String, Sum)>> {
    let mut rows = vec![(String::new(), number(1.0))];
    for &variable in term {
        let rest = term - &Term::from([variable]);
        // In `a + a:b` nothing else holds b's effect, so it is tested within each level of a.
        let nests = !rest.is_empty()
            && !terms.terms.contains(&rest)
            && terms.terms.contains(&Term::from([variable]));
        let base = terms.variables[variable].base();
        let parts: Vec<_> = match terms.factor(variable).map(|factor| 0..factor.levels.len()) {
            None => vec![single(terms, variable, Setting::Slope)],
            Some(levels) if nests => {
                levels.map(|level| single(terms, variable, Setting::Level(level))).collect()
            }
            Some(levels) => levels
                .filter(|&level| level != base)
                .map(|level| difference(terms, variable, base, level))
                .collect(),
        };
        if parts.is_empty() {
            too_few!(
                "'{}' is the same in all samples, so there is nothing to test",
                terms.variables[variable].name
            );
        }
        if rows.len() * parts.len() > MOST_ROWS {
            refuse!(
                [CONTRAST],
                "{CONTRAST} tests more than the limit of {MOST_ROWS} differences at once"
            );
        }
        let extend = |(label, sum): &(String, Sum), (part_label, part): &(String, Sum)| {
            let part_label = if term.len() > 1 && part.len() > 1 {
                &format!("({part_label})")
            } else {
                part_label
            };
            let colon = if label.is_empty() { "" } else { ":" };
            Ok((format!("{label}{colon}{part_label}"), multiply(terms, sum, part)?))
        };
        rows = rows
            .iter()
            .flat_map(|row| parts.iter().map(|part| extend(row, part)))
            .collect::<Result<_>>()?;
    }
    Ok(rows)
}

fn number(value: f64) -> Sum {
    Sum::from([(Vec::new(), value)])
}

fn add(mut sum: Sum, other: Sum, sign: f64) -> Sum {
    for (settings, weight) in other {
        *sum.entry(settings).or_default() += sign * weight;
    }
    sum.retain(|_, weight| *weight != 0.0);
    sum
}

fn multiply(terms: &Terms, left: &Sum, right: &Sum) -> Result<Sum> {
    if left.len() * right.len() > MOST_PARTS {
        refuse!([CONTRAST], "{CONTRAST} expands to more than the limit of {MOST_PARTS} means");
    }
    let mut product = Sum::new();
    for ((first, weight), (second, factor)) in
        left.iter().flat_map(|first| right.iter().map(move |second| (first, second)))
    {
        let mut settings = [&first[..], second].concat();
        settings.sort_unstable();
        if let Some(twice) = settings.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            refuse!(
                [CONTRAST],
                "{CONTRAST} sets '{}' twice in one product",
                terms.variables[twice[0].0].name
            );
        }
        *product.entry(settings).or_default() += weight * factor;
    }
    Ok(product)
}

fn sum(terms: &Terms, scanner: &mut Scanner) -> Result<Sum> {
    let mut total = Sum::new();
    let mut negative = scanner.take("-");
    loop {
        total = add(total, product(terms, scanner)?, if negative { -1.0 } else { 1.0 });
        negative = scanner.take("-");
        if !negative && !scanner.take("+") {
            return Ok(total);
        }
    }
}

fn product(terms: &Terms, scanner: &mut Scanner) -> Result<Sum> {
    let mut total = atom(terms, scanner)?;
    loop {
        let factor = if scanner.take(":") || scanner.take("*") {
            atom(terms, scanner)?
        } else if scanner.take("/") {
            let divisor = scanner.name()?.parse().ok().filter(|divisor: &f64| divisor.is_normal());
            number(1.0 / divisor.ok_or_else(|| scanner.expected("a number to divide by"))?)
        } else {
            return Ok(total);
        };
        total = multiply(terms, &total, &factor)?;
    }
}

fn atom(terms: &Terms, scanner: &mut Scanner) -> Result<Sum> {
    if scanner.take("(") {
        return scanner.nested(|scanner| sum(terms, scanner));
    }
    let name = scanner.name()?;
    if scanner.take("[") {
        let variable = terms.variable(name)?;
        let Some(factor) = terms.factor(variable) else {
            too_few!(
                "'{name}' was taken as a number, so it has no levels; write factor({name}) in the design"
            );
        };
        let level = factor.level(scanner.until(']')?, option::CONTRAST)?;
        return Ok(single(terms, variable, Setting::Level(level)).1);
    }
    if let Some(value) = name.parse().ok().filter(|value: &f64| value.is_finite()) {
        return Ok(number(value));
    }
    let (variable, setting) = bare_name(terms, name)?;
    Ok(single(terms, variable, setting).1)
}

/// A number's name, or a level that belongs to one factor only: `fat`, or R's `dietfat`.
fn bare_name(terms: &Terms, name: &str) -> Result<(usize, Setting)> {
    let mut all = Vec::new();
    let mut found = Vec::new();
    for (index, variable) in terms.variables.iter().enumerate() {
        let Some(factor) = terms.factor(index) else {
            all.push((index, Setting::Slope));
            found.extend((variable.name == name).then_some((index, Setting::Slope)));
            continue;
        };
        for (level, label) in factor.levels.iter().enumerate() {
            all.push((index, Setting::Level(level)));
            let named = label == name || name.strip_prefix(&variable.name) == Some(label);
            found.extend(named.then_some((index, Setting::Level(level))));
        }
    }
    if let [only] = found[..] {
        return Ok(only);
    }
    let choices = if found.is_empty() { all.into_iter().rev().collect() } else { found };
    let choices = quoted(choices.into_iter().map(|setting| terms.setting_name(setting)));
    too_few!([CONTRAST], "{CONTRAST}: '{name}' does not name one level; write one of {choices}")
}
