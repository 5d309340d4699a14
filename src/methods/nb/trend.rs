//! Piecewise-linear functions of abundance, and the trend of the dispersion.

use super::FIRST_DISPERSION;
use super::genewise::GeneFit;
use super::sweep::Gene;
use crate::math::lanes::exp_in_place;
use crate::math::order::median;

/// How the trend is drawn.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub genes_in_a_bin: usize,
    pub most_bins: usize,
    /// A dispersion too small to show beside Poisson noise is taken to add this share to it.
    pub least_biological_share: f64,
    /// The quasi-likelihood scale takes up whatever the trend leaves out beyond this.
    pub largest_dispersion: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            genes_in_a_bin: 128,
            most_bins: 12,
            least_biological_share: 0.05,
            largest_dispersion: 5.0,
        }
    }
}

/// Places in ascending order. A function is flat beyond the first and the last.
pub struct Knots(pub Vec<f64>);

impl Knots {
    /// The two knots around `place`, each with its share.
    #[inline]
    pub fn shares(&self, place: f64) -> [(usize, f64); 2] {
        let above = self.0.iter().take_while(|&&knot| knot <= place).count();
        let (low, high) = (above.saturating_sub(1), above.min(self.0.len() - 1));
        let share =
            if low == high { 0.0 } else { (place - self.0[low]) / (self.0[high] - self.0[low]) };
        [(low, 1.0 - share), (high, share)]
    }

    /// The function that has `values` at the knots, at `places` that rise.
    pub fn interpolate(&self, values: &[f64], places: impl Iterator<Item = f64>) -> Vec<f64> {
        let (knots, mut above) = (&self.0, 0);
        let at = |place: f64| {
            while above < knots.len() && knots[above] <= place {
                above += 1;
            }
            match (above.saturating_sub(1), above.min(knots.len() - 1)) {
                (low, high) if low == high => values[low],
                (low, high) => {
                    let slope = (values[high] - values[low]) / (knots[high] - knots[low]);
                    values[low] + slope * (place - knots[low])
                }
            }
        };
        places.map(at).collect()
    }
}

/// The median dispersion in bins of abundance.
pub struct DispersionTrend {
    knots: Knots,
    logs: Vec<f64>,
}

impl DispersionTrend {
    pub fn new(genes: &[Gene], fits: &[GeneFit], settings: Settings) -> Self {
        let usable: Vec<_> = (0..genes.len()).filter(|&gene| fits[gene].has_residuals()).collect();
        if usable.is_empty() {
            return Self { knots: Knots(vec![0.0]), logs: vec![FIRST_DISPERSION.ln()] };
        }
        let dispersion = |&gene: &usize| {
            let fit = &fits[gene];
            // Wilson and Hilferty's median of a chi-squared variable. Poisson noise is less skewed.
            let skew = (1.0 - fit.poisson_share) / fit.df.max(0.5);
            let variance = fit.squares / (fit.df * (1.0 - 2.0 / 9.0 * skew).powi(3));
            let least = fit.poisson_share * (1.0 + settings.least_biological_share);
            fit.dispersion(genes[gene].dispersion, variance.max(least))
        };
        let count = (usable.len() / settings.genes_in_a_bin).clamp(1, settings.most_bins);
        let point = |index: usize| {
            let bin = &usable[index * usable.len() / count..(index + 1) * usable.len() / count];
            let typical = median(&Vec::from_iter(bin.iter().map(dispersion)));
            (genes[bin[bin.len() / 2]].abundance, typical.min(settings.largest_dispersion).ln())
        };
        let (knots, logs) = (0..count).map(point).unzip();
        Self { knots: Knots(knots), logs }
    }

    /// Sets the genes' dispersions to the trend.
    pub fn apply(&self, genes: &mut [Gene]) {
        let mut logs = self.knots.interpolate(&self.logs, genes.iter().map(|gene| gene.abundance));
        exp_in_place(&mut logs);
        genes.iter_mut().zip(logs).for_each(|(gene, dispersion)| gene.dispersion = dispersion);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_straight_between_its_knots_and_flat_beyond_them() {
        let knots = Knots(vec![1.0, 2.0, 2.0, 4.0]);
        let values =
            knots.interpolate(&[10.0, 20.0, 20.0, 0.0], [0.0, 1.5, 2.0, 3.0, 9.0].into_iter());
        assert_eq!(values, [10.0, 15.0, 20.0, 10.0, 0.0]);
        assert_eq!(knots.shares(3.5), [(2, 0.25), (3, 0.75)]);
    }

    #[test]
    fn the_trend_is_the_median_gene_but_adds_something_to_poisson_noise() {
        let trend = |variances: [f64; 3], settings| {
            // A mean of 20 reads at a dispersion of 0.05.
            let fit = |own: f64| GeneFit {
                squares: 400.0 * own,
                df: 400.0,
                poisson_share: 0.5,
                ..GeneFit::default()
            };
            let mut genes = [Gene::new(0, 3.0, 0.05); 3];
            DispersionTrend::new(&genes, &variances.map(fit), settings).apply(&mut genes);
            genes[0].dispersion
        };
        assert!((trend([1.0, 1.5, 90.0], Settings::default()) - 0.1).abs() < 1e-3);
        let settings = Settings { least_biological_share: 0.2, ..Settings::default() };
        assert!((trend([0.1, 0.2, 0.3], settings) - 0.2 / 20.0).abs() < 1e-12);
    }
}
