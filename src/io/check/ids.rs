//! Gene ids that repeat, are empty, or were turned into dates.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::{group, memory, parallel};
use crate::io::join::reader::Reader;
use crate::io::join::sums::sum_rows;
use crate::study::Counts;

const MONTHS: [&str; 13] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec"];
/// Rows that are equal, with this many reads, are not so by chance.
const TELLING_READS: f64 = 100.0;

/// Is this `1-Mar`, `Sep-02`, `2024-03-01` or `01/03/2024`?
fn is_date(id: &str) -> bool {
    if id.len() > 19 || !id.bytes().take(5).any(|byte| byte == b'-' || byte == b'/') {
        return false;
    }
    let parts: Vec<_> = id.trim_end_matches(" 00:00:00").split(['-', '/']).collect();
    let number = |part: &str, lengths: &[usize]| {
        lengths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let (day, year) = (|part: &str| number(part, &[1, 2]), |part: &str| number(part, &[2, 4]));
    let month = |part: &str| MONTHS.iter().any(|month| part.eq_ignore_ascii_case(month));
    match parts[..] {
        [a, b] => day(a) && month(b) || month(a) && day(b),
        [a, b, c] => {
            day(a) && (day(b) || month(b)) && year(c) || number(a, &[4]) && day(b) && day(c)
        }
        _ => false,
    }
}

/// Makes every id stand for one row, or says why it cannot. Rows that `overlap` count the same reads.
pub fn check(counts: &mut Counts, name: &str, overlap: bool, reader: &mut Reader) -> Result<()> {
    let (notes, sum_duplicates) = (&mut reader.notes, reader.options.sum_duplicates);
    let genes = &counts.genes.clone();
    memory::check_room::<[u64; 4]>(genes.len())?;
    // Most tables have no repeats, and their hashes alone show that sooner.
    let distinct = || {
        let hasher = RandomState::default();
        let mut hashes = HashSet::with_capacity_and_hasher(genes.len(), RandomState::default());
        genes.iter().all(|id| hashes.insert(hasher.hash_one(id)))
    };
    let dates = || Vec::from_iter((0..genes.len()).filter(|&row| is_date(&genes[row])));
    let (distinct, dates) = parallel::join(distinct, dates);
    if !dates.is_empty() {
        notes.warn(format!(
            "A spreadsheet seems to have turned gene symbols into dates: {}. They are kept as they are, and never merged.",
            quoted(genes.pick(&dates).iter())
        ));
    }
    if genes.iter().any(str::is_empty) {
        notes.warn(format!("One row of {name} has an empty gene id, and is kept under that."));
    }
    // `1-Mar` may stand for both MARCH1 and MARC1.
    let keys = genes.iter().enumerate().map(|(row, id)| (id, dates.binary_search(&row).ok()));
    let groups = (!distinct).then(|| group(keys)).filter(|(firsts, _)| firsts.len() < genes.len());
    let Some((mut kept, places)) = groups else { return Ok(()) };
    let repeats = Vec::from_iter((0..genes.len()).filter(|&row| kept[places[row]] != row));
    let repeated = genes.pick(&repeats);
    let repeated = repeated.pick(&group(repeated.iter()).0);
    let (ids, values) = (quoted(repeated.iter()), &counts.values);
    let reads = |row: usize| values.row(row).iter().sum::<f64>();
    let are_copies = values.width() > 1
        && repeats.iter().all(|&row| values.row(row) == values.row(kept[places[row]]))
        && repeats.iter().any(|&row| reads(row) >= TELLING_READS);
    if let Some(parents) = counts.parent_genes().filter(|_| reader.options.is_for_usage())
        && repeats.iter().any(|&row| parents[row] != parents[kept[places[row]]])
    {
        refuse!(
            [GENE_COLUMN],
            "{name} has {ids} in more than one gene; give each row an id of its own, and name that column with {GENE_COLUMN}"
        );
    }
    // Each row has one place on the genome, and many genes have several rows.
    let placed = ["Start", "End"].iter().all(|name| counts.annotation.numbers(name).is_some());
    if placed && !are_copies && 5 * repeated.len() > kept.len() {
        let sentence = format!(
            "{name} has a row for each exon, as of {ids}. A sum of those counts a read twice, or not at all, \
             where it spans a junction; count by gene instead, which featureCounts does without -f"
        );
        if !sum_duplicates {
            refuse!("{sentence}");
        }
        notes.warn(sentence + ".");
    }
    if overlap || are_copies && !sum_duplicates {
        for &row in &repeats {
            if reads(row) > reads(kept[places[row]]) {
                kept[places[row]] = row;
            }
        }
        notes.state(format!(
            "Rows with the same id count the same reads, so one with the most was kept: {ids}."
        ));
        kept.sort_unstable();
        counts.keep_rows(&kept);
    } else if sum_duplicates {
        notes.state(format!("Rows with the same id were summed: {ids}."));
        if are_copies {
            notes.warn("The rows that were summed are copies of each other, so their reads may count more than once.");
        }
        let places: Vec<_> = places.into_iter().map(Some).collect();
        let summed = sum_rows(counts, genes.pick(&kept), &places)?;
        *counts = Counts { annotation: counts.annotation.pick(&kept), ..summed };
    } else {
        refuse!(
            [SUM_DUPLICATES],
            "{name} has more than one row for {ids}; make the gene ids unique, or sum such rows with {SUM_DUPLICATES}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_are_told_from_genes() {
        let dates = ["1-Mar", "Sep-02", "2024-03-01 00:00:00", "01/03/2024"];
        assert!(dates.into_iter().all(super::is_date));
        assert!(!["SEPT2", "mir-1-2", "7-Sk", "Mar-123"].into_iter().any(super::is_date));
    }
}
