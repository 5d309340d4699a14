//! A contrast in words.

use std::collections::BTreeSet;

use super::cells::Setting;
use super::contrast::Sum;
use super::{Contrast, Terms};
use crate::base::group;
use crate::study;

/// One variable's part in a product such as `disease[ill]:(diet[fat] - diet[lean])`.
enum Part {
    At(String),
    Difference { from: String, to: String },
    Slope(String),
}

impl Contrast {
    /// The title of one of its differences, and what a positive fold change means there.
    pub fn in_words(&self, row: usize, terms: &Terms, condition: Option<&str>) -> (String, String) {
        self.simple_words(row, terms, condition).unwrap_or_else(|| {
            let [high, low] = [1.0, -1.0].map(|sign| side(terms, &self.sums[row], sign));
            match (high, low) {
                (Some(high), Some(low)) => (
                    format!("{high} vs {low}"),
                    format!("positive means higher in {high} than in {low}"),
                ),
                _ => (
                    self.labels[row].clone(),
                    format!("positive means that {} is above zero", self.labels[row]),
                ),
            }
        })
    }

    /// The same if the difference has a simple shape.
    ///
    /// The effect of the `condition`, or else of the last variable, is said to depend on the others.
    fn simple_words(
        &self,
        row: usize,
        terms: &Terms,
        condition: Option<&str>,
    ) -> Option<(String, String)> {
        let mut parts = self.parts(row, terms)?;
        parts.sort_by_key(|(variable, _)| Some(&*terms.variables[*variable].column) == condition);
        let (fixed, mut changing): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|(_, part)| part).partition(|part| matches!(part, Part::At(_)));
        changing.sort_by_key(|part| matches!(part, Part::Slope(_)));
        let levels = fixed.iter().filter_map(|part| match part {
            Part::At(level) => Some(level.as_str()),
            _ => None,
        });
        let place = match Vec::from_iter(levels).join(", ") {
            levels if levels.is_empty() => levels,
            levels => format!(" {}", study::place(&levels)),
        };
        let (title, meaning) = match &changing[..] {
            [Part::Difference { from, to }] => {
                (format!("{to} vs {from}"), format!("higher in {to} than in {from}"))
            }
            [Part::Slope(name)] => {
                (format!("slope on {name}"), format!("rising with {name}, in log2 for each unit"))
            }
            [Part::Difference { from: base, to: other }, Part::Difference { from, to }] => (
                format!("{to} vs {from}, {} compared with {base}", study::place(other)),
                format!(
                    "that the change from {from} to {to} is more upward in {other} than in {base}"
                ),
            ),
            [Part::Difference { from: base, to: other }, Part::Slope(name)] => (
                format!("slope on {name}, in {other} compared with {base}"),
                format!("a more upward slope on {name} in {other} than in {base}"),
            ),
            _ => return None,
        };
        Some((title + &place, format!("positive means {meaning}")))
    }

    /// The title of a joint test, if all its differences concern the same columns.
    pub fn joint_title(&self, terms: &Terms) -> Option<String> {
        let columns = |sum: &Sum| {
            let mut keys = sum.keys();
            let first = keys.next().cloned().unwrap_or_default();
            let changes = |setting: &&(usize, Setting)| {
                setting.1 == Setting::Slope || sum.keys().any(|key| !key.contains(setting))
            };
            let (changing, fixed): (Vec<_>, Vec<_>) = first.iter().partition(changes);
            let column = |&(variable, setting): &(usize, Setting)| {
                (terms.variables[variable].column.clone(), setting == Setting::Slope)
            };
            let level = |&(variable, setting): &(usize, Setting)| spell(terms, variable, setting);
            (
                Vec::from_iter(changing.into_iter().map(column)),
                Vec::from_iter(fixed.into_iter().map(level)),
            )
        };
        let shape = columns(&self.sums[0]);
        self.sums.iter().all(|sum| columns(sum) == shape).then_some(())?;
        let (mut changing, fixed) = shape;
        changing.sort_by_key(|(_, is_number)| *is_number);
        let title = match &changing[..] {
            [(name, true)] => format!("any change with {name}"),
            [(name, false)] => format!("any difference by {name}"),
            [(group, false), (name, true)] => {
                format!("how the curve over {name} differs by {group}")
            }
            [(group, _), (name, _)] => format!("how the effect of {name} differs by {group}"),
            _ => return None,
        };
        Some(if fixed.is_empty() {
            title
        } else {
            format!("{title} {}", study::place(&fixed.join(", ")))
        })
    }

    /// What sets each difference of a joint test apart, as `6h` does in `time[6h] - time[3h]`, and any
    /// level that they all start from. Differences that levels do not tell apart keep their labels.
    pub fn joint_levels(&self, terms: &Terms) -> (Vec<String>, Option<String>) {
        let settings = |sum: &Sum| BTreeSet::from_iter(sum.keys().flatten().copied());
        let all = Vec::from_iter(self.sums.iter().map(settings));
        let [first, _, ..] = &all[..] else { return (Vec::new(), None) };
        let common = all.iter().fold(first.clone(), |common, own| &common & own);
        let own = Vec::from_iter(all.iter().map(|own| own - &common));
        let name = |&(variable, setting): &(usize, Setting)| terms.level_name(variable, setting);
        let names = own.iter().map(|own| Vec::from_iter(own.iter().map(name)).join(":"));
        let names = Vec::from_iter(names);
        let is_one_of_each = |own: &BTreeSet<(usize, Setting)>| {
            !own.is_empty() && group(own.iter().map(|setting| setting.0)).0.len() == own.len()
        };
        if !own.iter().all(is_one_of_each) || group(&names).0.len() < names.len() {
            let is_repeated = group(&self.labels).0.len() < names.len();
            let label = |(number, label): (usize, &String)| {
                if is_repeated { format!("{label} ({number})") } else { label.clone() }
            };
            return ((1..).zip(&self.labels).map(label).collect(), None);
        }
        let varies =
            |setting: &&(usize, Setting)| own.iter().flatten().all(|own| own.0 == setting.0);
        match Vec::from_iter(common.iter().filter(varies))[..] {
            [baseline] => (names, Some(name(baseline).to_owned())),
            _ => (names, None),
        }
    }

    /// The contrast as a product with one part for each variable, if it is one.
    fn parts(&self, row: usize, terms: &Terms) -> Option<Vec<(usize, Part)>> {
        let (sum, label) = (&self.sums[row], &self.labels[row]);
        // The positive mean that the user wrote first.
        let place = |&setting: &(usize, Setting)| {
            label
                .find(&terms.setting_name(setting))
                .or(label.find(terms.level_name(setting.0, setting.1)))
        };
        let positive = sum.iter().filter(|(_, weight)| **weight == 1.0).map(|(key, _)| key);
        let lead = positive.min_by_key(|key| key.iter().filter_map(place).sum::<usize>())?;
        let mut parts = Vec::new();
        for (index, &(variable, setting)) in lead.iter().enumerate() {
            let name = |setting| spell(terms, variable, setting);
            let other = sum.keys().filter_map(|key| key.get(index)).find(|own| own.1 != setting);
            parts.push((
                variable,
                match (setting, other) {
                    (Setting::Slope, _) => Part::Slope(name(setting)),
                    (_, None) => Part::At(name(setting)),
                    (_, Some(other)) => Part::Difference { from: name(other.1), to: name(setting) },
                },
            ));
        }
        let differences = parts.iter().filter(|(_, part)| matches!(part, Part::Difference { .. }));
        let fits = |(key, &weight): (&Vec<(usize, Setting)>, &f64)| {
            let flips = key.iter().zip(lead).filter(|(own, lead)| own != lead).count();
            key.iter().map(|own| own.0).eq(lead.iter().map(|own| own.0))
                && weight == if flips % 2 == 0 { 1.0 } else { -1.0 }
        };
        (sum.len() == 1 << differences.count().min(8) && sum.iter().all(fits)).then_some(parts)
    }
}

/// The cells that a sum of levels weighs with this sign, such as `the mean of fat and sugar`.
fn side(terms: &Terms, sum: &Sum, sign: f64) -> Option<String> {
    let cells = Vec::from_iter(sum.iter().filter(|(_, weight)| sign * **weight > 0.0));
    let is_mean =
        cells.iter().all(|(_, weight)| (weight.abs() * cells.len() as f64 - 1.0).abs() < 1e-6);
    let name = |(settings, weight): &(&Vec<(usize, Setting)>, &f64)| {
        let is_level = settings.iter().all(|(_, setting)| *setting != Setting::Slope);
        let levels = settings.iter().map(|&(variable, setting)| spell(terms, variable, setting));
        let name = Vec::from_iter(levels).join(" ");
        let weight = (weight.abs() * 1e3).round() / 1e3;
        is_level.then(|| if is_mean || weight == 1.0 { name } else { format!("{weight} × {name}") })
    };
    let names: Vec<_> = cells.iter().map(name).collect::<Option<_>>()?;
    match names.split_last()? {
        (only, []) => Some(only.clone()),
        (last, most) if is_mean => Some(format!("the mean of {} and {last}", most.join(", "))),
        _ => Some(names.join(" + ")),
    }
}

/// A level, after its column where it says nothing by itself, as `yes` and `24` do.
fn spell(terms: &Terms, variable: usize, setting: Setting) -> String {
    const ANSWERS: [&str; 10] = ["yes", "no", "y", "n", "true", "false", "pos", "neg", "+", "-"];
    let level = terms.level_name(variable, setting);
    match level.parse::<f64>().is_ok() || ANSWERS.contains(&level.to_lowercase().as_str()) {
        true if setting != Setting::Slope => {
            format!("{} {level}", terms.variables[variable].column)
        }
        _ => level.to_owned(),
    }
}
