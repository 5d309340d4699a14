//! What `nb` estimated and decided, as numbers.

use std::f64::consts::LOG2_E;

use super::fit::Fit;
use super::hidden::NoHiddenVariation;
use super::sample_weights::NoisyLibrary;
use super::sweep::spread_over;
use super::testing::Evidence;
use super::versions::{Choice, Components, Prior, Version};
use crate::math::basis::{add_scaled, dot};
use crate::math::order::median;

/// Typical values are judged from this many genes.
const GENES: usize = 2048;
const MOST_FACTORS: usize = 5;
/// Reported estimates stay within these: on a log axis, and finite for a gene with one read.
const REPORTED_DISPERSIONS: (f64, f64) = (1e-6, 100.0);

/// The record of one test.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    /// The degrees of freedom within blocks.
    pub residual_df: usize,
    /// Nothing where the dispersion was assumed.
    pub moderation: Option<Moderation>,
    /// How the adjustment for hidden variation went, or why there was none to try.
    pub hidden: Result<Adjusted, NoHiddenVariation>,
    /// The hidden factors' shares of the variation between replicates.
    pub factor_shares: Vec<f64>,
    /// The largest of those factors.
    pub factors: Vec<Factor>,
    /// The tested directions, each with a value for every sample.
    pub tested: Vec<Vec<f64>>,
    /// Where the bulk of genes lies, for one difference and sizes that were estimated.
    pub shift: Option<Shift>,
}

/// The variances.
#[derive(Clone, Debug)]
pub struct Moderation {
    /// The median moderated dispersion.
    pub median_dispersion: f64,
    /// The prior's degrees of freedom.
    pub prior_df: f64,
    /// What they would be without scores from earlier studies.
    pub unscored_prior_df: f64,
    /// The noisy libraries, the worst first.
    pub noisy_libraries: Vec<NoisyLibrary>,
    /// For each sample, how many of its counts were left out.
    pub outliers: Vec<usize>,
    /// The typical variance of the contrast over the pooled one, where subjects are fixed.
    pub group_variance_ratio: Option<f64>,
    /// The median correlation of a subject's samples, where subjects are random.
    pub subject_correlation: Option<f64>,
    /// How subjects differ in their own estimates, where they have repeats beside those.
    pub responses: Option<Responses>,
}

/// The subjects' own estimates of a contrast.
#[derive(Clone, Copy, Debug)]
pub struct Responses {
    /// Their degrees of freedom.
    pub df: f64,
    /// Their typical variance over that of all residuals within subjects.
    pub over_pooled: f64,
    /// The same over that of the subjects' levels, on the same scale.
    pub over_levels: f64,
}

/// The choice between the plain and the adjusted test. Calls are counted at a false discovery rate of 5%.
#[derive(Clone, Debug)]
pub struct Adjusted {
    /// α, from zero for the plain test to one.
    pub share: f64,
    /// The calls of the classical test.
    pub classical_calls: usize,
    /// The calls of the plain test.
    pub plain_calls: usize,
    /// The calls of the fully adjusted test.
    pub adjusted_calls: usize,
    /// The plain calls whose change is mostly predicted by how they vary between replicates.
    pub calls_along_factors: usize,
    /// The median standard error over the plain one.
    pub error_ratio: f64,
    /// The spread of the bulk's plain statistics, where chance gives one.
    pub spread: f64,
    /// What was taken from every log2 fold change; of several differences, from the first.
    pub recentred: f64,
}

/// One hidden factor, with a value for each sample.
#[derive(Clone, Debug)]
pub struct Factor {
    /// As the residuals show it, with a length of one.
    pub residual: Vec<f64>,
    /// With the part along the tested direction that was taken out, and a mean square of one.
    pub scores: Vec<f64>,
}

/// The most common fold change before any adjustment, which is zero where normalisation worked.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    /// On the log2 scale.
    pub log2: f64,
    /// The plain calls at a false discovery rate of 5%.
    pub calls: usize,
    /// Those of them that do not differ from the most common change at p < 0.01.
    pub calls_in_the_bulk: usize,
}

impl Diagnostics {
    /// The same with its values for each sample placed at `samples` among `all`. The others have no scores.
    pub fn among(&self, samples: &[usize], all: usize) -> Self {
        let mut among = self.clone();
        let place = |values: &mut Vec<f64>, elsewhere: f64| {
            let own = std::mem::replace(values, vec![elsewhere; all]);
            samples.iter().zip(own).for_each(|(&sample, value)| values[sample] = value);
        };
        among.tested.iter_mut().for_each(|direction| place(direction, 0.0));
        for factor in &mut among.factors {
            place(&mut factor.residual, 0.0);
            place(&mut factor.scores, f64::NAN);
        }
        among
    }
}

impl Shift {
    /// By mean shift under a normal kernel of one standard error.
    fn new(evidence: &Evidence, plain: &Version) -> Option<Self> {
        const LEAST_GENES: usize = 200;
        (!evidence.fit.sizes_are_given && evidence.test.weights.len() == 1).then_some(())?;
        let (changes, mut errors) = evidence.estimates(plain);
        errors
            .iter_mut()
            .zip(&plain.variances)
            .for_each(|(error, own)| *error *= own.point().sqrt());
        (changes.len() >= LEAST_GENES).then_some(())?;
        let genes = spread_over(&Vec::from_iter(changes.iter().zip(&errors)), GENES);
        let (mut log2, mut weights) = (0.0, vec![0.0; genes.len()]);
        for _ in 0..12 {
            let exponent =
                |(change, error): &(&f64, &f64)| -0.5 * ((*change - log2) / *error).powi(2);
            weights.iter_mut().zip(&genes).for_each(|(weight, gene)| *weight = exponent(gene));
            crate::math::lanes::exp_in_place(&mut weights);
            let add = |(sum, total), (weight, (change, error)): (&f64, &(&f64, &f64))| {
                (sum + weight / *error * *change, total + weight / *error)
            };
            let (sum, total) = weights.iter().zip(&genes).fold((0.0, 0.0), add);
            log2 = sum / total;
        }
        let calls = &plain.calls;
        let in_the_bulk = |&&gene: &&usize| {
            let size = |change: f64| (change / errors[gene]).abs();
            size(changes[gene] - log2) < 2.58_f64.min(size(changes[gene]) - 0.5)
        };
        Some(Self {
            log2,
            calls: calls.len(),
            calls_in_the_bulk: calls.iter().filter(in_the_bulk).count(),
        })
    }
}

impl Adjusted {
    fn new(evidence: &Evidence, plain: &Version, choice: &Choice) -> Self {
        /// The median size of a standard normal value.
        const QUARTILE: f64 = 0.674_49;
        let (roots, shifts, result) =
            (&evidence.ratios.roots, choice.shifts(), choice.result().unwrap_or(plain));
        let directions = evidence.null.directions.iter();
        let loadings = Vec::from_iter(directions.map(|own| dot(&evidence.test.weights[0], own)));
        let is_along = |&&gene: &&usize| {
            2.0 * shifts.row(gene).dot(&roots.row(gene)) > roots.row(gene).norm_squared()
        };
        let ratio = |gene: usize| result.variances[gene].point() / plain.variances[gene].point();
        Self {
            share: choice.share,
            classical_calls: choice.classical_calls,
            plain_calls: plain.calls.len(),
            adjusted_calls: choice.adjusted.calls.len(),
            calls_along_factors: plain.calls.iter().filter(is_along).count(),
            error_ratio: typical(roots.nrows(), ratio).sqrt(),
            spread: typical(roots.nrows(), |gene| {
                roots[gene].powi(2) / plain.variances[gene].point()
            })
            .sqrt()
                / QUARTILE,
            recentred: choice.share * dot(&loadings, &choice.common) * LOG2_E,
        }
    }
}

impl Evidence<'_> {
    pub(super) fn diagnostics(
        &self,
        plain: &Version,
        components: &Components,
        choice: Option<&Choice>,
    ) -> Diagnostics {
        let (fit, layout) = (self.fit, &self.fit.within.layout);
        let (axes, moderated, genes) =
            (&fit.scores.within_axes, fit.moderated(), fit.within.genes.len());
        let tested: Vec<_> =
            self.null.vectors.iter().map(|own| fit.tested().layout.by_sample(own)).collect();
        let factor = |(index, axis): (usize, &Vec<f64>)| {
            let (residual, choice) = (layout.by_sample(axis), choice?);
            let mut scores = residual.clone();
            let own = fit.scores.leading.column(index);
            let weighted: Vec<_> = own
                .iter()
                .zip(&moderated.variances)
                .map(|(score, own)| score / own.bulk.variance)
                .collect();
            for (direction, shifts) in tested.iter().zip(choice.shifts().as_slice().chunks(genes)) {
                add_scaled(
                    &mut scores,
                    choice.share * dot(shifts, &weighted) / dot(own.as_slice(), &weighted),
                    direction,
                );
            }
            let largest = scores.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
            let scale = (scores.len() as f64 / dot(&scores, &scores)).sqrt().copysign(largest);
            Some(Factor { residual, scores: scores.iter().map(|score| score * scale).collect() })
        };
        let shares = if choice.is_some() { axes.spectrum().factors(fit.tuning.axes) } else { &[] };
        let factors = axes
            .leading
            .iter()
            .take(shares.len().min(MOST_FACTORS))
            .enumerate()
            .filter_map(factor)
            .collect();

        let moderation = fit.libraries.clone().map(|noisy_libraries| {
            let mut outliers = vec![0; layout.places()];
            fit.within
                .genes
                .iter()
                .filter_map(|gene| gene.outlier)
                .for_each(|sample| outliers[sample as usize] += 1);
            let correlation = |gene: usize| {
                let between = fit.subject_variance(gene).unwrap_or(0.0);
                between / (between + fit.dispersion(gene, moderated.variances[gene].point()))
            };
            let pooled = |gene: usize| moderated.variances[gene].point();
            let of_study = |gene: usize| {
                fit.others
                    .as_ref()
                    .map_or(pooled(gene), |own| own.pooled(&fit.within, gene, Prior::Plain))
            };
            let ratio = |gene: usize| plain.variances[gene].point() / of_study(gene);
            let repeats = self.carriers.within.as_ref().and_then(|own| own.responses.as_ref());
            let responses = repeats.zip(components.own.as_deref()).map(|((_, df), own)| {
                let axes = &fit.scores.between_axes.variances;
                let levels = |gene: usize| {
                    fit.scores.between.view((gene, 0), (1, axes.len())).norm_squared()
                        / axes.iter().sum::<f64>()
                };
                let mean = |value: &dyn Fn(usize) -> f64| {
                    (0..genes)
                        .step_by(genes.div_ceil(GENES))
                        .map(|gene| value(gene) / (own[gene].point() + levels(gene)))
                        .sum::<f64>()
                };
                Responses {
                    df: *df,
                    over_pooled: typical(genes, |gene| own[gene].point() / pooled(gene)),
                    over_levels: mean(&|gene| own[gene].point()) / mean(&levels),
                }
            });
            Moderation {
                median_dispersion: median(&Vec::from_iter(
                    (0..genes).map(|gene| fit.dispersion(gene, pooled(gene))),
                )),
                prior_df: moderated.prior_df,
                unscored_prior_df: moderated.unscored_prior_df,
                noisy_libraries,
                outliers,
                group_variance_ratio: (fit.subjects.is_none() && responses.is_none())
                    .then(|| typical(genes, ratio)),
                responses,
                subject_correlation: fit.subjects.is_some().then(|| typical(genes, correlation)),
            }
        });
        Diagnostics {
            residual_df: layout.residual_df(),
            moderation,
            hidden: choice
                .map(|choice| Adjusted::new(self, plain, choice))
                .ok_or(*fit.hidden.as_ref().err().unwrap_or(&NoHiddenVariation::Off)),
            factor_shares: shares.iter().map(|variance| variance / axes.df as f64).collect(),
            factors,
            tested,
            shift: Shift::new(self, plain),
        }
    }
}

impl Fit {
    /// The result's columns about each gene's variance.
    pub(super) fn variance_columns(&self, version: &Version) -> Vec<(String, Vec<f64>)> {
        let (moderated, fits) = (self.moderated(), &self.within.fits);
        let column = |name: &str, value: &dyn Fn(usize) -> f64| {
            (name.to_owned(), self.in_input_order((0..fits.len()).map(value)))
        };
        let raw = |gene: usize| {
            if fits[gene].has_residuals() { fits[gene].squares / fits[gene].df } else { f64::NAN }
        };
        let mut columns = Vec::new();
        if self.libraries.is_some() {
            columns.push(column("dispersion", &|gene| {
                self.dispersion(gene, moderated.variances[gene].point())
            }));
            columns.push(column("dispersionRaw", &|gene| self.dispersion(gene, raw(gene))));
            columns.push(column("dispersionTrend", &|gene| {
                self.dispersion(gene, moderated.typical[gene])
            }));
        }
        if self.subjects.is_some() {
            columns.push(column("subjectVariance", &|gene| {
                self.subject_variance(gene).unwrap_or(f64::NAN)
            }));
            columns.push(column("df", &|gene| version.variances[gene].df()));
        }
        columns
    }

    fn dispersion(&self, gene: usize, variance: f64) -> f64 {
        let dispersion =
            self.within.fits[gene].dispersion(self.within.genes[gene].dispersion, variance);
        dispersion.clamp(REPORTED_DISPERSIONS.0, REPORTED_DISPERSIONS.1)
    }

    fn subject_variance(&self, gene: usize) -> Option<f64> {
        let subjects = self.subjects.as_ref()?;
        let between =
            self.plain.as_ref().and_then(|own| own.between.as_ref()).unwrap_or(&subjects.classical);
        Some(subjects.variance(gene, self.moderated().variances[gene], between.variances[gene]))
    }
}

/// The median of a value over a spread of the genes.
fn typical(genes: usize, value: impl Fn(usize) -> f64) -> f64 {
    median(&Vec::from_iter((0..genes).step_by(genes.div_ceil(GENES)).map(value)))
}
