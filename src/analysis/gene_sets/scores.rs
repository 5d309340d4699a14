//! How high each set's genes are in each sample.

use super::{Catalog, Genes};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::math::basis::{add_scaled, dot};
use crate::math::lanes::ln_in_place;
use crate::{Comparison, Matrix, Result, Table, Texts};

impl Catalog<'_> {
    /// For each set and sample, the mean over its tested genes of the z-score of ln(normalised count + 1).
    ///
    /// The table has `gene_set` and a column for each sample, with the sets in their own order. A built-in
    /// collection among others adds `collection`, because their names overlap.
    pub fn scores(&self, result: &Comparison, progress: &Progress) -> Result<Table> {
        let (genes, counts) = (Genes::of_table(&result.table)?, &result.study.counts);
        let selection = self.select(&genes, &mut Notes::default())?;
        let sets = &selection.sets;
        progress.advance(0)?;
        let samples = counts.samples.len();
        let z_scores = Matrix::try_from_rows(genes.rows.len(), samples, |gene, logs| {
            let normalized = result.sizes.normalized(&counts.values, genes.rows[gene]);
            logs.iter_mut().zip(normalized).for_each(|(log, count)| *log = count + 1.0);
            ln_in_place(logs);
            let mean = logs.iter().sum::<f64>() / samples as f64;
            logs.iter_mut().for_each(|log| *log -= mean);
            // What rounding leaves of a constant gene must not be scaled up.
            let deviation = (dot(logs, logs) / (samples - 1) as f64).sqrt().max(1e-6);
            logs.iter_mut().for_each(|log| *log /= deviation);
        })?;
        let scores = Matrix::try_from_rows(sets.len(), samples, |set, scores| {
            let members = &sets[set].members;
            let share = 1.0 / members.len() as f64;
            members.iter().for_each(|&gene| add_scaled(scores, share, z_scores.row(gene as usize)));
        })?;
        let names = Texts::from_iter(sets.iter().map(|set| &set.name));
        let mut table = Table::default().with("gene_set", names);
        if selection.families().count() > 1 {
            table.push("collection", selection.collection_names());
        }
        for (sample, name) in counts.samples.iter().enumerate() {
            table.push(name, scores.column(sample));
        }
        Ok(table)
    }
}
