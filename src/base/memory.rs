//! Lists that grow with the input. Where the system has no memory for one, the run fails with an
//! error, whereas a plain `Vec` would abort the process.

use std::hint::black_box;

use crate::{Error, Result};

/// A list of zeros, if there is memory for it. Fresh pages are zero already, so none is touched.
pub fn try_zeros(length: usize) -> Result<Vec<f64>> {
    bytemuck::try_zeroed_vec(length).map(on_huge_pages).map_err(|()| lack::<f64>(length))
}

/// An empty list with room for this many, if there is memory for it.
pub fn try_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    grow(&mut list, capacity).map(|()| on_huge_pages(list))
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
    grow(black_box(&mut Vec::<T>::new()), length)
}

fn grow<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve_exact(more).map_err(|_| lack::<T>(more))
}

fn lack<T>(length: usize) -> Error {
    Error::OutOfMemory { bytes: length.saturating_mul(size_of::<T>()) }
}

/// Filling a large list in pages of 4 kB takes Linux longer than the work on it takes us.
fn on_huge_pages<T>(list: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if let bytes @ 4_000_000.. = list.capacity() * size_of::<T>() {
        // SAFETY: this is only advice about the list's own pages, and changes none of their bytes.
        unsafe {
            let start = list.as_ptr().cast_mut().cast::<libc::c_void>();
            let offset = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_byte_sub(offset), bytes + offset, libc::MADV_HUGEPAGE);
        }
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_are_given_or_refused() {
        for length in [0, 1, 1 << 20] {
            assert_eq!(try_zeros(length).unwrap(), vec![0.0; length]);
        }
        for length in [usize::MAX, usize::MAX / 32] {
            assert!(matches!(try_zeros(length), Err(Error::OutOfMemory { .. })));
        }
    }
}
