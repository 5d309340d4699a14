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
use super::sweep::{Gene, spread_over};
use super::tuning::TUNING;
use super::variance::Variance;
use crate::base::pick;
use crate::math::basis::{add_scaled, dot};
use crate::math::dense::{cross, row_squares, times};
use crate::math::lanes::{exp_in_place, ln_in_place};
use crate::math::order::median;

const LEAST_GENES: usize = 150;
const GENES_FOR_THE_WHITENING: usize = 3072;
const GENES_FOR_THE_REGRESSION: usize = 6144;
/// Small counts cost degrees of freedom. The training genes keep at least this share of them.
const LEAST_SHARE_OF_DF: f64 = 0.8;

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

    /// Covariates of the variance prior: a gene that varies much between subjects tends to vary within them.
    pub fn covariates(&self, biological_shares: &[f64]) -> Vec<Vec<f64>> {
        /// Keeps a spread near zero, which is mostly luck, from predicting a variance near zero.
        const FLOOR: f64 = 0.3;
        if self.scores.is_empty() {
            return Vec::new();
        }
        let mut logs: Vec<_> = self.spreads.iter().map(|spread| spread + FLOOR).collect();
        ln_in_place(&mut logs);
        let biological =
            logs.iter().zip(biological_shares).map(|(log, share)| log * share).collect();
        vec![logs, biological]
    }

    /// B. Neither Poisson noise in a block's level, nor a vast spread such as sex gives, says much of its samples.
    fn damped(mut self, biological_shares: &[f64]) -> DMatrix<f64> {
        let damping =
            |(share, spread): (&f64, &f64)| share / (1.0 + spread / TUNING.damped_spread).sqrt();
        let dampings: Vec<_> = biological_shares.iter().zip(&self.spreads).map(damping).collect();
        for column in self.scores.as_mut_slice().chunks_mut(dampings.len()) {
            column.iter_mut().zip(&dampings).for_each(|(score, damping)| *score *= damping);
        }
        self.scores
    }
}

impl Hidden {
    /// Learns from the scores `within` blocks on `axes`, and those `between` them.
    pub fn learn(
        model: &FullModel,
        (axes, within): (&Axes, &DMatrix<f64>),
        (between, between_factors): (Vec<BetweenScores>, usize),
        prior: &Moderated,
        covariates: Covariates,
    ) -> Result<Self, NoHiddenVariation> {
        let is_informative =
            |&gene: &usize| model.fits[gene].df >= LEAST_SHARE_OF_DF * axes.df as f64;
        let informative: Vec<_> = (0..model.fits.len()).filter(is_informative).collect();
        match () {
            _ if axes.df < 2 => return Err(NoHiddenVariation::TooFewReplicates),
            _ if informative.len() < LEAST_GENES || axes.leading.len() < 2 => {
                return Err(NoHiddenVariation::TooFewGenes);
            }
            _ if axes.spectrum().factors().len() + between_factors == 0 => {
                return Err(NoHiddenVariation::NoneFound);
            }
            _ => {}
        }
        let damp = |own: BetweenScores| Vec::from(own.damped(covariates.biological_shares).data);
        let between = Vec::from_iter(between.into_iter().map(damp)).concat();
        let between = DMatrix::from_vec(within.nrows(), between.len() / within.nrows(), between);
        let squares = Squares::of(&model.fits);
        let poisson_shares = model.fits.iter().map(|fit| fit.poisson_share).collect();
        let mut genes = Genes::new(&between, within, &squares.sums, poisson_shares);
        let (whitened, variances, unpredictable) = whiten(
            model,
            &genes,
            &informative,
            [within.ncols(), axes.df],
            squares.df,
            prior,
            covariates,
        );
        genes.scores.as_mut_slice()[between.len()..].copy_from_slice(whitened.as_slice());
        let training = spread_over(&informative, GENES_FOR_THE_REGRESSION);
        Ok(Self {
            training,
            predictors: genes.scores,
            poisson_shares: genes.poisson_shares,
            variances,
            between: None,
            unpredictable,
            margin: 1.0 + TUNING.adjusted_margin / axes.df as f64,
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
            &self.training,
            [leading.ncols(), axes.df],
            squares.df.clone(),
            prior,
            covariates,
        );
        self.margin += TUNING.adjusted_margin / axes.df as f64;
        (self.between, self.unpredictable) =
            (Some(variances), self.unpredictable.min(unpredictable));
    }

    /// Regresses the roots on the predictors and on any `more`, where the roots have these `variances`.
    ///
    /// Unless it may `recentre`, the adjustment leaves the genes' mean fold change as it is.
    pub fn adjust(
        &self,
        ratios: &Ratios,
        plain: &[Variance],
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
        // Whitening may overshoot or fall short, so k can follow the variances before and after it.
        let mut covariates = vec![1.0; plain.len()];
        covariates.extend(variances.iter().chain(plain).map(Variance::point));
        ln_in_place(&mut covariates[plain.len()..]);
        covariates.extend(&self.poisson_shares);
        // The factors give the covariates a like spread, for the ridge. No gene is placed far beyond the others.
        for (column, factor) in covariates.chunks_mut(plain.len()).skip(1).zip([1.0, 1.0, 4.0]) {
            let mean =
                training.iter().map(|&gene| column[gene]).sum::<f64>() / training.len() as f64;
            column
                .iter_mut()
                .for_each(|value| *value = ((*value - mean) * factor).clamp(-3.0, 3.0));
        }
        let covariates = DMatrix::from_vec(plain.len(), 4, covariates);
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

        let fit = |roots: &[f64]| Regression::fit(&design, &pick(roots, training), &responses);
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
        // A joint test takes the widest of its directions.
        let widest = fits
            .iter()
            .map(|fit| times(&covariates, &fit.log_scale))
            .reduce(|first, second| first.sup(&second));
        let mut scales: Vec<f64> = (widest.expect("a test has a direction") * 2.0).data.into();
        exp_in_place(&mut scales);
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
    eligible: &[usize],
    dimensions: [usize; 2],
    df: Vec<f64>,
    prior: &Moderated,
    covariates: Covariates,
) -> (DMatrix<f64>, Vec<Variance>, f64) {
    let whitening =
        Whitening::learn(genes, &spread_over(eligible, GENES_FOR_THE_WHITENING), dimensions, prior);
    let (whitened, sums) = whitening.apply(genes);
    (
        whitened,
        Moderated::new(&model.genes, &Squares { sums, df }, covariates).variances,
        whitening.unpredictable(dimensions[1]),
    )
}

/// A copy of some rows, one column after another.
pub(super) fn select_rows(matrix: &DMatrix<f64>, rows: &[usize]) -> DMatrix<f64> {
    let mut values = Vec::with_capacity(rows.len() * (matrix.ncols() + 1));
    for column in matrix.as_slice().chunks(matrix.nrows()) {
        values.extend(rows.iter().map(|&row| column[row]));
    }
    DMatrix::from_vec(rows.len(), matrix.ncols(), values)
}
