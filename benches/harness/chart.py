"""The charts of the README and the manual."""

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


def draw_loss_against_time(
    losses: dict[str, float], times: dict[str, float], own: list[str], reference: str, path: Path
) -> None:
    """Draw a point for each model, with its figures relative to those of `reference`."""
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    ax = figure.subplots()
    ax.axhline(1, color="0.85", linewidth=0.8, zorder=0)
    for name, loss in losses.items():
        colour, shift, side = ("#3f90da", 6, "left") if name in own else ("0.45", -6, "right")
        ax.scatter(times[name], loss, color=colour)
        ax.annotate(name, (times[name], loss), (shift, 3), textcoords="offset points", ha=side)
    ax.set(xscale="log", xlim=(min(times.values()) / 1.5, max(times.values()) * 1.5))
    ax.set(xlabel=f"fit time / {reference}'s", ylabel=f"test loss / {reference}'s")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(y=0.1)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
