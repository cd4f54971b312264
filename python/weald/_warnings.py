"""The package's warnings."""

import inspect
import warnings

from sklearn import exceptions


class WealdWarning(UserWarning):
    """The class of every warning that weald gives.

    Examples
    --------
    >>> import warnings, weald
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", weald.WealdWarning)
    """


class DataConversionWarning(WealdWarning, exceptions.DataConversionWarning):
    """Input was reshaped, in a case for which scikit-learn has a warning of this name."""


def warn(message: str, category: type[WealdWarning] = WealdWarning) -> None:
    """Warn, and point at the first caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("weald."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
