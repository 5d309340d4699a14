//! Tells normalised values from counts. Nothing in a file marks them, so the values must.

use std::ops::{Range, RangeInclusive};

use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::math::order::median;
use crate::study::Counts;
use crate::study::headings::unit;
use crate::{Matrix, Result};

/// The evidence comes from this many samples, which share a cache line.
const SAMPLES: usize = 8;
/// Whole numbers are told from fractions by about this many rows.
const GLIMPSE: usize = 2000;
/// With fewer values, any of the patterns could be chance.
const ENOUGH: usize = 20;
const MILLION: f64 = 1e6;
/// Log2 of a billion reads.
const LARGEST_LOG: f64 = 30.0;
/// FPKM sum to a million times the mean of 1,000 / length, which stays under this.
const LARGEST_FPKM_TOTAL: f64 = 5e6;
/// The lengths of short reads.
const READ_LENGTHS: RangeInclusive<usize> = 25..=310;

/// Refuses values that are plainly not counts, and warns of doubtful ones. Those that a
/// program has `scaled` are fractions for a known reason.
pub fn check(counts: &Counts, name: &str, scaled: bool, notes: &mut Notes) -> Result<()> {
    let (values, width) = (&counts.values, counts.samples.len().min(SAMPLES));
    let glimpse =
        values.rows().step_by(values.height().div_ceil(GLIMPSE)).flat_map(|row| &row[..width]);
    let (mut positive, mut fractional, mut tiny) = (0, 0, 0);
    for &value in glimpse {
        positive += usize::from(value > 0.0);
        fractional += usize::from(value != (value as u64) as f64);
        tiny += usize::from(value > 0.0 && value < 0.5);
    }
    let sums = &values.sum_rows(values.height(), width, |row| row);
    let could_be_fpkm = || median(sums) < LARGEST_FPKM_TOTAL && values.values().contains(&0.0);
    let largest = || values.values().iter().copied().fold(0.0, f64::max);
    let is_small = || values.values().iter().all(|&value| value < LARGEST_LOG);
    let near_million =
        |tolerance: f64| sums.iter().all(|sum| (sum / MILLION - 1.0).abs() < tolerance);
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let labelled = || {
        let has_fractions = |column: usize| {
            2 * values.rows().filter(|row| row[column].fract() != 0.0).count()
                > values.rows().filter(|row| row[column] > 0.0).count()
        };
        counts.samples.iter().enumerate().find_map(|(column, sample)| {
            Some((sample, unit(sample)?)).filter(|_| has_fractions(column))
        })
    };
    // The median of variance / mean for Poisson counts, (1 - 2 / (9 df))^3, and what even a few
    // genes do not reach by chance.
    let poisson = (1.0 - 2.0 / (9.0 * (width - 1) as f64)).powi(3);
    let far_under = if width == 2 { 0.1 } else { 0.25 };
    if lost_thousands(values) {
        refuse!(
            [ASSUME_COUNTS],
            "{name} seems to hold thousands as fractions, as when 1.300 is saved again as 1.3: no count reaches 1,000, and \
             genes with hundreds of reads in one sample have about one in another. Export it again with no separator \
             of thousands, or overrule this with {ASSUME_COUNTS}"
        );
    }
    let evidence = if let Some((sample, unit)) = labelled() {
        format!("the column '{sample}' is named for {}", unit.to_uppercase())
    } else if 2 * fractional <= positive {
        let per_million = near_million(0.005) && sums.iter().any(|&sum| sum != sums[0]);
        let steady = || {
            // Logs of unlike tissues vary more, but span many doublings, which narrow counts do not.
            let low = largest() / 4.0;
            let ranging =
                values.height() > 50 * ENOUGH && values.values().iter().any(|&value| value < low);
            let limit = if ranging { 0.7 * poisson } else { far_under };
            too_steady(values, width, 3.0..LARGEST_LOG, limit)
        };
        if let Some(length) = read_length(values, width) {
            let twice = 2 * length;
            refuse!(
                [ASSUME_COUNTS],
                "{name} holds base coverage, not counts of reads: weak genes have {length} or {twice} far more often than 1 or 2. \
                 Divide each sample by its mean mapped read length and round, or overrule this with {ASSUME_COUNTS}"
            );
        } else if let Some(ratio) = is_small().then(steady).flatten() {
            format!(
                "the largest value is {}, and genes vary only {ratio:.2} times as much as counted reads must, as on a rounded log scale",
                largest()
            )
        } else if per_million && steady().is_some() {
            "every sample sums to a million, and genes vary less than counted reads must, as with rounded TPM and CPM".into()
        } else {
            if per_million {
                notes.warn(format!("Every sample of {name} sums to about a million; check that these are not rounded TPM or CPM."));
            }
            if sums.iter().all(|&sum| sum > 1e3 * MILLION) {
                notes.warn(format!("Every sample of {name} sums to over a billion; check that these are reads, not bases covered."));
            }
            return Ok(());
        }
    } else if near_million(1e-3) || width > 1 && near_million(0.02) {
        "every sample sums to a million, as TPM and CPM do".into()
    } else if width > 2 && sums.iter().all(|sum| (0.9..=1.0).contains(&(sum / MILLION))) {
        "every sample sums to just under a million, as filtered TPM and CPM do".into()
    } else if is_small() && values.height() >= ENOUGH {
        format!("the values are fractions and the largest is {:.1}, as on a log scale", largest())
    } else if let Some(unit) = unit(file) {
        format!("the values are fractions and the file is named for {}", unit.to_uppercase())
    } else if let Some((sample, step)) = scaled_by_sample(values, width) {
        format!(
            "each sample holds multiples of its own step ({step:.4} in '{}'), as CPM and normalised counts do",
            counts.samples[sample]
        )
    } else if let Some(ratio) =
        too_steady(values, width, 0.1..2.0, far_under).filter(|_| could_be_fpkm())
    {
        format!(
            "weak genes vary only {ratio:.2} times as much as counted reads must, as with FPKM and TPM"
        )
    } else if 30 * (positive - fractional) < positive
        && tiny > ENOUGH.max(positive / 20)
        && could_be_fpkm()
    {
        // Estimated counts can be tiny too, but those of unambiguous genes are whole.
        let share = 100 * tiny / positive;
        format!("hardly a value is whole and {share}% are under half a read, as with FPKM and TPM")
    } else {
        if 10 * fractional > 9 * positive && !scaled {
            notes.warn(format!("Nearly all values of {name} are fractions; check that they are estimated counts, not normalised ones."));
        }
        return Ok(());
    };
    refuse!(
        [ASSUME_COUNTS],
        "{name} does not hold raw counts: {evidence}. Give the raw counts, convert FPKM to counts with `rnadelta from-fpkm`, or overrule this with {ASSUME_COUNTS}"
    )
}

/// Were counts from 1,000 up divided by a thousand? Genes near that size then show both kinds of value.
fn lost_thousands(values: &Matrix) -> bool {
    let straddles = |row: &&[f64]| {
        row.iter().any(|&value| value >= 500.0 && value.fract() == 0.0)
            && row.iter().any(|&value| value > 1.0 && value < 2.0)
    };
    values.values().iter().all(|&value| value < 1000.0 && !(value > 0.0 && value < 1.0))
        && values.rows().filter(straddles).count() > 1
}

/// The read length, if values are bases covered: then one whole read is the commonest small value,
/// and two are common too, whereas counts grow rarer from 1 on.
fn read_length(values: &Matrix, width: usize) -> Option<usize> {
    let mut times = vec![0; 2 * READ_LENGTHS.end() + 2];
    let rows = values.rows().step_by(values.height().div_ceil(5 * GLIMPSE));
    for &value in rows.flat_map(|row| &row[..width]) {
        times.get_mut(value as usize).into_iter().for_each(|times| *times += 1);
    }
    let stands_out =
        |value: usize| times[value] >= ENOUGH.max(3 * times[value + 1]).max(times[1] + times[2]);
    let length = (1..times.len()).max_by_key(|&value| times[value])?;
    // Reads that overlap a gene in part give all the values in between.
    let between = times[1..length].iter().filter(|&&times| times > 0).count() > length / 4;
    let is_read = READ_LENGTHS.contains(&length) && stands_out(length) && stands_out(2 * length);
    (is_read && between && times[0] >= ENOUGH).then_some(length)
}

/// A sample and its step, if most samples are whole numbers times a factor of their own.
fn scaled_by_sample(values: &Matrix, width: usize) -> Option<(usize, f64)> {
    let steps: Vec<_> =
        (0..width).filter_map(|sample| Some((sample, step(values.column(sample))?))).collect();
    // Rounding to decimals, and reads shared in halves or thirds, give steps of 1 / n.
    let is_odd = |step: f64| (1.0 / step - (1.0 / step).round()).abs() * step > 1e-6;
    let &(sample, first) = steps.iter().find(|(_, step)| is_odd(*step))?;
    let differ = width == 1 || steps.iter().any(|(_, step)| (step / first - 1.0).abs() > 1e-4);
    (2 * steps.len() > width && differ).then_some((sample, first))
}

/// The number that the smallest values are all multiples of.
fn step(mut values: Vec<f64>) -> Option<f64> {
    values.retain(|&value| value > 0.0);
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values.truncate(10 * ENOUGH);
    let gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
    let least = gaps.fold(*values.first().filter(|_| values.len() >= ENOUGH)?, f64::min);
    // Each value that fits refines the step, which the file's rounding has blurred.
    let fits = |step: f64, &value: &f64| {
        let multiple = (value / step).round();
        ((value / step - multiple).abs() < 0.05 && multiple < 1e9).then(|| value / multiple)
    };
    (1..=6).find_map(|divisor| values.iter().try_fold(least / f64::from(divisor), fits))
}

/// The typical variance over the mean among genes with such means, if it is under `limit`.
fn too_steady(values: &Matrix, width: usize, means: Range<f64>, limit: f64) -> Option<f64> {
    let moments = |row: &[f64]| {
        let mean = row[..width].iter().sum::<f64>() / width as f64;
        let variance = row[..width].iter().map(|value| (value - mean).powi(2)).sum::<f64>()
            / (width - 1) as f64;
        means.contains(&mean).then_some(variance / mean)
    };
    let ratios: Vec<_> = values.rows().filter(|_| width > 1).filter_map(moments).collect();
    // Columns that are all alike are copies, which is another fault.
    let telling = ratios.len() >= ENOUGH && ratios.iter().any(|&ratio| ratio > 0.0);
    telling.then(|| median(&ratios)).filter(|&ratio| ratio < limit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_that_were_saved_as_fractions_stand_beside_hundreds() {
        let lost = |last: f64| {
            super::lost_thousands(&crate::Matrix::new(2, vec![806.0, 1.3, 1.02, 964.0, 7.0, last]))
        };
        assert_eq!([12.0, 1200.0, 0.5].map(lost), [true, false, false]);
    }

    #[test]
    fn scaled_counts_are_multiples_of_a_step() {
        let step = |value: fn(f64) -> f64| super::step((1..40).map(|n| value(n.into())).collect());
        let rounded = step(|reads| (reads * 0.7312 * 1e3).round() / 1e3);
        assert!((rounded.unwrap() - 0.7312).abs() < 1e-4);
        assert_eq!(step(|reads| reads + reads.sqrt().fract()), None);
    }
}
