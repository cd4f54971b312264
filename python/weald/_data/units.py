"""From the crate's numbers back to values of a column's own type."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

MICROSECONDS_PER_DAY = 86_400e6


def in_unit(unit: str, cells: ArrayLike) -> pl.Series:
    """Numbers as values of the named `Unit`. Times come in microseconds, `Integers` as digits."""
    if unit == "Integers":
        return _integers([int(digits) for digits in np.asarray(cells)])
    values = np.asarray(cells, dtype=np.float64)
    match unit:
        case "Boolean":
            return pl.Series(values != 0)
        case "Date":
            return pl.Series((values / MICROSECONDS_PER_DAY).round().astype(np.int32)).cast(pl.Date)
        case "Time":
            return pl.Series(values.round().astype(np.int64) * 1000).cast(pl.Time)
        case "ZonedDatetime":
            return in_unit("Datetime", values).cast(pl.Datetime("us", "UTC"))
        case "Datetime" | "NaiveDatetime":
            return pl.Series(values.round().astype("M8[us]"))
        case "Duration":
            return pl.Series(values.round().astype("m8[us]"))
    return pl.Series(values)


def _integers(values: list[int]) -> pl.Series:
    least, most = min(values), max(values)
    if least >= -(2**63) and most < 2**63:
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values, dtype=pl.UInt64 if least >= 0 and most < 2**64 else pl.Int128)
