//! Tables with a column for each set, as people keep their lists in a spreadsheet.

use std::collections::HashSet;

use super::lookup::{IdColumn, Lookup};
use super::matching::SAMPLE;
use crate::study::genes::{Collection, GeneSet};
use crate::study::headings::names_genes;
use crate::study::numbers::is_missing;

/// The sets, if the collection's first row names them, and its columns list their genes or mark them.
pub(super) fn find<'c>(
    collection: &Collection,
    columns: &'c [IdColumn<'c>],
) -> Option<Vec<GeneSet>> {
    let mut names = rows(collection).next().filter(|names| names.len() > 1)?;
    let first = Vec::from_iter(rows(collection).skip(1).take(SAMPLE));
    let column = |at: usize| first.iter().filter_map(move |row| cell(row, at)).map(GeneSet::id);
    // R writes no heading over the names of its rows.
    let width = first.iter().map(Vec::len).max()?;
    let marks = || (1..width).flat_map(column).map(mark);
    let are_marks = matches!(collection, Collection::Table { .. })
        && width > 2
        && marks().all(|own| own.is_some())
        && marks().any(|own| own == Some(true));
    if are_marks && names.len() + 1 == width {
        names.insert(0, "");
    }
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
    (are_marks || are_lists()).then_some(())?;
    let mut sets = Vec::from_iter(names.iter().map(|&name| GeneSet::new(name.into(), &[])));
    for row in rows(collection).skip(1) {
        for (set, own) in sets.iter_mut().zip(&row).filter(|(_, own)| !is_missing(own)) {
            match are_marks {
                true if mark(own) == Some(true) => set.push(row[0]),
                true => {}
                false => set.push(own),
            }
        }
    }
    Some(sets.split_off(usize::from(are_marks)))
}

/// Whether a cell says that its gene is in the set, if it says either.
fn mark(cell: &str) -> Option<bool> {
    match &*cell.to_lowercase() {
        "1" | "1.0" | "true" => Some(true),
        "0" | "0.0" | "false" => Some(false),
        _ => None,
    }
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
