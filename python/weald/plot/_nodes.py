"""A tree's nodes in the words and colours in which plots and reports show them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import Normalize, to_hex
from numpy.typing import NDArray

from weald._base.text import figure
from weald._tasks.classification import Classification
from weald._trees.base import BaseTree
from weald.plot._colours import RISK_SHADES, SHADES, colour, spanning, tint
from weald.plot._models import class_names, followed_class

_OR_MISSING = " or missing"


@dataclass(eq=False)
class Node:
    """A node that is shown. It has no `children` if it is a leaf, or if the tree is cut at it."""

    facts: dict[str, Any]
    """Its row of `nodes()`."""
    answers: list[str]
    """What its parent's feature is on the way here: levels, or one comparison."""
    value: str
    probabilities: NDArray[np.float64]
    """Of each class."""
    shown: tuple[str, float] | None
    """The class whose probability is written and coloured, with that probability."""
    fill: str
    n_leaves: int
    children: list["Node"] = field(default_factory=list)


def describe(
    tree: BaseTree, table: pl.DataFrame, norm: Normalize | None = None, followed: int | None = None
) -> list[Node]:
    """Describe some rows of the table of nodes, which hold the parent of each.

    Nodes are coloured by the probability of the `followed` class, or else by their prediction.
    """
    classes, nodes = class_names(tree), dict[int, Node]()
    columns = [f"probability_{name}" for name in classes]
    values = table[columns].to_numpy() if classes else table["value"].to_numpy()
    numbers = np.zeros(0) if classes else values
    norm, texts = norm or spanning(numbers), _distinct(numbers)
    task = tree._task
    predicted = task.decide(values) if isinstance(task, Classification) else np.zeros(0, np.intp)
    # Square roots keep low risks apart, where one small leaf has a far higher one.
    risks = np.zeros(0) if followed is None else np.sqrt(values[:, followed])
    shades = RISK_SHADES(spanning(risks)(risks)) if len(risks) else np.zeros((0, 4))
    for at, facts in enumerate(table.drop(columns).iter_rows(named=True)):
        probabilities, shown = values[at] if classes else np.zeros(0), None
        if not classes:
            value, fill = texts[at], to_hex(SHADES(norm(values[at])))
        elif followed is None:
            best, even = predicted[at], 1 / max(len(classes), 2)
            purity = max(probabilities[best] - even, 0) / (1 - even)
            value, fill = classes[best], tint(colour(best), 0.15 + 0.47 * purity)
            shown = value, probabilities[best]
        else:
            value, shown = classes[predicted[at]], (classes[followed], probabilities[followed])
            fill = to_hex(shades[at])
        parent = nodes.get(facts["parent"])
        answers = _answers(parent, facts["condition"]) if parent else []
        nodes[facts["node"]] = node = Node(
            facts, answers, value, probabilities, shown, fill, facts["n_leaves"]
        )
        if parent:
            parent.children.append(node)
    return list(nodes.values())


def risk_class(tree: BaseTree, label: object) -> int | None:
    """The class by whose probability a tree is coloured: that of `label`, or the rarer of two."""
    return None if label is None and len(class_names(tree)) != 2 else followed_class(tree, label)


def probability_text(probability: float) -> str:
    """Two decimals, or for a small probability, two digits."""
    return f"{probability:#.2g}" if 0 < probability < 0.1 else f"{probability:.2f}"


def is_weighted(node: Node) -> bool:
    """Whether its probabilities are weighted, and so differ from the fractions of its rows."""
    return f"count_{node.value}" in node.facts


def observed(node: Node, label: str) -> str:
    """A class's rows in a weighted node, and their fraction of its rows."""
    count, fraction = node.facts[f"count_{label}"], node.facts[f"observed_{label}"]
    return f"{count:,} of {node.facts['n']:,} ({fraction:.1%})"


def _distinct(values: Any) -> list[str]:
    """Short numbers, unless they are so close that more digits are needed to tell them apart."""
    spread = np.ptp(values) if len(values) else 0
    digits = int(np.log10(np.abs(values).max() / spread)) + 3 if spread else 0
    return [figure(value) if digits <= 4 else f"{value:,.{digits}g}" for value in values]


def _answers(parent: Node, condition: str) -> list[str]:
    answer = condition.removeprefix(f"{parent.facts['feature']} ")
    if answer.startswith("in {"):
        levels = parent.facts["right_levels" if parent.children else "left_levels"]
        return [*levels, "missing"] if answer.endswith(_OR_MISSING) else levels
    if answer.startswith("<= "):
        return [f"≤{answer[2:]}"]
    return [answer.removeprefix("= " if answer[0] == "=" else "is ")]
