//! Model formulas in Wilkinson's notation, as R writes them.

use std::collections::BTreeSet;

use super::curve::Function;
use super::scanner::Scanner;
use crate::Result;
use crate::base::error::refuse;
use crate::base::option::OptionName;

pub const MOST_TERMS: usize = 500;
/// Higher orders follow noise, and lose digits.
const MOST_BENDS: usize = 12;

/// How a sheet column is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Inferred,
    Categories,
    Number,
    Function(Function),
}

/// The columns of one term, as indices into [`Formula::columns`].
pub type Term = BTreeSet<usize>;

/// Columns and the terms made of them. The intercept is always part of the model.
#[derive(Debug, Default)]
pub struct Formula {
    pub columns: Vec<(String, Kind)>,
    pub terms: Vec<Term>,
    /// The columns in `(1|a)` or `(1|a:b)`.
    pub random: Vec<usize>,
}

impl Formula {
    /// Adds the terms of a formula that came with `option`.
    pub fn add(&mut self, option: OptionName, text: &str) -> Result<()> {
        let mut scanner = Scanner::new(option, text)?;
        scanner.take("~");
        let terms = self.sum(&mut scanner)?;
        scanner.finish()?;
        self.terms = union(std::mem::take(&mut self.terms), terms)?;
        Ok(())
    }

    /// Adds one column as a term of its own.
    pub fn add_column(&mut self, name: &str, kind: Kind) -> Result<()> {
        let term = Term::from([self.column(name, kind)?]);
        self.terms = union(std::mem::take(&mut self.terms), [term])?;
        Ok(())
    }

    /// The index of a column, which from now on is read as `kind`.
    pub fn column(&mut self, name: &str, kind: Kind) -> Result<usize> {
        let function = |kind: Kind| Some(kind).filter(|kind| matches!(kind, Kind::Function(_)));
        let is_same =
            |(own, own_kind): &(String, Kind)| own == name && function(*own_kind) == function(kind);
        let Some(index) = self.columns.iter().position(is_same) else {
            self.columns.push((name.to_owned(), kind));
            return Ok(self.columns.len() - 1);
        };
        match self.columns[index].1 {
            Kind::Inferred => self.columns[index].1 = kind,
            own if kind != Kind::Inferred && kind != own => {
                refuse!("the design takes '{name}' both as categories and as a number; choose one")
            }
            _ => {}
        }
        Ok(index)
    }

    fn sum(&mut self, scanner: &mut Scanner) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        let mut removing = scanner.take("-");
        loop {
            let part = self.product(scanner)?;
            if removing {
                terms.retain(|term| !part.contains(term));
            } else {
                terms = union(terms, part)?;
            }
            removing = scanner.take("-");
            if !removing && !scanner.take("+") {
                return Ok(terms);
            }
        }
    }

    fn product(&mut self, scanner: &mut Scanner) -> Result<Vec<Term>> {
        let mut terms = self.interaction(scanner)?;
        loop {
            if scanner.take("*") {
                terms = cross(terms, &self.interaction(scanner)?)?;
            } else if scanner.take("/") {
                let inner = interact(&[merged(&terms)], &self.interaction(scanner)?)?;
                terms = union(terms, inner)?;
            } else {
                return Ok(terms);
            }
        }
    }

    fn interaction(&mut self, scanner: &mut Scanner) -> Result<Vec<Term>> {
        let mut terms = self.power(scanner)?;
        loop {
            if scanner.take(":") {
                terms = interact(&terms, &self.power(scanner)?)?;
            } else if scanner.take("%in%") {
                terms = interact(&terms, &[merged(&self.power(scanner)?)])?;
            } else {
                return Ok(terms);
            }
        }
    }

    fn power(&mut self, scanner: &mut Scanner) -> Result<Vec<Term>> {
        let base = self.atom(scanner)?;
        if !scanner.take("^") {
            return Ok(base);
        }
        let order: usize =
            scanner.name()?.parse().map_err(|_| scanner.expected("a whole number after ^"))?;
        (1..order.min(base.len())).try_fold(base.clone(), |terms, _| cross(terms, &base))
    }

    fn atom(&mut self, scanner: &mut Scanner) -> Result<Vec<Term>> {
        if scanner.take("(") {
            return scanner.nested(|scanner| {
                let terms = self.sum(scanner)?;
                if scanner.take("|") { self.random(&terms, scanner) } else { Ok(terms) }
            });
        }
        scanner.take("splines::");
        let (name, kind) = match scanner.name()? {
            function if scanner.take("(") => scanner.nested(|scanner| call(function, scanner))?,
            // Contrasts name levels rather than coefficients, so the intercept changes nothing.
            "0" | "1" => return Ok(Vec::new()),
            name => (name, Kind::Inferred),
        };
        Ok(vec![Term::from([self.column(name, kind)?])])
    }

    /// Reads the rest of `(1|subject)`, where `slopes` stood before the bar.
    fn random(&mut self, slopes: &[Term], scanner: &mut Scanner) -> Result<Vec<Term>> {
        if !slopes.is_empty() {
            refuse!(
                "the design cannot have random slopes. Write (1|subject), with the slope as a plain \
                 term; its test then allows for subjects whose own slopes differ"
            );
        }
        match &self.sum(scanner)?[..] {
            [grouping] if self.random.is_empty() || self.random.iter().eq(grouping) => {
                self.random = grouping.iter().copied().collect();
                for &column in grouping {
                    self.column(&self.columns[column].0.clone(), Kind::Categories)?;
                }
                Ok(Vec::new())
            }
            _ => refuse!(
                [SUM_BY],
                "the design can have only one random grouping, as in (1|subject). Keep the largest unit \
                 that was assigned to a treatment, such as the litter or the donor; write a batch as a \
                 plain term, and sum technical replicates with {SUM_BY}"
            ),
        }
    }
}

/// The column and its kind in a call such as `ns(time, 3)`, from after the opening parenthesis.
pub fn call<'a>(function: &str, scanner: &mut Scanner<'a>) -> Result<(&'a str, Kind)> {
    let column = scanner.name()?;
    let mut order = |keyword: &str| {
        let given = scanner.take(",") && (!scanner.take(keyword) || scanner.take("="));
        let order = given.then(|| scanner.name().ok()?.parse().ok()).flatten();
        order.filter(|order| (1..=MOST_BENDS).contains(order)).ok_or_else(|| {
            scanner.expected(&format!(
                "a number from 1 to {MOST_BENDS}, as in {function}({column}, 3),"
            ))
        })
    };
    let kind = match function {
        "factor" | "as.factor" | "C" => Kind::Categories,
        "number" | "as.numeric" => Kind::Number,
        "ns" => Kind::Function(Function::Spline(order("df")?)),
        "poly" => Kind::Function(Function::Polynomial(order("degree")?)),
        "log1p" => Kind::Function(Function::Log { name: "log", offset: 1.0 }),
        _ => {
            let Some(name) = ["log", "log2", "log10"].into_iter().find(|&name| name == function)
            else {
                refuse!(
                    "a design knows factor(), number(), log(), ns() and poly(), not {function}(); add such a \
                     column to the sample sheet"
                );
            };
            let offset = if scanner.take("+") { scanner.name()?.parse().ok() } else { Some(0.0) };
            let offset = offset.ok_or_else(|| scanner.expected("a number to add"))?;
            Kind::Function(Function::Log { name, offset })
        }
    };
    Ok((column, kind))
}

fn merged(terms: &[Term]) -> Term {
    terms.iter().flatten().copied().collect()
}

fn union(mut terms: Vec<Term>, more: impl IntoIterator<Item = Term>) -> Result<Vec<Term>> {
    let mut seen: BTreeSet<_> = terms.iter().cloned().collect();
    for term in more {
        if !term.is_empty() && seen.insert(term.clone()) {
            terms.push(term);
        }
        if terms.len() > MOST_TERMS {
            refuse!("the design has more than the limit of {MOST_TERMS} terms");
        }
    }
    Ok(terms)
}

fn interact(left: &[Term], right: &[Term]) -> Result<Vec<Term>> {
    union(Vec::new(), left.iter().flat_map(|first| right.iter().map(move |second| first | second)))
}

fn cross(left: Vec<Term>, right: &[Term]) -> Result<Vec<Term>> {
    let both = interact(&left, right)?;
    union(left, right.iter().cloned().chain(both))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expand(text: &str) -> Result<String> {
        let mut formula = Formula::default();
        formula.add(crate::base::option::DESIGN, text)?;
        let name = |term: &Term| {
            term.iter().map(|&column| &*formula.columns[column].0).collect::<Vec<_>>().join(":")
        };
        Ok(formula.terms.iter().map(name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn operators_expand_as_in_r() {
        for (text, terms) in [
            ("~ a * b", "a b a:b"),
            ("~0 + a/b/c", "a a:b a:b:c"),
            ("a + b %in% a - 1", "a a:b"),
            ("(a + b + c)^2 - a:c", "a b c a:b b:c"),
            ("g * ns(t, df = 3) + (1|s)", "g t g:t"),
            ("factor(`cell type`):(x + y)", "cell type:x cell type:y"),
        ] {
            assert_eq!(expand(text).unwrap(), terms);
        }
    }

    #[test]
    fn runaway_formulas_are_refused() {
        let wide: Vec<_> = (0..40).map(|index| format!("x{index}")).collect();
        for text in ["(".repeat(10_000), wide.join("*")] {
            assert!(expand(&text).unwrap_err().to_string().contains("limit"));
        }
    }

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn any_text_parses_or_names_the_design(text in "[abé01+*:/^()`~ |-]{0,24}") {
            if let Err(error) = expand(&text) {
                prop_assert!(error.to_string().contains("design"));
            }
        }
    }
}
