//! The rows of a count table that are no genes.

use std::ops::Range;

use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::matrix::add_up;
use crate::base::notes::Notes;
use crate::study::{Counts, headings};

/// A row of totals is recognised in this many samples, which share a cache line.
const TOTALS_JUDGED: usize = 8;
/// A table closes with at most this many rows of totals, means and the like.
const MOST_CLOSING: usize = 6;

/// The rows that sum up the genes: a row of column totals wherever it stands and whatever it is
/// called, and the few rows that follow it at the end of a table.
fn totals(counts: &Counts, tallies: &[usize]) -> Range<usize> {
    let (values, height) = (&counts.values, counts.genes.len());
    let width = values.width().min(TOTALS_JUDGED);
    let size = |row: usize| values.row(row)[..width].iter().sum::<f64>();
    let genes = || (0..height).filter(|row| tallies.binary_search(row).is_err());
    let (mut row, mut largest, mut all) = (0, 0.0, 0.0);
    for (gene, size) in genes().map(|row| (row, size(row))) {
        all += size;
        if size > largest {
            (row, largest) = (gene, size);
        }
    }
    let (id, cells) = (&counts.genes[row], &values.row(row)[..width]);
    let sums = |end: usize, with_tallies: bool| {
        let rows = genes().chain(tallies.iter().copied().filter(|_| with_tallies));
        let rows = rows.filter(|&other| other != row && other < end);
        add_up(width, rows.map(|other| values.row(other)))
    };
    let is_sum = |end: usize| {
        let near = |(sum, cell): (&f64, &f64)| (sum - cell).abs() <= (1e-4 * cell).max(0.5);
        let fits = |with_tallies| sums(end, with_tallies).iter().zip(cells).all(near);
        fits(false) || fits(true)
    };
    // In a few small numbers a sum could be chance, and genes are mostly named alike.
    let (key, neighbour) = (headings::key(id), &counts.genes[usize::from(row == 0 && height > 1)]);
    let filled = genes().flat_map(|row| &values.row(row)[..width]).filter(|&&value| value > 0.0);
    let telling = filled.take(width + 12).count() == width + 12
        && headings::pattern(id) != headings::pattern(neighbour)
        || height > 2 && ["sum", ""].contains(&&*key);
    // A library's size may include reads of genes that the table leaves out.
    let is_size = ["total", "depth", "size", "reads"].iter().any(|word| key.contains(word));
    let telling = telling && largest * (MOST_CLOSING + 1) as f64 >= all && largest > 0.0;
    let is_above = || sums(height, false).iter().zip(cells).all(|(sum, cell)| cell >= sum);
    let last = headings::key(&counts.genes[height - 1]);
    if telling && row > height / 2 && row + MOST_CLOSING >= height && is_sum(row) {
        row..height
    } else if telling && (is_sum(height) || is_size && is_above()) {
        row..row + 1
    } else {
        let is_named = height > 1 && ["total", "totals", "grandtotal"].contains(&&*last);
        height - usize::from(is_named)..height
    }
}

/// Removes htseq-count's and STAR's tallies and a row of totals, which are no genes.
pub fn leave_out(counts: &mut Counts, name: &str, notes: &mut Notes) -> Result<()> {
    let last = counts.genes.len() - 1;
    let mut dropped =
        Vec::from_iter((0..=last).filter(|&row| headings::is_tally(&counts.genes[row])));
    dropped.extend(totals(counts, &dropped));
    dropped.sort_unstable();
    dropped.dedup();
    if dropped.is_empty() {
        return Ok(());
    }
    let ids = counts.genes.pick(&dropped);
    if dropped.len() > last {
        refuse!("{name} has no genes, only the rows {}", quoted(ids.iter()));
    }
    notes.state(format!("Left out as not genes: {}.", quoted(ids.iter())));
    let kept: Vec<_> = (0..=last).filter(|row| dropped.binary_search(row).is_err()).collect();
    counts.keep_rows(&kept);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_found_by_their_values() {
        // Twenty genes with 1 to 20 reads come first.
        for (ids, reads, left_out) in [
            (["Summe", "Mittel"], [210.0, 10.0], 20..22),
            (["g21", "library_size"], [9.0, 500.0], 21..22),
            (["g21", "Rn45s"], [9.0, 500.0], 22..22),
            (["g21", "g22"], [9.0, 219.0], 22..22),
        ] {
            let genes = (1..=20).map(|gene| format!("g{gene}")).chain(ids.map(String::from));
            let values = crate::Matrix::new(1, (1..=20).map(f64::from).chain(reads).collect());
            assert_eq!(totals(&Counts::new(genes.collect(), vec![], values), &[]), left_out);
        }
    }
}
