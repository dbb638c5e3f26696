"""Kinds of value that a user can give, each read from text or from Python."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from noisecog.core.errors import InputError


class Kind(Protocol):
    """Reads a value or raises `ValueError`. Its `str` says what is allowed."""

    def read(self, value: Any) -> Any: ...


def read_value(name: str, kind: Kind, value: Any) -> Any:
    """`value` as `kind`, or an error that says what `name` allows."""
    try:
        return kind.read(value)
    except InputError:
        raise
    except TypeError, ValueError, OverflowError, RecursionError:
        raise InputError(f"{name} must be {kind}, not {value!r}.") from None


class StaticFloat(float):
    """A number that may set an array's shape, and so is never traced."""


@dataclass(frozen=True)
class Number:
    """A finite number between two bounds, which are allowed only if `closed`."""

    low: float = -math.inf
    high: float = math.inf
    closed: bool = False
    static: bool = False

    def read(self, value: Any) -> float:
        number = float(value)
        on_bound = self.closed and math.isfinite(number) and number in (self.low, self.high)
        if isinstance(value, bool) or not (self.low < number < self.high or on_bound):
            raise ValueError(value)
        return StaticFloat(number) if self.static else number

    def __str__(self) -> str:
        above, below = ("at least", "at most") if self.closed else ("above", "below")
        bounds = ((above, self.low), (below, self.high))
        limits = " and ".join(f"{word} {x:g}" for word, x in bounds if math.isfinite(x))
        return f"a number {'of ' * self.closed}{limits}" if limits else "a number"


POSITIVE = Number(low=0.0)
NON_NEGATIVE = Number(low=0.0, closed=True)
SHARE = Number(0.0, 1.0, closed=True)


@dataclass(frozen=True)
class Count:
    """A whole number from `low` to `high`."""

    low: int
    high: int

    def read(self, value: Any) -> int:
        number = Number(self.low, self.high, closed=True).read(value)
        if not number.is_integer():
            raise ValueError(value)
        return int(number)

    def __str__(self) -> str:
        return f"a whole number from {self.low:,} to {self.high:,}"


@dataclass(frozen=True)
class Choice:
    """One of a few words."""

    words: tuple[str, ...]
    low = 0

    @property
    def high(self) -> int:
        """A parameter of this kind reaches a model as the word's place, from `low` to `high`."""
        return len(self.words) - 1

    def read(self, value: Any) -> str:
        value = ("no", "yes")[value] if isinstance(value, bool) else value
        return self.words[self.words.index(str(value).strip().lower())]

    def __str__(self) -> str:
        return " or ".join(self.words)


@dataclass(frozen=True)
class OrNone:
    """A value of another kind, or `none`."""

    kind: Kind

    def read(self, value: Any) -> Any:
        return None if str(value).strip().lower() == "none" else self.kind.read(value)

    def __str__(self) -> str:
        return f"{self.kind}, or none"


@dataclass(frozen=True)
class Numbers:
    """A list or matrix of finite numbers, as nested tuples."""

    def read(self, value: Any) -> tuple[Any, ...]:
        numbers = np.array(as_list(value), float, ndmin=1)
        if not (numbers.size and numbers.ndim <= 2 and np.isfinite(numbers).all()):
            raise ValueError(value)
        return tuple(x if numbers.ndim == 1 else tuple(x) for x in numbers.tolist())

    def __str__(self) -> str:
        return "a list of numbers such as [1, 2], or a list of such lists"


def as_list(value: Any) -> Any:
    """Text such as `[1, 2]` or `1, 2` as a list, and anything else as it is."""
    if not (isinstance(value, str) and {*value} & {*",["}):
        return value
    try:
        return json.loads(value if value.lstrip().startswith("[") else f"[{value}]")
    except ValueError:
        return [item.strip() for item in value.strip("[]() ").split(",")]


@dataclass(frozen=True)
class Several:
    """One or more values of another kind; as text, with commas between them."""

    kind: Kind

    def read(self, value: Any) -> tuple[Any, ...]:
        value = as_list(value)
        is_many = isinstance(value, Iterable) and not isinstance(value, str)
        values = tuple(map(self.kind.read, value if is_many else [value]))
        if not values:
            raise ValueError(value)
        return values

    def __str__(self) -> str:
        return f"a list, each {self.kind}"
