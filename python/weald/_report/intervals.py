"""Prediction intervals on held-out rows, and how often they hold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from weald._base.scored import Scored, effective_size
from weald._base.text import figure
from weald._report.evidence import CLEAR, FEWEST_ROWS, absolute_errors
from weald._report.verdict import percentage
from weald.plot._canvas import canvas, legend, numbered
from weald.plot._colours import BLUE, GREY, INK, RED, tint
from weald.plot._models import some_rows

_LEVELS, _SHOWN = (0.5, 0.8, 0.9, 0.95), 0.9
_MOST_ROWS = 120


@dataclass(frozen=True)
class Intervals:
    """The intervals of some rows at one level, and their coverage at several."""

    scored: Scored
    ends: NDArray[np.float64]
    coverage: dict[float, float]

    @classmethod
    def of(cls, model: Any, X: Any, scored: Scored) -> Self:
        """Predict them for the rows that were scored."""
        ends = {level: model.predict_interval(X, level) for level in _LEVELS}
        y = scored.observed.values
        coverage = {level: float(scored.weights @ _holds(ends[level], y)) for level in _LEVELS}
        return cls(scored, ends[_SHOWN], coverage)

    @property
    def finding(self) -> str:
        """The coverage and the width, in a sentence."""
        weights, coverage = self.scored.weights, self.coverage[_SHOWN]
        text = (
            f"Its {_SHOWN:.0%} intervals hold {percentage(coverage)} of the observed values, and "
            f"are {figure(float(weights @ np.ptp(self.ends, axis=1)))} wide on average."
        )
        error = np.sqrt(_SHOWN * (1 - _SHOWN) / effective_size(weights))
        is_short = _SHOWN - coverage > max(CLEAR * error, 0.02)
        return f"{text} They miss too often on these rows." if is_short else text

    def draw_rows(self, title: str, ax: Axes) -> Axes:
        """Some rows in the order of their predictions, each with its interval."""
        scored, n_rows = self.scored, len(self.ends)
        rows = some_rows(np.arange(n_rows)[:, None], n_rows, _MOST_ROWS, scored.observed.weights)[0]
        rows = rows[np.argsort(scored.outputs[rows[:, 0], 0], kind="stable"), 0]
        x, y, ends = np.arange(1, len(rows) + 1), scored.observed.values[rows], self.ends[rows]
        ax, holds = canvas(ax), _holds(ends, y)
        bars = ax.vlines(x, ends[:, 0], ends[:, 1], color=tint(BLUE, 0.45), linewidth=2)
        (inside,) = ax.plot(x[holds], y[holds], "o", color=INK, markersize=2.5)
        (outside,) = ax.plot(x[~holds], y[~holds], "x", color=RED, markersize=5)
        key = [(bars, f"{_SHOWN:.0%} interval"), (inside, "Inside"), (outside, "Outside")]
        legend(ax, key, loc="upper left")
        some = f"{len(rows):,} of the rows" if len(rows) < n_rows else "Rows"
        numbered(ax.xaxis, f"{some}, in order of prediction", whole=True)
        numbered(ax.yaxis, f"Observed {title}")
        return ax

    def draw_coverage(self, ax: Axes) -> Axes:
        """The coverage that was found, against the one that was asked for."""
        ax = canvas(ax, grid="both")
        ends = min(0.4, *self.coverage.values()) - 0.02, 1.02
        (found,) = ax.plot(_LEVELS, list(self.coverage.values()), "o-", color=BLUE)
        (ideal,) = ax.plot(ends, ends, color=GREY, linewidth=1, linestyle="--", zorder=1)
        legend(ax, [(found, "Held out"), (ideal, "Perfect")], loc="upper left")
        ax.set(xlim=ends, ylim=ends)
        for axis, title in (ax.xaxis, "Coverage asked for"), (ax.yaxis, "Coverage found"):
            numbered(axis, title)
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        return ax


def fixed_interval(scored: Scored) -> str | None:
    """For a model with no intervals of its own, how wide one would have to be on these rows."""
    errors, weights = absolute_errors(scored), scored.weights
    if effective_size(weights) < FEWEST_ROWS:
        return None
    # Rounding in the weights must not take in one row more.
    reach = np.quantile(errors, _SHOWN - 1e-9, method="inverted_cdf", weights=weights)
    coverage = percentage(float(weights @ (errors <= reach)))
    return (
        f"An interval of {figure(float(reach))} on each side of the prediction holds {coverage} of "
        "the observed values. For intervals that suit each row, and a check of their coverage, "
        "fit a QuantileForestRegressor or an AutoForestRegressor."
    )


def _holds(ends: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (ends[:, 0] <= y) & (y <= ends[:, 1])
