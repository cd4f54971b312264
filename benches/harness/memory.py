"""The memory that a call takes, on Linux."""

import ctypes
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple


class Cost(NamedTuple):
    """A fit's time, and its peak memory above what its input takes."""

    seconds: float
    megabytes: float


class Use(NamedTuple):
    """A call's time, and the megabytes that it added: at their peak, and for good."""

    seconds: float
    peak: float
    kept: float


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def use(call: Callable[[], Any]) -> tuple[Any, Use]:
    """Make a call, and return its result and what it used."""
    # Memory that was freed earlier must not be there to reuse, nor count as the peak.
    before = _in_use()
    Path("/proc/self/clear_refs").write_text("5")
    start = perf_counter()
    result = call()
    seconds, peak = perf_counter() - start, _status("VmHWM")
    return result, Use(seconds, peak - before, _in_use() - before)


def fit_alone(kind: Callable[[Any], Any], job: Any) -> Cost:
    """Run `kind(job).fit()` in a process of its own."""
    return alone(_cost, kind, job)


def _cost(kind: Callable[[Any], Any], job: Any) -> Cost:
    used = use(kind(job).fit)[1]
    return Cost(used.seconds, used.peak)


def _in_use() -> float:
    ctypes.CDLL(None).malloc_trim(0)
    return _status("VmRSS")


def _status(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6
