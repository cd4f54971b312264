"""The two sides of a split, as conditions on a table's columns.

A condition is true only for a value that the split can place. For a missing value or a level that
the model never met, it is false or null.
"""

import math
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from weald._data.columns import is_number
from weald._sql.dialects import Dialect
from weald._weald import Schema


class Feature:
    """One column, as a model reads it."""

    def __init__(self, name: str, kind: dict[str, Any], dialect: Dialect, n_nodes: int) -> None:
        column, self._threshold = dialect.column(name), partial(dialect.threshold, n_nodes=n_nodes)
        ((form, content),) = kind.items()
        if form == "Categorical":
            ((form, content),) = content.items()
        unit, levels = "Number", content
        if form == "Numeric":
            unit, levels = content, []
        elif form == "Times":
            unit, levels = content
        self._is_ordinal, self._levels = form == "Ordinal", levels
        self._may_be_nan = dialect.has_nan and unit == "Number"
        self._literal: Any = dialect.number
        if form in ("Text", "Integers", "Ordinal"):
            self._literal = dialect.text
            # Ordered levels that spell numbers may be held as either, and text takes their type.
            is_either = self._is_ordinal and all(map(_is_finite_number, levels))
            self._value = column if is_either else dialect.cast(column, "text")
        elif form == "Numbers" and set(levels) <= {0, 1} and not dialect.casts_booleans:
            # These codes may be truth values or numbers, and text takes the type of either.
            self._value, self._literal = column, lambda code: dialect.text(str(int(code)))
        elif unit == "Boolean":
            self._value = dialect.cast(column, "int")
        elif unit == "Number":
            self._value = dialect.cast(column, "double")
        else:
            self._value = dialect.cast(dialect.microseconds(column, unit), "double")
        self._level = cache(lambda position: self._literal(levels[position]))
        self._not_nan = f" AND {self._value} <> {dialect.number(math.nan)}" * self._may_be_nan

    def at_most(self, threshold: float) -> str:
        """Whether the value is at most a threshold."""
        if self._is_ordinal:
            return self.among(range(self._n_at_most(threshold)))
        return f"{self._value} <= {self._threshold(threshold)}"

    def above(self, threshold: float) -> str:
        """Whether it is above one. NaN is not, although databases sort it last."""
        if self._is_ordinal:
            return self.among(range(self._n_at_most(threshold), len(self._levels)))
        return f"{self._value} > {self._threshold(threshold)}{self._not_nan}"

    def among(self, positions: Iterable[int]) -> str:
        """Whether it is one of some levels."""
        listed = ", ".join(map(self._level, positions))
        return f"{self._value} IN ({listed})" if listed else "FALSE"

    def _n_at_most(self, threshold: float) -> int:
        return int(min(threshold + 1, len(self._levels)))


class Features:
    """A schema's features by position. Only those that are asked for need a column."""

    def __init__(self, schema: Schema, dialect: Dialect, n_nodes: int) -> None:
        self._n_nodes = n_nodes
        self._described, self._dialect = schema.as_dict()["features"], dialect
        self._features: dict[int, Feature] = {}
        self._spellings: dict[bytes, str] = {}
        self._names = [name.lower() for name in schema.names]

    def __getitem__(self, at: int) -> Feature:
        if at not in self._features:
            name, kind = self._described[at]["name"], self._described[at]["kind"]
            twin = self._spellings.setdefault(name.encode().lower(), name)
            if twin != name and self._dialect.ignores_case:
                raise ValueError(
                    f"{self._dialect.name} takes {twin!r} and {name!r} for the same column; "
                    "rename one, and fit again"
                )
            self._features[at] = Feature(name, kind, self._dialect, self._n_nodes)
        return self._features[at]

    def free_name(self, name: str) -> str:
        """A name for a bound value, with which no feature's starts, so that it hides none."""
        while any(own.startswith(name) for own in self._names):
            name += "_"
        return name


def _is_finite_number(label: str) -> bool:
    return is_number(label) and math.isfinite(float(label))
