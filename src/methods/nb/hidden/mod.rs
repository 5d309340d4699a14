//! Allows for differences between samples that no column records.
//!
//! No treatment can move a gene's residuals E, or its differences between blocks B. Where samples differ
//! in hidden ways, those predict part of its root u, with slopes c that all genes share. The adjusted test
//! is (u - [B E] c) / (k s′), where s′ comes from the whitened E (compare Leek and Storey 2007; Wang et al. 2017).

mod regression;
mod whitening;

use std::borrow::Cow;

use nalgebra::DMatrix;
use regression::{Regression, Responses};
use whitening::{Genes, Whitening};

use super::axes::Axes;
use super::genewise::GeneFit;
use super::prior::{Covariates, Moderated, Squares};
use super::ratios::{FullModel, Ratios};
use super::subjects::Subjects;
use super::sweep::{Gene, spread, spread_over};
use super::variance::{Variance, log_variances};
use crate::base::pick;
use crate::math::basis::{add_scaled, dot};
use crate::math::dense::{combination, cross, row_squares, select_rows, times};
use crate::math::lanes::{exp_in_place, ln_in_place};
use crate::math::order::median;

const GENES_FOR_THE_WHITENING: usize = 3072;
const GENES_FOR_THE_REGRESSION: usize = 6144;

/// How the adjustment is learnt.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Keeps a spread of B near zero, which is mostly luck, from predicting a variance near zero.
    pub least_spread: f64,
    /// B is damped for a gene with this many times the typical spread of it.
    pub damped_spread: f64,
    /// Adjusted standard errors are widened by this share over the residual degrees of freedom of each
    /// variance, because the data chose the test.
    pub margin: f64,
    pub regression: regression::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            least_spread: 0.3,
            damped_spread: 10.0,
            margin: 0.19,
            regression: Default::default(),
        }
    }
}

/// Why there is nothing to adjust for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoHiddenVariation {
    /// It was not looked for.
    Off,
    /// There are under two residual degrees of freedom.
    TooFewReplicates,
    /// Too few genes have enough reads.
    TooFewGenes,
    /// The genes vary independently between replicates.
    NoneFound,
}

/// What the residuals show, whatever is tested.
pub struct Hidden {
    training: Vec<usize>,
    /// B and the whitened E, with a row for each gene.
    predictors: DMatrix<f64>,
    poisson_shares: Vec<f64>,
    /// s′².
    pub variances: Vec<Variance>,
    /// The same between random subjects.
    pub between: Option<Vec<Variance>>,
    /// The k² of a direction that is like the residual ones.
    unpredictable: f64,
    /// The factor on adjusted standard errors.
    margin: f64,
    settings: Settings,
}

/// The adjusted test, with a row for each gene.
pub struct Adjustment {
    /// [B E] c, in a column for each tested direction.
    pub shifts: DMatrix<f64>,
    /// k² s′².
    pub variances: Vec<Variance>,
    /// For each direction, the coefficient that all genes share: what normalisation missed.
    pub common: Vec<f64>,
}

/// The genes' scores between blocks or among other samples, with unit variance on each axis for a typical gene.
pub struct BetweenScores {
    scores: DMatrix<f64>,
    /// Each gene's mean square of them.
    spreads: Vec<f64>,
}

impl BetweenScores {
    /// From the first columns of `raw`, which have these `variances`.
    pub fn new(raw: &DMatrix<f64>, variances: &[f64]) -> Self {
        let mut scores = raw.columns(0, variances.len()).into_owned();
        for (mut column, variance) in scores.column_iter_mut().zip(variances) {
            column /= variance.max(1e-3 * variances[0]).max(1e-100).sqrt();
        }
        let mut spreads = row_squares(&scores);
        let typical = median(&spread_over(&spreads, GENES_FOR_THE_WHITENING)).max(1e-100);
        spreads.iter_mut().for_each(|spread| *spread /= typical);
        scores *= (variances.len() as f64 / typical).sqrt();
        Self { scores, spreads }
    }

    /// A covariate of the variance prior: a gene that varies much between subjects tends to vary within them.
    pub fn log_spreads(&self, settings: Settings) -> Option<Vec<f64>> {
        (!self.scores.is_empty()).then(|| {
            let mut logs =
                Vec::from_iter(self.spreads.iter().map(|own| own + settings.least_spread));
            ln_in_place(&mut logs);
            logs
        })
    }

    /// B. A vast spread, such as sex gives, says little of a block's samples.
    fn damped(mut self, settings: Settings) -> DMatrix<f64> {
        let damping = |spread: &f64| 1.0 / (1.0 + spread / settings.damped_spread).sqrt();
        let dampings: Vec<_> = self.spreads.iter().map(damping).collect();
        for column in self.scores.as_mut_slice().chunks_mut(dampings.len()) {
            column.iter_mut().zip(&dampings).for_each(|(score, damping)| *score *= damping);
        }
        self.scores
    }
}

impl Hidden {
    /// Learns from the scores `within` blocks on `axes`, and those `between` them, if any axis is a factor.
    pub fn learn(
        model: &FullModel,
        (axes, within): (&Axes, &DMatrix<f64>),
        (between, has_factors): (Vec<BetweenScores>, bool),
        prior: &Moderated,
        covariates: Covariates,
        settings: Settings,
    ) -> Result<Self, NoHiddenVariation> {
        match () {
            _ if axes.df < 2 => return Err(NoHiddenVariation::TooFewReplicates),
            _ if axes.leading.len() < 2 => return Err(NoHiddenVariation::TooFewGenes),
            _ if !has_factors => return Err(NoHiddenVariation::NoneFound),
            _ => {}
        }
        let damp = |scores: BetweenScores| Vec::from(scores.damped(settings).data);
        let between = Vec::from_iter(between.into_iter().map(damp)).concat();
        let between = DMatrix::from_vec(within.nrows(), between.len() / within.nrows(), between);
        let squares = Squares::of(&model.fits);
        let poisson_shares = model.fits.iter().map(|fit| fit.poisson_share).collect();
        let mut genes = Genes::new(&between, within, &squares.sums, poisson_shares);
        let (whitened, variances, unpredictable) =
            whiten(model, &genes, [within.ncols(), axes.df], squares.df, prior, covariates);
        genes.scores.as_mut_slice()[between.len()..].copy_from_slice(whitened.as_slice());
        Ok(Self {
            training: spread(within.nrows(), GENES_FOR_THE_REGRESSION),
            predictors: genes.scores,
            poisson_shares: genes.poisson_shares,
            variances,
            between: None,
            unpredictable,
            margin: 1.0 + settings.margin / axes.df as f64,
            settings,
        })
    }

    /// Whitens the residuals between random subjects too, whose `scores` lie on `axes`.
    pub fn whiten_between(
        &mut self,
        subjects: &Subjects,
        (axes, scores): (&Axes, &DMatrix<f64>),
        prior: &Moderated,
        covariates: Covariates,
    ) {
        if axes.leading.len() < 2 {
            return;
        }
        let (model, squares) = (&subjects.model, &subjects.squares);
        // The scores say how a gene's squares are shared among the axes.
        let mut totals = vec![1e-100; squares.sums.len()];
        for (column, dimensions) in scores.column_iter().zip(axes.dimensions()) {
            totals
                .iter_mut()
                .zip(column)
                .for_each(|(total, score)| *total += dimensions * score * score);
        }
        let scales: Vec<_> =
            squares.sums.iter().zip(totals).map(|(sum, total)| (sum / total).sqrt()).collect();
        let leading = DMatrix::from_fn(scales.len(), axes.leading.len(), |gene, axis| {
            scores[(gene, axis)] * scales[gene]
        });
        let poisson_share = |(gene, fit): (&Gene, &GeneFit)| {
            fit.poisson_share / (1.0 + fit.block_information / gene.ridge)
        };
        let poisson_shares = model.genes.iter().zip(&model.fits).map(poisson_share).collect();
        let genes =
            Genes::new(&DMatrix::zeros(scales.len(), 0), &leading, &squares.sums, poisson_shares);
        let (_, variances, unpredictable) = whiten(
            model,
            &genes,
            [leading.ncols(), axes.df],
            squares.df.clone(),
            prior,
            covariates,
        );
        self.margin += self.settings.margin / axes.df as f64;
        (self.between, self.unpredictable) =
            (Some(variances), self.unpredictable.min(unpredictable));
    }

    /// Regresses the roots on the predictors and on any `more`, where the roots have these `variances`.
    ///
    /// Unless it may `recentre`, the adjustment leaves the genes' mean fold change as it is.
    pub fn adjust(
        &self,
        ratios: &Ratios,
        mut variances: Vec<Variance>,
        more: Option<&DMatrix<f64>>,
        recentre: bool,
    ) -> Adjustment {
        let training = &self.training;
        let predictors = more.map_or(Cow::Borrowed(&self.predictors), |more| {
            let values = [self.predictors.as_slice(), more.as_slice()].concat();
            Cow::Owned(DMatrix::from_vec(
                more.nrows(),
                self.predictors.ncols() + more.ncols(),
                values,
            ))
        });
        // Whitening may overshoot or fall short, so k can follow the variance and its Poisson share.
        let logs = log_variances(&variances);
        let mut covariates = vec![1.0; logs.len()];
        // The factor gives the two a like spread, for the ridge.
        for (values, factor) in [(&logs, 1.0), (&self.poisson_shares, 4.0)] {
            let mean =
                training.iter().map(|&gene| values[gene]).sum::<f64>() / training.len() as f64;
            covariates.extend(values.iter().map(|value| (value - mean) * factor));
        }
        let covariates = DMatrix::from_vec(logs.len(), 3, covariates);
        let responses = Responses {
            precisions: training.iter().map(|&gene| 1.0 / variances[gene].point()).collect(),
            covariates: select_rows(&covariates, training),
            df: median(&Vec::from_iter(training.iter().map(|&gene| variances[gene].bulk.df))),
        };
        // The root that a coefficient of one gives.
        let units: Vec<_> = ratios.errors.iter().map(|error| 1.0 / error).collect();
        let (mut design, own_units) = (select_rows(&predictors, training), pick(&units, training));
        let (width, mut means) = (design.ncols(), vec![0.0; design.ncols()]);
        if recentre {
            design.extend([nalgebra::DVector::from_vec(own_units)]);
        } else {
            let units = DMatrix::from_vec(training.len(), 1, own_units);
            let total = cross(&units, &units, &responses.precisions)[0];
            means = (cross(&design, &units, &responses.precisions) / total).data.into();
            design -= units * DMatrix::from_row_slice(1, width, &means);
        }

        let fit = |roots: &[f64]| {
            Regression::fit(&design, &pick(roots, training), &responses, self.settings.regression)
        };
        let fits: Vec<_> = ratios.roots.as_slice().chunks(units.len()).map(fit).collect();
        let slopes =
            DMatrix::from_fn(width, fits.len(), |row, direction| fits[direction].slopes[row]);
        let mut shifts = times(&predictors, &slopes);
        let common: Vec<_> =
            fits.iter().map(|fit| fit.slopes.get(width).copied().unwrap_or(0.0)).collect();
        for ((column, fit), common) in
            shifts.as_mut_slice().chunks_mut(units.len()).zip(&fits).zip(&common)
        {
            add_scaled(column, common - dot(&means, &fit.slopes), &units);
        }
        // A joint test takes the mean of its directions. Its degrees of freedom allow for how they differ.
        let mut scales = vec![0.0; units.len()];
        for fit in &fits {
            let mut own = combination(&covariates, (&fit.log_scale * 2.0).as_slice());
            exp_in_place(&mut own);
            add_scaled(&mut scales, 1.0 / fits.len() as f64, &own);
        }
        // The tested direction is no easier to predict than a residual one, however quiet the bulk looks.
        for (variance, scale) in variances.iter_mut().zip(scales) {
            *variance = variance.scaled(scale.max(self.unpredictable) * self.margin.powi(2));
        }
        Adjustment { shifts, variances, common }
    }
}

/// The whitened scores of `genes`, their moderated variances, and the k² that those imply.
fn whiten(
    model: &FullModel,
    genes: &Genes,
    dimensions: [usize; 2],
    df: Vec<f64>,
    prior: &Moderated,
    covariates: Covariates,
) -> (DMatrix<f64>, Vec<Variance>, f64) {
    let whitening =
        Whitening::learn(genes, &spread(df.len(), GENES_FOR_THE_WHITENING), dimensions, prior);
    let (whitened, sums) = whitening.apply(genes);
    (
        whitened,
        Moderated::new(&model.genes, &Squares { sums, df }, covariates, prior.settings).variances,
        whitening.unpredictable(dimensions[1]),
    )
}
