//! How much a column would explain of what the design leaves over.

use super::super::layout::Layout;
use super::super::panel::Panel;
use crate::Result;
use crate::math::basis::{Basis, dot};
use crate::math::tails::f_tails;
use crate::model::design::{Design, is_categories};
use crate::model::transform::evenly;
use crate::study::Sheet;

const GENES: usize = 256;
/// Columns with more levels name samples or individuals.
const MOST_LEVELS: usize = 30;
/// A column explains much if it has this share of the typical gene's variation beyond what chance gives,
const MUCH: f64 = 0.25;
/// and chance would give as much to any of the columns less often than this.
const LEVEL: f64 = 0.05;

/// What a column adds to the design.
pub(crate) struct Effect {
    pub is_number: bool,
    /// What it could explain on its own, and what it adds.
    span: Basis,
    added: Basis,
    /// The design's residual degrees of freedom, and the number of columns that were tried.
    df: usize,
    rivals: usize,
    /// The mean share of a gene's residual squares that it explains, and how many independent genes that is worth.
    share: f64,
    independent_genes: f64,
}

impl Effect {
    /// The share of a direction among samples, of length one, that the column could mimic.
    pub fn overlap(&self, direction: &[f64]) -> f64 {
        explained(&self.span, direction)
    }

    /// The share that it explains of a residual of length one, and the chance that any column explains as much.
    pub fn explains(&self, residual: &[f64]) -> (f64, f64) {
        let share = explained(&self.added, residual);
        (share, self.p_value(share, 1.0))
    }

    /// The adjusted R² over genes, if that is much.
    pub(super) fn large_share(&self) -> Option<f64> {
        let chance = self.added.vectors.len() as f64 / self.df as f64;
        let beyond = (self.share - chance) / (1.0 - chance);
        (beyond >= MUCH && self.p_value(self.share, self.independent_genes) < LEVEL)
            .then_some(beyond)
    }

    /// Of a mean share over this many independent genes, with Bonferroni's correction.
    fn p_value(&self, share: f64, genes: f64) -> f64 {
        let used = self.added.vectors.len() as f64;
        let left = self.df as f64 - used;
        let statistic = share / (1.0 - share).max(1e-12) * left / used;
        f_tails(&[statistic], (used * genes) as usize, &[left * genes])[0] * self.rivals as f64
    }
}

/// What the design leaves of a spread of genes, each scaled to length one.
pub(super) struct Residuals {
    design: Design,
    genes: Vec<Vec<f64>>,
    independent_genes: f64,
    columns: usize,
}

impl Residuals {
    /// `columns` is the number that will be tried.
    pub fn new(panel: &Panel, layout: &Layout, columns: usize) -> Result<Self> {
        // With the largest factor as blocks, a thousand groups cost no more than two.
        let design = Design::fixed(layout.terms, None, None)?;
        let residual = |gene: usize| {
            let values = design.residuals(panel.logs.row(gene).iter().copied().collect());
            let length = dot(&values, &values).sqrt();
            (length > 1e-9).then(|| values.iter().map(|value| value / length).collect())
        };
        let genes = evenly(&Vec::from_iter(0..panel.genes()), GENES);
        let genes: Vec<_> = genes.into_iter().filter_map(residual).collect();
        let independent_genes = independent_genes(&genes, design.residual_df() as f64);
        Ok(Self { design, genes, independent_genes, columns })
    }

    /// Nothing if the column has gaps or many levels, adds nothing, or would use up the residuals.
    pub fn effect(&self, sheet: &Sheet, name: &str) -> Option<Effect> {
        let is_number = !is_categories(sheet, name, &mut Default::default()).ok()?;
        let columns = match is_number {
            true => vec![sheet.numbers(name).ok()?],
            false => {
                let factor =
                    sheet.factor(name).ok().filter(|own| own.levels.len() <= MOST_LEVELS)?;
                let indicator =
                    |level| factor.codes.iter().map(|&code| f64::from(code == level)).collect();
                (0..factor.levels.len()).map(indicator).collect()
            }
        };
        let (mut span, mut added) = (Basis::default(), Basis::default());
        span.extend(vec![1.0; self.design.samples()], 1.0);
        for column in columns {
            let length = dot(&column, &column).sqrt();
            added.extend(self.design.residuals(column.clone()), length);
            span.extend(column, length);
        }
        let df = self.design.residual_df();
        let shares = self.genes.iter().map(|gene| explained(&added, gene));
        let share = shares.sum::<f64>() / self.genes.len().max(1) as f64;
        (1..df).contains(&added.vectors.len()).then_some(Effect {
            is_number,
            span,
            added,
            df,
            rivals: self.columns,
            share,
            independent_genes: self.independent_genes,
        })
    }
}

/// Genes move together, so a random column's mean share varies as that of fewer, independent genes would.
fn independent_genes(genes: &[Vec<f64>], df: f64) -> f64 {
    const PARTNERS: usize = 8;
    let count = genes.len() as f64;
    let pairs = (1..=PARTNERS).flat_map(|step| genes.iter().zip(genes.iter().skip(step)));
    let squares: Vec<_> = pairs.map(|(a, b)| dot(a, b).powi(2)).collect();
    let mean_square = (squares.iter().sum::<f64>() / squares.len() as f64).max(1.0 / df);
    // The sum of the squared shares of the principal components sets the variance of the mean share.
    let concentration = 1.0 / count + (1.0 - 1.0 / count) * mean_square;
    (((df + 2.0) * (df - 1.0) / (df * concentration - 1.0) - 2.0) / df).max(1.0)
}

/// The share of a unit vector's square that lies in a span.
fn explained(span: &Basis, vector: &[f64]) -> f64 {
    span.vectors.iter().map(|own| dot(own, vector).powi(2)).sum()
}
