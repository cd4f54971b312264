"""What a parameter may be, and the error that says so."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """Some values, and the words for them. `|` joins two rules."""

    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.words}, or {other.words}", lambda x: self.allows(x) or other.allows(x))

    def check(self, **parameters: object) -> None:
        """Refuse, by its name, any of these that the rule does not allow."""
        for name, value in parameters.items():
            if not self.allows(value):
                raise ValueError(f"{name}={value!r:.80} is not valid: use {self.words}")


def check_each(rules: Mapping[str, Rule], parameters: Mapping[str, Any]) -> None:
    """Check each parameter that has a rule."""
    for name, value in parameters.items():
        if name in rules:
            rules[name].check(**{name: value})


def whole(least: int) -> Rule:
    """An integer that is large enough."""
    return number(f"a whole number of {least} or more", lambda x: _is_whole(x) and x >= least)


def count(least: int, bits: int = 32) -> Rule:
    """An integer that is large enough, and that the crate can hold."""
    words = f"a {bits}-bit whole number of {least} or more"
    return number(words, lambda x: _is_whole(x) and least <= int(x) < 2**bits)


def fraction(words: str, allows: Callable[[Any], bool]) -> Rule:
    """A number that is no integer, since an integer in its place is a count."""
    return number(words, lambda x: not _is_whole(x) and allows(x))


def number(words: str, allows: Callable[[Any], bool]) -> Rule:
    """A number that passes a test. A truth value is none."""
    return Rule(words, lambda x: isinstance(x, Real) and not isinstance(x, bool) and allows(x))


def one_of(*choices: str) -> Rule:
    """One of these strings."""
    return Rule(" or ".join(map(repr, choices)), lambda x: isinstance(x, str) and x in choices)


def instance(words: str, *kinds: type) -> Rule:
    """Anything of these types."""
    return Rule(words, lambda x: isinstance(x, kinds))


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral)


NONE = instance("None", type(None))
FLAG = instance("True or False", bool, np.bool_)
DICT = instance("a dict", Mapping)
LIST = Rule("a list", lambda x: hasattr(x, "__len__") and not isinstance(x, str | Mapping))

# These give only the type of a setting that crosses to the crate, which checks its range.
COUNT = Rule("a count", count(0).allows)
FRACTION = fraction("a fraction", math.isfinite)
NUMBER = number("a finite number", lambda x: abs(x) <= sys.float_info.max)

PROPORTION = fraction("a fraction above 0 and up to 1.0", lambda x: 0 < x <= 1)
AMOUNT = number("a finite number of 0 or more", lambda x: 0 <= x < math.inf)
SEED = (
    count(0, bits=64)
    | instance("a numpy RandomState or Generator", np.random.RandomState, np.random.Generator)
    | NONE
)
