//! Work on several threads, with results that keep their order.
//!
//! Jobs reach rayon as trait objects. Generic ones would compile its scheduler anew for each caller.

use std::convert::Infallible;
use std::sync::Mutex;

use rayon::prelude::*;

/// So many genes make a part that outlasts the cost of handing it to a thread.
pub const PART: usize = 2048;
const UNPOISONED: &str = "nothing panics under this lock";

/// Runs two jobs side by side.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    fn run(first: Box<dyn FnOnce() + Send + '_>, second: Box<dyn FnOnce() + Send + '_>) {
        rayon::join(first, second);
    }
    let (mut a, mut b) = (None, None);
    run(Box::new(|| a = Some(first())), Box::new(|| b = Some(second())));
    a.zip(b).expect("both jobs have run")
}

/// Does a job on each item, and starts no more once one has failed. Each job should be sizeable.
pub fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    fn run(count: usize, job: &(dyn Fn(usize) -> bool + Sync)) {
        (0..count).into_par_iter().with_max_len(1).all(job);
    }
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    run(slots.len(), &|index| {
        let (item, outcome) = &mut *slots[index].lock().expect(UNPOISONED);
        *outcome = item.take().map(&job);
        matches!(outcome, Some(Ok(_)))
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().expect(UNPOISONED).1).collect()
}

/// The same for a job that cannot fail.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let Ok(results) = try_map(items, |item| Ok::<_, Infallible>(job(item)));
    results
}

/// The value at each index under `count`, where one value is little work.
pub fn tabulate<T: Clone + Default + Send>(
    count: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); count];
    map(values.chunks_mut(PART).zip((0..).step_by(PART)), |(cells, first)| {
        cells.iter_mut().zip(first..).for_each(|(cell, index)| *cell = value(index));
    });
    values
}

/// Calls `job` with the index and the cells of each row, where rows of `width` lie one after another.
pub fn for_rows(cells: &mut [f64], width: usize, job: impl Fn(usize, &mut [f64]) + Sync) {
    let rows = (8 * PART).div_ceil(width);
    map(cells.chunks_mut(rows * width).zip((0..).step_by(rows)), |(cells, first)| {
        cells.chunks_mut(width).zip(first..).for_each(|(row, index)| job(index, row));
    });
}

/// Cuts columns into parts of so many rows, so that threads can fill them. A part has a piece of each column.
pub fn row_parts<'a>(
    columns: impl IntoIterator<Item = &'a mut [f64]>,
    rows: usize,
) -> impl Iterator<Item = Vec<&'a mut [f64]>> {
    let mut columns = Vec::from_iter(columns.into_iter().map(|column| column.chunks_mut(rows)));
    std::iter::repeat_with(move || columns.iter_mut().filter_map(Iterator::next).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_error_ends_the_work() {
        assert_eq!(tabulate(3 * PART + 1, |index| index), Vec::from_iter(0..=3 * PART));
        assert_eq!(join(|| 1, || "two"), (1, "two"));
        assert_eq!(try_map(0..100, |item| if item == 40 { Err(item) } else { Ok(item) }), Err(40));
    }
}
