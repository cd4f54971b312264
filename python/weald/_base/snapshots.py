"""How a call answers from one fit, although another thread may refit the estimator meanwhile.

A fit replaces the fitted state in one step, and never changes it in place. So a shallow copy of an
estimator holds one fit for good, and every public method and property runs on such a copy.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

T = TypeVar("T")

# By scikit-learn's convention, only methods with these prefixes change an estimator.
_CHANGING = "fit", "partial_fit", "set_"


def snapshot(estimator: T) -> T:
    """A shallow copy. `copy.copy` would take longer than predicting a row does."""
    twin = object.__new__(type(estimator))
    twin.__dict__ = estimator.__dict__.copy()
    return twin


def answer_from_snapshots(kind: type) -> None:
    """Make the public methods and properties that a class defines run on a snapshot."""
    for name, member in list(vars(kind).items()):
        if name.startswith(("_", *_CHANGING)):
            continue
        if isinstance(member, FunctionType):
            setattr(kind, name, _on_snapshot(member))
        elif isinstance(member, property) and member.fget:
            setattr(kind, name, member.getter(_on_snapshot(member.fget)))


def _on_snapshot(method: Callable[..., T]) -> Callable[..., T]:
    @functools.wraps(method)
    def wrapped(self: Any, *args: Any, **kwargs: Any) -> T:
        return method(snapshot(self), *args, **kwargs)

    return wrapped
