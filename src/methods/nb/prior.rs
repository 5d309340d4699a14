//! Empirical-Bayes moderation of the genes' variances (Smyth 2004; Lund et al. 2012).
//!
//! A true variance is s₀² d₀ / χ²(d₀), where ln s₀² is linear in a trend on abundance and in any
//! covariates. A few genes instead come from a wide prior, so that hypervariable genes neither weaken
//! the moderation of the others nor get it themselves. All is fitted by marginal likelihood.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::genewise::GeneFit;
use super::sweep::{Gene, spread_over};
use super::trend::Knots;
use super::tuning::TUNING;
use super::variance::{Estimate, Variance};
use crate::base::pick;
use crate::math::basis::add_scaled;
use crate::math::dense::{Solver, cross, gram, times};
use crate::math::lanes::*;

const TRAINING_GENES: usize = 4096;
const GENES_FOR_A_FIRST_SEARCH: usize = 1024;
const GENES_FOR_A_KNOT: usize = 300;
const MOST_KNOTS: usize = 8;
/// Fewer genes cannot support a slope.
const GENES_FOR_A_SLOPE: usize = 50;
const PRIOR_DF: (f64, f64) = (1.0, 256.0);
/// Larger odds are certainty, to rounding.
const LARGEST_LOG_ODDS: f64 = 50.0;
/// Keeps identical replicates from giving infinite statistics.
const LEAST_TYPICAL: f64 = 1e-3;

/// Each gene's sum of squares, and its degrees of freedom.
#[derive(Clone, Debug)]
pub struct Squares {
    pub sums: Vec<f64>,
    pub df: Vec<f64>,
}

impl Squares {
    pub fn of(fits: &[GeneFit]) -> Self {
        let (sums, df) = fits.iter().map(|fit| (fit.squares, fit.df)).unzip();
        Self { sums, df }
    }
}

/// What predicts a gene's log variance, beside its abundance.
#[derive(Clone, Copy, Default)]
pub struct Covariates<'a> {
    /// Known for every gene.
    pub plain: &'a [Vec<f64>],
    /// Scores from earlier studies, the most telling first. A gene without them has NaN.
    pub scores: &'a [Vec<f64>],
    /// Each gene's share of variance that is not Poisson noise, on which alone the scores act.
    pub biological_shares: &'a [f64],
}

/// Moderated variances, relative to those that the genes' likelihoods assume.
#[derive(Clone, Debug)]
pub struct Moderated {
    /// s₀², the centre of each gene's prior.
    pub typical: Vec<f64>,
    pub variances: Vec<Variance>,
    /// d₀, and what it would be without the scores.
    pub prior_df: f64,
    pub unscored_prior_df: f64,
}

impl Moderated {
    /// Variances that are known to be as assumed.
    pub fn known(genes: usize) -> Self {
        let (prior_df, unscored_prior_df) = (f64::INFINITY, f64::INFINITY);
        Self {
            typical: vec![1.0; genes],
            variances: vec![Variance::KNOWN; genes],
            prior_df,
            unscored_prior_df,
        }
    }

    /// Learns the prior, and gives each gene's posterior.
    pub fn new(genes: &[Gene], squares: &Squares, covariates: Covariates) -> Self {
        let (all, without) =
            (Vec::from_iter(0..genes.len()), Covariates { scores: &[], ..covariates });
        Self::with_scores(|| Self::learn(genes, &all, squares, without), genes, squares, covariates)
    }

    /// Adds the scores to the `plain` prior, which has the other `covariates`. Genes without scores keep that one.
    pub fn with_scores(
        plain: impl FnOnce() -> Self + Send,
        genes: &[Gene],
        squares: &Squares,
        covariates: Covariates,
    ) -> Self {
        let Some(first) = covariates.scores.first() else { return plain() };
        let (scored, unscored): (Vec<_>, Vec<_>) =
            (0..genes.len()).partition(|&own| !first[own].is_nan());
        let affordable = (scored.len() / (2 * GENES_FOR_A_SLOPE)).min(covariates.scores.len());
        if affordable < 2.min(covariates.scores.len()) {
            return plain();
        }
        let covariates = Covariates { scores: &covariates.scores[..affordable], ..covariates };
        let (mut better, plain) =
            rayon::join(|| Self::learn(genes, &scored, squares, covariates), plain);
        for gene in unscored {
            (better.typical[gene], better.variances[gene]) =
                (plain.typical[gene], plain.variances[gene]);
        }
        Self { unscored_prior_df: plain.prior_df, ..better }
    }

    /// The same prior, for `squares` that have changed in some `places`.
    pub fn updated(mut self, squares: &Squares, places: &[usize]) -> Self {
        let changed = Squares { sums: pick(&squares.sums, places), df: pick(&squares.df, places) };
        for (&place, variance) in places.iter().zip(self.select(places).given(&changed).variances) {
            self.variances[place] = variance;
        }
        self
    }

    /// The same prior, for other residuals of its genes.
    pub fn given(&self, Squares { sums, df }: &Squares) -> Self {
        let mut variances = vec![Variance::default(); sums.len()];
        vectorized!(simd => posterior(simd, self.prior_df, &self.typical, sums, df, &mut variances));
        Self { typical: self.typical.clone(), variances, ..*self }
    }

    /// The same for some of the genes.
    pub fn select(&self, genes: &[usize]) -> Self {
        Self {
            typical: pick(&self.typical, genes),
            variances: pick(&self.variances, genes),
            ..*self
        }
    }

    /// ln of each gene's moderated variance, as a covariate of another prior.
    pub fn logs(&self) -> Vec<f64> {
        let mut logs: Vec<_> = self.variances.iter().map(Variance::point).collect();
        ln_in_place(&mut logs);
        logs
    }

    fn learn(
        genes: &[Gene],
        eligible: &[usize],
        squares: &Squares,
        covariates: Covariates,
    ) -> Self {
        const PART: usize = 2048;
        let training = spread_over(eligible, TRAINING_GENES);
        let count = training.len();
        let knots = if count < GENES_FOR_A_SLOPE {
            1
        } else {
            (count / GENES_FOR_A_KNOT).clamp(2, MOST_KNOTS)
        };
        let quantile = |knot: usize| 0.02 + 0.96 * knot as f64 / (knots - 1).max(1) as f64;
        let knot = |knot| genes[training[(quantile(knot) * count as f64) as usize]].abundance;
        let knots = Knots((0..knots).map(knot).collect());
        let Covariates { plain, scores, biological_shares } = covariates;
        let plain = if count < 4 * GENES_FOR_A_SLOPE { &[] } else { plain };
        let or_zero = |score: f64| if score.is_nan() { 0.0 } else { score };

        let mut design = Vec::with_capacity(count * (knots.0.len() + plain.len() + scores.len()));
        design.resize(count * knots.0.len(), 0.0);
        for (row, &gene) in training.iter().enumerate() {
            knots
                .shares(genes[gene].abundance)
                .iter()
                .for_each(|&(knot, share)| design[knot * count + row] += share);
        }
        plain.iter().for_each(|values| design.extend(training.iter().map(|&gene| values[gene])));
        for values in scores {
            design.extend(
                training.iter().map(|&gene| or_zero(values[gene]) * biological_shares[gene]),
            );
        }
        let design = DMatrix::from_vec(count, design.len() / count, design);
        let (coefficients, prior_df) = maximize(
            &design,
            knots.0.len(),
            &pick(&squares.sums, &training),
            &pick(&squares.df, &training),
        );
        let (at_knots, slopes) = coefficients.as_slice().split_at(knots.0.len());

        let (mut typical, mut variances) =
            (vec![0.0; genes.len()], vec![Variance::default(); genes.len()]);
        let parts = (typical.par_chunks_mut(PART), variances.par_chunks_mut(PART));
        parts.into_par_iter().enumerate().for_each(|(part, (logs, variances))| {
            let first = part * PART;
            for (values, slope) in scores.iter().zip(&slopes[plain.len()..]) {
                logs.iter_mut().zip(&values[first..]).for_each(|(log, &score)| *log += or_zero(score) * slope);
            }
            if !scores.is_empty() {
                logs.iter_mut().zip(&biological_shares[first..]).for_each(|(log, share)| *log *= share);
            }
            plain.iter().zip(slopes).for_each(|(values, &slope)| add_scaled(logs, slope, &values[first..]));
            for (log, gene) in logs.iter_mut().zip(&genes[first..]) {
                *log = (*log + knots.interpolate(at_knots, gene.abundance)).max(LEAST_TYPICAL.ln());
            }
            exp_in_place(logs);
            vectorized!(simd => posterior(simd, prior_df, logs, &squares.sums[first..], &squares.df[first..], variances));
        });
        Self { typical, variances, prior_df, unscored_prior_df: prior_df }
    }
}

/// The coefficients of ln s₀², by Fisher scoring, and d₀.
fn maximize(
    design: &DMatrix<f64>,
    knots: usize,
    squares: &[f64],
    df: &[f64],
) -> (DMatrix<f64>, f64) {
    let mut coefficients = DMatrix::zeros(design.ncols(), 1);
    let (ones, mut prior_df) = (vec![1.0; df.len()], 6.0);
    // The prior cannot know more than the genes that it is learnt from.
    let most_df = (df.iter().sum::<f64>() / 4.0).clamp(PRIOR_DF.0, PRIOR_DF.1);
    let ratios = |coefficients: &DMatrix<f64>| {
        let mut ratios = times(design, &-coefficients);
        exp_in_place(ratios.as_mut_slice());
        ratios
            .as_mut_slice()
            .iter_mut()
            .zip(squares)
            .for_each(|(ratio, squares)| *ratio *= squares);
        ratios
    };
    let information =
        |prior_df: f64| Vec::from_iter(df.iter().map(|df| df * prior_df / (df + prior_df + 2.0)));
    let first_information = information(prior_df);
    let solver = Solver::new(gram(design, &first_information), 1e-6);
    let tail_constants = vectorized!(simd => constants(simd, TUNING.tail_df, df));
    // The first search for d₀ is long, and only has to come near.
    let coarse = (df.len() / GENES_FOR_A_FIRST_SEARCH).max(1);
    for (steps, spacing, stride) in [(4, 2.0, coarse), (3, 1.4, 1), (2, 1.0, 1)] {
        // The information keeps its shape as d₀ changes.
        let damping =
            first_information.iter().sum::<f64>() / information(prior_df).iter().sum::<f64>();
        let bulk_constants = vectorized!(simd => constants(simd, prior_df, df));
        for _ in 0..steps {
            let mut scores = ratios(&coefficients);
            vectorized!(simd => score(simd, prior_df, scores.as_mut_slice(), df, [&bulk_constants, &tail_constants]));
            coefficients += solver
                .solve(&cross(design, &scores, &ones))
                .map(|step| (step * damping).clamp(-1.0, 1.0));
        }
        if spacing > 1.0 {
            let ratios = ratios(&coefficients);
            // Moving the centre with d₀ keeps the mean log variance in place.
            let shift = |candidate: f64| 1.0 / prior_df - 1.0 / candidate;
            let likelihood = |candidate: f64| vectorized!(simd => likelihood(simd, candidate, shift(candidate), ratios.as_slice(), df, &tail_constants, stride));
            let best = climb(likelihood, prior_df.min(most_df), spacing, most_df);
            coefficients.rows_mut(0, knots).add_scalar_mut(shift(best));
            prior_df = best;
        }
    }
    (coefficients, prior_df)
}

/// The degrees of freedom of greatest likelihood: by steps of a factor `spacing`, then by a parabola.
fn climb(likelihood: impl Fn(f64) -> f64 + Sync, mut middle: f64, spacing: f64, most: f64) -> f64 {
    let ((mut below, mut above), mut here) = rayon::join(
        || rayon::join(|| likelihood(middle / spacing), || likelihood(middle * spacing)),
        || likelihood(middle),
    );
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

/// ln Γ((d₀ + d) / 2) - ln Γ(d₀ / 2) - (d / 2) ln d₀: the part of a log density that the squares leave alone.
#[simd]
fn constant<S: Simd>(simd: S, prior_df: f64, df: Lanes<S>) -> Lanes<S> {
    ln_gamma_step(splat(simd, prior_df / 2.0), df * 0.5) - df * (0.5 * prior_df.ln())
}

#[simd]
fn constants<S: Simd>(simd: S, prior_df: f64, df: &[f64]) -> Vec<[f64; LANES]> {
    let mut constants = Vec::with_capacity(df.len().div_ceil(LANES));
    for df in df.chunks(LANES) {
        constants.push(*constant(simd, prior_df, load(simd, df, 0.0)));
    }
    constants
}

/// The log densities of a sum of squares over s₀² under both priors, each with its share of the genes.
///
/// Terms that all priors share are left out.
#[inline(always)]
fn ln_densities<S: Simd>(
    prior_df: f64,
    ratio: Lanes<S>,
    df: Lanes<S>,
    [bulk, tail]: [Lanes<S>; 2],
) -> [Lanes<S>; 2] {
    let (share, tail_df, scale) = (TUNING.tail_share, TUNING.tail_df, TUNING.tail_scale);
    [
        bulk - (df + prior_df) * 0.5 * ln_1p(ratio * (1.0 / prior_df)),
        tail - (df + tail_df) * 0.5 * ln_1p(ratio * (1.0 / (tail_df * scale)))
            + df.mul_add(-0.5 * scale.ln(), (share / (1.0 - share)).ln()),
    ]
}

#[inline(always)]
fn tail_share<S: Simd>([bulk, tail]: [Lanes<S>; 2]) -> Lanes<S> {
    1.0 / (exp((bulk - tail).min(300.0)) + 1.0)
}

/// The log likelihood of the mixture, with its centre moved by `shift`, over one in `stride` of the genes.
#[simd]
fn likelihood<S: Simd>(
    simd: S,
    prior_df: f64,
    shift: f64,
    ratios: &[f64],
    df: &[f64],
    tail: &[[f64; LANES]],
    stride: usize,
) -> f64 {
    let (mut sum, scale) = (splat(simd, 0.0), (-shift).exp());
    for ((ratios, df), tail) in ratios.chunks(LANES).zip(df.chunks(LANES)).zip(tail).step_by(stride)
    {
        let (ratio, df) = (load(simd, ratios, 0.0) * scale, load(simd, df, 0.0));
        let [bulk, tail] = ln_densities(
            prior_df,
            ratio,
            df,
            [constant(simd, prior_df, df), load(simd, tail, 0.0)],
        );
        sum += bulk.max(tail) + ln_1p(exp(-(bulk - tail).abs().min(LARGEST_LOG_ODDS)))
            - df * (shift / 2.0);
    }
    sum.iter().sum()
}

/// Replaces each ratio with twice the slope of its likelihood in ln s₀².
#[simd]
fn score<S: Simd>(
    simd: S,
    prior_df: f64,
    ratios: &mut [f64],
    df: &[f64],
    constants: [&[[f64; LANES]]; 2],
) {
    let (tail_df, tail_sum) = (TUNING.tail_df, TUNING.tail_df * TUNING.tail_scale);
    for (index, (ratios, df)) in ratios.chunks_mut(LANES).zip(df.chunks(LANES)).enumerate() {
        let (ratio, df) = (load(simd, ratios, 0.0), load(simd, df, 0.0));
        let constants =
            [load(simd, &constants[0][index], 0.0), load(simd, &constants[1][index], 0.0)];
        let share = tail_share(ln_densities(prior_df, ratio, df, constants));
        let (bulk, tail) =
            ((df + prior_df) / (ratio + prior_df), (df + tail_df) / (ratio + tail_sum));
        store(share.mul_add(tail - bulk, bulk) * ratio - df, ratios);
    }
}

#[simd]
fn posterior<S: Simd>(
    simd: S,
    prior_df: f64,
    typical: &[f64],
    squares: &[f64],
    df: &[f64],
    out: &mut [Variance],
) {
    let (tail_df, tail_sum) = (TUNING.tail_df, TUNING.tail_df * TUNING.tail_scale);
    for (start, out) in (0..).step_by(LANES).zip(out.chunks_mut(LANES)) {
        let typical = load(simd, &typical[start..], 1.0);
        let (squares, df) = (load(simd, &squares[start..], 1.0), load(simd, &df[start..], 1.0));
        let constants = [constant(simd, prior_df, df), constant(simd, tail_df, df)];
        let share = tail_share(ln_densities(prior_df, squares / typical, df, constants));
        let bulk = typical.mul_add(prior_df, squares) / (df + prior_df);
        let tail = typical.mul_add(tail_sum, squares) / (df + tail_df);
        for (lane, out) in out.iter_mut().enumerate() {
            *out = Variance {
                bulk: Estimate { variance: bulk[lane], df: df[lane] + prior_df },
                tail: Estimate { variance: tail[lane], df: df[lane] + tail_df },
                tail_share: share[lane],
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_distr::{ChiSquared, Distribution};

    use super::*;

    #[test]
    fn recovers_the_prior_despite_hypervariable_genes() {
        let random = &mut crate::math::random_stream(1, 0);
        let mut chi_squared = |df| ChiSquared::new(df).unwrap().sample(random);
        let gene = |index| Gene {
            index,
            abundance: index as f64 / 1000.0,
            dispersion: 0.1,
            ridge: 0.0,
            outlier: None,
        };
        let genes: Vec<_> = (0..3000).map(gene).collect();
        let truth = |gene: &Gene| (0.5 - 0.4 * gene.abundance).exp();
        let factor = |gene: &Gene| if gene.index.is_multiple_of(100) { 200.0 } else { 1.0 };
        let sums: Vec<_> = genes
            .iter()
            .map(|gene| factor(gene) * truth(gene) * 10.0 / chi_squared(10.0) * chi_squared(6.0))
            .collect();
        let first = sums[0];
        let fit =
            Moderated::new(&genes, &Squares { sums, df: vec![6.0; 3000] }, Covariates::default());
        assert!((8.0..12.5).contains(&fit.prior_df), "{}", fit.prior_df);
        assert!(genes.iter().all(|gene| (fit.typical[gene.index] / truth(gene)).ln().abs() < 0.2));
        assert!(fit.variances[0].df() < 8.5 && fit.variances[0].point() > first / 9.0);
    }
}
