"""Colours that colour-blind readers can tell apart, with shapes as a second cue."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap, Normalize, to_hex, to_rgb
from numpy.typing import ArrayLike

INK, GREY, FAINT = "#1f2933", "#6b7480", "#e4e7eb"

# Petroff's sequence, "Accessible Color Sequences for Data Visualization" (arXiv 2107.02270).
_SERIES = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
_MARKERS = "o^sDvPX<>p*"

BLUE, AMBER, RED = _SERIES[:3]
SHADES = ListedColormap(mpl.colormaps["YlGnBu"](np.linspace(0.06, 0.85, 256)), "weald")
"""For areas. It darkens steadily, so it also reads in grey."""
RISK_SHADES = ListedColormap(mpl.colormaps["OrRd"](np.linspace(0, 0.62, 256)), "weald_risk")
"""For the probability of one class of two."""
DOT_SHADES = ListedColormap(mpl.colormaps["viridis"](np.linspace(0.93, 0.05, 256)), "weald_dots")
"""For points, none of which may fade into the page."""


def colour(series: int) -> str:
    """The colour of a class or a line."""
    return _SERIES[series % len(_SERIES)]


def marker(series: int) -> str:
    """The shape of a class. There is one more than there are colours, so pairs repeat late."""
    return _MARKERS[series % len(_MARKERS)]


def spanning(values: ArrayLike) -> Normalize:
    """A colour scale over the finite values. Equal values fall in its middle."""
    finite = np.ma.masked_invalid(values).compressed()
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    slack = 0 if low < high else abs(low) / 10 or 1
    return Normalize(low - slack, high + slack)


def tint(base: Any, strength: float) -> str:
    """A colour, thinned with white."""
    red, green, blue = 1 - strength * (1 - np.array(to_rgb(base)))
    return to_hex((red, green, blue))


def ink_on(fill: Any) -> str:
    """The colour of text that reads best on a fill."""
    luminance = np.power(to_rgb(fill), 2.2) @ [0.2126, 0.7152, 0.0722]
    return INK if luminance > 0.22 else "#ffffff"
