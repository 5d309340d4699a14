//! Comparisons side by side, on one list of genes.

use std::borrow::Cow;

use super::Batch;
use crate::base::error::misuse;
use crate::base::group;
use crate::study::genes::name_column;
use crate::{Comparison, Result, Texts};

/// Comparisons side by side. Every list of genes that it gives follows [`Panel::genes`].
pub struct Panel<'a> {
    /// What tells each comparison from the others.
    pub names: Vec<String>,
    /// The comparisons.
    pub results: Vec<&'a Comparison>,
    /// The ids of the genes that any of them has, in order of appearance.
    pub genes: Texts,
    /// Nothing where all comparisons have the same rows, as all but those of a long table do.
    union: Option<Union>,
    /// Whether it is one joint test that was asked alone, and so needs no name in a heading.
    pub(super) is_alone: bool,
}

struct Union {
    /// Each gene's first row in the tables, were they stacked.
    firsts: Vec<usize>,
    /// For each comparison, the gene in each of its rows.
    places: Vec<Vec<usize>>,
}

impl Batch {
    /// The comparisons side by side.
    pub fn panel(&self) -> Panel<'_> {
        let (names, results) =
            self.results.iter().map(|(labels, result)| (labels.join(", "), result)).unzip();
        Panel::new(names, results)
    }
}

impl<'a> Panel<'a> {
    /// One joint test alone, whose levels stand side by side.
    pub fn of(result: &'a Comparison) -> Result<Self> {
        if result.summary.comparison.levels.is_empty() {
            return only_one();
        }
        Ok(Self {
            is_alone: true,
            ..Self::new(vec![result.summary.comparison.heading()], vec![result])
        })
    }

    /// At least one comparison, each with a name.
    pub fn new(names: Vec<String>, results: Vec<&'a Comparison>) -> Self {
        let ids = Vec::from_iter(results.iter().map(|result| result.study.counts.genes.clone()));
        if ids.iter().all(|own| own.is_same(&ids[0])) {
            return Self { names, results, genes: ids[0].clone(), union: None, is_alone: false };
        }
        let stacked = Texts::concat(&ids);
        let (firsts, places) = group(stacked.iter());
        let mut places = places.into_iter();
        let places = ids.iter().map(|own| places.by_ref().take(own.len()).collect()).collect();
        Self {
            names,
            results,
            genes: stacked.pick(&firsts),
            union: Some(Union { firsts, places }),
            is_alone: false,
        }
    }

    /// The comparisons whose fold change has a direction, which a joint test's does not.
    pub fn signed(&self) -> Vec<usize> {
        let is_signed = |&index: &usize| !self.results[index].summary.comparison.is_joint();
        (0..self.results.len()).filter(is_signed).collect()
    }

    /// A number column that the comparison has, with NaN for the genes that it lacks.
    pub fn numbers(&self, comparison: usize, name: &str) -> Cow<'a, [f64]> {
        self.align(comparison, self.results[comparison].numbers(name), f64::NAN)
    }

    /// Which genes the comparison calls.
    pub fn calls(&self, comparison: usize) -> Cow<'a, [bool]> {
        let calls = self.results[comparison].table.flags("significant");
        self.align(comparison, calls.expect("every result has this column"), false)
    }

    /// 1 for each gene that the comparison calls up, -1 for down, and else 0. A joint test has only 0.
    pub fn directions(&self, comparison: usize) -> Vec<i8> {
        let is_signed = !self.results[comparison].summary.comparison.is_joint();
        let (calls, changes) = (self.calls(comparison), self.numbers(comparison, "log2FoldChange"));
        let direction = |(&call, &change): (&bool, &f64)| {
            i8::from(call & is_signed) * (i8::from(change > 0.0) - i8::from(change < 0.0))
        };
        calls.iter().zip(&*changes).map(direction).collect()
    }

    /// The genes' names, with the heading of their column, if the comparisons have them.
    pub fn gene_names(&self) -> Option<(&'a str, Texts)> {
        let heading = name_column(&self.results[0].table)?;
        Some((heading, self.text(heading)?))
    }

    /// A text column that describes genes, if every comparison has it.
    pub(super) fn text(&self, name: &str) -> Option<Texts> {
        let mut columns = self.results.iter().map(|result| result.table.text(name).cloned());
        let Some(union) = &self.union else { return columns.next()? };
        Some(Texts::concat(&columns.collect::<Option<Vec<_>>>()?).pick(&union.firsts))
    }

    /// The gene in a row of one comparison's table.
    pub fn gene(&self, comparison: usize, row: usize) -> usize {
        self.union.as_ref().map_or(row, |union| union.places[comparison][row])
    }

    /// One value for each gene, from one for each row of the comparison's table.
    pub fn align<'b, T: Copy>(&self, comparison: usize, rows: &'b [T], absent: T) -> Cow<'b, [T]> {
        let Some(union) = &self.union else { return rows.into() };
        let mut values = vec![absent; self.genes.len()];
        union.places[comparison].iter().zip(rows).for_each(|(&gene, &value)| values[gene] = value);
        values.into()
    }
}

/// The refusal of a wide table or of patterns where each gene has one fold change.
pub(super) fn only_one<T>() -> Result<T> {
    misuse!(
        [EACH_TARGET, CONTRASTS, BY, CONTRAST],
        "the wide table and the patterns set several fold changes side by side, and there is only one; \
         ask for more with {EACH_TARGET}, {CONTRASTS}, {BY} or a joint {CONTRAST}"
    )
}
