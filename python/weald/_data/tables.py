"""The input adapter: any kind of `X` as a native table, and as rows that a model can read."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from weald._data.columns import (
    NUMERIC_KINDS,
    as_array,
    as_column,
    is_instance,
    is_ordered_arrow,
    machine_numbers,
)
from weald._warnings import warn
from weald._weald import Rows, Schema, Table


def as_rows(X: Any, schema: Schema, skip: Collection[str] = ()) -> Rows:
    """Match `X` to a model's schema, and warn of levels that the model has not met."""
    if type(X) is np.ndarray and (rows := schema.plain_rows(X)) is not None:
        return rows
    if type(X) is pl.DataFrame and X.height == 1 and (rows := _one_row(X, schema)) is not None:
        return rows
    rows, warning = schema.rows(as_table(X, schema, skip))
    if warning:
        warn(warning)
    return rows


def as_table(X: Any, schema: Schema | None = None, skip: Collection[str] = ()) -> Table:
    """Read the columns of `X` that `schema` needs, or without one, all but those to `skip`."""
    if isinstance(X, pl.LazyFrame):
        X = X.select(pl.nth(list(_wanted(X.collect_schema().names(), schema, skip)))).collect()
    if isinstance(X, pl.DataFrame):
        return _from_polars(X, schema, skip)
    if is_instance(X, "pandas", "DataFrame"):
        return _from_pandas(X, schema, skip)
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        return _from_pyarrow(X, schema, skip)
    if sparse.issparse(X):
        return _from_sparse(X)
    return _from_array(X, schema, skip)


def collected(X: Any) -> Any:
    """Run a lazy query, so that columns read from it one by one come from the same rows."""
    return X.collect() if isinstance(X, pl.LazyFrame) else X


def is_column_name(value: object) -> bool:
    """Whether an argument such as `y` names a column, rather than holding one."""
    return isinstance(value, str | int | np.integer)


def name_of(argument: object) -> str | None:
    """The column that an argument names, if it names one."""
    return str(argument) if is_column_name(argument) else None


def names_among(*arguments: object) -> list[str]:
    """The columns that these arguments name."""
    return [str(argument) for argument in arguments if is_column_name(argument)]


def find_column(X: Any, name: object, role: str) -> Any:
    """The column of a frame that the argument called `role` names."""
    names = column_names(X)
    if names is None:
        raise ValueError(
            f"{role}={name!r} names a column, but X has no column names; pass the values as {role}"
        )
    match names.count(str(name)):
        case 0:
            shown = ", ".join(map(repr, names[:10])) + (", ..." if len(names) > 10 else "")
            raise ValueError(f"{role}={name!r} is not a column of X, whose columns are {shown}")
        case 1:
            pandas = is_instance(X, "pandas", "DataFrame")
            return X.iloc[:, names.index(str(name))] if pandas else X[str(name)]
    raise ValueError(f"column '{name}' occurs twice; rename one of them")


def column_names(X: Any) -> list[str] | None:
    """The names of a collected frame's columns, as text, or None if `X` has none."""
    if isinstance(X, pl.DataFrame) or is_instance(X, "pandas", "DataFrame"):
        return [str(name) for name in X.columns]
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        return list(X.schema.names)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return list(X.dtype.names)
    return None


def _one_row(X: pl.DataFrame, schema: Schema) -> Rows | None:
    # polars gives a row as Python objects ten times faster than it exports one to Arrow.
    try:
        return schema.one_row(X.columns, X.row(0))
    except (ValueError, OverflowError, pl.exceptions.PanicException):
        return None  # A date beyond the range of Python's.


def _wanted(names: list[str], schema: Schema | None, skip: Collection[str]) -> dict[int, str]:
    if schema is not None and schema.named:
        needed = set(schema.names)
        return {at: name for at, name in enumerate(names) if name in needed}
    return {at: name for at, name in enumerate(names) if name not in skip}


def _from_polars(X: pl.DataFrame, schema: Schema | None, skip: Collection[str]) -> Table:
    try:
        return Table.from_arrow(X, schema, list(skip))
    except TypeError:
        # Arrow cannot carry Python objects. Asking for the types first would slow every call.
        names = _wanted(X.columns, schema, skip).values()
        return Table.from_columns([as_column(name, X[name]) for name in names], named=True)


def _from_pyarrow(X: Any, schema: Schema | None, skip: Collection[str]) -> Table:
    table = Table.from_arrow(X, schema, list(skip))
    if schema is not None:
        return table
    # Arrow calls a polars Enum ordered, but that is ordinal only on request, as it is in polars.
    ordered = {
        field.name
        for field in X.schema
        if is_ordered_arrow(field.type)
        and not any(key.startswith(b"_PL_ENUM") for key in field.metadata or ())
    }
    return table.declare(set(), {at for at, name in enumerate(table.names) if name in ordered})


def _from_pandas(X: Any, schema: Schema | None, skip: Collection[str]) -> Table:
    wanted = _wanted([str(name) for name in X.columns], schema, skip)
    dtype, *others = set(X.dtypes) or [None]
    uniform = not others and isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_KINDS
    if uniform and len(wanted) == X.shape[1]:
        return Table.from_matrix(machine_numbers(X.to_numpy()), list(wanted.values()))
    series = (values for _, values in X.items())
    columns = [as_column(wanted[at], values) for at, values in enumerate(series) if at in wanted]
    return Table.from_columns(columns, named=True)


def _from_sparse(X: Any) -> Table:
    _expect_two_dimensions(X)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: split X into real and imaginary columns")
    X = X.tocsc()
    starts, rows = X.indptr.astype(np.uintp), X.indices.astype(np.uintp)
    return Table.from_sparse(X.shape[0], starts, rows, X.data.astype(np.float64))


def _from_array(X: Any, schema: Schema | None, skip: Collection[str]) -> Table:
    try:
        array = as_array(X)
    except ValueError as cause:
        raise ValueError("the rows of X differ in length; fill the gaps with None") from cause
    if array.ndim < 2 and array.size and isinstance(array.flat[0], Mapping):
        raise TypeError("X is a dict, or a list of them; make it a table with polars.DataFrame(X)")
    if array.ndim == 0:
        raise TypeError(
            f"X is a {type(X).__name__}, but must be a polars, pandas or pyarrow table, an array, "
            "a list of rows or a sparse matrix"
        )
    if array.dtype.names:
        names = _wanted(list(array.dtype.names), schema, skip).values()
        return Table.from_columns([as_column(name, array[name]) for name in names], named=True)
    if schema is not None and array.shape == (0,):
        array = np.empty((0, len(schema.names)))
    _expect_two_dimensions(array)
    if array.shape[1] == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if array.dtype.kind in NUMERIC_KINDS:
        return Table.from_matrix(machine_numbers(array), None)
    columns = [as_column(f"x{at}", cells) for at, cells in enumerate(array.T)]
    return Table.from_columns(columns, named=False)


def _expect_two_dimensions(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X has shape {X.shape}, but must be rows by columns. Reshape your data: "
            "X.reshape(-1, 1) for a single feature, or X.reshape(1, -1) for a single row"
        )
