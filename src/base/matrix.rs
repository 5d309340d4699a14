//! A dense matrix with one row for each gene.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::{memory, parallel};

/// Columns are turned to rows in tiles of this many rows and columns, which stay in the fastest cache.
const TILE: [usize; 2] = [32, 512];

/// Values in row-major order, so that one gene's samples lie side by side.
///
/// ```
/// let matrix = rnadelta::Matrix::new(2, vec![1.0, 2.0, 3.0, 4.0]);
/// assert_eq!(matrix.row(1), [3.0, 4.0]);
/// assert_eq!(matrix.column_sums(), [4.0, 6.0]);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    width: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// Cuts `values` into rows of `width`, which must be positive and divide their number.
    pub fn new(width: usize, values: Vec<f64>) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "ragged matrix");
        Self { width, values }
    }

    /// Fills each row in parallel; `fill` gets the row's index and its zeroed cells.
    pub fn from_rows(height: usize, width: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        Self::new(width, vec![0.0; height * width]).filled(fill)
    }

    /// The same for a matrix as large as the counts, for which there may be no memory.
    pub fn try_from_rows(
        height: usize,
        width: usize,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        Ok(Self::try_zeros(height, width)?.filled(fill))
    }

    /// Sets columns of one height side by side, if there is memory for it.
    pub fn try_from_columns(columns: &[impl AsRef<[f64]> + Sync]) -> Result<Self> {
        let mut matrix = Self::try_zeros(columns[0].as_ref().len(), columns.len())?;
        let fill = |band, cells: &mut [f64]| fill_from_columns(cells, columns, band * TILE[0]);
        parallel::for_rows(&mut matrix.values, TILE[0] * columns.len(), fill);
        Ok(matrix)
    }

    /// A matrix of zeros, if there is memory for it.
    pub fn try_zeros(height: usize, width: usize) -> Result<Self> {
        Ok(Self::new(width, memory::try_zeros(height.saturating_mul(width))?))
    }

    /// A copy, if there is memory for it.
    pub fn try_clone(&self) -> Result<Self> {
        Self::try_from_rows(self.height(), self.width, |index, cells| {
            cells.copy_from_slice(self.row(index))
        })
    }

    fn filled(mut self, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        parallel::for_rows(&mut self.values, self.width, fill);
        self
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    /// The rows in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// Every cell, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Every cell, row after row, to change in place.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Gives up the cells, row after row.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// A copy of one column.
    pub fn column(&self, index: usize) -> Vec<f64> {
        self.rows().map(|row| row[index]).collect()
    }

    /// Every cell, column after column, if there is memory for it.
    pub fn try_columns(&self) -> Result<Vec<f64>> {
        /// So many rows stay in the cache while each column is taken from them.
        const ROWS: usize = 256;
        let mut cells = memory::try_zeros(self.values.len())?;
        let pieces = parallel::row_parts(cells.chunks_mut(self.height().max(1)), ROWS);
        parallel::map(self.values.chunks(ROWS * self.width).zip(pieces), |(rows, pieces)| {
            for (column, piece) in pieces.into_iter().enumerate() {
                let cells = piece.iter_mut().zip(rows.chunks_exact(self.width));
                cells.for_each(|(cell, row)| *cell = row[column]);
            }
        });
        Ok(cells)
    }

    /// Calls `job` in parallel with each column's index and its values in `rows`.
    pub fn map_columns<T: Send>(
        &self,
        rows: &[usize],
        job: impl Fn(usize, Vec<f64>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // Neighbouring columns share cache lines, so a band of them is gathered in one pass.
        let band = self.width.div_ceil(rayon::current_num_threads()).min(8);
        let gather = |first: usize| {
            let mut columns: Vec<_> = (first..self.width.min(first + band))
                .map(|_| Vec::with_capacity(rows.len()))
                .collect();
            for part in rows.chunks(256) {
                for (offset, column) in columns.iter_mut().enumerate() {
                    column.extend(
                        part.iter().map(|row| self.values[row * self.width + first + offset]),
                    );
                }
            }
            (first..).zip(columns)
        };
        let jobs = |first| {
            Result::<Vec<T>>::from_iter(gather(first).map(|(index, column)| job(index, column)))
        };
        Ok(parallel::try_map((0..self.width).step_by(band), jobs)?.into_iter().flatten().collect())
    }

    /// The total of each column.
    pub fn column_sums(&self) -> Vec<f64> {
        self.sum_rows(self.height(), self.width, |index| index)
    }

    /// The totals of the first `width` columns over `count` rows, which `row` names.
    pub fn sum_rows(
        &self,
        count: usize,
        width: usize,
        row: impl Fn(usize) -> usize + Sync,
    ) -> Vec<f64> {
        const PART: usize = 4096;
        let part = |first: usize| {
            add_up(width, (first..count.min(first + PART)).map(|index| self.row(row(index))))
        };
        add_up(width, parallel::map((0..count).step_by(PART), part))
    }

    /// Drops all rows but these, which are in rising order.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        let mut kept = 0;
        for run in rows.chunk_by(|row, next| row + 1 == *next) {
            let (start, length) = (run[0] * self.width, run.len() * self.width);
            self.values.copy_within(start..start + length, kept);
            kept += length;
        }
        self.values.truncate(kept);
    }

    /// A copy with these columns only, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        Self::from_rows(self.height(), columns.len(), self.picker(columns))
    }

    /// The same, if there is memory for it.
    pub fn try_select_columns(&self, columns: &[usize]) -> Result<Self> {
        Self::try_from_rows(self.height(), columns.len(), self.picker(columns))
    }

    /// A copy of these rows and columns.
    pub fn try_select(&self, rows: &[usize], columns: &[usize]) -> Result<Self> {
        let pick = self.picker(columns);
        Self::try_from_rows(rows.len(), columns.len(), |index, cells| pick(rows[index], cells))
    }

    fn picker(&self, columns: &[usize]) -> impl Fn(usize, &mut [f64]) + Sync {
        move |index, cells| {
            let row = self.row(index);
            cells.iter_mut().zip(columns).for_each(|(cell, &column)| *cell = row[column]);
        }
    }
}

/// Fills `cells` row after row with what these columns hold from the row `first` on.
pub(crate) fn fill_from_columns(cells: &mut [f64], columns: &[impl AsRef<[f64]>], first: usize) {
    for (tile, part) in columns.chunks(TILE[1]).enumerate() {
        for (row, cells) in (first..).zip(cells.chunks_exact_mut(columns.len())) {
            let cells = cells[tile * TILE[1]..].iter_mut().zip(part);
            cells.for_each(|(cell, column)| *cell = column.as_ref()[row]);
        }
    }
}

/// Adds rows of one width, cell by cell.
pub(crate) fn add_up<R: AsRef<[f64]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    for row in rows {
        sums.iter_mut().zip(row.as_ref()).for_each(|(sum, value)| *sum += value);
    }
    sums
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_of_any_shape_become_rows_and_back() {
        for (height, width) in [(0, 1), (1, 1100), (70, 3), (300, 513)] {
            let column = |at| Vec::from_iter((0..height).map(|row| f64::from(row * width + at)));
            let columns = Vec::from_iter((0..width).map(column));
            let matrix = super::Matrix::try_from_columns(&columns).unwrap();
            assert_eq!(matrix.values(), Vec::from_iter((0..height * width).map(f64::from)));
            assert_eq!(matrix.try_columns().unwrap(), columns.concat());
        }
    }
}
