//! The size of a library beside a much deeper one.
//!
//! TMM leaves out genes without reads, so in a shallow library it sees only the lucky counts, and takes it
//! for larger than it is. But a deep library that is thinned to the right size is like any shallow one, and
//! exceeds it in as many genes as it falls short. That is a median of ratios which holds at any depth.

use std::f64::consts::SQRT_2;

/// The size of `shallow` over that of `deep`, which must be well under one. Each pair is one gene's counts.
pub(super) fn size_ratio(genes: &[(f64, f64)], guess: f64) -> f64 {
    /// The search covers this factor on either side of the guess, and ends within 0.05%.
    const REACH: f64 = 6.0;
    const HALVINGS: usize = 12;
    let (mut low, mut high) = (guess / REACH, guess * REACH);
    for _ in 0..HALVINGS {
        let share = (low * high).sqrt();
        match genes.iter().map(|&(shallow, deep)| lead(shallow, deep, share)).sum::<f64>() > 0.0 {
            true => low = share,
            false => high = share,
        }
    }
    (low * high).sqrt()
}

/// The chance that `count` exceeds a binomial `share` of `reads`, less the chance that it falls short.
fn lead(count: f64, reads: f64, share: f64) -> f64 {
    /// From this mean, the normal curve with a term for skew is close enough.
    const LARGE: f64 = 20.0;
    let (count, reads) = (count.round(), reads.round());
    let mean = reads * share;
    if mean > LARGE {
        let centre = mean - (1.0 - 2.0 * share) / 6.0;
        return libm::erf((count - centre) / (mean * (1.0 - share)).sqrt() / SQRT_2);
    }
    let (mut under, mut equal) = (0.0, (1.0 - share).powf(reads));
    for lower in (0..count.min(4.0 * LARGE) as u32).map(f64::from) {
        under += equal;
        equal *= (reads - lower) / (lower + 1.0) * share / (1.0 - share);
    }
    2.0 * under + equal - 1.0
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, LogNormal, Poisson};

    use super::*;

    #[test]
    fn the_lead_is_a_sum_of_binomial_chances() {
        // Of three reads at a tenth: none 0.729, one 0.243, more 0.028.
        assert!((lead(1.0, 3.0, 0.1) - (0.729 - 0.028)).abs() < 1e-12);
        assert!((lead(0.0, 3.0, 0.1) + 0.271).abs() < 1e-12);
        assert!((lead(9.0, 3.0, 0.1) - 1.0).abs() < 1e-12);
        assert!((lead(20.0, 1999.0, 0.01) - lead(20.0, 2001.0, 0.01)).abs() < 0.01);
    }

    #[test]
    fn the_ratio_is_right_where_most_genes_have_no_reads() {
        let random = &mut crate::math::random_stream(1, 0);
        let [levels, biology] =
            [(3.0, 1.5), (0.0, 0.4)].map(|(m, s)| LogNormal::new(m, s).unwrap());
        for ratio in [0.05, 0.005] {
            let gene = |_| {
                let level: f64 = levels.sample(random);
                let mut draw =
                    |mean: f64| Poisson::new(mean * biology.sample(random)).unwrap().sample(random);
                (draw(level * ratio), draw(level))
            };
            let genes: Vec<_> = (0..20_000).map(gene).collect();
            assert!((size_ratio(&genes, 2.0 * ratio) / ratio - 1.0).abs() < 0.1);
        }
    }
}
