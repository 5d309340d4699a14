//! The tables that rnadelta hands out.

use arrow_buffer::ScalarBuffer;
use serde::{Deserialize, Serialize};

use crate::Texts;
use crate::base::pick;

/// The cells of one column. Text and numbers are shared with the frames made from them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Column {
    /// Text, kept as given.
    Text(Texts),
    /// Real numbers. NaN marks a missing value, which every writer turns into a null.
    Number(#[serde(with = "as_list")] ScalarBuffer<f64>),
    /// Whole numbers.
    Integer(Vec<i64>),
    /// True or false.
    Flag(Vec<bool>),
}

macro_rules! column_from {
    ($($cells:ty => $variant:ident),*) => {$(
        impl From<$cells> for Column {
            fn from(cells: $cells) -> Self {
                Self::$variant(cells.into())
            }
        }
    )*};
}
column_from!(Texts => Text, Vec<f64> => Number, Vec<i64> => Integer, Vec<bool> => Flag);

impl From<Vec<String>> for Column {
    fn from(cells: Vec<String>) -> Self {
        Self::Text(cells.into_iter().collect())
    }
}

mod as_list {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(cells: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        cells.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(list: D) -> Result<ScalarBuffer<f64>, D::Error> {
        Vec::deserialize(list).map(Into::into)
    }
}

impl Column {
    /// The cells of these rows.
    pub(crate) fn pick(&self, rows: &[usize]) -> Self {
        match self {
            Self::Text(cells) => cells.pick(rows).into(),
            Self::Number(cells) => pick(cells, rows).into(),
            Self::Integer(cells) => pick(cells, rows).into(),
            Self::Flag(cells) => pick(cells, rows).into(),
        }
    }

    fn height(&self) -> usize {
        match self {
            Self::Text(cells) => cells.len(),
            Self::Number(cells) => cells.len(),
            Self::Integer(cells) => cells.len(),
            Self::Flag(cells) => cells.len(),
        }
    }
}

/// Named columns of one height.
///
/// ```
/// let table = rnadelta::Table::default().with("pvalue", vec![0.5, f64::NAN]);
/// assert_eq!(table.height(), 2);
/// assert_eq!(table.numbers("pvalue").unwrap()[0], 0.5);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<(String, Column)>,
}

impl<N: Into<String>, C: Into<Column>> FromIterator<(N, C)> for Table {
    fn from_iter<I: IntoIterator<Item = (N, C)>>(columns: I) -> Self {
        columns.into_iter().fold(Self::default(), |table, (name, column)| table.with(name, column))
    }
}

impl Table {
    /// A copy with these rows only, in this order.
    pub fn pick(&self, rows: &[usize]) -> Self {
        self.columns.iter().map(|(name, column)| (name, column.pick(rows))).collect()
    }

    /// Appends a column.
    pub fn push(&mut self, name: impl Into<String>, column: impl Into<Column>) {
        let column = column.into();
        assert!(self.columns.is_empty() || column.height() == self.height(), "ragged table");
        self.columns.push((name.into(), column));
    }

    /// Appends a column, for building a table in one expression.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, column: impl Into<Column>) -> Self {
        self.push(name, column);
        self
    }

    /// Appends a column of numbers for each name. Their `cells` come one column after another.
    #[must_use]
    pub(crate) fn with_numbers(self, names: &[String], cells: Vec<f64>) -> Self {
        let (height, cells) = (cells.len() / names.len().max(1), ScalarBuffer::from(cells));
        names.iter().enumerate().fold(self, |table, (index, name)| {
            table.with(name, Column::Number(cells.slice(index * height, height)))
        })
    }

    /// Replaces the column of this name, or else appends it.
    pub fn set(&mut self, name: &str, column: impl Into<Column>) {
        let place = self.columns.iter().position(|(own, _)| own == name);
        self.push(name, column);
        place.into_iter().for_each(|place| drop(self.columns.swap_remove(place)));
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.height())
    }

    /// The columns with their names, in order.
    pub fn columns(&self) -> &[(String, Column)] {
        &self.columns
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, column)| column)
    }

    /// The number column of this name.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.column(name)? {
            Column::Number(cells) => Some(cells),
            _ => None,
        }
    }

    /// The text column of this name.
    pub fn text(&self, name: &str) -> Option<&Texts> {
        match self.column(name)? {
            Column::Text(cells) => Some(cells),
            _ => None,
        }
    }

    /// The text columns with their names, in order.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &Texts)> + Clone {
        self.columns.iter().filter_map(|(name, column)| match column {
            Column::Text(cells) => Some((name.as_str(), cells)),
            _ => None,
        })
    }

    /// The true-or-false column of this name.
    pub fn flags(&self, name: &str) -> Option<&[bool]> {
        match self.column(name)? {
            Column::Flag(cells) => Some(cells),
            _ => None,
        }
    }
}
