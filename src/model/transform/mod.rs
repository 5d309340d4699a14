//! Values for plots, clustering and machine learning, whose noise is the same at every abundance.

mod backfit;
mod effects;
mod trend;

use std::f64::consts::LOG2_E;

pub use backfit::{Adjustment, Effect};
pub use effects::{are_confounded, contrasts, remove_effect};
pub use trend::Trend;
pub(crate) use trend::evenly;

use crate::base::parallel;
use crate::math::lanes::*;
use crate::model::normalize::Sizes;
use crate::{Matrix, Result};

/// The variance-stabilising transform of Anders and Huber (2010, Genome Biology 11:R106).
///
/// A normalised count q whose variance is (1 + a₁) q + a₀ q² becomes 2 log2((√q + √(q + c)) / 2),
/// with c = (1 + a₁) / a₀. That tends to log2 q for large counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vst {
    /// c, the count at which counting noise equals the other variation.
    crossover: f64,
}

impl Vst {
    /// Learns the curve from all samples, blind to their conditions.
    pub fn fit(counts: &Matrix, sizes: &Sizes) -> Self {
        let trend = Trend::blind(counts, sizes);
        Self { crossover: (1.0 + trend.extra_poisson) / trend.asymptote }
    }

    /// The values of these genes, on the log2 scale.
    pub fn rows(self, counts: &Matrix, sizes: &Sizes, rows: &[usize]) -> Result<Matrix> {
        let typical = sizes.typical();
        let mut values = Matrix::try_from_rows(rows.len(), counts.width(), |index, cells| {
            let reads = counts.row(rows[index]).iter().zip(sizes.row(rows[index]));
            for (cell, (count, size)) in cells.iter_mut().zip(reads) {
                *cell = count * (typical / size);
            }
        })?;
        parallel::map(values.values_mut().chunks_mut(1 << 14), |part| self.apply(part));
        Ok(values)
    }

    /// Transforms counts that were divided by their size factors.
    pub fn apply(self, normalized: &mut [f64]) {
        #[simd]
        fn kernel<S: Simd>(simd: S, crossover: f64, values: &mut [f64]) {
            for chunk in values.chunks_mut(LANES) {
                let count = load(simd, chunk, 0.0);
                let root = (count * (count + crossover)).sqrt();
                store(ln((count + root).mul_add(0.5, 0.25 * crossover)) * LOG2_E, chunk);
            }
        }
        vectorized!(simd => kernel(simd, self.crossover, normalized));
    }
}

/// The variance-stabilised values of these genes. The curve is learnt from all genes.
pub fn vst(counts: &Matrix, sizes: &Sizes, rows: &[usize]) -> Result<Matrix> {
    Vst::fit(counts, sizes).rows(counts, sizes, rows)
}
