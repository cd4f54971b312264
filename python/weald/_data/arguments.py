"""The arguments that have a value for each row of `X`, such as `y`, and how they pair with it."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from weald._data.columns import as_array, as_column, is_instance, is_series
from weald._data.queries import has_varying_order, is_lazy, is_query, read_column_stream, run_query
from weald._data.records import Records
from weald._data.tables import collected, column_at, column_names, find_column, is_column_name
from weald._warnings import DataConversionWarning, warn


class TargetColumns(list[Any]):
    """Columns, each a name or values, even where there are as many of them as `X` has rows."""

    entry: Any = None
    """With survival times, when each row came under observation. It has a role of its own."""


class ColumnNames(TargetColumns):
    """Columns that are all given by name."""


class Arguments:
    """A collected table and its per-row arguments, each read once and known to pair with its rows.

    An argument is None, the name of a column of `X`, or values. Values that have a column's name
    and equal that column are that column. Each keyword is a role, by which errors name it.

    `y` may also be several columns, or a list of their names. Each then has a role of its own.
    """

    def __init__(self, X: Any, **arguments: Any) -> None:
        self.X = collected(X)
        self._values: dict[str, Any] = {}
        self._names: dict[str, str | None] = {}
        self._columns: dict[str, str] = {}
        self.targets = ["y"]
        """The role of each target."""
        if isinstance(y := arguments.get("y"), TargetColumns):
            arguments["entry"] = y.entry
        for role, argument in arguments.items():
            if role == "sample_weight" and isinstance(argument, float):
                self._values[role] = argument
            elif role == "y" and argument is not None:
                self._add_targets(_target_columns(self.X, argument))
            elif argument is not None:
                self._add(role, argument, _resolve(self.X, argument, role))

    @property
    def columns(self) -> list[str]:
        """The columns of `X` that are arguments, and so are no features."""
        return list(self._columns.values())

    def values(self, role: str) -> Any:
        """An argument as a Series or a flat array, or None if it was not given."""
        if role == "y" and len(self.targets) > 1:
            raise ValueError(
                f"y has {len(self.targets)} columns, but must be one value for each row, or a "
                "column's name, as only one target is possible here"
            )
        return self._values.get(role)

    def column(self, role: str) -> str | None:
        """The column of `X` that an argument is, if it is one."""
        return self._columns.get(role)

    def name(self, role: str) -> str | None:
        """The name that an argument came with, whether or not it is a column of `X`."""
        return self._names.get(role)

    def _add_targets(self, columns: list[Any]) -> None:
        if len(columns) > 1:
            self.targets = [f"y[{at}]" for at in range(len(columns))]
        for role, column in zip(self.targets, columns, strict=True):
            is_name = is_column_name(column)
            found = _resolve(self.X, column, "y") if is_name else _as_values(column, "y")
            self._add(role, column, found)

    def _add(self, role: str, argument: Any, found: tuple[str | None, Any]) -> None:
        name, values = found
        if role == "y[0]" or not role.startswith("y["):  # The targets are columns of one table.
            for other, earlier in self._values.items():
                expect_same_order(earlier, values, other.partition("[")[0], role)
        self._names[role], self._values[role] = name, values
        if name is not None and (is_column_name(argument) or is_column(self.X, name, values)):
            self._columns[role] = name


def per_row(X: Any, argument: Any, role: str) -> Any:
    """Resolve one argument to a Series or a flat array that pairs with the collected `X`."""
    return _resolve(X, argument, role)[1]


def is_column(X: Any, name: str, values: Any) -> bool:
    """Whether a collected table has one column of this name, and it holds these values."""
    names = column_names(X) or []
    # A table's only column must be a feature.
    if names.count(name) != 1 or len(names) == 1:
        return False
    try:
        own, other = (as_column(name, x) for x in (column_at(X, names.index(name)), values))
    except TypeError:
        return False  # Reading it for its role will say what is wrong.
    cells, others = own.cells(), other.cells()
    if own.labels is None or other.labels is None:
        return own.labels == other.labels and np.array_equal(cells, others, equal_nan=True)
    codes = {label: code for code, label in enumerate(own.labels)}
    recoded = np.array([*(codes.get(label, -1) for label in other.labels), np.nan])
    others = recoded[np.nan_to_num(others, nan=-1).astype(np.intp)]
    return np.array_equal(cells, others, equal_nan=True)


def expect_same_order(first: Any, second: Any, first_role: str, second_role: str) -> None:
    """Refuse two pandas objects whose indexes have the same labels in different orders."""
    are_labelled = all(is_instance(x, "pandas", "Series", "DataFrame") for x in (first, second))
    if are_labelled and is_reordering(first.index, second.index):
        raise order_error(first_role, second_role)


def is_reordering(index: Any, other: Any) -> bool:
    """Whether two pandas indexes have the same labels, each as often, in different orders."""
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    codes, _ = index.append(other).factorize()
    own, others = np.split(codes, 2)
    return not np.array_equal(own, others) and np.array_equal(np.sort(own), np.sort(others))


def order_error(first_role: str, second_role: str) -> ValueError:
    """The error for rows that could be paired either by label or by position."""
    return ValueError(
        f"{first_role} and {second_role} have the same index labels in a different order, so it is "
        f"unclear which rows belong together; pass {second_role}.loc[{first_role}.index] to pair "
        f"them by label, or {second_role}.to_numpy() to pair them by position"
    )


def _resolve(X: Any, argument: Any, role: str) -> tuple[str | None, Any]:
    """An argument's name, if it has one, and its values."""
    if is_column_name(argument):
        return str(argument), find_column(X, argument, role)
    return _as_values(_paired(X, argument, role), role)


def _target_columns(X: Any, y: Any) -> list[Any]:
    """Each target in `y`, as the name of a column of `X` or as values."""
    if is_column_name(y):
        return [y]
    if lists_columns(X, y):
        return [own if is_column_name(own) else _paired(X, own, "y") for own in y]
    y = _paired(X, y, "y")
    if (names := column_names(y)) is not None and len(names) > 1:
        return [_Named(name, column_at(y, at)) for at, name in enumerate(names)]
    if names is not None or is_series(y):
        return [y]
    array = as_array(y)
    if array.ndim != 2 or array.shape[1] < 2:
        return [array if array.ndim else y]
    if _n_rows(X) not in (None, len(array)):
        raise ValueError(f"X has {_n_rows(X)} rows, but y has shape {array.shape}")
    return list(array.T)


def lists_columns(X: Any, y: Any) -> bool:
    """Whether `y` is a list of column names. One with an entry for each row is of class labels."""
    if isinstance(y, TargetColumns):
        return True
    if not is_list_of_text(y) or len(y) == _n_rows(X):
        return False
    names = column_names(X) or []
    return len(y) <= len(names) and not set(y).isdisjoint(names)


def is_list_of_text(y: Any) -> bool:
    """Whether `y` could be a list of column names."""
    return isinstance(y, list | tuple) and len(y) > 0 and all(isinstance(x, str) for x in y)


def _n_rows(X: Any) -> int | None:
    if isinstance(X, Records):
        return len(X.records)
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    return shape[0] if shape else None


class _Named(NamedTuple):
    """A column of a frame. Those of Arrow and numpy do not know their own names."""

    name: str
    values: Any


def _paired(X: Any, argument: Any, role: str) -> Any:
    """Run an argument that is a query, and refuse one whose rows may not be those of `X`."""
    if is_query(argument):
        argument = run_query(argument) if is_lazy(argument) else read_column_stream(argument)
    if has_varying_order(argument, rerun=False) or has_varying_order(X, rerun=True):
        raise ValueError(
            f"X or {role} is a lazy query whose rows may come in another order each time it runs, "
            f"as after a group_by or a join, so the two cannot be paired; keep {role} as a column "
            "of X and pass that column's name, or collect the query once and take both from it"
        )
    expect_same_order(X, argument, "X", role)
    return argument


def _as_values(argument: Any, role: str) -> tuple[str | None, Any]:
    if isinstance(argument, _Named):
        return argument
    if (names := column_names(argument)) is not None and len(names) == 1:
        return names[0], column_at(argument, 0)
    if is_series(argument):
        name = getattr(argument, "name", None)
        is_unnamed = name is None or (isinstance(argument, pl.Series) and not name)
        return None if is_unnamed else str(name), argument
    array = as_array(argument)
    if role == "y" and array.ndim == 2 and array.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; pass y.ravel()"
        warn(message, DataConversionWarning)
        return None, array[:, 0]
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(argument).__name__}"
        raise ValueError(f"{role} {found}, but must be one value for each row, or a column's name")
    return None, array
