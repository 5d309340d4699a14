//! How many genes to allow for whose variance is far above what their prior expects.
//!
//! The wide prior has two jobs. It fits the hypervariable genes, of which a cell line has few and people
//! have many; the residuals show that share. It also keeps a study in which nothing changed from having a
//! stray call, which matters less the more genes are called anyway. The share is the larger of the two needs.

use super::prior::Settings;
use super::sweep::spread;
use super::variance::Variance;

const GENES: usize = 4096;

/// The factor on the odds of the wide prior, for a test that has these `calls` under its full share.
pub fn odds_factor(variances: &[Variance], calls: usize, settings: Settings) -> f64 {
    let guard = settings.tail_calls / calls as f64;
    if guard >= 1.0 {
        return 1.0;
    }
    let genes = spread(variances.len(), GENES);
    let shares: Vec<_> = genes.into_iter().map(|gene| variances[gene].tail_share).collect();
    // The likelihood of a factor r has the slope Σ w / (1 - w + r w) - n ε / (1 - ε + r ε), up to a scale.
    let term = |share: f64, factor: f64| share / (1.0 - share + factor * share);
    let rises = |factor: f64| {
        let sum: f64 = shares.iter().map(|&share| term(share, factor)).sum();
        sum > shares.len() as f64 * term(settings.tail_share, factor)
    };
    let (mut low, mut high) = (guard, 1.0_f64);
    if !rises(low) {
        return low;
    }
    for _ in 0..10 {
        let middle = (low * high).sqrt();
        if rises(middle) { low = middle } else { high = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thousand genes whose residuals rule the wide prior out, but for a few that are surely from it.
    fn genes(wild: usize) -> Vec<Variance> {
        let gene = |index| Variance { tail_share: f64::from(index < wild), ..Variance::KNOWN };
        (0..1000).map(gene).collect()
    }

    #[test]
    fn the_share_is_that_of_the_wild_genes_unless_calls_are_few() {
        let share = |wild, calls| 0.01 * odds_factor(&genes(wild), calls, Settings::default());
        assert!((share(3, 5000) - 0.003).abs() < 1e-4);
        assert!((share(0, 5000) - 1.0 / 5000.0).abs() < 1e-12);
        assert_eq!([share(0, 5), share(50, 5000)], [0.01; 2]);
    }
}
