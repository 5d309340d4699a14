//! How much two libraries differ, beside what counting explains.

use crate::math::order::median;

const CHI_SQUARED_MEDIAN: f64 = 0.454_936;

pub(super) struct Difference {
    /// Each gene's squared log ratio over its counting variance, scaled so that counting gives a median of one.
    ratios: Vec<f64>,
    /// The inverse of each gene's counting variance.
    precisions: Vec<f64>,
}

impl Difference {
    /// Over the genes of which the shallower library should have `least_expected` reads, if there are `least_genes`.
    ///
    /// Given its total n, a gene's share in one library has the variance p (1 - p) / n from counting.
    pub fn new(a: &[f64], b: &[f64], least_expected: f64, least_genes: usize) -> Option<Self> {
        let (reads_a, reads_b) =
            a.iter().zip(b).fold((0.0, 0.0), |sums, (a, b)| (sums.0 + a, sums.1 + b));
        let least = least_expected * (reads_a + reads_b) / f64::min(reads_a, reads_b);
        let (mut shares, mut totals) = (Vec::with_capacity(a.len()), Vec::with_capacity(a.len()));
        for (a, b) in a.iter().zip(b).filter(|&(a, b)| a + b >= least) {
            shares.push(a / (a + b));
            totals.push(a + b);
        }
        let p = (shares.len() >= least_genes)
            .then(|| median(&shares))
            .filter(|&p| p > 0.0 && p < 1.0)?;
        let scale = (p * (1.0 - p) * CHI_SQUARED_MEDIAN).recip();
        let ratio = |(share, total): (f64, &f64)| (share - p).powi(2) * total * scale;
        let ratios = shares.into_iter().zip(&totals).map(ratio).collect();
        Some(Self {
            ratios,
            precisions: totals.into_iter().map(|total| total * p * (1.0 - p)).collect(),
        })
    }

    /// Is the typical gene's variance under `times` counting noise, by this many standard `errors`?
    pub fn is_under(&self, times: f64, errors: f64) -> bool {
        let under = self.ratios.iter().filter(|&&ratio| ratio < times).count();
        let genes = self.ratios.len() as f64;
        2.0 * under as f64 > genes + errors * genes.sqrt()
    }

    /// The typical gene's coefficient of variation beyond counting noise.
    pub fn cv(&self) -> f64 {
        let genes = self.ratios.iter().zip(&self.precisions);
        let variances: Vec<_> =
            genes.map(|(ratio, precision)| (ratio - 1.0) / precision / 2.0).collect();
        median(&variances).max(0.0).sqrt()
    }

    /// The variance beyond counting noise, with the abundant genes weighing most, plus standard `errors`.
    pub fn excess(&self, errors: f64) -> f64 {
        let genes = self.ratios.len() as f64;
        let pearson = CHI_SQUARED_MEDIAN * self.ratios.iter().sum::<f64>() / genes;
        let precision = self.precisions.iter().sum::<f64>() / genes;
        ((pearson - 1.0).max(0.0) + errors * (2.0 / genes).sqrt()) / precision
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{count, spread};
    use super::*;

    fn difference(mean: f64, cv: f64, least_expected: f64) -> Option<Difference> {
        let [a, b] = [1, 2].map(|sample| {
            let mean = |gene| mean * sample as f64 * spread(cv, gene, sample);
            Vec::from_iter((0..4000).map(|gene| count(mean(gene), gene, sample)))
        });
        Difference::new(&a, &b, least_expected, 30)
    }

    #[test]
    fn counting_noise_is_told_from_variation() {
        let [lanes, replicates] = [0.0, 0.2].map(|cv| difference(500.0, cv, 5.0).unwrap());
        assert!(lanes.is_under(1.15, 0.0) && !lanes.is_under(0.85, 0.0) && lanes.cv() < 0.02);
        assert!((replicates.cv() - 0.2).abs() < 0.02);
        assert!((replicates.excess(0.0) - 2.0 * 0.2 * 0.2).abs() < 0.01);
    }

    #[test]
    fn genes_with_few_reads_are_left_out() {
        assert!(difference(0.7, 0.0, 5.0).is_none() && difference(0.7, 0.0, 0.1).is_some());
    }
}
