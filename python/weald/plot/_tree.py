"""A tree from the top down, with its leaves in one row."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from weald._base.rules import FLAG, NONE, whole
from weald._base.text import figure
from weald._trees.base import BaseTree
from weald.plot._canvas import FittedText, canvas, percent, shorten
from weald.plot._colours import GREY, INK, ink_on
from weald.plot._models import snapshot_of, target_name, value_name
from weald.plot._nodes import Node, describe, is_weighted, observed, probability_text, risk_class

# The drawing is laid out in points, with y running down, and then scaled as a whole.
_FONT, _LINE, _PAD, _GAP, _STEM = 9.0, 11.5, 4.0, 7.0, 7.0
_LEVEL_CHARACTERS, _LEVEL_LINES, _MOST_LEVELS = 20, 3, 5000
_LONGEST_LEVEL = 200
_USUAL_ENDS, _USUAL_DEPTH, _MOST_ENDS, _MOST_INCHES = 20, 8, 256, 60


@dataclass
class _Card:
    """All that is written about a node: the answer above its box, and the question below."""

    answer: list[str]
    box: list[str]
    question: str
    x: float = 0

    @property
    def box_width(self) -> float:
        return max(_width(self.box[0], "bold"), *map(_width, self.box[1:])) + 2 * _PAD + 2


def tree(
    model: BaseTree,
    max_depth: int | None = None,
    *,
    label: Any = None,
    all_levels: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree, with each node's prediction and fraction of the rows.

    A tree of two classes is coloured by risk, and any other by prediction.

    Parameters
    ----------
    model : tree
        A fitted tree, or one of a forest's: `forest.tree(0)`.
    max_depth : int, optional
        Where to cut the drawing. By default, as deep as it stays readable: up to 20 branch ends.
        A node at the cut says how many leaves are below it.
    label : optional
        The class whose probability is the risk. By default, the one of two that was rarer in
        training.
    all_levels : bool, default=False
        Write out each branch's levels in full, and not only three lines of them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The text shrinks to fit. By default, a new figure as large as the tree needs.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> ax = weald.plot.tree(weald.DecisionTreeRegressor().fit(homes, "price"))
    >>> [text.get_text() for text in ax.texts][:6]
    ['7', '100%', 'town', 'Hove', '9', '50%']
    """
    model = snapshot_of(model, BaseTree)
    (whole(0) | NONE).check(max_depth=max_depth)
    FLAG.check(all_levels=all_levels)
    followed = risk_class(model, label)
    table = model.nodes(_USUAL_DEPTH if max_depth is None else min(max_depth, model.n_nodes_))
    table = table.filter(pl.col("depth") <= _depth(table, max_depth))
    nodes = describe(model, table, followed=followed)
    if all_levels and (n_levels := sum(len(node.answers) for node in nodes)) > _MOST_LEVELS:
        raise ValueError(
            f"all_levels=True would write {n_levels:,} levels, and {_MOST_LEVELS:,} is the most; "
            "lower max_depth, or read them in nodes()"
        )
    cards = {node: _card(node, followed is not None, all_levels) for node in nodes}
    left, right = _spread(nodes, cards)
    forks, boxes = _stack(nodes, cards)
    box_height = len(cards[nodes[0]].box) * _LINE + 2 * _PAD
    key = _key(model, nodes[0], followed is not None)
    bottom = boxes[-1] + box_height + 3 * _LINE
    width, height = max(right - left, _width(key)) + 2 * _GAP, bottom + 2 * _GAP

    shrink = min(1, _MOST_INCHES * 72 / max(width, height))
    ax = canvas(ax, (width * shrink / 72 + 0.1, height * shrink / 72 + 0.1), grid=None)
    ax.set_axis_off()
    # Spare room becomes margin, since the text does not grow to fill it.
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    width, height, centre = max(width, room[0]), max(height, room[1]), (left + right) / 2
    ax.set_xlim(centre - width / 2, centre + width / 2)
    ax.set_ylim((bottom + height) / 2, (bottom - height) / 2)
    ax.set_aspect("equal")

    def write(x: float, top: float, lines: list[str], **style: object) -> None:
        for at, line in enumerate(lines):
            baseline = top + (at + 0.76) * _LINE
            ax.add_artist(FittedText(x, baseline, line, _FONT, (1, 1), va="baseline", **style))

    branches, thickness = [], []
    for node, card in cards.items():
        depth, x = node.facts["depth"], card.x
        top = boxes[depth if node.children else -1]
        ax.add_patch(
            FancyBboxPatch(
                (x - card.box_width / 2, top),
                card.box_width,
                box_height,
                boxstyle="round,pad=0,rounding_size=4",
                facecolor=node.fill,
                edgecolor=GREY if node.children else INK,
                linewidth=0.5 if node.children else 0.8,
                linestyle="-" if node.children or node.n_leaves == 1 else "--",
            )
        )
        write(x, forks[depth] + _STEM, card.answer, color=INK)
        write(x, top + _PAD, card.box[:1], color=ink_on(node.fill), weight="bold")
        write(x, top + _PAD + _LINE, card.box[1:], color=ink_on(node.fill))
        if card.question:
            style = {"color": INK, "weight": "bold"} if node.children else {"color": GREY}
            write(x, top + box_height + 2, [card.question], **style)
        for child in node.children:
            fork, end = forks[depth + 1], cards[child].x
            below_answer = fork + _STEM + len(cards[child].answer) * _LINE + 1
            branches += [
                [(x, fork - _STEM + 2), (x, fork), (end, fork), (end, fork + _STEM - 1)],
                [(end, below_answer), (end, boxes[depth + 1 if child.children else -1])],
            ]
            thickness += [0.7 + 2 * child.facts["share"]] * 2
    lines = LineCollection(branches, colors="#9aa5b1", linewidths=thickness or 1, zorder=0)
    ax.add_collection(lines, autolim=False)
    write(centre, bottom - _LINE, [key], color=GREY)
    return ax


def _depth(table: pl.DataFrame, max_depth: int | None) -> int:
    """The depth at which to cut."""
    # Each split above the cut adds one end to the root's.
    splits = table["depth"].filter(table["feature"].is_not_null()).to_numpy()
    ends = np.append(1, 1 + np.bincount(splits).cumsum())
    if max_depth is None:
        return min(int((ends <= _USUAL_ENDS).sum()) - 1, _USUAL_DEPTH)
    if (count := ends[min(max_depth, len(ends) - 1)]) > _MOST_ENDS:
        raise ValueError(
            f"max_depth={max_depth} would draw {count:,} branch ends, and {_MOST_ENDS} is the "
            f"most; use {(ends <= _MOST_ENDS).sum() - 1} or less, or browse it with weald.report"
        )
    return max_depth


def _key(model: BaseTree, root: Node, by_risk: bool) -> str:
    if root.shown is None:
        return f"Boxes: {value_name(model)}, share of rows"
    probability = "weighted probability" if is_weighted(root) else "probability"
    parts = [
        f"{probability} of {shorten(root.shown[0], 18)} (darker is higher)"
        if by_risk
        else f"its {probability}",
        "its observed rows, share of all rows" if is_weighted(root) else "share of rows",
    ]
    return f"Boxes: predicted {target_name(model)}, {', '.join(parts)}"


def _card(node: Node, by_risk: bool, all_levels: bool) -> _Card:
    probability, counts = [], []
    if node.shown:
        name, value = node.shown
        probability = [f"P({shorten(name, 10)}) " * by_risk + probability_text(value)]
        counts = [observed(node, name)] if is_weighted(node) else []
    if "events" in node.facts:
        counts = [f"{figure(node.facts['events'])} events, {node.facts['n']:,} rows"]
    box = [shorten(node.value, 18), *probability, *counts, percent(node.facts["share"])]
    cut = f"{node.n_leaves:,} leaves" if node.n_leaves > 1 else ""
    question = shorten(node.facts["feature"], 28) if node.children else cut
    return _Card((_wrap_all if all_levels else _wrap)(node.answers), box, question)


def _wrap(answers: list[str]) -> list[str]:
    """A few short lines of levels, and the count of those that did not fit."""
    if len(answers) == 1:
        answer = answers[0].removesuffix(" or missing")
        return [shorten(answer, 32), *(["or missing"] if answer != answers[0] else [])]
    lines: list[list[str]] = []
    for answer in (shorten(answer, _LEVEL_CHARACTERS) for answer in answers):
        if len(lines) > _LEVEL_LINES:
            break
        if lines and len(", ".join([*lines[-1], answer])) <= _LEVEL_CHARACTERS - 4:
            lines[-1].append(answer)
        else:
            lines.append([answer])
    if len(lines) > _LEVEL_LINES:
        del lines[_LEVEL_LINES - 1 :]
        lines.append([f"+ {len(answers) - sum(map(len, lines)):,} more"])
    return [", ".join(line) for line in lines]


def _wrap_all(answers: list[str]) -> list[str]:
    """Every level in full, in a block that grows in width as well as in height."""
    levels = [shorten(answer, _LONGEST_LEVEL) for answer in answers]
    width = max(_LEVEL_CHARACTERS, 2 * sum(len(level) + 2 for level in levels) ** 0.5)
    lines: list[str] = []
    for level in levels:
        if lines and len(lines[-1]) + len(level) + 2 <= width:
            lines[-1] += f", {level}"
        else:
            lines.append(level)
    return lines


def _spread(nodes: list[Node], cards: dict[Node, _Card]) -> tuple[float, float]:
    """Set each card's x, with sibling branches as close as their outlines allow at every depth."""
    n_depths = 1 + max(node.facts["depth"] for node in nodes)
    outlines, offsets = dict[Node, NDArray[np.float64]](), dict[Node, float]()
    for node in reversed(nodes):
        card, depth = cards[node], node.facts["depth"]
        # How far the branch reaches to the left and right, at each depth's answers and boxes.
        reach = np.full((2, n_depths, 2), -np.inf)
        if node.children:
            first, second = (outlines.pop(child) for child in node.children)
            offsets[node] = half = ((first[1] + second[0]).max() + _GAP) / 2
            outward = np.array([half, -half])[:, None, None]
            reach = np.maximum(first + outward, second - outward)
        else:
            reach[:, depth:] = 2  # The line down to the row of leaves.
        question = _width(card.question, "bold" if node.children else "normal")
        reach[:, depth, 0] = max(map(_width, card.answer), default=0) / 2 + 2
        reach[:, depth if node.children else -1, 1] = max(card.box_width, question) / 2
        outlines[node] = reach
    for node in nodes:
        for side, child in zip((-1, 1), node.children, strict=False):
            cards[child].x = cards[node].x + side * offsets[node]
    left, right = outlines[nodes[0]].max(axis=(1, 2))
    return -left, right


def _stack(nodes: list[Node], cards: dict[Node, _Card]) -> tuple[list[float], list[float]]:
    """For each depth, the y of the branches that lead to it and of the tops of its boxes."""
    answer_lines: dict[int, int] = {}
    for node, card in cards.items():
        depth = node.facts["depth"]
        answer_lines[depth] = max(answer_lines.get(depth, 0), len(card.answer))
    below_top = (len(cards[nodes[0]].box) + 1) * _LINE + 2 * _PAD + _STEM + 2
    forks, boxes = [0.0], [0.0]
    for depth in range(1, len(answer_lines)):
        forks.append(boxes[-1] + below_top)
        boxes.append(forks[-1] + 2 * _STEM + answer_lines[depth] * _LINE)
    return forks, boxes


@lru_cache(1024)
def _width(text: str, weight: str = "normal") -> float:
    font = FontProperties(size=_FONT, weight=weight)
    # Glyphs are fitted to whole pixels, which widens small text by a few percent.
    return 1.04 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
