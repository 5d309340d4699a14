//! The mixture of log fold changes, its prior, and its posterior with every gene summed out.

use nalgebra::Vector4;

use super::PairVariation;
use super::bins::{BINS, Genes, Rows, SMALLEST, TILE, Tile, masses};
use super::curve::Curve;
use crate::Result;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::lanes::*;

/// The mixture without bounds: logit of `pi1`, the lean of the changed component, log `sigma0`,
/// and the log of how far that component reaches beyond its least.
pub(super) type Point = Vector4<f64>;

/// The normal priors of the last three coordinates. The first entries sketch the prior of `pi1`.
pub(super) const PRIOR_MEAN: Point = Point::new(-1.8, 0.0, -2.3, 0.0);
pub(super) const PRIOR_DEVIATION: Point = Point::new(1.4, 1.25, 1.5, 0.75);
/// `pi1` is Beta(1, this), so that a study in which all genes move alike reads as none standing out.
const UNCHANGED_WEIGHT: f64 = 4.0;
/// The root mean square of changed genes exceeds both this many `sigma0` and `LEAST_CHANGE`.
/// That keeps the components from swapping, or from splitting the unchanged genes between them.
const LEAST_RATIO: f64 = 2.0;
const LEAST_CHANGE: f64 = 0.25;
/// With pair variation, this share of changed genes comes from a much wider normal. Without them a
/// knocked-out gene among small changes would be put down to individuals who differ wildly.
const FAR_SHARE: f64 = 1e-4;
const FAR_DEVIATION: f64 = 6.0;

/// The paper's parameters, on the natural-log scale.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mixture {
    pub pi1: f64,
    pub mu1: f64,
    pub sigma0: f64,
    pub sigma1: f64,
}

impl Mixture {
    pub const NAMES: [&str; 4] = ["pi1", "mu1", "sigma0", "sigma1"];

    pub fn new(point: &Point) -> Self {
        // No prior reaches this far, and it keeps the exponentials finite.
        let [odds, lean, ln_sigma0, ln_excess] =
            point.data.0[0].map(|value| value.clamp(-100.0, 100.0));
        let sigma0 = ln_sigma0.exp();
        let reach = (LEAST_RATIO * sigma0).hypot(LEAST_CHANGE).hypot(ln_excess.exp());
        let pi1 = 1.0 / (1.0 + (-odds).exp());
        Self { pi1, mu1: reach * lean.tanh(), sigma0, sigma1: reach / lean.cosh() }
    }

    /// In the order of [`Self::NAMES`].
    pub fn values(self) -> [f64; 4] {
        [self.pi1, self.mu1, self.sigma0, self.sigma1]
    }
}

/// What the chains sample from: every gene's likelihood, and the shape of the changed component.
pub(super) struct Target {
    pub tiles: Vec<Tile>,
    /// Mass that the changed component has beside its normal, for each unit of `pi1`.
    far: [f32; BINS],
}

fn ln_prior(point: &Point) -> f64 {
    let share = point[0] - (1.0 + UNCHANGED_WEIGHT) * point[0].exp().ln_1p();
    let standardized = (point - PRIOR_MEAN).component_div(&PRIOR_DEVIATION);
    share - standardized.fixed_rows::<3>(1).norm_squared() / 2.0
}

impl Target {
    pub fn new(curves: &[Curve], variation: PairVariation) -> Self {
        let share = if variation == PairVariation::On { FAR_SHARE } else { 0.0 };
        Self {
            tiles: parallel::map(curves.chunks(TILE), Tile::new),
            far: masses(share, 0.0, FAR_DEVIATION),
        }
    }

    /// The mass that the unchanged and the changed component put in each bin.
    pub fn components(&self, mixture: Mixture) -> [[f32; BINS]; 2] {
        let Mixture { pi1, mu1, sigma0, sigma1 } = mixture;
        let mut changed = masses(pi1, mu1, sigma1);
        // Where both normals underflow, a gene counts as changed.
        for (mass, far) in changed.iter_mut().zip(self.far) {
            *mass = (*mass + pi1 as f32 * far).max(SMALLEST);
        }
        [masses(1.0 - pi1, 0.0, sigma0), changed]
    }

    /// The log posterior density at each point, up to a constant.
    pub fn ln_posteriors(&self, points: &[Point], progress: &Progress) -> Result<Vec<f64>> {
        /// The masses of this many points stay in the cache while the tiles pass.
        const POINTS: usize = 240;
        /// Sums run over fixed parts, so their order does not depend on the threads.
        const TILES: usize = 16;
        let batch = |points: &[Point]| {
            let components =
                parallel::map(points.iter(), |point| self.components(Mixture::new(point)));
            let mass =
                |point: usize, bin: usize| components[point][0][bin] + components[point][1][bin];
            let priors = Rows::new(points.len(), BINS, mass);
            let part = |tiles: &[Tile]| {
                let (mut sums, mut likelihoods) = (vec![[0.0; LANES]; points.len()], Vec::new());
                for tile in tiles {
                    priors.times(&tile.0, &mut likelihoods);
                    vectorized!(simd => add_logs(simd, &likelihoods, &mut sums));
                }
                progress.advance(0)?;
                Ok(sums.iter().map(|lanes| lanes.iter().sum()).collect())
            };
            let parts: Vec<Vec<f64>> = parallel::try_map(self.tiles.chunks(TILES), part)?;
            progress.advance(points.len())?;
            let total = |(index, point)| {
                ln_prior(point) + parts.iter().map(|part| part[index]).sum::<f64>()
            };
            Ok(points.iter().enumerate().map(total).collect())
        };
        let batches: Vec<Vec<f64>> = parallel::try_map(points.chunks(POINTS), batch)?;
        Ok(batches.concat())
    }
}

#[simd]
fn add_logs<S: Simd>(simd: S, likelihoods: &[Genes], sums: &mut [[f64; LANES]]) {
    for (genes, sum) in likelihoods.iter().zip(sums) {
        let two =
            Lanes::from_fn(simd, |lane| f64::from(genes[lane]) * f64::from(genes[LANES + lane]));
        (Lanes::load_array(simd, *sum) + ln(two)).store_array(sum);
    }
}
