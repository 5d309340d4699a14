//! Principal components of samples.

use nalgebra::DMatrix;
use rand_distr::{Distribution, StandardNormal};

use crate::Matrix;
use crate::base::parallel;
use crate::math::dense::{cross, principal_axes, times};
use crate::math::order::ascending;

/// Each step shrinks a component's error by the variance just past the spare directions, over its own.
const SPARE_DIRECTIONS: usize = 14;
const STEPS: usize = 30;

/// One component.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// One for each sample.
    pub scores: Vec<f64>,
    /// Its share of the variance.
    pub share: f64,
}

/// The `count` rows of `values` that vary most, from the most variable down.
pub fn most_variable(values: &Matrix, count: usize) -> Vec<usize> {
    let squares = |row: &[f64]| {
        let mean = row.iter().sum::<f64>() / row.len() as f64;
        -row.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
    };
    let mut rows = ascending(&parallel::tabulate(values.height(), |row| squares(values.row(row))));
    rows.truncate(count);
    rows
}

/// The first `count` components of these `rows` of a matrix of genes by samples, which it centres.
///
/// Components that the data have no room for are zero. The method is subspace iteration (Halko et
/// al. 2011, SIAM Review 53:217), in time linear in samples and in genes.
///
/// ```
/// let values = rnadelta::Matrix::new(3, vec![0.0, 0.0, 3.0, 1.0, 1.0, 1.0]);
/// let first = &rnadelta::math::pca::components(&values, &[0, 1], 2)[0];
/// assert!((first.scores[2] - 2.0).abs() < 1e-9 && first.share > 0.999);
/// ```
pub fn components(values: &Matrix, rows: &[usize], count: usize) -> Vec<Component> {
    let cells = rows.iter().flat_map(|&row| values.row(row)).copied();
    let mut centred = DMatrix::from_iterator(values.width(), rows.len(), cells);
    centred.column_iter_mut().for_each(|mut gene| gene.add_scalar_mut(-gene.mean()));
    let centred = &centred;
    let samples = centred.nrows();
    let none = Component { scores: vec![0.0; samples], share: 0.0 };
    let total = centred.norm_squared();
    if total == 0.0 {
        return vec![none; count];
    }
    let directions = samples.min(count + SPARE_DIRECTIONS);
    let mut random = crate::math::random_stream(0, 0);
    let mut basis =
        DMatrix::from_fn(samples, directions, |_, _| StandardNormal.sample(&mut random)).qr().q();
    let ones = vec![1.0; samples];
    // A basis of the whole space is exact as it is.
    for _ in 0..if directions < samples { STEPS } else { 0 } {
        basis = times(centred, &cross(centred, &basis, &ones)).qr().q();
    }
    let loadings = cross(centred, &basis, &ones);
    let (variances, axes) = principal_axes(loadings.tr_mul(&loadings));
    let component = |(variance, axis): (&f64, nalgebra::DVectorView<f64>)| {
        let (variance, direction) = (variance.max(0.0), &basis * axis);
        // The sign is arbitrary, so the sample that lies furthest out fixes it.
        let scale = variance.sqrt().copysign(direction[direction.iamax()]);
        Component { scores: (direction * scale).data.into(), share: variance / total }
    };
    let found = variances.iter().zip(axes.column_iter()).map(component);
    found.chain(std::iter::repeat(none)).take(count).collect()
}
