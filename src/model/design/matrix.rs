//! The model matrix, with its largest factor set apart as blocks.

use std::collections::BTreeMap;

use super::cells::{Cell, Setting};
use super::{Contrast, Terms};
use crate::Result;
use crate::base::error::{quoted, refuse, too_few};
use crate::math::basis::{Basis, add_scaled, dot};

pub(super) const MOST_COLUMNS: usize = 500;
/// Redundant cells cost little, so more of them are allowed.
const MOST_CELLS: usize = 10 * MOST_COLUMNS;

/// Blocks of samples that each have an intercept, and orthonormal columns for the other terms.
///
/// Block intercepts are eliminated from each fit, so subjects cost no more than their samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The samples of each block; one block of all samples where no factor is set apart.
    pub blocks: Vec<Vec<usize>>,
    /// Columns over the samples, each summing to zero within every block.
    pub columns: Vec<Vec<f64>>,
    /// The differences between blocks that a tested effect can cause, the mean among them.
    pub between_blocks: Basis,
    /// Where the blocks are random subjects, the design without them, in which contrasts are expressed.
    pub marginal: Option<Box<Design>>,
    blocked_term: Option<usize>,
    /// Each observed cell outside the blocks, in terms of `columns`, and whether it added one.
    cells: Vec<(Cell, Vec<f64>, bool)>,
}

impl Design {
    /// Sets apart the factor with the most levels, unless it is the `condition` or the `contrast` weighs it.
    pub fn fixed(
        terms: &Terms,
        condition: Option<&str>,
        contrast: Option<&Contrast>,
    ) -> Result<Self> {
        let condition = condition.and_then(|name| terms.variable(name).ok());
        let may_block = |&term: &usize| {
            terms.terms[term]
                .iter()
                .all(|&variable| terms.factor(variable).is_some() && Some(variable) != condition)
                && contrast.is_none_or(|contrast| !contrast.weighs(term))
        };
        let blocked =
            (0..terms.terms.len()).filter(may_block).max_by_key(|&term| members(terms, term).len());
        Self::build(terms, blocked, |_| true)
    }

    pub(super) fn build(
        terms: &Terms,
        blocked_term: Option<usize>,
        included: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let blocked_term = blocked_term.filter(|&term| included(term));
        let mut blocks: Vec<Vec<usize>> = match blocked_term {
            Some(term) => members(terms, term)
                .into_values()
                .map(|cell| cell.iter().map(|&(sample, _)| sample).collect())
                .collect(),
            None => vec![(0..terms.samples).collect()],
        };
        blocks.sort_unstable();
        let mut basis = Basis::default();
        let mut between_blocks = Basis::default();
        between_blocks.extend(vec![1.0; blocks.len()], 1.0);
        let mut cells = Vec::new();
        for term in
            (0..terms.terms.len()).filter(|&term| included(term) && Some(term) != blocked_term)
        {
            let mut members: Vec<_> = members(terms, term).into_iter().collect();
            // Cells at a base level come last and so turn out redundant, which gives treatment coding.
            let at_base = |&(variable, setting): &(usize, Setting)| {
                setting == Setting::Level(terms.variables[variable].base())
            };
            members.sort_by_cached_key(|(cell, _)| terms.settings(cell).iter().any(at_base));
            for (cell, values) in members {
                let mut column = vec![0.0; terms.samples];
                values.iter().for_each(|&(sample, value)| column[sample] = value);
                let length = dot(&column, &column).sqrt();
                let means = centre(&mut column, &blocks);
                // A cell that holds whole blocks is redundant, and so must change nothing.
                if dot(&column, &column).sqrt() > 1e-9 * length {
                    between_blocks.extend(means, length);
                }
                let (coordinates, added) = basis.extend(column, length);
                cells.push((cell, coordinates, added));
                if basis.vectors.len() > MOST_COLUMNS || cells.len() > MOST_CELLS {
                    refuse!(
                        "the design has more than the limit of {MOST_COLUMNS} columns beside its largest factor"
                    );
                }
            }
        }
        Ok(Self {
            blocks,
            columns: basis.vectors,
            between_blocks,
            marginal: None,
            blocked_term,
            cells,
        })
    }

    /// Makes the blocks random, beside the fixed effects of `marginal`.
    pub(super) fn with_marginal(mut self, marginal: Self) -> Self {
        for column in &marginal.columns {
            self.between_blocks.extend(centre(&mut column.clone(), &self.blocks), 1.0);
        }
        Self { marginal: Some(marginal.into()), ..self }
    }

    /// The design without its subjects.
    pub fn without_subjects(terms: &Terms) -> Result<Self> {
        Self::build(terms, None, |term| terms.subject.is_none_or(|subject| subject.term != term))
    }

    /// What the design leaves unexplained of a value for each sample.
    pub fn residuals(&self, mut values: Vec<f64>) -> Vec<f64> {
        centre(&mut values, &self.blocks);
        self.columns.iter().for_each(|column| {
            let share = dot(column, &values);
            add_scaled(&mut values, -share, column);
        });
        values
    }

    /// The weights on `columns` that give the mean of `changed` terms, less that of the real `terms`.
    pub fn prediction(&self, terms: &Terms, changed: &Terms) -> Vec<f64> {
        let mut row = BTreeMap::new();
        for (own, sign) in [(changed, 1.0), (terms, -1.0)] {
            for (cell, values) in (0..own.terms.len()).flat_map(|term| members(own, term)) {
                *row.entry(cell).or_default() +=
                    sign * values.iter().map(|own| own.1).sum::<f64>() / own.samples as f64;
            }
        }
        self.solve(&row)
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// The degrees of freedom that are left to measure variation with.
    pub fn residual_df(&self) -> usize {
        self.samples() - self.blocks.len() - self.columns.len()
    }

    /// The size of the smallest group, as the inverse of the greatest leverage apart from the blocks.
    pub fn smallest_group(&self) -> f64 {
        if let Some(marginal) = &self.marginal {
            return marginal.smallest_group();
        }
        let leverage =
            |sample: usize| self.columns.iter().map(|column| column[sample].powi(2)).sum::<f64>();
        1.0 / ((0..self.samples()).map(leverage).fold(0.0, f64::max) + 1.0 / self.samples() as f64)
    }

    /// Each difference of a contrast as weights on `columns`, or an error that names what clashes.
    pub fn express(&self, terms: &Terms, contrast: &Contrast) -> Result<Vec<Vec<f64>>> {
        if let Some(marginal) = &self.marginal {
            return marginal.express(terms, contrast);
        }
        let express = |(row, label): (&BTreeMap<Cell, f64>, &String)| {
            if let Some(empty) =
                row.keys().find(|&cell| self.cells.iter().all(|(own, ..)| own != cell))
            {
                too_few!(
                    [CONTRAST],
                    "cannot estimate '{label}': no sample is in the cell {}; drop the term '{}' from the design, \
                     or use {CONTRAST} to compare cells that have samples",
                    terms.cell_name(empty),
                    terms.term_name(empty.term)
                );
            }
            self.weights(row).map_or_else(|| self.name_the_clash(terms, row, label), Ok)
        };
        contrast.rows.iter().zip(&contrast.labels).map(express).collect()
    }

    /// The same model with only the subjects set apart, so that every other term has coefficients.
    pub fn with_every_term(self, terms: &Terms) -> Result<Self> {
        let subjects = terms.subject.map(|subject| subject.term);
        let is_too_wide = self.blocks.len() + self.columns.len() > MOST_COLUMNS;
        if self.blocked_term.is_none() || self.blocked_term == subjects || is_too_wide {
            return Ok(self);
        }
        Self::build(terms, subjects, |_| true)
    }

    /// The coefficients of treatment coding, by name, as weights on `columns`.
    pub fn coefficients(&self, terms: &Terms) -> Vec<(String, Vec<f64>)> {
        if let Some(marginal) = &self.marginal {
            return marginal.coefficients(terms);
        }
        let kept = self.cells.iter().filter(|(.., added)| *added).map(|(cell, ..)| cell);
        kept.map(|cell| (terms.cell_name(cell), self.solve(&BTreeMap::from([(cell.clone(), 1.0)]))))
            .collect()
    }

    /// The weights on `columns` that give `row` on the cells that added a column.
    fn solve(&self, row: &BTreeMap<Cell, f64>) -> Vec<f64> {
        let mut weights = Vec::new();
        for (cell, coordinates, _) in self.cells.iter().filter(|(.., added)| *added) {
            let wanted = row.get(cell).unwrap_or(&0.0);
            weights.push((wanted - dot(&weights, coordinates)) / coordinates[weights.len()]);
        }
        weights
    }

    /// The same, if they give `row` on the redundant cells too: only then do the data determine it.
    fn weights(&self, row: &BTreeMap<Cell, f64>) -> Option<Vec<f64>> {
        let weights = self.solve(row);
        let agrees = |(cell, coordinates, _): &(Cell, Vec<f64>, bool)| {
            let wanted = row.get(cell).unwrap_or(&0.0);
            let scale =
                wanted.abs() + (dot(&weights, &weights) * dot(coordinates, coordinates)).sqrt();
            (dot(&weights, coordinates) - wanted).abs() <= 1e-7 * scale.max(1e-2)
        };
        self.cells.iter().all(agrees).then_some(weights)
    }

    fn name_the_clash(
        &self,
        terms: &Terms,
        row: &BTreeMap<Cell, f64>,
        label: &str,
    ) -> Result<Vec<f64>> {
        const MOST_TRIED: usize = 50;
        let others: Vec<_> = (0..terms.terms.len())
            .filter(|&term| row.keys().all(|cell| cell.term != term))
            .collect();
        let frees = |&term: &usize| {
            Self::build(terms, self.blocked_term, |other| other != term)
                .is_ok_and(|rest| rest.weights(row).is_some())
        };
        let culprits: Vec<_> = others.iter().copied().take(MOST_TRIED).filter(frees).collect();
        let named = [culprits, others].into_iter().find(|terms| !terms.is_empty());
        let named = named.unwrap_or_else(|| (0..terms.terms.len()).collect());
        too_few!(
            [PAIR],
            "cannot estimate '{label}': it is confounded with {}, so their effects cannot be told apart. If \
             that names the individuals, give it with {PAIR} or as a random effect, such as (1|subject); \
             otherwise test a difference within it",
            quoted(named.into_iter().map(|term| terms.term_name(term)))
        )
    }
}

/// The samples in each observed cell of a term, with their values.
fn members(terms: &Terms, term: usize) -> BTreeMap<Cell, Vec<(usize, f64)>> {
    let mut cells: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for sample in 0..terms.samples {
        let (cell, value) = terms.cell(term, sample, &[]);
        cells.entry(cell).or_default().push((sample, value));
    }
    cells
}

/// Removes each block's mean, and gives the means.
fn centre(column: &mut [f64], blocks: &[Vec<usize>]) -> Vec<f64> {
    let remove_mean = |block: &Vec<usize>| {
        let mean = block.iter().map(|&sample| column[sample]).sum::<f64>() / block.len() as f64;
        block.iter().for_each(|&sample| column[sample] -= mean);
        mean
    };
    blocks.iter().map(remove_mean).collect()
}
