"""The table of each row's leading features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._base.model import Model
from weald._base.scored import rarest
from weald._data.labels import class_position, label_names
from weald._data.tables import as_table, column_names
from weald._data.targets import label_series
from weald._data.task import Task
from weald._tasks.multi_output import MultiOutput
from weald._weald import Schema


def explained_outputs(model: Model[Any], label: Any) -> list[tuple[int, int]]:
    """For each target, the range of outputs of which a row's greatest is explained."""
    task = model._task
    if not task.class_lists:
        if label is not None:
            raise ValueError(f"label={label!r:.80} is not valid: this model has no classes")
        return [(at, at + 1) for at in range(task.n_targets)]
    choices, start, frequencies = [], 0, model._constant
    for classes, own in zip(task.class_lists, _labels(task, label), strict=True):
        end = start + len(classes)
        if own is None and len(classes) != 2:
            choices.append((start, end))
        else:
            at = rarest(frequencies[start:end]) if own is None else class_position(own, classes)
            choices.append((start + at, start + at + 1))
        start = end
    return choices


def reasons_table(
    X: Any,
    schema: Schema,
    task: Task,
    reasons: tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float64]],
) -> pl.DataFrame:
    """A line for each row, target and rank, with the values as the collected `X` holds them."""
    outputs, features, contributions = reasons
    row, target, rank = np.indices(features.shape).reshape(3, -1)
    columns = {"row": pl.Series(row)}
    if isinstance(task, MultiOutput):
        columns["target"] = pl.Series(task.names).gather(target)
    if lists := task.class_lists:
        labels = [label_series("label", classes) for classes in lists]
        if any(own.dtype != labels[0].dtype for own in labels):
            labels = [pl.Series(label_names(classes)) for classes in lists]
        columns["label"] = pl.concat(labels).gather(outputs[row, target])
    return pl.DataFrame(
        columns
        | {
            "rank": rank + 1,
            "feature": pl.Series(schema.names).gather(features.ravel()),
            "value": _values(X, schema, row, features.ravel()),
            "contribution": contributions.ravel(),
        }
    )


def _labels(task: Task, label: Any) -> list[Any]:
    """The class that is asked for in each target, or None."""
    if not isinstance(task, MultiOutput) or not isinstance(label, Mapping):
        return [label] * task.n_targets
    if stray := [name for name in label if name not in task.names]:
        raise ValueError(f"label lists {stray[0]!r}, but the targets are {task.names!r:.200}")
    return [label.get(name) for name in task.names]


def _values(
    X: Any, schema: Schema, rows: NDArray[np.intp], features: NDArray[np.uint32]
) -> pl.Series:
    """Each row's cell of its feature, as text. Each column is read once."""
    table, names = as_table(X, schema), schema.names
    by_name = schema.named and column_names(X) is not None
    positions = {name: at for at, name in enumerate(table.names if by_name else names)}
    order = np.argsort(features, kind="stable")
    used, starts = np.unique(features[order], return_index=True)
    texts: list[str | None] = []
    for feature, lines in zip(used.tolist(), np.split(order, starts[1:]), strict=False):
        at = positions.get(names[feature])  # A feature that is never read may have no column.
        texts += (
            [None] * len(lines) if at is None else table.texts(at, rows[lines].astype(np.uintp))
        )
    return pl.Series(texts, dtype=pl.String).gather(np.argsort(order))
