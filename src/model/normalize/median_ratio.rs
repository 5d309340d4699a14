//! The median of ratios to each gene's geometric mean (Anders and Huber 2010, Genome Biology 11:R106).

use super::geometric_mean;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::lanes::{exp_in_place, ln_in_place};
use crate::math::order::median;
use crate::{Matrix, Result};

/// Size factors from the genes with reads in every sample.
///
/// Very sparse data may have none. Then each gene counts in the samples where it has reads.
pub fn factors(
    counts: &Matrix,
    rows: &[usize],
    libraries: &[f64],
    progress: &Progress,
) -> Result<Vec<f64>> {
    const PART: usize = 256;
    let is_complete =
        |&row: &usize| counts.row(row).iter().fold(true, |all, &count| all & (count > 0.0));
    let complete: Vec<_> = rows.iter().copied().filter(is_complete).collect();
    let rows = if complete.is_empty() { rows } else { &complete };
    // Depths average to zero on the log scale, so they matter only where samples are missing.
    let typical = geometric_mean(libraries);
    let depths: Vec<_> = libraries.iter().map(|size| (size / typical).ln()).collect();
    let centre = |(&row, logs): (&usize, &[f64])| {
        if !complete.is_empty() {
            return logs.iter().sum::<f64>() / logs.len() as f64;
        }
        let seen = counts.row(row).iter().zip(logs.iter().zip(&depths));
        let seen = seen.filter(|(count, _)| **count > 0.0).map(|(_, (log, depth))| log - depth);
        seen.clone().sum::<f64>() / seen.count() as f64
    };
    let part = |rows: &[usize]| {
        let mut logs = Vec::from_iter(rows.iter().map(|&row| counts.row(row))).concat();
        ln_in_place(&mut logs);
        rows.iter().zip(logs.chunks(counts.width())).map(centre).collect::<Vec<_>>()
    };
    let mut means = parallel::map(rows.chunks(PART), part).concat();
    exp_in_place(&mut means);
    counts.map_columns(rows, |sample, mut ratios| {
        progress.advance(1)?;
        ratios.iter_mut().zip(&means).for_each(|(ratio, mean)| *ratio /= mean);
        if complete.is_empty() {
            ratios.retain(|&ratio| ratio > 0.0);
        }
        ln_in_place(&mut ratios);
        Ok(if ratios.is_empty() { depths[sample] } else { median(&ratios) }.exp())
    })
}
