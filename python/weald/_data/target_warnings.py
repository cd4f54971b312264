"""Warnings about targets that may have been misread, or that leak into features or other rows."""

from collections.abc import Iterator

import numpy as np

from weald._data.arguments import Arguments
from weald._data.columns import as_column
from weald._data.tables import find_column
from weald._data.targets import Observed
from weald._weald import Column, Dataset

# In a table of no more rows than this, a feature may well equal the target by design or by chance.
FEW_ROWS = 50


def target_warnings(
    given: Arguments, dataset: Dataset, observed: Observed, holds_rows_out: bool = True
) -> Iterator[str]:
    """What is suspect about the targets of a training table."""
    yield from observed.task.warnings(observed.values)
    is_ungrouped = given.values("groups") is None
    if holds_rows_out and is_ungrouped and (repeated := dataset.repeated_fraction(observed.native)):
        yield (
            f"{repeated:.0%} of the rows have a copy that is the same in every feature, so "
            "errors out of bag or in cross-validation will look smaller than on new rows; pass "
            "groups that keep the copies together, or keep one of each with their number as "
            "sample_weight"
        )
    if dataset.schema.named and dataset.n_rows > FEW_ROWS:
        for role, values in zip(given.targets, np.atleast_2d(observed.values.T), strict=False):
            if (values != values[0]).any():
                yield from _leaks(given, dataset, role)


def _leaks(given: Arguments, dataset: Dataset, role: str) -> Iterator[str]:
    schema, name = dataset.schema, given.name(role)
    y = as_column("y", given.values(role), training=False)
    if copies := dataset.copies_of(y):
        yield (
            f"column '{copies[0]}' equals {role} on every row, so the model only learns to copy "
            "it; drop it from X, or pass its name as y"
        )
    elif name in schema.names and _determines(as_column(name, find_column(given.X, name, "y")), y):
        yield (
            f"{role} has the name of column '{name}' and follows from it, so the model only "
            "learns to convert that column; drop it from X, or rename y if it is known at "
            "prediction"
        )


def _determines(feature: Column, y: Column) -> bool:
    """Whether `y` is a recoding of the feature's levels, or rises or falls with its numbers."""
    cells = feature.cells()
    order = np.argsort(cells)
    steps, changes = np.diff(cells[order]), np.diff(y.cells()[order])
    if (changes[steps == 0] != 0).any():
        return False
    if feature.labels is not None or y.labels is not None:
        # Each class of text must come from one stretch of the numbers.
        return feature.labels is not None or int(np.count_nonzero(changes)) < len(y.labels or ())
    return bool((changes >= 0).all() or (changes <= 0).all())
