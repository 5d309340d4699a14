//! A design with its samples in block order, as the kernels walk it.

use std::iter::repeat;
use std::ops::Range;

use crate::base::pick;
use crate::math::basis::{Basis, add_scaled, dot};
use crate::model::design::Design;

/// Blocks as ranges of places, and orthonormal columns over the places.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The sample at each place.
    pub order: Vec<usize>,
    pub blocks: Vec<Range<usize>>,
    pub columns: Vec<Vec<f64>>,
    /// The sample weights: one, unless a library is noisy.
    pub weights: Vec<f64>,
    /// Whether the blocks are random. The last place of each then holds no sample, but its prior.
    pub is_mixed: bool,
}

impl Layout {
    /// With a free intercept for each block.
    pub fn new(design: &Design) -> Self {
        let order = design.blocks.concat();
        let columns = design.columns.iter().map(|column| pick(column, &order)).collect();
        let blocks = ranges(design.blocks.iter().map(Vec::len));
        Self { blocks, columns, weights: vec![1.0; order.len()], order, is_mixed: false }
    }

    /// Blocks of these sizes, and no columns.
    #[cfg(test)]
    pub fn of_blocks(sizes: &[usize]) -> Self {
        let (order, blocks) =
            (Vec::from_iter(0..sizes.iter().sum()), ranges(sizes.iter().copied()));
        Self {
            weights: vec![1.0; order.len()],
            order,
            blocks,
            columns: Vec::new(),
            is_mixed: false,
        }
    }

    /// The same blocks as random effects, beside the columns of `marginal` and, last, a common intercept.
    pub fn mixed(&self, marginal: &Design) -> Self {
        let places: Vec<_> =
            self.blocks.iter().flat_map(|block| block.clone().chain([block.start])).collect();
        let blocks = ranges(self.blocks.iter().map(|block| block.len() + 1));
        let order = pick(&self.order, &places);
        let intercept = vec![(self.places() as f64).sqrt().recip(); self.places()];
        let column = |column: &Vec<f64>| {
            let mut column = pick(column, &order);
            blocks.iter().for_each(|block| column[block.end - 1] = 0.0);
            column
        };
        let columns = marginal.columns.iter().chain([&intercept]).map(column).collect();
        Self { weights: pick(&self.weights, &places), order, blocks, columns, is_mixed: true }
    }

    /// What the design leaves unexplained of a value for each place, if all weigh the same.
    pub fn residuals(&self, mut values: Vec<f64>) -> Vec<f64> {
        for block in &self.blocks {
            let mean = values[block.clone()].iter().sum::<f64>() / block.len() as f64;
            values[block.clone()].iter_mut().for_each(|value| *value -= mean);
        }
        for column in &self.columns {
            let share = dot(column, &values);
            add_scaled(&mut values, -share, column);
        }
        values
    }

    pub fn places(&self) -> usize {
        self.order.len()
    }

    /// The degrees of freedom within blocks, or for a mixed layout, within and between them.
    pub fn residual_df(&self) -> usize {
        self.places() - self.blocks.len() - self.columns.len()
    }

    /// Values for each place as values for each sample.
    pub fn by_sample<T: Copy + Default>(&self, values: &[T]) -> Vec<T> {
        let mut ordered = vec![T::default(); self.order.iter().max().map_or(0, |last| last + 1)];
        self.order.iter().zip(values).rev().for_each(|(&sample, &value)| ordered[sample] = value);
        ordered
    }

    /// Each sample's place.
    pub fn place_of(&self) -> Vec<usize> {
        self.by_sample(&Vec::from_iter(0..self.places()))
    }

    /// How far each place decides its own fitted value, if all weigh the same.
    pub fn leverages(&self) -> Vec<f64> {
        (0..self.places()).map(|place| self.hat(place, place)).collect()
    }

    /// How far one place decides the fitted value of another.
    pub fn hat(&self, place: usize, other: usize) -> f64 {
        let block = &self.blocks[self.blocks.partition_point(|block| block.end <= place)];
        let of_columns = self.columns.iter().map(|column| column[place] * column[other]);
        f64::from(block.contains(&other)) / block.len() as f64 + of_columns.sum::<f64>()
    }

    /// The sum of the columns with these weights.
    pub fn combine(&self, weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.places()];
        self.columns
            .iter()
            .zip(weights)
            .for_each(|(column, &weight)| add_scaled(&mut sum, weight, column));
        sum
    }

    /// An orthonormal basis of the `differences`, and the design in which they are all zero.
    pub fn split(&self, differences: &[Vec<f64>]) -> (Vec<Vec<f64>>, Self) {
        let width = self.columns.len();
        let mut basis = Basis::default();
        for weights in differences {
            let padded = weights.iter().copied().chain(repeat(0.0)).take(width).collect();
            basis.extend(padded, dot(weights, weights).sqrt());
        }
        let tested = basis.vectors.len();
        for column in 0..width {
            basis.extend((0..width).map(|other| f64::from(other == column)).collect(), 1.0);
        }
        let columns = basis.vectors.drain(tested..).map(|weights| self.combine(&weights)).collect();
        (basis.vectors, Self { columns, ..self.clone() })
    }
}

fn ranges(sizes: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let next = |end: &mut usize, size| {
        *end += size;
        Some(*end - size..*end)
    };
    sizes.scan(0, next).collect()
}
