//! The tested genes, from the highest statistic down.

use nalgebra::DMatrix;

use super::competitive::Evidence;
use crate::analysis::compare::GeneResiduals;
use crate::base::error::refuse;
use crate::base::pick;
use crate::math::dense::from_rows;
use crate::math::order::ascending;
use crate::{Comparison, Result};

/// Genes are put in so many classes by the precision of their fold changes, if each gets enough.
const MOST_CLASSES: usize = 4;
const GENES_FOR_A_CLASS: usize = 1000;
/// Fewer genes leave a set nothing to be compared with.
const LEAST_GENES: usize = 10;

pub(super) struct Ranking {
    /// Each gene's place in the residuals, and its row in the table.
    places: Vec<usize>,
    pub rows: Vec<usize>,
    /// Its t, or for a joint test the root mean square of its t.
    pub scores: Vec<f64>,
    pub is_joint: bool,
}

impl Ranking {
    pub fn new(result: &Comparison, residuals: &GeneResiduals) -> Result<Self> {
        let (statistics, p_values) = (&residuals.statistics, result.numbers("pvalue"));
        let score = |place: usize| match &statistics[..] {
            [only] => only[place],
            all => {
                (all.iter().map(|one| one[place].powi(2)).sum::<f64>() / all.len() as f64).sqrt()
            }
        };
        let key = |(place, &row): (usize, &usize)| {
            let all =
                score(place) + p_values[row] + residuals.coordinates.row(place).iter().sum::<f64>();
            if all.is_finite() { -score(place) } else { f64::NAN }
        };
        let places = ascending(&Vec::from_iter(residuals.rows.iter().enumerate().map(key)));
        if places.len() < LEAST_GENES {
            refuse!(
                "only {} genes were tested, which is too few to compare sets of them",
                places.len()
            );
        }
        let (rows, scores) =
            (pick(&residuals.rows, &places), places.iter().copied().map(score).collect());
        Ok(Self { places, rows, scores, is_joint: statistics.len() > 1 })
    }

    pub fn evidence(&self, result: &Comparison, residuals: &GeneResiduals) -> Evidence {
        let centred = |mut matrix: DMatrix<f64>| {
            matrix.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
            matrix
        };
        let (genes, statistics) = (self.places.len(), &residuals.statistics);
        let rows: Vec<_> =
            self.places.iter().map(|&place| residuals.coordinates.row(place)).collect();
        Evidence {
            statistics: centred(DMatrix::from_fn(genes, statistics.len(), |gene, direction| {
                statistics[direction][self.places[gene]]
            })),
            residuals: centred(from_rows(&rows)),
            df: residuals.df,
            numerator: residuals.numerator.unwrap_or(statistics.len() as f64),
            classes: self.classes(result),
        }
    }

    /// Classes of equal size, by standard error or, where a joint test has none, by abundance.
    fn classes(&self, result: &Comparison) -> Vec<usize> {
        let order = |column| ascending(&pick(result.numbers(column), &self.rows));
        let order = Some(order("lfcSE"))
            .filter(|order| order.len() == self.rows.len())
            .unwrap_or_else(|| order("baseMean"));
        let count = (order.len() / GENES_FOR_A_CLASS).clamp(1, MOST_CLASSES);
        let mut classes = vec![0; order.len()];
        for (rank, &gene) in order.iter().enumerate() {
            classes[gene] = rank * count / order.len();
        }
        classes
    }

    /// A set's members up to where their share of its |t| most outruns their share of the ranking,
    /// from the top or the bottom: the leading edge of Subramanian et al. (2005, PNAS 102:15545).
    pub fn leading_edge(&self, members: &[u32], from_top: bool) -> Vec<u32> {
        let mut edge = members.to_vec();
        if !from_top {
            edge.reverse();
        }
        let (genes, weight) =
            (self.scores.len() as f64, |rank: u32| self.scores[rank as usize].abs());
        let total: f64 = members.iter().copied().map(weight).sum();
        let (mut sum, mut best, mut length) = (0.0, f64::MIN, 1);
        for (index, &rank) in edge.iter().enumerate() {
            sum += weight(rank);
            let passed = if from_top { f64::from(rank) } else { genes - 1.0 - f64::from(rank) };
            let lead = sum * genes - passed * total;
            if lead > best {
                (best, length) = (lead, index + 1);
            }
        }
        edge.truncate(length);
        edge
    }
}
