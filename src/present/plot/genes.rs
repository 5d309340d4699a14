//! Which genes a plot picks out, and what it calls them.

use super::Plots;
use crate::base::error::{quoted, refuse};
use crate::present::distinct;
use crate::study::genes::label;
use crate::study::unversioned;
use crate::{Result, Texts};

/// The genes of a table of results.
pub(crate) struct GeneList<'a> {
    pub ids: &'a Texts,
    pub names: Option<&'a Texts>,
    /// The rows of the tested genes, strongest first.
    pub ranking: Vec<usize>,
}

impl<'a> GeneList<'a> {
    /// A gene's name, else its id.
    pub fn label(&self, row: usize) -> &'a str {
        label(self.ids, self.names, row)
    }

    /// A gene's name with its id.
    pub(super) fn full_label(&self, row: usize) -> String {
        match (self.label(row), &self.ids[row]) {
            (name, id) if name == id => name.to_owned(),
            (name, id) => format!("{name} ({id})"),
        }
    }

    /// The row of the gene with this id, or else of the only one with this name.
    pub fn find(&self, gene: &str) -> Result<usize> {
        let (gene, ids) = (gene.trim(), self.ids);
        let ways: [&dyn Fn(&usize) -> bool; 4] = [
            &|&row| &ids[row] == gene,
            &|&row| self.label(row) == gene,
            &|&row| unversioned(&ids[row]) == unversioned(gene),
            &|&row| self.label(row).eq_ignore_ascii_case(gene),
        ];
        let mut found = ways.iter().map(|way| Vec::from_iter((0..ids.len()).filter(way)));
        let Some(rows) = found.find(|rows| !rows.is_empty()) else {
            let examples = quoted(ids.iter().take(3));
            refuse!("no gene has the id or name '{gene}'; the ids look like {examples}");
        };
        // A name often also belongs to a copy of the gene that has no reads.
        let tested: Vec<_> = rows.iter().filter(|row| self.ranking.contains(row)).collect();
        match (&rows[..], &tested[..]) {
            ([row], _) | (_, &[row]) => Ok(*row),
            _ => refuse!(
                "several genes are named '{gene}'; choose one of {}",
                quoted(rows.iter().map(|&row| &ids[row]))
            ),
        }
    }

    /// The rows of these genes, each once.
    pub(crate) fn find_all(&self, genes: &[String]) -> Result<Vec<usize>> {
        let rows: Vec<_> = genes.iter().map(|gene| self.find(gene)).collect::<Result<_>>()?;
        Ok(distinct(&rows))
    }

    /// The same, or without any the row of the strongest.
    pub fn wanted(&self, genes: &[String]) -> Result<Vec<usize>> {
        if genes.is_empty() { Ok(vec![self.ranking[0]]) } else { self.find_all(genes) }
    }
}

impl<'a> Plots<'a> {
    pub(super) fn called(&self) -> &'a [bool] {
        self.result.table.flags("significant").expect("every result has this column")
    }

    /// The genes whose evidence passes the figure's threshold, which by default are those called.
    pub(super) fn passing(&self) -> Result<Vec<bool>> {
        let Some(level) = self.options.figure_fdr else { return Ok(self.called().to_vec()) };
        let rates = self.column(self.result.summary.fdr_column(), "a false discovery rate")?;
        Ok(rates.iter().map(|&rate| rate < level).collect())
    }

    /// The genes that pass both of the figure's thresholds.
    pub(super) fn highlighted(&self) -> Result<Vec<bool>> {
        let least = self.options.figure_lfc.unwrap_or(0.0);
        let genes = self.passing()?.into_iter().zip(self.result.numbers("log2FoldChange"));
        Ok(genes.map(|(passes, change)| passes && change.abs() >= least).collect())
    }

    /// Up to `count` of these genes, strongest first: half from each direction, as far as both have so many.
    pub(super) fn strongest(&self, count: usize, among: &[bool]) -> Vec<usize> {
        let (changes, mut seen) = (self.result.numbers("log2FoldChange"), [0, 0]);
        let place_in_direction = |&row: &usize| {
            let seen = &mut seen[usize::from(changes[row] < 0.0)];
            *seen += 1;
            (*seen, row)
        };
        let mut rows: Vec<_> =
            self.genes.ranking.iter().filter(|&&row| among[row]).map(place_in_direction).collect();
        rows.sort_by_key(|&(place, _)| place);
        rows.into_iter().take(count).map(|(_, row)| row).collect()
    }
}
