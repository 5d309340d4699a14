//! Likelihood ratios against a null hypothesis, as signed roots along each tested direction.

use nalgebra::DMatrix;

use super::PRIOR_COUNT;
use super::fit::Fit;
use super::genewise::GeneFit;
use super::glm::{CLOSE, Glm};
use super::layout::Layout;
use super::residuals::Residuals;
use super::sweep::{Gene, Kernel, Sweep};
use crate::Result;
use crate::base::pick;
use crate::math::dense::{columns, principal_axes, times};
use crate::math::lanes::*;

/// Under about this likelihood ratio, a standard error comes from the curvature instead.
const FLAT_RATIO: f64 = 0.1;
/// With T reads in two equal groups, a likelihood ratio is about 1 + this / T times the chi-squared
/// value of the exact binomial mid-p-value.
const EXCESS_OF_FEW_READS: f64 = 1.4;
/// One read among more samples than any study has would give less.
const LARGEST_VARIANCE: f64 = 1e5;

/// Every gene's fit of one layout.
pub struct FullModel {
    pub layout: Layout,
    /// In order of abundance, so that genes that share a vector converge together.
    pub genes: Vec<Gene>,
    pub fits: Vec<GeneFit>,
    /// A row for each gene. A prior count keeps them finite.
    pub coefficients: DMatrix<f64>,
}

/// The design under a null hypothesis.
pub struct Null {
    /// An orthonormal basis of what is tested, as weights on the full design's columns.
    pub directions: Vec<Vec<f64>>,
    /// The same over the places of the layout.
    pub vectors: Vec<Vec<f64>>,
    layout: Layout,
    /// What a likelihood ratio exceeds chi-squared by, for each unit of Poisson variance.
    excess: f64,
}

/// The evidence of each gene, at a variance of one.
pub struct Ratios {
    /// A column for each direction; a row's squares add up to the likelihood-ratio statistic.
    pub roots: DMatrix<f64>,
    /// The estimate along a direction over its root, so that estimate and test tell one story.
    pub errors: Vec<f64>,
    /// The share of the estimate's variance that comes from random blocks.
    pub block_shares: Vec<f64>,
}

impl FullModel {
    /// Each gene's weighted sums of its coefficients, in a column for each list of weights.
    pub fn estimates(&self, sums: &[Vec<f64>]) -> DMatrix<f64> {
        let weight = |row: usize, sum: usize| sums[sum].get(row).copied().unwrap_or(0.0);
        times(&self.coefficients, &DMatrix::from_fn(self.layout.columns.len(), sums.len(), weight))
    }
}

impl Null {
    /// The hypothesis that all `differences` are zero. An assumed dispersion asks for the likelihood ratio as it is.
    pub fn new(full: &Layout, differences: &[Vec<f64>], is_assumed: bool) -> Self {
        let (mut directions, layout) = full.split(differences);
        if full.is_mixed && directions.len() > 1 {
            directions = by_stratum(full, &directions);
        }
        let vectors: Vec<_> = directions.iter().map(|direction| full.combine(direction)).collect();
        // One over the number of samples, and more where a few of them carry the test.
        let unevenness =
            vectors.iter().flatten().map(|value| value.powi(4)).sum::<f64>() / vectors.len() as f64;
        Self {
            directions,
            vectors,
            layout,
            excess: if is_assumed { 0.0 } else { EXCESS_OF_FEW_READS * unevenness },
        }
    }

    /// The tested vectors over the places of the fit with a free level for each block.
    pub fn vectors_within(&self, fit: &Fit) -> Vec<Vec<f64>> {
        let (tested, within) = (&fit.tested().layout, &fit.within.layout);
        self.vectors.iter().map(|own| pick(&tested.by_sample(own), &within.order)).collect()
    }

    /// Tests that the coefficient along the first direction is `value`, and those along the others zero.
    pub fn ratios(&self, model: &FullModel, sweep: Sweep, value: f64) -> Result<Ratios> {
        let factors = self.vectors[0].iter().map(|column| (value * column).exp()).collect();
        let kernel = Restricted { null: self, full: &model.layout, factors };
        let (nulls, []) = sweep.run("Testing", &model.genes, &kernel)?;
        let mut roots = model.estimates(&self.directions);
        roots.column_mut(0).add_scalar_mut(-value);
        let squares = crate::math::dense::row_squares(&roots);
        let gene = |((fit, null), squares): ((&GeneFit, &NullFit), f64)| {
            // Without its outlier, a gene may have only the prior count to go by.
            let is_informed = null.variance > 0.0 && null.variance < LARGEST_VARIANCE;
            let variance = if is_informed { null.variance } else { 1.0 / PRIOR_COUNT };
            let poisson = variance * (1.0 - null.block_share) * fit.poisson_share;
            let ratio = (null.deviance - fit.deviance).max(0.0) / (1.0 + self.excess * poisson);
            let error = ((squares + FLAT_RATIO * variance) / (ratio + FLAT_RATIO)).sqrt();
            ((ratio / squares.max(1e-200)).sqrt(), error.clamp(1e-12, 1e6))
        };
        let (scales, errors): (Vec<_>, _) =
            model.fits.iter().zip(&nulls).zip(squares).map(gene).unzip();
        for column in roots.as_mut_slice().chunks_mut(scales.len()) {
            column.iter_mut().zip(&scales).for_each(|(root, scale)| *root *= scale);
        }
        Ok(Ratios {
            roots,
            errors,
            block_shares: nulls.iter().map(|null| null.block_share).collect(),
        })
    }
}

/// The same space, in directions that lie between the blocks or within them as far as they can.
fn by_stratum(layout: &Layout, directions: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let vectors = Vec::from_iter(directions.iter().map(|own| layout.combine(own)));
    let levels = DMatrix::from_fn(layout.blocks.len(), vectors.len(), |block, direction| {
        let cells = &vectors[direction][layout.blocks[block].clone()];
        cells.iter().sum::<f64>() / ((cells.len() - 1) as f64).sqrt()
    });
    let given = DMatrix::from_vec(directions[0].len(), directions.len(), directions.concat());
    let turned = given * principal_axes(levels.tr_mul(&levels)).1;
    columns(&turned).into_iter().map(<[f64]>::to_vec).collect()
}

#[derive(Clone, Copy, Default)]
struct NullFit {
    deviance: f64,
    /// The mean variance that it implies along the tested directions.
    variance: f64,
    /// The mean of d ln variance / d ln τ² over those directions, where τ² is the variance of random blocks.
    block_share: f64,
}

struct Restricted<'a> {
    null: &'a Null,
    full: &'a Layout,
    /// What the hypothesis multiplies each sample's mean by.
    factors: Vec<f64>,
}

impl Kernel<0> for Restricted<'_> {
    type Output = NullFit;

    fn widths(&self) -> [usize; 0] {
        []
    }

    #[inline(always)]
    fn run<S: Simd>(
        &self,
        glm: &mut Glm<S>,
        _: &mut Residuals<S>,
        _: &mut [Lanes<S>],
    ) -> [NullFit; LANES] {
        const STEP: f64 = 1e-4;
        let Null { directions, layout, .. } = self.null;
        glm.start(layout);
        for (mean, &factor) in glm.means.iter_mut().zip(&self.factors) {
            *mean *= factor;
        }
        // The deviance is flat at its minimum, so its error is the square of the means'.
        glm.converge(layout, 0.0, CLOSE);
        let deviance = glm.deviance(layout);
        let each = 1.0 / directions.len() as f64;
        let [mut variance, mut growth] = [splat(glm.simd, 0.0); 2];
        glm.inform(self.full, !layout.is_mixed);
        for direction in directions {
            let own = glm.variance(direction);
            variance += own * each;
            if layout.is_mixed {
                growth -= ln(own.max(1e-100)) * each;
            }
        }
        if layout.is_mixed {
            glm.ridge *= 1.0 / (1.0 + STEP);
            glm.inform(self.full, false);
            for direction in directions {
                growth += ln(glm.variance(direction).max(1e-100)) * each;
            }
        }
        let block_share = ((exp(growth) - 1.0) * (1.0 / STEP)).max(0.0).min(1.0 - 1e-9);
        std::array::from_fn(|lane| NullFit {
            deviance: deviance[lane],
            variance: variance[lane],
            block_share: block_share[lane],
        })
    }
}
