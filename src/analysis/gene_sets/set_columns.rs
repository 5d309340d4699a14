//! Tables with a column for each set, as people keep their lists in a spreadsheet.

use std::collections::HashSet;

use super::lookup::{IdColumn, Lookup};
use super::matching::SAMPLE;
use crate::study::genes::{Collection, GeneSet};
use crate::study::headings::names_genes;
use crate::study::numbers::is_missing;

/// What says that a gene is in a set, and what says that it is not.
const MARKS: [&str; 4] = ["1", "true", "0", "false"];

/// The sets, if the collection's first row names them, and its columns list their genes or mark them.
pub(super) fn find<'c>(
    collection: &Collection,
    columns: &'c [IdColumn<'c>],
) -> Option<Vec<GeneSet>> {
    let names = rows(collection).next().filter(|names| names.len() > 1)?;
    let first = Vec::from_iter(rows(collection).skip(1).take(SAMPLE));
    let column = |at: usize| first.iter().filter_map(move |row| cell(row, at)).map(GeneSet::id);
    let mark = |cell: &str| MARKS.iter().position(|mark| cell.eq_ignore_ascii_case(mark));
    let are_marks =
        names.len() > 2 && (1..names.len()).all(|at| column(at).all(|own| mark(own).is_some()));
    let are_lists = || {
        let (lookup, found) = Lookup::best(columns, &Vec::from_iter(column(0)));
        // Regulators are genes too, but they repeat beside their targets.
        let holds_genes = |at: usize| {
            let (distinct, all) = (HashSet::<_>::from_iter(column(at)), column(at).count());
            let own = distinct.iter().filter(|id| lookup.finds(id)).count();
            10 * distinct.len() >= 9 * all && 4 * own * column(0).count() >= found * all
        };
        let is_set = |name: &&str| !names_genes(name) && !lookup.finds(GeneSet::id(name));
        found > 0 && names.iter().all(is_set) && (0..names.len()).all(holds_genes)
    };
    (matches!(collection, Collection::Table { .. }) && are_marks || are_lists()).then_some(())?;
    let mut sets = Vec::from_iter(names.iter().map(|&name| GeneSet::new(name.into(), &[])));
    for row in rows(collection).skip(1) {
        for (set, own) in sets.iter_mut().zip(&row).filter(|(_, own)| !is_missing(own)) {
            match are_marks {
                true if mark(own).is_some_and(|mark| mark < 2) => set.push(row[0]),
                true => {}
                false => set.push(own),
            }
        }
    }
    Some(sets.split_off(usize::from(are_marks)))
}

fn cell<'a>(row: &[&'a str], at: usize) -> Option<&'a str> {
    row.get(at).copied().filter(|cell| !is_missing(cell))
}

/// The cells of each line of the collection's file.
fn rows(collection: &Collection) -> impl Iterator<Item = Vec<&str>> {
    let (text, sets) = match collection {
        Collection::Table { text, .. } => (&text[..], &[][..]),
        Collection::Sets { sets, .. } => ("", &sets[..]),
        Collection::BuiltIn(_) => ("", &[][..]),
    };
    let lines =
        text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '!']));
    let of_sets = sets.iter().map(|set| {
        let fields = set.fields().map(GeneSet::unquoted);
        [&*set.name, &set.description].into_iter().chain(fields).collect()
    });
    lines.map(|line| line.split('\t').map(GeneSet::unquoted).collect()).chain(of_sets)
}
