"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from tqdm import tqdm

from weald._base.rules import FLAG, one_of, whole

Progress: TypeAlias = bool | Literal["auto"]
PROGRESS = FLAG | one_of("auto")
VERBOSE = whole(0) | FLAG

AUTO_DELAY_SECONDS = 2


@contextmanager
def progress_bar(
    progress: Progress, total: int | None, unit: str
) -> Iterator[Callable[[int], object] | None]:
    """Yield a function to call with the steps done so far, or None if no bar is to be shown."""
    auto = progress == "auto"
    if not (_is_watched() if auto else progress):
        yield None
        return

    with tqdm(total=total, unit=unit, delay=AUTO_DELAY_SECONDS * auto, leave=not auto) as bar:
        yield lambda done: bar.update(done - bar.n)
        bar.update((total or bar.n) - bar.n)


def with_verbose(progress: Progress, verbose: int) -> Progress:
    """scikit-learn's `verbose` shows the bar, unless `progress` has settled that."""
    return True if verbose and progress == "auto" else progress


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
