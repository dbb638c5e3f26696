"""Reading a target from text, such as `mixture([0.3, 0.7], normal(-4, 1), normal(4, 1))`."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import jax
import numpy as np
import numpyro.distributions as dist

from noisecog.core.errors import InputError, unknown
from noisecog.core.priors import describe_prior
from noisecog.models.sampling import families, targets
from noisecog.models.sampling.targets import Target

_LONGEST = 10_000  # Characters.


@dataclass(frozen=True)
class TargetKind:
    """Equal inputs give the same `Target`, which then finds its compiled code again."""

    def read(self, value: Any) -> Target:
        if isinstance(value, Target):
            return value
        if isinstance(value, str):
            return _from_text(value.strip())
        if isinstance(value, dist.Distribution):
            return _from_distribution(_ByValue(value))
        if callable(value) and not isinstance(value, type):
            return _from_function(value)
        raise ValueError(value)

    def __str__(self) -> str:
        return "text such as normal(0, 1), a NumPyro distribution, or a log density"


class _ByValue:
    def __init__(self, distribution: dist.Distribution) -> None:
        self.distribution = distribution
        self.content = jax.tree.structure(distribution), describe_prior(distribution)

    def __hash__(self) -> int:
        return hash(self.content[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByValue) and self.content == other.content


_from_function = lru_cache(64)(targets.target)


@lru_cache(64)
def _from_distribution(given: _ByValue) -> Target:
    return targets.from_distribution(given.distribution)


@lru_cache(64)
def _from_text(text: str) -> Target:
    """Python's parser reads the text, but nothing in it is run."""
    try:
        if len(text) > _LONGEST:
            raise ValueError(f"longer than {_LONGEST:,} characters")
        built = _build(ast.parse(text.replace("−", "-"), mode="eval").body)
        if not isinstance(built, Target):
            raise SyntaxError
        return replace(built, text=text)
    except SyntaxError, RecursionError, MemoryError:
        cause = "write it as family(numbers), such as normal(0, 1)"
    except (ArithmeticError, AssertionError, AttributeError, TypeError, ValueError) as error:
        cause = str(error).rstrip(".") or "these numbers give no distribution"
    raise InputError(f"target {text[:80]!r}: {cause}.")


def _build(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name("inf"):
            return math.inf
        case ast.UnaryOp(ast.USub(), operand):
            return -_build(operand)
        case ast.List(items) | ast.Tuple(items):
            return np.array([_build(item) for item in items], float)
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {keyword.arg: _build(keyword.value) for keyword in keywords}
            return _call(name, [*map(_build, arguments)], named)
    raise SyntaxError


def _call(name: str, arguments: list[Any], named: dict[Any, Any]) -> Target:
    if (key := _plain(name)) not in _builders():
        raise unknown("family", name, sorted(_builders()))
    with np.errstate(all="ignore"):
        built = _builders()[key](*arguments, **named)
    return built if isinstance(built, Target) else targets.from_distribution(built)


@cache
def _builders() -> dict[str, Callable[..., Any]]:
    """NumPyro's distributions with their own arguments, but for three that R users know."""
    from_numpyro = {
        name: build
        for name, build in vars(dist).items()
        if name[0].isupper() and callable(build) and not name.endswith("Distribution")
    }
    own: dict[str, Callable[..., Any]] = {
        **{build.__name__: build for build in families.FAMILIES},
        "mixture": lambda weights, *parts: targets.mixture(weights, parts),
        "t": dist.StudentT,
        "negative_binomial": lambda size, success: dist.NegativeBinomialProbs(size, 1 - success),
        "truncated_normal": lambda loc, scale, low=-math.inf, high=math.inf: dist.TruncatedNormal(
            loc, scale, **{k: x for k, x in (("low", low), ("high", high)) if math.isfinite(x)}
        ),
    }
    return {_plain(name): build for name, build in (from_numpyro | own).items()}


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
