"""Declarations that several models of judgment share."""

import math
from typing import Any

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints, transforms

from noisecog.core.declarations import Parameter
from noisecog.core.model import Preset
from noisecog.core.units import Unit
from noisecog.core.values import NON_NEGATIVE

_LEAST_NOISE = 0.005

LEAST_SQUARES = Preset(
    "least-squares", "A point estimate, without priors", {}, "maximum likelihood"
)


def noise(name: str, doc: str, median: float, unit: Unit = Unit.NONE) -> Parameter:
    """An SD. Its prior has a floor, so that someone who never varies still has a posterior."""
    lift = transforms.AffineTransform(_LEAST_NOISE, 1.0, domain=constraints.positive)
    text = f"{_LEAST_NOISE:g} + LogNormal(ln {median:g}, 1)"
    return Parameter(
        name,
        doc,
        prior=lambda settings: dist.TransformedDistribution(
            dist.Normal(math.log(median), 1.0), [transforms.ExpTransform(), lift]
        ),
        prior_text=text if unit is Unit.NONE else f"{text}, in SDs of the stimuli",
        allowed=NON_NEGATIVE,
        unit=unit,
    )


def normal_log_density(error: Any, variance: Any) -> Array:
    """With one division and one logarithm for each variance."""
    return error**2 * (-0.5 / variance) - 0.5 * jnp.log(2 * math.pi * variance)
