"""Targets and weights: found by name or given as values, then checked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments, TargetColumns
from weald._data.columns import as_column, is_number, plain_cells
from weald._data.labels import is_zoned, label_names, read_labels
from weald._data.tables import as_rows, collected, names_among
from weald._data.task import Task
from weald._weald import Rows, Schema, Target


@dataclass(frozen=True)
class Observed:
    """What was observed on each row, and how much each row counts."""

    task: Task
    values: NDArray[Any]
    """Each row's targets, in the task's coding."""
    weights: NDArray[np.float64] | None
    native: Target
    widths: list[int] | None = None
    """How many of each target's classes the model knows, if these rows are new to it."""

    @classmethod
    def of(cls, task: Task, values: NDArray[Any], weights: NDArray[np.float64] | None) -> Self:
        """Check targets and weights against each other."""
        return cls(task, values, None, task.native(values)).weighted(weights)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The task's classes."""
        return self.task.classes

    @property
    def fractions(self) -> NDArray[np.float64]:
        """Each row's fraction of the whole weight."""
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        relative: NDArray[np.float64] = weights / weights.max()  # Or their sum could overflow.
        return relative / float(relative.sum())

    def take(self, rows: NDArray[np.uint32]) -> Self:
        """The targets of some rows, with all the classes of the whole."""
        weights = None if self.weights is None else self.weights[rows]
        native = self.native.take(rows)
        return replace(self, values=self.values[rows], weights=weights, native=native)

    def weighted(self, weights: NDArray[np.float64] | None) -> Self:
        """The same targets, with these weights if there are any."""
        if weights is None:
            return self
        return replace(self, weights=weights, native=self.native.weighted(weights))

    def grouped(self, groups: NDArray[np.intp] | None) -> Self:
        """The same targets, for a forest that is to draw these groups whole."""
        return self if groups is None else replace(self, native=self.native.grouped(groups))


def read_observed(given: Arguments, task_type: type[Task]) -> Observed:
    """Read the `y` of a training table, and `sample_weight` if there is one."""
    task, values = task_type.read(given)
    return Observed.of(task, values, _read_weights(given, len(values)))


def read_known(given: Arguments, known: Task) -> Observed:
    """Read them as a model of this task does. Classes that it never met follow its own."""
    task, values = known.read_known(given)
    observed = Observed.of(task, values, _read_weights(given, len(values)))
    return replace(observed, widths=list(map(len, known.class_lists)) or None)


def labelled_table(X: Any, y: Any, schema: Schema, task: Task, *others: Any) -> tuple[Any, Any]:
    """Collect only the features and the columns that the arguments name. Gives `X` and `y`."""
    y = task.target_columns(y)
    names = names_among(*([*y, y.entry] if isinstance(y, TargetColumns) else [y]), *others)
    return collected(X, schema, names), y


def labelled_rows(
    X: Any, y: Any, sample_weight: Any, schema: Schema, task: Task
) -> tuple[Rows, Observed]:
    """Read a table and its targets as a model with this schema and this task does."""
    X, y = labelled_table(X, y, schema, task, sample_weight)
    given = Arguments(X, y=y, sample_weight=sample_weight)
    observed = read_known(given, task)
    rows = as_rows(X, schema, given.columns)
    expect_same_rows(rows.n_rows, observed.values, "y")
    if rows.n_rows == 0:
        raise ValueError("the table has 0 rows; errors can be measured only on at least one")
    return rows, observed


def read_weights(given: Arguments, n_rows: int) -> NDArray[np.float64] | None:
    """Read and check `sample_weight`, if there is one, for rows that have no targets."""
    if (weights := _read_weights(given, n_rows)) is None or not n_rows:
        return None
    expect_same_rows(n_rows, weights, "sample_weight")
    Target.numbers(np.zeros(n_rows)).weighted(weights)  # The crate refuses what cannot be weights.
    return weights


def read_groups(given: Arguments, n_rows: int) -> NDArray[np.intp] | None:
    """Number the `groups`, if there are any."""
    if (groups := given.values("groups")) is None:
        return None
    numbers, _ = read_labels(groups, "groups")
    expect_same_rows(n_rows, numbers, "groups")
    return numbers


def expect_same_rows(n_rows: int, values: NDArray[Any], role: str) -> None:
    """Refuse values that are not one for each row."""
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {role} has {len(values)}")


def read_numbers(values: Any, role: str) -> NDArray[np.float64]:
    """Read plain numbers, with NaN for the missing ones."""
    column = as_column(role, values)
    if labels := column.labels:
        example = next((label for label in labels if not is_number(label)), labels[0])
        remedy = "cast it to a numeric type" + (", or use a classifier" if role == "y" else "")
        raise ValueError(f"{role} must be numbers but holds text (such as '{example}'); {remedy}")
    if column.is_temporal:
        raise ValueError(f"{role} holds dates or times; turn it into numbers, in a unit you choose")
    return column.cells()


def probability_names(classes: NDArray[Any]) -> list[str]:
    """The name of each class's column, in a table of probabilities."""
    return [f"probability_{name}" for name in label_names(classes)]


def label_series(name: str, classes: NDArray[Any]) -> pl.Series:
    """The classes as a polars column of their own type."""
    series = pl.Series(name, plain_cells(name, classes))
    zone = getattr(classes[0].tzinfo, "key", None) if is_zoned(classes[0]) else None
    return series.cast(pl.Datetime("us", zone)) if zone else series


def _read_weights(given: Arguments, n_rows: int) -> NDArray[np.float64] | None:
    weights = given.values("sample_weight")
    if isinstance(weights, float):
        return np.full(n_rows, weights)
    return None if weights is None else read_numbers(weights, "sample_weight")
