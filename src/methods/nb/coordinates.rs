//! The genes' statistics beside their residuals, for tests that look at many genes together.

use super::testing::Evidence;
use super::versions::{Components, Version};
use crate::Matrix;

/// The plain test, with the genes in order of abundance.
pub struct Coordinates {
    /// Each gene's place among the observations.
    pub genes: Vec<usize>,
    /// The moderated t along each tested direction.
    pub statistics: Vec<Vec<f64>>,
    /// A row for each gene, on the scale of its t. Where nothing changed, the mean square over the columns
    /// of any weighted sum of genes estimates the variance of that sum of their t.
    pub residuals: Matrix,
    /// The degrees of freedom of that estimate.
    pub df: f64,
    /// The numerator's degrees of freedom, as for the genes with the least Poisson noise.
    pub numerator: f64,
}

impl Evidence<'_> {
    pub(super) fn coordinates(
        &self,
        plain: &Version,
        components: &Components,
    ) -> Option<Coordinates> {
        self.test.with_coordinates.then_some(())?;
        let (fit, scores) = (self.fit, &self.fit.scores);
        let (genes, pooled) = (plain.variances.len(), &fit.moderated().variances);
        // Where subjects have repeats, only their own responses show how genes vary together.
        let stratum = self.carriers.within.as_ref().filter(|own| own.responses.is_some());
        let responses = stratum.and_then(|own| own.responses.as_ref());
        let variances = stratum.and(components.own.as_deref()).unwrap_or(pooled);
        let own_df = |gene: usize| stratum.map_or(fit.within.fits[gene].df, |own| own.own.df[gene]);
        let (matrices, mut dimensions) = match responses {
            Some((own, _)) => (vec![own, &scores.between], vec![1.0; own.ncols()]),
            None => (
                vec![&scores.leading, &scores.sampled, &scores.between],
                scores.within_axes.dimensions().collect(),
            ),
        };
        let within = dimensions.len();
        dimensions.extend(scores.between_axes.dimensions().filter(|_| fit.subjects.is_some()));
        (within > 0).then_some(())?;
        let columns: Vec<_> =
            matrices.into_iter().flat_map(|own| own.as_slice().chunks(genes)).collect();
        let roots: Vec<_> =
            dimensions.iter().map(|own| (own * dimensions.len() as f64).sqrt()).collect();
        // Each part has the share that it has in the variance of the gene's estimate.
        let share = |gene: usize| {
            fit.subjects
                .as_ref()
                .map_or(0.0, |own| own.between_share(gene, self.ratios.block_shares[gene]).0)
        };
        let between_df = scores.between_axes.df.max(1) as f64;
        let residuals = Matrix::from_rows(genes, dimensions.len(), |gene, row| {
            let (of_within, of_between) = row.split_at_mut(within);
            let fill = |cells: &mut [f64], first: usize, scale: f64| {
                cells
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(cell, axis)| *cell = columns[axis][gene] * roots[axis] * scale);
            };
            fill(
                of_within,
                0,
                ((1.0 - share(gene)) / (variances[gene].point() * own_df(gene).max(1.0))).sqrt(),
            );
            if let Some(subjects) = &fit.subjects {
                let spread = 1.0
                    + fit.within.fits[gene].block_information / subjects.model.genes[gene].ridge;
                fill(
                    of_between,
                    within,
                    (share(gene) / (pooled[gene].point() * spread * between_df)).sqrt(),
                );
            }
        });
        let typical = (0..genes).map(share).sum::<f64>() / genes as f64;
        let df = |dimensions: &[f64]| {
            dimensions.iter().sum::<f64>().powi(2)
                / dimensions.iter().map(|own| own * own).sum::<f64>()
        };
        let df = 1.0
            / ((1.0 - typical).powi(2)
                / df(&dimensions[..within]).min(responses.map_or(f64::MAX, |own| own.1))
                + typical.powi(2) / df(&dimensions[within..]).max(1.0));
        let statistics = |roots: &[f64]| {
            roots
                .iter()
                .zip(&plain.variances)
                .map(|(root, own)| root / own.point().sqrt())
                .collect()
        };
        Some(Coordinates {
            genes: fit.within.genes.iter().map(|gene| gene.index).collect(),
            statistics: self.ratios.roots.as_slice().chunks(genes).map(statistics).collect(),
            residuals,
            df,
            numerator: self.numerators.iter().copied().fold(f64::MAX, f64::min),
        })
    }
}
