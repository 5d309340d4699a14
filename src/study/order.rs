//! The order in which tables and figures show a column's levels. No fit depends on the user's.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Sheet, headings, label};
use crate::base::error::{misuse, quoted, refuse};
use crate::base::option::OptionName;
use crate::base::{group, pick};
use crate::{Error, Result};

const ORDER: OptionName = OptionName("ORDER");
/// Units of time with their length in hours, and units of dose with their size in micrograms or micromoles.
const UNITS: [(&[&str], f64); 7] = [
    (&["min", "mins", "minutes"], 1.0 / 60.0),
    (&["h", "hr", "hrs", "hour", "hours", "hpi"], 1.0),
    (&["d", "day", "days", "dpi"], 24.0),
    (&["w", "wk", "week", "weeks"], 168.0),
    (&["nm", "ng"], 1e-3),
    (&["um", "µm", "μm", "ug", "µg", "μg"], 1.0),
    (&["mm", "mg"], 1e3),
];

/// The order that a user gave to a column's levels. Those that it leaves out follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// The sheet column.
    pub column: String,
    /// Its levels. Every comparison of a screen holds this list, so they share it.
    pub levels: Arc<[String]>,
}

/// A column's levels, as they are shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrangement {
    /// The distinct cells, in order.
    pub levels: Vec<String>,
    /// Whether that order means something, as that of times or the user's does.
    pub is_series: bool,
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('=') {
            Some((column, levels)) if !levels.trim().is_empty() => Ok(Self {
                column: column.trim().to_owned(),
                levels: levels.split(',').map(|level| level.trim().to_owned()).collect(),
            }),
            _ => {
                misuse!(about(ORDER), "{ORDER} takes a column and its levels, as in time=3h,6h,1d")
            }
        }
    }
}

impl Order {
    /// Refuses an order that is given twice, or that misspells a column or a level of these sheets.
    pub fn check(orders: &[Self], sheets: &[&Sheet]) -> Result<()> {
        for (index, Self { column, levels }) in orders.iter().enumerate() {
            let named = Vec::from_iter(levels.iter().map(|level| spelling(level)));
            if Self::of(&orders[..index], column).is_some() || group(&named).0.len() < named.len() {
                misuse!(about(ORDER), "{ORDER} names '{column}', or one of its levels, twice");
            }
            let mut cells = Vec::new();
            for sheet in sheets {
                match sheet.column(column) {
                    Ok(column) => cells.extend(column),
                    Err(error) if headings::position(sheet.names(), column).is_none() => {
                        return Err(error);
                    }
                    // The design refuses empty cells where they matter.
                    Err(_) => {}
                }
            }
            let cells = pick(&cells, &group(&cells).0);
            let present: HashSet<_> = cells.iter().map(|cell| spelling(cell)).collect();
            // A list that has all the levels may have more, as after some samples were dropped.
            let is_whole = present.is_subset(&named.iter().cloned().collect());
            if let Some(at) = named.iter().position(|level| !is_whole && !present.contains(level)) {
                refuse!(
                    about(ORDER),
                    "{ORDER} names '{}', which is no level of '{column}'; its levels are {}",
                    levels[at],
                    quoted(cells)
                );
            }
        }
        Ok(())
    }

    fn of<'a>(orders: &'a [Self], column: &str) -> Option<&'a Self> {
        headings::position(orders.iter().map(|order| &order.column), column).map(|at| &orders[at])
    }
}

impl Arrangement {
    /// Follows the user's order, then the levels' numbers, and otherwise their first `cells`.
    ///
    /// The level `first`, such as the reference, leads unless the levels are a series.
    pub fn new<S: AsRef<str>>(
        column: &str,
        cells: impl IntoIterator<Item = S>,
        orders: &[Order],
        first: Option<&str>,
    ) -> Self {
        let cells = Vec::from_iter(cells);
        let cells = Vec::from_iter(cells.iter().map(AsRef::as_ref));
        let levels = pick(&cells, &group(&cells).0);
        let keys = Vec::from_iter(levels.iter().map(|level| split(level)));
        // Levels that differ only in their numbers stand together.
        let (kinds, kind) = group(keys.iter().map(|(words, _)| words));
        let is_numbered = kinds.len() == 1 && keys.iter().all(|(_, numbers)| !numbers.is_empty());
        let given = Order::of(orders, column).map(|order| &order.levels[..]);
        let places: HashMap<_, _> =
            given.into_iter().flatten().map(|level| spelling(level)).zip(0..).collect();
        let first = first.filter(|_| !is_numbered).map(spelling);
        let key = |(level, name): (usize, &&str)| {
            let name = spelling(name);
            let place = places.get(&name).copied().unwrap_or(usize::MAX);
            (place, first != Some(name), kind[level], &keys[level].1, level)
        };
        let mut sorted = Vec::from_iter(levels.iter().enumerate().map(key));
        sorted.sort_by(|a, b| a.partial_cmp(b).expect("the numbers are not NaN"));
        Self {
            levels: sorted.iter().map(|&(.., level)| levels[level].to_owned()).collect(),
            is_series: is_numbered || given.is_some(),
        }
    }

    /// Each level's place in the order.
    pub fn places(&self) -> HashMap<&str, usize> {
        self.levels.iter().map(String::as_str).zip(0..).collect()
    }
}

/// A level as a place in a title: `in liver`, but `at 3h`.
pub(crate) fn place(level: &str) -> String {
    let is_amount = split(level).0.is_empty() && level.contains(char::is_alphabetic);
    format!("{} {level}", if is_amount { "at" } else { "in" })
}

/// Programs spell their values otherwise than people do: `1.0` for `1`, `true` for `TRUE`.
fn spelling(level: &str) -> String {
    let level = level.trim();
    level.parse::<f64>().map_or_else(|_| label(level).to_lowercase(), |number| number.to_string())
}

/// A level's words and its numbers, so that `day 2` comes before `day 10`, and `30min` before `2h`.
fn split(level: &str) -> (String, Vec<f64>) {
    let level = level.to_lowercase();
    let is_numeral = |letter: char| letter.is_ascii_digit() || letter == '.';
    let words = level.replace(is_numeral, "");
    let mut numbers: Vec<f64> =
        level.split(|letter| !is_numeral(letter)).flat_map(str::parse).collect();
    let unit = words.split('/').next().unwrap_or_default().trim_matches([' ', '_', '-']);
    let size = UNITS.iter().find(|(names, _)| names.contains(&unit)).map(|(_, size)| *size);
    match (&mut numbers[..], size.or(unit.is_empty().then_some(1.0))) {
        ([number], Some(size)) => {
            *number *= if level.starts_with('-') { -size } else { size };
            (String::new(), numbers)
        }
        _ => (words, numbers),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arranged(cells: &str, order: Option<&str>, first: Option<&str>) -> String {
        let orders = Vec::from_iter(order.map(|order| order.parse().unwrap()));
        Arrangement::new("x", cells.split(','), &orders, first).levels.join(",")
    }

    #[test]
    fn levels_follow_their_numbers_and_otherwise_the_sheet() {
        assert_eq!(arranged("D1,12h,6h,12h,30min", None, Some("6h")), "30min,6h,12h,D1");
        assert_eq!(arranged("1uM,10 nM,0,10µM", None, None), "0,10 nM,1uM,10µM");
        assert_eq!(arranged("virgin,pregnant,dry", None, None), "virgin,pregnant,dry");
        assert_eq!(arranged("P10,adult,P2,naive", None, Some("naive")), "naive,P2,P10,adult");
    }

    #[test]
    fn the_users_order_comes_first() {
        assert_eq!(arranged("a,b,c,d", Some("x=c, b"), Some("d")), "c,b,d,a");
        assert_eq!(arranged("1.0,2.0", Some("X=2,1"), None), "2.0,1.0");
    }
}
