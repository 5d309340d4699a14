//! The results of a batch as one long table.

use super::Batch;
use crate::base::parallel;
use crate::{Column, Table, Texts};

impl Batch {
    /// The keys, then the columns of every result, one result after the other.
    pub fn table(&self) -> Table {
        self.stack(&Vec::from_iter(self.results.iter().map(|(_, result)| &result.table)))
    }

    /// The same for any one table of each result.
    pub fn stack(&self, tables: &[&Table]) -> Table {
        let labels = self.results.iter().map(|(labels, _)| &labels[..]);
        Self::stacked(&self.keys, &Vec::from_iter(labels.zip(tables.iter().copied())))
    }

    /// The `keys`, then the columns of tables that each have a label for every key.
    pub(crate) fn stacked(keys: &[String], tables: &[(&[String], &Table)]) -> Table {
        let columns = columns(&Vec::from_iter(tables.iter().map(|(_, table)| *table)));
        let mut stacked = Table::default();
        for (key, name) in keys.iter().enumerate() {
            // A key such as `status` gives way to the results' own column.
            let mut name = name.clone();
            while columns.iter().any(|(own, _)| **own == name) || stacked.column(&name).is_some() {
                name += "_input";
            }
            let labels = tables.iter().map(|(own, table)| Texts::repeat(&own[key], table.height()));
            stacked.push(name, Texts::concat(&Vec::from_iter(labels)));
        }
        columns.into_iter().fold(stacked, |table, (name, column)| table.with(name, column))
    }
}

/// Each column that any of the tables has, one table after the other. A joint test has some that others lack.
pub(super) fn columns<'a>(tables: &[&'a Table]) -> Vec<(&'a String, Column)> {
    let all = Vec::from_iter(tables.iter().flat_map(|table| table.columns()));
    let (firsts, _) = crate::base::group(all.iter().map(|(name, _)| name));
    parallel::map(firsts, |first| (&all[first].0, concat(tables, all[first])))
}

/// The column of this name and kind from each table, with missing values where one lacks it.
fn concat(tables: &[&Table], (name, like): &(String, Column)) -> Column {
    match like {
        Column::Text(_) => {
            let own = |table: &&Table| {
                table.text(name).cloned().unwrap_or_else(|| Texts::repeat("", table.height()))
            };
            Texts::concat(&Vec::from_iter(tables.iter().map(own))).into()
        }
        Column::Flag(_) => join(tables, false, |table| table.flags(name)).into(),
        Column::Integer(_) if tables.iter().all(|table| integers(table, name).is_some()) => {
            join(tables, 0, |table| integers(table, name)).into()
        }
        _ => join(tables, f64::NAN, |table| table.numbers(name)).into(),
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
