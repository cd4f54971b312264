"""Docstrings that are put together from shared parts."""

import inspect
from collections.abc import Callable
from string import Template
from typing import TypeVar

T = TypeVar("T")


def documented(**parts: str) -> Callable[[T], T]:
    """Fill each `$name` in a docstring with the part of that name."""

    def fill(owner: T) -> T:
        owner.__doc__ = Template(inspect.cleandoc(owner.__doc__ or "")).substitute(parts)
        return owner

    return fill
