"""The README's chart."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .report import Figures


def draw_leads(seconds: dict[str, Figures], path: Path) -> None:
    """Draw, for each kind of work and each table, the fastest peer's time over weald's."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    for ax, (work, times) in zip(
        figure.subplots(1, len(seconds), sharey=True), seconds.items(), strict=True
    ):
        peers = [
            min(time for name, time in row.items() if name != "weald") for row in times.values()
        ]
        leads = np.array(peers) / [row["weald"] for row in times.values()]
        ax.bar_label(ax.barh(list(times), leads, color="#3f90da"), fmt="%.1fx", padding=3)
        ax.axvline(1, color="black", linewidth=0.8)
        ax.set(title=work, xlabel="peer's time / weald's", xlim=(0, 1.15 * leads.max()))
        ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    figure.savefig(path, dpi=110)
