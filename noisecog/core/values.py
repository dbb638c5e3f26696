"""Kinds of value that a user can give, each read from text or from Python."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from noisecog.core.errors import InputError


class Kind(Protocol):
    """Reads a value or raises `ValueError`. Its `str` says what is allowed."""

    def read(self, value: Any) -> Any: ...


def read_value(name: str, kind: Kind, value: Any) -> Any:
    """`value` as `kind`, or an error that says what `name` allows."""
    try:
        return kind.read(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {kind}, not {value!r}.") from None


@dataclass(frozen=True)
class Number:
    """A finite number between two bounds, which are allowed only if `closed`."""

    low: float = -math.inf
    high: float = math.inf
    closed: bool = False

    def read(self, value: Any) -> float:
        number = float(value)
        on_bound = self.closed and math.isfinite(number) and number in (self.low, self.high)
        if isinstance(value, bool) or not (self.low < number < self.high or on_bound):
            raise ValueError(value)
        return number

    def __str__(self) -> str:
        above, below = ("at least", "at most") if self.closed else ("above", "below")
        bounds = ((above, self.low), (below, self.high))
        limits = " and ".join(f"{word} {x:g}" for word, x in bounds if math.isfinite(x))
        return f"a number {'of ' * self.closed}{limits}" if limits else "a number"


POSITIVE = Number(low=0.0)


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

    def read(self, value: Any) -> str:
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
class Several:
    """One or more values of another kind; as text, with commas between them."""

    kind: Kind

    def read(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = value.strip("[]() ").split(",")
        values = tuple(map(self.kind.read, value if isinstance(value, Iterable) else [value]))
        if not values:
            raise ValueError(value)
        return values

    def __str__(self) -> str:
        return f"a list, each {self.kind}"
