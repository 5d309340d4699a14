//! From likelihood ratios to fold changes, their errors and quasi-likelihood p-values.

use std::f64::consts::{LN_2, LOG2_E};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::diagnostics::Adjusted;
use super::fit::Fit;
use super::hidden::{Adjustment, Hidden};
use super::prior::{Covariates, Moderated};
use super::ratios::{Null, Ratios};
use super::subjects::Subjects;
use super::sweep::Sweep;
use super::tuning::TUNING;
use super::unequal::UnequalGroups;
use super::variance::{Errors, Variance, critical_roots, p_values};
use super::{Outcome, Test, choice, shrink};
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
    unequal: Option<UnequalGroups>,
}

/// The variances of the roots, the part of the roots that is taken out, and the p-values against no change.
pub(super) struct Version {
    pub variances: Vec<Variance>,
    pub shifts: Option<DMatrix<f64>>,
    pub p_values: Vec<f64>,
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
            let (within, second) = classical.components(None);
            classical.version(classical.combine(&within.variances, second.as_deref()), None)
        };
        let informed_versions = || {
            let (within, second) = evidence.components(Some(self.informed.as_ref()?));
            let variances = evidence.combine(&within.variances, second.as_deref());
            let adjusted = || {
                self.hidden
                    .as_ref()
                    .ok()
                    .map(|hidden| evidence.adjusted(hidden, &variances, second))
            };
            Some(rayon::join(|| evidence.version(variances.clone(), None), adjusted))
        };
        let (floor, informed) = rayon::join(classical_version, informed_versions);
        let (plain, adjusted) =
            informed.map_or((None, None), |(plain, adjusted)| (Some(plain), adjusted));
        let plain = plain.as_ref().unwrap_or(&floor);
        let (reported, adjusted) =
            adjusted.map(|adjusted| evidence.choose([&floor, plain], adjusted)).unzip();
        let reported = reported.flatten();
        let reported = reported.as_ref().unwrap_or(plain);
        let for_the_record =
            || (evidence.diagnostics(plain, adjusted), classical.changes_and_p_values(&floor));
        let (findings, (coordinates, (diagnostics, (classical_changes, classical_p_values)))) =
            rayon::join(
                || evidence.findings(reported),
                || rayon::join(|| evidence.coordinates(plain), for_the_record),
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
        let mut unequal = None;
        if fit.subjects.is_some() {
            Subjects::rescale(&mut ratios, &mut ends);
        } else if !is_assumed {
            unequal = UnequalGroups::new(sweep, model, &null, test.groups)?;
        }
        Ok(Self { fit, test, null, ratios, ends, unequal })
    }

    /// The variances within blocks, and any second variance that the contrast depends on.
    fn components(
        &self,
        informed: Option<&'a super::fit::Informed>,
    ) -> (&'a Moderated, Option<Vec<Variance>>) {
        let covariates = informed.map_or(Covariates::default(), |informed| informed.covariates());
        let between = informed.and_then(|informed| informed.between.as_ref());
        let second = match (&self.fit.subjects, &self.unequal) {
            (Some(subjects), _) => Some(between.unwrap_or(&subjects.classical).variances.clone()),
            (_, unequal) => {
                unequal.as_ref().map(|unequal| unequal.moderate(&self.fit.within, covariates))
            }
        };
        (informed.map_or(&self.fit.classical, |informed| &informed.within), second)
    }

    /// The variance of each gene's root.
    fn combine(&self, within: &[Variance], second: Option<&[Variance]>) -> Vec<Variance> {
        let gene = |gene: usize| match (second, &self.fit.subjects, &self.unequal) {
            (Some(between), Some(subjects), _) => {
                subjects.combine(gene, self.ratios.block_shares[gene], within[gene], between[gene])
            }
            (Some(own), _, Some(unequal)) => unequal.combine(within[gene], own[gene]),
            _ => within[gene],
        };
        (0..within.len()).into_par_iter().with_min_len(4096).map(gene).collect()
    }

    fn version(&self, mut variances: Vec<Variance>, shifts: Option<DMatrix<f64>>) -> Version {
        for (variance, fit) in variances.iter_mut().zip(&self.fit.within.fits) {
            // Without residuals, nothing shows that a gene is quieter than the trend.
            *variance = variance.at_least(
                TUNING.poisson_floor * if fit.has_residuals() { fit.poisson_share } else { 1.0 },
            );
        }
        let p_values = p_values(
            &mean_squares(&self.ratios.roots, &shifts),
            self.null.directions.len(),
            &variances,
        );
        Version { variances, shifts, p_values }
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
        mut second: Option<Vec<Variance>>,
    ) -> (Version, Vec<f64>) {
        let fit = self.fit;
        if let (Some(own), None) = (&mut second, &fit.subjects) {
            // Whitening acts on the groups' own residuals as on the pooled ones.
            for ((own, whitened), pooled) in
                own.iter_mut().zip(&hidden.variances).zip(&fit.moderated().variances)
            {
                *own = own.scaled(whitened.point() / pooled.point());
            }
        }
        let levels = fit.subjects.as_ref().map(|subjects| {
            subjects.weigh(
                &fit.scores.between.columns(0, fit.scores.between_axes.leading.len()).into(),
                &self.ratios.block_shares,
            )
        });
        let variances =
            self.combine(&hidden.variances, hidden.between.as_deref().or(second.as_deref()));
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
        let calls = |version: &Version| choice::calls(&version.p_values);
        let (classical_calls, (plain_calls, adjusted_calls)) = rayon::join(
            || calls(classical).len(),
            || rayon::join(|| calls(plain), || calls(&adjusted)),
        );
        // A call against the direction of the plain estimate is no sign that the adjustment keeps the treatment.
        let roots = &self.ratios.roots;
        let agrees = |&&gene: &&usize| {
            shifts.row(gene).dot(&roots.row(gene)) < roots.row(gene).norm_squared()
        };
        let mut share =
            choice::share(classical_calls, adjusted_calls.iter().filter(agrees).count());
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
                match choice::retreat(share, classical_calls, calls(&version).len()) {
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
            (classical_calls, &plain_calls, adjusted_calls.len()),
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
