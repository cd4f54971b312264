"""Targets and weights: found by name or given as values, then checked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.columns import as_array, as_column, is_instance, is_number, plain_cells
from weald._data.tables import as_rows, column_names, find_column, is_column_name, names_among
from weald._warnings import DataConversionWarning, warn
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


def read_observed(X: Any, y: Any, sample_weight: Any, *, classify: bool) -> Observed:
    """Read `y` and `sample_weight`, either of which may name a column of the collected `X`."""
    y = per_row(X, y, "y")
    values, classes = read_labels(y, "y") if classify else (read_numbers(y, "y"), None)
    weights = None
    if isinstance(sample_weight, float):
        weights = np.full(len(values), sample_weight)
    elif sample_weight is not None:
        weights = read_numbers(per_row(X, sample_weight, "sample_weight"), "sample_weight")
    return observe(values, classes, weights)


def labelled_rows(
    X: Any, y: Any, sample_weight: Any, schema: Schema, classes: NDArray[Any] | None
) -> tuple[Rows, Observed]:
    """Read a collected table and its targets as a model with this schema and these classes does."""
    observed = read_observed(X, y, sample_weight, classify=classes is not None)
    rows = as_rows(X, schema, names_among(y, sample_weight))
    expect_same_rows(rows.n_rows, observed.values, "y")
    if rows.n_rows == 0:
        raise ValueError("the table has 0 rows; errors can be measured only on at least one")
    return rows, observed if classes is None else recode(observed, classes)


def read_groups(X: Any, groups: Any, n_rows: int) -> NDArray[np.intp] | None:
    """Number the groups, whose labels may be a column of the collected `X`."""
    if groups is None:
        return None
    numbers, _ = read_labels(per_row(X, groups, "groups"), "groups")
    expect_same_rows(n_rows, numbers, "groups")
    return numbers


def expect_same_rows(n_rows: int, values: NDArray[Any], role: str) -> None:
    """Refuse values that are not one for each row."""
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {role} has {len(values)}")


def per_row(X: Any, values: Any, role: str) -> Any:
    """Resolve an argument that has one value for each row to a Series or a flat array."""
    if is_column_name(values):
        return find_column(X, values, role)
    if isinstance(values, pl.LazyFrame):
        values = values.collect()
    if (names := column_names(values)) is not None and len(names) == 1:
        return find_column(values, names[0], role)
    if (
        isinstance(values, pl.Series)
        or is_instance(values, "pandas", "Series", "Index", "Categorical")
        or is_instance(values, "pyarrow", "Array", "ChunkedArray")
    ):
        return values
    array = as_array(values)
    if role == "y" and array.ndim == 2 and array.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; pass y.ravel()"
        warn(message, DataConversionWarning)
        return array[:, 0]
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise ValueError(f"{role} {found}, but must be one value for each row, or a column's name")
    return array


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


def read_labels(values: Any, role: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give each row's position among the sorted distinct labels, and those labels."""
    pandas = is_instance(values, "pandas", "Series", "Index", "Categorical")
    if pandas and values.dtype.name in ("category", "object"):
        values = np.asarray(values)
    source = plain_cells(role, values)
    column = as_column(role, source)
    cells = column.cells()
    _refuse(np.isnan(cells), f"{role} is missing (NaN or null)")
    if (labels := column.labels) is not None:
        codes = cells.astype(np.intp)
        used = np.flatnonzero(np.bincount(codes))
        names = np.array(labels, dtype=object)
        positions = np.zeros(len(labels), dtype=np.intp)
        classes, positions[used] = np.unique(names[used], return_inverse=True)
        if isinstance(values, np.ndarray):  # Its own cells keep their type.
            classes = np.empty(len(classes), values.dtype)
            classes[positions[codes]] = values
        return positions[codes], classes
    _refuse(np.isinf(cells), f"{role} is infinite")
    wide = isinstance(source, pl.Series) and str(source.dtype).endswith("Int128")
    typed = np.array(source.to_list()) if wide else np.asarray(source)
    # Three times as fast as asking for the inverse, which sorts the rows' numbers.
    classes = np.unique(typed)
    positions = np.searchsorted(classes, typed)
    if role == "y" and not column.is_temporal and (fractions := cells[cells != cells.round()]).size:
        raise ValueError(
            f"Unknown label type: y is continuous (such as {fractions[0]}), but a classifier "
            "needs classes; use a regressor, or cast y to text"
        )
    return positions, classes


def recode(observed: Observed, classes: NDArray[Any]) -> Observed:
    """Code labels as a model does. Labels that it has never met follow its own `classes`."""
    assert observed.classes is not None
    same = observed.classes[:, None] == classes[None, :]
    if not same.any() and _family(observed.classes) != _family(classes):
        raise ValueError(
            f"y held labels such as {classes.tolist()[0]!r} in training but holds "
            f"{observed.classes.tolist()[0]!r} here; cast it to the type that it had"
        )
    new = ~same.any(axis=1)
    positions = np.where(new, len(classes) + np.cumsum(new) - 1, same.argmax(axis=1))
    # Named before they are joined, which may change their type: the crate matches them by name.
    names = label_names(classes) + label_names(observed.classes[new])
    if new.any():
        classes = np.concatenate([classes, observed.classes[new]])
    return observe(positions[observed.values], classes, observed.weights, names)


def label_names(classes: NDArray[Any]) -> list[str]:
    """Each class as it is printed."""
    return [label.decode() if isinstance(label, bytes) else str(label) for label in classes]


def probability_names(classes: NDArray[Any]) -> list[str]:
    """The name of each class's column, in a table of probabilities."""
    return [f"probability_{name}" for name in label_names(classes)]


def label_series(name: str, classes: NDArray[Any]) -> pl.Series:
    """The classes as a polars column of their own type."""
    return pl.Series(name, plain_cells(name, classes))


def _family(classes: NDArray[Any]) -> type:
    return next(
        (kind for kind in (str, np.number) if isinstance(classes[0], kind)), type(classes[0])
    )


def _refuse(bad: NDArray[np.bool_], problem: str) -> None:
    if bad.any():
        where = f"{bad.sum()} of {len(bad)} rows (first: row {bad.argmax()})"
        raise ValueError(f"{problem} on {where}; drop those rows")
