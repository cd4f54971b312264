"""Methods that only some estimators have, and the error that says why another lacks one."""

from typing import Any


class UnavailableError(ValueError, AttributeError):
    """An estimator cannot give something. As an `AttributeError`, it lets `hasattr` say no."""


class Unavailable:
    """Stands in a class for a method that it lacks, and gives the reason to whoever asks for it."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise UnavailableError(f"{owner.__name__} has no {self._name}: {self._reason}")
