//! The classical, the plain and the adjusted test of one contrast, and the choice among them.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::carriers::Stratum;
use super::hidden::{Adjustment, Hidden};
use super::others::Others;
use super::prior::Covariates;
use super::tail;
use super::testing::Evidence;
use super::variance::{Errors, Variance, log_variances, mix, p_values, tails};
use crate::base::parallel;
use crate::math::dense::row_squares;

/// The prior of the classical test, or that of the plain one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prior {
    Classical,
    Plain,
}

/// The variances that a root's is made of.
#[derive(Clone)]
pub(super) struct Components<'a> {
    prior: Prior,
    /// Within blocks, of all units and of those that carry the contrast.
    pooled: &'a [Variance],
    pub own: Option<Cow<'a, [Variance]>>,
    /// The same between random subjects.
    between: Option<&'a [Variance]>,
    own_between: Option<Cow<'a, [Variance]>>,
}

/// The variances of the roots, the part of the roots that is taken out, and the p-values against no change.
pub(super) struct Version {
    pub variances: Vec<Variance>,
    pub shifts: Option<DMatrix<f64>>,
    pub p_values: Vec<f64>,
    /// The genes that it calls, before the share of the wide prior is lowered for it.
    pub calls: Vec<usize>,
}

/// The adjusted test, and how much of it applies.
pub(super) struct Choice {
    pub adjusted: Version,
    /// For each direction, the coefficient that it takes from all genes.
    pub common: Vec<f64>,
    /// α.
    pub share: f64,
    pub classical_calls: usize,
    /// The test at that α, unless it is zero or one.
    partial: Option<Version>,
}

impl Choice {
    /// The test to report, unless that is the plain one.
    pub fn result(&self) -> Option<&Version> {
        self.partial.as_ref().or((self.share == 1.0).then_some(&self.adjusted))
    }

    /// What the whole adjustment takes from each root.
    pub fn shifts(&self) -> &DMatrix<f64> {
        self.adjusted.shifts.as_ref().expect("an adjusted test has shifts")
    }
}

impl<'a> Evidence<'a> {
    pub fn components(&self, prior: Prior) -> Components<'a> {
        let (fit, genes) = (self.fit, &self.fit.within.genes);
        let (pooled, between, covariates) =
            match fit.plain.as_ref().filter(|_| prior == Prior::Plain) {
                Some(plain) => (&plain.within, plain.between.as_ref(), plain.covariates()),
                None => (
                    &fit.classical,
                    fit.subjects.as_ref().map(|subjects| &subjects.classical),
                    Others::covariates(fit.others.as_deref()),
                ),
            };
        let own = |stratum: &Stratum| stratum.moderate(genes, pooled, covariates).into();
        let own_between = |(stratum, between): (&Stratum, _)| {
            let spreads = &[log_variances(&fit.classical.variances)];
            stratum.moderate(genes, between, Covariates { spreads, ..covariates }).into()
        };
        Components {
            prior,
            pooled: &pooled.variances,
            own: self.carriers.within.as_ref().map(own),
            between: between.map(|prior| &prior.variances[..]),
            own_between: self.carriers.between.as_ref().zip(between).map(own_between),
        }
    }

    /// The variance of each gene's root.
    fn combine(&self, components: &Components) -> Vec<Variance> {
        if self.carriers.within.is_none() && self.fit.subjects.is_none() {
            return components.pooled.to_vec();
        }
        let gene = |gene: usize| {
            let carried = |stratum: &Option<Stratum>,
                           pooled: &[Variance],
                           own: Option<&[Variance]>| {
                let own = stratum.as_ref().zip(own);
                own.map_or(pooled[gene], |(stratum, own)| stratum.combine(pooled[gene], own[gene]))
            };
            let within =
                carried(&self.carriers.within, components.pooled, components.own.as_deref());
            self.fit.subjects.as_ref().zip(components.between).map_or(
                within,
                |(subjects, pooled)| {
                    let between =
                        carried(&self.carriers.between, pooled, components.own_between.as_deref());
                    subjects.combine(gene, self.ratios.block_shares[gene], within, between)
                },
            )
        };
        parallel::tabulate(components.pooled.len(), gene)
    }

    /// The classical or the plain test, as the `components` have it.
    pub fn unadjusted(&self, components: &Components) -> Version {
        let mut variances = self.combine(components);
        // Without the adjustment, nothing shows whether the few samples of a comparison are alike by luck.
        if let Some(others) = &self.fit.others {
            others.guard(self.fit, &mut variances, components.prior);
        }
        self.version(variances, None)
    }

    fn version(&self, mut variances: Vec<Variance>, shifts: Option<DMatrix<f64>>) -> Version {
        for (variance, fit) in variances.iter_mut().zip(&self.fit.within.fits) {
            *variance = variance.at_least(fit.poisson_share);
        }
        let squares = mean_squares(&self.ratios.roots, &shifts);
        let tails = tails(&squares, &self.numerators, &variances);
        let calls = self.fit.tuning.choice.called(&mix(&tails, &variances));
        let factor = tail::odds_factor(&variances, calls.len(), self.fit.tuning.prior);
        for Variance { tail_share, .. } in &mut variances {
            *tail_share *= factor / (1.0 + (factor - 1.0) * *tail_share);
        }
        Version { p_values: mix(&tails, &variances), variances, shifts, calls }
    }

    /// The adjusted test, and for each direction the coefficient that it takes from all genes.
    pub fn adjusted(&self, hidden: &Hidden, components: &Components) -> (Version, Vec<f64>) {
        let fit = self.fit;
        // Whitening acts on a group's own residuals as on the pooled ones.
        let whiten = |own: &[Variance], before: &[Variance], after: &[Variance]| {
            let gene = |gene: usize| own[gene].scaled(after[gene].point() / before[gene].point());
            Cow::from_iter((0..own.len()).map(gene))
        };
        let mut whitened = components.clone();
        // Among repeats, it would only blow up the quiet residuals that the contrast has no part in.
        if self.carriers.within.as_ref().is_none_or(|own| own.responses.is_none()) {
            whitened.pooled = &hidden.variances;
            whitened.own = components
                .own
                .as_ref()
                .map(|own| whiten(own, components.pooled, &hidden.variances));
        }
        if let Some((before, after)) = components.between.zip(hidden.between.as_deref()) {
            whitened.between = Some(after);
            whitened.own_between =
                components.own_between.as_ref().map(|own| whiten(own, before, after));
        }
        let levels = fit.subjects.as_ref().map(|subjects| {
            subjects.weigh(
                &fit.scores.between.columns(0, fit.scores.between_axes.leading.len()).into(),
                &self.ratios.block_shares,
            )
        });
        let variances = self.combine(&whitened);
        let Adjustment { shifts, variances, common } =
            hidden.adjust(&self.ratios, variances, levels.as_ref(), !fit.sizes_are_given);
        (self.version(variances, Some(shifts)), common)
    }

    /// Goes from the `plain` test toward the adjusted one, as far as that keeps the classical calls.
    pub fn choose(
        &self,
        classical_calls: usize,
        plain: &Version,
        (adjusted, common): (Version, Vec<f64>),
    ) -> Choice {
        let rule = self.fit.tuning.choice;
        let share = rule.share(classical_calls, adjusted.calls.len());
        let mut choice = Choice { adjusted, common, share, classical_calls, partial: None };
        if 0.0 < share && share < 1.0 {
            // This is at least Var(u - α shift), which falls as (1 - α)².
            let blend = |(plain, adjusted): (&Variance, &Variance)| {
                plain.blend(*adjusted, share, Errors::Shared)
            };
            let variances =
                Vec::from_iter(plain.variances.iter().zip(&choice.adjusted.variances).map(blend));
            let shifts = Some(choice.shifts() * share);
            let squares = mean_squares(&self.ratios.roots, &shifts);
            let p_values = p_values(&squares, &self.numerators, &variances);
            let calls = rule.called(&p_values);
            match rule.keeps_enough(classical_calls, calls.len()) {
                true => choice.partial = Some(Version { variances, shifts, p_values, calls }),
                false => choice.share = 0.0,
            }
        }
        choice
    }
}

/// Each gene's mean square of its roots, less any shifts.
pub fn mean_squares(roots: &DMatrix<f64>, shifts: &Option<DMatrix<f64>>) -> Vec<f64> {
    let mut squares =
        shifts.as_ref().map_or_else(|| row_squares(roots), |shifts| row_squares(&(roots - shifts)));
    squares.iter_mut().for_each(|sum| *sum /= roots.ncols() as f64);
    squares
}
