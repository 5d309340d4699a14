//! The fit of each gene on its own.

use super::PRIOR_COUNT;
use super::glm::{CLOSE, EXACT, Glm, project};
use super::layout::Layout;
use super::residuals::Residuals;
use super::sweep::{Kernel, LEFT_OUT};
use crate::math::lanes::*;
use crate::methods::spike;

/// Dispersions hardly depend on the last digits of the means.
pub const ROUGH: f64 = 10.0 * CLOSE;

/// One gene's fit. Variances are relative to the one that its likelihood assumes.
#[derive(Clone, Copy, Debug, Default)]
pub struct GeneFit {
    /// With the penalty on random blocks.
    pub deviance: f64,
    /// The sum of squared residuals, with the same penalty.
    pub squares: f64,
    /// The degrees of freedom of the residuals.
    pub df: f64,
    /// The degrees of freedom that random blocks take up.
    pub block_df: f64,
    /// The share of Poisson noise in the assumed variance, 1 / (1 + dispersion × mean).
    pub poisson_share: f64,
    /// One over the variance of a block's log level, if the blocks were of one size.
    pub block_information: f64,
    /// How many times the highest normalised count exceeds the next.
    pub high_gap: f64,
    /// How many times the lowest falls short of the next.
    pub low_gap: f64,
    /// The normalised count that the others predict for a count that was left out.
    pub predicted: f64,
    pub converged: bool,
}

impl GeneFit {
    /// With too few degrees of freedom, a gene's residuals say nothing of its dispersion.
    pub fn has_residuals(&self) -> bool {
        self.df >= 0.25
    }

    /// The dispersion that would explain `variance`, where the likelihood `assumed` another.
    pub fn dispersion(&self, assumed: f64, variance: f64) -> f64 {
        assumed * (variance - self.poisson_share) / (1.0 - self.poisson_share).max(1e-12)
    }

    /// The reverse: the variance that a `dispersion` implies.
    pub fn variance(&self, assumed: f64, dispersion: f64) -> f64 {
        self.poisson_share + (1.0 - self.poisson_share) * dispersion / assumed
    }
}

/// How closely to fit, and what to give beside each [`GeneFit`].
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    /// A rough fit, and no more.
    Variance,
    /// A rough fit, with the residuals' scores on some axes.
    Projections(&'a [Vec<f64>]),
    /// A rough fit, with each sample's residual and its degrees of freedom, each block's level, and the
    /// coefficients in the units of the residuals.
    Residuals,
    /// The residuals' scores on two lists of axes, the levels' on a third, and coefficients that a prior
    /// count keeps finite.
    Scores([&'a [Vec<f64>]; 3]),
    /// The coefficients at the maximum of the likelihood.
    MaximumLikelihood,
}

/// The kernel that fits a layout. Its last matrix holds the coefficients.
pub struct Genewise<'a>(pub &'a Layout, pub Detail<'a>);

impl Kernel<4> for Genewise<'_> {
    type Output = GeneFit;

    fn widths(&self) -> [usize; 4] {
        let (places, blocks, columns) =
            (self.0.places(), self.0.blocks.len(), self.0.columns.len());
        match self.1 {
            Detail::Variance => [0; 4],
            Detail::Projections(axes) => [axes.len(), 0, 0, 0],
            Detail::Residuals => [places, places, blocks, columns],
            Detail::Scores([first, second, third]) => {
                [first.len(), second.len(), third.len(), columns]
            }
            Detail::MaximumLikelihood => [0, 0, 0, columns],
        }
    }

    #[inline(always)]
    fn run<S: Simd>(
        &self,
        glm: &mut Glm<S>,
        residuals: &mut Residuals<S>,
        rows: &mut [Lanes<S>],
    ) -> [GeneFit; LANES] {
        let (Self(layout, detail), zero) = (self, splat(glm.simd, 0.0));
        let (rows, coefficients) = rows.split_at_mut(rows.len() - self.widths()[3]);
        let (with_prior_count, tolerance) = match detail {
            Detail::Variance | Detail::Projections(_) => (None, ROUGH),
            Detail::Residuals => (Some(ROUGH), ROUGH),
            Detail::Scores(_) => (Some(CLOSE), EXACT),
            Detail::MaximumLikelihood => (None, EXACT * EXACT),
        };
        glm.start(layout);
        if let Some(tolerance) = with_prior_count {
            glm.converge(layout, PRIOR_COUNT, tolerance);
            coefficients.copy_from_slice(&glm.coefficients);
            if layout.blocks.len() > 1 && !layout.is_mixed {
                residuals.level(glm, layout);
            }
        }
        let stalled = glm.converge(layout, 0.0, tolerance).to_bitmask();
        let sums = residuals.measure(glm, layout);
        match detail {
            Detail::Variance => {}
            Detail::Projections(axes) => project(glm.simd, axes, &residuals.values, rows),
            Detail::Residuals => {
                let values =
                    residuals.values.iter().chain(&residuals.freedoms).chain(&residuals.levels);
                rows.iter_mut().zip(values).for_each(|(cell, &value)| *cell = value);
                let scale = (sums.information * (1.0 / layout.places() as f64)).sqrt();
                coefficients.iter_mut().for_each(|coefficient| *coefficient *= scale);
            }
            Detail::Scores(axes) => {
                let mut rest = rows;
                for (axes, values) in
                    axes.iter().zip([&residuals.values, &residuals.values, &residuals.levels])
                {
                    let (scores, later) = rest.split_at_mut(axes.len());
                    project(glm.simd, axes, values, scores);
                    rest = later;
                }
            }
            Detail::MaximumLikelihood => coefficients.copy_from_slice(&glm.coefficients),
        }

        let ([mut highest, mut next_highest, mut predicted], [mut lowest, mut next_lowest]) =
            ([zero; 3], [zero + f64::MAX; 2]);
        for ((&count, &size), &mean) in glm.counts.iter().zip(&glm.sizes).zip(&glm.means) {
            let level = spike::level(count, size);
            (highest, next_highest) = (highest.max(level), next_highest.max(highest.min(level)));
            (lowest, next_lowest) = (lowest.min(level), next_lowest.min(lowest.max(level)));
            predicted = size.simd_lt(LEFT_OUT.sqrt()).select(mean * level, predicted);
        }
        let (high_gap, low_gap) = (highest / next_highest, next_lowest / lowest);
        let block_information = sums.information * (1.0 / layout.blocks.len() as f64);
        std::array::from_fn(|lane| GeneFit {
            deviance: sums.deviance[lane],
            squares: sums.squares[lane],
            df: sums.df[lane],
            block_df: sums.block_df[lane],
            poisson_share: sums.poisson_share[lane],
            block_information: block_information[lane],
            high_gap: high_gap[lane],
            low_gap: low_gap[lane],
            predicted: predicted[lane],
            converged: stalled >> lane & 1 == 0,
        })
    }
}
