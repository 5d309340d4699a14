//! The spread of well-counted genes on which the samples are compared.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::layout::Groups;
use crate::Result;
use crate::base::memory::try_zeros;
use crate::math::dense::{gram, row_squares};
use crate::math::lanes::ln_in_place;
use crate::math::order::median;
use crate::model::normalize::Sizes;
use crate::study::Counts;

const LEAST_MEAN_COUNT: f64 = 10.0;
/// Added before the logarithm, so that counting noise in weak genes does not drown the others.
pub(super) const PRIOR_COUNT: f64 = 4.0;

/// Genes in rows, from the most abundant down, and a column for each sample.
pub(super) struct Panel {
    pub counts: DMatrix<f64>,
    /// ln(normalised count + [`PRIOR_COUNT`]), less the mean of its gene and of its sample.
    pub logs: DMatrix<f64>,
    /// The variance that counting gives to `logs` in each sample, averaged over genes.
    pub counting_noise: Vec<f64>,
}

impl Panel {
    /// The more abundant half of about twice `size` of the `rows`, drawn by their ids and so in any order.
    pub fn new(study: &Counts, sizes: &Sizes, rows: &[usize], size: usize) -> Result<Self> {
        let samples = study.samples.len();
        let limit = (u64::MAX / rows.len().max(1) as u64).saturating_mul(2 * size as u64);
        let drawn = rows.iter().map(|&row| (lottery(&study.genes[row]), row));
        let drawn: Vec<_> = drawn.filter(|&(ticket, _)| ticket <= limit).collect();
        let with_mean = |&(ticket, row): &(u64, usize)| {
            let mean = study.values.row(row).iter().sum::<f64>() / samples as f64;
            (mean >= LEAST_MEAN_COUNT).then_some((mean, ticket, row))
        };
        let least = WORK_FOR_A_THREAD.div_ceil(samples);
        let mut genes: Vec<_> =
            drawn.par_iter().with_min_len(least).filter_map(with_mean).collect();
        genes.sort_unstable_by_key(|&(mean, ticket, _)| (!mean.to_bits(), ticket));
        genes.truncate(size);

        let height = genes.len();
        let matrix =
            || try_zeros(height * samples).map(|cells| DMatrix::from_vec(height, samples, cells));
        let (mut counts, mut logs, typical) = (matrix()?, matrix()?, sizes.typical());
        let fill = |(sample, (counts, logs)): (usize, (&mut [f64], &mut [f64]))| {
            for ((count, log), &(.., row)) in counts.iter_mut().zip(&mut *logs).zip(&genes) {
                *count = study.values.row(row)[sample];
                *log = *count * typical / sizes.row(row)[sample] + PRIOR_COUNT;
            }
            ln_in_place(logs);
        };
        let chunk = height.max(1);
        let columns = counts.as_mut_slice().par_chunks_mut(chunk);
        let columns = columns.zip(logs.as_mut_slice().par_chunks_mut(chunk)).enumerate();
        columns.with_min_len(WORK_FOR_A_THREAD.div_ceil(chunk)).for_each(fill);
        centre(&mut logs);
        let noise: f64 = genes.iter().map(|(mean, ..)| mean / (mean + PRIOR_COUNT).powi(2)).sum();
        let noise = |size: &f64| noise / height as f64 * typical / size;
        Ok(Self { counts, logs, counting_noise: sizes.effective().iter().map(noise).collect() })
    }

    pub fn genes(&self) -> usize {
        self.counts.nrows()
    }

    /// The logs of these samples, less their own mean in each gene.
    pub fn residuals(&self, samples: &[usize]) -> DMatrix<f64> {
        let mut logs = self.logs.select_columns(samples);
        centre(&mut logs);
        logs
    }

    /// What the cells leave of each sample, with genes on one scale, as columns of length one.
    pub fn scaled_residuals(&self, cells: &Groups) -> DMatrix<f64> {
        let mut residuals = self.logs.clone();
        for cell in &cells.members {
            let own = self.residuals(cell);
            for (index, &sample) in cell.iter().enumerate() {
                residuals.column_mut(sample).copy_from_slice(column(&own, index));
            }
        }
        let squares = row_squares(&residuals);
        let floor = median(&squares) + f64::MIN_POSITIVE;
        let scales = nalgebra::DVector::from_iterator(
            squares.len(),
            squares.iter().map(|square| (floor / (square + floor)).sqrt()),
        );
        residuals.column_iter_mut().for_each(|mut sample| sample.component_mul_assign(&scales));
        to_unit_columns(&mut residuals);
        residuals
    }
}

const WORK_FOR_A_THREAD: usize = 1 << 15;

/// One sample's values.
pub(super) fn column(matrix: &DMatrix<f64>, sample: usize) -> &[f64] {
    &matrix.as_slice()[sample * matrix.nrows()..][..matrix.nrows()]
}

/// The inner products of the columns.
pub(super) fn products(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    gram(matrix, &vec![1.0; matrix.nrows()])
}

/// Scales each column to length one, unless it is zero.
pub(super) fn to_unit_columns(matrix: &mut DMatrix<f64>) {
    matrix.column_iter_mut().for_each(|mut column| _ = column.try_normalize_mut(1e-9));
}

fn centre(logs: &mut DMatrix<f64>) {
    let means = logs.column_mean();
    for mut sample in logs.column_iter_mut() {
        sample -= &means;
        sample.add_scalar_mut(-sample.mean());
    }
}

/// A number that looks random and depends on the id alone, on any machine.
fn lottery(id: &str) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, word: u64| {
        let product = (hash ^ word).wrapping_mul(ODD);
        product ^ product >> 32
    };
    let (words, rest) = id.as_bytes().as_chunks();
    let last = rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    words.iter().map(|&word| u64::from_le_bytes(word)).fold(mix(0, last), mix).wrapping_mul(ODD)
}
