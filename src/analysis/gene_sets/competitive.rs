//! Is a set's mean t further from that of all genes than its genes' co-variation explains?
//!
//! The mean of a set's residuals along each residual direction is a draw of what its mean t would be
//! if nothing changed (Wu and Smyth 2012, NAR 40:e133). `docs/gene-sets.md` states the whole method.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::Matrix;
use crate::base::parallel;
use crate::math::basis::{add_scaled, dot};
use crate::math::dense::{cross, gram, principal_axes, times};
use crate::math::order::median;
use crate::math::tails::f_tails;
use crate::model::variability::moments::MomentPrior;

/// One set in a hundred has a diffuse prior, so that a co-varying set that looks quiet by luck gets a real tail.
const DIFFUSE_SHARE: f64 = 0.01;
const DIFFUSE_DF: f64 = 2.0;
const DIFFUSE_SCALE: f64 = 3.0;
/// Fewer sets cannot support a prior, or a bend in its trend on size.
const SETS_FOR_A_PRIOR: usize = 10;
const SETS_FOR_A_BEND: usize = 100;
/// Fewer genes for each residual direction cannot support the regression on them.
const GENES_FOR_A_SLOPE: usize = 20;
/// Directions with a smaller share of the first one's variance are rounding.
const NEGLIGIBLE: f64 = 1e-8;
/// Keeps a set of all genes, whose mean cannot differ from theirs, from giving 0 / 0.
const LEAST_VARIANCE: f64 = 1e-12;
const NORMAL_QUARTILE: f64 = 0.674_489_750_196_081_7;

/// The tested genes, with each column centred.
pub(super) struct Evidence {
    /// A column for each direction of the contrast.
    pub statistics: DMatrix<f64>,
    pub residuals: DMatrix<f64>,
    pub df: f64,
    /// The degrees of freedom in the numerator of F.
    pub numerator: f64,
    /// Each gene's class, numbered from zero. Changes of one size give genes of a class like statistics.
    pub classes: Vec<usize>,
}

/// What the test says of one set.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    /// t, or F for a joint test.
    pub statistic: f64,
    pub p_value: f64,
    /// The mean correlation of its genes between replicates, weighted by their spreads.
    pub correlation: f64,
}

/// One of the two tests, which differ in what they make of the same sums over a set.
struct Version {
    numerator: f64,
    /// For each direction of the contrast, the slope on each residual direction that is taken out.
    slopes: Vec<Vec<f64>>,
    /// The weight of each residual direction's square in a variance.
    weights: Vec<f64>,
    /// For each class, what changes scattered over its genes add to the variance of t, and its fourth cumulant.
    excess: Vec<f64>,
    cumulants: Vec<f64>,
}

impl Evidence {
    /// Tests each set, with a prior for each family of sets.
    ///
    /// With `adjust`, each set also gets a test without the hidden factors, and the better counts.
    pub fn test(&self, families: &[Vec<&[u32]>], adjust: bool) -> Vec<Verdict> {
        let (genes, directions) = self.statistics.shape();
        let each = vec![1.0 / genes as f64; genes];
        let (mut variances, axes) = principal_axes(gram(&self.residuals, &each));
        let rank =
            variances.iter().filter(|&&variance| variance > NEGLIGIBLE * variances[0]).count();
        variances.truncate(rank.max(1));
        let factors = times(&self.residuals, axes.columns(0, variances.len()));
        let means = self.set_means(&factors, families);
        let weight = 1.0 / self.residuals.ncols() as f64;
        let test = |slopes: DMatrix<f64>, weights| {
            let version = self.version(&factors, &variances, &slopes, weights);
            let family = |(means, sets): (_, &Vec<_>)| version.test(means, sets, self.df);
            means.par_iter().zip(families).flat_map_iter(family).collect::<Vec<_>>()
        };
        let plain =
            || test(DMatrix::zeros(variances.len(), directions), vec![weight; variances.len()]);
        if !adjust || rank < 2 || genes < GENES_FOR_A_SLOPE * rank {
            return plain();
        }
        let mut slopes = cross(&factors, &self.statistics, &each);
        slopes.row_iter_mut().zip(&variances).for_each(|(mut row, variance)| row /= *variance);
        // The regression takes out the largest factors first, until the bulk of genes has the variance that is left.
        let left = (&self.statistics - times(&factors, &slopes)).abs();
        let cap = cap(&variances, (median(left.as_slice()) / NORMAL_QUARTILE).powi(2) / weight);
        let weights = variances.iter().map(|variance| weight * (cap / variance).min(1.0)).collect();
        let (plain, adjusted) = parallel::join(plain, || test(slopes, weights));
        plain.into_iter().zip(adjusted).map(better).collect()
    }

    /// For each set: the means of its statistics, of its factors and of their sum of squares, and its share in each class.
    fn set_means(&self, factors: &DMatrix<f64>, families: &[Vec<&[u32]>]) -> Vec<Matrix> {
        let (directions, numbers) =
            (self.statistics.ncols(), self.statistics.ncols() + factors.ncols());
        let width = numbers + 1 + self.class_count();
        let genes = Matrix::from_rows(self.classes.len(), width, |gene, row| {
            (0..directions).for_each(|column| row[column] = self.statistics[(gene, column)]);
            (directions..numbers)
                .for_each(|column| row[column] = factors[(gene, column - directions)]);
            row[numbers] = dot(&row[directions..numbers], &row[directions..numbers]);
            row[numbers + 1 + self.classes[gene]] = 1.0;
        });
        let family = |sets: &Vec<&[u32]>| {
            Matrix::from_rows(sets.len(), width, |set, means| {
                let share = 1.0 / sets[set].len() as f64;
                sets[set]
                    .iter()
                    .for_each(|&gene| add_scaled(means, share, genes.row(gene as usize)));
            })
        };
        families.iter().map(family).collect()
    }

    fn class_count(&self) -> usize {
        self.classes.iter().max().map_or(1, |last| last + 1)
    }

    fn version(
        &self,
        factors: &DMatrix<f64>,
        variances: &[f64],
        slopes: &DMatrix<f64>,
        weights: Vec<f64>,
    ) -> Version {
        let statistics = &self.statistics - times(factors, slopes);
        let mut sums = vec![[0.0; 3]; self.class_count()];
        for (statistic, &class) in statistics.iter().zip(self.classes.iter().cycle()) {
            let square = statistic * statistic;
            add_scaled(&mut sums[class], 1.0, &[1.0, square, square * square]);
        }
        let null_variance = dot(variances, &weights);
        let moments = sums.iter().map(|[count, second, fourth]| (second / count, fourth / count));
        let (excess, cumulants) = moments
            .map(|(second, fourth)| {
                ((second - null_variance).max(0.0), (fourth - 3.0 * second * second).max(0.0))
            })
            .unzip();
        let slopes = slopes.column_iter().map(|column| column.iter().copied().collect()).collect();
        Version { numerator: self.numerator, slopes, weights, excess, cumulants }
    }
}

/// The level at which descending variances must be capped to add up to `total`, if they exceed it.
fn cap(variances: &[f64], mut total: f64) -> f64 {
    for (larger, variance) in variances.iter().enumerate().rev() {
        let level = total / (larger + 1) as f64;
        if level < *variance {
            return level;
        }
        total -= variance;
    }
    f64::INFINITY
}

/// One set's means under one version.
#[derive(Clone, Copy, Default)]
struct Moments {
    size: f64,
    /// The mean t in the first direction, and the mean square of those in all directions.
    first: f64,
    square: f64,
    /// The variance of the mean that its own residuals show.
    variance: f64,
    /// What scattered changes add to that, and their fourth cumulant.
    excess: f64,
    cumulant: f64,
    correlation: f64,
}

impl Version {
    fn test(&self, means: &Matrix, sets: &[&[u32]], df: f64) -> Vec<Verdict> {
        let moments = |(row, set): (&[f64], &&[u32])| self.moments(row, set.len() as f64);
        let sets = parallel::tabulate(sets.len(), |set| moments((means.row(set), &sets[set])));
        if sets.len() < SETS_FOR_A_PRIOR {
            return self.moderated(&sets, df, 0.0, &vec![0.0; sets.len()]);
        }
        let terms = if sets.len() < SETS_FOR_A_BEND { 2 } else { 3 };
        let logs: Vec<_> = sets.iter().map(|set| set.size.ln()).collect();
        let design = DMatrix::from_fn(sets.len(), terms, |set, power| logs[set].powi(power as i32));
        let prior =
            MomentPrior::fit(&design, &Vec::from_iter(sets.iter().map(|set| set.variance)), df);
        let wide: Vec<_> = prior.scales.iter().map(|scale| DIFFUSE_SCALE * scale).collect();
        let (mut verdicts, diffuse) = parallel::join(
            || self.moderated(&sets, df, prior.df, &prior.scales),
            || self.moderated(&sets, df, DIFFUSE_DF, &wide),
        );
        let (in_bulk, in_diffuse) = (ln_density(df, prior.df), ln_density(df, DIFFUSE_DF));
        for (index, (verdict, Moments { variance, .. })) in
            verdicts.iter_mut().zip(&sets).enumerate()
        {
            let ln_ratio =
                in_bulk(*variance, prior.scales[index]) - in_diffuse(*variance, wide[index]);
            let chance = 1.0 / (1.0 + ln_ratio.exp() * (1.0 - DIFFUSE_SHARE) / DIFFUSE_SHARE);
            verdict.p_value = (1.0 - chance) * verdict.p_value + chance * diffuse[index].p_value;
        }
        verdicts
    }

    fn moments(&self, means: &[f64], size: f64) -> Moments {
        let (statistics, rest) = means.split_at(self.slopes.len());
        let (factors, rest) = rest.split_at(self.weights.len());
        let (inflation, shares) = (size * dot(factors, factors) / rest[0], &rest[1..]);
        let mean = |direction: usize| statistics[direction] - dot(factors, &self.slopes[direction]);
        let squares = (0..statistics.len()).map(|direction| mean(direction).powi(2));
        let variance: f64 =
            factors.iter().zip(&self.weights).map(|(mean, weight)| weight * mean * mean).sum();
        Moments {
            correlation: if size > 1.0 { (inflation - 1.0) / (size - 1.0) } else { f64::NAN },
            size,
            first: mean(0),
            square: squares.sum::<f64>() / statistics.len() as f64,
            variance: variance.max(LEAST_VARIANCE),
            excess: dot(shares, &self.excess) / size,
            cumulant: dot(shares, &self.cumulants) / size.powi(3),
        }
    }

    /// The test of each set under one prior for its variance.
    fn moderated(&self, sets: &[Moments], df: f64, prior_df: f64, scales: &[f64]) -> Vec<Verdict> {
        let directions = self.slopes.len();
        let posterior = |(set, scale): (&Moments, &f64)| {
            (prior_df * scale + df * set.variance) / (prior_df + df)
        };
        let variances: Vec<_> = sets.iter().zip(scales).map(posterior).collect();
        let ratio_and_df = |(set, variance): (&Moments, &f64)| {
            let total = variance + set.excess;
            // The estimated part lends its tail by its share (Cochran and Cox 1957). A t with
            // 4 + 6 / k degrees of freedom has the kurtosis k that a few large changes give the mean.
            let kurtosis = set.cumulant / (total * total);
            let inverse_df = variance / total / (prior_df + df) + kurtosis / (4.0 * kurtosis + 6.0);
            (set.square / total, inverse_df.recip())
        };
        let (ratios, dfs): (Vec<_>, Vec<_>) = sets.iter().zip(&variances).map(ratio_and_df).unzip();
        let verdict = |(index, p_value): (usize, f64)| {
            let (Moments { first, correlation, .. }, ratio) = (sets[index], ratios[index]);
            let statistic = if directions == 1 { ratio.sqrt().copysign(first) } else { ratio };
            Verdict { statistic, p_value, correlation }
        };
        let numerators = vec![self.numerator; dfs.len()];
        f_tails(&ratios, &numerators, &dfs).into_iter().enumerate().map(verdict).collect()
    }
}

/// The log density of a variance given a prior's scale, without the terms that all priors share.
fn ln_density(df: f64, prior_df: f64) -> impl Fn(f64, f64) -> f64 {
    let constant = libm::lgamma((df + prior_df) / 2.0) - libm::lgamma(prior_df / 2.0);
    move |variance, scale| {
        let squares = prior_df * scale;
        constant
            - df / 2.0 * squares.ln()
            - (df + prior_df) / 2.0 * (df * variance / squares).ln_1p()
    }
}

/// A treatment can move genes as a hidden factor does, so the adjustment may add evidence but never erase or reverse it.
fn better((plain, adjusted): (Verdict, Verdict)) -> Verdict {
    let helps = adjusted.p_value < plain.p_value && adjusted.statistic * plain.statistic > 0.0;
    let Verdict { statistic, p_value, .. } = if helps { adjusted } else { plain };
    Verdict { statistic, p_value: (2.0 * p_value).min(1.0), ..plain }
}
