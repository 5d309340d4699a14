//! The degrees of freedom of a joint test whose directions differ in variance.
//!
//! F assumes that they do not. But subjects with slopes of their own vary most along the slope, and a noisy
//! group along its own level. The genes' residuals show that shape (compare Greenhouse and Geisser 1959).

use nalgebra::DMatrix;

use super::Test;
use super::fit::Fit;
use super::genewise::{Detail, Genewise};
use super::layout::Layout;
use super::ratios::Null;
use super::sweep::{Sweep, spread};
use crate::Result;
use crate::base::pick;
use crate::math::dense::{Solver, gram, principal_axes};

const TRAINING_GENES: usize = 2048;
/// Counts as spherical whatever direction the residuals say nothing of.
const PULL: f64 = 1e-3;

/// Each gene's degrees of freedom in the numerator.
pub fn numerators(fit: &Fit, sweep: Sweep, null: &Null, test: Test) -> Result<Vec<f64>> {
    let (model, count) = (&fit.within, null.directions.len() as f64);
    if count == 1.0 || fit.libraries.is_none() {
        return Ok(vec![count; model.genes.len()]);
    }
    let (layout, training) = (&model.layout, spread(model.genes.len(), TRAINING_GENES));
    let kernel = Genewise(layout, Detail::Residuals);
    let (_, [residuals, ..]) = Sweep { layout, ..sweep }.run(
        "Comparing variances",
        &pick(&model.genes, &training),
        &kernel,
    )?;
    let precision = |gene: usize| 1.0 / fit.classical.variances[gene].point();
    let precisions = Vec::from_iter(training.iter().copied().map(precision));
    let place_of = layout.place_of();
    let units: Vec<_> = match test.subjects {
        [] => (0..layout.places()).map(|place| vec![place]).collect(),
        subjects => subjects.iter().map(|samples| pick(&place_of, samples)).collect(),
    };
    let products = |places: &[usize]| gram(&residuals.select_columns(places), &precisions);
    let variances = relative_variances(layout, &null.vectors_within(fit), &units, products);

    // Poisson noise has no direction, so a gene has as much of the shape as it has other variance.
    let biological =
        |gene: usize| (1.0 - model.fits[gene].poisson_share * precision(gene)).max(0.0);
    let typical = training.iter().copied().map(biological).sum::<f64>() / training.len() as f64;
    let moments = [2, 3]
        .map(|power| variances.iter().map(|own| (own - 1.0).powi(power)).sum::<f64>() / count);
    let gene = |gene: usize| effective_df(count, moments, biological(gene) / typical.max(PULL));
    Ok((0..model.genes.len()).map(gene).collect())
}

/// The principal variances among the tested `vectors`, over their mean.
///
/// They come from the cross `products` of each unit's residuals, beside those that equal variances would give.
fn relative_variances(
    layout: &Layout,
    vectors: &[Vec<f64>],
    units: &[Vec<usize>],
    products: impl Fn(&[usize]) -> DMatrix<f64>,
) -> Vec<f64> {
    let (count, are_subjects) = (vectors.len(), units.len() < layout.places());
    let [mut seen, mut expected] = [(); 2].map(|()| DMatrix::<f64>::zeros(count, count));
    // What lies between subjects leaves no residual within them, and counts as a typical residual.
    let mut unseen = DMatrix::identity(count, count) * (1.0 + PULL);
    let mut squares = 0.0;
    for places in units {
        let mut part =
            DMatrix::from_fn(places.len(), count, |row, column| vectors[column][places[row]]);
        if are_subjects {
            part.column_iter_mut().for_each(|mut own| own.add_scalar_mut(-own.mean()));
        }
        unseen.gemm_tr(-1.0, &part, &part, 1.0);
        let left = DMatrix::from_fn(places.len(), places.len(), |row, column| {
            f64::from(row == column) - layout.hat(places[row], places[column])
        });
        let products = products(places);
        squares += products.trace();
        seen.gemm_tr(1.0, &part, &(products * &part), 1.0);
        expected.gemm_tr(1.0, &part, &(left * &part), 1.0);
    }
    seen *= layout.residual_df() as f64 / squares.max(1e-100);
    let whitening = Solver::new(expected + &unseen, 0.0).whitening();
    let variances = principal_axes(&whitening * (seen + unseen) * whitening.transpose()).0;
    let mean = variances.iter().sum::<f64>() / count as f64;
    variances.iter().map(|own| own / mean).collect()
}

/// Σv Σv² / Σv³, for variances v = 1 + `strength` × deviations that have these second and third `moments`.
///
/// A scaled chi-squared on so many degrees of freedom has the right mean, and a far tail that follows
/// the largest variance. Calls are made there, where Box's (Σv)² / Σv² is too thin.
fn effective_df(count: f64, [second, third]: [f64; 2], strength: f64) -> f64 {
    let (second, third) = (second * strength.powi(2), third * strength.powi(3));
    (count * (1.0 + second) / (1.0 + 3.0 * second + third).max(1.0 + second)).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noisy_group_widens_one_direction() {
        // Three groups of two, of which the first has four times the variance.
        let column = |levels: [f64; 3], length: f64| {
            Vec::from_iter((0..6).map(|place| levels[place / 2] / length))
        };
        let columns = vec![column([2.0, -1.0, -1.0], 12f64.sqrt()), column([0.0, 1.0, -1.0], 2.0)];
        let layout = Layout { columns, ..Layout::of_blocks(&[6]) };
        let units = Vec::from_iter((0..6).map(|place| vec![place]));
        let products = |own: &[usize]| DMatrix::repeat(1, 1, if own[0] < 2 { 4.0 } else { 1.0 });
        let variances = relative_variances(&layout, &layout.columns, &units, products);
        assert!((variances[0] - 1.5).abs() < 0.01 && (variances[1] - 0.5).abs() < 0.01);
    }

    #[test]
    fn all_variance_in_one_direction_leaves_one_degree_of_freedom() {
        // The variances are 4, 0, 0 and 0.
        assert_eq!([1.0, 0.0].map(|strength| effective_df(4.0, [3.0, 6.0], strength)), [1.0, 4.0]);
    }
}
