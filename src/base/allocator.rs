//! Turns a lack of memory for small allocations, which would abort the process, into an error.
//!
//! A job starts with a reserve that is never touched. When an allocation fails, the reserve is given
//! up for it, and the job stops at its next step. Large lists fail by themselves, as in `memory`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

use crate::{Error, Result};

/// Enough for the work in flight, and so large that glibc returns it to the system when it is freed.
const RESERVE: Layout = Layout::new::<[u8; 40 << 20]>();
const LARGEST_RESCUED: usize = 8 << 20;

static HELD: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// The system's allocator with a reserve, for a front end to make its `#[global_allocator]`.
#[derive(Debug)]
pub struct Allocator;

/// Holds the reserve for a job that is about to start its threads.
pub(super) fn prepare() -> Result<()> {
    // SAFETY: these calls take no memory but the limit that they fill, and the layout is not empty.
    unsafe {
        // glibc sets 64 MB of addresses aside for each thread, and takes a page for each string if it cannot.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur < 2 << 30 {
                libc::mallopt(libc::M_ARENA_MAX, 1);
            }
        }
        if HELD.load(SeqCst).is_null() {
            let reserve = System.alloc(RESERVE);
            IS_SHORT.store(reserve.is_null(), SeqCst);
            release(HELD.swap(reserve, SeqCst));
        }
    }
    check()
}

/// Fails once the reserve has been given up.
pub(super) fn check() -> Result<()> {
    if IS_SHORT.load(SeqCst) { Err(Error::OutOfMemory { bytes: RESERVE.size() }) } else { Ok(()) }
}

/// Frees a reserve that was just taken out of [`HELD`].
fn release(reserve: *mut u8) {
    if !reserve.is_null() {
        // SAFETY: it came from `System` with this layout, and the swap gave it to one caller only.
        unsafe { System.dealloc(reserve, RESERVE) };
    }
}

#[inline]
fn rescued(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    static RELEASING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let first = attempt();
    if !first.is_null() || size > LARGEST_RESCUED {
        return first;
    }
    // Another thread that fails meanwhile must wait until the reserve is free.
    let _turn = RELEASING.lock();
    IS_SHORT.store(true, SeqCst);
    release(HELD.swap(null_mut(), SeqCst));
    attempt()
}

// SAFETY: every call goes to `System` as it came. One that failed changed nothing, and can be repeated.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        rescued(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        rescued(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        rescued(size, || unsafe { System.realloc(start, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}
