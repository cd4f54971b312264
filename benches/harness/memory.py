"""The peak memory of a fit, on Linux."""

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


def fit_alone(kind: Callable[[Any], Any], job: Any) -> Cost:
    """Run `kind(job).fit()` in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_cost, kind, job).result()


def _cost(kind: Callable[[Any], Any], job: Any) -> Cost:
    def status(field: str) -> float:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3

    forest = kind(job)
    # Memory that preparing the input freed must not be there to reuse, nor count as the peak.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = status("VmRSS"), perf_counter()
    forest.fit()
    return Cost(perf_counter() - start, status("VmHWM") - before)
