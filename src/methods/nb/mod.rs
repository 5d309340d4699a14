//! Negative-binomial regression with a quasi-likelihood test (Lund et al. 2012).
//!
//! A `pilot` on a spread of genes settles the dispersion trend and the `sample_weights`. Every gene is
//! then fitted once (`genewise`), again if it has one of the `outliers`, and its variance is moderated by a
//! `prior`. Random `subjects` add a second variance, and `hidden` learns what the residuals share. Where
//! the samples are a few of a study's, the `others` add to the prior.
//!
//! Each contrast costs one more fit of every gene (`ratios`), and has three `versions` of its test:
//! - the *classical* one, whose prior knows only each gene's abundance;
//! - the *plain* one, whose prior also knows earlier studies and the differences between subjects;
//! - the *adjusted* one, which also takes out hidden variation.
//!
//! The result lies between the last two, by a `choice`. `docs/nb.md` has the formulas.

mod axes;
mod carriers;
mod choice;
mod coordinates;
mod diagnostics;
mod directions;
mod findings;
mod fit;
mod genewise;
mod glm;
mod hidden;
mod layout;
mod luck;
mod others;
mod outliers;
mod pilot;
mod prior;
mod ratios;
mod residuals;
mod sample_weights;
mod shrink;
mod sphericity;
mod subjects;
mod sweep;
mod tail;
mod testing;
mod trend;
mod variance;
mod versions;

pub use coordinates::Coordinates;
pub use diagnostics::{Adjusted, Diagnostics, Factor, Moderation, Responses, Shift};
pub use fit::{Fit, coefficients};
pub use hidden::NoHiddenVariation;
pub use others::Whole;
pub use sample_weights::NoisyLibrary;
pub(crate) use shrink::posterior_means;

use super::{Findings, PRIOR_COUNT};

/// The dispersion, and the variance between subjects, that a first fit assumes.
const FIRST_DISPERSION: f64 = 0.05;

/// How to fit.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// A dispersion to take as known.
    pub dispersion: Option<f64>,
    /// Whether to allow for hidden variation and noisy libraries.
    pub hidden_variation: bool,
    /// Whether the user gave the library sizes, so that fold changes must not be recentred.
    pub sizes_are_given: bool,
    /// Each sample's group, within which its noise is judged.
    pub groups: &'a [usize],
    /// The samples of each subject.
    pub subjects: &'a [Vec<usize>],
    /// The whole study, if these are only some of its samples.
    pub whole: Option<Whole<'a>>,
    /// The values that shape the result.
    pub tuning: Tuning,
}

/// The settings of each component. The constants of single formulas stand beside those.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    trend: trend::Settings,
    libraries: sample_weights::Settings,
    outliers: outliers::Settings,
    prior: prior::Settings,
    axes: axes::Settings,
    hidden: hidden::Settings,
    choice: choice::Settings,
    luck: luck::Settings,
    shrink: shrink::Settings,
}

/// What to test.
#[derive(Clone, Copy, Debug)]
pub struct Test<'a> {
    /// Each difference as weights on the design's columns.
    pub weights: &'a [Vec<f64>],
    /// The log2 fold change to test against.
    pub min_lfc: f64,
    /// The samples of each group that is compared.
    pub groups: &'a [Vec<usize>],
    /// The samples of each subject. Without any, each sample is a replicate.
    pub subjects: &'a [Vec<usize>],
    /// Whether to give what a test of gene sets needs.
    pub with_coordinates: bool,
}

/// What a test gives, with the genes in the order of the observations.
pub struct Outcome {
    /// The reported test.
    pub findings: Findings,
    /// The log2 fold changes of the classical test.
    pub classical_changes: Vec<f64>,
    /// Its p-values.
    pub classical_p_values: Vec<f64>,
    /// What was estimated and decided.
    pub diagnostics: Diagnostics,
    /// What a test of gene sets needs. Nothing where the dispersion was assumed, or it was not asked for.
    pub coordinates: Option<Coordinates>,
}
