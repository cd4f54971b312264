"""Which value of an argument belongs to which row of a Dask collection."""

from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.delayed import Delayed
from numpy.typing import NDArray

from weald._data.arguments import is_reordering, order_error


def can_align(values: Any, X: Any) -> bool:
    """Pairing by position is the last resort: two computations of a shuffle may differ in order."""
    if not (isinstance(values, dd.Series) and isinstance(X, dd.DataFrame)):
        return False
    return bool(
        (X.known_divisions and values.known_divisions) or are_co_aligned(X.expr, values.expr)
    )


def local_blocks(
    X: Any, partitions: list[Delayed], cells: NDArray[Any], index: pd.Index | None, role: str
) -> list[Delayed]:
    """Cut values that the client holds into a block for each partition.

    A block is an array that pairs by position, or a Series that pairs by label.
    """
    indexes = dask.compute(*(part.index for part in partitions))
    whole = indexes[0].append(list(indexes[1:]))
    if len(cells) != len(whole):
        raise ValueError(f"X has {len(whole)} rows, but {role} has {len(cells)}")
    is_frame = isinstance(X, dd.DataFrame)
    was_sorted = is_frame and _was_sorted_by_dask(X)
    if is_frame and index is not None and is_reordering(whole, index):
        # Labels that count the rows may be new ones, which only happen to be those of the values.
        if not index.is_unique or (whole.equals(pd.RangeIndex(len(whole))) and not was_sorted):
            raise order_error("X", role)
        series = pd.Series(cells, index, object if cells.dtype.kind in "OS" else None)
        return [dask.delayed(series.loc[own], traverse=False) for own in indexes]
    if was_sorted and not (index is not None and index.is_unique and index.equals(whole)):
        raise ValueError(
            f"from_pandas has sorted the rows of X by their index, and {role} has no such index to "
            f"follow them by; keep {role} as a column of X and pass that column's name, or use "
            "from_pandas(..., sort=False)"
        )
    ends = np.cumsum([len(own) for own in indexes[:-1]], dtype=np.intp)
    return [dask.delayed(block, traverse=False) for block in np.split(cells, ends)]


def expect_same_order(partitions: list[Delayed], others: list[Delayed], role: str) -> None:
    """Refuse two collections whose indexes have the same labels in different orders."""
    hashes = dask.delayed(_hash_index)
    own, other = map(_combine, dask.compute(*([*map(hashes, x)] for x in (partitions, others))))
    if own[0] == other[0] and own[1] != other[1]:
        raise ValueError(
            f"X and {role} have the same index labels in a different order, so it is unclear which "
            f"rows belong together; keep {role} as a column of X and pass that column's name"
        )


def _was_sorted_by_dask(X: dd.DataFrame) -> bool:
    sources = (step for step in X.expr.walk() if type(step).__name__ == "FromPandas")
    return any(
        source.operand("sort") and not source.operand("frame").index.is_monotonic_increasing
        for source in sources
    )


def _hash_index(part: Any) -> tuple[int, int, int]:
    """The number of labels, the sum of their hashes, and that sum weighted by position."""
    hashes = pd.util.hash_pandas_object(part.index).to_numpy()
    return len(hashes), int(hashes.sum()), int(hashes @ np.arange(len(hashes), dtype=np.uint64))


def _combine(parts: list[tuple[int, int, int]]) -> tuple[int, int]:
    """A hash of the labels in any order, and one of their order."""
    start = labels = order = 0
    for length, total, weighted in parts:
        start, labels, order = start + length, labels + total, order + weighted + start * total
    return labels % 2**64, order % 2**64
