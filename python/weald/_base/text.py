"""Numbers, facts and small tables as plain text."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import ArrayLike


def figure(value: float) -> str:
    """A number to about four digits, in full where that is not long."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def cell_text(value: object) -> str:
    """A float as a `figure`, and anything else as it prints."""
    return figure(value) if isinstance(value, float) else str(value)


def largest(sizes: ArrayLike, most: int) -> list[int]:
    """The positions of the items to show, if there is room for only so many, in their own order."""
    return sorted(np.argsort(-np.asarray(sizes), kind="stable")[:most].tolist())


def aligned(facts: Mapping[str, float | str]) -> str:
    """One line for each fact, with the values in a column."""
    width = max(map(len, facts))
    return "\n".join(f"{name:<{width}}  {cell_text(value)}" for name, value in facts.items())


def table_text(table: pl.DataFrame) -> str:
    """A small table in full, whatever polars' display settings are."""
    columns: list[list[str]] = []
    for series in table:
        cells = [series.name, *map(cell_text, series)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if columns else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))
