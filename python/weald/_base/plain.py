"""Parameters and labels as plain JSON data, and back, so that loading them runs no code.

JSON's own values stand for themselves. Any other is `{tag: content}`, with a tag from `_READERS`.
"""

import datetime as dt
import inspect
import math
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection

from weald._data.columns import is_instance

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}
_SPLITTERS = {
    name: kind for name, kind in vars(model_selection).items() if hasattr(kind, "get_n_splits")
}


def to_plain(value: Any) -> Any:
    """Describe a value as JSON data, or raise TypeError."""
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if type(value) is list:
        return [to_plain(item) for item in value]
    tag, content = _tagged(value)
    return {tag: to_plain(content)}


def from_plain(data: Any) -> Any:
    """Rebuild the value that `to_plain` described."""
    if isinstance(data, list):
        return [from_plain(item) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    return _READERS[tag](from_plain(content))


def _tagged(value: Any) -> tuple[str, Any]:
    match value:
        case np.generic():
            return "scalar", np.array([value])
        case np.ndarray() if value.dtype.kind in "biufmMOSU" and value.dtype.itemsize:
            return "array", _array_parts(value)
        case Mapping():
            return "dict", [[key, item] for key, item in value.items()]
        case tuple() | range():
            return "tuple", list(value)
        case set() | frozenset():
            return "set", sorted(value, key=repr)
        case bytes():
            return "bytes", value.hex()
        case dt.datetime() if getattr(value, "nanosecond", 0):
            return "timestamp", value.isoformat()
        case dt.datetime(tzinfo=ZoneInfo(key=str(zone))):
            return "zoned", [value.isoformat(), zone]
        case dt.datetime():
            return "datetime", value.isoformat()
        case dt.date() | dt.time():
            return "date" if isinstance(value, dt.date) else "time", value.isoformat()
        case dt.timedelta():
            return "timedelta", [value.days, value.seconds, value.microseconds]
        case Decimal() | uuid.UUID():
            return "decimal" if isinstance(value, Decimal) else "uuid", str(value)
        case np.random.RandomState():
            return "random_state", value.get_state(legacy=False)
        case np.random.Generator():
            return "generator", value.bit_generator.state
    if is_instance(value, "pandas", "Period"):
        return "period", [value.ordinal, value.freqstr]
    if is_instance(value, "pandas", "Interval"):
        return "interval", [value.left, value.right, value.closed]
    if _SPLITTERS.get(type(value).__name__) is type(value):
        # A repeated splitter keeps some of its arguments apart.
        known = vars(value) | getattr(value, "cvargs", {})
        arguments = {name: known[name] for name in inspect.signature(type(value)).parameters}
        return "splitter", [type(value).__name__, arguments]
    if hasattr(value, "__array__") and not isinstance(value, np.ndarray):
        return _tagged(np.asarray(value))
    raise TypeError(f"a {type(value).__name__} cannot be stored without code")


def _array_parts(array: NDArray[Any]) -> list[Any]:
    kind, cells = array.dtype.kind, array.ravel()
    if kind in "mM":
        cells = cells.astype(np.int64)
    elif kind == "f":
        cells = cells.astype(np.float64)
    # Text is as wide as its cells are, and not as wide as a file says.
    return [kind if kind in "SU" else array.dtype.str, list(array.shape), cells.tolist()]


def _array(parts: list[Any]) -> NDArray[Any]:
    name, shape, cells = parts
    if name in ("S", "U"):
        return np.array(cells, name).reshape(shape)
    if (dtype := np.dtype(name)).kind not in "biufmMO":
        raise TypeError(f"no array is stored as {name!r}")
    return np.fromiter(cells, dtype).reshape(shape)


def _bit_generator(state: dict[str, Any]) -> Any:
    if not 0 <= state["state"].get("pos", 0) <= len(state["state"].get("key", ())):
        raise ValueError("a generator's position is outside its state")  # numpy does not check.
    bits = _BIT_GENERATORS[state["bit_generator"]](0)
    bits.state = state
    return bits


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state


def _interval(parts: list[Any]) -> Any:
    pd, (left, right, closed) = import_module("pandas"), parts
    if isinstance(left, dt.datetime | dt.timedelta):
        left, right = pd.Index([left, right])
    return pd.Interval(left, right, closed)


_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "scalar": lambda array: array[0],
    "array": _array,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "bytes": bytes.fromhex,
    "datetime": dt.datetime.fromisoformat,
    "zoned": lambda parts: dt.datetime.fromisoformat(parts[0]).astimezone(ZoneInfo(parts[1])),
    "timestamp": lambda text: import_module("pandas").Timestamp(text),
    "period": lambda parts: import_module("pandas").Period(ordinal=parts[0], freq=parts[1]),
    "interval": _interval,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": lambda parts: dt.timedelta(*parts),
    "decimal": Decimal,
    "uuid": uuid.UUID,
    "random_state": _random_state,
    "generator": lambda state: np.random.Generator(_bit_generator(state)),
    "splitter": lambda parts: _SPLITTERS[parts[0]](**parts[1]),
}
