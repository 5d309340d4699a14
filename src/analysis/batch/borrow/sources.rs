//! Which comparisons each one borrows from.

use std::cmp::Reverse;

use nalgebra::DMatrix;

use super::scores::Scores;
use crate::analysis::batch::overlap::Overlap;
use crate::math::order::nth;

const MOST_SOURCES: usize = 5;
/// Sources are sought among this many comparisons, those with most calls, which keeps a large screen linear.
const MOST_LENDERS: usize = 1024;
/// A comparison's strongest genes, by which it finds those that resemble it.
const SIGNATURE_GENES: usize = 128;
/// The least share of a comparison's error that the rest of a circle must leave unexplained. One that
/// only repeats the others, as `c - b` repeats `b - a` and `c - a`, would lend a gene its own noise.
const LEAST_OWN_ERROR: f64 = 0.15;

/// The comparisons that can be borrowed from.
pub struct Lenders<'a> {
    scores: &'a [Scores],
    overlap: Overlap,
    candidates: Vec<usize>,
}

impl<'a> Lenders<'a> {
    pub fn new(scores: &'a [Scores], overlap: Overlap, calls: &[usize]) -> Self {
        let mut candidates = Vec::from_iter(0..scores.len());
        candidates.sort_by_key(|&index| Reverse(calls[index]));
        candidates.truncate(MOST_LENDERS);
        Self { scores, overlap, candidates }
    }

    /// A comparison and the few that resemble it most, in rising order.
    pub fn circle(&self, own: usize) -> Vec<usize> {
        let z = &self.scores[own].z;
        let sizes = Vec::from_iter(z.iter().map(|z| z.abs().max(0.0)));
        let least = nth(&sizes, sizes.len().saturating_sub(SIGNATURE_GENES));
        let signature = Vec::from_iter((0..z.len()).filter(|&gene| z[gene].abs() >= least));
        let likeness = |other: usize| {
            let products = signature.iter().map(|&gene| z[gene] * self.scores[other].z[gene]);
            (products.filter(|product| !product.is_nan()).sum::<f64>().abs(), other)
        };
        let others = self.candidates.iter().copied().filter(|&other| other != own);
        let mut others = Vec::from_iter(others.map(likeness));
        others.sort_by(|a, b| b.0.total_cmp(&a.0));

        let (mut circle, mut correlations) = (vec![own], DMatrix::identity(1, 1));
        for (_, other) in others.into_iter().take(2 * MOST_SOURCES) {
            let size = circle.len();
            if size > MOST_SOURCES {
                break;
            }
            let mut wider = correlations.clone().resize(size + 1, size + 1, 1.0);
            for (place, &member) in circle.iter().enumerate() {
                wider[(size, place)] = self.correlation(member, other);
                wider[(place, size)] = wider[(size, place)];
            }
            let precisions = wider.clone().cholesky().map(|root| root.inverse().diagonal());
            if precisions.is_some_and(|precisions| precisions.max() * LEAST_OWN_ERROR <= 1.0) {
                circle.push(other);
                correlations = wider;
            }
        }
        circle.sort_unstable();
        circle
    }

    /// The correlations of an unchanged gene's scores in these comparisons.
    pub fn correlations(&self, circle: &[usize]) -> DMatrix<f64> {
        let mut matrix = DMatrix::from_fn(circle.len(), circle.len(), |row, column| {
            if row > column { self.correlation(circle[row], circle[column]) } else { 1.0 }
        });
        matrix.fill_upper_triangle_with_lower_triangle();
        matrix
    }

    fn correlation(&self, first: usize, second: usize) -> f64 {
        let (first, second) = (first.min(second), first.max(second));
        let expected = self.overlap.correlation(first, second);
        self.scores[first].null_correlation(&self.scores[second], expected)
    }
}
