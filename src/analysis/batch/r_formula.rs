//! Formulas and coefficients with the meaning that R gives them, rewritten in our own terms.

use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::option::DESIGN;
use crate::model::design::{Formula, Kind, Term};
use crate::study::Factor;

const IN_LEVELS: &str = "write make_contrasts_str in levels, as in 'diet[fat] - diet[lean]' or \
                         '(diet[fat] - diet[lean]):sex[male]'";

/// A formula and a contrast that mean to `compare` what the originals mean to R.
#[derive(Clone, Debug, Default)]
pub struct Translation {
    pub formula: String,
    pub contrast: String,
    /// The columns that were taken as numbers.
    pub slopes: Vec<String>,
    /// Why the contrast lacks a factor's base level. It then holds only if that level cancels.
    pub doubt: Option<String>,
}

/// Translates `formula`, and an `expression` such as `dietfat` into `diet[fat] - diet[lean]`.
///
/// `column` gives a sheet column's levels, if there is one of that name.
pub fn translate(
    formula: &str,
    expression: &str,
    column: impl Fn(&str) -> Option<Factor>,
) -> Result<Translation> {
    let in_levels = expression.is_empty() || expression.contains('[');
    let dotted = if in_levels { expression.into() } else { expression.replace(':', ".") };
    let (parts, words) = (pieces(formula), pieces(&dotted));
    let (mut translation, mut columns) = (Translation::default(), Vec::new());
    for (index, &part) in parts.iter().enumerate() {
        let before = parts[..index].concat();
        let function = before.trim_end().strip_suffix('(').and_then(|text| pieces(text).pop());
        let function = function.filter(|name| name.starts_with(is_in_name));
        let is_categories = matches!(function, Some("factor" | "as.factor"));
        // R reads the heading `cell type` as `cell.type`.
        let spellings = [".", " ", "-"].map(|sign| part.trim_matches('`').replace('.', sign));
        let Some(own) = spellings
            .into_iter()
            .find_map(|name| Some(Column { levels: column(&name)?.levels, name }))
        else {
            translation.formula += part;
            continue;
        };
        let name = own.spelt();
        let names_levels = words.iter().any(|word| !in_levels && own.has_level_in(word))
            || words.windows(2).any(|pair| pair[0] == part && pair[1].trim().starts_with('['));
        translation.formula += &if function.is_some() || before.trim_end().ends_with('|') {
            name
        } else if names_levels {
            format!("factor({name})")
        } else if own.numbers().is_some() {
            translation.slopes.push(own.name.clone());
            format!("number({name})")
        } else {
            name
        };
        columns.extend((function.is_none() || is_categories).then_some(own));
    }
    translation.slopes.dedup();
    if in_levels {
        return Ok(Translation { contrast: expression.into(), ..translation });
    }
    let mut parsed = Formula::default();
    parsed.add(DESIGN, &translation.formula)?;
    let has_intercept = !(parts.contains(&"0") || formula.replace(' ', "").contains("-1"));
    let coding = Coding { parsed, columns, has_intercept };
    let named: Vec<_> = words.iter().map(|word| coding.find(word)).collect::<Result<_>>()?;
    let all: Vec<_> = named.iter().flatten().collect();
    for (word, coefficient) in words.iter().zip(&named) {
        let is_name = word.starts_with(|first: char| first.is_alphabetic() || first == '`');
        translation.contrast += &match coefficient {
            Some(own) => coding.in_levels(own, &all, &mut translation.doubt)?,
            None if is_name && coding.parsed.terms.iter().any(|term| term.len() > 1) => {
                refuse!("R has no coefficient '{word}' under the formula {formula}; {IN_LEVELS}")
            }
            None => word.to_string(),
        };
    }
    Ok(translation)
}

/// One of R's coefficients.
#[derive(Clone)]
struct Coefficient<'a> {
    word: &'a str,
    term: &'a Term,
    /// The level of each of the term's factors.
    levels: Vec<(usize, &'a str)>,
    /// The base that DESeq2's `diet_fat_vs_lean` names.
    versus: Option<&'a str>,
}

/// A formula as R's treatment contrasts code it. Variables are places among the parsed columns.
struct Coding {
    parsed: Formula,
    columns: Vec<Column>,
    has_intercept: bool,
}

impl Coding {
    fn column(&self, variable: usize) -> Option<&Column> {
        let (name, kind) = &self.parsed.columns[variable];
        self.columns.iter().find(|own| own.name == *name && !matches!(kind, Kind::Function(_)))
    }

    fn factor(&self, variable: usize) -> Option<&Column> {
        self.column(variable).filter(|_| self.parsed.columns[variable].1 != Kind::Number)
    }

    /// Is the factor measured from its base in this term? Otherwise every level has a coefficient.
    fn is_relative(&self, variable: usize, term: &Term) -> bool {
        let (terms, rest) = (&self.parsed.terms, term - &Term::from([variable]));
        // Without an intercept, the first factor takes its place.
        let is_factor =
            |term: &&Term| term.len() == 1 && term.iter().all(|&own| self.factor(own).is_some());
        terms.contains(&rest)
            || rest.is_empty() && (self.has_intercept || terms.iter().find(is_factor) != Some(term))
    }

    /// The coefficient that a word names, such as limma's `dietfat` or `dietfat.sexmale`.
    fn find<'a>(&'a self, word: &'a str) -> Result<Option<Coefficient<'a>>> {
        let (dotted, mut found) = (format!("{}.", r_name(word.trim_matches('`'))), Vec::new());
        for term in &self.parsed.terms {
            let mut open =
                vec![(&*dotted, Coefficient { word, term, levels: Vec::new(), versus: None })];
            for &variable in term {
                let (column, factor) = (self.column(variable), self.factor(variable));
                let names = factor.map_or_else(
                    || Vec::from_iter(column.map(|own| (r_name(&own.name), None, None))),
                    |own| own.coefficients(&dotted),
                );
                let longer = |(rest, own): &(&'_ str, Coefficient<'a>),
                              (name, level, versus): &Name<'a>| {
                    let levels =
                        own.levels.iter().copied().chain(level.map(|level| (variable, level)));
                    let after = rest.strip_prefix(name)?.strip_prefix('.')?.len();
                    Some((
                        &dotted[dotted.len() - after..],
                        Coefficient { levels: levels.collect(), versus: *versus, ..*own },
                    ))
                };
                open = open
                    .iter()
                    .flat_map(|own| names.iter().filter_map(|name| longer(own, name)))
                    .collect();
            }
            found.extend(open.into_iter().filter(|(rest, _)| rest.is_empty()).map(|(_, own)| own));
        }
        // Signs all become dots, so one word may fit several levels, but never a certain base.
        let names_base = |own: &Coefficient| {
            own.levels.iter().any(|&(variable, level)| {
                self.is_relative(variable, own.term)
                    && self.factor(variable).is_some_and(|own| own.first_levels() == [level])
            })
        };
        if found.len() > 1 {
            found.retain(|own| !names_base(own));
            if found.len() != 1 {
                refuse!(
                    "'{word}' fits several levels, and which one R means may depend on its locale; {IN_LEVELS}"
                );
            }
        }
        Ok(found.pop())
    }

    /// A factor's base level, or why it is in doubt. R has no coefficient for it, so `all` do not name it.
    fn base<'a>(
        &'a self,
        variable: usize,
        all: &[&Coefficient],
    ) -> std::result::Result<&'a str, String> {
        let column = self.factor(variable).expect("only factors have a base");
        let relative =
            all.iter().filter(|own| own.versus.is_none() && self.is_relative(variable, own.term));
        let is_free =
            |level: &&str| relative.clone().all(|own| !own.levels.contains(&(variable, level)));
        let candidates = column.first_levels();
        match Vec::from_iter(candidates.iter().copied().filter(is_free))[..] {
            [] => Ok(candidates[0]),
            [only] => Ok(only),
            ref several => Err(format!(
                "R measures the coefficients of '{}' from one of {}, depending on its locale",
                column.name,
                quoted(several)
            )),
        }
    }

    /// The coefficient as a product of levels and their differences.
    fn in_levels(
        &self,
        own: &Coefficient,
        all: &[&Coefficient],
        doubt: &mut Option<String>,
    ) -> Result<String> {
        let name = |variable: usize| self.column(variable).map(Column::spelt).unwrap_or_default();
        let is_difference = |&variable: &usize| {
            self.factor(variable).is_none() || self.is_relative(variable, own.term)
        };
        // R codes terms whose margins are missing by the order in which they were written.
        let terms = &self.parsed.terms;
        let is_odd = |term: &Term, variable: usize| {
            let rest = term - &Term::from([variable]);
            let holds_rest = |other: &Term| rest.is_subset(other) && !other.contains(&variable);
            !rest.is_empty() && !terms.contains(&rest) && terms.iter().any(holds_rest)
        };
        let is_clear = !terms.iter().any(|term| term.iter().any(|&own| is_odd(term, own)));
        // Other terms that share a variable must drop out: by a difference, or at their base levels.
        let mut at_base = Term::new();
        for other in self
            .parsed
            .terms
            .iter()
            .filter(|other| *other != own.term && !other.is_disjoint(own.term))
        {
            if is_clear && own.term.difference(other).any(is_difference) {
                continue;
            }
            let is_nil = |&&variable: &&usize| {
                self.factor(variable).is_some() && self.is_relative(variable, other)
            };
            match other.difference(own.term).find(is_nil).filter(|_| is_clear) {
                Some(&variable) => at_base.insert(variable),
                None => refuse!(
                    "what R's '{}' means under this formula cannot be told for certain; {IN_LEVELS}",
                    own.word
                ),
            };
        }
        let mut factors = Vec::new();
        for &variable in own.term.union(&at_base) {
            let (name, level) =
                (name(variable), own.levels.iter().find(|own| own.0 == variable).map(|own| own.1));
            let base = || {
                own.versus.filter(|_| level.is_some()).map_or_else(|| self.base(variable, all), Ok)
            };
            factors.push(match (level, self.factor(variable).map(|_| base())) {
                (_, None) => name,
                (Some(level), _) if own.versus.is_none() && !is_difference(&variable) => {
                    format!("{name}[{level}]")
                }
                (Some(level), Some(Ok(base))) => format!("({name}[{level}] - {name}[{base}])"),
                (None, Some(Ok(base))) => format!("{name}[{base}]"),
                // The contrast may still hold, if the base cancels.
                (Some(level), Some(Err(why)))
                    if own.term.len() == 1 && doubt.as_ref().is_none_or(|other| *other == why) =>
                {
                    *doubt = Some(why);
                    format!("{name}[{level}]")
                }
                (_, Some(Err(why))) => refuse!("{why}; {IN_LEVELS}"),
            });
        }
        Ok(factors.join(":"))
    }
}

struct Column {
    name: String,
    levels: Vec<String>,
}

/// What R calls a coefficient of one column, with its level and any base that it names.
type Name<'a> = (String, Option<&'a str>, Option<&'a str>);

impl Column {
    /// The name as a formula takes it.
    fn spelt(&self) -> String {
        if self.name.chars().all(is_in_name) {
            self.name.clone()
        } else {
            format!("`{}`", self.name)
        }
    }

    /// The names of its levels in limma, and those in DESeq2 that could be in this word.
    fn coefficients(&self, word: &str) -> Vec<Name<'_>> {
        let (name, mut names) = (r_name(&self.name), Vec::new());
        for level in &self.levels {
            let is_flag =
                level.to_lowercase().parse::<bool>().is_ok() && *level != level.to_uppercase();
            let flag = is_flag.then(|| format!("{name}{}", level.to_uppercase()));
            let starts = [name.clone(), format!("factor.{name}."), format!("as.factor.{name}.")];
            let plain = starts.into_iter().map(|start| start + &r_name(level)).chain(flag);
            names.extend(plain.map(|own| (own, Some(&**level), None)));
            let is_target = word.contains(&format!("_{}_vs_", r_name(level)));
            let versus = |base| {
                (
                    format!("{name}_{}_vs_{}", r_name(level), r_name(base)),
                    Some(&**level),
                    Some(base),
                )
            };
            names.extend(self.levels.iter().filter(|_| is_target).map(|base| versus(base)));
        }
        names
    }

    fn has_level_in(&self, word: &str) -> bool {
        let word = format!(".{}.", r_name(word.trim_matches('`')));
        self.coefficients(&word).iter().any(|(name, ..)| word.contains(&format!(".{name}.")))
    }

    fn numbers(&self) -> Option<Vec<f64>> {
        self.levels.iter().map(|level| level.parse().ok().filter(|x: &f64| x.is_finite())).collect()
    }

    /// The levels that R may put first: the least number, or the first text in any collation.
    fn first_levels(&self) -> Vec<&str> {
        if let Some(numbers) = self.numbers() {
            let least = self.levels.iter().zip(numbers).min_by(|a, b| a.1.total_cmp(&b.1));
            return Vec::from_iter(least.map(|(level, _)| level.as_str()));
        }
        // The C locale goes by bytes. Others ignore case and accents, and signs come first or not at all.
        let letters = |level: &str| {
            let plain = level.nfd().filter(|&x| !unicode_normalization::char::is_combining_mark(x));
            Vec::from_iter(plain.flat_map(char::to_lowercase))
        };
        let rank = |letter: char| {
            (letter.is_alphanumeric(), " _-,;:!?.".find(letter).unwrap_or(9), letter)
        };
        let levels = || self.levels.iter().map(String::as_str);
        let mut firsts = Vec::from_iter(
            [
                levels().min(),
                levels().min_by_key(|level| Vec::from_iter(letters(level).into_iter().map(rank))),
                levels().min_by_key(|level| {
                    Vec::from_iter(letters(level).into_iter().filter(|x| x.is_alphanumeric()))
                }),
            ]
            .into_iter()
            .flatten(),
        );
        firsts.sort_unstable();
        firsts.dedup();
        firsts
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "._".contains(letter)
}

/// As R's `make.names` spells it.
fn r_name(text: &str) -> String {
    text.replace(|letter| !is_in_name(letter), ".")
}

/// Cuts a text into names, with any backticks, and the signs between them.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = match first {
            '`' => text[1..].find('`').map(|end| end + 2),
            _ => text.find(|next| next == '`' || is_in_name(next) != is_in_name(first)),
        };
        let (piece, rest) = text.split_at(end.unwrap_or(text.len()));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(formula: &str, expression: &str) -> Option<String> {
        let column = |name: &str| {
            let levels = match name {
                "a" | "cell type" => ["x", "y"],
                "b" => ["p", "q"],
                "t" => ["1", "2"],
                "g" => ["k+", "k-"],
                _ => return None,
            };
            Some(Factor { levels: levels.map(String::from).into(), codes: Vec::new() })
        };
        Some(translate(formula, expression, column).ok()?.contrast)
    }

    #[test]
    fn a_coefficient_has_rs_meaning_or_none() {
        for (formula, expression, levels) in [
            ("~ (a + b)^2", "bq", Some("a[x]:(b[q] - b[p])")),
            ("~ a * b", "ay.bq", Some("(a[y] - a[x]):(b[q] - b[p])")),
            ("~ a + b %in% a", "ay.bq", Some("a[y]:(b[q] - b[p])")),
            ("~ 0 + a:b", "ay.bq - ax.bq", Some("a[y]:b[q] - a[x]:b[q]")),
            ("~ a * t", "t", Some("a[x]:t")),
            (
                "~ splines::ns(t, 2) + cell.type",
                "cell.typey",
                Some("(`cell type`[y] - `cell type`[x])"),
            ),
            ("~ a * t", "ay", None),
            ("~ a * g", "ay", None),
            ("~ g", "gk.", None),
        ] {
            assert_eq!(contrast(formula, expression).as_deref(), levels, "{formula}");
        }
    }
}
