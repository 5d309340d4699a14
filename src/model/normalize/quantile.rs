//! Quantile normalisation to the median of the sorted samples (Bullard et al. 2010; Gupta et al. 2012).

use super::mean;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::{Matrix, Result};

/// A size for each gene and sample that turns its count into the median count of that rank.
pub fn sizes(counts: &Matrix, libraries: &[f64], progress: &Progress) -> Result<Matrix> {
    let rows: Vec<_> = (0..counts.height()).collect();
    let sorted = counts.map_columns(&rows, |_, column| {
        progress.advance(1)?;
        // Counts are not negative, so their bits sort as they do.
        let mut bits: Vec<_> = column.into_iter().map(|count| count.abs().to_bits()).collect();
        bits.sort_unstable();
        Ok(bits)
    })?;
    let median_at = |across: &mut Vec<u64>, rank: usize| {
        across.clear();
        across.extend(sorted.iter().map(|column| column[rank]));
        let (below, &mut upper, _) = across.select_nth_unstable(sorted.len() / 2);
        let lower = below.iter().max().filter(|_| sorted.len() % 2 == 0).unwrap_or(&upper);
        (f64::from_bits(*lower) + f64::from_bits(upper)) / 2.0
    };
    let part = |ranks: &[usize]| {
        let mut across = Vec::new();
        Vec::from_iter(ranks.iter().map(|&rank| median_at(&mut across, rank)))
    };
    let targets = parallel::map(rows.chunks(parallel::PART), part).concat();
    let scale = mean(libraries);
    let lookup = |(sorted, &library): (Vec<u64>, _)| Lookup::new(&sorted, &targets, scale, library);
    let lookups = parallel::map(sorted.into_iter().zip(libraries), lookup);
    Matrix::try_from_rows(rows.len(), counts.width(), |gene, sizes| {
        for ((size, &count), lookup) in sizes.iter_mut().zip(counts.row(gene)).zip(&lookups) {
            *size = lookup.size(count);
        }
    })
}

/// One sample's size at each of its distinct counts.
struct Lookup {
    steps: Vec<(f64, f64)>,
    /// The same for the smallest whole counts, which are most of the table.
    small: Vec<f64>,
}

impl Lookup {
    fn new(sorted: &[u64], targets: &[f64], scale: f64, library: f64) -> Self {
        const SMALL: usize = 1024;
        let mut steps = Vec::new();
        let mut rank = 0;
        for ties in sorted.chunk_by(|a, b| a == b) {
            let (count, target) =
                (f64::from_bits(ties[0]), mean(&targets[rank..rank + ties.len()]));
            // No finite size maps to or from zero, so such counts borrow the size of the next step.
            if count > 0.0 && target > 0.0 {
                steps.push((count, scale * count / target));
            }
            rank += ties.len();
        }
        steps.push((f64::INFINITY, library));
        let mut lookup = Self { steps, small: Vec::new() };
        lookup.small = (0..SMALL).map(|count| lookup.size(count as f64)).collect();
        lookup
    }

    fn size(&self, count: f64) -> f64 {
        match self.small.get(count as usize) {
            Some(&size) if (count as usize) as f64 == count => size,
            _ => self.steps[self.steps.partition_point(|&(step, _)| step < count)].1,
        }
    }
}
