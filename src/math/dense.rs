//! Products of matrices with a row for each gene and few columns, and small symmetric problems.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Dyn, SymmetricEigen};

use super::lanes::*;
use crate::base::parallel;

/// Columns of a product that one thread makes. The number is fixed, so that the bits are too.
const BAND: usize = 48;
/// Up to this size in any direction, `nalgebra` multiplies without its blocked kernel, and ours are faster.
const SMALL: usize = 5;
/// Rows that are worked on together. Their separate sums let the multiplications overlap.
const STEP: usize = 4 * LANES;

/// The matrix with these rows.
pub fn from_rows(rows: &[&[f64]]) -> DMatrix<f64> {
    let width = rows.first().map_or(0, |row| row.len());
    DMatrix::from_row_iterator(rows.len(), width, rows.iter().copied().flatten().copied())
}

/// Each row's sum of squares.
pub fn row_squares(matrix: &DMatrix<f64>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for column in matrix.as_slice().chunks_exact(matrix.nrows()) {
        sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * value);
    }
    sums
}

/// A B, for a tall A.
pub fn times<'a>(left: &DMatrix<f64>, right: impl Into<DMatrixView<'a, f64>>) -> DMatrix<f64> {
    let right = right.into();
    in_bands(left.nrows(), right.ncols(), |first, mut band| {
        if band.ncols().min(left.ncols()) > SMALL {
            return band.gemm(1.0, left, &right.columns(first, band.ncols()), 0.0);
        }
        for (index, mut sums) in band.column_iter_mut().enumerate() {
            let weights = Vec::from_iter(right.column(first + index).iter().copied());
            add_combination(sums.as_mut_slice(), &columns(left), &weights);
        }
    })
}

/// A b.
pub fn combination(matrix: &DMatrix<f64>, weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    add_combination(&mut sums, &columns(matrix), weights);
    sums
}

/// Adds each of the `columns`, times its weight, to `sums`.
pub fn add_combination(sums: &mut [f64], columns: &[&[f64]], weights: &[f64]) {
    #[simd]
    fn kernel<S: Simd>(simd: S, sums: &mut [f64], columns: &[&[f64]], weights: &[f64]) {
        let (steps, rest) = sums.as_chunks_mut::<STEP>();
        for (step, first) in steps.iter_mut().zip((0..).step_by(STEP)) {
            let mut parts = [splat(simd, 0.0); STEP / LANES];
            for (column, &weight) in columns.iter().zip(weights) {
                for (part, values) in parts.iter_mut().zip(column[first..][..STEP].as_chunks().0) {
                    *part = Lanes::load_array(simd, *values).mul_add(weight, *part);
                }
            }
            for (part, cells) in parts.into_iter().zip(step.as_chunks_mut().0) {
                (part + Lanes::load_array(simd, *cells)).store_array(cells);
            }
        }
        for (column, &weight) in columns.iter().zip(weights) {
            super::basis::add_scaled(rest, weight, &column[steps.len() * STEP..]);
        }
    }
    vectorized!(simd => kernel(simd, sums, columns, weights));
}

/// Aᵀ b, as a column.
pub fn inner_products(matrix: &DMatrix<f64>, vector: &[f64]) -> DMatrix<f64> {
    let mut products = DMatrix::zeros(matrix.ncols(), 1);
    vectorized!(simd => dots(simd, matrix.as_slice(), vector, products.as_mut_slice()));
    products
}

/// The columns of a matrix.
pub fn columns(matrix: &DMatrix<f64>) -> Vec<&[f64]> {
    matrix.as_slice().chunks(matrix.nrows().max(1)).collect()
}

/// A copy of some rows. It is several times as fast as `nalgebra`'s, which checks each cell's place.
pub fn select_rows(matrix: &DMatrix<f64>, rows: &[usize]) -> DMatrix<f64> {
    let mut values = Vec::with_capacity(rows.len() * (matrix.ncols() + 1));
    for column in columns(matrix) {
        values.extend(rows.iter().map(|&row| column[row]));
    }
    DMatrix::from_vec(rows.len(), matrix.ncols(), values)
}

/// Xᵀ W X, for one weight in each row.
pub fn gram(rows: &DMatrix<f64>, weights: &[f64]) -> DMatrix<f64> {
    let mut gram = products(rows, rows, weights, true);
    gram.fill_upper_triangle_with_lower_triangle();
    gram
}

/// Aᵀ W B, for one weight in each row.
pub fn cross(left: &DMatrix<f64>, right: &DMatrix<f64>, weights: &[f64]) -> DMatrix<f64> {
    products(left, right, weights, false)
}

fn products(
    left: &DMatrix<f64>,
    right: &DMatrix<f64>,
    weights: &[f64],
    lower_only: bool,
) -> DMatrix<f64> {
    let genes = left.nrows();
    in_bands(left.ncols(), right.ncols(), |first, mut band| {
        let cells = &right.as_slice()[first * genes..][..band.ncols() * genes];
        let mut weighted = DMatrix::from_vec(genes, band.ncols(), cells.to_vec());
        for column in weighted.as_mut_slice().chunks_exact_mut(genes.max(1)) {
            column.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        }
        let top = if lower_only { first } else { 0 };
        let mut band = band.rows_range_mut(top..);
        if band.nrows().min(band.ncols()).min(genes) <= SMALL {
            let columns = &left.as_slice()[top * genes..];
            for (mut sums, own) in
                band.column_iter_mut().zip(weighted.as_slice().chunks(genes.max(1)))
            {
                vectorized!(simd => dots(simd, columns, own, sums.as_mut_slice()));
            }
            return;
        }
        let cells = &left.as_slice()[top * genes..];
        let transposed = DMatrixView::from_slice_with_strides(cells, band.nrows(), genes, genes, 1);
        band.gemm(1.0, &transposed, &weighted, 0.0);
    })
}

/// The inner product of `vector` with each of the `columns`, which lie one after another.
#[simd]
fn dots<S: Simd>(simd: S, columns: &[f64], vector: &[f64], products: &mut [f64]) {
    for (column, product) in columns.chunks(vector.len()).zip(products) {
        let ((left, rest), (right, others)) =
            (column.as_chunks::<STEP>(), vector.as_chunks::<STEP>());
        let mut sums = [splat(simd, 0.0); 4];
        for (left, right) in left.iter().zip(right) {
            for (sum, at) in sums.iter_mut().zip((0..STEP).step_by(LANES)) {
                *sum = load(simd, &left[at..], 0.0).mul_add(load(simd, &right[at..], 0.0), *sum);
            }
        }
        let sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        *product = sum.iter().sum::<f64>() + super::basis::dot(rest, others);
    }
}

/// A matrix whose bands of columns are filled in parallel, each given the index of its first.
fn in_bands(
    height: usize,
    width: usize,
    fill: impl Fn(usize, DMatrixViewMut<f64>) + Sync,
) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(height, width);
    let bands = matrix.as_mut_slice().chunks_mut(BAND * height.max(1)).enumerate();
    parallel::map(bands, |(index, cells)| {
        fill(index * BAND, DMatrixViewMut::from_slice(cells, height, cells.len() / height));
    });
    matrix
}

/// The eigenvalues of a symmetric matrix from the largest down, and their vectors as columns.
pub fn principal_axes(matrix: DMatrix<f64>) -> (Vec<f64>, DMatrix<f64>) {
    if matrix.is_empty() {
        return (Vec::new(), matrix);
    }
    let SymmetricEigen { eigenvalues, eigenvectors } = matrix.symmetric_eigen();
    let mut order: Vec<_> = (0..eigenvalues.len()).collect();
    order.sort_by(|&a, &b| eigenvalues[b].total_cmp(&eigenvalues[a]));
    (order.iter().map(|&axis| eigenvalues[axis]).collect(), eigenvectors.select_columns(&order))
}

/// A symmetric system, made solvable by a ridge.
pub struct Solver(nalgebra::Cholesky<f64, Dyn>);

impl Solver {
    /// Raises each diagonal value of a positive semi-definite `matrix` by the share `ridge`.
    pub fn new(mut matrix: DMatrix<f64>, ridge: f64) -> Self {
        let floor = 1e-12 * matrix.trace() + 1e-90;
        matrix.set_partial_diagonal(
            matrix.diagonal().iter().map(|value| value * (1.0 + ridge) + floor),
        );
        Self(nalgebra::Cholesky::new_unchecked(matrix))
    }

    /// The solution for each column of `right`.
    pub fn solve(&self, right: &DMatrix<f64>) -> DMatrix<f64> {
        self.0.solve(right)
    }

    /// The lower-triangular matrix that turns variables of this covariance into independent ones.
    pub fn whitening(&self) -> DMatrix<f64> {
        let lower = self.0.l();
        lower.solve_lower_triangular_unchecked(&DMatrix::identity(lower.nrows(), lower.nrows()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn bands_make_the_whole_product(height in 1..40usize, left in 1..60usize, right in 1..60usize) {
            let matrix = |rows, columns, step: f64| DMatrix::from_fn(rows, columns, |row, column| (step * (7 * row + 3 * column) as f64).sin());
            let (a, b, c) = (matrix(height, left, 0.3), matrix(height, right, 0.7), matrix(left, right, 1.1));
            let weights: Vec<_> = (0..height).map(|row| row as f64).collect();
            let weighted = a.transpose() * DMatrix::from_diagonal(&weights.clone().into());
            prop_assert!((times(&a, &c) - &a * &c).amax() < 1e-9);
            prop_assert!((cross(&a, &b, &weights) - &weighted * &b).amax() < 1e-9);
            prop_assert!((gram(&a, &weights) - &weighted * &a).amax() < 1e-9);
        }
    }
}
