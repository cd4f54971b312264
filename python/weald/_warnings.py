"""The package's warnings."""

import inspect
import warnings

from sklearn import exceptions

_PASSED_OVER = "weald.", "sklearn."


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
    """Warn, and point at the first caller outside the package and scikit-learn's wrappers."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_PASSED_OVER):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
