"""From the crate's numbers back to values of a column's own type."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

MICROSECONDS_PER_DAY = 86_400e6


def in_unit(unit: str, cells: ArrayLike) -> pl.Series:
    """Numbers as values of the named `Unit`. Times come in microseconds."""
    values = np.asarray(cells, dtype=np.float64)
    match unit:
        case "Boolean":
            return pl.Series(values != 0)
        case "Date":
            return pl.Series((values / MICROSECONDS_PER_DAY).round().astype(np.int32)).cast(pl.Date)
        case "Time":
            return pl.Series(values.round().astype(np.int64) * 1000).cast(pl.Time)
        case "Datetime":
            return pl.Series(values.round().astype("M8[us]"))
        case "Duration":
            return pl.Series(values.round().astype("m8[us]"))
    return pl.Series(values)
