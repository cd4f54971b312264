//! Threads whose work can be watched and stopped.
//!
//! All parallel work runs on the current rayon pool. On a pool made by [`Workers`], long loops also
//! report progress and notice a request to stop, without any function having to pass a token along.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::{Error, Result};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Status {
    stop: AtomicBool,
    steps: AtomicUsize,
}

thread_local! {
    static STATUS: OnceCell<Arc<Status>> = const { OnceCell::new() };
}

/// A thread pool that runs one job at a time.
///
/// ```
/// use weald::job::Workers;
/// use weald::{Column, Dataset, Error, Forest, ForestSettings, Table, Target};
///
/// let x: Vec<f64> = (0..1000).map(f64::from).collect();
/// let dataset = Dataset::new(&Table::new([Column::numbers("x", &x[..])])?)?;
/// let settings = ForestSettings { n_trees: 20_000, ..ForestSettings::regression() };
/// let fit = || Forest::fit(&dataset, &Target::numbers(x)?, &settings);
///
/// let stopped = Workers::new(2)?.run(fit, |n_grown| n_grown < 10);
/// assert!(matches!(stopped, Err(Error::Interrupted)));
/// # Ok::<(), Error>(())
/// ```
pub struct Workers {
    pool: rayon::ThreadPool,
    status: Arc<Status>,
}

impl Workers {
    /// Starts `threads` threads.
    pub fn new(threads: usize) -> Result<Self> {
        let status = Arc::new(Status::default());
        let shared = Arc::clone(&status);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("weald-{index}"))
            .start_handler(move |_| STATUS.with(|cell| drop(cell.set(Arc::clone(&shared)))))
            .build()
            .map_err(|cause| Error::setting("threads", threads, cause))?;
        Ok(Self { pool, status })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `work` on the pool, while the calling thread calls `keep_going` every 50 ms with the
    /// number of trees grown so far. Once that returns false, the work ends with
    /// [`Error::Interrupted`].
    pub fn run<T: Send>(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send,
        mut keep_going: impl FnMut(usize) -> bool,
    ) -> Result<T> {
        let status = &self.status;
        status.stop.store(false, Relaxed);
        status.steps.store(0, Relaxed);
        let (sender, receiver) = mpsc::channel();
        let outcome = self.pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work())));
            loop {
                match receiver.recv_timeout(WATCH_INTERVAL) {
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        if !status.stop.load(Relaxed) && !keep_going(status.steps.load(Relaxed)) {
                            status.stop.store(true, Relaxed);
                        }
                    }
                    finished => break finished,
                }
            }
        });
        outcome.expect("only a panic drops the sender unused, and the scope passes that on")
    }
}

/// Fails if the job on this thread has been asked to stop. Cheap enough to call once per node.
#[inline]
pub(crate) fn checkpoint() -> Result<()> {
    let stop = STATUS.with(|cell| cell.get().is_some_and(|status| status.stop.load(Relaxed)));
    if stop { Err(Error::Interrupted) } else { Ok(()) }
}

/// Counts one grown tree.
pub(crate) fn advance() {
    STATUS.with(|cell| cell.get().map(|status| status.steps.fetch_add(1, Relaxed)));
}
