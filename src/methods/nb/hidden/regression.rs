//! Regresses the genes' roots on their scores, heeding only the genes that look unchanged.

use nalgebra::DMatrix;

use crate::math::dense::{Solver, combination, gram, inner_products};
use crate::math::lanes::*;
use crate::math::order::median;

const ITERATIONS: usize = 10;

/// Which genes the regression heeds.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// A gene this many standard errors out has a quarter of the weight in the slopes.
    pub reach: f64,
    /// The variance of the normal kernel under which k is judged.
    pub kernel: f64,
    /// Few genes need a wider kernel; this many add one to its variance.
    pub few_genes: f64,
    /// The slopes of ln k are shrunk as if by this many genes with no relation.
    pub ridge_genes: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { reach: 1.7, kernel: 1.0 / 3.0, few_genes: 600.0, ridge_genes: 200.0 }
    }
}

/// root = scores · slopes + k × √variance × t, where ln k is linear in covariates.
pub struct Regression {
    pub slopes: Vec<f64>,
    /// The coefficients of ln k.
    pub log_scale: DMatrix<f64>,
}

/// What the regression knows of each gene, apart from its scores.
pub struct Responses {
    /// One over its variance.
    pub precisions: Vec<f64>,
    /// A column of ones, and then the centred covariates of ln k.
    pub covariates: DMatrix<f64>,
    /// The degrees of freedom of the variances.
    pub df: f64,
}

impl Regression {
    /// The scale is judged under a narrow normal kernel, so that changed genes hardly raise it.
    pub fn fit(
        scores: &DMatrix<f64>,
        roots: &[f64],
        responses: &Responses,
        settings: Settings,
    ) -> Self {
        let Responses { precisions, covariates, df } = responses;
        let (genes, ones) = (roots.len() as f64, vec![1.0; roots.len()]);
        let kernel = Kernel::new(settings.kernel + settings.few_genes / genes, *df);
        let squares: Vec<_> =
            roots.iter().zip(precisions).map(|(root, precision)| root * root * precision).collect();
        let mut log_scale = DMatrix::zeros(covariates.ncols(), 1);
        log_scale[0] = (2.0 * median(&squares)).max(1e-6).ln() / 2.0;
        let mut information = gram(covariates, &ones) * kernel.response;
        let ridges = DMatrix::from_fn(covariates.ncols(), 1, |row, _| {
            if row == 0 { 0.0 } else { settings.ridge_genes * kernel.response }
        });
        (0..ridges.len()).for_each(|row| information[(row, row)] += ridges[row]);
        let scale_solver = Solver::new(information, 1e-6);

        let mut slopes = DMatrix::zeros(scores.ncols(), 1);
        // No weight exceeds the gene's precision, so steps under these cross products never overshoot.
        let solver = Solver::new(gram(scores, precisions), 1e-6);
        for _ in 0..ITERATIONS {
            let mut pulls = combination(scores, slopes.as_slice());
            let mut excess = combination(covariates, log_scale.as_slice());
            vectorized!(simd => weigh(simd, &kernel, settings.reach, [roots, precisions], &mut pulls, &mut excess));
            slopes += solver.solve(&inner_products(scores, &pulls));
            let gradient = inner_products(covariates, &excess) - ridges.component_mul(&log_scale);
            log_scale += scale_solver.solve(&gradient).map(|step| step.clamp(-0.3, 0.3));
        }
        // The slopes fit some noise, which makes the genes that they heed look quieter than the rest.
        log_scale[0] += 2.0 * scores.ncols() as f64 / genes;
        Self { slopes: slopes.data.into(), log_scale }
    }
}

/// Judges a scale by the second moment of the residuals under a normal kernel.
struct Kernel {
    /// The kernel is exp(`rate` × square).
    rate: f64,
    /// That moment when the scale is right.
    moment: f64,
    /// How the mean excess over it grows with the log of the true scale.
    response: f64,
}

impl Kernel {
    /// For residuals that are t on `df` degrees of freedom.
    fn new(variance: f64, df: f64) -> Self {
        let rate = -0.5 / variance;
        let points = || (0..64).map(|step| ((step as f64 + 0.5) * variance.sqrt() / 10.0).powi(2));
        let density = |square: f64| (-(df + 1.0) / 2.0 * (square / df).ln_1p()).exp();
        let ln_constant = libm::lgamma((df + 1.0) / 2.0)
            - libm::lgamma(df / 2.0)
            - (df * std::f64::consts::PI).ln() / 2.0;
        let width = 2.0 * ln_constant.exp() * variance.sqrt() / 10.0;
        let mean = |value: &dyn Fn(f64) -> f64| {
            points()
                .map(|square| value(square) * (rate * square).exp() * density(square))
                .sum::<f64>()
                * width
        };
        let moment = mean(&|square| square) / mean(&|_| 1.0);
        Self {
            rate,
            moment,
            response: mean(&|square| 2.0 * square * (1.0 + rate * (square - moment))),
        }
    }
}

/// Replaces each gene's fitted root with its weighted residual, and its ln k with its excess over the kernel's moment.
#[simd]
fn weigh<S: Simd>(
    simd: S,
    kernel: &Kernel,
    reach: f64,
    [roots, precisions]: [&[f64]; 2],
    fitted: &mut [f64],
    log_scales: &mut [f64],
) {
    let reach = reach.powi(-4);
    for start in (0..roots.len()).step_by(LANES) {
        let precision = load(simd, &precisions[start..], 1.0);
        let residual = load(simd, &roots[start..], 0.0) - load(simd, &fitted[start..], 0.0);
        let square =
            residual * residual * precision * exp(load(simd, &log_scales[start..], 0.0) * -2.0);
        let damping = (square * square).mul_add(reach, 1.0);
        store(residual * precision / (damping * damping), &mut fitted[start..]);
        store(
            exp((square * kernel.rate).max(-200.0)) * (square - kernel.moment),
            &mut log_scales[start..],
        );
    }
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, StudentT};

    use super::*;

    #[test]
    fn finds_slopes_and_scale_although_a_fifth_of_genes_change() {
        let random = &mut crate::math::random_stream(1, 0);
        let mut draw = || StudentT::new(10.0).unwrap().sample(random);
        let scores = DMatrix::from_fn(6000, 2, |_, _| draw());
        let change = |gene: usize| if gene.is_multiple_of(5) { 8.0 } else { 0.0 };
        let roots: Vec<_> =
            (0..6000).map(|gene| 0.7 * scores[(gene, 0)] + 0.6 * draw() + change(gene)).collect();
        let responses = Responses {
            precisions: vec![1.0; 6000],
            covariates: DMatrix::repeat(6000, 1, 1.0),
            df: 10.0,
        };
        let fit = Regression::fit(&scores, &roots, &responses, Settings::default());
        assert!(
            (fit.slopes[0] - 0.7).abs() < 0.04 && fit.slopes[1].abs() < 0.04,
            "{:?}",
            fit.slopes
        );
        assert!((fit.log_scale[0].exp() - 0.6).abs() < 0.05, "{}", fit.log_scale[0].exp());
    }
}
