"""The parts that plots share. A user's text reaches a figure through these, and stays literal."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import QuadMesh
from matplotlib.colorbar import Colorbar
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import Formatter, MaxNLocator
from numpy.typing import NDArray

from weald.plot._colours import FAINT, GREY, colour, ink_on, marker

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, the text between two dollar signs is set as mathematics."""

MOST_TICKS = 40
MOST_IN_LEGEND = 20
MOST_VECTOR_POINTS = 1500
_PREFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class Numbers(Formatter):
    """Ticks that need no offset or power of ten in the corner: 0.25, 1950, 200k."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.12g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        """Write all the ticks of an axis in one unit."""
        largest = max(map(abs, values), default=0)
        values = [value if abs(value) > largest * 1e-12 else 0 for value in values]
        if 1e4 < largest < 1e15:
            unit, prefix = next(pair for pair in _PREFIXES if largest >= 2 * pair[0])
            short = _aligned([value / unit for value in values])
            if max(map(len, short)) <= 6:
                return [self.fix_minus(text) + prefix if float(text) else "0" for text in short]
        return list(map(self.fix_minus, _aligned(values)))


def _aligned(values: list[float]) -> list[str]:
    """Numbers with as many decimals as any of them needs."""
    texts = [f"{value:.14g}" for value in values]
    if any("e" in text for text in texts):
        return [f"{value:.10g}" for value in values]
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
    return [f"{value:.{decimals}f}" for value in values]


class FittedText(Text):
    """Text that shrinks with its Axes, so that it never leaves the room that it was given.

    At `size` points it just fits when a unit of the data spans `needs` points along x and y.
    """

    def __init__(
        self, x: float, y: float, text: str, size: float, needs: Sequence[float], **style: Any
    ) -> None:
        centred: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
        super().__init__(x, y, text, fontsize=size, clip_on=False, **centred | LITERAL | style)
        self._size, self._needs = size, needs

    def draw(self, renderer: Any) -> None:
        """Take the size that the Axes now allow."""
        origin, corner = self.get_transform().transform([(0, 0), (1, 1)])
        spans = np.abs(corner - origin) / renderer.points_to_pixels(1)
        self.set_fontsize(self._size * min(1, *(spans / self._needs)))
        super().draw(renderer)


def canvas(
    ax: Axes | None,
    size: tuple[float, float] = (6.4, 4.2),
    grid: Literal["x", "y", "both"] | None = "y",
) -> Axes:
    """Style the given Axes, or make some on a figure of `size` inches."""
    if ax is None:
        # Importing pyplot is left to those who draw through it, which a report does not.
        from matplotlib import pyplot as plt

        _, ax = plt.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.8)
    return ax


def height_for(n_rows: float) -> float:
    """The inches that a figure needs for so many named rows."""
    return max(2.2, 1.1 + 0.24 * n_rows)


def shorten(text: object, most: int = 32) -> str:
    """One line of at most so many characters. The middle goes: names often differ at the end."""
    line, tail = str(text), (most - 1) * 2 // 5
    if len(line) > most:
        line = f"{line[: most - 1 - tail]}…{line[-tail:]}"
    return "".join(char if char.isprintable() else " " for char in line)


def percent(fraction: float) -> str:
    """A fraction as a percentage, which is never rounded to nothing."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    return f"{fraction:.1%}" if 0 < fraction < 0.01 else f"{fraction:.0%}"


def numbered(axis: Axis, title: str, whole: bool = False) -> None:
    """Title an axis of numbers, which for a count are `whole`."""
    axis.set_label_text(title, **LITERAL)
    axis.set_major_formatter(Numbers())
    # Labels take more room side by side than one above another.
    bins: Any = 7 if axis is axis.axes.xaxis else "auto"
    axis.set_major_locator(
        MaxNLocator(bins, steps=[1, 2, 5], integer=whole, min_n_ticks=1 if whole else 2)
    )


def named(axis: Axis, title: str, names: Sequence[object], n_ticks: int = MOST_TICKS) -> None:
    """Title an axis that has a name at each of 0, 1, 2, ..., or if crowded at every few."""
    axis.set_label_text(title, **LITERAL)
    places = range(0, len(names), -(-len(names) // n_ticks) or 1)
    is_level = axis is axis.axes.xaxis
    for most in range(24 if is_level else 32, 49, 4):
        labels = [shorten(names[at], most) for at in places]
        if len(set(labels)) == len(labels):
            break
    style = dict(LITERAL)
    room = axis.axes.get_window_extent().width / axis.axes.figure.dpi * 0.75
    if is_level and (max(map(len, labels), default=0) + 1) * len(labels) * 0.075 > room:
        style |= {"rotation": 45 if len(labels) < 20 else 90, "rotation_mode": "anchor"}
        style |= {"ha": "right", "va": "center"}
    axis.set_ticks(places, labels, **style)


def legend(
    ax: Axes,
    entries: Sequence[tuple[Artist, str]],
    title: str | None = None,
    loc: Any = None,
    most: int = 40,
) -> None:
    """Add a key, which stands beside the Axes unless it is given a place in them.

    A label has at `most` so many characters.
    """
    place = {"loc": loc} if loc else {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    if (more := len(entries) - MOST_IN_LEGEND) > 1:
        entries = [*entries[:MOST_IN_LEGEND], (Line2D([], [], alpha=0), f"and {more} more")]
    key = ax.legend(
        [handle for handle, _ in entries],
        [" "] * len(entries),  # Given now, a label that starts with "_" would be left out.
        title=title and shorten(title, 24),
        alignment="left",
        fontsize=9,
        title_fontsize=9,
        labelspacing=0.5 if len(entries) <= 12 else 0.15,
        frameon=bool(loc),
        edgecolor="none",
        **place,
    )
    key.get_title().set(**LITERAL)
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        text.set(text=shorten(label, most), **LITERAL)


def remark(ax: Axes, text: str) -> None:
    """Add a small note above the Axes, clear of any title."""
    ax.set_title(text, loc="right", fontsize=9, color=GREY, **LITERAL)


def remark_on_classes(ax: Axes, n_shown: int, n_classes: int) -> None:
    """Say so if only the commonest classes are drawn."""
    if n_shown < n_classes:
        remark(ax, f"The {n_shown} commonest of {n_classes:,} classes")


def colour_bar(ax: Axes, shades: ScalarMappable, title: str) -> Colorbar:
    """Add a key to a scale of colours."""
    bar = ax.figure.colorbar(shades, ax=ax, format=Numbers(), fraction=0.05, pad=0.03, aspect=28)
    bar.set_label(title, **LITERAL)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(color=GREY, labelsize=9)
    bar.set_alpha(1)
    return bar


def dots(n_points: int, weights: NDArray[np.float64] | None = None) -> dict[str, Any]:
    """A scatter's style: the more points, the smaller and fainter. Areas follow weights."""
    crowd = np.log10(max(n_points, 1))
    return {
        "s": np.interp(crowd, [2, 3, 4, 5], [30, 13, 5, 2]) * relative_areas(weights),
        "alpha": np.interp(crowd, [2, 3, 4, 5], [0.9, 0.65, 0.35, 0.15]),
        "linewidths": 0,
        "rasterized": n_points > MOST_VECTOR_POINTS,
    }


def relative_areas(weights: NDArray[np.float64] | None) -> Any:
    """Each point's area against the usual one, kept between a speck and a blot."""
    if weights is None:
        return 1.0
    return (weights / weights[weights > 0].mean()).clip(0.1, 8) * (weights > 0)


def class_key(classes: Sequence[str]) -> list[tuple[Artist, str]]:
    """The legend's entries for points that are marked by class."""
    return [
        (Line2D([], [], color=colour(at), marker=marker(at), linestyle=""), name)
        for at, name in enumerate(classes)
    ]


def scatter_classes(
    ax: Axes,
    x: NDArray[Any],
    y: NDArray[Any],
    codes: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
    **style: Any,
) -> None:
    """Mark each point by its class, with the rarest classes on top."""
    counts = np.bincount(codes)
    for code in np.argsort(-counts, kind="stable"):
        rows, look = codes == code, dots(len(codes), weights) | style
        look["s"] = look["s"] if weights is None else look["s"][rows]
        ax.scatter(x[rows], y[rows], color=colour(code), marker=marker(code), **look)


def heat_map(ax: Axes, shades: NDArray[Any], texts: NDArray[Any] | None, **scale: Any) -> QuadMesh:
    """Fill a grid of cells, centred on whole numbers, and write in them. NaN stays blank."""
    x, y = (np.arange(count + 1) - 0.5 for count in shades.shape[::-1])
    borders: dict[str, Any] = {} if texts is None else {"edgecolor": "white", "linewidth": 0.8}
    mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(shades), **scale, **borders)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if texts is not None:
        needs = 6 * np.char.str_len(texts).max() + 4, 13
        for row, column in np.argwhere(texts != ""):
            ink = ink_on(mesh.to_rgba(shades[row, column]))
            ax.add_artist(FittedText(column, row, str(texts[row, column]), 9, needs, color=ink))
    return mesh
