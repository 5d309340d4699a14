//! The spread of well-counted genes on which the samples are compared.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::layout::Groups;
use crate::Result;
use crate::base::memory::try_zeros;
use crate::math::basis::add_scaled;
use crate::math::dense::{gram, row_squares};
use crate::math::lanes::ln_in_place;
use crate::math::order::median;
use crate::model::normalize::Sizes;
use crate::study::Counts;

const WORK_FOR_A_THREAD: usize = 1 << 15;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub genes: usize,
    /// The genes are the most abundant of this many times as many.
    pub drawn: u64,
    /// Added before the logarithm, so that counting noise in weak genes does not drown the others.
    pub prior_count: f64,
    /// With fewer genes, labels and outliers are not judged.
    pub least_for_labels: usize,
    /// Fewer genes cannot tell alike samples from a small table that was typed by hand.
    pub least_for_likeness: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            genes: 1024,
            drawn: 2,
            prior_count: 4.0,
            least_for_labels: 100,
            least_for_likeness: 30,
        }
    }
}

/// Genes in rows, from the most abundant down, and a column for each sample.
pub(super) struct Panel {
    pub counts: DMatrix<f64>,
    /// ln(normalised count + prior count), less the mean of its gene and of its sample.
    pub logs: DMatrix<f64>,
    /// The variance that counting gives to `logs` in each sample, averaged over genes.
    pub counting_noise: Vec<f64>,
}

impl Panel {
    /// The genes are drawn from the `rows` by their ids, so that their order does not matter.
    pub fn new(study: &Counts, sizes: &Sizes, rows: &[usize], settings: &Settings) -> Result<Self> {
        let (samples, prior_count) = (study.samples.len(), settings.prior_count);
        let limit = (u64::MAX / rows.len().max(1) as u64)
            .saturating_mul(settings.drawn * settings.genes as u64);
        let draw = |&row: &usize| {
            let ticket = lottery(&study.genes[row]);
            let mean = || study.values.row(row).iter().sum::<f64>() / samples as f64;
            (ticket <= limit).then(|| (mean(), ticket, row))
        };
        let least = WORK_FOR_A_THREAD.div_ceil(samples);
        let mut genes: Vec<_> = rows.par_iter().with_min_len(least).filter_map(draw).collect();
        genes.sort_unstable_by_key(|&(mean, ticket, _)| {
            u128::from(!mean.to_bits()) << 64 | u128::from(ticket)
        });
        genes.truncate(settings.genes);

        let height = genes.len();
        let matrix =
            || try_zeros(height * samples).map(|cells| DMatrix::from_vec(height, samples, cells));
        let (mut counts, mut logs, typical) = (matrix()?, matrix()?, sizes.typical());
        let fill = |(sample, (counts, logs)): (usize, (&mut [f64], &mut [f64]))| {
            for ((count, log), &(.., row)) in counts.iter_mut().zip(&mut *logs).zip(&genes) {
                *count = study.values.row(row)[sample];
                *log = *count * typical / sizes.row(row)[sample] + prior_count;
            }
            ln_in_place(logs);
            let mean = logs.iter().sum::<f64>() / height as f64;
            logs.iter_mut().for_each(|log| *log -= mean);
        };
        let chunk = height.max(1);
        let columns = counts.as_mut_slice().par_chunks_mut(chunk);
        let columns = columns.zip(logs.as_mut_slice().par_chunks_mut(chunk)).enumerate();
        columns.with_min_len(WORK_FOR_A_THREAD.div_ceil(chunk)).for_each(fill);
        centre(&mut logs, &Vec::from_iter(0..samples));
        let noise: f64 = genes.iter().map(|(mean, ..)| mean / (mean + prior_count).powi(2)).sum();
        let noise = |size: &f64| noise / height as f64 * typical / size;
        Ok(Self { counts, logs, counting_noise: sizes.effective().iter().map(noise).collect() })
    }

    pub fn genes(&self) -> usize {
        self.counts.nrows()
    }

    /// The logs of these samples, less their own mean in each gene.
    pub fn residuals(&self, samples: &[usize]) -> DMatrix<f64> {
        let mut logs = self.logs.select_columns(samples);
        centre(&mut logs, &Vec::from_iter(0..samples.len()));
        logs
    }

    /// The squared distance between two samples' logs.
    pub fn distance(&self, [a, b]: [usize; 2]) -> f64 {
        (self.logs.column(a) - self.logs.column(b)).norm_squared()
    }

    /// What the cells leave of each sample, with genes on one scale, as columns of length one.
    pub fn scaled_residuals(&self, cells: &Groups) -> DMatrix<f64> {
        let mut residuals = self.logs.clone();
        cells.members.iter().for_each(|cell| centre(&mut residuals, cell));
        let squares = row_squares(&residuals);
        let floor = median(&squares) + f64::MIN_POSITIVE;
        let scales = DVector::from_iterator(
            squares.len(),
            squares.iter().map(|square| (floor / (square + floor)).sqrt()),
        );
        residuals.column_iter_mut().for_each(|mut sample| sample.component_mul_assign(&scales));
        to_unit_columns(&mut residuals);
        residuals
    }
}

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

/// Takes each gene's mean over these `samples` off them.
fn centre(logs: &mut DMatrix<f64>, samples: &[usize]) {
    let (mut sums, share) = (vec![0.0; logs.nrows()], (samples.len() as f64).recip());
    samples.iter().for_each(|&sample| add_scaled(&mut sums, 1.0, column(logs, sample)));
    for &sample in samples {
        add_scaled(logs.column_mut(sample).as_mut_slice(), -share, &sums);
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
