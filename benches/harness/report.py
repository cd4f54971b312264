"""Print results as Markdown tables, one row per case and one column per contender."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import Any

import polars as pl

Figures = Mapping[str, Mapping[str, Any]]
"""A figure for each case and contender."""

_PER_SECOND = {"s": 1, "ms": 1e3, "µs": 1e6}


def print_table(title: str, figures: Figures) -> None:
    """Print the figures. A contender that has none for some case gets a blank."""
    columns = dict.fromkeys(name for row in figures.values() for name in row)
    rows = [
        [case, *(_text(row.get(name, "")) for name in columns)] for case, row in figures.items()
    ]
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_cell_alignment="RIGHT",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cols=-1,
        tbl_rows=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=100,
    ):
        print(f"\n{title}\n\n{pl.DataFrame(rows, schema=['table', *columns], orient='row')}")


def print_ratios(title: str, seconds: Figures, unit: str = "s") -> None:
    """Print times, and how many times faster "weald" is than each peer and than the fastest."""
    times = {
        case: {name: time * _PER_SECOND[unit] for name, time in row.items()}
        for case, row in seconds.items()
    }
    print_table(f"{title}, {unit}", times)

    ratios = {case: _speedups(row) for case, row in seconds.items() if len(row) > 1}
    if not ratios:
        return
    # A mean over only some of the cases could not be compared with the means beside it.
    complete = set.intersection(*map(set, ratios.values()))
    means = {peer: geometric_mean(row[peer] for row in ratios.values()) for peer in complete}
    cells = {
        case: {peer: f"{ratio:.2f}x" for peer, ratio in row.items()}
        for case, row in (ratios | {"geometric mean": means}).items()
    }
    print_table(f"{title}, peer's time / weald's", cells)


def _speedups(seconds: Mapping[str, float]) -> dict[str, float]:
    ratios = {name: time / seconds["weald"] for name, time in seconds.items() if name != "weald"}
    return ratios | {"fastest peer": min(ratios.values())} if len(ratios) > 1 else ratios


def _text(figure: Any) -> str:
    if isinstance(figure, str):
        return figure
    return f"{figure:,.0f}" if figure >= 1000 else f"{figure:.4g}"
