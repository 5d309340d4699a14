//! Groups of called genes that respond alike across comparisons, or across the levels of a joint test.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::differences::typical_df;
use super::{Panel, shapes};
use crate::analysis::gene_sets::{Catalog, Genes, SetOptions, SetTest};
use crate::base::runtime::Progress;
use crate::base::{parallel, pick};
use crate::math::order::quantile;
use crate::methods::nb;
use crate::study::genes::Collection;
use crate::{Column, Result, Table};

/// The called genes of a [`Panel`], in a few groups of like responses.
#[derive(Clone, Debug, PartialEq)]
pub struct Patterns {
    /// The comparisons, or the levels of joint tests, that each profile runs over.
    pub axes: Vec<String>,
    /// Where the axes are the levels of one joint test, any level that they are all measured from.
    pub baseline: Option<String>,
    /// The largest first, which is pattern 1. There are none if no gene is called.
    pub patterns: Vec<Pattern>,
}

/// Genes that respond alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// Their places in [`Panel::genes`], the largest response first.
    pub genes: Vec<usize>,
    /// Their median shrunken log2 fold change on each axis.
    pub profile: Vec<f64>,
    /// The lower quartile on each axis.
    pub low: Vec<f64>,
    /// The upper quartile on each axis.
    pub high: Vec<f64>,
}

/// Every gene's shrunken fold change and standard error in one comparison or level.
struct Axis<'a> {
    name: String,
    changes: Cow<'a, [f64]>,
    errors: Cow<'a, [f64]>,
}

impl<'a> Panel<'a> {
    /// Groups the genes that any comparison calls. Nothing if there is only one fold change to go by.
    ///
    /// The levels of joint tests count unless two other comparisons are there.
    pub fn patterns(&self) -> Option<Patterns> {
        let has_levels = self.signed().len() < 2;
        let axes =
            Vec::from_iter((0..self.results.len()).flat_map(|index| self.axes(index, has_levels)));
        if axes.len() < 2 {
            return None;
        }
        let mut is_called = vec![false; self.genes.len()];
        for calls in (0..self.results.len()).map(|index| self.calls(index)) {
            is_called.iter_mut().zip(&*calls).for_each(|(any, call)| *any |= call);
        }
        let mut called = Vec::from_iter((0..is_called.len()).filter(|&gene| is_called[gene]));
        let known = |value: f64| if value.is_finite() { value } else { 0.0 };
        let mut squares = vec![0.0; is_called.len()];
        let mut noise = squares.clone();
        for axis in &axes {
            for &gene in &called {
                squares[gene] += known(axis.changes[gene]).powi(2);
                noise[gene] += known(axis.errors[gene]).powi(2) / axes.len() as f64;
            }
        }
        // In this order, the patterns owe nothing to the order of the input.
        called.sort_by(|&a, &b| {
            squares[b].total_cmp(&squares[a]).then_with(|| self.genes[a].cmp(&self.genes[b]))
        });
        let square = |gene: usize| squares[gene].max(f64::MIN_POSITIVE);
        let points = DMatrix::from_fn(called.len(), axes.len(), |row, axis| {
            known(axes[axis].changes[called[row]]) / square(called[row]).sqrt()
        });
        let noise = Vec::from_iter(called.iter().map(|&gene| noise[gene] / square(gene)));
        let describe = |rows: &Vec<usize>| {
            let genes = pick(&called, rows);
            let [low, profile, high] = [0.25, 0.5, 0.75].map(|share| {
                let on_axis = |axis: &Axis| {
                    let changes = genes.iter().map(|&gene| known(axis.changes[gene]));
                    quantile(&Vec::from_iter(changes), share)
                };
                axes.iter().map(on_axis).collect()
            });
            Pattern { genes, profile, low, high }
        };
        let patterns = parallel::map(shapes::cluster(&points, &noise).iter(), describe);
        let baseline = match self.results[..] {
            [only] => only.summary.comparison.baseline.clone(),
            _ => None,
        };
        Some(Patterns {
            axes: axes.into_iter().map(|axis| axis.name).collect(),
            baseline,
            patterns,
        })
    }

    /// The same, where users asked for them by name.
    pub fn needed_patterns(&self) -> Result<Patterns> {
        self.patterns().map_or_else(super::panel::only_one, Ok)
    }

    fn axes(&self, index: usize, has_levels: bool) -> Vec<Axis<'a>> {
        let result = self.results[index];
        let direction = &result.summary.comparison;
        if !direction.is_joint() {
            let is_shrunken = result.table.numbers("lfcShrunk").is_some();
            return vec![Axis {
                name: self.names[index].clone(),
                changes: self
                    .numbers(index, if is_shrunken { "lfcShrunk" } else { "log2FoldChange" }),
                errors: self.numbers(index, "lfcSE"),
            }];
        }
        let level = |level: &String| {
            let [mut changes, errors] = ["log2FoldChange", "lfcSE"]
                .map(|name| self.numbers(index, &format!("{name}_{level}")));
            let is_known = |&gene: &usize| changes[gene].is_finite() && errors[gene].is_finite();
            let mut tested = Vec::from_iter((0..changes.len()).filter(is_known));
            tested.sort_by(|&a, &b| errors[a].total_cmp(&errors[b]));
            if !tested.is_empty() {
                let [estimates, errors] = [&changes, &errors].map(|values| pick(values, &tested));
                let shrunken = nb::posterior_means(&estimates, &errors, typical_df(result));
                tested.iter().zip(shrunken).for_each(|(&gene, own)| changes.to_mut()[gene] = own);
            }
            Axis { name: self.level_name(index, level), changes, errors }
        };
        parallel::map(direction.levels.iter().filter(|_| has_levels), level)
    }

    /// The sets that each pattern holds more of than the genes that any comparison tests.
    pub fn pattern_sets(
        &self,
        patterns: &Patterns,
        sets: &[Collection],
        options: &SetOptions,
        progress: &Progress,
    ) -> Result<Vec<SetTest>> {
        let mut abundances = vec![f64::NAN; self.genes.len()];
        for index in 0..self.results.len() {
            let [means, changes] =
                ["baseMean", "log2FoldChange"].map(|name| self.numbers(index, name));
            for gene in (0..means.len()).filter(|&gene| !changes[gene].is_nan()) {
                abundances[gene] = abundances[gene].max(means[gene]);
            }
        }
        let tested =
            Vec::from_iter((0..abundances.len()).filter(|&gene| !abundances[gene].is_nan()));
        let mut table = Table::default();
        for (name, _) in self.results[0].table.columns() {
            self.text(name).into_iter().for_each(|cells| table.push(name, cells));
        }
        table.push("baseMean", abundances);
        let catalog = Catalog::new(sets, &table, options)?;
        let test = |pattern: &Pattern| {
            let genes = Genes::of_rows(&table, tested.clone());
            catalog
                .enrich(&genes.with_listed_rows(pattern.genes.iter().copied()), &progress.silent())
        };
        let found = parallel::try_map(&patterns.patterns, test)?;
        found.iter().for_each(|test| progress.warn(&test.summary.warnings));
        Ok(found)
    }
}

impl Patterns {
    /// One row for each pattern: its number, its size and its profile.
    pub fn table(&self) -> Table {
        let sizes = self.patterns.iter().map(|pattern| pattern.genes.len() as i64);
        let mut table = Table::default()
            .with("pattern", Vec::from_iter(1..=self.patterns.len() as i64))
            .with("genes", Vec::from_iter(sizes));
        for (axis, name) in self.axes.iter().enumerate() {
            let medians = self.patterns.iter().map(|pattern| pattern.profile[axis]);
            table.push(format!("lfcShrunk_{name}"), Vec::from_iter(medians));
        }
        table
    }

    /// What [`Panel::pattern_sets`] found, as one table that starts with `pattern`.
    pub fn sets_table(found: &[SetTest]) -> Table {
        let tables = Vec::from_iter(found.iter().map(|enrichment| &enrichment.table));
        let numbers = (1i64..).zip(&tables).flat_map(|(number, own)| vec![number; own.height()]);
        let table = Table::default().with("pattern", Column::Integer(numbers.collect()));
        let columns = super::stacked::columns(&tables).into_iter();
        // The profile says which way a pattern's genes go.
        columns
            .filter(|(name, _)| *name != "direction")
            .fold(table, |table, (name, column)| table.with(name, column))
    }
}
