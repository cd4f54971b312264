"""A Dask collection with its targets, as partitions that hold every argument as a column."""

import math
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.delayed import Delayed

from weald._data.tables import find_column, is_column_name
from weald.dask._share import Arguments


def as_partitions(given: Arguments) -> tuple[dd.DataFrame, list[Delayed], Arguments]:
    """Give `X` as a frame, its partitions with all arguments added, and their columns' names."""
    X, names, arrays = _as_frame(given.X), {}, {}
    for role in ("y", "sample_weight", "groups"):
        values = getattr(given, role)
        if is_column_name(values):
            find_column(given.X._meta, values, role)
        elif values is not None:
            names[role] = f"<{role}>"
            if isinstance(values, dd.DataFrame) and len(values.columns) == 1:
                values = values[values.columns[0]]
            if _dask_can_align(values, given.X):
                X = X.assign(**{names[role]: values})
            else:
                arrays[role] = _as_array(values)
    partitions = X.to_delayed()
    lengths = dask.compute(*map(dask.delayed(len), partitions)) if arrays else ()
    for role, array in arrays.items():
        if array.shape != (sum(lengths),):
            raise ValueError(f"X has {sum(lengths)} rows, but {role} has shape {array.shape}")
        blocks = zip(partitions, array.rechunk((lengths,)).to_delayed(), strict=True)
        partitions = [dask.delayed(_attach)(part, names[role], block) for part, block in blocks]
    return X, partitions, replace(given, X=None, **names)


def _as_frame(X: dd.DataFrame | da.Array) -> dd.DataFrame:
    if isinstance(X, dd.DataFrame):
        return X
    if X.ndim != 2:
        raise ValueError(f"X has shape {X.shape}, but must be rows by columns")
    return dd.from_dask_array(X, columns=[f"x{at}" for at in range(X.shape[1])])


def _dask_can_align(values: Any, X: Any) -> bool:
    """Pairing by position is the last resort: two computations of a shuffle may differ in order."""
    if not (isinstance(values, dd.Series) and isinstance(X, dd.DataFrame)):
        return False
    return bool(
        (X.known_divisions and values.known_divisions) or are_co_aligned(X.expr, values.expr)
    )


def _as_array(values: Any) -> da.Array:
    if isinstance(values, dd.Series | dd.DataFrame):
        return values.to_dask_array(lengths=True)
    if not isinstance(values, da.Array):
        return da.from_array(np.asarray(values), chunks=-1)
    return values.copy().compute_chunk_sizes() if math.isnan(values.size) else values


def _attach(part: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    return part.assign(**{name: values})
