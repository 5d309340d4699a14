//! Which genes have enough reads to test.

use crate::Matrix;
use crate::base::choice;
use crate::base::parallel;
use crate::math::order::median;

choice! {
    /// Which genes are tested.
    #[derive(Default)]
    Filter {
        /// Enough reads in enough samples
        #[default]
        Auto = "auto",
        /// At least 10 reference reads, and reads in at least half the reference samples
        Chung = "chung",
        /// All but genes with no reads
        None = "none",
    }
}

const LEAST_READS_IN_A_SAMPLE: f64 = 10.0;
const LEAST_READS_IN_ALL: f64 = 15.0;
/// Beyond this many samples in a group, a gene need be seen in only a share of the rest.
const LARGE_GROUP: f64 = 10.0;
const SHARE_OF_A_LARGE_GROUP: f64 = 0.7;

/// Genes with enough reads, scaled to the median library, in as many samples as the smallest group has.
///
/// The rule is that of Chen, Lun and Smyth (2016, F1000Research 5:1438). It does not look at which
/// samples those are, so it leaves p-values valid.
pub fn auto(counts: &Matrix, libraries: &[f64], smallest_group: f64) -> Vec<usize> {
    const ROUNDING: f64 = 1e-9;
    let typical = median(libraries);
    let least: Vec<_> =
        libraries.iter().map(|size| LEAST_READS_IN_A_SAMPLE * size / typical - ROUNDING).collect();
    let beyond = (smallest_group - LARGE_GROUP).max(0.0);
    let needed = smallest_group - beyond * (1.0 - SHARE_OF_A_LARGE_GROUP) - ROUNDING;
    keep(counts, |row| {
        let seen = row.iter().zip(&least).filter(|(count, least)| count >= least).count();
        seen as f64 >= needed && row.iter().sum::<f64>() >= LEAST_READS_IN_ALL
    })
}

/// Chung et al.'s (2013) rule: ten reads over the reference samples, and some in at least half.
pub fn chung(counts: &Matrix, reference: &[usize]) -> Vec<usize> {
    keep(counts, |row| {
        let empty = reference.iter().filter(|&&sample| row[sample] == 0.0).count();
        2 * empty <= reference.len()
            && reference.iter().map(|&sample| row[sample]).sum::<f64>() >= 10.0
    })
}

/// All genes with any reads.
pub fn none(counts: &Matrix) -> Vec<usize> {
    keep(counts, |row| row.iter().any(|&count| count > 0.0))
}

fn keep(counts: &Matrix, passes: impl Fn(&[f64]) -> bool + Sync) -> Vec<usize> {
    let verdicts = parallel::tabulate(counts.height(), |gene| passes(counts.row(gene)));
    (0..verdicts.len()).filter(|&gene| verdicts[gene]).collect()
}
