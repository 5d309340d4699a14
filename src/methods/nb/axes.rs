//! The axes among samples along which genes vary most, by subspace iteration.
//!
//! Only a fixed number are kept, so the cost is linear in the number of samples.

use nalgebra::DMatrix;
use rand::RngExt;

use super::layout::Layout;
use super::pilot::Pilot;
use crate::math::basis::{Basis, add_scaled, dot};
use crate::math::dense::{cross, gram, principal_axes, row_squares, times};
use crate::math::order::{ascending, median};
use crate::math::random_stream;

/// Random axes that stand for those beyond the leading ones.
const MOST_SAMPLED: usize = 12;
/// In a space of more dimensions, the leading axes are only approached, in so many steps.
const EXACT_UP_TO: usize = 64;
const ITERATIONS: usize = 2;

/// How many axes are kept, and which of them are factors.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Among the residuals.
    pub most_within: usize,
    /// Among subjects, or among a study's other samples.
    pub most_between: usize,
    /// Each axis costs a coefficient, which has to be learnt from the genes.
    pub genes_for_an_axis: usize,
    /// A factor varies this many times as much as Marchenko and Pastur's edge, which independent
    /// genes pass in about one study in six.
    pub edge_margin: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { most_within: 24, most_between: 8, genes_for_an_axis: 40, edge_margin: 1.1 }
    }
}

/// Orthonormal axes in a space that no tested effect can move a gene along.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    /// The leading ones.
    pub leading: Vec<Vec<f64>>,
    /// Their variances, where the mean direction of the space has one.
    pub variances: Vec<f64>,
    /// Random ones among the rest, which stand for all of those.
    pub sampled: Vec<Vec<f64>>,
    /// The dimension of the space.
    pub df: usize,
    /// How many genes they were found with.
    genes: usize,
}

/// The variances along the principal axes of some residuals, where their mean direction has one.
#[derive(Clone, Copy)]
pub struct Spectrum<'a> {
    pub variances: &'a [f64],
    /// The dimension of the residuals, and the genes that the axes were found with.
    pub df: usize,
    pub genes: usize,
}

impl<'a> Spectrum<'a> {
    /// The variances of the axes that vary more than independent genes would make them.
    pub fn factors(self, settings: Settings) -> &'a [f64] {
        let edge =
            settings.edge_margin * (1.0 + (self.df as f64 / self.genes as f64).sqrt()).powi(2);
        &self.variances[..self.variances.partition_point(|&variance| variance > edge)]
    }
}

impl Axes {
    /// Over the places of the layout, and orthogonal to its design. `depths` has each sample's reads.
    pub fn within(pilot: &Pilot, layout: &Layout, depths: &[f64], settings: Settings) -> Self {
        // Residuals are scaled by the root of their weight, so the design is too.
        let roots: Vec<_> = layout.weights.iter().map(|weight| weight.sqrt()).collect();
        let remove_blocks = |vector: &mut [f64]| {
            for block in &layout.blocks {
                let (part, roots) = (&mut vector[block.clone()], &roots[block.clone()]);
                add_scaled(part, -dot(part, roots) / dot(roots, roots), roots);
            }
        };
        let mut columns = Basis::default();
        for column in &layout.columns {
            let mut column: Vec<_> =
                column.iter().zip(&roots).map(|(value, root)| value * root).collect();
            remove_blocks(&mut column);
            columns.extend(column, 1.0);
        }
        let confine = |vector: &mut [f64]| {
            remove_blocks(vector);
            columns.remove_from(vector);
        };
        let depths = crate::base::pick(depths, &layout.order);
        Self::new(
            &pilot.residuals,
            &pilot.precisions,
            [
                settings.most_within.min(pilot.precisions.len() / settings.genes_for_an_axis),
                layout.residual_df(),
            ],
            confine,
            &depths,
        )
    }

    /// Over the blocks, such as subjects, and orthogonal to the differences that are `designed`.
    pub fn between(
        pilot: &Pilot,
        layout: &Layout,
        designed: &Basis,
        depths: &[f64],
        settings: Settings,
    ) -> Self {
        let df = layout.blocks.len() - designed.vectors.len();
        let explained = DMatrix::from_vec(
            layout.blocks.len(),
            designed.vectors.len(),
            designed.vectors.concat(),
        );
        let levels =
            &pilot.levels - times(&times(&pilot.levels, &explained), &explained.transpose());
        let spreads = row_squares(&levels);
        let typical = median(&spreads);
        if df == 0 || typical < 1e-6 {
            return Self::default();
        }
        let weights: Vec<_> = spreads.iter().map(|spread| 1.0 / (spread + typical)).collect();
        let depth = |block: &std::ops::Range<usize>| {
            layout.order[block.clone()].iter().map(|&own| depths[own]).sum()
        };
        let depths: Vec<_> = layout.blocks.iter().map(depth).collect();
        Self::new(
            &levels,
            &weights,
            [settings.most_between.min(weights.len() / settings.genes_for_an_axis), df],
            |vector| designed.remove_from(vector),
            &depths,
        )
    }

    pub fn spectrum(&self) -> Spectrum<'_> {
        Spectrum { variances: &self.variances, df: self.df, genes: self.genes }
    }

    /// For each leading and each sampled axis, how many dimensions of the space it stands for.
    pub fn dimensions(&self) -> impl Iterator<Item = f64> {
        let rest = (self.df - self.leading.len()) as f64 / self.sampled.len() as f64;
        self.leading.iter().map(|_| 1.0).chain(self.sampled.iter().map(move |_| rest))
    }

    /// From `data` with a weighted row for each gene, in the space of `df` dimensions that `confine` projects on.
    fn new(
        data: &DMatrix<f64>,
        weights: &[f64],
        [most, df]: [usize; 2],
        confine: impl Fn(&mut [f64]),
        depths: &[f64],
    ) -> Self {
        let (genes, length) = data.shape();
        let count = df.min(most);
        let searched = if df <= EXACT_UP_TO && count > 0 { df } else { count };
        let extend = |basis: &mut Basis, vector: &mut [f64]| {
            let length = dot(vector, vector).sqrt();
            confine(vector);
            basis.extend(vector.to_vec(), length);
        };
        let orthonormal = |mut vectors: DMatrix<f64>| {
            let mut basis = Basis::default();
            vectors.as_mut_slice().chunks_exact_mut(length).for_each(|own| extend(&mut basis, own));
            DMatrix::from_vec(length, basis.vectors.len(), basis.vectors.concat())
        };
        // A fixed jumble of the genes, so that the result depends on neither the seed nor the order of samples.
        let random = &mut random_stream(0, 0);
        let jumble = DMatrix::from_fn(genes, searched, |_, _| random.random::<f64>() - 0.5);
        let mut axes = orthonormal(cross(data, &jumble, weights));
        for _ in 0..if searched < df { ITERATIONS } else { 0 } {
            axes = orthonormal(cross(data, &times(data, &axes), weights));
        }
        let (mut basis, mut variances) = (Basis::default(), Vec::new());
        if !axes.is_empty() {
            let (squares, turn) = principal_axes(gram(&times(data, &axes), weights));
            let mean = dot(&row_squares(data), weights) / df as f64;
            variances = squares.iter().take(count).map(|squares| squares / mean).collect();
            basis.vectors = (axes * turn)
                .as_slice()
                .chunks_exact(length)
                .take(count)
                .map(<[f64]>::to_vec)
                .collect();
        }
        let by_depth = ascending(depths);
        for _ in 0..(df - variances.len()).min(MOST_SAMPLED) {
            let mut vector = vec![0.0; length];
            by_depth.iter().for_each(|&place| vector[place] = random.random::<f64>() - 0.5);
            extend(&mut basis, &mut vector);
        }
        let sampled = basis.vectors.split_off(variances.len());
        Self { leading: basis.vectors, variances, sampled, df, genes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_must_pass_the_edge_of_independent_genes() {
        // The edge of 4 degrees of freedom in 400 genes is 1.21.
        let spectrum = Spectrum { variances: &[1.4, 1.25, 0.7, 0.65], df: 4, genes: 400 };
        assert_eq!(spectrum.factors(Settings::default()), [1.4]);
        assert_eq!(
            spectrum.factors(Settings { edge_margin: 1.0, ..Settings::default() }),
            [1.4, 1.25]
        );
    }
}
