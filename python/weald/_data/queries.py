"""Lazy queries and Arrow streams, each run once so that all its columns come from the same rows."""

import re
from collections.abc import Callable, Collection
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

from weald._data.columns import is_instance, is_series

Choice = Callable[[list[str]], Collection[int]]
"""Picks the positions of the columns to read, given the names of all."""

_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_UNORDERED = "maintain_order: false"
# A plan does not show whether a join keeps the order, or whether a sample has a seed.
_POLARS_REORDERS = re.compile(rf"{_UNORDERED}|(?<!ASOF) JOIN:|\.(shuffle|sample|unique)\(")
_SQL_REORDERS = re.compile(r"\b(group by|join|distinct|union|pivot|sample|over)\b", re.IGNORECASE)
_SQL_WINDOW = re.compile(r"\bover\s*\([^)]*\)", re.IGNORECASE)
_SQL_SORTS = re.compile(r"\border by\b", re.IGNORECASE)
_UNORDERED_KEY = b"weald.unordered"
_RERUNS = 2


class Reordered(pl.DataFrame):
    """The result of a query that has a step which may reorder the rows."""

    query: pl.LazyFrame | None = None
    """The query, if only running it again can tell whether the order varies."""


def is_lazy(X: Any) -> bool:
    """Whether a table is a query that can be run any number of times."""
    return isinstance(X, pl.LazyFrame) or is_instance(X, "duckdb", "DuckDBPyRelation")


def is_query(X: Any) -> bool:
    """Whether a table has yet to be computed, or can be read only once."""
    if isinstance(X, pl.DataFrame | pl.LazyFrame) or not hasattr(X, "__arrow_c_stream__"):
        return isinstance(X, pl.LazyFrame)
    return not (
        is_series(X)
        or is_instance(X, "pandas", "DataFrame")
        or is_instance(X, "pyarrow", "Table", "RecordBatch")
    )


def run_query(X: Any, choose: Choice | None = None) -> Any:
    """Give a polars or pyarrow table. A query that can leave columns out gives only the chosen."""
    if isinstance(X, pl.LazyFrame):
        return _run_polars(X, choose)
    if not is_lazy(X):
        return _read_stream(X)
    sql = _QUOTED.sub("", X.sql_query())
    if choose and 0 < len(positions := choose(X.columns)) < len(X.columns):
        X = X.select(", ".join(f"#{at + 1}" for at in positions))
    table = _read_stream(X)
    if _SQL_SORTS.search(_SQL_WINDOW.sub("over", sql)) or not _SQL_REORDERS.search(sql):
        return table
    if isinstance(table, pl.DataFrame):
        return Reordered(table)
    return table.replace_schema_metadata({_UNORDERED_KEY: b""})


def has_varying_order(X: Any, *, rerun: bool) -> bool:
    """Whether a table came of a query that may give its rows in another order each time.

    Where the plan leaves that open, `rerun` settles it by trial. Otherwise the answer is yes.
    """
    if is_instance(X, "pyarrow", "Table"):
        return _UNORDERED_KEY in (X.schema.metadata or ())
    if not isinstance(X, Reordered):
        return False
    if X.query is None or not rerun:
        return True
    try:
        for _ in range(_RERUNS):
            assert_frame_equal(X, X.query.collect())  # Sums may differ in their last bits.
    except AssertionError:
        return True
    return False


def _run_polars(query: pl.LazyFrame, choose: Choice | None) -> pl.DataFrame:
    if choose:
        query = query.select(pl.nth(list(choose(query.collect_schema().names()))))
    frame = query.collect()
    plan = _QUOTED.sub("", query.explain(optimized=False))  # The last step comes first.
    if not (step := _POLARS_REORDERS.search(plan)):
        return frame
    frame = Reordered(frame)
    if step[0] != _UNORDERED or "SORT BY" in plan[: step.start()]:
        frame.query = query
    return frame


def _read_stream(stream: Any) -> Any:
    # pyarrow knows every Arrow type, but is optional.
    if find_spec("pyarrow") is None:
        return pl.DataFrame(stream)
    return import_module("pyarrow").RecordBatchReader.from_stream(stream).read_all()


def read_column_stream(stream: Any) -> Any:
    """Read a stream of one column, or of a table's rows, which are then structs."""
    if find_spec("pyarrow") is None:
        cells = pl.Series(stream)
        return cells.struct.unnest() if cells.dtype == pl.Struct else cells
    pa = import_module("pyarrow")
    cells = pa.chunked_array(stream)
    return pa.Table.from_struct_array(cells) if type(cells.type) is pa.StructType else cells
