//! The counts of eight genes side by side, for vector kernels.

use super::Observations;
use crate::Result;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::lanes::*;

/// [`LANES`] neighbouring genes. The last gene repeats where there are too few.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    counts: [&'a [f64]; LANES],
    sizes: [&'a [f64]; LANES],
    /// Most normalisations give all genes the same sizes.
    same_sizes: bool,
}

/// Counts and the effective library sizes that they came from.
#[derive(Clone, Copy)]
pub(super) struct Reads<S: Simd> {
    pub count: Lanes<S>,
    pub size: Lanes<S>,
}

impl<'a> Block<'a> {
    /// Block number `index`.
    #[inline(always)]
    pub fn new(observations: Observations<'a>, index: usize) -> Self {
        let genes: [_; LANES] =
            std::array::from_fn(|lane| (index * LANES + lane).min(observations.genes() - 1));
        let (mut counts, mut sizes): ([&[f64]; LANES], _) =
            ([&[]; LANES], [observations.sizes(genes[0]); LANES]);
        let same_sizes = !observations.sizes.differ_by_gene();
        for (lane, gene) in genes.into_iter().enumerate() {
            counts[lane] = observations.counts(gene);
            if !same_sizes {
                sizes[lane] = observations.sizes(gene);
            }
        }
        Self { counts, sizes, same_sizes }
    }

    /// The reads of one sample.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, sample: usize) -> Reads<S> {
        Reads {
            count: Lanes::from_fn(simd, |lane| self.counts[lane][sample]),
            size: match self.same_sizes {
                true => splat(simd, self.sizes[0][sample]),
                false => Lanes::from_fn(simd, |lane| self.sizes[lane][sample]),
            },
        }
    }

    /// The reads of several samples together.
    #[inline(always)]
    pub fn total<S: Simd>(&self, simd: S, samples: &[usize]) -> Reads<S> {
        let mut total = Reads { count: splat(simd, 0.0), size: splat(simd, 0.0) };
        for &sample in samples {
            let reads = self.sample(simd, sample);
            total.count += reads.count;
            total.size += reads.size;
        }
        total
    }
}

/// Runs `job` in parallel on each block's index, and keeps the order.
pub(super) fn map_blocks<T: Send>(
    blocks: usize,
    progress: &Progress,
    job: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    const PART: usize = 16;
    let part = |first: usize| {
        let indices = first..blocks.min(first + PART);
        progress.advance(indices.len()).map(|()| indices.map(&job).collect::<Vec<_>>())
    };
    let parts = parallel::try_map((0..blocks).step_by(PART), part)?;
    let mut results = Vec::with_capacity(blocks);
    parts.into_iter().for_each(|part| results.extend(part));
    Ok(results)
}

/// Runs `job` on each block's index, and joins the `N` values that it gives for each gene into columns.
pub(super) fn columns<const N: usize>(
    genes: usize,
    progress: &Progress,
    job: impl Fn(usize) -> [[f64; LANES]; N] + Sync,
) -> Result<[Vec<f64>; N]> {
    const PART: usize = 64 * LANES;
    let mut columns = std::array::from_fn(|_| vec![0.0; genes]);
    let mut pieces = columns.each_mut().map(|column| column.chunks_mut(PART));
    let next_part = |_| pieces.each_mut().map(|pieces| pieces.next().unwrap_or_default());
    let parts: Vec<_> = (0..genes.div_ceil(PART)).map(next_part).collect();
    parallel::try_map(parts.into_iter().enumerate(), |(index, mut part)| {
        for first in (0..part[0].len()).step_by(LANES) {
            for (cells, values) in part.iter_mut().zip(job((index * PART + first) / LANES)) {
                match cells[first..].first_chunk_mut() {
                    Some(whole) => *whole = values,
                    None => cells[first..]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(cell, value)| *cell = value),
                }
            }
        }
        progress.advance(PART / LANES)
    })?;
    Ok(columns)
}
