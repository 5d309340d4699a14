//! The results of a batch as one long table.

use std::sync::LazyLock;

use super::Batch;
use crate::base::parallel;
use crate::{Column, Comparison, Table, Texts};

impl Batch {
    /// The keys, then the columns of every result, as one part of a long table for each.
    ///
    /// The parts share the results' numbers, so a screen is not held twice.
    pub fn parts(&self) -> Vec<Table> {
        let kinds = kinds(&Vec::from_iter(self.results.iter().map(|(_, result)| &result.table)));
        let part = |(labels, result): &(Vec<_>, Comparison)| {
            with_keys(&self.keys, &[(labels, &result.table)], columns_of(&[&result.table], &kinds))
        };
        parallel::map(&self.results, part)
    }

    /// Any one table of each result, as one long one.
    pub fn stack(&self, tables: &[&Table]) -> Table {
        let labels = self.results.iter().map(|(labels, _)| &labels[..]);
        Self::stacked(&self.keys, &Vec::from_iter(labels.zip(tables.iter().copied())))
    }

    /// The `keys`, then the columns of tables that each have a label for every key.
    pub(crate) fn stacked(keys: &[String], tables: &[(&[String], &Table)]) -> Table {
        with_keys(keys, tables, columns(&Vec::from_iter(tables.iter().map(|(_, table)| *table))))
    }
}

fn with_keys(
    keys: &[String],
    tables: &[(&[String], &Table)],
    columns: Vec<(&String, Column)>,
) -> Table {
    let mut stacked = Table::default();
    for (key, name) in keys.iter().enumerate() {
        // A key such as `status` gives way to the results' own column.
        let mut name = name.clone();
        while columns.iter().any(|(other, _)| **other == name) || stacked.column(&name).is_some() {
            name += "_input";
        }
        let labels =
            tables.iter().map(|(labels, table)| Texts::repeat(&labels[key], table.height()));
        stacked.push(name, Texts::concat(&Vec::from_iter(labels)));
    }
    columns.into_iter().fold(stacked, |table, (name, column)| table.with(name, column))
}

/// Each column that any of the tables has, one table after the other.
pub(super) fn columns<'a>(tables: &[&'a Table]) -> Vec<(&'a String, Column)> {
    columns_of(tables, &kinds(tables))
}

/// Each name of a column, with an example of its kind. A joint test has some that others lack.
fn kinds<'a>(tables: &[&'a Table]) -> Vec<(&'a String, &'a Column)> {
    static NUMBERS: LazyLock<Column> = LazyLock::new(|| Vec::<f64>::new().into());
    let all = Vec::from_iter(tables.iter().flat_map(|table| table.columns()));
    let kind = |first: usize| match all[first] {
        (name, Column::Integer(_))
            if tables.iter().any(|table| integers(table, name).is_none()) =>
        {
            (name, &*NUMBERS)
        }
        (name, column) => (name, column),
    };
    crate::base::group(all.iter().map(|(name, _)| name)).0.into_iter().map(kind).collect()
}

fn columns_of<'a>(tables: &[&Table], kinds: &[(&'a String, &Column)]) -> Vec<(&'a String, Column)> {
    parallel::map(kinds, |&(name, like)| (name, concat(tables, name, like)))
}

/// The column of this name and kind from each table, with missing values where one lacks it.
fn concat(tables: &[&Table], name: &str, like: &Column) -> Column {
    match like {
        Column::Text(_) => {
            let own = |table: &&Table| {
                table.text(name).cloned().unwrap_or_else(|| Texts::repeat("", table.height()))
            };
            Texts::concat(&Vec::from_iter(tables.iter().map(own))).into()
        }
        Column::Flag(_) => join(tables, false, |table| table.flags(name)).into(),
        Column::Integer(_) => join(tables, 0, |table| integers(table, name)).into(),
        Column::Number(_) => match tables {
            [only] if only.numbers(name).is_some() => {
                only.column(name).cloned().expect("it has numbers")
            }
            _ => join(tables, f64::NAN, |table| table.numbers(name)).into(),
        },
    }
}

fn join<T: Clone>(tables: &[&Table], missing: T, cells: impl Fn(&Table) -> Option<&[T]>) -> Vec<T> {
    let mut joined = Vec::with_capacity(tables.iter().map(|table| table.height()).sum());
    for table in tables {
        match cells(table) {
            Some(cells) => joined.extend_from_slice(cells),
            None => joined.resize(joined.len() + table.height(), missing.clone()),
        }
    }
    joined
}

fn integers<'a>(table: &'a Table, name: &str) -> Option<&'a [i64]> {
    match table.column(name)? {
        Column::Integer(cells) => Some(cells),
        _ => None,
    }
}
