//! Turns the genes' residual scores into independent ones.
//!
//! The scores E, less what the scores between blocks B predict of them, are turned to their principal axes.
//! Along axis j a gene with a Poisson share p has the variance σ² (p + (1 - p) λⱼ), since Poisson noise has no direction.

use nalgebra::DMatrix;

use crate::base::parallel::{self, PART};
use crate::base::pick;
use crate::math::basis::dot;
use crate::math::dense::{Solver, gram, principal_axes, row_squares, select_rows, times};
use crate::methods::nb::prior::Moderated;

const ROUNDS: usize = 3;
/// Keeps an axis with no variance, as copies of one library give, from being blown up.
const LEAST_VARIANCE: f64 = 0.02;

pub struct Whitening {
    /// From B and E to the principal axes.
    turn: DMatrix<f64>,
    /// λ of each axis.
    variances: Vec<f64>,
    /// λ of the residual directions that have no score.
    rest: f64,
}

/// What whitening needs of some genes.
pub struct Genes {
    /// B, then E.
    pub scores: DMatrix<f64>,
    pub poisson_shares: Vec<f64>,
    /// The squares that E leaves out.
    unscored: Vec<f64>,
}

impl Genes {
    /// `squares` has each gene's whole sum, of which `within` holds a part.
    pub fn new(
        between: &DMatrix<f64>,
        within: &DMatrix<f64>,
        squares: &[f64],
        poisson_shares: Vec<f64>,
    ) -> Self {
        let rest = |(all, scored): (&f64, f64)| (all - scored).max(0.0);
        let scores = [between.as_slice(), within.as_slice()].concat();
        Self {
            scores: DMatrix::from_vec(squares.len(), between.ncols() + within.ncols(), scores),
            poisson_shares,
            unscored: squares.iter().zip(row_squares(within)).map(rest).collect(),
        }
    }
}

impl Whitening {
    /// Learns from the `training` genes, as a multivariate t so that no gene dominates.
    ///
    /// E has `within` of the `df` residual directions.
    pub fn learn(
        all: &Genes,
        training: &[usize],
        [within, df]: [usize; 2],
        prior: &Moderated,
    ) -> Self {
        let genes = Genes {
            scores: select_rows(&all.scores, training),
            poisson_shares: pick(&all.poisson_shares, training),
            unscored: pick(&all.unscored, training),
        };
        let mut weights: Vec<_> =
            training.iter().map(|&gene| 1.0 / prior.variances[gene].point()).collect();
        let mut whitening = Self::weighted(&genes, &weights, within, df);
        for _ in 1..ROUNDS {
            let squares = whitening.apply(&genes).1;
            for ((weight, squares), &gene) in weights.iter_mut().zip(squares).zip(training) {
                *weight = 1.0 / (prior.prior_df * prior.typical[gene] + squares);
            }
            whitening = Self::weighted(&genes, &weights, within, df);
        }
        whitening
    }

    fn weighted(genes: &Genes, weights: &[f64], within: usize, df: usize) -> Self {
        let (sums, between) = (gram(&genes.scores, weights), genes.scores.ncols() - within);
        let mut free_of_between = DMatrix::zeros(between + within, within);
        free_of_between.rows_mut(between, within).fill_with_identity();
        let slopes = Solver::new(sums.view((0, 0), (between, between)).into(), 1e-6)
            .solve(&sums.view((0, between), (between, within)).into());
        free_of_between.rows_mut(0, between).copy_from(&-slopes);
        let (squares, axes) = principal_axes(free_of_between.tr_mul(&(sums * &free_of_between)));
        let unscored = if df > within { dot(&genes.unscored, weights) } else { 0.0 };
        let mean = ((squares.iter().sum::<f64>() + unscored) / df as f64).max(1e-100);
        let relative = |squares: f64| (squares / mean).max(LEAST_VARIANCE);
        Self {
            turn: free_of_between * axes,
            variances: squares.into_iter().map(relative).collect(),
            rest: if df > within { relative(unscored / (df - within) as f64) } else { 1.0 },
        }
    }

    /// The variance that any one direction keeps given the others: the harmonic mean of λ.
    pub fn unpredictable(&self, df: usize) -> f64 {
        let scored: f64 = self.variances.iter().map(|variance| 1.0 / variance).sum();
        df as f64 / (scored + (df - self.variances.len()) as f64 / self.rest)
    }

    /// The biological part of each gene's score on each axis, and its sum of squares once the axes are independent.
    pub fn apply(&self, genes: &Genes) -> (DMatrix<f64>, Vec<f64>) {
        let (mut scores, shares) = (times(&genes.scores, &self.turn), &genes.poisson_shares);
        let rest = |(squares, share): (&f64, &f64)| squares / (share + (1.0 - share) * self.rest);
        let mut sums: Vec<_> = genes.unscored.iter().zip(shares).map(rest).collect();
        let pieces = parallel::row_parts(scores.as_mut_slice().chunks_mut(shares.len()), PART);
        parallel::map(
            sums.chunks_mut(PART).zip(shares.chunks(PART)).zip(pieces),
            |((sums, shares), pieces)| {
                for (column, variance) in pieces.into_iter().zip(&self.variances) {
                    for ((score, sum), share) in column.iter_mut().zip(&mut *sums).zip(shares) {
                        let biological = (1.0 - share) * variance;
                        let whitened = *score / (share + biological);
                        *sum += *score * whitened;
                        *score = biological * whitened;
                    }
                }
            },
        );
        (scores, sums)
    }
}
