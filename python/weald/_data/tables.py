"""The input adapter: any kind of `X` as a native table, and as rows that a model can read."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from weald._data.columns import (
    NUMERIC_KINDS,
    as_array,
    as_column,
    is_instance,
    machine_numbers,
    plain_cells,
)
from weald._data.queries import is_query, run_query
from weald._data.records import Records, is_records, one_record
from weald._data.sparse import read_sparse
from weald._warnings import warn
from weald._weald import Column, Rows, Schema, Table

# How pandas names an index in Arrow and Parquet. polars keeps the column but not the metadata.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


def as_rows(X: Any, schema: Schema, skip: Collection[str] = ()) -> Rows:
    """Match `X` to a model's schema, and warn of what is suspect in it, such as new levels."""
    if (rows := _by_fast_path(X, schema)) is not None:
        return rows
    rows, warnings = schema.rows(as_table(X, schema, skip))
    for warning in warnings:
        warn(warning)
    return rows


def as_table(X: Any, schema: Schema | None = None, skip: Collection[str] = ()) -> Table:
    """Read the columns of `X` that `schema` needs, or without one, all but those to `skip`."""
    X = collected(X, schema)
    if sparse.issparse(X):
        _expect_two_dimensions(X)
        return read_sparse(X).table(X.dtype.kind == "b")
    if (names := column_names(X)) is None:
        return _from_array(X, schema)
    if isinstance(X, Records):
        X = X.read_as(schema)
    wanted = _wanted(X, names, schema, skip)
    table = _from_frame(X, wanted, training=schema is None)
    if schema is not None:
        return table.beside(names) if len(wanted) < len(schema.names) else table
    if is_instance(X, "pandas", "DataFrame"):
        return table if any(isinstance(X.columns[at], str) for at in wanted) else table.numbered()
    return table


def collected(X: Any, schema: Schema | None = None, also: Collection[str] = ()) -> Any:
    """Run a query or read a stream, so that columns taken one by one come from the same rows.

    With a `schema`, a query may leave out all but its features and the columns named in `also`.
    """
    if isinstance(X, pl.DataFrame | np.ndarray):
        return X
    if is_records(X):
        return Records(X)
    if not is_query(X):
        return X
    if schema is None or not schema.named:
        return run_query(X)
    features = set(schema.names)

    def choose(names: list[str]) -> Collection[int]:
        # If one is absent, the other names may show what was meant.
        is_whole = features.union(also) <= set(names)
        return [at for at, x in enumerate(names) if x in features or x in also or not is_whole]

    return run_query(X, choose)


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
            return column_at(X, names.index(str(name)))
    raise ValueError(f"column '{name}' occurs twice; rename one of them")


def column_at(X: Any, position: int) -> Any:
    """The column at a position of a collected frame."""
    if isinstance(X, pl.DataFrame):
        return X.to_series(position)
    if is_instance(X, "pandas", "DataFrame"):
        return X.iloc[:, position]
    if isinstance(X, np.ndarray):
        return as_array(np.atleast_1d(X)[(X.dtype.names or ())[position]])
    if isinstance(X, Records):
        return X.column(position)
    field = X.schema.field(position)
    if extension := (field.metadata or {}).get(b"ARROW:extension:name"):
        raise TypeError(
            f"column '{field.name}' holds values of the extension type '{extension.decode()}', "
            "which pyarrow does not know; drop it, or turn it into numbers, dates or text"
        )
    return X.column(position)


def column_names(X: Any) -> list[str] | None:
    """The names of a collected frame's columns, as text, or None if `X` has none."""
    if isinstance(X, pl.DataFrame | Records):
        return X.columns
    if is_instance(X, "pandas", "DataFrame"):
        return [str(name) for name in X.columns]
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        return list(X.schema.names)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return list(X.dtype.names)
    return None


def _by_fast_path(X: Any, schema: Schema) -> Rows | None:
    kind = type(X)
    if kind is np.ndarray:
        return schema.plain_rows(X)
    if kind is dict:
        return one_record(X, schema)
    if kind is list and len(X) == 1 and type(X[0]) is dict:
        return one_record(X[0], schema)
    if kind is not pl.DataFrame or X.height != 1:
        return read_sparse(X).plain_rows(schema) if sparse.issparse(X) and X.ndim == 2 else None
    # polars gives a row as Python objects ten times faster than it exports one to Arrow.
    try:
        return schema.one_row(X, X.columns, X.row(0))
    except (ValueError, OverflowError, pl.exceptions.PanicException):
        return None  # A date beyond the range of Python's.


def _wanted(
    X: Any, names: list[str], schema: Schema | None, skip: Collection[str]
) -> dict[int, str]:
    if schema is not None and schema.named:
        needed = set(schema.names)
        return {at: name for at, name in enumerate(names) if name in needed}
    skip = {*skip, *filter(_STORED_INDEX.fullmatch, names)}
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        # A range is described, and not stored.
        index = (X.schema.pandas_metadata or {}).get("index_columns", ())
        skip.update(name for name in index if isinstance(name, str))
    return {at: name for at, name in enumerate(names) if name not in skip}


def _from_frame(X: Any, wanted: dict[int, str], training: bool) -> Table:
    """Reads column by column. To export a whole frame, polars would rechunk it in place."""
    if isinstance(X, pl.DataFrame):
        # Few columns are of a type that Arrow lacks, and asking first would slow a small batch.
        with suppress(TypeError, ValueError):
            chosen = X.get_columns() if len(wanted) == X.width else map(X.to_series, wanted)
            return Table.from_arrow(list(wanted.values()), list(chosen), training)
    if is_instance(X, "pandas", "DataFrame"):
        dtypes = X.dtypes.tolist()
        uniform = all(isinstance(dtype, np.dtype) and dtype == dtypes[0] for dtype in dtypes)
        if uniform and 0 < len(wanted) == len(dtypes) and dtypes[0].kind in NUMERIC_KINDS:
            return Table.from_matrix(machine_numbers(X.to_numpy()), list(wanted.values()))
        series = (values for at, (_, values) in enumerate(X.items()) if at in wanted)
    else:
        series = (column_at(X, at) for at in wanted)
    enums = _polars_enums(X) if training else ()
    columns = [
        Column.from_arrow(name, plain_cells(name, values), True)
        if name in enums
        else as_column(name, values, training=training)
        for name, values in zip(wanted.values(), series, strict=True)
    ]
    return Table.from_columns(columns, named=True)


def _polars_enums(X: Any) -> set[str]:
    """Arrow calls these columns ordered, but as in polars they are ordinal only on request."""
    fields = X.schema if is_instance(X, "pyarrow", "Table", "RecordBatch") else ()
    return {f.name for f in fields if any(key.startswith(b"_PL_ENUM") for key in f.metadata or ())}


def _from_array(X: Any, schema: Schema | None) -> Table:
    try:
        array = as_array(X)
    except ValueError as cause:
        raise ValueError("the rows of X differ in length; fill them up with None") from cause
    if array.ndim == 0:
        raise TypeError(
            f"X is a {type(X).__name__}, but must be a polars, pandas or pyarrow table, an array, "
            "an Arrow stream, a list of rows or a sparse matrix"
        )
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
