"""Parameters with the usual priors, whose text follows from their numbers.

`more` are further fields of `Parameter`.
"""

import math
from typing import Any

import numpyro.distributions as dist

from noisecog.core import priors
from noisecog.core.declarations import Parameter
from noisecog.core.values import POSITIVE, SHARE, Number


def normal(name: str, doc: str, mean: float, sd: float, **more: Any) -> Parameter:
    """Any number."""
    text = f"Normal({_pair(mean, sd)})"
    return Parameter(name, doc, lambda _: dist.Normal(mean, sd), text, Number(), **more)


def log_normal(
    name: str, doc: str, median: float, sd: float, allowed: Number = POSITIVE, **more: Any
) -> Parameter:
    """A size, where `sd` is that of its logarithm."""
    centre, text = math.log(median), f"LogNormal(ln {_pair(median, sd)})"
    return Parameter(name, doc, lambda _: dist.LogNormal(centre, sd), text, allowed, **more)


def uniform(
    name: str, doc: str, low: float = 0.0, high: float = 1.0, allowed: Number = SHARE, **more: Any
) -> Parameter:
    """By default, a share of which nothing is known."""
    text = f"Uniform({_pair(low, high)})"
    return Parameter(name, doc, lambda _: dist.Uniform(low, high), text, allowed, **more)


def log_uniform(
    name: str, doc: str, low: float, high: float, allowed: Number, **more: Any
) -> Parameter:
    """A size of which only the range is known."""
    text = f"LogUniform({_pair(low, high)})"
    return Parameter(name, doc, lambda _: dist.LogUniform(low, high), text, allowed, **more)


def beta(name: str, doc: str, successes: float, failures: float, **more: Any) -> Parameter:
    """A share, as if so many of each had been seen."""
    text = f"Beta({_pair(successes, failures)})"
    return Parameter(name, doc, lambda _: dist.Beta(successes, failures), text, SHARE, **more)


def logit_normal(
    name: str,
    doc: str,
    mean: float,
    sd: float,
    high: float = 1.0,
    allowed: Number = SHARE,
    **more: Any,
) -> Parameter:
    """A share below `high`, such as that of lapses. `mean` and `sd` are those of its logit."""
    text = f"logit-normal({_pair(mean, sd)})" + f" between 0 and {high:g}" * (high < 1)
    return Parameter(
        name, doc, lambda _: priors.logit_normal(mean, sd, high=high), text, allowed, **more
    )


def _pair(first: float, second: float) -> str:
    return f"{first:g}, {second:g}".replace("-", "−")
