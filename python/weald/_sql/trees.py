"""One tree as a CASE expression."""

from collections.abc import Callable
from typing import Any, TypeAlias

from weald._sql.features import Features

Leaf: TypeAlias = list[tuple[int, float]]
"""Each output that may not be 0, with its value."""
Test: TypeAlias = tuple[int, float | list[int], list[int] | None, bool]
"""A feature, its threshold or some levels, the other levels met, and whether the first go left."""


def tree_sql(
    nodes: list[Any],
    features: Features,
    leaf_sql: Callable[[Leaf], str],
    counted: Callable[[str], str],
) -> tuple[str, int]:
    """The value of the leaf that a row reaches among `plain_nodes`, and the depth of nesting.

    Parsers limit nesting. So a CASE goes on into the child that would nest deeper, and only the
    other is nested: the depth is then at most log2 of the leaves, however deep the tree is. Each
    piece of text passes through `counted`, which may raise.
    """
    # A node's depth of nesting, and its parts, last first. Children come after their parent.
    done: dict[int, tuple[int, list[str]]] = {}
    for at in reversed(range(len(nodes))):
        if isinstance(nodes[at], list):
            done[at] = 0, [counted(leaf_sql(nodes[at]))]
            continue
        children, tests, missing_left = nodes[at]
        left, right = map(done.pop, children)
        if left == right and left[0] == 0:
            done[at] = left
            continue
        nests_left = left[0] < right[0] if left[0] != right[0] else not missing_left
        (inner_depth, inner), (depth, parts) = (left, right) if nests_left else (right, left)
        condition = _condition(tests, nests_left, nests_left == missing_left, features)
        parts.append(f"WHEN {counted(condition)} THEN {_joined(inner)}")
        done[at] = max(depth, inner_depth + 1), parts
    depth, parts = done[0]
    return _joined(parts), depth


def _joined(parts: list[str]) -> str:
    last, *branches = parts
    return f"CASE {' '.join(reversed(branches))} ELSE {last} END" if branches else last


def _condition(tests: list[Test], left: bool, takes_missing: bool, features: Features) -> str:
    """Whether a row goes to one side, by the first of the tests that can place it."""
    if len(tests) == 1:
        placed = _side(tests[0], left != takes_missing, features)
        return f"({placed}) IS NOT TRUE" if takes_missing else placed
    answers = (
        f"WHEN {_side(test, left, features)} THEN TRUE WHEN {_side(test, not left, features)} "
        "THEN FALSE"
        for test in tests
    )
    return f"CASE {' '.join(answers)} ELSE {'TRUE' if takes_missing else 'FALSE'} END"


def _side(test: Test, left: bool, features: Features) -> str:
    at, rule, other_levels, goes_left = test
    if isinstance(rule, list):
        return features[at].among(rule if left == goes_left else other_levels or [])
    return features[at].at_most(rule) if left == goes_left else features[at].above(rule)
