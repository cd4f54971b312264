"""One column, in any of the forms that people hold it in, as a native column.

Nothing here runs a polars query: polars' thread pool does not survive a fork.
"""

import datetime as dt
import enum
import sys
import uuid
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weald._weald import Column

NUMERIC_KINDS = "biuf"

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Test for a class of an optional library, without importing that library."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, c)) for c in classes)


def as_column(name: str, values: Any) -> Column:
    """Read a Series, an Arrow array, or a one-dimensional numpy array."""
    cells = plain_cells(name, values)
    if isinstance(cells, np.ndarray):
        return Column.from_array(name, cells)
    if is_instance(cells, "pandas", "Categorical"):
        return _from_categorical(name, cells)
    column = Column.from_arrow(name, cells)
    return column.ordinal() if is_ordered_arrow(getattr(cells, "type", None)) else column


def plain_cells(name: str, values: Any) -> Any:
    """Reduce a column to a numeric array, a pandas Categorical, or a source of Arrow data."""
    if is_instance(values, "pandas", "Series", "Index", "Categorical"):
        values = _from_pandas(values)
    if is_instance(values, "pyarrow", "Array"):
        return sys.modules["pyarrow"].chunked_array([values])
    if isinstance(values, pl.Series) and values.dtype == pl.Object:
        return _from_objects(name, values.to_list())
    return _from_numpy(name, values) if isinstance(values, np.ndarray) else values


def is_ordered_arrow(data_type: Any) -> bool:
    """Whether a pyarrow type is an ordered dictionary."""
    return bool(getattr(data_type, "ordered", False))


def as_array(values: Any) -> NDArray[Any]:
    """Turn lists and other array-likes into an array, with each cell keeping its type."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        gap = np.nan if values.dtype.kind in NUMERIC_KINDS else None
        return np.where(values.mask, gap, values.data)  # type: ignore[arg-type]
    array = np.asarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)  # numpy has turned any numbers into text.
    return array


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


def _from_numpy(name: str, array: NDArray[Any]) -> Any:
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
        return array.tz_convert(None).to_numpy()
    if dtype.name.startswith("period"):
        return array.to_timestamp().to_numpy()
    if dtype.kind in NUMERIC_KINDS:
        if array.isna().any():
            return array.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.asarray(array, dtype=getattr(dtype, "numpy_dtype", None))
    return np.asarray(array, dtype=object)


def _from_categorical(name: str, values: Any) -> Column:
    levels = values.categories
    if levels.dtype.kind in NUMERIC_KINDS + "mM":
        # Kept as numbers, these still match once the column has lost its category type.
        column = as_column(name, np.asarray(values))
        if not values.ordered:
            return column.categorical()
        if levels.is_monotonic_increasing or levels.is_monotonic_decreasing:
            return column
        if not column.is_temporal:
            return column.ordered(levels.tolist())
    column = Column.from_codes(name, values.codes.astype(np.int32), [str(x) for x in levels])
    return column.ordinal() if values.ordered else column


def _from_objects(name: str, cells: list[Any]) -> Any:
    types = set(map(type, cells)) - {type(None)}
    if types != {str}:
        cells = [None if _is_gap(cell) else cell for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if all(issubclass(kind, _TIMES) for kind in types):
        return _from_times(name, cells, types)
    if all(issubclass(kind, _NUMBERS) for kind in types) and np.timedelta64 not in types:
        numbers = np.array(cells)
        return numbers if numbers.dtype.kind in NUMERIC_KINDS else numbers.astype(np.float64)
    for row, cell in enumerate(cells):
        if not (cell is None or isinstance(cell, (str, *_NUMBERS, *_TIMES)) or _is_label(cell)):
            raise TypeError(
                f"column '{name}' holds a {type(cell).__name__} in row {row} ({cell!r:.60}); "
                "each cell of the argument must be a string, a number or a date"
            )
    return pl.Series([None if cell is None else as_text(cell) for cell in cells], dtype=pl.String)


def _from_times(name: str, cells: list[Any], types: set[type]) -> Any:
    if types <= {np.datetime64} or types <= {np.timedelta64}:
        return _from_numpy(name, np.array(cells, dtype=next(iter(types))))
    if all(issubclass(kind, dt.date) for kind in types) and types != {dt.date}:
        instants = [dt.datetime.combine(x, dt.time()) if type(x) is dt.date else x for x in cells]
        return pl.Series(instants, dtype=pl.Datetime("us", "UTC"))
    if len(types) > 1 and not all(issubclass(kind, dt.timedelta) for kind in types):
        mixture = " and ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"column '{name}' mixes {mixture}; cast it to one type")
    return pl.Series(cells)


def _is_gap(cell: object) -> bool:
    if isinstance(cell, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return type(cell).__name__ in ("NAType", "NaTType")


def _is_label(cell: object) -> bool:
    return isinstance(cell, enum.Enum | uuid.UUID) or is_instance(cell, "pandas", "Interval")
