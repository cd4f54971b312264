"""Some rows or columns of a collected table, in the form that the user holds it in."""

import sys
from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing  # Public, in spite of its name.

from weald._data.columns import as_array, is_instance
from weald._data.queries import Reordered
from weald._data.records import Records
from weald._data.tables import column_names, find_column
from weald._weald import Schema


def take_rows(X: Any, rows: NDArray[np.integer[Any]]) -> Any:
    """Some rows of any kind of table."""
    if isinstance(X, Records):
        return Records([X.records[row] for row in rows])
    if isinstance(X, Reordered):
        X = pl.DataFrame(X)  # These rows are picked by position, and so have a known order.
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        # Arrow has no `take` for string views, which tables from polars hold.
        pa = sys.modules["pyarrow"]
        fields = (
            f.with_type(pa.large_string()) if f.type == pa.string_view() else f for f in X.schema
        )
        return X.cast(pa.schema(fields)).take(rows)
    return _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, rows.astype(np.intp))


def take_columns(X: Any, positions: list[int]) -> Any:
    """The columns of a table at these positions."""
    if isinstance(X, Records):
        return pl.DataFrame(
            {X.columns[at]: X.column(at).tolist() for at in positions}, strict=False
        )
    if is_instance(X, "pandas", "DataFrame"):
        return X.iloc[:, positions]
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        return X.select(positions)
    if isinstance(X, np.ndarray) and (names := X.dtype.names):
        return X[[names[at] for at in positions]]
    return X[:, positions]


def positions_of(wanted: list[str], names: list[str]) -> list[int]:
    """Where the selected columns are among a table's."""
    found, times = {name: at for at, name in enumerate(names)}, Counter(names)
    if absent := [name for name in wanted if name not in found]:
        raise ValueError(f"X lacks the selected columns {absent!r:.200}; add them")
    if repeated := [name for name in wanted if times[name] > 1]:
        raise ValueError(f"column '{repeated[0]}' occurs twice; rename one of them")
    return [found[name] for name in wanted]


def column_of(X: Any, schema: Schema, feature: int) -> Any:
    """A feature's column, in a table that is known to match the schema."""
    if isinstance(X, Records):
        X = X.read_as(schema)
    if (names := column_names(X)) is not None:
        return find_column(X, (schema.names if schema.named else names)[feature], "feature")
    if sparse.issparse(X):
        return X.tocsc()[:, [feature]].toarray().ravel()
    return as_array(X)[:, feature]
