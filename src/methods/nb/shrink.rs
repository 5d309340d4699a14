//! Shrunken fold changes, under a prior that is learnt across genes.
//!
//! The prior is a mixture of zero-centred components of many widths (Stephens 2017, Biostatistics
//! 18:275), so a gene moves toward zero and never past it. Variable genes also tend to change more,
//! so the components' shares depend smoothly on the standard error.

use super::sweep::spread;
use super::trend::Knots;
use crate::base::parallel::{self, PART};
use crate::base::pick;
use crate::math::lanes::*;
use crate::math::order::quantile;

const COMPONENTS: usize = 10;
const TRAINING_GENES: usize = 2048;
const ITERATIONS: usize = 30;
/// Beyond this, t is normal for all purposes here.
const MOST_DF: f64 = 1e4;

type PerComponent = [f64; COMPONENTS];

/// The prior's form, and the width of intervals.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The quantiles of the standard error at which shares are learnt. The largest errors shrink most.
    pub knots: [f64; 4],
    /// Intervals are widened by this factor, so that they hold among called genes too.
    pub widening: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { knots: [0.15, 0.5, 0.8, 0.97], widening: 1.25 }
    }
}

/// The genes' estimates, with their standard errors and the degrees of freedom of those.
#[derive(Clone, Copy)]
pub struct Estimates<'a> {
    pub values: &'a [f64],
    pub errors: &'a [f64],
    pub df: &'a [f64],
}

struct Prior {
    variances: PerComponent,
    knots: Knots,
    /// The components' shares at each knot.
    shares: Vec<PerComponent>,
}

/// Posterior means, and 95% intervals, as `[mean, low, high]`.
///
/// An interval starts as the estimate ± its `reach`, so it leaves out zero where the p-value is under 0.05.
/// It should also hold among called genes, some of which are false and most overestimated. So it is
/// widened, without crossing zero, and the end nearer zero is shrunk as an estimate there would be.
pub fn shrink(genes: Estimates, reaches: &[f64], settings: Settings) -> [Vec<f64>; 3] {
    let prior = Prior::learn(genes, settings);
    let room = |gene: usize| reaches[gene] * (settings.widening - 1.0);
    let mut near =
        Vec::from_iter(genes.values.iter().zip(reaches).map(|(value, reach)| value.abs() - reach));
    let clear = Vec::from_iter((0..near.len()).filter(|&gene| near[gene] > 0.0));
    let ends =
        Vec::from_iter(clear.iter().map(|&gene| near[gene].powi(2) / (near[gene] + room(gene))));
    let ends = Estimates {
        values: &ends,
        errors: &pick(genes.errors, &clear),
        df: &pick(genes.df, &clear),
    };
    let (means, ends) = parallel::join(|| prior.means(genes), || prior.means(ends));
    clear.into_iter().zip(ends).for_each(|(gene, end)| near[gene] = end.min(means[gene].abs()));
    let interval = |(gene, near): (usize, f64)| {
        let far = genes.values[gene].abs() + reaches[gene] + room(gene);
        if genes.values[gene] > 0.0 { (near, far) } else { (-far, -near) }
    };
    let (low, high) = near.into_iter().enumerate().map(interval).unzip();
    [means, low, high]
}

/// The posterior means alone, of estimates whose errors have `df` degrees of freedom.
pub fn posterior_means(values: &[f64], errors: &[f64], df: f64) -> Vec<f64> {
    let genes = Estimates { values, errors, df: &vec![df; values.len()] };
    Prior::learn(genes, Settings::default()).means(genes)
}

impl Prior {
    fn learn(genes: Estimates, settings: Settings) -> Self {
        let chosen = spread(genes.values.len(), TRAINING_GENES);
        let errors = pick(genes.errors, &chosen);
        let narrowest = quantile(&errors, 0.05) / 2.0;
        let widest =
            genes.values.iter().fold(8.0 * narrowest, |widest, value| value.abs().max(widest));
        let ratio = (widest / narrowest).powf(2.0 / (COMPONENTS - 2) as f64);
        let variances = std::array::from_fn(|part| {
            if part == 0 { 0.0 } else { narrowest.powi(2) * ratio.powi(part as i32 - 1) }
        });

        // Fewer genes share one prior.
        let count = if chosen.len() < TRAINING_GENES / 2 { 1 } else { settings.knots.len() };
        let knots =
            Knots(settings.knots[..count].iter().map(|&share| quantile(&errors, share)).collect());
        let mut members = vec![(Vec::new(), Vec::new()); count];
        for (&place, &error) in chosen.iter().zip(&errors) {
            for (knot, weight) in
                knots.shares(error).into_iter().filter(|(_, weight)| *weight > 0.0)
            {
                members[knot].0.push(place);
                members[knot].1.push(weight);
            }
        }
        let shares = |(places, weights): &(Vec<usize>, Vec<f64>)| {
            let near = [genes.values, genes.errors, genes.df].map(|values| pick(values, places));
            vectorized!(simd => shares(simd, &variances, near.each_ref().map(Vec::as_slice), weights))
        };
        Self { variances, knots, shares: members.iter().map(shares).collect() }
    }

    fn means(&self, genes: Estimates) -> Vec<f64> {
        let mut means = vec![0.0; genes.values.len()];
        parallel::map(means.chunks_mut(PART).zip((0..).step_by(PART)), |(means, first)| {
            let genes = [genes.values, genes.errors, genes.df].map(|values| &values[first..]);
            vectorized!(simd => posterior(simd, self, genes, means));
        });
        means
    }
}

/// The estimates, errors and degrees of freedom of eight genes.
#[inline(always)]
fn load_genes<S: Simd>(simd: S, genes: [&[f64]; 3], start: usize) -> [Lanes<S>; 3] {
    [
        load(simd, &genes[0][start..], 0.0),
        load(simd, &genes[1][start..], 1.0),
        load(simd, &genes[2][start..], 1.0).min(MOST_DF),
    ]
}

/// Each component's t density at the estimate, up to a factor, and its precision.
#[inline(always)]
fn densities<S: Simd>(
    variances: &PerComponent,
    [estimate, error, df]: [Lanes<S>; 3],
) -> [[Lanes<S>; COMPONENTS]; 2] {
    let (mut densities, mut precisions) = ([estimate; COMPONENTS], [estimate; COMPONENTS]);
    let (square, power) = (estimate * estimate / df, df.mul_add(-0.5, -0.5));
    for part in 0..COMPONENTS {
        precisions[part] = 1.0 / error.mul_add(error, variances[part]);
        let exponent = power * ln(square.mul_add(precisions[part], 1.0));
        densities[part] = exp(exponent.max(-300.0)) * precisions[part].sqrt();
    }
    [densities, precisions]
}

/// The components' shares, by EM. One imagined gene for each keeps a small study from ruling any out.
#[simd]
fn shares<S: Simd>(
    simd: S,
    variances: &PerComponent,
    genes: [&[f64]; 3],
    weights: &[f64],
) -> PerComponent {
    let count: f64 = weights.iter().sum();
    let mut table = Vec::with_capacity(weights.len().div_ceil(LANES));
    for start in (0..weights.len()).step_by(LANES) {
        table.push((
            load(simd, &weights[start..], 0.0),
            densities(variances, load_genes(simd, genes, start))[0],
        ));
    }
    let mut shares = [1.0 / COMPONENTS as f64; COMPONENTS];
    for _ in 0..ITERATIONS {
        let mut sums = [splat(simd, 0.0); COMPONENTS];
        for (weight, densities) in &table {
            let mut total = splat(simd, 0.0);
            for (&density, &share) in densities.iter().zip(&shares) {
                total = density.mul_add(share, total);
            }
            let inverse = *weight / total;
            for (sum, &density) in sums.iter_mut().zip(densities) {
                *sum = density.mul_add(inverse, *sum);
            }
        }
        for (share, sum) in shares.iter_mut().zip(sums) {
            *share = (*share * sum.iter().sum::<f64>() + 1.0) / (count + COMPONENTS as f64);
        }
    }
    shares
}

/// The posterior mean of each estimate.
#[simd]
fn posterior<S: Simd>(simd: S, prior: &Prior, genes: [&[f64]; 3], means: &mut [f64]) {
    for (start, means) in (0..).step_by(LANES).zip(means.chunks_mut(LANES)) {
        let gene @ [estimate, error, _] = load_genes(simd, genes, start);
        let mut shares = prior.shares[0].map(|share| splat(simd, share));
        for (ends, pair) in prior.knots.0.windows(2).zip(prior.shares.windows(2)) {
            let passed =
                ((error - ends[0]) * (1.0 / (ends[1] - ends[0]).max(1e-100))).max(0.0).min(1.0);
            for (part, share) in shares.iter_mut().enumerate() {
                *share = passed.mul_add(pair[1][part] - pair[0][part], *share);
            }
        }
        let ([densities, precisions], [mut total, mut kept]) =
            (densities(&prior.variances, gene), [splat(simd, 0.0); 2]);
        for part in 0..COMPONENTS {
            total += densities[part] * shares[part];
            kept += densities[part] * shares[part] * prior.variances[part] * precisions[part];
        }
        store(estimate * kept / total, means);
    }
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, StandardNormal};

    use super::*;

    #[test]
    fn normal_effects_shrink_by_their_share_of_the_variance_and_intervals_widen_away_from_zero() {
        let random = &mut crate::math::random_stream(1, 0);
        let draws = StandardNormal.sample_iter(random).take(1000);
        // Effects with a variance of three, beside errors of one.
        let mut values = Vec::from_iter(draws.map(|draw: f64| 2.0 * draw));
        values[..2].copy_from_slice(&[3.0, -1.0]);
        let genes = Estimates { values: &values, errors: &[1.0; 1000], df: &[1e4; 1000] };
        let [mean, low, high] =
            shrink(genes, &[2.0; 1000], Settings { widening: 1.5, ..Settings::default() });
        assert!((mean[0] - 2.25).abs() < 0.15, "{}", mean[0]);
        assert!(0.0 < low[0] && low[0] < 0.5);
        assert_eq!([high[0], low[1], high[1]], [6.0, -4.0, 1.0]);
    }
}
