//! What a study's other samples say about the few that carry a comparison.
//!
//! The whole study's residuals, less those of the few, are the others'. Their variance is a covariate of the
//! prior, and their scores predict hidden variation. Both come from one fit of the whole study, so a
//! comparison costs only its own samples.

use nalgebra::DMatrix;

use super::axes::{Axes, Spectrum};
use super::fit::Fit;
use super::genewise::{Detail, Genewise};
use super::layout::Layout;
use super::luck::VarianceRatio;
use super::prior::{Covariates, Moderated, Squares};
use super::ratios::FullModel;
use super::sweep::{Gene, Sweep, spread};
use super::variance::{Variance, log_variances};
use super::versions::Prior;
use crate::Result;
use crate::base::pick;
use crate::math::basis::dot;
use crate::math::dense::{gram, principal_axes, select_rows, times};
use crate::math::order::median;

const TRAINING_GENES: usize = 2048;
const CHI_SQUARED_MEDIAN: f64 = 0.454_936;

/// Where some samples and genes stand in the fit of a whole study.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    /// The fit of all samples, with the same terms.
    pub fit: &'a Fit,
    /// The index there of each sample, in ascending order.
    pub samples: &'a [usize],
    /// The index there of each gene.
    pub genes: &'a [usize],
}

/// The other samples' residuals, with the genes in the order of the few's fit.
pub struct Others {
    /// The log of their moderated variance, times its biological share and alone.
    spreads: [Vec<f64>; 2],
    /// Their scores on their principal axes, and the variances along those, where the mean direction has one.
    pub scores: DMatrix<f64>,
    pub variances: Vec<f64>,
    df: usize,
    ratio: VarianceRatio,
    /// How far the few's mean counts lie from the whole study's, in squares, where chance gives one.
    distance: f64,
    /// The dispersions of all samples together, by the classical prior and by the plain one.
    pooled: [Vec<f64>; 2],
}

impl Others {
    /// Nothing if they add no residuals. `sweep` has the few, without sample weights.
    pub fn new(whole: Whole, sweep: Sweep, genes: &[Gene]) -> Result<Option<Self>> {
        let (all, layout) = (&whole.fit.within, sweep.layout);
        let df = all.layout.residual_df().saturating_sub(layout.residual_df());
        if df == 0 {
            return Ok(None);
        }
        let place_of = whole.fit.in_input_order(0..all.genes.len());
        let places: Vec<_> = genes.iter().map(|gene| place_of[whole.genes[gene.index]]).collect();
        // Squares can be subtracted only where both fits assume the same.
        let as_in_whole = |(gene, &place): (&Gene, &usize)| {
            let Gene { dispersion, outlier, .. } = all.genes[place];
            let own =
                outlier.and_then(|sample| whole.samples.binary_search(&(sample as usize)).ok());
            Gene { dispersion, outlier: own.map(|sample| sample as u32), ..*gene }
        };
        let genes: Vec<_> = genes.iter().zip(&places).map(as_in_whole).collect();
        let axes = own_parts(&whole.fit.scores.within_axes, &all.layout, whole.samples, layout);
        let (fits, [own_scores, ..]) = sweep.run(
            "Comparing variances",
            &genes,
            &Genewise(layout, Detail::Projections(&axes)),
        )?;
        let own = Squares::of(&fits);
        let less_own = |(gene, &place): (usize, &usize)| {
            let all = &all.fits[place];
            ((all.squares - own.sums[gene]).max(0.0), (all.df - own.df[gene]).max(1e-6))
        };
        let (sums, rest_df) = places.iter().enumerate().map(less_own).unzip();
        let rest = Squares { sums, df: rest_df };
        let prior = whole.fit.classical.select(&places);

        let logs = log_variances(&prior.given(&rest));
        let biological =
            |(log, &place): (&f64, &usize)| log * (1.0 - all.fits[place].poisson_share);

        let training = spread(genes.len(), TRAINING_GENES);
        let scores = select_rows(&whole.fit.scores.leading, &places) - own_scores;
        let weights: Vec<_> =
            training.iter().map(|&gene| 1.0 / prior.variances[gene].point()).collect();
        let most = whole.fit.tuning.axes.most_between;
        let (squares, turn) = turn_outside(&axes, &select_rows(&scores, &training), &weights, most);
        let mean = dot(&pick(&rest.sums, &training), &weights).max(1e-100) / df as f64;
        let dispersions = |moderated: &Moderated| {
            let dispersion = |&place: &usize| {
                all.fits[place]
                    .dispersion(all.genes[place].dispersion, moderated.variances[place].point())
            };
            places.iter().map(dispersion).collect()
        };
        let unshared = 1.0 / layout.places() as f64 - 1.0 / all.layout.places() as f64;
        let distance = |&gene: &usize| {
            let Gene { abundance, dispersion, .. } = all.genes[places[gene]];
            let variance = prior.variances[gene].point() * (dispersion + (-abundance).exp());
            (genes[gene].abundance - abundance).powi(2) / (unshared * variance)
        };
        Ok(Some(Self {
            spreads: [logs.iter().zip(&places).map(biological).collect(), logs],
            scores: times(&scores, &turn),
            variances: squares.iter().map(|squares| squares / mean).collect(),
            ratio: VarianceRatio::new(&own, &rest, &prior),
            distance: median(&Vec::from_iter(training.iter().map(distance))) / CHI_SQUARED_MEDIAN,
            df,
            pooled: [&whole.fit.classical, whole.fit.moderated()].map(dispersions),
        }))
    }

    /// What the others, if there are any, add to the prior.
    pub fn covariates(others: Option<&Self>) -> Covariates<'_> {
        let spreads = others.map_or(&[][..], |others| &others.spreads);
        Covariates { spreads, scores: None }
    }

    pub fn spectrum(&self) -> Spectrum<'_> {
        let genes = self.scores.nrows().min(TRAINING_GENES);
        Spectrum { variances: &self.variances, df: self.df, genes }
    }

    /// The variance that the whole study's dispersion implies for a gene of the few's `model`.
    pub fn pooled(&self, model: &FullModel, gene: usize, prior: Prior) -> f64 {
        model.fits[gene].variance(model.genes[gene].dispersion, self.pooled[prior as usize][gene])
    }

    /// Raises the few's `variances` toward the whole study's, as far as they may be low by luck.
    /// Groups that differ much in what they express are less likely to share their variances.
    pub fn guard(&self, fit: &Fit, variances: &mut [Variance], prior: Prior) {
        let doubt = self
            .ratio
            .doubt(&[fit.scores.within_axes.spectrum(), self.spectrum()], fit.tuning.luck)
            / self.distance.max(1.0);
        for (gene, variance) in variances.iter_mut().enumerate() {
            *variance = variance.raised_toward(self.pooled(&fit.within, gene, prior), doubt);
        }
    }
}

/// The part of each of the whole study's axes that lies among the residuals of `samples`.
fn own_parts(axes: &Axes, whole: &Layout, samples: &[usize], own: &Layout) -> Vec<Vec<f64>> {
    let place_of = whole.place_of();
    let places = pick(&pick(&place_of, samples), &own.order);
    axes.leading.iter().map(|axis| own.residuals(pick(axis, &places))).collect()
}

/// The weighted squares of the principal axes of `scores`, and the turn to those axes, given the `parts`
/// that were taken out of the axes that the scores lie on.
fn turn_outside(
    parts: &[Vec<f64>],
    scores: &DMatrix<f64>,
    weights: &[f64],
    most: usize,
) -> (Vec<f64>, DMatrix<f64>) {
    /// What is left of a direction that lay mostly among the few is their noise as much as the others'.
    const LEAST_OUTSIDE: f64 = 0.5;
    let count = parts.len();
    let left =
        |row: usize, column: usize| f64::from(row == column) - dot(&parts[row], &parts[column]);
    let (lengths, turn) = principal_axes(DMatrix::from_fn(count, count, left));
    let kept = lengths.partition_point(|&own| own > LEAST_OUTSIDE);
    let turn =
        DMatrix::from_fn(count, kept, |row, column| turn[(row, column)] / lengths[column].sqrt());
    let (mut squares, axes) = principal_axes(gram(&times(scores, &turn), weights));
    squares.truncate(most);
    let turn = turn * axes.columns(0, squares.len());
    (squares, turn)
}
