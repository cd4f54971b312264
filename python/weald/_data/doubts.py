"""Warnings about training data that may have been misread."""

from weald._data.targets import Observed
from weald._warnings import warn


def warn_of_continuous_classes(observed: Observed) -> None:
    """Warn if the classes look like a measurement in whole numbers, such as a price."""
    classes, n_rows = observed.classes, len(observed.values)
    if classes is not None and classes.dtype.kind in "iuf" and len(classes) > max(50, n_rows / 5):
        warn(
            f"y has {len(classes):,} classes in {n_rows:,} rows, so it looks continuous; use a "
            "regressor, or cast y to text if these really are classes"
        )
