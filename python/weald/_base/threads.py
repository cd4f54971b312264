"""How many threads `n_jobs` stands for."""

from collections.abc import Callable
from functools import cache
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
    return min([cores, *(limit() for limit in limits)])


@cache
def _limits() -> tuple[int, list[Callable[[], int]]]:
    # joblib's workers, threadpool_limits and OMP_NUM_THREADS all set the limit of the OpenMP
    # runtime that scikit-learn has loaded, so reading that one honours them all.
    runtimes = ThreadpoolController().select(user_api="openmp").lib_controllers
    return joblib.cpu_count(), [runtime.get_num_threads for runtime in runtimes]
