"""Libraries that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """If an import in this block fails, say which extra would supply it."""
    try:
        yield
    except ModuleNotFoundError as cause:
        message = (
            f"this part of weald needs {cause.name}, from the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a clone of weald"
        )
        raise ModuleNotFoundError(message, name=cause.name) from cause
