"""Time contenders side by side."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

# Brief work is repeated for this many seconds, to outlast the cold caches and the spinning
# threads that the previous contender leaves behind.
_SHORTEST_TURN = 0.1


@dataclass(frozen=True)
class Timed:
    """The duration of work that timed itself, as work in another process must."""

    seconds: float


def race(contenders: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    """Return each contender's best time in seconds.

    The contenders take turns, so that a busy spell of the machine falls on them all. Noise and
    warming up only ever add time, which is why the best run is the one that counts.
    """
    rounds = [{name: _turn(run) for name, run in contenders.items()} for _ in range(repeats)]
    return {name: min(times[name] for times in rounds) for name in contenders}


def _turn(run: Callable[[], Any]) -> float:
    # Otherwise one contender pays for collecting another's garbage.
    gc.collect()
    end = perf_counter() + _SHORTEST_TURN
    best = _seconds(run)
    while perf_counter() < end:
        best = min(best, _seconds(run))
    return best


def _seconds(run: Callable[[], Any]) -> float:
    start = perf_counter()
    result = run()
    elapsed = perf_counter() - start
    return result.seconds if isinstance(result, Timed) else elapsed
