//! Runs a kernel over genes, eight at a time and in parallel.

use nalgebra::DMatrix;

use super::glm::Glm;
use super::layout::Layout;
use super::residuals::Residuals;
use crate::Result;
use crate::base::runtime::Progress;
use crate::base::{memory, parallel};
use crate::math::lanes::*;
use crate::methods::Observations;

/// About this many counts make one task, so that tasks outlast their set-up and Ctrl-C stays prompt.
const COUNTS_IN_A_TASK: usize = 32_768;
/// A sample is left out by giving it no reads and this share of its size.
pub const LEFT_OUT: f64 = 1e-30;

/// A gene as it is fitted.
#[derive(Clone, Copy, Debug)]
pub struct Gene {
    /// Its index in the observations.
    pub index: usize,
    /// The log of its mean normalised count.
    pub abundance: f64,
    /// The dispersion of its likelihood.
    pub dispersion: f64,
    /// In a mixed layout, one over the variance of its blocks' log levels.
    pub ridge: f64,
    /// The sample whose count is left out.
    pub outlier: Option<u32>,
}

impl Gene {
    pub fn new(index: usize, abundance: f64, dispersion: f64) -> Self {
        Self { index, abundance, dispersion, ridge: 0.0, outlier: None }
    }
}

/// Work on eight genes that gives each a struct, and a row in each of `N` matrices.
pub trait Kernel<const N: usize>: Sync {
    type Output: Copy + Default + Send;

    /// The number of columns of each matrix.
    fn widths(&self) -> [usize; N];

    /// Fills `rows`, one matrix after the other. `glm` holds the genes' counts, sizes and dispersions.
    fn run<S: Simd>(
        &self,
        glm: &mut Glm<S>,
        residuals: &mut Residuals<S>,
        rows: &mut [Lanes<S>],
    ) -> [Self::Output; LANES];
}

/// A struct for each gene, and the matrices.
pub type Swept<T, const N: usize> = (Vec<T>, [DMatrix<f64>; N]);

/// The counts and the design that kernels run on.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub observations: Observations<'a>,
    pub layout: &'a Layout,
    pub progress: &'a Progress,
}

impl Sweep<'_> {
    /// What the kernel gives for each of `genes`.
    pub fn run<const N: usize, K: Kernel<N>>(
        &self,
        stage: &'static str,
        genes: &[Gene],
        kernel: &K,
    ) -> Result<Swept<K::Output, N>> {
        self.progress.stage(stage, genes.len());
        let work = self.layout.places() * self.layout.columns.len().max(1);
        let part = (COUNTS_IN_A_TASK / work / LANES).clamp(4, 32) * LANES;
        let mut matrices = [(); N].map(|()| DMatrix::zeros(0, 0));
        for (matrix, width) in matrices.iter_mut().zip(kernel.widths()) {
            *matrix =
                DMatrix::from_vec(genes.len(), width, memory::try_zeros(genes.len() * width)?);
        }
        let columns =
            matrices.iter_mut().flat_map(|own| own.as_mut_slice().chunks_mut(genes.len().max(1)));
        let pieces = parallel::row_parts(columns, part);
        let mut outputs = vec![K::Output::default(); genes.len()];
        let tasks = genes.chunks(part).zip(outputs.chunks_mut(part)).zip(pieces);
        parallel::try_map(tasks, |((genes, outputs), mut pieces)| {
            vectorized!(simd => run_part(simd, self, genes, kernel, outputs, &mut pieces));
            self.progress.advance(genes.len())
        })?;
        Ok((outputs, matrices))
    }
}

#[simd]
fn run_part<S: Simd, const N: usize, K: Kernel<N>>(
    simd: S,
    sweep: &Sweep,
    genes: &[Gene],
    kernel: &K,
    outputs: &mut [K::Output],
    columns: &mut [&mut [f64]],
) {
    let Sweep { observations, layout, .. } = *sweep;
    let (mut glm, mut residuals) = (Glm::new(simd, layout), Residuals::new(simd, layout));
    let mut rows = vec![splat(simd, 0.0); columns.len()];
    let scale = 1.0 / observations.sizes.mean();
    let mut loaded_sizes: [&[f64]; LANES] = [&[]; LANES];
    // Spare lanes repeat the last gene.
    let gene_in = |group: &[Gene], lane: usize| group[lane.min(group.len() - 1)];
    // Genes lie far apart in memory, and fetching them all first lets the waits overlap.
    let mut counts = Vec::with_capacity(genes.len().div_ceil(LANES) * layout.places());
    for group in genes.chunks(LANES) {
        let mut rows: [&[f64]; LANES] = [&[]; LANES];
        for (lane, row) in rows.iter_mut().enumerate() {
            *row = observations.counts(gene_in(group, lane).index);
        }
        for &sample in &layout.order {
            counts.push(Lanes::from_fn(simd, |lane| rows[lane][sample]));
        }
    }
    for (index, (group, outputs)) in genes.chunks(LANES).zip(outputs.chunks_mut(LANES)).enumerate()
    {
        glm.counts.copy_from_slice(&counts[index * layout.places()..][..layout.places()]);
        for (lane, loaded) in loaded_sizes.iter_mut().enumerate() {
            let gene = gene_in(group, lane);
            let sizes = observations.sizes(gene.index);
            // Most normalisations give all genes the same sizes.
            if !std::ptr::eq(*loaded, sizes) {
                *loaded = sizes;
                for (cell, &sample) in glm.sizes.iter_mut().zip(&layout.order) {
                    cell[lane] = sizes[sample] * scale;
                }
            }
            if let Some(outlier) = gene.outlier
                && let Some(place) = layout.order.iter().position(|&own| own == outlier as usize)
            {
                glm.counts[place][lane] = 0.0;
                glm.sizes[place][lane] *= LEFT_OUT;
                *loaded = &[];
            }
        }
        glm.dispersion = Lanes::from_fn(simd, |lane| gene_in(group, lane).dispersion);
        glm.ridge = Lanes::from_fn(simd, |lane| gene_in(group, lane).ridge);
        outputs.copy_from_slice(&kernel.run(&mut glm, &mut residuals, &mut rows)[..group.len()]);
        for (column, &values) in columns.iter_mut().zip(&rows) {
            store(values, &mut column[index * LANES..]);
        }
    }
}

/// At most `most` of `count` places, evenly spread. Genes are in order of abundance, so they span it.
pub fn spread(count: usize, most: usize) -> Vec<usize> {
    let taken = count.min(most);
    let step = count as f64 / taken as f64;
    (0..taken).map(|index| ((index as f64 + 0.5) * step) as usize).collect()
}

/// The `items` at such places.
pub fn spread_over<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    crate::base::pick(items, &spread(items.len(), most))
}
