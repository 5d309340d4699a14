//! Genes that only some samples of single cells list. An outer join fills the others with NaN or zeros.

use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::study::Counts;

/// Chance leaves no zero where this many reads are expected.
const MANY_READS: f64 = 20.0;
/// Sex, or a deletion, silences fewer genes than this.
const MANY_GENES: usize = 15;

/// Leaves out the genes that have no value in some sample.
pub fn leave_out_unknown(counts: &mut Counts, name: &str, notes: &mut Notes) -> Result<()> {
    let is_known = |&row: &usize| !counts.values.row(row).iter().any(|value| value.is_nan());
    let (known, unknown): (Vec<_>, Vec<_>) = (0..counts.genes.len()).partition(is_known);
    if known.is_empty() {
        refuse!("every gene of {name} has missing values; save it again with the raw counts");
    } else if !unknown.is_empty() {
        let (count, ids) = (unknown.len(), quoted(counts.genes.pick(&unknown).iter()));
        notes.warn(format!("Some samples have missing values for {count} genes, as after an outer join. Those were left out: {ids}."));
        counts.keep_rows(&known);
    }
    Ok(())
}

/// Names the genes that have no reads in some samples, and many in every other.
pub fn name_silent(counts: &Counts, notes: &mut Notes) {
    let depths = counts.values.column_sums();
    let is_gap = |row: &[f64]| {
        let samples = || row.iter().zip(&depths);
        let shares =
            || samples().filter(|(reads, _)| **reads > 0.0).map(|(reads, all)| reads / all);
        let least = shares().fold(f64::INFINITY, f64::min);
        shares().count() > 1
            && samples().any(|(&reads, depth)| reads == 0.0 && least * depth >= MANY_READS)
    };
    let rows = counts.genes.iter().zip(counts.values.rows());
    let ids = Vec::from_iter(rows.filter(|(_, row)| is_gap(row)).map(|(id, _)| id));
    let sentence = format!(
        "{} genes have no reads in any cell of some samples, and many in the others: {}. Unless sex or the like explains \
         that, the samples were merged by an outer join, which fills in zeros; join them on the genes that they share.",
        ids.len(),
        quoted(&ids)
    );
    let report = if ids.len() < MANY_GENES { &mut notes.facts } else { &mut notes.warnings };
    report.extend((!ids.is_empty()).then_some(sentence));
}
