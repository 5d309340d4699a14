//! What is known of one gene's variance, and the tails that follow from it.

use crate::base::{parallel, pick};
use crate::math::lanes::ln_in_place;
use crate::math::tails::f_tails;

/// A scaled inverse chi-squared distribution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub variance: f64,
    pub df: f64,
}

/// A gene's posterior: one part if it is like most genes, and one if it comes from the wide prior.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variance {
    pub bulk: Estimate,
    pub tail: Estimate,
    /// The probability of the second part.
    pub tail_share: f64,
}

/// How the errors of two estimates relate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errors {
    /// They come from different residuals, and their shares were estimated too.
    Independent,
    /// They come from the same residuals, so adding them gains no degrees of freedom.
    Shared,
}

impl Variance {
    /// A variance that is known to be as assumed.
    pub const KNOWN: Self = {
        let exact = Estimate { variance: 1.0, df: f64::INFINITY };
        Self { bulk: exact, tail: exact, tail_share: 0.0 }
    };

    /// One over the posterior mean of the precision.
    #[inline]
    pub fn point(&self) -> f64 {
        let Self { bulk, tail, tail_share } = self;
        bulk.variance * tail.variance
            / (tail.variance + tail_share * (bulk.variance - tail.variance))
    }

    /// The degrees of freedom of one t that is about as wide. No p-value is computed from it.
    pub fn df(&self) -> f64 {
        1.0 / ((1.0 - self.tail_share) / self.bulk.df + self.tail_share / self.tail.df)
    }

    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        self.map(|variance| variance * factor)
    }

    #[inline]
    pub fn at_least(self, least: f64) -> Self {
        self.map(|variance| variance.max(least))
    }

    /// Raised by this `share` of the way to a `pooled` variance that is larger.
    #[inline]
    pub fn raised_toward(self, pooled: f64, share: f64) -> Self {
        self.scaled(1.0 + share * (pooled / self.point() - 1.0).max(0.0))
    }

    #[inline]
    fn map(mut self, change: impl Fn(f64) -> f64) -> Self {
        (self.bulk.variance, self.tail.variance) =
            (change(self.bulk.variance), change(self.tail.variance));
        self
    }

    /// The variance (1 - `share`) × this + `share` × `other`.
    ///
    /// With w for the parts' shares of that sum, independent errors give 1 / df = Σ w² / df
    /// (Satterthwaite 1946) and widen it by 4 Σ w (1 - w) / df (Meier 1953). Shared ones give Σ w / df.
    pub fn blend(self, other: Self, share: f64, errors: Errors) -> Self {
        let blend = |first: Estimate, second: Estimate| {
            let variance = first.variance + share * (second.variance - first.variance);
            let w = share * second.variance / variance;
            let (a, b) = ((1.0 - w) / first.df, w / second.df);
            match errors {
                Errors::Shared => Estimate { variance, df: 1.0 / (a + b) },
                Errors::Independent => Estimate {
                    variance: variance * (1.0 + 4.0 * (a * w + b * (1.0 - w))),
                    df: 1.0 / (a * (1.0 - w) + b * w),
                },
            }
        };
        Self {
            bulk: blend(self.bulk, other.bulk),
            tail: blend(self.tail, other.tail),
            tail_share: self.tail_share + share * (other.tail_share - self.tail_share),
        }
    }
}

/// ln of each variance, as a covariate of another prior.
pub fn log_variances(variances: &[Variance]) -> Vec<f64> {
    let mut logs: Vec<_> = variances.iter().map(Variance::point).collect();
    ln_in_place(&mut logs);
    logs
}

/// P(F > mean square / variance) on the `numerators`' degrees of freedom, under each part of each variance.
pub fn tails(mean_squares: &[f64], numerators: &[f64], variances: &[Variance]) -> Vec<[f64; 2]> {
    const PART: usize = 1024;
    let mut tails = vec![[0.0; 2]; variances.len()];
    let parts = tails.chunks_mut(PART).zip(mean_squares.chunks(PART)).zip(variances.chunks(PART));
    parallel::map(
        parts.zip(numerators.chunks(PART)),
        |(((tails, squares), variances), numerators)| {
            for (index, part) in
                [|own: &Variance| own.bulk, |own: &Variance| own.tail].iter().enumerate()
            {
                let gene =
                    |(square, own): (&f64, &Variance)| (square / part(own).variance, part(own).df);
                let (statistics, df): (Vec<_>, Vec<_>) =
                    squares.iter().zip(variances).map(gene).unzip();
                tails
                    .iter_mut()
                    .zip(f_tails(&statistics, numerators, &df))
                    .for_each(|(own, tail)| own[index] = tail);
            }
        },
    );
    tails
}

/// The posterior mixture of each gene's two [`tails`].
pub fn mix(tails: &[[f64; 2]], variances: &[Variance]) -> Vec<f64> {
    let gene = |([bulk, tail], own): (&[f64; 2], &Variance)| bulk + own.tail_share * (tail - bulk);
    tails.iter().zip(variances).map(gene).collect()
}

/// The p-value of each mean square.
pub fn p_values(mean_squares: &[f64], numerators: &[f64], variances: &[Variance]) -> Vec<f64> {
    mix(&tails(mean_squares, numerators, variances), variances)
}

/// The size of root at which each gene's [`p_values`] would give 0.05.
pub fn critical_roots(variances: &[Variance]) -> Vec<f64> {
    /// The 97.5% point of t as a series in 1 / df (Abramowitz and Stegun 26.7.5).
    const SERIES: [f64; 5] = [1.589_5, 2.555_8, 2.822_5, 2.372_3, 1.959_964];
    let root = |own: Estimate| {
        let inverse = 1.0 / own.df;
        SERIES.iter().fold(0.0, |sum, term| sum * inverse + term) * own.variance.sqrt()
    };
    let guess =
        |own: &Variance| root(own.bulk) + own.tail_share * (root(own.tail) - root(own.bulk));
    let mut roots: Vec<_> = variances.iter().map(guess).collect();
    // Elsewhere the guess is right to three digits.
    let is_rough =
        |&gene: &usize| variances[gene].tail_share > 0.02 || variances[gene].bulk.df < 3.0;
    let rough: Vec<_> = (0..roots.len()).filter(is_rough).collect();
    let own = pick(variances, &rough);
    // Each gene's last step in ln t, and the ln(p / 0.05) that it started from.
    let mut last = vec![(0.0_f64, 0.0); rough.len()];
    for _ in 0..3 {
        let squares: Vec<_> = rough.iter().map(|&gene| roots[gene].powi(2)).collect();
        for (index, p_value) in
            p_values(&squares, &vec![1.0; own.len()], &own).into_iter().enumerate()
        {
            // The secant method, from d ln p / d ln t ≈ -(t² + 1) / (1 + t² / df).
            let (excess, (step, before)) = ((p_value / 0.05).ln(), last[index]);
            let t_squared = squares[index] / own[index].point();
            let slope = if step.abs() > 1e-6 {
                (before - excess) / step
            } else {
                (t_squared + 1.0) / (1.0 + t_squared / own[index].df())
            };
            last[index] = (excess / slope, excess);
            roots[rough[index]] *= (excess / slope).exp();
        }
    }
    roots
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn mixture(tail_share: f64, df: f64, wider: f64) -> Variance {
        let (bulk, tail) =
            (Estimate { variance: 1.0, df: df + 20.0 }, Estimate { variance: wider, df });
        Variance { bulk, tail, tail_share }
    }

    #[test]
    fn tails_are_mixed_rather_than_their_degrees_of_freedom() {
        // Half of each of SciPy's 2 * t.sf(6, 22) and 2 * t.sf(6, 2).
        let p_value = p_values(&[36.0], &[1.0], &[mixture(0.5, 2.0, 1.0)])[0];
        assert!((p_value / 0.013_338_17 - 1.0).abs() < 1e-4, "{p_value}");
    }

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn the_critical_root_has_a_p_value_of_5_percent(share in 0.0..1.0f64, df in 2.0..30.0f64, wider in 1.0..5.0f64) {
            let variances = [mixture(share, df, wider)];
            let p_value = p_values(&[critical_roots(&variances)[0].powi(2)], &[1.0], &variances)[0];
            prop_assert!((p_value - 0.05).abs() < 0.002, "{p_value}");
        }
    }
}
