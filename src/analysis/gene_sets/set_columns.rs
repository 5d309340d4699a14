//! Tables with a column for each set, as people keep their lists in a spreadsheet.

use std::collections::HashSet;

use super::lookup::{IdColumn, Lookup, Way};
use super::matching::SAMPLE;
use super::term_table::{cells, names_terms};
use crate::study::genes::{Collection, GeneSet};
use crate::study::headings::names_genes;
use crate::study::numbers::is_missing;

/// The sets, if the collection's first row names them, and its columns list their genes or mark them.
pub(super) fn find<'c>(
    collection: &Collection,
    columns: &'c [IdColumn<'c>],
) -> Option<Vec<GeneSet>> {
    let mut names = rows(collection).next().filter(|names| names.len() > 1)?;
    let is_table = matches!(collection, Collection::Table { .. });
    // A GMT file has genes from its first line on. Seeing that spares it the indexes of a failed lookup.
    let as_spelt = Lookup { column: &columns[0], way: Way::Direct };
    let has_genes = |row: Vec<&str>| row.iter().any(|own| as_spelt.finds(GeneSet::id(own)));
    if !is_table && rows(collection).take(2).all(has_genes) {
        return None;
    }
    let first = Vec::from_iter(rows(collection).skip(1).take(SAMPLE));
    // R writes no heading over the names of its rows.
    if is_table && first.iter().all(|row| row.len() == names.len() + 1) {
        names.insert(0, "");
    }
    let column = |at: usize| first.iter().filter_map(move |row| cell(row, at)).map(GeneSet::id);
    let holds_marks = |&at: &usize| {
        column(at).any(|own| mark(own) == Some(true))
            && 10 * column(at).filter_map(mark).count() >= 9 * column(at).count()
    };
    let (marked, others): (Vec<_>, Vec<_>) = (0..names.len()).partition(holds_marks);
    if is_table
        && marked.len() >= others.len().max(2)
        && !names.iter().any(|name| names_terms(name))
    {
        let found = |&at: &usize| Lookup::best(columns, &Vec::from_iter(column(at))).1;
        let genes = others.into_iter().rev().max_by_key(found)?;
        return Some(gather(collection, &names, &marked, |row, own| {
            cell(row, genes).filter(|_| mark(own) == Some(true))
        }));
    }
    let (lookup, found) = Lookup::best(columns, &Vec::from_iter(column(0)));
    // Regulators are genes too, but they repeat beside their targets.
    let holds_genes = |&at: &usize| {
        let (distinct, all) = (HashSet::<_>::from_iter(column(at)), column(at).count());
        let own = distinct.iter().filter(|id| lookup.finds(id)).count();
        10 * distinct.len() >= 9 * all && 4 * own * column(0).count() >= found * all
    };
    let is_set = |name: &&str| !names_genes(name) && !lookup.finds(GeneSet::id(name));
    let all = Vec::from_iter(0..names.len());
    let are_lists = found > 0 && names.iter().all(is_set) && all.iter().all(holds_genes);
    are_lists.then(|| gather(collection, &names, &all, |_, own| Some(own)))
}

/// A set for each of the `chosen` columns, with the `gene` that each of its cells and that cell's row give.
fn gather<'a>(
    collection: &'a Collection,
    names: &[&str],
    chosen: &[usize],
    gene: impl Fn(&[&'a str], &'a str) -> Option<&'a str>,
) -> Vec<GeneSet> {
    let mut sets = Vec::from_iter(chosen.iter().map(|&at| GeneSet::new(names[at].into(), &[])));
    for row in rows(collection).skip(1) {
        for (set, &at) in sets.iter_mut().zip(chosen) {
            cell(&row, at).and_then(|own| gene(&row, own)).inspect(|gene| set.push(gene));
        }
    }
    sets
}

/// Whether a cell says that its gene is in the set, if it says either.
fn mark(cell: &str) -> Option<bool> {
    let number = cell.parse::<f64>().ok().filter(|number| [0.0, 1.0].contains(number));
    number.map(|number| number == 1.0).or_else(|| cell.to_lowercase().parse().ok())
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
    lines.map(|line| cells(line).collect()).chain(of_sets)
}
