//! Running native work for Python: off the GIL, on a reused pool, and open to Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, process};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::Result;
use crate::data::Rows;
use crate::job::Workers;
use crate::tree::SMALLEST_BLOCK;

const MOST_IDLE_POOLS: usize = 8;

/// Pools that have no job, oldest first. It is locked only under the GIL, so never during a fork.
static IDLE: Mutex<Idle> = Mutex::new(Idle { process: 0, pools: Vec::new() });

struct Idle {
    process: u32,
    pools: Vec<Workers>,
}

fn idle(_: Python) -> MutexGuard<'static, Idle> {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if mem::replace(&mut idle.process, process::id()) != idle.process {
        // Threads do not survive a fork, and dropping their pool could wait on their locks.
        mem::forget(mem::take(&mut idle.pools));
    }
    idle
}

/// Runs `work` on `threads` threads, until it ends or a signal handler raises.
pub fn run<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    run_with_progress(py, threads, None, work)
}

/// Like [`run`], for a prediction. A few rows take less time than waking a pool would.
pub fn run_over_rows<T: Send>(
    py: Python,
    threads: usize,
    rows: &dyn Rows,
    work: impl FnOnce(&dyn Rows) -> Result<T> + Send,
) -> PyResult<T> {
    if rows.n_rows() <= SMALLEST_BLOCK {
        run_here(py, || work(rows))
    } else {
        run(py, threads, || work(rows))
    }
}

/// Like [`run`], and calls `progress` now and then with the number of trees grown.
pub fn run_with_progress<T: Send>(
    py: Python,
    threads: usize,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let reused = {
        let pools = &mut idle(py).pools;
        pools.iter().rposition(|pool| pool.threads() == threads).map(|at| pools.remove(at))
    };
    let mut workers = reused.map_or_else(|| Workers::new(threads), Ok)?;
    let mut raised = None;
    let keep_going = |steps: usize| {
        let poll = |py: Python| {
            py.check_signals()?;
            progress.map(|callback| callback.call1(py, (steps,))).transpose()
        };
        // A daemon thread may get here while the interpreter shuts down.
        raised = Python::try_attach(|py| poll(py).err()).flatten();
        raised.is_none()
    };
    let outcome = run_here(py, || workers.run(work, keep_going));
    let pools = &mut idle(py).pools;
    pools.push(workers);
    if pools.len() > MOST_IDLE_POOLS {
        pools.remove(0);
    }
    raised.map_or(outcome, Err)
}

/// Runs `work` on the calling thread, without the GIL. It must be brief and must not use rayon,
/// whose global pool neither heeds `n_jobs` nor survives a fork.
pub fn run_here<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => Ok(outcome?),
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let cause = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
            Err(PyRuntimeError::new_err(format!("a bug in weald, please report it: {cause}")))
        }
    }
}
