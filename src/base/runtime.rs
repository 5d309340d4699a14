//! Runs a job on its own thread pool, with a way to follow it and to stop it.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::error::message;
use crate::base::error::misuse;
use crate::base::{allocator, group, pick};
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(40);
const MOST_THREADS: usize = 1024;
/// A screen may have something to say of each of a thousand comparisons.
const MOST_WARNINGS: usize = 30;

/// Where a job reports how far it is and what needs attention, and learns that it should stop.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: Arc<AtomicBool>,
    warnings: Mutex<Vec<String>>,
}

impl Progress {
    /// Begins a stage of `total` steps.
    pub fn stage(&self, name: &'static str, total: usize) {
        *self.stage.lock().expect("nothing panics under this lock") = name;
        self.total.store(total as u64, Relaxed);
        self.done.store(0, Relaxed);
    }

    /// Counts finished steps, and fails once the user has interrupted the job or memory has run out.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps as u64, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { allocator::check() }
    }

    /// For one of many parts that run at once: it moves no bar and warns nobody, but stops with the whole.
    pub fn silent(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), ..Self::default() }
    }

    /// Passes warnings on to the front end, which shows them once the job has succeeded.
    pub fn warn(&self, sentences: &[String]) {
        self.warnings.lock().expect("nothing panics under this lock").extend_from_slice(sentences);
    }

    /// The job's warnings so far, each once.
    pub fn warnings(&self) -> Vec<String> {
        let all = self.warnings.lock().expect("nothing panics under this lock");
        let mut distinct = pick(&all, &group(all.iter()).0);
        if let more @ 1.. = distinct.len().saturating_sub(MOST_WARNINGS) {
            distinct.truncate(MOST_WARNINGS);
            distinct.push(format!("There are {more} more warnings, which the summary lists."));
        }
        distinct
    }

    /// The present stage, with its finished steps and all its steps.
    pub fn position(&self) -> (&'static str, u64, u64) {
        let stage = *self.stage.lock().expect("nothing panics under this lock");
        (stage, self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

/// Runs `job` on `threads` threads (all cores by default) while this thread polls `watch`.
///
/// `watch` may show the progress, and returns true to stop the job.
///
/// Each call has its own pool, because rayon's global pool hangs after `fork`.
///
/// ```
/// let threads = rnadelta::base::runtime::run(Some(3), |_| false, |_| Ok(rayon::current_num_threads()));
/// assert_eq!(threads.unwrap(), 3);
/// ```
pub fn run<T: Send>(
    threads: Option<usize>,
    mut watch: impl FnMut(&Progress) -> bool,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    let threads = match threads {
        None => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
        Some(threads @ 1..=MOST_THREADS) => threads,
        Some(threads) => {
            misuse!([THREADS], "{THREADS} must be between 1 and {MOST_THREADS}, not {threads}")
        }
    };
    allocator::prepare()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| {
        Error::Usage(message!(
            [THREADS],
            "cannot start {threads} threads ({error}); lower {THREADS}"
        ))
    })?;
    let progress = &Progress::default();
    pool.in_place_scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move |_| drop(sender.send(job(progress))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(outcome) => return progress.advance(0).and(outcome),
                // The job panicked, and the scope raises that panic when it ends.
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if watch(progress) {
                progress.cancelled.store(true, Relaxed);
            }
        }
    })
}
