//! From a test to fold changes, their errors and their intervals.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;

use super::genewise::GeneFit;
use super::shrink::{Estimates, shrink};
use super::sweep::Gene;
use super::testing::Evidence;
use super::variance::{Variance, critical_roots, p_values};
use super::versions::{Version, mean_squares};
use crate::base::parallel;
use crate::math::basis::dot;
use crate::math::dense::times;
use crate::methods::{Findings, Status};

impl Evidence<'_> {
    /// In the order of the input.
    pub fn changes_and_p_values(&self, version: &Version) -> (Vec<f64>, Vec<f64>) {
        let changes = self.estimates(version).0;
        let p_values = self
            .beyond_threshold(version, &changes)
            .map_or(version.p_values.clone(), |(_, own)| own);
        (self.fit.in_input_order(changes), self.fit.in_input_order(p_values))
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
            let tails = p_values(
                &mean_squares(roots, &version.shifts),
                &self.numerators,
                &version.variances,
            );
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

    pub fn findings(&self, version: &Version) -> Findings {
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
            let columns = shrink(
                Estimates { values: &changes, errors: &errors, df: &df },
                &reaches,
                fit.tuning.shrink,
            )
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
            let status = |(gene, fit): (&Gene, &GeneFit)| match gene.outlier {
                _ if !fit.converged => Status::NotConverged,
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
            parallel::join(|| (self.test.weights.len() == 1).then(shrunk), rest);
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
