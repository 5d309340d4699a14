//! Numbers as people write them: `1234.5`, `1,234.5`, `1.234,5` or `1 234,5`.

use crate::base::choice;
use crate::base::error::{Message, message};

choice! {
    /// The mark before a number's fraction. The other mark may group thousands.
    Decimal {
        /// 1,234.5
        Point = "point",
        /// 1.234,5
        Comma = "comma",
    }
}

/// Larger values are not counts, and their squares would overflow.
const LARGEST_COUNT: f64 = 1e19;
/// This many numbers such as `1,234`, and none such as `12,5` or `0,123`, are no coincidence.
const MANY: usize = 20;

impl Decimal {
    /// The decimal mark, and the mark that groups thousands.
    pub(crate) fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    /// The finite number that a cell spells under this convention.
    pub(crate) fn parse(self, cell: &str) -> Option<f64> {
        let plain = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
        let (decimal, grouping) = self.marks();
        if (self == Self::Point || !cell.contains('.'))
            && let Some(number) = plain(cell)
        {
            return Some(number);
        }
        let (sign, unsigned) = cell.strip_prefix('-').map_or(("", cell), |rest| ("-", rest));
        let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
        let groups: Vec<_> =
            whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let leads = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
        let grouped = leads && groups[1..].iter().all(|group| group.len() == 3);
        (groups.len() == 1 || grouped)
            .then(|| plain(&format!("{sign}{}.{fraction}", groups.concat())))?
    }
}

/// Is this a number under either convention?
pub fn is_number(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_digit() || "+-.,".contains(first))
        && (Decimal::Point.parse(cell).is_some() || Decimal::Comma.parse(cell).is_some())
}

/// The cells without the unit that follows all their numbers, as in `35%`, `12 h` or `5 mg/kg`,
/// and that unit. Cells that share no unit are given back whole.
pub fn without_unit(cells: &[String]) -> (Vec<&str>, Option<&str>) {
    fn split(cell: &str) -> (&str, &str) {
        let in_number = |letter: char| letter.is_ascii_digit() || "+-.,".contains(letter);
        let (number, unit) = cell.split_at(cell.find(|letter| !in_number(letter)).unwrap_or(0));
        if is_number(cell) || is_missing(cell) { (cell, "") } else { (number, unit.trim_start()) }
    }
    let unit = cells.iter().map(|cell| split(cell).1).find(|unit| !unit.is_empty());
    // `1 day` stands beside `2 days`, and no dose is often a bare 0.
    let singular =
        |unit| str::strip_suffix(unit, 's').filter(|rest| rest.len() > 1).unwrap_or(unit);
    let shared = unit.filter(|unit| {
        unit.starts_with(|first: char| first.is_alphabetic() || "%‰°".contains(first))
            && cells.iter().filter(|cell| !is_missing(cell)).all(|cell| {
                let (number, its_unit) = split(cell);
                is_number(number) && singular(its_unit) == singular(unit) || cell == "0"
            })
    });
    let bare = cells.iter().map(|cell| if shared.is_some() { split(cell).0 } else { cell });
    (bare.collect(), shared)
}

/// Is this what programs write where they have no value?
pub fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "-", "."]
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Do these cells only number their rows, from 0 as pandas does or from 1 as R does?
pub fn are_row_numbers(cells: impl IntoIterator<Item: AsRef<str>>) -> bool {
    let mut numbers = cells.into_iter().map(|cell| cell.as_ref().parse::<usize>().ok());
    let Some(Some(first @ 0..2)) = numbers.next() else { return false };
    numbers.zip(first + 1..).all(|(number, row)| number == Some(row))
}

#[inline]
pub fn is_count(number: f64) -> bool {
    (0.0..=LARGEST_COUNT).contains(&number)
}

pub fn has_mark(cell: &str) -> bool {
    cell.contains(['.', ','])
}

/// Is this a number under only one of the conventions?
pub fn shows_convention(cell: &str) -> bool {
    has_mark(cell) && Decimal::Point.parse(cell).is_some() != Decimal::Comma.parse(cell).is_some()
}

/// The convention that these cells follow, or else a cell that could be read in two ways.
pub fn convention<'a>(
    cells: impl Iterator<Item = &'a str>,
    separator: u8,
) -> Result<Decimal, &'a str> {
    let (mut commas, mut points, mut whole) = (Vec::new(), Vec::new(), false);
    let (mut for_point, mut for_comma, mut ungrouped) = (0, 0, false);
    for cell in cells {
        if !has_mark(cell) {
            whole = true;
            ungrouped |= cell.len() > 3 && cell.bytes().all(|byte| byte.is_ascii_digit());
            continue;
        }
        match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
            (Some(_), None) => for_point += 1,
            (None, Some(_)) => for_comma += 1,
            (Some(_), Some(_)) if cell.contains(',') => commas.push(cell),
            (Some(_), Some(_)) => points.push(cell),
            (None, None) => {}
        }
        if for_point + for_comma == MANY {
            break;
        }
    }
    match (&commas[..], &points[..]) {
        _ if for_comma > for_point => Ok(Decimal::Comma),
        _ if for_point > 0 => Ok(Decimal::Point),
        ([cell, ..], []) if separator != b',' && commas.len() < MANY => Err(cell),
        ([cell, ..], [_, ..]) => Err(cell),
        // A file that groups thousands does so in all its large numbers.
        ([], [cell, ..]) if separator == b';' || whole && (!ungrouped || points.len() >= MANY) => {
            Err(cell)
        }
        _ => Ok(Decimal::Point),
    }
}

/// Why a cell is not a count, with the remedy.
pub fn complaint(cell: &str, decimal: Decimal) -> Message {
    let shown = format!("'{:.40}'", cell.escape_debug().to_string());
    match (decimal.parse(cell), decimal.other().parse(cell)) {
        (Some(number), _) if number < 0.0 => {
            message!("{shown} is negative; give raw counts, not log or corrected values")
        }
        (Some(_), _) => {
            message!("{shown} is over the limit of {LARGEST_COUNT:e} for a count; correct it")
        }
        (None, Some(_)) => message!(
            [DECIMAL],
            "{shown} has another decimal mark than '{}'; write all numbers alike, or set {DECIMAL}",
            decimal.marks().0
        ),
        _ if cell.is_empty() => {
            message!("the count is empty; write 0 if there were no reads, or remove the gene")
        }
        _ => message!("{shown} is not a count; correct it, or remove the gene"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_numbers_count_up_from_zero_or_one() {
        for (cells, expected) in [("0 1 2", true), ("1 2", true), ("2 3", false), ("1 3", false)] {
            assert_eq!(are_row_numbers(cells.split(' ')), expected);
        }
    }

    #[test]
    fn the_decimal_mark_is_never_guessed() {
        for (cells, expected) in [
            ("806 1.300", Err("1.300")),
            ("806 1,300", Err("1,300")),
            ("8060 1.300", Ok(Decimal::Point)),
            ("806 1.300 0.125", Ok(Decimal::Point)),
            ("806 1.300 2,5", Ok(Decimal::Comma)),
        ] {
            assert_eq!(convention(cells.split(' '), b'\t'), expected);
        }
    }
}
