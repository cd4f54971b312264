"""A Dask collection with its targets, as partitions that hold every argument as a column."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from weald._data.arguments import Arguments, ColumnNames, is_column
from weald._data.labels import read_labels
from weald._data.tables import find_column, is_column_name
from weald._data.targets import read_numbers
from weald._data.task import Task
from weald.dask._pairing import can_align, expect_same_order, local_blocks
from weald.dask._shard import Call


class Partitioned(NamedTuple):
    """The arguments of a fit, joined row by row."""

    frame: dd.DataFrame
    partitions: list[Delayed]
    roles: Call
    """The name of each argument's column in the partitions."""
    task: Task | None
    """The task, if `y` was read on the client."""


def as_partitions(given: Call, task_type: type[Task]) -> Partitioned:
    """Add each argument to the partitions of `X`, unless it is a column of theirs already."""
    X, roles, task = _as_frame(given.X), {}, None
    apart = {}
    for role, argument in vars(given).items():
        if role == "X" or argument is None:
            continue
        if isinstance(argument, ColumnNames) or is_column_name(argument):
            for name in argument if isinstance(argument, ColumnNames) else [argument]:
                find_column(given.X._meta, name, role)
        else:
            apart[role] = _as_series(argument)
    local = Arguments(None, **{r: x for r, x in apart.items() if not dask.is_dask_collection(x)})
    aligned = {role: x for role, x in apart.items() if can_align(x, given.X)}
    partitions = X.assign(**{f"<{role}>": x for role, x in aligned.items()}).to_delayed()
    for role, argument in apart.items():
        roles[role] = f"<{role}>"
        if role in aligned:
            continue
        if dask.is_dask_collection(argument):
            blocks = _distributed_blocks(given.X, partitions, argument, role)
        elif isinstance(values := local.values(role), float):
            blocks = [values] * len(partitions)
        else:
            if role == "y":
                task, coded = task_type.read(local)
                cells = task.decode(coded)
            elif role == "groups":
                codes, labels = read_labels(values, role)
                cells = labels[codes]
            else:
                cells = read_numbers(values, role)
            blocks = local_blocks(given.X, partitions, cells, _index_of(values), role)
        pairs = zip(partitions, blocks, strict=True)
        partitions = [dask.delayed(_attach)(part, roles[role], block) for part, block in pairs]
    for role, argument in apart.items():
        name = argument.name if isinstance(argument, dd.Series) else local.name(role)
        if name is not None and _is_column(given.X, partitions, str(name), roles[role]):
            partitions = [dask.delayed(_drop)(part, roles[role]) for part in partitions]
            roles[role] = str(name)
    return Partitioned(X, partitions, replace(given, X=None, **roles), task)


def _as_frame(X: dd.DataFrame | da.Array) -> dd.DataFrame:
    if isinstance(X, dd.DataFrame):
        return X
    if X.ndim != 2:
        raise ValueError(f"X has shape {X.shape}, but must be rows by columns")
    return dd.from_dask_array(X, columns=[f"x{at}" for at in range(X.shape[1])])


def _as_series(values: Any) -> Any:
    if isinstance(values, dd.DataFrame) and len(values.columns) == 1:
        return values[values.columns[0]]
    return values[:, 0] if isinstance(values, da.Array) and values.shape[1:] == (1,) else values


def _index_of(values: Any) -> pd.Index | None:
    return values.index if isinstance(values, pd.Series) else None


def _distributed_blocks(X: Any, partitions: list[Delayed], values: Any, role: str) -> list[Any]:
    """Cut a Dask collection where the partitions end."""
    if isinstance(values, dd.Series | dd.DataFrame):
        if isinstance(X, dd.DataFrame):
            expect_same_order(partitions, values.to_delayed(), role)
        values = values.to_dask_array(lengths=True)
    elif math.isnan(values.size):
        values = values.copy().compute_chunk_sizes()
    lengths = dask.compute(*map(dask.delayed(len), partitions))
    if values.shape != (sum(lengths),):
        raise ValueError(f"X has {sum(lengths)} rows, but {role} has shape {values.shape}")
    return list(values.rechunk((lengths,)).to_delayed())


def _is_column(X: Any, partitions: list[Delayed], name: str, attached: str) -> bool:
    if not isinstance(X, dd.DataFrame) or len(X.columns) == 1 or name not in map(str, X.columns):
        return False
    equal = dask.delayed(_equals_attached)
    return all(dask.compute(*(equal(part, name, attached) for part in partitions)))


def _equals_attached(part: pd.DataFrame, name: str, attached: str) -> bool:
    return len(part) == 0 or is_column(part, name, part[attached])


def _attach(part: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    if isinstance(values, pd.Series):
        values = values.loc[part.index].to_numpy()
    # Without its own dtype, pandas would guess one for objects, partition by partition.
    dtype = object if isinstance(values, np.ndarray) and values.dtype.kind in "OS" else None
    return part.assign(**{name: pd.Series(values, part.index, dtype)})


def _drop(part: pd.DataFrame, name: str) -> pd.DataFrame:
    return part.drop(columns=name)
