"""Warnings about training data that may have been misread."""

import re
from typing import Any

from weald._data.columns import as_column
from weald._data.parts import column_of
from weald._data.targets import Observed
from weald._data.training import feature_positions
from weald._warnings import warn
from weald._weald import Schema

_LABELS_READ = 100
_DATE = re.compile(
    r"""( \d{4}[-/.]\d\d?[-/.]\d\d?            # 2024-01-31
        | \d\d?[-/.]\d\d?[-/.]\d{4}            # 31.01.2024
        | \d\d?/\d\d?/\d\d                     # 1/31/24
        | \d\d?[- ][a-z]{3,9}[- ](\d\d){1,2}   # 31-Jan-24
        | [a-z]{3,9}\.?\ \d\d?,\ \d{4}         # January 31, 2024
        ) ([ T]\d\d?:\d\d.*)?""",
    re.IGNORECASE | re.VERBOSE,
)


def warn_of_dates_as_text(schema: Schema, categorical_features: Any, X: Any = None) -> None:
    """Warn of text columns that hold dates. An identifier has no levels, so `X` is read for it."""
    if all(coding == "number" for coding, _ in schema.codings()):
        return  # Describing a wide table's every column would take a good part of a small fit.
    declared = set(feature_positions("categorical_features", categorical_features, schema.names))
    for at, feature in enumerate(schema.as_dict()["features"]):
        match feature["kind"]:
            case {"Categorical": {"Text": levels}} if at not in declared:
                labels = levels[:_LABELS_READ]
            case "Identifier" if X is not None:
                labels = as_column("", column_of(X, schema, at)[:_LABELS_READ]).labels or []
            case _:
                continue
        dates = [label for label in labels if _DATE.fullmatch(label.strip())]
        if len(dates) > max(2, len(labels) / 2):  # Two levels have no order to lose.
            warn(
                f"column '{feature['name']}' is text but holds dates (such as '{dates[0]}'), so "
                "their order is lost; parse it, as with str.to_datetime(format) or "
                "pandas.to_datetime (if these are categories, list it in categorical_features)"
            )


def warn_of_continuous_classes(observed: Observed) -> None:
    """Warn if the classes look like a measurement in whole numbers, such as a price."""
    classes, n_rows = observed.classes, len(observed.values)
    if classes is not None and classes.dtype.kind in "iuf" and len(classes) > max(50, n_rows / 5):
        warn(
            f"y has {len(classes):,} classes in {n_rows:,} rows, so it looks continuous; use a "
            "regressor, or cast y to text if these really are classes"
        )
