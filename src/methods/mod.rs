//! The statistical methods. Each takes [`Observations`] and its own settings, and gives [`Findings`]
//! and its own diagnostics.

pub mod bayes;
mod block;
pub mod compound_poisson;
pub mod nb;
pub mod poisson;
mod spike;

use serde::{Deserialize, Serialize};

use crate::Matrix;
use crate::model::normalize::Sizes;

/// Reads added to each count of the mean library, so that fold changes are finite. edgeR adds the same.
const PRIOR_COUNT: f64 = 0.125;

/// The raw counts and the sizes of the genes to test.
#[derive(Clone, Copy)]
pub struct Observations<'a> {
    /// Counts of all genes.
    pub matrix: &'a Matrix,
    /// Sizes of all genes.
    pub sizes: &'a Sizes,
    /// The rows to test. Methods number them from zero.
    pub rows: &'a [usize],
}

impl<'a> Observations<'a> {
    /// The number of genes to test.
    pub fn genes(&self) -> usize {
        self.rows.len()
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.matrix.width()
    }

    /// One gene's raw counts.
    #[inline]
    pub fn counts(&self, gene: usize) -> &'a [f64] {
        self.matrix.row(self.rows[gene])
    }

    /// One gene's effective library sizes, in reads.
    #[inline]
    pub fn sizes(&self, gene: usize) -> &'a [f64] {
        self.sizes.row(if self.sizes.differ_by_gene() { self.rows[gene] } else { 0 })
    }
}

/// The samples of the two conditions. With pairs, equal positions belong to one individual.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    /// Samples that fold changes are measured from.
    pub reference: Vec<usize>,
    /// Samples that are compared with them.
    pub target: Vec<usize>,
}

/// Why a gene was not tested, or needs care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Tested, with nothing to remark.
    #[default]
    Ok,
    /// Not tested: no reads in the groups compared.
    NoReads,
    /// Not tested: removed by the filter.
    LowCount,
    /// Tested, but one group has no reads, so the size of the change is not well known.
    ZeroGroup,
    /// Tested without one outlying count.
    Outlier,
    /// Tested, but the fit did not converge.
    NotConverged,
    /// Tested, but its replicates differ by more than counting noise.
    ReplicatesDisagree,
}

impl Status {
    /// Every status, in the order of their numbers.
    pub const ALL: [Self; 7] = [
        Self::Ok,
        Self::NoReads,
        Self::LowCount,
        Self::ZeroGroup,
        Self::Outlier,
        Self::NotConverged,
        Self::ReplicatesDisagree,
    ];

    /// The text in the `status` column.
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::NoReads => "no_reads",
            Self::LowCount => "low_count",
            Self::ZeroGroup => "zero_in_one_group",
            Self::Outlier => "wild_count",
            Self::NotConverged => "not_converged",
            Self::ReplicatesDisagree => "replicates_disagree",
        }
    }
}

/// Where a method's `padj` comes from.
#[derive(Clone, Debug, Default)]
pub enum ErrorControl {
    /// The pipeline adjusts the p-values.
    #[default]
    BenjaminiHochberg,
    /// The method's own, one for each tested gene.
    Own(Vec<f64>),
    /// The method only ranks.
    None,
}

/// What a method found, with one value for each tested gene.
///
/// A vector stays empty where the method does not give it, and NaN marks a single missing value.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Target over reference.
    pub log2_fold_change: Vec<f64>,
    /// Its standard error or posterior deviation.
    pub standard_error: Vec<f64>,
    /// Signed, and fit for ranking.
    pub statistic: Vec<f64>,
    /// Two-sided.
    pub p_value: Vec<f64>,
    /// Where `padj` comes from.
    pub error_control: ErrorControl,
    /// The method's own remarks. The pipeline marks zero groups where this says `Ok`.
    pub status: Vec<Status>,
    /// The method's own columns. Calls by `--posterior-cutoff` read `probDE`.
    pub columns: Vec<(String, Vec<f64>)>,
    /// In a joint test, the log2 fold changes and the standard errors of each difference.
    pub differences: Vec<[Vec<f64>; 2]>,
}
