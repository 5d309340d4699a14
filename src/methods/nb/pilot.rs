//! Fits of a spread of genes, which settle the dispersion trend and the sample weights.

use nalgebra::DMatrix;

use super::Settings;
use super::genewise::{Detail, GeneFit, Genewise};
use super::layout::Layout;
use super::sample_weights::SampleVariances;
use super::sweep::{Gene, Sweep, spread_over};
use super::trend::DispersionTrend;
use crate::Result;

const GENES: usize = 2048;
const WEIGHING_ROUNDS: usize = 3;

/// The last fit of the training genes, with a row for each.
pub struct Pilot {
    pub trend: DispersionTrend,
    pub residuals: DMatrix<f64>,
    /// The blocks' levels.
    pub levels: DMatrix<f64>,
    /// One over each gene's variance, pulled toward the trend so that it is never large.
    pub precisions: Vec<f64>,
    pub sample_variances: SampleVariances,
}

impl Pilot {
    /// Fits with the weights of the sweep's layout.
    pub fn run(sweep: Sweep, genes: &[Gene], settings: Settings) -> Result<Self> {
        let mut genes = spread_over(genes, GENES);
        let mut pilot = Self::round(sweep, &mut genes, settings)?;
        // A noisy library spoils the residuals of its group, until it is weighed down.
        for _ in 0..WEIGHING_ROUNDS {
            let Some(weights) = pilot.sample_variances.trial_weights() else { break };
            let layout = &Layout { weights, ..sweep.layout.clone() };
            let next =
                Self::round(Sweep { layout, ..sweep }, &mut genes, settings)?.sample_variances;
            let is_settled = next.is_settled(&pilot.sample_variances);
            pilot.sample_variances = next;
            if is_settled {
                break;
            }
        }
        Ok(pilot)
    }

    /// The same without judging the libraries again, for a layout that has their weights.
    pub fn reweigh(&self, sweep: Sweep, genes: &[Gene], settings: Settings) -> Result<Self> {
        let mut genes = spread_over(genes, GENES);
        self.trend.apply(&mut genes);
        let sample_variances = self.sample_variances.clone();
        Ok(Self { sample_variances, ..Self::round(sweep, &mut genes, settings)? })
    }

    /// One fit, which leaves the `genes` at the trend that it finds.
    fn round(sweep: Sweep, genes: &mut [Gene], settings: Settings) -> Result<Self> {
        /// Degrees of freedom of the pull toward the trend.
        const PULL: f64 = 4.0;
        let kernel = Genewise(sweep.layout, Detail::Residuals);
        let (fits, [residuals, freedoms, levels, effects]) =
            sweep.run("Estimating dispersions", genes, &kernel)?;
        let assumed = Vec::from_iter(genes.iter().map(|gene| gene.dispersion));
        let trend = DispersionTrend::new(genes, &fits, settings.tuning.trend);
        trend.apply(genes);
        let precision = |((fit, gene), assumed): ((&GeneFit, &Gene), f64)| {
            (fit.df + PULL) / (fit.squares + PULL * fit.variance(assumed, gene.dispersion))
        };
        let precisions: Vec<_> = fits.iter().zip(&*genes).zip(assumed).map(precision).collect();
        let sample_variances = SampleVariances::new(
            [&residuals, &freedoms, &effects],
            &precisions,
            sweep.layout,
            settings.groups,
            settings.tuning.libraries,
        );
        Ok(Self { trend, residuals, levels, precisions, sample_variances })
    }
}
