"""A tree as the data that the page's script draws."""

from typing import Any

import numpy as np

from weald._base.text import figure
from weald._trees.base import BaseTree
from weald.plot._canvas import percent, shorten
from weald.plot._colours import ink_on
from weald.plot._models import class_names, target_name, value_name
from weald.plot._nodes import Node, describe, is_weighted, observed, probability_text, risk_class

_RISKS = {"misclassification": "Misclassified", "brier": "Summed Brier score"}
_MOST_SPLITS, _LONGEST_CONDITION = 1000, 1500
_MOST_CLASSES, _MOST_DEPTH = 5, 60


def outline(tree: BaseTree, label: object) -> list[dict[str, Any]]:
    """The nodes in preorder. Of a large tree, only the splits of the most rows are kept."""
    followed = risk_class(tree, label)
    nodes = describe(tree, tree.nodes(_MOST_DEPTH, max_splits=_MOST_SPLITS), followed=followed)
    places, classes = {node: at for at, node in enumerate(nodes)}, class_names(tree)
    title = target_name(tree) if classes else value_name(tree)
    risk = _RISKS[tree._native.settings["risk"]] if classes else "Deviance"
    return [
        {
            "children": [places[child] for child in node.children],
            "condition": shorten(node.facts["condition"] or "All rows", _LONGEST_CONDITION),
            "answer": _answer(node.answers),
            "question": shorten(node.facts["feature"], 22) if node.children else "",
            "value": _value(node, followed is not None),
            "share": node.facts["share"],
            "percent": percent(node.facts["share"]),
            "leaves": node.n_leaves,
            "fill": node.fill,
            "ink": ink_on(node.fill),
            "details": [(title, node.value), *_details(node, classes, risk)],
        }
        for node in nodes
    ]


def _value(node: Node, by_risk: bool) -> str:
    """The prediction, and in a tree that is coloured by risk, the risk."""
    if node.shown and by_risk:
        return f"{shorten(node.value, 8)} · {probability_text(node.shown[1])}"
    return shorten(node.value, 14)


def _answer(answers: list[str]) -> str:
    """As many levels as fit on a line, and the count of the rest."""
    if answers and answers[0].startswith(("≤ ", "> ")) and len(answers) == 1:
        return shorten(answers[0], 48)  # A threshold is of no use without all its digits.
    count = 1
    while count < len(answers) and len(", ".join(answers[: count + 1])) <= 20:
        count += 1
    more = f" +{len(answers) - count:,}" if count < len(answers) else ""
    return shorten(", ".join(answers[:count]), 24 - len(more)) + more


def _details(node: Node, classes: list[str], risk: str) -> list[tuple[str, str]]:
    facts = node.facts
    likeliest = np.argsort(-node.probabilities, kind="stable")[:_MOST_CLASSES]
    leading = {classes[at]: node.probabilities[at] for at in likeliest if node.probabilities[at]}
    counted = leading if is_weighted(node) else {}
    return [
        *((f"P({name})", f"{p:.3f}") for name, p in leading.items()),
        *((f"Observed {name}", observed(node, name)) for name in counted),
        ("Rows", f"{facts['n']:,} ({percent(facts['share'])})"),
        *([("Events", figure(facts["events"]))] if "events" in facts else []),
        (risk, figure(facts["deviance"])),
        *([("Leaves below", f"{node.n_leaves:,}")] if node.n_leaves > 1 else []),
        ("Node", str(facts["node"])),
    ]
