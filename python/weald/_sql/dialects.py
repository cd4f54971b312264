"""What differs from one database to another.

sqlglot writes every name, text and cast. The expression around them is joined as text, since one
syntax tree of a whole forest is far slower to build and to print.
"""

import datetime as dt
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, ClassVar, TypeAlias

from weald._extras import needing_extra

with needing_extra("sql"):
    from sqlglot import exp

# SQLite allows a depth of 1,000, and counts a sum again for each subquery around it.
_MOST_TERMS, _TERMS_IN_GROUP = 500, 100

Body: TypeAlias = Callable[[list[str]], str]
"""Writes an expression, given a reference to each value that was bound for it."""


class Dialect(ABC):
    """One database's SQL, and the largest expression that it takes."""

    name: ClassVar[str]
    most_nodes: ClassVar[int] = 1_000_000
    most_nested: ClassVar[int] = sys.maxsize
    """The most CASE expressions that may lie within one another."""
    most_bound: ClassVar[int] = sys.maxsize
    """The most values that `bind` can hold."""
    most_characters: ClassVar[int] = 100_000_000
    has_nan: ClassVar[bool] = True
    casts_booleans: ClassVar[bool] = True
    """Whether a truth value can be cast to a float."""
    ignores_case: ClassVar[bool] = True
    """Whether it takes quoted names that differ only in case for the same column."""

    def column(self, name: str) -> str:
        """A column's name, quoted."""
        if not name or "\0" in name:
            raise ValueError(f"SQL cannot name the column {name!r}; rename it, and fit again")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def text(self, text: str) -> str:
        """A string literal."""
        if "\0" in text:
            raise ValueError(f"SQL cannot hold {text!r:.80}, which has a NUL character in it")
        return exp.Literal.string(text).sql(self.name)

    def cast(self, value: str, kind: str) -> str:
        """A value as another of sqlglot's types."""
        return exp.Cast(this=exp.Var(this=value), to=exp.DataType.build(kind)).sql(self.name)

    def number(self, value: float) -> str:
        """A literal that reads back as this very float64."""
        if not math.isfinite(value):
            return self.cast(self.text(str(Decimal(value))), "double")
        return repr(value)

    def threshold(self, value: float, n_nodes: int) -> str:
        """A number to compare with, in a model of so many nodes."""
        return self.number(value)

    def label(self, label: Any, name: str) -> str:
        """A class in its own type if that is a number, a truth value or a date, or else by name."""
        if isinstance(label, bool):
            return "TRUE" if label else "FALSE"
        if isinstance(label, int) and abs(label) < 2**63:
            return str(label)
        if isinstance(label, float):
            return self.number(label)
        return self.date(label) if type(label) is dt.date else self.text(name)

    def date(self, date: dt.date) -> str:
        """A date literal."""
        return self.cast(self.text(date.isoformat()), "date")

    def double(self, value: str) -> str:
        """A choice among `number`s, as a float64."""
        return value

    def sum(self, terms: Sequence[str]) -> str:
        """The terms added in order. Each is a level of depth, so very many go in groups."""
        if len(terms) <= _MOST_TERMS:
            return "\n+ ".join(terms)
        groups = (terms[at : at + _TERMS_IN_GROUP] for at in range(0, len(terms), _TERMS_IN_GROUP))
        return self.sum([f"({self.sum(group)})" for group in groups])

    def greatest(self, values: Sequence[str], *, least: bool = False) -> str:
        """The greatest of some values, or the least."""
        return f"{'LEAST' if least else 'GREATEST'}({', '.join(values)})"

    @abstractmethod
    def microseconds(self, column: str, unit: str) -> str:
        """A column of one of the crate's units of time, as the number that a model splits."""

    @abstractmethod
    def bind(self, name: str, values: Sequence[str], body: Body) -> str:
        """An expression that computes each value once, however often `body` refers to it."""


class SQLite(Dialect):
    """It has no NaN, and holds times as text."""

    name = "sqlite"
    most_nested = 12  # Up to 3.45, its parser has a stack of 100 entries.
    most_bound = 2000
    has_nan = False
    _MOST_ARGUMENTS = 127
    _FEW_NODES = 5000

    def column(self, name: str) -> str:
        """In backticks, as SQLite takes a double-quoted name that no column has for a string."""
        super().column(name)
        return exp.to_identifier(name, quoted=True).sql("mysql")

    def number(self, value: float) -> str:
        """With spare digits, as SQLite can misread the shortest form by one bit."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if 0 < abs(value) < 2.0**-500:  # It misreads these however many digits they have.
            return f"({self.number(value * 2.0**500)} * {self.number(2.0**-500)})"
        return repr(value) if Decimal(repr(value)) == value else f"{value:.17e}"

    def threshold(self, value: float, n_nodes: int) -> str:
        """SQLite compares each bare constant with all before it, but not a function's result."""
        number = self.number(value)
        return f"IFNULL({number}, 0)" if n_nodes > self._FEW_NODES else number

    def date(self, date: dt.date) -> str:
        """As text."""
        return self.text(date.isoformat())

    def greatest(self, values: Sequence[str], *, least: bool = False) -> str:
        """In groups, as a function takes only so many arguments."""
        if len(values) == 1:  # With one argument, the function would be an aggregate.
            return values[0]
        if len(values) > (size := self._MOST_ARGUMENTS):
            groups = (values[at : at + size] for at in range(0, len(values), size))
            return self.greatest([self.greatest(own, least=least) for own in groups], least=least)
        return f"{'MIN' if least else 'MAX'}({', '.join(values)})"

    def microseconds(self, column: str, unit: str) -> str:
        """From ISO 8601 text. A duration is already a number."""
        if unit == "Duration":
            return column
        if unit == "Date":
            return f"STRFTIME('%s', {column}) * 1000000"
        # SQLite's own functions round to milliseconds, so the fraction is read apart.
        n_whole = len("hh:mm:ss" if unit == "Time" else "yyyy-mm-dd hh:mm:ss")
        day, rest = (
            "'1970-01-01 ' || " if unit == "Time" else "",
            f"SUBSTR({column}, {n_whole + 1})",
        )
        whole = f"{day}SUBSTR({column}, 1, {n_whole}) || LTRIM({rest}, '.0123456789')"
        return f"STRFTIME('%s', {whole}) * 1000000 + ROUND(('0' || {rest}) * 1000000)"

    def bind(self, name: str, values: Sequence[str], body: Body) -> str:
        """As the columns of a subquery, which its OFFSET keeps from being inlined."""
        names = [f"{name}{at}" for at in range(len(values))]
        columns = ",\n".join(f"{value} AS {own}" for value, own in zip(values, names, strict=True))
        return f"(SELECT {body(names)} FROM (SELECT {columns} LIMIT 1 OFFSET 0))"


class DuckDB(Dialect):
    """It would turn a subquery into a join, and so lose the order of the rows."""

    name = "duckdb"
    most_nodes = 500_000  # Each takes about 12 kB as the query runs.

    def number(self, value: float) -> str:
        """With an exponent, without which it would be a decimal."""
        text = super().number(value)
        return text + "e0" if math.isfinite(value) and "e" not in text else text

    def sum(self, terms: Sequence[str]) -> str:
        """As a list, since planning a chain of additions takes its length times its size."""
        return "LIST_SUM([" + ",\n".join(terms) + "])"

    def microseconds(self, column: str, unit: str) -> str:
        """Any of its times has an epoch."""
        return f"EPOCH_US({column})"

    def bind(self, name: str, values: Sequence[str], body: Body) -> str:
        """As the one item of a list comprehension."""
        items = [f"{name}[{at + 1}]" for at in range(len(values))]
        return f"[{body(items)} FOR {name} IN [[" + ",\n".join(values) + "]]][1]"


class Postgres(Dialect):
    """Its literals are exact decimals, which a cast rounds correctly."""

    name = "postgres"
    casts_booleans = False
    ignores_case = False

    def double(self, value: str) -> str:
        """By a cast, or sums would be of decimals."""
        return self.cast(value, "double")

    def microseconds(self, column: str, unit: str) -> str:
        """Any of its times has an epoch, which is exact from PostgreSQL 14."""
        return f"EXTRACT(EPOCH FROM {column}) * 1000000"

    def bind(self, name: str, values: Sequence[str], body: Body) -> str:
        """As an array in a subquery, which its OFFSET keeps from being inlined."""
        items, array = [f"{name}[{at + 1}]" for at in range(len(values))], ",\n".join(values)
        return f"(SELECT {body(items)} FROM (SELECT ARRAY[{array}] AS {name} OFFSET 0) AS {name})"


DIALECTS: dict[str, Dialect] = {kind.name: kind() for kind in (SQLite, DuckDB, Postgres)}
