"""Pickles that outlast renames and new fields. All that they name of weald is `from_pickle`."""

import dataclasses
from typing import Any

from weald import _weald
from weald._base.threads import thread_count

CLASSES: dict[str, type] = {}
"""Each class that is pickled, by a name without a module."""


def from_pickle(content: str | bytes) -> Any:
    """Rebuild a part of a pickle. `pickle` calls this, and there is no need to call it yourself.

    It is the only name in weald that a pickle holds, so a pickle opens in every later release.

    Parameters
    ----------
    content : str or bytes
        The name of a class, of which `pickle` will fill in a blank instance, or a model file.

    Returns
    -------
    object
        The instance, or the fitted trees in the file.

    Examples
    --------
    >>> import pickle, weald
    >>> b"from_pickle" in pickle.dumps(weald.RandomForestRegressor(7))
    True
    """
    if isinstance(content, bytes):
        return _weald.from_bytes(content, thread_count(None))
    if content not in CLASSES:
        raise ValueError(f"this pickle was saved by a newer weald, which has {content}; upgrade")
    return object.__new__(CLASSES[content])


from_pickle.__module__ = "weald"


def to_file_bytes(native: object) -> bytes:
    """Write a native model as the bytes of a file that leaves nothing out."""
    return _weald.to_bytes(native, thread_count(None))


def reduce_native(native: object) -> tuple[Any, ...]:
    """Tell `pickle` how to rebuild a native model."""
    return from_pickle, (to_file_bytes(native),)


class Picklable:
    """The base of every class whose instances are in pickles that users keep.

    A field that a dataclass gains needs a default, which older pickles then get.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("weald."):
            CLASSES[cls.__name__] = cls

    def __reduce_ex__(self, protocol: Any) -> str | tuple[Any, ...]:
        kind = type(self)
        if CLASSES.get(kind.__name__) is not kind:  # A user's subclass is pickled as usual.
            return super().__reduce_ex__(protocol)
        return from_pickle, (kind.__name__,), self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        defaults: dict[str, Any] = {}
        kind: type = type(self)
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
            if field.default is not dataclasses.MISSING:
                defaults[field.name] = field.default
            elif field.default_factory is not dataclasses.MISSING:
                defaults[field.name] = field.default_factory()
        vars(self).update(state | {name: x for name, x in defaults.items() if name not in state})
