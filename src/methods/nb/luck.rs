//! Whether some residuals are quieter than the rest, or only alike by luck.
//!
//! Genes vary together, so thousands of them do not show a few samples' variance as well as their number suggests.

use super::axes::Spectrum;
use super::prior::{Moderated, Squares};
use super::sweep::spread;

const GENES: usize = 2048;

/// When a few samples' lower variance is believed.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// It starts to be from this many standard errors of chance on.
    pub standard_errors: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { standard_errors: 3.0 }
    }
}

/// The typical variance of some residuals over that of the rest.
#[derive(Clone, Copy, Debug)]
pub struct VarianceRatio {
    ratio: f64,
    /// The sum of one over each side's degrees of freedom.
    inverse_df: f64,
}

impl VarianceRatio {
    /// `prior` is that of both together.
    pub fn new(own: &Squares, rest: &Squares, prior: &Moderated) -> Self {
        let genes = spread(own.df.len(), GENES);
        let mut ratio: f64 = 1.0;
        for _ in 0..4 {
            let mut totals = [1e-9; 4];
            for &gene in &genes {
                let squares = own.sums[gene] / ratio + rest.sums[gene];
                let precision = 1.0 / (prior.prior_df * prior.typical[gene] + squares);
                let sums = [
                    own.sums[gene] * precision,
                    own.df[gene],
                    rest.sums[gene] * precision,
                    rest.df[gene],
                ];
                totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            }
            ratio = totals[0] / totals[1] / (totals[2] / totals[3]);
        }
        // Small counts lose degrees of freedom, but are not the genes that vary together.
        let most_df = |side: &Squares| genes.iter().map(|&gene| side.df[gene]).fold(1e-9, f64::max);
        Self { ratio, inverse_df: 1.0 / most_df(own) + 1.0 / most_df(rest) }
    }

    /// How far chance explains the ratio, from zero to one, where residuals have these `spectra`.
    pub fn doubt(self, spectra: &[Spectrum], settings: Settings) -> f64 {
        // The more the axes' variances differ, the larger the genes' mean squared correlation.
        let scatter = spectra.iter().flat_map(|own| own.variances).map(|own| (own - 1.0).powi(2));
        let dimensions = spectra.iter().map(|own| (own.df + 2) * own.df.saturating_sub(1));
        let correlation = scatter.sum::<f64>() / dimensions.sum::<usize>().max(1) as f64;
        let variance = 2.0 * correlation * self.inverse_df;
        (settings.standard_errors.powi(2) * variance / self.ratio.ln().powi(2)).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lower_variance_is_believed_unless_genes_vary_together() {
        let halved = VarianceRatio { ratio: 0.5, inverse_df: 1.0 / 4.0 + 1.0 / 6.0 };
        let doubt = |variances: &[f64]| {
            halved.doubt(&[Spectrum { variances, df: 4, genes: 2000 }], Settings::default())
        };
        assert!(doubt(&[1.05, 1.0, 1.0, 0.95]) < 0.02);
        assert_eq!(doubt(&[2.8, 0.4, 0.4, 0.4]), 1.0);
    }
}
