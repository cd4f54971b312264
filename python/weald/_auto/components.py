"""The parts that an AutoForest kept, as a table and in words."""

from typing import Any

import polars as pl

_SCHEMA = {
    "part": pl.String,
    "weight": pl.Float64,
    "error": pl.Float64,
    "gain": pl.Float64,
    "settings": pl.String,
}


def components_table(components: list[dict[str, Any]]) -> pl.DataFrame:
    """A row for each of the crate's `Component`s."""
    rows = []
    for component in components:
        ((kind, settings),) = component["settings"].items()
        part, words = _DESCRIBERS[kind](**settings)
        rows.append(component | {"part": part, "settings": words})
    return pl.DataFrame(rows, schema=_SCHEMA)


def _linear(splines: bool, n_terms: int, penalty: float) -> tuple[str, str]:
    return "splines" if splines else "linear", f"{n_terms:,} terms, penalty {penalty:.3g}"


def _forest(n_trees: int, max_features: int, min_samples_split: int) -> tuple[str, str]:
    return "forest", f"{n_trees} trees, {max_features=}, {min_samples_split=}"


def _boosting(
    n_copies: int,
    n_rounds: int,
    max_depth: int,
    learning_rate: float,
    random_fraction: float,
    linear_start: float,
) -> tuple[str, str]:
    splits = {0.0: "best", 1.0: "random"}.get(random_fraction, "mixed")
    words = f"{n_copies} x {n_rounds} trees, depth {max_depth}, rate {learning_rate:g}"
    start = f", from {linear_start:g} x linear" if linear_start else ""
    return f"boosting, {splits} splits", words + start


_DESCRIBERS: dict[str, Any] = {"linear": _linear, "forest": _forest, "boosting": _boosting}
