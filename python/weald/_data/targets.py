"""Targets and weights: found by name or given as values, then checked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.arguments import Arguments
from weald._data.arguments import per_row as per_row
from weald._data.columns import as_column, is_number, plain_cells
from weald._data.labels import is_zoned, positions_among
from weald._data.labels import label_names as label_names
from weald._data.labels import read_labels as read_labels
from weald._data.tables import as_rows, collected, names_among
from weald._weald import Rows, Schema, Target


@dataclass(frozen=True)
class Observed:
    """What was observed on each row, and how much each row counts."""

    values: NDArray[Any]
    """Each row's number, or its position in `classes`."""
    classes: NDArray[Any] | None
    weights: NDArray[np.float64] | None
    native: Target

    def take(self, rows: NDArray[np.uint32]) -> Self:
        """The targets of some rows, with all the classes of the whole."""
        weights = None if self.weights is None else self.weights[rows]
        native = self.native.take(rows)
        return replace(self, values=self.values[rows], weights=weights, native=native)

    def grouped(self, groups: NDArray[np.intp] | None) -> Self:
        """The same targets, for a forest that is to draw these groups whole."""
        return self if groups is None else replace(self, native=self.native.grouped(groups))


def observe(
    values: NDArray[Any],
    classes: NDArray[Any] | None,
    weights: NDArray[np.float64] | None,
    names: list[str] | None = None,
) -> Observed:
    """Check targets and weights against each other."""
    if classes is None:
        target = Target.numbers(values)
    else:
        target = Target.classes(values.astype(np.uint32), names or label_names(classes))
    return Observed(
        values, classes, weights, target if weights is None else target.weighted(weights)
    )


def read_observed(given: Arguments, *, classify: bool) -> Observed:
    """Read `y`, and `sample_weight` if there is one."""
    y, weights = given.values("y"), given.values("sample_weight")
    values, classes = read_labels(y, "y") if classify else (read_numbers(y, "y"), None)
    if isinstance(weights, float):
        weights = np.full(len(values), weights)
    elif weights is not None:
        weights = read_numbers(weights, "sample_weight")
    return observe(values, classes, weights)


def labelled_rows(
    X: Any, y: Any, sample_weight: Any, schema: Schema, classes: NDArray[Any] | None
) -> tuple[Rows, Observed]:
    """Read a table and its targets as a model with this schema and these classes does."""
    X = collected(X, schema, names_among(y, sample_weight))
    given = Arguments(X, y=y, sample_weight=sample_weight)
    observed = read_observed(given, classify=classes is not None)
    rows = as_rows(X, schema, given.columns)
    expect_same_rows(rows.n_rows, observed.values, "y")
    if rows.n_rows == 0:
        raise ValueError("the table has 0 rows; errors can be measured only on at least one")
    return rows, observed if classes is None else recode(observed, classes)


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


def recode(observed: Observed, classes: NDArray[Any]) -> Observed:
    """Code labels as a model does. Labels that it has never met follow its own `classes`."""
    assert observed.classes is not None
    known = positions_among(observed.classes, classes)
    new = known < 0
    if new.all() and _family(observed.classes) != _family(classes):
        raise ValueError(
            f"y held labels such as {classes.tolist()[0]!r} in training but holds "
            f"{observed.classes.tolist()[0]!r} here; cast it to the type that it had"
        )
    positions = np.where(new, len(classes) + np.cumsum(new) - 1, known)
    # Named before they are joined, which may change their type: the crate matches them by name.
    names = label_names(classes) + label_names(observed.classes[new])
    if new.any():
        classes = np.concatenate([classes, observed.classes[new]])
    return observe(positions[observed.values], classes, observed.weights, names)


def probability_names(classes: NDArray[Any]) -> list[str]:
    """The name of each class's column, in a table of probabilities."""
    return [f"probability_{name}" for name in label_names(classes)]


def label_series(name: str, classes: NDArray[Any]) -> pl.Series:
    """The classes as a polars column of their own type."""
    series = pl.Series(name, plain_cells(name, classes))
    zone = getattr(classes[0].tzinfo, "key", None) if is_zoned(classes[0]) else None
    return series.cast(pl.Datetime("us", zone)) if zone else series


def _family(classes: NDArray[Any]) -> type:
    return next(
        (kind for kind in (str, np.number) if isinstance(classes[0], kind)), type(classes[0])
    )
