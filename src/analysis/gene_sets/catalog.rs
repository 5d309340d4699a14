//! Collections of sets, matched to a study's genes once for any number of tests.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::genes::id_columns;
use super::lookup::IdColumn;
use super::matching::Matched;
use super::selection::{Selected, Selection};
use super::{CollectionRecord, Genes, SetOptions};
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::study::genes::Collection;
use crate::{Result, Table, Texts};

/// Gene sets whose genes have been found in a table, ready to be tested.
pub struct Catalog<'a> {
    collections: &'a [Collection],
    pub(super) options: SetOptions,
    /// The columns that the sets were matched with.
    ids: Vec<Texts>,
    matched: Vec<Matched>,
}

impl<'a> Catalog<'a> {
    /// Finds the sets' genes in a table of results, or in any other whose first column holds ids.
    ///
    /// It serves any result, but one that lists other genes is matched anew at each test.
    pub fn new(collections: &'a [Collection], table: &Table, options: &SetOptions) -> Result<Self> {
        options.check()?;
        let columns = id_columns(table, options.id_column.as_deref())?;
        let ids = columns.iter().map(|&(_, ids)| ids.clone()).collect();
        let columns = parallel::map(columns, IdColumn::new);
        let matched = parallel::map(collections, |sets| Matched::new(sets, &columns));
        let mut matched = matched.into_iter().collect::<Result<Vec<_>>>()?;
        matched.sort_by_key(|matched| matched.record.release.is_some());
        Ok(Self { collections, options: options.clone(), ids, matched })
    }

    /// The sets that have a fitting number of these genes.
    pub(super) fn select(&self, genes: &Genes, notes: &mut Notes) -> Result<Selection> {
        let columns = id_columns(genes.table, self.options.id_column.as_deref())?;
        if !columns.iter().map(|&(_, ids)| ids).eq(&self.ids) {
            return Self::new(self.collections, genes.table, &self.options)?.select(genes, notes);
        }
        let mut places = vec![None; genes.table.height()];
        (0..).zip(&genes.rows).for_each(|(place, &row)| places[row] = Some(place));
        let SetOptions { min_size, max_size, .. } = self.options;
        let mut selection = Selection { sets: Vec::new(), collections: Vec::new() };
        for (collection, matched) in self.matched.iter().enumerate() {
            let genes_tested = matched.vouch(&genes.rows, notes)?;
            let before = selection.sets.len();
            selection.sets.par_extend(matched.sets.par_iter().filter_map(|set| {
                let tested = set.genes.iter().filter_map(|&row| places[row as usize]);
                let mut members = Vec::from_iter(tested.take(max_size.saturating_add(1)));
                (min_size..=max_size).contains(&members.len()).then(|| {
                    members.sort_unstable();
                    let (name, description) = (set.name.clone(), set.description.clone());
                    Selected { name, description, collection, members }
                })
            }));
            selection.collections.push(CollectionRecord {
                genes_tested,
                sets_given: matched.sets.len(),
                sets_tested: selection.sets.len() - before,
                ..matched.record.clone()
            });
        }
        if selection.sets.is_empty() {
            let read = self.matched.iter().flat_map(|matched| &matched.notes.facts);
            let read =
                String::from_iter(read.map(|note| format!(". {}", note.trim_end_matches('.'))));
            refuse!(
                [MIN_SIZE, MAX_SIZE],
                "no gene set has {min_size} to {max_size} tested genes; change {MIN_SIZE} or {MAX_SIZE}{read}"
            );
        }
        let mut names = HashSet::with_hasher(RandomState::default());
        let is_own = |set: &&Selected| selection.collections[set.collection].release.is_none();
        let from_files = selection.sets.iter().take_while(is_own).map(|set| &set.name);
        let repeated = Vec::from_iter(from_files.filter(|name| !names.insert(*name)));
        if !repeated.is_empty() {
            notes.warn(format!(
                "Several sets have the same name, and each was tested: {}.",
                quoted(repeated)
            ));
        }
        Ok(selection)
    }
}
