"""Results that show properly at a prompt and in a notebook."""

from html import escape
from typing import Any

import polars as pl

from weald._base.text import cell_text


class Text(str):
    """A string of several lines that shows as those lines, without quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def preformatted(text: str) -> str:
    """Text as HTML that keeps its lines, and in which nothing is markup."""
    # MathJax would otherwise take what lies between two dollar signs for a formula.
    return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(text)}</pre>'


class WholeTable(pl.DataFrame):
    """A table that shows every row, column and character, whatever polars' settings are.

    So do the tables that its `select`, `filter` and `sort` give.
    """

    def select(self, *args: Any, **options: Any) -> "WholeTable":
        return WholeTable(super().select(*args, **options))

    def filter(self, *args: Any, **options: Any) -> "WholeTable":
        return WholeTable(super().filter(*args, **options))

    def sort(self, *args: Any, **options: Any) -> "WholeTable":
        return WholeTable(super().sort(*args, **options))

    def __str__(self) -> str:
        # Text goes last, where its length pushes no figure out of sight.
        columns = []
        for series in sorted(self, key=lambda series: series.dtype == pl.String):
            cells = [series.name, *map(cell_text, series)]
            width = min(max(map(len, cells)), _WIDEST_PADDING)
            pad = str.ljust if series.dtype == pl.String else str.rjust
            columns.append([pad(cell, width) for cell in cells])
        return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))

    __repr__ = __str__

    def _repr_html_(self, **options: Any) -> str:
        def row(tag: str, cells: Any) -> str:
            start = f'<{tag} style="text-align: left">'
            texts = map(escape, map(cell_text, cells))
            return "<tr>" + "".join(f"{start}{text}</{tag}>" for text in texts) + "</tr>"

        rows = [row("th", self.columns), *(row("td", cells) for cells in self.iter_rows())]
        return f'<table class="dataframe tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'

    def __reduce__(self) -> tuple[Any, ...]:
        return pl.DataFrame, (pl.DataFrame(self),)


# One very long cell must not pad every other row to its length.
_WIDEST_PADDING = 200
