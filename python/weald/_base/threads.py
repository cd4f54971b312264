"""How many threads `n_jobs` stands for."""

import multiprocessing
import threading
from collections.abc import Callable
from functools import cache
from multiprocessing.dummy import DummyProcess
from numbers import Integral

import joblib
from threadpoolctl import ThreadpoolController

# More would only exhaust the system, and no result depends on the count.
MOST_THREADS = 1024


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None or -1 is every core that may be used, -2 all but one, and so on."""
    if n_jobs is None:
        return _available()
    if not isinstance(n_jobs, int | Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs={n_jobs!r} is not valid: give a count, or None for every core")
    return min(int(n_jobs), MOST_THREADS) if n_jobs > 0 else max(1, _available() + 1 + int(n_jobs))


def _available() -> int:
    cores, limits = _limits()
    return max(1, min([cores, *(limit() for limit in limits)]) // _n_joblib_workers())


def _n_joblib_workers() -> int:
    """Among how many workers this one must share the cores, where joblib sets it no limit.

    That is so in its "threading" and "multiprocessing" backends. A process of the latter cannot
    count the others, and so assumes that they fill the machine.
    """
    in_thread_pool = isinstance(threading.current_thread(), DummyProcess)
    in_process_pool = multiprocessing.current_process().daemon
    if not (in_thread_pool or in_process_pool):
        return 1
    backend, _ = joblib.parallel.get_active_backend()
    if not backend.nesting_level:
        return 1
    if in_process_pool:
        return MOST_THREADS
    return sum(isinstance(thread, DummyProcess) for thread in threading.enumerate())


@cache
def _limits() -> tuple[int, list[Callable[[], int]]]:
    # loky's workers, threadpool_limits and OMP_NUM_THREADS all set the limit of the OpenMP
    # runtime that scikit-learn has loaded, so reading that one honours them all.
    runtimes = ThreadpoolController().select(user_api="openmp").lib_controllers
    return joblib.cpu_count(), [runtime.get_num_threads for runtime in runtimes]
