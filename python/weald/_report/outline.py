"""A tree as the data that the page's script draws."""

from typing import Any

import polars as pl

from weald._base.text import figure
from weald._trees.base import BaseTree
from weald.plot._canvas import percent, shorten
from weald.plot._colours import ink_on
from weald.plot._models import class_names, target_name, value_name
from weald.plot._nodes import Node, describe

_MOST_SPLITS = 1000
_MOST_CLASSES, _MOST_DEPTH = 5, 60


def outline(tree: BaseTree) -> list[dict[str, Any]]:
    """The nodes in preorder. Of a large tree, only the splits of the most rows are kept."""
    table = tree.nodes()
    splits = table.filter(pl.col("feature").is_not_null(), pl.col("depth") < _MOST_DEPTH)
    # A split has more rows than any below it, so its parent is kept whenever it is.
    kept = splits.sort("n", descending=True, maintain_order=True)["node"][:_MOST_SPLITS]
    nodes = describe(tree, table, table["parent"].is_in(kept.implode()).fill_null(True))
    places, classes = {node: at for at, node in enumerate(nodes)}, class_names(tree)
    title = target_name(tree) if classes else value_name(tree)
    return [
        {
            "children": [places[child] for child in node.children],
            "condition": shorten(node.facts["condition"] or "All rows", 300),
            "answer": _answer(node.answers),
            "question": shorten(node.facts["feature"], 22) if node.children else "",
            "value": shorten(node.value, 14),
            "share": node.facts["share"],
            "percent": percent(node.facts["share"]),
            "leaves": node.n_leaves,
            "fill": node.fill,
            "ink": ink_on(node.fill),
            "details": [(title, node.value), *_details(node, classes)],
        }
        for node in nodes
    ]


def _answer(answers: list[str]) -> str:
    """As many levels as fit on a line, and the count of the rest."""
    count = 1
    while count < len(answers) and len(", ".join(answers[: count + 1])) <= 20:
        count += 1
    more = f" +{len(answers) - count:,}" if count < len(answers) else ""
    return shorten(", ".join(answers[:count]), 24 - len(more)) + more


def _details(node: Node, classes: list[str]) -> list[tuple[str, str]]:
    facts = node.facts
    likeliest = sorted(zip(node.shares, classes, strict=True), key=lambda pair: -pair[0])
    return [
        *((f"P({name})", f"{share:.3f}") for share, name in likeliest[:_MOST_CLASSES] if share),
        ("Rows", f"{facts['n']:,} ({percent(facts['share'])})"),
        ("Misclassified" if classes else "Deviance", figure(facts["deviance"])),
        *([("Leaves below", f"{node.n_leaves:,}")] if node.n_leaves > 1 else []),
        ("Node", str(facts["node"])),
    ]
