"""Rows that are held as dicts, as JSON gives them."""

import datetime as dt
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald._weald import Rows, Schema

_LONGEST_DATE = len("2024-01-31")


class Records:
    """One dict or a list of them, as a table whose columns are the keys."""

    def __init__(self, X: Any) -> None:
        self.is_single = isinstance(X, Mapping)
        self.records: list[Mapping[Any, Any]] = [X] if self.is_single else list(X)
        for row, record in enumerate(self.records):
            if not isinstance(record, Mapping):
                raise TypeError(f"X is a list of dicts, but row {row} is a {type(record).__name__}")
        self.keys = list(dict.fromkeys(chain.from_iterable(self.records)))
        self.columns = [str(key) for key in self.keys]

    def __len__(self) -> int:
        return len(self.records)

    def column(self, position: int) -> NDArray[np.object_]:
        """The values of the key at a position. Every record must have one."""
        key, cells = self.keys[position], np.empty(len(self), dtype=object)
        for row, record in enumerate(self.records):
            if key not in record:
                raise ValueError(
                    f"record {row} lacks the key {key!r}; add it, with None if the value is unknown"
                )
            cells[row] = record[key]
        if self.is_single and not isinstance(cells[0], str | bytes) and np.ndim(cells[0]):
            raise TypeError(
                f"a dict is one record, but {key!r} holds several values; make it a table with "
                "polars.DataFrame(X)"
            )
        return cells

    def read_as(self, schema: Schema | None) -> "Records":
        """The same records, with ISO 8601 text parsed where the schema has dates or times."""
        if schema is None:
            return self
        records = self.records
        if not schema.named:  # The order of keys means nothing, so they are never positions.
            if absent := set(schema.names) - set(self.columns):
                raise ValueError(
                    f"the training table had no names, so records need the keys x0, x1 and so on, "
                    f"but '{min(absent)}' is absent; add it, or pass the values as a list of rows"
                )
            records = [{name: x[name] for name in schema.names if name in x} for x in records]
        if times := schema.times:
            records = [_parse_times(record, times) for record in records]
        return Records(records[0] if self.is_single else records)


def is_records(X: Any) -> bool:
    """Whether `X` is a dict, or a list that starts with one."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, Mapping) and not sparse.issparse(first)  # A DOK matrix is a dict.


def one_record(record: dict[Any, Any], schema: Schema) -> Rows | None:
    """Code a record by the fast path, unless there is anything unusual about it."""
    times = schema.times
    return schema.one_record(_parse_times(record, times) if times else record)


def _parse_times(record: Mapping[Any, Any], times: list[tuple[str, bool]]) -> dict[Any, Any]:
    parsed = dict(record)
    for name, is_time_of_day in times:
        if isinstance(text := record.get(name), str):
            parsed[name] = _parse_time(name, text, is_time_of_day)
    return parsed


def _parse_time(name: str, text: str, is_time_of_day: bool) -> dt.date | dt.time:
    try:
        if not is_time_of_day:
            return (dt.date if len(text) <= _LONGEST_DATE else dt.datetime).fromisoformat(text)
        if (time := dt.time.fromisoformat(text)).tzinfo is None:
            return time
    except ValueError:
        pass
    kind, example = ("times of day", "09:30:00") if is_time_of_day else ("dates", "2024-01-31")
    raise ValueError(
        f"column '{name}' held {kind} in training but holds {text!r:.60} here; write it in "
        f"ISO 8601, such as '{example}', or pass None if it is unknown"
    )
