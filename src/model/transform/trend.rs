//! How dispersion falls with abundance.

use crate::Matrix;
use crate::base::parallel;
use crate::math::lanes::*;
use crate::math::order::ascending;
use crate::model::normalize::Sizes;

/// More genes or samples than these hardly move two parameters.
const GENES: usize = 1000;
const SAMPLES: usize = 256;
/// Genes with a lower mean say little of their dispersion.
const LEAST_MEAN: f64 = 5.0;
const DISPERSIONS: [f64; 2] = [1e-5, 10.0];
/// A gene further above the trend than this factor takes no part in it.
const OUTLYING: f64 = 15.0;

/// The dispersion a₀ + a₁ / mean (Love et al. 2014, Genome Biology 15:550).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trend {
    /// a₀, the dispersion of abundant genes.
    pub asymptote: f64,
    /// a₁, for means on the scale of the typical library.
    pub extra_poisson: f64,
}

impl Trend {
    /// Fits the trend as if all samples were replicates.
    pub fn blind(counts: &Matrix, sizes: &Sizes) -> Self {
        let scale = sizes.typical() / sizes.mean();
        let means: Vec<_> = sizes.base_means(counts).iter().map(|mean| mean * scale).collect();
        let ranked = ascending(&means);
        let above = |least| &ranked[ranked.partition_point(|&gene| means[gene] <= least)..];
        let enough = above(LEAST_MEAN).len() >= GENES / 10;
        let genes = evenly(above(if enough { LEAST_MEAN } else { 0.0 }), GENES);
        let samples = evenly(&ascending(sizes.effective()), SAMPLES);
        let block = |genes: &[usize]| {
            let gene = |lane: usize| genes[lane.min(genes.len() - 1)];
            let cell = |&sample: &usize| {
                let factor = |gene| sizes.row(gene)[sample] / sizes.typical();
                [
                    std::array::from_fn(|lane| counts.row(gene(lane))[sample]),
                    std::array::from_fn(|lane| means[gene(lane)] * factor(gene(lane))),
                ]
            };
            let cells: Vec<_> = samples.iter().map(cell).collect();
            let dispersions = vectorized!(simd => most_likely(simd, &cells));
            Vec::from_iter(genes.iter().map(|&gene| means[gene]).zip(dispersions))
        };
        let mut points = parallel::map(genes.chunks(LANES), block).concat();
        // An estimate at the bound says only that the gene is quiet.
        points.retain(|&(_, dispersion)| dispersion > 2.0 * DISPERSIONS[0]);
        Self::through(&points)
    }

    /// The dispersion of a gene with this mean.
    pub fn at(self, mean: f64) -> f64 {
        self.asymptote + self.extra_poisson / mean
    }

    /// A gamma regression of dispersions on 1 / mean, with no coefficient below zero.
    fn through(points: &[(f64, f64)]) -> Self {
        const STEPS: usize = 20;
        let mut trend = Self { asymptote: 0.1, extra_poisson: 1.0 };
        for _ in 0..STEPS {
            let [mut w, mut wx, mut wy, mut wxx, mut wxy] = [0.0; 5];
            for &(mean, y) in points.iter().filter(|&&(mean, y)| y < OUTLYING * trend.at(mean)) {
                let (weight, x) = (trend.at(mean).powi(-2), 1.0 / mean);
                (w, wx, wy) = (w + weight, wx + weight * x, wy + weight * y);
                (wxx, wxy) = (wxx + weight * x * x, wxy + weight * x * y);
            }
            let spread = w * wxx - wx * wx;
            if spread <= 1e-9 * w * wxx {
                break;
            }
            trend.extra_poisson = ((w * wxy - wx * wy) / spread).clamp(0.0, wxy / wxx);
            trend.asymptote = ((wy - trend.extra_poisson * wx) / w).max(DISPERSIONS[0]);
        }
        trend
    }
}

/// At most `count` of the items, at even steps.
pub(crate) fn evenly<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|step| items[(2 * step + 1) * items.len() / (2 * count)]).collect()
}

/// The dispersions that maximise the Cox-Reid likelihood, given each sample's counts and means.
#[simd]
fn most_likely<S: Simd>(simd: S, cells: &[[[f64; LANES]; 2]]) -> [f64; LANES] {
    const STEPS: usize = 14;
    const GOLDEN: f64 = 0.618_033_988_749_895;
    // Golden-section search: `best` lies between the ends, nearer to `near`.
    let [mut near, mut far] = DISPERSIONS.map(|bound| splat(simd, bound.ln()));
    let mut best = far + (near - far) * GOLDEN;
    let mut highest = log_likelihood(simd, cells, exp(best));
    for _ in 0..STEPS {
        let trial = near + (far - near) * GOLDEN;
        let value = log_likelihood(simd, cells, exp(trial));
        let better = value.simd_gt(highest);
        (near, far) = (better.select(best, trial), better.select(far, near));
        (best, highest) = (better.select(trial, best), value.max(highest));
    }
    *exp(best)
}

#[simd]
fn log_likelihood<S: Simd>(simd: S, cells: &[[[f64; LANES]; 2]], dispersion: Lanes<S>) -> Lanes<S> {
    let (size, log_dispersion) = (1.0 / dispersion, ln(dispersion));
    let (mut sum, mut information) = (splat(simd, 0.0), splat(simd, 0.0));
    for [count, mean] in cells {
        let (count, mean) = (load(simd, count, 0.0), load(simd, mean, 0.0));
        let excess = mean * dispersion;
        sum += ln_gamma_step(size, count) + count * log_dispersion - (count + size) * ln_1p(excess);
        information += mean / (excess + 1.0);
    }
    sum - ln(information) * 0.5
}
