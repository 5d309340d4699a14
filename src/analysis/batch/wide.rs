//! Many comparisons as one table with a row for each gene.

use super::{Panel, Patterns};
use crate::base::error::misuse;
use crate::base::parallel;
use crate::{Result, Table, Texts};

impl Panel<'_> {
    /// Each comparison's fold change and `padj`, then `up_in`, `down_in`, `pattern` and `particular_to`.
    ///
    /// `patterns` are this panel's own.
    pub fn wide(&self, patterns: Option<&Patterns>) -> Result<Table> {
        let mut table = Table::default().with("gene_id", self.genes.clone());
        self.gene_names().into_iter().for_each(|(heading, names)| table.push(heading, names));
        for (index, (name, result)) in self.names.iter().zip(&self.results).enumerate() {
            let shared = Some(result.summary.fdr_column()).filter(|&column| column != "padj");
            for column in ["log2FoldChange", "padj"].into_iter().chain(shared) {
                let heading =
                    if self.is_alone { column.into() } else { format!("{column}_{name}") };
                table.push(heading, self.numbers(index, column).into_owned());
            }
            for level in &result.summary.comparison.levels {
                let changes = self.numbers(index, &format!("log2FoldChange_{level}"));
                let heading = format!("log2FoldChange_{}", self.level_name(index, level));
                table.push(heading, changes.into_owned());
            }
        }
        if crate::base::group(table.columns().iter().map(|(name, _)| name)).0.len()
            < table.columns().len()
        {
            misuse!(
                "two columns of the wide table would have one name; give the contrasts other ids"
            );
        }
        let called = |direction: i8| {
            let genes = |index| {
                let directions = self.directions(index);
                Vec::from_iter((0..directions.len()).filter(|&gene| directions[gene] == direction))
            };
            self.list(&parallel::map(0..self.results.len(), genes))
        };
        let mut numbers = vec![f64::NAN; self.genes.len()];
        for (number, pattern) in (1u8..).zip(patterns.iter().flat_map(|found| &found.patterns)) {
            pattern.genes.iter().for_each(|&gene| numbers[gene] = number.into());
        }
        Ok(table
            .with("up_in", called(1))
            .with("down_in", called(-1))
            .with("pattern", numbers)
            .with("particular_to", self.list(&self.particular()?)))
    }

    /// What tells a level of a joint test from everything else in the panel.
    pub(super) fn level_name(&self, comparison: usize, level: &str) -> String {
        match self.names.len() {
            1 => level.to_owned(),
            _ => format!("{}, {level}", self.names[comparison]),
        }
    }

    /// For each gene, the names of the comparisons that list it.
    fn list(&self, genes: &[Vec<usize>]) -> Texts {
        let mut cells = vec![String::new(); self.genes.len()];
        for (name, genes) in self.names.iter().zip(genes) {
            for &gene in genes {
                let separator = if cells[gene].is_empty() { "" } else { ";" };
                cells[gene].extend([separator, name]);
            }
        }
        cells.into_iter().collect()
    }
}
