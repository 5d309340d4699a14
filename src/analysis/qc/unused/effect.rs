//! How much a column would explain of what the design leaves over.

use std::cell::OnceCell;

use super::super::AT_ONCE;
use super::super::layout::Layout;
use super::super::panel::Panel;
use crate::Result;
use crate::math::basis::{Basis, dot};
use crate::math::tails::f_tails;
use crate::model::design::{Design, is_categories};
use crate::model::transform::evenly;
use crate::study::Sheet;

#[derive(Clone, Copy)]
pub(in super::super) struct Settings {
    pub genes: usize,
    /// A column explains much if it has this share of the typical gene's variation beyond what chance gives,
    pub least_share: f64,
    /// and its p-value, corrected for the number of columns, is under this.
    pub level: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { genes: 256, least_share: 0.25, level: 0.05 }
    }
}

/// What a column adds to the design.
pub(crate) struct Effect {
    pub is_number: bool,
    /// What it could explain on its own, and what it adds.
    span: Basis,
    added: Basis,
    /// The design's residual degrees of freedom, and the number of columns that were tried.
    df: usize,
    rivals: usize,
    /// Its adjusted R² over genes, if that is much.
    pub(super) large_share: Option<f64>,
}

impl Effect {
    /// The share of a direction among samples, of length one, that the column could mimic.
    pub fn overlap(&self, direction: &[f64]) -> f64 {
        explained(&self.span, direction)
    }

    /// The share that it explains of a residual of length one, and the p-value of that among all columns.
    pub fn explains(&self, residual: &[f64]) -> (f64, f64) {
        let share = explained(&self.added, residual);
        (share, self.p_value(share, 1.0))
    }

    /// Of a mean share over this many independent genes, with Bonferroni's correction.
    fn p_value(&self, share: f64, genes: f64) -> f64 {
        let used = self.added.vectors.len() as f64;
        let left = self.df as f64 - used;
        let statistic = share / (1.0 - share).max(1e-12) * left / used;
        f_tails(&[statistic], &[(used * genes).floor()], &[left * genes])[0] * self.rivals as f64
    }
}

/// Measures the effects of a study's unused columns.
pub(super) struct Effects<'a> {
    panel: &'a Panel,
    design: Design,
    columns: usize,
    settings: Settings,
    residuals: OnceCell<Residuals>,
}

/// What the design leaves of a spread of genes, each scaled to length one.
struct Residuals {
    genes: Vec<Vec<f64>>,
    /// How many independent genes they are worth.
    independent_genes: f64,
}

impl<'a> Effects<'a> {
    /// `columns` is the number that will be tried.
    pub fn new(
        panel: &'a Panel,
        layout: &Layout,
        columns: usize,
        settings: Settings,
    ) -> Result<Self> {
        // With the largest factor as blocks, a thousand groups cost no more than two.
        let design = Design::fixed(layout.terms, None, None)?;
        Ok(Self { panel, design, columns, settings, residuals: OnceCell::new() })
    }

    fn residuals(&self) -> Residuals {
        let residual = |gene: usize| {
            let mut values =
                self.design.residuals(self.panel.logs.row(gene).iter().copied().collect());
            let length = dot(&values, &values).sqrt();
            values.iter_mut().for_each(|value| *value /= length);
            (length > 1e-9).then_some(values)
        };
        let genes = evenly(&Vec::from_iter(0..self.panel.genes()), self.settings.genes);
        let genes: Vec<_> = genes.into_iter().filter_map(residual).collect();
        let independent_genes = independent_genes(&genes, self.design.residual_df() as f64);
        Residuals { genes, independent_genes }
    }

    /// Nothing if the column has gaps or many levels, adds nothing, or would use up the residuals.
    pub fn effect(&self, sheet: &Sheet, name: &str) -> Option<Effect> {
        let is_number = !is_categories(sheet, name, &mut Default::default()).ok()?;
        let columns = match is_number {
            true => vec![sheet.numbers(name).ok()?],
            false => {
                let factor =
                    sheet.factor(name).ok().filter(|factor| factor.levels.len() <= AT_ONCE)?;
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
        if !(1..df).contains(&added.vectors.len()) {
            return None;
        }
        let Residuals { genes, independent_genes } =
            self.residuals.get_or_init(|| self.residuals());
        let shares = genes.iter().map(|gene| explained(&added, gene));
        let share = shares.sum::<f64>() / genes.len().max(1) as f64;
        let by_chance = added.vectors.len() as f64 / df as f64;
        let adjusted = (share - by_chance) / (1.0 - by_chance);
        let effect = Effect { is_number, span, added, df, rivals: self.columns, large_share: None };
        let is_large = adjusted >= self.settings.least_share
            && effect.p_value(share, *independent_genes) < self.settings.level;
        Some(Effect { large_share: is_large.then_some(adjusted), ..effect })
    }
}

/// Genes move together, so a random column's mean share varies as that of fewer, independent genes would.
fn independent_genes(genes: &[Vec<f64>], df: f64) -> f64 {
    let count = genes.len() as f64;
    let squares: Vec<_> = genes.windows(2).map(|two| dot(&two[0], &two[1]).powi(2)).collect();
    let mean_square = (squares.iter().sum::<f64>() / squares.len() as f64).max(1.0 / df);
    // The sum of the squared shares of the principal components sets the variance of the mean share.
    let concentration = 1.0 / count + (1.0 - 1.0 / count) * mean_square;
    (((df + 2.0) * (df - 1.0) / (df * concentration - 1.0) - 2.0) / df).max(1.0)
}

/// The share of a unit vector's square that lies in a span.
fn explained(span: &Basis, vector: &[f64]) -> f64 {
    span.vectors.iter().map(|unit| dot(unit, vector).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::{Fixture, spread};

    /// The share that is reported for a batch of this deviation, beside a deviation of 0.2 in each sample.
    fn share(deviation: f64, least_share: f64) -> Option<f64> {
        let mut study =
            Fixture::new(&[("group", "aaaaaabbbbbb"), ("batch", "xxxyyyxxxyyy")], "~ group");
        study.settings.unused.effect.least_share = least_share;
        let found = study.findings(|gene, sample| {
            spread(deviation, gene, 100 + sample / 3 % 2) * spread(0.2, gene, sample)
        });
        found.unused.columns[0].large_share()
    }

    #[test]
    fn a_column_must_explain_much_and_more_than_by_chance() {
        assert!(share(0.5, 0.25).is_some_and(|share| (0.4..0.7).contains(&share)));
        assert!(share(0.12, 0.25).is_none() && share(0.12, 0.0).is_some());
        assert_eq!(share(0.0, -1.0), None);
    }
}
