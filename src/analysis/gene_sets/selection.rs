//! The sets that one test takes, their correction, and what both tests report of them.

use super::{CollectionRecord, SetOptions, SetSummary, Test};
use crate::base::notes::Notes;
use crate::base::{parallel, pick};
use crate::math::fdr::benjamini_hochberg;
use crate::{Table, Texts};

/// A set within the limits of size.
#[derive(Default)]
pub(super) struct Selected {
    pub name: String,
    pub description: String,
    /// Its collection's place in [`Selection::collections`].
    pub collection: usize,
    /// Its places among the tested genes, in rising order.
    pub members: Vec<u32>,
}

/// The sets to test, with those of the users' own files first.
pub(super) struct Selection {
    pub sets: Vec<Selected>,
    pub collections: Vec<CollectionRecord>,
}

/// Tested sets, strongest first, each with what its test said.
pub(super) struct Ranked<V> {
    pub selection: Selection,
    pub verdicts: Vec<V>,
    p_values: Vec<f64>,
    adjusted: Vec<f64>,
    pub significant: Vec<bool>,
}

impl Selection {
    /// The sets that are corrected together: those of all files, and those of each built-in collection.
    pub fn families(&self) -> impl Iterator<Item = &[Selected]> {
        let family = |set: &Selected| {
            self.collections[set.collection].release.as_ref().map(|_| set.collection)
        };
        self.sets.chunk_by(move |a, b| family(a) == family(b))
    }

    /// Each set's collection.
    pub fn collection_names(&self) -> Texts {
        let names = Texts::from_iter(self.collections.iter().map(|record| &record.name));
        names.take(self.sets.iter().map(|set| set.collection as u32))
    }

    /// Corrects each family, and sorts by the outcome. `strength` decides between equal p-values.
    pub fn rank<V>(
        mut self,
        verdicts: Vec<V>,
        fdr: f64,
        p_value: fn(&V) -> f64,
        strength: fn(&V) -> f64,
    ) -> Ranked<V> {
        let p_values = Vec::from_iter(verdicts.iter().map(p_value));
        let mut adjusted = Vec::new();
        for family in self.families() {
            adjusted.extend(benjamini_hochberg(&p_values[adjusted.len()..][..family.len()]));
        }
        let mut all = Vec::from_iter(self.sets.drain(..).zip(verdicts).enumerate());
        all.sort_by(|(a, (_, first)), (b, (_, second))| {
            (adjusted[*a].total_cmp(&adjusted[*b]))
                .then(p_values[*a].total_cmp(&p_values[*b]))
                .then(strength(second).total_cmp(&strength(first)))
        });
        let (order, (sets, verdicts)): (Vec<_>, (Vec<_>, Vec<_>)) = all.into_iter().unzip();
        let (p_values, adjusted) = (pick(&p_values, &order), pick(&adjusted, &order));
        let significant = Vec::from_iter(adjusted.iter().map(|&value| value < fdr));
        for (set, &call) in sets.iter().zip(&significant) {
            self.collections[set.collection].sets_significant += usize::from(call);
        }
        Ranked { selection: Self { sets, ..self }, verdicts, p_values, adjusted, significant }
    }
}

impl<V> Ranked<V> {
    /// The columns of every test, with one test's `effects` before the p-values and its `details` after.
    pub fn table(&self, effects: &Table, details: &Table, genes: Texts) -> Table {
        let sets = || self.selection.sets.iter();
        let names = Table::default()
            .with("gene_set", Texts::from_iter(sets().map(|set| &set.name)))
            .with("size", Vec::from_iter(sets().map(|set| set.members.len() as i64)));
        let evidence = Table::default()
            .with("pvalue", self.p_values.clone())
            .with("padj", self.adjusted.clone())
            .with("significant", self.significant.clone());
        let parts = [&names, effects, &evidence, details];
        Table::from_iter(parts.into_iter().flat_map(Table::columns).cloned())
            .with("description", Texts::from_iter(sets().map(|set| &set.description)))
            .with("genes", genes)
            .with("collection", self.selection.collection_names())
    }

    pub fn summary(
        &self,
        options: SetOptions,
        test: Test,
        genes_tested: usize,
        notes: Notes,
    ) -> SetSummary {
        let collections = &self.selection.collections;
        SetSummary {
            version: crate::VERSION.to_owned(),
            options,
            collections: collections.clone(),
            test,
            genes_tested,
            sets_given: collections.iter().map(|record| record.sets_given).sum(),
            sets_tested: self.selection.sets.len(),
            sets_significant: collections.iter().map(|record| record.sets_significant).sum(),
            notes: [&notes.warnings[..], &notes.facts].concat(),
            warnings: notes.warnings,
        }
    }
}

/// For each set, the labels of these genes with commas between them.
pub(super) fn list_genes(sets: &[&[u32]], labels: &[&str]) -> Texts {
    let list =
        |genes: &&[u32]| Vec::from_iter(genes.iter().map(|&gene| labels[gene as usize])).join(", ");
    let parts = parallel::map(sets.chunks(1024), |sets| Texts::from_iter(sets.iter().map(list)));
    Texts::concat(&parts)
}
