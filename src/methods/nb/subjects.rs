//! Random subjects: a variance between them, beside the one within them.
//!
//! The penalised fit under an assumed variance τ₀² leaves a sum of squares that exceeds that of the fit
//! with free subjects. The excess has d_b degrees of freedom, of which the subjects take up e, and its
//! expectation is d_b β² = (d_b - e) σ² + e τ² / τ₀². So β² is moderated as σ² is, and τ² follows from both.

use nalgebra::DMatrix;

use super::FIRST_DISPERSION;
use super::genewise::{Detail, GeneFit, Genewise};
use super::prior::{Covariates, Moderated, Squares};
use super::ratios::{FullModel, Ratios};
use super::sweep::{Gene, Sweep};
use super::variance::{Errors, Variance, log_variances};
use crate::Result;
use crate::model::design::Design;

/// The least τ² over σ² τ₀², which stands for none.
const LEAST_RATIO: f64 = 1e-4;
const LEAST_DF: f64 = 1e-3;

/// The fit with random subjects.
pub struct Subjects {
    /// Its ridges are σ² / τ², from the classical estimates.
    pub model: FullModel,
    /// The excess squares, and the classical estimate of β².
    pub squares: Squares,
    pub classical: Moderated,
    /// e / d_b for each gene.
    taken_up: Vec<f64>,
    /// τ² / (σ² τ₀²) for each gene, as the ridges have it.
    ratios: Vec<f64>,
}

impl Subjects {
    /// From the fit `within` subjects and its classical `variances`.
    pub fn fit(
        sweep: Sweep,
        within: &FullModel,
        marginal: &Design,
        variances: &Moderated,
    ) -> Result<Self> {
        let layout = within.layout.mixed(marginal);
        let sweep = Sweep { layout: &layout, ..sweep };
        let assumed =
            |gene: &Gene| Gene { ridge: 1.0 / (gene.dispersion + FIRST_DISPERSION), ..*gene };
        let mut genes: Vec<_> = within.genes.iter().map(assumed).collect();
        let (fits, _) =
            sweep.run("Weighing subjects", &genes, &Genewise(&layout, Detail::Variance))?;
        let most_df = (layout.residual_df() - within.layout.residual_df()) as f64;
        let excess = |(mixed, free): (&GeneFit, &GeneFit)| {
            let df =
                (mixed.df + mixed.block_df - free.df).max(mixed.block_df).clamp(LEAST_DF, most_df);
            (
                ((mixed.squares - free.squares).max(0.0), df),
                (mixed.block_df / df).clamp(LEAST_DF, 1.0),
            )
        };
        let ((sums, df), taken_up): ((Vec<_>, Vec<_>), Vec<_>) =
            fits.iter().zip(&within.fits).map(excess).unzip();
        let squares = Squares { sums, df };
        let classical = Moderated::new(
            &genes,
            &squares,
            Covariates { spreads: &[log_variances(&variances.variances)], scores: None },
            variances.settings,
        );
        let ratio = |gene: usize| {
            let relative = classical.variances[gene].point() / variances.variances[gene].point();
            (1.0 + (relative - 1.0) / taken_up[gene]).max(LEAST_RATIO)
        };
        let ratios: Vec<_> = (0..genes.len()).map(ratio).collect();
        genes.iter_mut().zip(&ratios).for_each(|(gene, ratio)| gene.ridge /= ratio);
        let (fits, [.., coefficients]) =
            sweep.run("Fitting", &genes, &Genewise(&layout, Detail::Scores([&[]; 3])))?;
        Ok(Self {
            model: FullModel { layout, genes, fits, coefficients },
            squares,
            classical,
            taken_up,
            ratios,
        })
    }

    /// Puts `ratios` in units of the error within subjects, so that their variance is [`Subjects::combine`]d.
    pub fn rescale(ratios: &mut Ratios, ends: &mut Option<[DMatrix<f64>; 2]>) {
        let factors: Vec<_> =
            ratios.block_shares.iter().map(|share| (1.0 - share).sqrt()).collect();
        ratios.errors.iter_mut().zip(&factors).for_each(|(error, factor)| *error *= factor);
        let all = ends.iter_mut().flatten().chain([&mut ratios.roots]);
        for column in all.flat_map(|roots| roots.as_mut_slice().chunks_mut(factors.len())) {
            column.iter_mut().zip(&factors).for_each(|(root, factor)| *root /= factor);
        }
    }

    /// The variance σ² a + τ² b of a gene's rescaled root, written as a sum of σ² and β².
    pub fn combine(
        &self,
        gene: usize,
        block_share: f64,
        within: Variance,
        between: Variance,
    ) -> Variance {
        let (share, relative) = self.between_share(gene, block_share);
        // τ² is never negative.
        let least = (1.0 - self.taken_up[gene]) * within.point() / between.point();
        let between = between.scaled(least.max(1.0) / relative);
        within.blend(between, share, Errors::Independent).scaled(1.0 / (1.0 - block_share))
    }

    /// The share of β² in that sum, and β² / σ², both as the ridges have them.
    pub fn between_share(&self, gene: usize, block_share: f64) -> (f64, f64) {
        let (taken_up, ratio) = (self.taken_up[gene], self.ratios[gene]);
        let relative = 1.0 + taken_up * (ratio - 1.0);
        ((block_share * relative / (taken_up * ratio)).min(1.0), relative)
    }

    /// The subjects' `scores`, each times the weight that the gene's estimate gives to subjects' levels.
    pub fn weigh(&self, scores: &DMatrix<f64>, block_shares: &[f64]) -> DMatrix<f64> {
        let weight = |gene: usize| {
            let odds = block_shares[gene] / (1.0 - block_shares[gene]);
            (odds * self.model.genes[gene].ridge / self.model.fits[gene].block_information).sqrt()
        };
        let weights: Vec<_> = (0..block_shares.len()).map(weight).collect();
        DMatrix::from_fn(scores.nrows(), scores.ncols(), |gene, axis| {
            scores[(gene, axis)] * weights[gene]
        })
    }

    /// τ², on the natural-log scale.
    pub fn variance(&self, gene: usize, within: Variance, between: Variance) -> f64 {
        let (taken_up, assumed) =
            (self.taken_up[gene], self.model.genes[gene].dispersion + FIRST_DISPERSION);
        (between.point() - (1.0 - taken_up) * within.point()).max(0.0) / taken_up * assumed
    }
}
