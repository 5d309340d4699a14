//! A file of contrasts, as a table or as YAML. That of nf-core/differentialabundance is one.

use serde::Deserialize;
use serde_json::Value;

use super::find::names::repeated;
use super::{Source, read_text, read_text_table};
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::study::contrasts::{Exclusion, Request, Test};
use crate::study::headings;

/// The headings that a table of contrasts may leave out, each with the start that betrays a misspelling.
const OPTIONAL: [(&str, &str); 8] = [
    ("blocking", "blo"),
    ("blocking", "covar"),
    ("blocking_factors", "blo"),
    ("design", "desi"),
    ("formula", "for"),
    ("make_contrasts_str", "mak"),
    ("exclude_samples_col", "exc"),
    ("exclude_samples_values", "exc"),
];

/// One contrast as the file spells it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    id: Option<String>,
    /// The variable, the reference and the target, in that order.
    comparison: Vec<String>,
    blocking_factors: Value,
    design: Option<String>,
    contrast: Value,
    formula: Option<String>,
    make_contrasts_str: Option<String>,
    exclude_samples_col: Option<String>,
    exclude_samples_values: Value,
}

#[derive(Deserialize)]
struct Document {
    contrasts: Vec<Entry>,
}

/// The comparisons in a file or frame, in order.
pub fn read(source: &Source) -> Result<Vec<Request>> {
    let path = source.paths().first();
    let name = path.map_or("the table of contrasts".into(), |path| path.display().to_string());
    let is_yaml = [".yaml", ".yml"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    let entries = match path.filter(|_| is_yaml) {
        Some(path) => read_yaml(&read_text(path)?, &name)?,
        None => read_table(source, &name)?,
    };
    let request =
        |(entry, number): (Entry, usize)| entry.request(&format!("{name}: contrast {number}"));
    let requests: Vec<_> = entries.into_iter().zip(1..).map(request).collect::<Result<_>>()?;
    match repeated(&Vec::from_iter(requests.iter().map(|request| &request.id))) {
        Some(id) => refuse!("{name} has two contrasts with the id '{id}'; give each its own"),
        None if requests.is_empty() => refuse!("{name} lists no contrasts; add at least one"),
        None => Ok(requests),
    }
}

fn read_yaml(text: &str, name: &str) -> Result<Vec<Entry>> {
    // `no` and `y` are labels.
    let options = serde_saphyr::options! { strict_booleans: true };
    match serde_saphyr::from_str_with_options(&text.replace('\u{a0}', " "), options) {
        Ok(Document { contrasts }) => Ok(contrasts),
        Err(error) => refuse!("cannot read {name} as a list under 'contrasts:': {error}"),
    }
}

fn read_table(source: &Source, name: &str) -> Result<Vec<Entry>> {
    let table = read_text_table(source)?;
    let header = || table.names();
    let column = |name: &str| table.text(header().nth(headings::position(header(), name)?)?);
    let levels = ["variable", "reference", "target"];
    let has_levels = levels.iter().all(|name| column(name).is_some());
    if !has_levels && column("formula").or(column("contrast")).is_none() {
        refuse!(
            "{name} needs the columns id, variable, reference, target and perhaps blocking, or id, design and \
             contrast, but has {}",
            quoted(header())
        );
    }
    let header_keys = Vec::from_iter(header().map(headings::key).filter(|key| !key.is_empty()));
    let is_read = |key: &&String| {
        let mut known = OPTIONAL.iter().map(|own| own.0).chain(levels).chain(["contrast"]);
        known.any(|own| headings::key(own) == **key)
    };
    if let Some(twice) = repeated(&Vec::from_iter(header_keys.iter().filter(is_read))) {
        refuse!(
            "{name} has two columns named '{twice}'; keep one, with semicolons between several values"
        );
    }
    // Columns of notes are welcome, but a mistyped heading would drop part of the request.
    let places = OPTIONAL.map(|(known, _)| headings::position(header(), known));
    for (_, heading) in header().enumerate().filter(|(place, _)| !places.contains(&Some(*place))) {
        let is_meant = |(known, start): &(&str, &str)| {
            column(known).is_none() && heading.to_lowercase().starts_with(start)
        };
        if let Some((meant, _)) = OPTIONAL.into_iter().find(is_meant) {
            refuse!("{name} has the unknown column '{heading}'; call it '{meant}', or remove it");
        }
    }
    let entry = |row: usize| {
        let label = |name: &str| {
            column(name).map(|cells| cells[row].to_string()).filter(|cell| !cell.is_empty())
        };
        let cell = |name: &str| label(name).filter(|cell| cell != "NA");
        Entry {
            id: label("id"),
            comparison: levels.map(|name| label(name).unwrap_or_default()).into(),
            blocking_factors: cell("blocking").or_else(|| cell("blocking_factors")).into(),
            design: cell("design"),
            contrast: cell("contrast").into(),
            formula: cell("formula"),
            make_contrasts_str: cell("make_contrasts_str"),
            exclude_samples_col: cell("exclude_samples_col"),
            exclude_samples_values: cell("exclude_samples_values").into(),
        }
    };
    Ok((0..table.height()).map(entry).collect())
}

impl Entry {
    fn request(self, place: &str) -> Result<Request> {
        let (blocking, values) = (list(&self.blocking_factors), list(&self.exclude_samples_values));
        let parts = list(&self.contrast);
        // R writes NA in the cells that a row has no use for.
        let is_tested_otherwise = !parts.is_empty() || self.make_contrasts_str.is_some();
        let is_given = |word: &&String| !(word.is_empty() || is_tested_otherwise && *word == "NA");
        let words = self.comparison.iter().filter(is_given);
        let words = words.chain(&blocking).chain(&self.make_contrasts_str).chain(&parts);
        let id = self.id.filter(|id| !id.is_empty());
        let id = id.unwrap_or_else(|| Vec::from_iter(words.cloned()).join("_"));
        let [variable, reference, target, excess] =
            [0, 1, 2, 3].map(|place| self.comparison.get(place).filter(is_given).cloned());
        if self.formula.is_some() && (self.design.is_some() || !parts.is_empty()) {
            refuse!(
                "{place} has a formula, as R reads it, beside a design or a contrast; call it design"
            );
        }
        let test = match (variable, reference, target, self.make_contrasts_str) {
            (Some(variable), Some(reference), Some(target), None)
                if parts.is_empty() && excess.is_none() =>
            {
                Test::Levels { variable, reference, target }
            }
            (variable, reference, None, None) if !parts.is_empty() => {
                Test::Contrast { parts, variable, reference }
            }
            (None, None, None, Some(expression)) if self.formula.is_some() => {
                Test::Coefficients(expression)
            }
            _ => refuse!(
                "{place} needs either a variable, a reference and a target, or a design and a contrast, \
                 or a formula and make_contrasts_str"
            ),
        };
        if self.exclude_samples_col.is_some() == values.is_empty() {
            refuse!(
                "{place} needs both exclude_samples_col and exclude_samples_values, or neither"
            );
        }
        let exclude = self.exclude_samples_col.map(|column| Exclusion { column, values });
        Ok(Request { id, test, blocking, formula: self.formula, design: self.design, exclude })
    }
}

/// A YAML list, or one value, in which semicolons may separate several.
fn list(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(values) => values.iter().flat_map(list).collect(),
        Value::String(text) => {
            text.split(';').map(str::trim).filter(|part| !part.is_empty()).map(Into::into).collect()
        }
        other => vec![other.to_string()],
    }
}
