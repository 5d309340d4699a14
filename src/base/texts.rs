//! A column of text.

use std::iter::repeat_n;
use std::ops::Index;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray, UInt32Array};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Text cells in Arrow's layout, so that ids pass from a frame to the result without a copy.
///
/// ```
/// let texts = rnadelta::Texts::from_iter(["a", "b"]).pick(&[1, 1, 0]);
/// assert_eq!(Vec::from_iter(texts.iter()), ["b", "b", "a"]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Texts(StringViewArray);

impl Texts {
    /// Wraps an array that has no nulls.
    pub(crate) fn new(array: StringViewArray) -> Self {
        debug_assert_eq!(array.null_count(), 0);
        Self(array)
    }

    /// One label in every row, with its text stored once.
    pub(crate) fn repeat(label: &str, rows: usize) -> Self {
        Self::from_iter([label]).take(repeat_n(0, rows))
    }

    /// The parts one after the other.
    pub fn concat(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let mut all = StringViewBuilder::with_capacity(parts.iter().map(Self::len).sum());
        parts.iter().for_each(|part| all.append_array(&part.0));
        Self(all.finish())
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Are there no cells?
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Are the cells equal? It takes no time where one is a clone of the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.0.views().ptr_eq(other.0.views()) || self.iter().eq(other.iter())
    }

    /// The cells in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|row| &self[row])
    }

    /// The cells of these rows, which share their text with the original.
    pub fn pick(&self, rows: &[usize]) -> Self {
        self.take(rows.iter().map(|&row| row as u32))
    }

    /// The same for rows that are not in a list.
    pub(crate) fn take(&self, rows: impl Iterator<Item = u32>) -> Self {
        let rows = UInt32Array::from(Vec::from_iter(rows));
        let taken = arrow_select::take::take(&self.0, &rows, None).expect("the rows exist");
        Self(taken.as_string_view().clone())
    }

    pub(crate) fn array(&self) -> &StringViewArray {
        &self.0
    }
}

impl Default for Texts {
    fn default() -> Self {
        Self(StringViewArray::new_null(0))
    }
}

impl Index<usize> for Texts {
    type Output = str;

    #[inline]
    fn index(&self, row: usize) -> &str {
        self.0.value(row)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        Self(StringViewArray::from_iter_values(cells))
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer).map(Self::from_iter)
    }
}
