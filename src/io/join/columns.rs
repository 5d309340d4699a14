//! Tells the samples of a table from its other columns of numbers, by how those differ from them.

use std::collections::{HashMap, HashSet};

use crate::Matrix;
use crate::math::order::median;
use crate::study::headings::{counted, pattern, unit};

/// Values are judged by at most about this many cells.
const MOST_CELLS: usize = 100_000;
/// With fewer rows, values alone could mislead, so a column's name must stand out too.
const ENOUGH_ROWS: usize = 30;
/// With more odd names than this, such names are the table's habit.
const MOST_ODD: usize = 100;

/// What a column of numbers holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    Counts,
    /// Lengths, positions and the like.
    Annotation,
    /// Totals over samples, or other numbers beside a lone column of counts.
    Summary,
    /// FPKM, normalised values or statistics beside the counts.
    OtherUnit,
}

struct Column<'a> {
    index: usize,
    name: &'a str,
    values: Vec<f64>,
    zeros: usize,
    /// The share of values other than zero that no counted reads could give.
    uncounted: f64,
    /// Whether it is named as samples are: by one letter, or numbered like another column.
    in_series: bool,
}

impl Column<'_> {
    fn is_numbered(&self) -> bool {
        self.name.contains(|sign: char| sign.is_ascii_digit())
    }

    fn is_odd(&self) -> bool {
        !self.in_series && (self.values.len() >= ENOUGH_ROWS || !self.is_numbered())
    }

    fn is_named_for_counts_alone(&self) -> bool {
        counted(self.name).is_some_and(|sample| sample.is_empty())
    }
}

/// Judges each column. Where values are to be taken as they are, none is in another unit.
pub fn judge(names: &[String], values: &Matrix, assume_counts: bool) -> Vec<Holds> {
    let step = values.height().div_ceil((MOST_CELLS / names.len()).clamp(2 * ENOUGH_ROWS, 2000));
    let mut patterns = HashMap::new();
    names.iter().for_each(|name| *patterns.entry(pattern(name)).or_insert(0) += 1);
    let column = |(index, name): (usize, _)| {
        let cells = values.rows().step_by(step.max(1)).map(|row| row[index]);
        let zeros = cells.clone().filter(|&value| value == 0.0).count();
        let values = Vec::from_iter(cells.map(|value| if value.is_nan() { 0.0 } else { value }));
        let count =
            |test: fn(f64) -> bool| values.iter().filter(|&&cell| test(cell)).count() as f64;
        // A handful of values cannot make a large share.
        let uncounted =
            count(|value| value != (value as u64) as f64) / count(|value| value != 0.0).max(5.0);
        let in_series = patterns[&pattern(name)] > 1 || name.chars().count() == 1;
        Column { index, name, values, zeros, uncounted, in_series }
    };
    let mut open: Vec<_> = names.iter().map(String::as_str).enumerate().map(column).collect();
    let mut holds = vec![Holds::Counts; names.len()];
    type Rule = fn(&[Column]) -> Vec<bool>;
    let rules: [(Rule, _); 5] = [
        (flat, Holds::Annotation),
        (other_units, Holds::OtherUnit),
        (sums, Holds::Summary),
        (flat, Holds::Annotation),
        (beside_counts, Holds::Summary),
    ];
    for (rule, kind) in rules {
        if open.len() > 1 && !(assume_counts && kind == Holds::OtherUnit) {
            let mut found = rule(&open).into_iter();
            let taken = open.extract_if(.., |_| found.next() == Some(true));
            taken.for_each(|column| holds[column.index] = kind);
        }
    }
    holds
}

/// Samples have many times more reads in strong genes than in weak ones, whatever their depth.
/// Lengths, positions and chromosomes do not, and they are hardly ever zero.
fn flat(columns: &[Column]) -> Vec<bool> {
    let rows = columns[0].values.len();
    let numbered = 2 * columns.iter().filter(|column| column.is_numbered()).count() > columns.len();
    if !columns.iter().any(Column::is_odd) || rows < if numbered { 6 } else { ENOUGH_ROWS } {
        return Vec::new();
    }
    let level = |row: usize| median(&Vec::from_iter(columns.iter().map(|one| one.values[row])));
    let levels: Vec<_> = (0..rows).map(level).collect();
    let mut order: Vec<_> = (0..rows).collect();
    order.sort_by(|&a, &b| levels[a].total_cmp(&levels[b]));
    let quarter = rows.div_ceil(4);
    // The median in the weakest quarter of genes, and ln(median in the strongest / that).
    let contrast = |values: &[f64]| {
        let [weak, strong] = [&order[..quarter], &order[rows - quarter..]]
            .map(|rows| median(&Vec::from_iter(rows.iter().map(|&row| values[row]))));
        (weak, (strong.max(0.5) / weak.max(0.5)).ln())
    };
    let (_, typical) = contrast(&levels);
    // Silent genes tend to be short, so lengths follow the counts a little.
    let silent = levels.iter().filter(|&&level| level == 0.0).count() >= 2 * ENOUGH_ROWS;
    let share = if silent || rows < ENOUGH_ROWS { 2.0 / 3.0 } else { 1.0 / 3.0 };
    let is_flat = |column: &Column| {
        let (weak, rise) = contrast(&column.values);
        typical > 4f64.ln() && 100 * column.zeros <= rows && weak >= 1.0 && rise < share * typical
    };
    columns.iter().map(|column| column.is_odd() && is_flat(column)).collect()
}

/// Columns that are named for a unit beside some that are not, and columns of fractions beside
/// clearly whole ones. Estimated counts lie between the two, and leave the question open.
fn other_units(columns: &[Column]) -> Vec<bool> {
    let unnamed: Vec<_> = columns.iter().filter(|column| unit(column.name).is_none()).collect();
    let (whole, fractions): (Vec<&Column>, Vec<_>) =
        unnamed.iter().partition(|column| column.uncounted <= 0.5);
    let named_counts = whole.iter().any(|column| counted(column.name).is_some());
    let has_counts = whole.len() > 1 || named_counts;
    let all_whole = whole.iter().all(|column| column.uncounted == 0.0);
    let all_fractions = fractions.iter().all(|column| column.uncounted > 0.85);
    let series: HashSet<_> = whole.iter().map(|column| pattern(column.name)).collect();
    let stands_out = |column: &Column| {
        let is_apart = all_fractions || all_whole && column.is_odd();
        column.uncounted > 0.5 && is_apart && !series.contains(&pattern(column.name))
    };
    let is_other = |column: &Column| match unit(column.name) {
        Some(_) => named_counts || !unnamed.is_empty() && column.uncounted > 0.0,
        None => has_counts && stands_out(column),
    };
    columns.iter().map(is_other).collect()
}

/// Columns that are the sum of a run of others, for all samples or for a group.
fn sums(columns: &[Column]) -> Vec<bool> {
    let mut found = vec![false; columns.len()];
    let totals: Vec<f64> = columns.iter().map(|column| column.values.iter().sum()).collect();
    let mut odd: Vec<_> = (0..columns.len()).filter(|&at| columns[at].is_odd()).collect();
    // The sum of a group may stand within the run that a larger one adds up.
    odd.sort_by(|&a, &b| totals[a].total_cmp(&totals[b]));
    for &whole in odd.iter().rev().take(MOST_ODD).rev() {
        let is_part =
            |&other: &usize| !found[other] && totals[other] > 0.0 && totals[other] < totals[whole];
        let parts: Vec<_> = (0..columns.len()).filter(is_part).collect();
        let values = &columns[whole].values;
        let adds_up = |run: &[usize]| {
            let sum = |row: usize| run.iter().map(|&part| columns[part].values[row]).sum::<f64>();
            values.iter().enumerate().all(|(row, value)| (sum(row) - value).abs() <= 0.5)
        };
        let (mut start, mut sum) = (0, 0.0);
        let ends_run = |end: usize| {
            sum += totals[parts[end]];
            while sum > totals[whole] * (1.0 + 1e-3) {
                (sum, start) = (sum - totals[parts[start]], start + 1);
            }
            end > start && adds_up(&parts[start..=end])
        };
        found[whole] = values.iter().filter(|&&value| value > 2.0).count() > 3
            && (0..parts.len()).any(ends_run);
    }
    found
}

/// A column called just `count` or `num_reads` sums up numbered samples, or else is the only sample.
fn beside_counts(columns: &[Column]) -> Vec<bool> {
    let plain: Vec<_> = columns.iter().map(Column::is_named_for_counts_alone).collect();
    match columns.iter().filter(|column| column.is_numbered()).count() {
        2.. => plain,
        _ if plain.contains(&true) => plain.into_iter().map(|plain| !plain).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Holds::*, *};

    #[test]
    fn other_numbers_are_told_from_samples() {
        let row = |gene: i32| {
            let reads = f64::from(gene.pow(3));
            [reads, reads + 2.0, 2.0 * reads + 2.0, f64::from(900 + gene % 7), reads / 7.3]
        };
        let values = Matrix::new(5, (1..=40).flat_map(row).collect());
        let names = ["s1", "s2", "both", "size", "s1_TPM"].map(String::from);
        assert_eq!(judge(&names, &values, false), [Counts, Counts, Summary, Annotation, OtherUnit]);
    }
}
