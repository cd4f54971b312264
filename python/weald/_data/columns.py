"""One column, in any of the forms that people hold it in, as a native column.

Nothing here runs a polars query: polars' thread pool does not survive a fork.
"""

import datetime as dt
import enum
import sys
import uuid
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._data.sparse import sparse_column
from weald._weald import Column

NUMERIC_KINDS = "biuf"
# Every whole number below this in size is a float of its own.
EXACT_INTEGERS = 2**53

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_PANDAS_EXTENSIONS = "pandas.period", "pandas.interval"


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Test for a class of an optional library, without importing that library."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, c)) for c in classes)


def is_series(value: object) -> bool:
    """Whether a value is one column of polars, pandas or pyarrow."""
    return (
        isinstance(value, pl.Series)
        or is_instance(value, "pandas", "Series", "Index", "Categorical")
        or is_instance(value, "pyarrow", "Array", "ChunkedArray")
    )


def as_column(name: str, values: Any, *, training: bool = True) -> Column:
    """Read a Series, an Arrow array, or a one-dimensional numpy array.

    Only `training` needs the order of a category's levels, and those that no row has.
    """
    if is_instance(values, "pandas", "Series") and (nonzeros := sparse_column(name, values)):
        return nonzeros
    cells = plain_cells(name, values)
    if isinstance(cells, np.ndarray):
        return Column.from_array(name, cells)
    if isinstance(cells, pl.Series):
        return _from_polars(name, cells, training)
    if is_instance(cells, "pandas", "Categorical"):
        return _from_categorical(name, cells, training)
    column = Column.from_arrow(name, cells, training)
    return column.ordinal() if training and getattr(cells.type, "ordered", False) else column


def plain_cells(name: str, values: Any) -> Any:
    """Reduce a column to a numeric array, a pandas Categorical, or a source of Arrow data."""
    if isinstance(values, pl.Series):
        return _from_objects(name, values.to_list()) if values.dtype == pl.Object else values
    if is_instance(values, "pandas", "Series", "Index", "Categorical"):
        values = _from_pandas(values)
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return _from_pyarrow(name, values)
    return _from_numpy(name, as_array(values)) if isinstance(values, np.ndarray) else values


def is_pandas_extension(data_type: Any) -> bool:
    """Whether a pyarrow type is that of pandas' periods or intervals, or a dictionary of them."""
    cell_type = getattr(data_type, "value_type", data_type)
    return getattr(cell_type, "extension_name", None) in _PANDAS_EXTENSIONS


def to_pandas(values: Any) -> Any:
    """A pyarrow column of periods or intervals, as the pandas column that it was."""
    pa, pd = sys.modules["pyarrow"], sys.modules["pandas"]
    if not pa.types.is_dictionary(values.type):
        return pd.Series(values.type.to_pandas_dtype().__from_arrow__(values))
    parts = [
        pd.Categorical.from_codes(
            chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy(),
            pd.Index(to_pandas(chunk.dictionary)),
            values.type.ordered,
        )
        for chunk in getattr(values, "chunks", [values])
    ]
    return pd.Series(pd.api.types.union_categoricals(parts) if parts else [])


def as_array(values: Any) -> NDArray[Any]:
    """Turn lists and other array-likes into an array, with each cell keeping its type."""
    if isinstance(values, np.ma.MaskedArray):
        return _unmasked(values)
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    # numpy would turn numbers among text into text, and pad every cell to the longest.
    objects = np.array(values, dtype=object)
    if any(issubclass(kind, str | bytes) for kind in set(map(type, objects.flat))):
        return objects
    array = np.asarray(values)
    return objects if array.dtype.kind == "f" and _has_long_numbers(array) else array


def machine_numbers(array: NDArray[Any]) -> NDArray[Any]:
    """Copy a numeric array only if the processor cannot read its cells as they are."""
    if array.dtype.itemsize > 8:
        return array.astype(np.float64)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def as_text(cell: object) -> str:
    """A label as text."""
    # A member of an enum of strings is equal to its value, but may print as its name.
    return str.__str__(cell) if isinstance(cell, str) else str(cell)


def is_number(label: str) -> bool:
    """Whether a label spells a number."""
    try:
        float(label)
    except ValueError:
        return False
    return True


def _has_long_numbers(array: NDArray[Any]) -> bool:
    sizes = np.abs(array.astype(np.float64, copy=False))
    return bool(((sizes >= EXACT_INTEGERS) & (sizes < np.inf)).any())


def _unmasked(values: Any) -> NDArray[Any]:
    data: NDArray[Any] = np.asarray(values.data)
    if data.dtype.names:
        fields = {name: _unmasked(values[name]) for name in data.dtype.names}
        types = [(name, x.dtype, x.shape[data.ndim :]) for name, x in fields.items()]
        records = np.empty(data.shape, types)
        for name, field in fields.items():
            records[name] = field
        return records
    if not np.ma.is_masked(values):
        return data
    kind, missing = data.dtype.kind, None
    if kind in "mM":
        missing = np.array("NaT", data.dtype)
    elif kind in "bf" or (kind in "iu" and not _has_long_numbers(data)):
        missing = np.array(np.nan)
    return np.where(values.mask, missing, data)  # type: ignore[arg-type]


def _from_polars(name: str, series: pl.Series, training: bool) -> Column:
    dtype = type(series.dtype)
    if dtype is pl.Null:
        return Column.from_array(name, np.full(len(series), np.nan))
    if dtype not in (pl.Int128, pl.UInt128):  # Arrow has no such types.
        return Column.from_arrow(name, series, training)
    try:
        return Column.from_integers(name, series.to_list())
    except OverflowError:
        return Column.from_arrow(name, series.cast(pl.Float64), training)


def _from_pyarrow(name: str, values: Any) -> Any:
    pa = sys.modules["pyarrow"]
    if is_pandas_extension(values.type):
        return plain_cells(name, to_pandas(values))
    values = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    if pa.types.is_dictionary(values.type) and hasattr(values.type.value_type, "extension_name"):
        # arrow-rs would see only the storage of the dictionary's values.
        chunks = [chunk.dictionary.take(chunk.indices) for chunk in values.chunks]
        return pa.chunked_array(chunks, values.type.value_type)
    return values


def _from_numpy(name: str, array: NDArray[Any]) -> Any:
    if array.ndim != 1 or array.dtype.names:
        raise TypeError(
            f"column '{name}' holds several values in each row; make a column of each of them"
        )
    kind = array.dtype.kind
    if kind in NUMERIC_KINDS:
        return machine_numbers(array)
    if kind == "c":
        raise ValueError(f"Complex data not supported: split column '{name}' into two real ones")
    if kind in "mM":
        unit, _ = np.datetime_data(array.dtype)
        if unit not in ("ms", "us", "ns"):
            unit = "D" if kind == "M" and unit in "YMWD" else "us"
        return pl.Series(array.astype(f"{kind}8[{unit}]"))
    return _from_objects(name, (array.astype(str) if kind == "S" else array).tolist())


def _from_pandas(values: Any) -> Any:
    dtype, array = values.dtype, getattr(values, "array", values)
    if isinstance(dtype, np.dtype):
        return values.to_numpy()
    if dtype.name == "category":
        return array
    if getattr(dtype, "storage", None) == "pyarrow":
        return array.__arrow_array__()
    if getattr(dtype, "tz", None) is not None:
        instants = _from_numpy("", array.tz_convert(None).to_numpy())
        return instants.cast(pl.Datetime(instants.dtype.time_unit, "UTC"))
    if dtype.name.startswith("period"):
        return array.to_timestamp().to_numpy()
    if dtype.kind in NUMERIC_KINDS:
        if array.isna().any():
            floats = array.to_numpy(dtype=np.float64, na_value=np.nan)
            is_rounded = dtype.kind in "iu" and _has_long_numbers(floats)
            return array.to_numpy(dtype=object, na_value=None) if is_rounded else floats
        return np.asarray(array, dtype=getattr(dtype, "numpy_dtype", None))
    return np.asarray(array, dtype=object)


def _from_categorical(name: str, values: Any, training: bool) -> Column:
    levels, codes = values.categories, values.codes.astype(np.int32)
    is_ordered = training and values.ordered
    is_by_size = levels.is_monotonic_increasing or levels.is_monotonic_decreasing
    # Kept as numbers, levels still match once the column has lost its category type.
    kind = levels.dtype.kind
    are_numbers = kind in NUMERIC_KINDS or (kind in "mM" and (is_by_size or not values.ordered))
    if not is_ordered and len(codes) < len(levels):
        used, codes[codes >= 0] = np.unique(codes[codes >= 0], return_inverse=True)
        levels = levels.take(used)
    if not are_numbers:
        column = Column.from_codes(name, codes, [str(level) for level in levels])
        return column.ordinal() if is_ordered else column
    entries = as_column(name, levels)
    if not is_ordered:
        return entries.take(codes).categorical()
    entries = entries.exact_levels()
    if entries.labels is None and not is_by_size:
        entries = entries.ordered(levels.tolist())
    return entries.take(codes).ordinal()


def _from_objects(name: str, cells: list[Any]) -> Any:
    types = set(map(type, cells)) - {type(None)}
    if types != {str}:
        cells = [None if _is_missing(cell) else cell for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if all(issubclass(kind, _TIMES) for kind in types):
        return _from_times(name, cells, types)
    if all(issubclass(kind, _NUMBERS) for kind in types) and np.timedelta64 not in types:
        return _from_numbers(cells, types)
    if all(kind.__name__ == "Period" for kind in types):
        return _from_numpy(name, sys.modules["pandas"].PeriodIndex(cells).to_timestamp().to_numpy())
    for row, cell in enumerate(cells):
        if not (cell is None or isinstance(cell, (str, *_NUMBERS, *_TIMES)) or _is_label(cell)):
            raise TypeError(
                f"column '{name}' holds a {type(cell).__name__} in row {row} ({cell!r:.60}); "
                "each cell of the argument must be a string, a number or a date"
            )
    return pl.Series([None if cell is None else as_text(cell) for cell in cells], dtype=pl.String)


def _from_numbers(cells: list[Any], types: set[type]) -> Any:
    numbers = np.array(cells)
    if numbers.dtype.kind in "biu":
        return numbers
    numbers = numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)
    are_integers = all(issubclass(kind, Integral) for kind in types)
    if are_integers and _has_long_numbers(numbers) and np.nanmax(np.abs(numbers)) < 2.0**127:
        return pl.Series([None if cell is None else int(cell) for cell in cells], dtype=pl.Int128)
    return numbers


def _from_times(name: str, cells: list[Any], types: set[type]) -> Any:
    if types <= {np.datetime64} or types <= {np.timedelta64}:
        return _from_numpy(name, np.array(cells, dtype=next(iter(types))))
    if all(issubclass(kind, dt.date) for kind in types) and types != {dt.date}:
        zones = {cell.tzinfo is not None for cell in cells if isinstance(cell, dt.datetime)}
        if len(zones) > 1:
            raise ValueError(
                f"column '{name}' mixes times with and without a time zone; give every one its zone"
            )
        zone = dt.UTC if True in zones else None
        midnight = dt.time(tzinfo=zone)
        instants = [dt.datetime.combine(x, midnight) if type(x) is dt.date else x for x in cells]
        return pl.Series(instants, dtype=pl.Datetime("us", zone and "UTC"))
    if len(types) > 1 and not all(issubclass(kind, dt.timedelta) for kind in types):
        mixture = " and ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"column '{name}' mixes {mixture}; cast it to one type")
    return pl.Series(cells)


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return type(cell).__name__ in ("NAType", "NaTType")


def _is_label(cell: object) -> bool:
    return isinstance(cell, enum.Enum | uuid.UUID) or is_instance(cell, "pandas", "Interval")
