"""Write values into the missing cells of a table, and keep its kind and its columns' types."""

import datetime as dt
import sys
import uuid
from dataclasses import dataclass
from decimal import Decimal
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from weald._data.columns import (
    EXACT_INTEGERS,
    as_array,
    as_column,
    is_instance,
    is_number,
    is_pandas_extension,
    to_pandas,
)
from weald._data.records import Records
from weald._data.units import in_unit


@dataclass(frozen=True)
class Fill:
    """What goes into one column."""

    rows: NDArray[np.uintp]
    values: pl.Series

    def whole(self) -> pl.Series:
        """The values, for a column of integers or truth values."""
        if self.values.dtype.is_integer():
            return self.values
        return pl.Series(self.values.to_numpy().astype(np.float64).round())

    def sources(self, n_rows: int) -> NDArray[np.intp]:
        """Where each cell is found once the values are appended to the column."""
        sources = np.arange(n_rows)
        sources[self.rows] = n_rows + np.arange(len(self.rows))
        return sources


def decode(kind: dict[str, Any], values: NDArray[np.float64], *, is_text: bool) -> pl.Series:
    """Turn cells as the crate codes them, for a feature of this `Kind`, back into values."""
    match kind:
        case {"Ordinal": levels} if not is_text and all(map(is_number, levels)):
            numbers = np.array(levels, dtype=np.float64)
            are_long = np.abs(numbers).max() >= EXACT_INTEGERS and all(
                x.lstrip("-").isdigit() for x in levels
            )
            codes = in_unit("Integers", levels) if are_long else pl.Series(numbers)
            return codes.gather(values.astype(np.intp))
        case {"Ordinal": levels} | {"Categorical": {"Text": levels} | {"Numbers": levels}}:
            return pl.Series(levels).gather(values.astype(np.intp))
        case {"Categorical": {"Integers": levels}}:
            codes = pl.Series(levels) if is_text else in_unit("Integers", levels)
            return codes.gather(values.astype(np.intp))
        case {"Categorical": {"Times": [unit, levels]}}:
            return in_unit(unit, levels).gather(values.astype(np.intp))
        case {"Numeric": unit}:
            return in_unit(unit, values)
    return pl.Series(values)


def fill_table(X: Any, fills: dict[int, Fill]) -> Any:
    """A copy of a collected table, with the columns at these positions filled."""
    if isinstance(X, pl.DataFrame):
        return X.with_columns(_fill_polars(X.to_series(at), fill) for at, fill in fills.items())
    if is_instance(X, "pandas", "DataFrame"):
        return _fill_pandas_frame(X, fills)
    if is_instance(X, "pyarrow", "Table", "RecordBatch"):
        columns, fields = X.columns, list(X.schema)
        for at, fill in fills.items():
            columns[at] = _fill_arrow(columns[at], fill)
            fields[at] = fields[at].with_type(columns[at].type)
        schema = sys.modules["pyarrow"].schema(fields, X.schema.metadata)
        return type(X).from_arrays(columns, schema=schema)
    if isinstance(X, Records):
        records = [dict(record) for record in X.records]
        for at, fill in fills.items():
            for row, value in zip(fill.rows, _objects(X.column(at), fill), strict=True):
                records[row][X.keys[at]] = value
        return records[0] if X.is_single else records
    if sparse.issparse(X):
        columns = X.tocsc(copy=True)
        columns.sum_duplicates()
        for at, fill in fills.items():
            cells = columns.data[columns.indptr[at] : columns.indptr[at + 1]]
            cells[np.isnan(cells)] = fill.values.to_numpy()
        return columns.asformat(X.format)
    array = np.array(as_array(X), ndmin=1)
    for at, fill in fills.items():
        column = array[array.dtype.names[at]] if array.dtype.names else array[:, at]
        column[fill.rows] = _objects(column, fill) if column.dtype == object else fill.values
    return array


def _fill_pandas_frame(X: Any, fills: dict[int, Fill]) -> Any:
    """Builds the frame once: pandas takes time for all its columns to replace one."""
    columns = {
        at: _fill_pandas(column, fills[at]) if at in fills else column
        for at, (_, column) in enumerate(X.reset_index(drop=True).items())
    }
    filled = sys.modules["pandas"].DataFrame(columns, index=range(len(X)))
    filled.index, filled.columns, filled.attrs = X.index, X.columns, X.attrs
    return filled


def _objects(cells: NDArray[np.object_], fill: Fill) -> list[Any]:
    """The values, as Python objects of the type that the observed cells have."""
    observed, values = np.delete(cells, fill.rows), fill.values.to_list()
    if not len(observed) or fill.values.dtype in (pl.String, pl.Boolean):
        return values
    if all(isinstance(cell, Integral) for cell in observed):
        return [round(value) for value in values]
    if isinstance(observed[0], Decimal):
        return [Decimal(repr(value)) for value in values]
    if isinstance(observed[0], dt.datetime) and (zone := observed[0].tzinfo):
        return [value.replace(tzinfo=dt.UTC).astimezone(zone) for value in values]
    return values


def _fill_polars(column: pl.Series, fill: Fill) -> pl.Series:
    dtype, values = column.dtype, fill.values
    if len(values) == len(column) and _family(dtype) != _family(values.dtype):
        return values.alias(column.name)
    if dtype == pl.Object:
        cells = np.array(column.to_list(), dtype=object)
        cells[fill.rows] = _objects(cells, fill)
        return pl.Series(column.name, cells.tolist(), dtype=pl.Object)
    if isinstance(dtype, pl.Enum):
        labels = dict.fromkeys([*dtype.categories, *values.unique(maintain_order=True)])
        dtype = pl.Enum(list(labels))
    elif dtype.is_integer() or dtype == pl.Boolean:
        values = fill.whole()
    try:
        values = values.cast(dtype)
    except pl.exceptions.InvalidOperationError:
        raise _too_narrow(column.name, dtype) from None
    return pl.concat([column.cast(dtype), values]).gather(fill.sources(len(column)))


def _family(dtype: pl.DataType) -> tuple[bool, bool]:
    """Readers guess a type for a column of no values. Only a near guess is kept."""
    is_text = dtype == pl.String or isinstance(dtype, pl.Enum | pl.Categorical)
    return is_text or dtype.is_temporal(), is_text or dtype.is_numeric() or dtype == pl.Boolean


def _fill_arrow(column: Any, fill: Fill) -> Any:
    pa = sys.modules["pyarrow"]
    if is_pandas_extension(column.type):
        return pa.array(_fill_pandas(to_pandas(column), fill))
    if pa.types.is_run_end_encoded(column.type):
        compute = import_module("pyarrow.compute")
        filled = _fill_arrow(compute.run_end_decode(column), fill)
        return compute.run_end_encode(filled, run_end_type=column.type.run_end_type)
    if pa.types.is_string_view(column.type):  # Arrow has no `take` for these.
        return _fill_arrow(column.cast(pa.large_string()), fill).cast(column.type)
    chunks, values = getattr(column, "chunks", [column]), fill.values
    if len(values) == len(column) and _family(pl.Series(column).dtype) != _family(values.dtype):
        return values.to_arrow()
    if extension := getattr(column.type, "extension_name", None):
        cells = [uuid.UUID(x).bytes for x in values] if extension == "arrow.uuid" else values
        added = pa.array(cells).cast(column.type.storage_type).cast(column.type)
        return pa.concat_arrays([*chunks, added]).take(fill.sources(len(column)))
    cell_type = getattr(column.type, "value_type", column.type)
    if pa.types.is_integer(cell_type) or pa.types.is_boolean(cell_type):
        values = fill.whole()
    # Times lose their finer units, but a number that does not fit is refused.
    added = values.to_arrow().cast(cell_type, safe=not values.dtype.is_temporal())
    if pa.types.is_dictionary(column.type):
        added = added.dictionary_encode().cast(column.type)
    return pa.concat_arrays([*chunks, added]).take(fill.sources(len(column)))


def _fill_pandas(column: Any, fill: Fill) -> Any:
    pd, dtype = sys.modules["pandas"], column.dtype
    values: Any = fill.values.to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind == values.dtype.kind == "f":
        cells = column.to_numpy(copy=True)
        cells[fill.rows] = values
        return cells
    if isinstance(dtype, pd.ArrowDtype):
        filled = _fill_arrow(column.array.__arrow_array__(), fill)
        return pd.arrays.ArrowExtensionArray(filled)
    is_text, is_blank = fill.values.dtype == pl.String, len(values) == len(column)
    if dtype.name == "category" and (is_text or not is_blank):
        return _fill_categories(column.array, fill)
    if dtype.name == "object" or (is_text and dtype.kind == "O"):
        values = _objects(column.to_numpy(), fill)
    elif is_blank and not (
        dtype.kind == values.dtype.kind or (fill.values.dtype.is_numeric() and dtype.kind in "iu")
    ):
        return values
    elif isinstance(dtype, pd.PeriodDtype):
        values = pd.DatetimeIndex(values).to_period(dtype.freq)
    elif dtype.kind in "mM":
        values = pd.Index(values.astype(f"{dtype.kind}8[{column.array.unit}]"))
        values = values.tz_localize("UTC") if hasattr(dtype, "tz") else values
    else:
        try:
            values = pd.array(values.round() if dtype.kind in "biu" else values, dtype=dtype)
        except TypeError:
            raise _too_narrow(column.name, dtype) from None
    filled = column.copy()
    filled.iloc[fill.rows] = values
    return filled


def _fill_categories(column: Any, fill: Fill) -> Any:
    pd, levels = sys.modules["pandas"], column.categories
    if fill.values.dtype == pl.String:
        values, known = fill.values.to_numpy(), levels.map(str)
    elif fill.values.dtype.is_integer() and levels.dtype.kind in "iu":
        values, known = fill.values.to_numpy(), levels
    else:
        values, known = as_column("", fill.values).cells(), pd.Index(as_column("", levels).cells())
    # Ordered numbers are averaged, and a mean may fall between two levels.
    by_size = known.is_monotonic_increasing or known.is_monotonic_decreasing
    between = column.ordered and values.dtype.kind == "f" and by_size
    codes = known.get_indexer(values, method="nearest" if between else None)
    if (codes < 0).any():
        new = fill.values.filter(codes < 0).unique(maintain_order=True)
        return _fill_categories(column.add_categories(new.to_list()), fill)
    filled = column.codes.copy()
    filled[fill.rows] = codes
    return pd.Categorical.from_codes(filled, dtype=column.dtype)


def _too_narrow(name: str, dtype: object) -> ValueError:
    return ValueError(
        f"column '{name}' is {dtype} here, which cannot hold the values that would fill it; "
        "cast it to the type that it had in training"
    )
