//! Lists that grow with the input. Where the system has no memory for one, the run fails with an
//! error, whereas a plain `Vec` would abort the process.

use std::hint::black_box;

use rayon::prelude::*;

use crate::{Error, Result};

/// A list of zeros, if there is memory for it.
pub fn try_zeros(length: usize) -> Result<Vec<f64>> {
    try_filled(0.0, length)
}

/// A list of one value, if there is memory for it.
pub fn try_filled<T: Clone + Send>(value: T, length: usize) -> Result<Vec<T>> {
    let mut list = try_with_capacity(length)?;
    // Touching fresh pages is the cost, which threads can share.
    list.par_extend(rayon::iter::repeat_n(value, length).with_min_len(1 << 16));
    Ok(list)
}

/// An empty list with room for this many, if there is memory for it.
pub fn try_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    grow(&mut list, capacity).map(|()| list)
}

/// Appends to a list, if there is memory for it.
pub fn try_extend<T: Copy>(list: &mut Vec<T>, more: &[T]) -> Result<()> {
    if more.len() > list.capacity() - list.len() {
        // Doubling could ask for much more than there is, when the list itself would fit.
        grow(list, more.len() + list.len() / 8)?;
    }
    list.extend_from_slice(more);
    Ok(())
}

/// Fails unless there is memory for this many, ahead of a library that would abort without it.
pub fn check_room<T>(length: usize) -> Result<()> {
    let lack = Error::OutOfMemory { bytes: length.saturating_mul(size_of::<T>()) };
    black_box(&mut Vec::<T>::new()).try_reserve_exact(length).map_err(|_| lack)
}

fn grow<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = more.saturating_mul(size_of::<T>());
    list.try_reserve_exact(more).map_err(|_| Error::OutOfMemory { bytes })
}
