//! From likelihood ratios to fold changes, their errors and quasi-likelihood p-values.

use std::borrow::Cow;
use std::f64::consts::{LN_2, LOG2_E};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::carriers::{Carriers, Stratum};
use super::diagnostics::Adjusted;
use super::fit::{Fit, Informed};
use super::hidden::{Adjustment, Hidden};
use super::others::Others;
use super::prior::Covariates;
use super::ratios::{Null, Ratios};
use super::subjects::Subjects;
use super::sweep::Sweep;
use super::tuning::TUNING;
use super::variance::{Errors, Variance, critical_roots, mix, p_values, tails};
use super::{Outcome, Test, choice, shrink, tail};
use crate::Result;
use crate::base::runtime::Progress;
use crate::math::basis::dot;
use crate::math::dense::{row_squares, times};
use crate::methods::{Findings, Observations, Status};

/// No counts can show a larger log2 fold change, and exp stays finite.
const LARGEST_THRESHOLD: f64 = 60.0;

/// What the counts say of one contrast, whatever the variances.
pub(super) struct Evidence<'a> {
    pub fit: &'a Fit,
    pub test: Test<'a>,
    pub null: Null,
    pub ratios: Ratios,
    /// The roots against the upper and the lower end of a least fold change.
    ends: Option<[DMatrix<f64>; 2]>,
    pub carriers: Carriers,
}

/// The variances that a root's is made of.
#[derive(Clone)]
pub(super) struct Components<'a> {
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
    /// The genes that it calls under the full share of the wide prior.
    pub calls: Vec<usize>,
}

impl Fit {
    /// Tests one difference, or several jointly.
    pub fn test(
        &self,
        observations: Observations,
        test: Test,
        progress: &Progress,
    ) -> Result<Outcome> {
        let evidence = Evidence::new(self, observations, test, progress)?;
        let other = self
            .unweighted
            .as_ref()
            .map(|fit| Evidence::new(fit, observations, test, progress))
            .transpose()?;
        let classical = other.as_ref().unwrap_or(&evidence);
        let classical_version = || {
            let components = classical.components(None);
            (classical.version(classical.plain(&components, false), None), components)
        };
        let informed_versions = || {
            let components = evidence.components(Some(self.informed.as_ref()?));
            let variances = evidence.plain(&components, true);
            let adjusted = |hidden| evidence.adjusted(hidden, &variances, &components);
            let (plain, adjusted) = rayon::join(
                || evidence.version(variances.clone(), None),
                || self.hidden.as_ref().ok().map(adjusted),
            );
            Some((plain, adjusted, components))
        };
        let ((floor, components), informed) = rayon::join(classical_version, informed_versions);
        let (plain, adjusted, components) = match informed {
            Some((plain, adjusted, components)) => (Some(plain), adjusted, components),
            None => (None, None, components),
        };
        let plain = plain.as_ref().unwrap_or(&floor);
        let (reported, adjusted) =
            adjusted.map(|adjusted| evidence.choose([&floor, plain], adjusted)).unzip();
        let reported = reported.flatten();
        let reported = reported.as_ref().unwrap_or(plain);
        let for_the_record = || {
            (
                evidence.diagnostics(plain, &components, adjusted),
                classical.changes_and_p_values(&floor),
            )
        };
        let (findings, (coordinates, (diagnostics, (classical_changes, classical_p_values)))) =
            rayon::join(
                || evidence.findings(reported),
                || rayon::join(|| evidence.coordinates(plain, &components), for_the_record),
            );
        Ok(Outcome { findings, classical_changes, classical_p_values, diagnostics, coordinates })
    }
}

impl<'a> Evidence<'a> {
    fn new(
        fit: &'a Fit,
        observations: Observations,
        test: Test<'a>,
        progress: &Progress,
    ) -> Result<Self> {
        let (model, is_assumed) = (fit.tested(), fit.libraries.is_none());
        let sweep = Sweep { observations, layout: &model.layout, progress };
        let null = Null::new(&model.layout, test.weights, is_assumed);
        let mut ratios = null.ratios(model, sweep, 0.0)?;
        let threshold =
            test.min_lfc.min(LARGEST_THRESHOLD) * LN_2 / dot(&test.weights[0], &null.directions[0]);
        let against = |value| null.ratios(model, sweep, value).map(|ratios| ratios.roots);
        let mut ends = if test.min_lfc > 0.0 {
            Some([against(threshold)?, against(-threshold)?])
        } else {
            None
        };
        if fit.subjects.is_some() {
            Subjects::rescale(&mut ratios, &mut ends);
        }
        let carriers =
            if is_assumed { Carriers::default() } else { Carriers::new(fit, sweep, &null, test)? };
        Ok(Self { fit, test, null, ratios, ends, carriers })
    }

    fn components(&self, informed: Option<&'a Informed>) -> Components<'a> {
        let (fit, genes) = (self.fit, &self.fit.within.genes);
        let covariates =
            informed.map_or(Others::covariates(fit.others.as_deref()), Informed::covariates);
        let pooled = informed.map_or(&fit.classical, |informed| &informed.within);
        let between = informed.and_then(|informed| informed.between.as_ref());
        let between = between.or(fit.subjects.as_ref().map(|subjects| &subjects.classical));
        let own = |stratum: &Stratum| stratum.moderate(genes, pooled, covariates).into();
        let own_between = |(stratum, between): (&Stratum, _)| {
            let plain = &[fit.classical.logs()];
            stratum.moderate(genes, between, Covariates { plain, ..covariates }).into()
        };
        Components {
            pooled: &pooled.variances,
            own: self.carriers.within.as_ref().map(own),
            between: between.map(|own| &own.variances[..]),
            own_between: self.carriers.between.as_ref().zip(between).map(own_between),
        }
    }

    /// The variance of each gene's root.
    fn combine(&self, components: &Components) -> Vec<Variance> {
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
        (0..components.pooled.len()).into_par_iter().with_min_len(4096).map(gene).collect()
    }

    /// The same where nothing else shows whether the few samples of a comparison are alike by luck.
    fn plain(&self, components: &Components, is_informed: bool) -> Vec<Variance> {
        let mut variances = self.combine(components);
        if let Some(others) = &self.fit.others {
            others.guard(self.fit, &mut variances, is_informed);
        }
        variances
    }

    fn version(&self, mut variances: Vec<Variance>, shifts: Option<DMatrix<f64>>) -> Version {
        for (variance, fit) in variances.iter_mut().zip(&self.fit.within.fits) {
            // Without residuals, nothing shows that a gene is quieter than the trend.
            *variance = variance.at_least(
                TUNING.poisson_floor * if fit.has_residuals() { fit.poisson_share } else { 1.0 },
            );
        }
        let squares = mean_squares(&self.ratios.roots, &shifts);
        let tails = tails(&squares, self.null.directions.len(), &variances);
        let calls = choice::calls(&mix(&tails, &variances));
        let factor = tail::odds_factor(&variances, calls.len());
        for Variance { tail_share, .. } in &mut variances {
            *tail_share *= factor / (1.0 + (factor - 1.0) * *tail_share);
        }
        Version { p_values: mix(&tails, &variances), variances, shifts, calls }
    }

    /// In the order of the input.
    fn changes_and_p_values(&self, version: &Version) -> (Vec<f64>, Vec<f64>) {
        let changes = self.estimates(version).0;
        let p_values = self
            .beyond_threshold(version, &changes)
            .map_or(version.p_values.clone(), |(_, own)| own);
        (self.fit.in_input_order(changes), self.fit.in_input_order(p_values))
    }

    /// The fully adjusted version, and for each direction the coefficient that it takes from all genes.
    fn adjusted(
        &self,
        hidden: &Hidden,
        plain: &[Variance],
        components: &Components,
    ) -> (Version, Vec<f64>) {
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
            hidden.adjust(&self.ratios, plain, variances, levels.as_ref(), !fit.sizes_are_given);
        (self.version(variances, Some(shifts)), common)
    }

    /// The version to report, unless that is the `plain` one, and how it was chosen.
    fn choose(
        &self,
        [classical, plain]: [&Version; 2],
        (adjusted, common): (Version, Vec<f64>),
    ) -> (Option<Version>, (Adjusted, DMatrix<f64>)) {
        let shifts = adjusted.shifts.clone().expect("an adjusted version has shifts");
        let (classical_calls, adjusted_calls) = (classical.calls.len(), adjusted.calls.len());
        // A call against the direction of the plain estimate is no sign that the adjustment keeps the treatment.
        let roots = &self.ratios.roots;
        let agrees = |&&gene: &&usize| {
            shifts.row(gene).dot(&roots.row(gene)) < roots.row(gene).norm_squared()
        };
        let mut share =
            choice::share(classical_calls, adjusted.calls.iter().filter(agrees).count());
        let version = match share {
            0.0 => None,
            1.0 => Some(adjusted),
            _ => loop {
                // This is at least Var(u - α shift), which falls as (1 - α)².
                let blend = |(plain, adjusted): (&Variance, &Variance)| {
                    plain.blend(*adjusted, share, Errors::Shared)
                };
                let variances =
                    plain.variances.iter().zip(&adjusted.variances).map(blend).collect();
                let version = self.version(variances, Some(&shifts * share));
                match choice::retreat(share, classical_calls, version.calls.len()) {
                    None => break Some(version),
                    Some(less) => share = less,
                }
                if share == 0.0 {
                    break None;
                }
            },
        };
        let loadings =
            self.null.directions.iter().map(|direction| dot(&self.test.weights[0], direction));
        let recentred = share * dot(&Vec::from_iter(loadings), &common) * LOG2_E;
        let account = Adjusted::new(
            self,
            [plain, version.as_ref().unwrap_or(plain)],
            &shifts,
            [classical_calls, adjusted_calls],
            [share, recentred],
        );
        (version, (account, shifts))
    }

    /// Each gene's log2 fold change, and its error at a variance of one; of several differences, the largest.
    pub fn estimates(&self, version: &Version) -> (Vec<f64>, Vec<f64>) {
        let mut differences = self.differences(version).into_iter();
        let (mut changes, mut errors) = differences.next().expect("a test has a difference");
        for (others, other_errors) in differences {
            for gene in 0..changes.len() {
                if others[gene].abs() >= changes[gene].abs() {
                    (changes[gene], errors[gene]) = (others[gene], other_errors[gene]);
                }
            }
        }
        (changes, errors)
    }

    /// The same for each difference.
    fn differences(&self, version: &Version) -> Vec<(Vec<f64>, Vec<f64>)> {
        let (weights, directions, errors) =
            (self.test.weights, &self.null.directions, &self.ratios.errors);
        let loadings = DMatrix::from_fn(directions.len(), weights.len(), |row, column| {
            dot(&weights[column], &directions[row])
        });
        let estimates = self.fit.tested().estimates(weights);
        let shifts = version.shifts.as_ref().map(|shifts| times(shifts, &loadings));
        let difference = |column: usize| {
            let length = loadings.column(column).norm();
            let gene = |(gene, error): (usize, &f64)| {
                let shift = shifts.as_ref().map_or(0.0, |own| own[(gene, column)] * error);
                ((estimates[(gene, column)] - shift) * LOG2_E, length * error * LOG2_E)
            };
            errors.iter().enumerate().map(gene).unzip()
        };
        (0..weights.len()).map(difference).collect()
    }

    /// Statistics and p-values against both ends of an interval (McCarthy and Smyth 2009, Bioinformatics 25:765).
    fn beyond_threshold(&self, version: &Version, changes: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
        // For each end, the root and its two-sided tail.
        let [upper, lower] = self.ends.as_ref()?.each_ref().map(|roots| {
            let tails = p_values(&mean_squares(roots, &version.shifts), 1, &version.variances);
            (version.shifts.as_ref().map_or(roots.clone(), |shifts| roots - shifts), tails)
        });
        let gene = |(gene, &change): (usize, &f64)| {
            let outward = |(roots, _): &(DMatrix<f64>, _)| roots[gene] * change.signum();
            let tail = |end: &(_, Vec<f64>)| {
                if outward(end) > 0.0 { end.1[gene] / 2.0 } else { 1.0 - end.1[gene] / 2.0 }
            };
            let past = outward(if change < 0.0 { &lower } else { &upper })
                / version.variances[gene].point().sqrt();
            (
                if past > 0.0 { past.copysign(change) } else { 0.0 },
                (tail(&upper) + tail(&lower)).min(1.0),
            )
        };
        Some(changes.iter().enumerate().map(gene).unzip())
    }

    fn findings(&self, version: &Version) -> Findings {
        let (fit, is_joint) = (self.fit, self.null.directions.len() > 1);
        let (changes, unit_errors) = self.estimates(version);
        let points: Vec<_> = version.variances.iter().map(Variance::point).collect();
        let errors: Vec<_> =
            unit_errors.iter().zip(&points).map(|(error, point)| error * point.sqrt()).collect();
        // The largest of several differences is biased by its choice, which no prior allows for.
        let shrunk = || {
            let reaches: Vec<_> = critical_roots(&version.variances)
                .iter()
                .zip(&unit_errors)
                .map(|(root, error)| root * error)
                .collect();
            let df: Vec<_> = version.variances.iter().map(Variance::df).collect();
            let columns = shrink::shrink(&changes, &errors, &df, &reaches)
                .map(|values| fit.in_input_order(values));
            ["lfcShrunk", "lfcLow", "lfcHigh"]
                .map(String::from)
                .into_iter()
                .zip(columns)
                .collect::<Vec<_>>()
        };
        let rest = || {
            let (statistics, p_values) =
                self.beyond_threshold(version, &changes).unwrap_or_else(|| {
                    let statistic = |(gene, square): (usize, f64)| {
                        if is_joint {
                            square / points[gene]
                        } else {
                            (square / points[gene]).sqrt().copysign(changes[gene])
                        }
                    };
                    let squares = mean_squares(&self.ratios.roots, &version.shifts);
                    (
                        squares.into_iter().enumerate().map(statistic).collect(),
                        version.p_values.clone(),
                    )
                });
            let status = |(gene, own): (&super::sweep::Gene, &super::genewise::GeneFit)| match gene
                .outlier
            {
                _ if !own.converged => Status::NotConverged,
                Some(_) => Status::Outlier,
                None => Status::Ok,
            };
            Findings {
                log2_fold_change: fit.in_input_order(changes.iter().copied()),
                standard_error: fit.in_input_order(errors.iter().copied()),
                statistic: fit.in_input_order(statistics),
                p_value: fit.in_input_order(p_values),
                status: fit
                    .in_input_order(fit.tested().genes.iter().zip(&fit.tested().fits).map(status)),
                columns: fit.variance_columns(version),
                ..Findings::default()
            }
        };
        let (shrunk, mut findings) =
            rayon::join(|| (self.test.weights.len() == 1).then(shrunk), rest);
        findings.columns.splice(..0, shrunk.into_iter().flatten());
        if self.test.weights.len() > 1 {
            for (changes, unit_errors) in self.differences(version) {
                let errors = unit_errors.iter().zip(&points).map(|(own, point)| own * point.sqrt());
                findings
                    .differences
                    .push([fit.in_input_order(changes), fit.in_input_order(errors)]);
            }
        }
        findings
    }
}

/// Each gene's mean square of its roots, less any shifts.
fn mean_squares(roots: &DMatrix<f64>, shifts: &Option<DMatrix<f64>>) -> Vec<f64> {
    let mut squares =
        shifts.as_ref().map_or_else(|| row_squares(roots), |shifts| row_squares(&(roots - shifts)));
    squares.iter_mut().for_each(|sum| *sum /= roots.ncols() as f64);
    squares
}
