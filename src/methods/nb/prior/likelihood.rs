//! The marginal likelihood of the genes' sums of squares under the mixture of two priors.

use nalgebra::DMatrix;

use super::{Settings, Squares};
use crate::math::dense::{Solver, combination, gram, inner_products};
use crate::math::lanes::*;
use crate::methods::nb::variance::{Estimate, Variance};

const GENES_FOR_A_FIRST_SEARCH: usize = 1024;
const PRIOR_DF: (f64, f64) = (1.0, 256.0);
/// Larger odds are certainty, to rounding.
const LARGEST_LOG_ODDS: f64 = 50.0;

/// The coefficients of ln s₀², by Fisher scoring, and d₀. The first `knots` columns add up to one.
pub fn maximize(
    design: &DMatrix<f64>,
    knots: usize,
    squares: &Squares,
    settings: Settings,
) -> (Vec<f64>, f64) {
    let Squares { sums, df } = squares;
    let (mut coefficients, mut prior_df) = (vec![0.0; design.ncols()], 6.0);
    // The prior cannot know more than the genes that it is learnt from.
    let most_df = (df.iter().sum::<f64>() / 4.0).clamp(PRIOR_DF.0, PRIOR_DF.1);
    let information =
        |prior_df: f64| Vec::from_iter(df.iter().map(|df| df * prior_df / (df + prior_df + 2.0)));
    let first_information = information(prior_df);
    let solver = Solver::new(gram(design, &first_information), 1e-6);
    let tail = Part::tail(settings);
    let tail_constants = vectorized!(simd => constants(simd, tail, df));
    // The first search for d₀ is long, and only has to come near.
    let coarse = (df.len() / GENES_FOR_A_FIRST_SEARCH).max(1);
    for (steps, spacing, stride) in [(4, 2.0, coarse), (3, 1.4, 1), (2, 1.0, 1)] {
        // The information keeps its shape as d₀ changes.
        let damping =
            first_information.iter().sum::<f64>() / information(prior_df).iter().sum::<f64>();
        let bulk = Part::new(prior_df, 1.0, 1.0);
        let bulk_constants = vectorized!(simd => constants(simd, bulk, df));
        for _ in 0..steps {
            let mut slopes = combination(design, &coefficients);
            vectorized!(simd => score(simd, [bulk, tail], [&bulk_constants, &tail_constants], squares, &mut slopes));
            let steps = solver.solve(&inner_products(design, &slopes));
            for (coefficient, step) in coefficients.iter_mut().zip(&steps) {
                *coefficient += (step * damping).clamp(-1.0, 1.0);
            }
        }
        if spacing > 1.0 {
            let mut ratios =
                combination(design, &Vec::from_iter(coefficients.iter().map(|own| -own)));
            exp_in_place(&mut ratios);
            ratios.iter_mut().zip(sums).for_each(|(ratio, sum)| *ratio *= sum);
            // Moving the centre with d₀ keeps the mean log variance in place.
            let shift = |candidate: f64| 1.0 / prior_df - 1.0 / candidate;
            let likelihood = |candidate: f64| {
                let parts = [Part::new(candidate, 1.0, 1.0), tail];
                vectorized!(simd => likelihood(simd, parts, shift(candidate), &ratios, df, &tail_constants, stride))
            };
            let best = climb(likelihood, prior_df.min(most_df), spacing, most_df);
            coefficients[..knots].iter_mut().for_each(|level| *level += shift(best));
            prior_df = best;
        }
    }
    (coefficients, prior_df)
}

/// The degrees of freedom of greatest likelihood: by steps of a factor `spacing`, then by a parabola.
fn climb(likelihood: impl Fn(f64) -> f64, mut middle: f64, spacing: f64, most: f64) -> f64 {
    let [mut below, mut here, mut above] =
        [middle / spacing, middle, middle * spacing].map(&likelihood);
    while above > here && middle < most {
        middle *= spacing;
        (below, here, above) = (here, above, likelihood(middle * spacing));
    }
    while below > here && middle > PRIOR_DF.0 {
        middle /= spacing;
        (below, here, above) = (likelihood(middle / spacing), below, here);
    }
    let bend = 2.0 * here - below - above;
    let offset = if bend > 0.0 { ((above - below) / (2.0 * bend)).clamp(-1.0, 1.0) } else { 0.0 };
    (middle * spacing.powf(offset)).clamp(PRIOR_DF.0, most)
}

/// One part of the mixture: a variance of `scale` × s₀² × `df` / χ²(`df`).
#[derive(Clone, Copy)]
struct Part {
    df: f64,
    scale: f64,
    /// The log of its odds against the bulk, less ln Γ(`df` / 2).
    level: f64,
    /// ln(`df` × `scale`) / 2.
    slope: f64,
}

impl Part {
    fn new(df: f64, scale: f64, odds: f64) -> Self {
        Self {
            df,
            scale,
            level: odds.ln() - libm::lgamma(df / 2.0),
            slope: (df * scale).ln() / 2.0,
        }
    }

    fn tail(Settings { tail_share, tail_df, tail_scale, .. }: Settings) -> Self {
        Self::new(tail_df, tail_scale, tail_share / (1.0 - tail_share))
    }

    /// What a log density has apart from the squares. Terms that all parts share are left out.
    #[inline(always)]
    fn constant<S: Simd>(self, df: Lanes<S>) -> Lanes<S> {
        rough_ln_gamma((df + self.df) * 0.5) + df.mul_add(-self.slope, self.level)
    }

    /// The rest of the log density of a sum of squares over s₀².
    #[inline(always)]
    fn kernel<S: Simd>(self, ratio: Lanes<S>, df: Lanes<S>) -> Lanes<S> {
        (df + self.df) * -0.5 * ln(ratio.mul_add(1.0 / (self.df * self.scale), 1.0))
    }
}

/// ln Γ(`x`) by Stieltjes' continued fraction, which is within 0.0002 from 1 up and costs one logarithm.
#[inline(always)]
fn rough_ln_gamma<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let remainder = (x * x).mul_add(210.0, 53.0) / (x * (x * x).mul_add(2520.0, 720.0));
    (x - 0.5).mul_add(ln(x), HALF_LN_2PI - x) + remainder
}

#[simd]
fn constants<S: Simd>(simd: S, part: Part, df: &[f64]) -> Vec<[f64; LANES]> {
    let mut constants = Vec::with_capacity(df.len().div_ceil(LANES));
    for df in df.chunks(LANES) {
        constants.push(*part.constant(load(simd, df, 0.0)));
    }
    constants
}

/// The probability of the wide prior, from the log odds against it.
#[inline(always)]
fn tail_share<S: Simd>(log_odds: Lanes<S>) -> Lanes<S> {
    1.0 / (exp(log_odds.min(300.0)) + 1.0)
}

/// The log likelihood of the mixture, with its centre moved by `shift`, over one in `stride` of the genes.
#[simd]
fn likelihood<S: Simd>(
    simd: S,
    [bulk, tail]: [Part; 2],
    shift: f64,
    ratios: &[f64],
    df: &[f64],
    tail_constants: &[[f64; LANES]],
    stride: usize,
) -> f64 {
    let (mut sum, scale) = (splat(simd, 0.0), (-shift).exp());
    let genes = ratios.chunks(LANES).zip(df.chunks(LANES)).zip(tail_constants);
    for ((ratios, df), constant) in genes.step_by(stride) {
        let (ratio, df) = (load(simd, ratios, 0.0) * scale, load(simd, df, 0.0));
        let first = bulk.constant(df) + bulk.kernel(ratio, df);
        let second = load(simd, constant, 0.0) + tail.kernel(ratio, df);
        sum += first.max(second) + ln(exp(-(first - second).abs().min(LARGEST_LOG_ODDS)) + 1.0)
            - df * (shift / 2.0);
    }
    sum.iter().sum()
}

/// Replaces each gene's ln s₀² with twice the slope of its likelihood there.
#[simd]
fn score<S: Simd>(
    simd: S,
    [bulk, tail]: [Part; 2],
    constants: [&[[f64; LANES]]; 2],
    squares: &Squares,
    logs: &mut [f64],
) {
    let genes =
        logs.chunks_mut(LANES).zip(squares.sums.chunks(LANES)).zip(squares.df.chunks(LANES));
    for (((logs, sums), df), (first, second)) in genes.zip(constants[0].iter().zip(constants[1])) {
        let (ratio, df) =
            (exp(-load(simd, logs, 0.0)) * load(simd, sums, 0.0), load(simd, df, 0.0));
        let constant = load(simd, first, 0.0) - load(simd, second, 0.0);
        let share = tail_share(constant + bulk.kernel(ratio, df) - tail.kernel(ratio, df));
        let of_bulk = (df + bulk.df) / (ratio + bulk.df);
        let of_tail = (df + tail.df) / (ratio + tail.df * tail.scale);
        store(share.mul_add(of_tail - of_bulk, of_bulk) * ratio - df, logs);
    }
}

/// Each gene's posterior, under priors whose centres are `typical`.
pub fn posterior(
    settings: Settings,
    prior_df: f64,
    typical: &[f64],
    sums: &[f64],
    df: &[f64],
    out: &mut [Variance],
) {
    #[simd]
    fn kernel<S: Simd>(simd: S, [bulk, tail]: [Part; 2], genes: [&[f64]; 3], out: &mut [Variance]) {
        for (start, out) in (0..).step_by(LANES).zip(out.chunks_mut(LANES)) {
            let typical = load(simd, &genes[0][start..], 1.0);
            let (sum, df) =
                (load(simd, &genes[1][start..], 1.0), load(simd, &genes[2][start..], 1.0));
            let (ratio, constant) = (sum / typical, bulk.constant(df) - tail.constant(df));
            let share = tail_share(constant + bulk.kernel(ratio, df) - tail.kernel(ratio, df));
            let of_bulk = typical.mul_add(bulk.df, sum) / (df + bulk.df);
            let of_tail = typical.mul_add(tail.df * tail.scale, sum) / (df + tail.df);
            for (lane, out) in out.iter_mut().enumerate() {
                *out = Variance {
                    bulk: Estimate { variance: of_bulk[lane], df: df[lane] + bulk.df },
                    tail: Estimate { variance: of_tail[lane], df: df[lane] + tail.df },
                    tail_share: share[lane],
                };
            }
        }
    }
    let parts = [Part::new(prior_df, 1.0, 1.0), Part::tail(settings)];
    vectorized!(simd => kernel(simd, parts, [typical, sums, df], out));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_of_the_wide_prior_is_that_of_two_f_densities() {
        // From SciPy: 0.01 f.pdf(12 / 3, 4, 2) / 3 beside 0.99 f.pdf(12, 4, 10).
        let mut out = [Variance::default()];
        posterior(Settings::default(), 10.0, &[1.0], &[48.0], &[4.0], &mut out);
        assert!((out[0].tail_share - 0.36166).abs() < 1e-5, "{out:?}");
        assert_eq!([out[0].bulk.variance, out[0].tail.variance], [58.0 / 14.0, 9.0]);
    }
}
