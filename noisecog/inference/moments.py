"""The few sums of a learner's residuals that say most about its noise.

For normal noise and responses without gaps they say everything: the likelihood follows from them.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from noisecog.core import noise
from noisecog.core.settings import Settings
from noisecog.core.trials import Trials


class Pairing(NamedTuple):
    """Masks of scored trials: all, those right before another, and those right after a gap."""

    scored: Array
    leading: Array
    isolated: Array


class Moments(NamedTuple):
    """Σ r² over each of a pairing's masks, and Σ r[t] r[t − 1]."""

    scored: Array
    leading: Array
    isolated: Array
    cross: Array


def pair_up(trials: Trials, settings: Settings) -> Pairing:
    """Sort the scored trials by their neighbours."""
    scored = noise.scored(trials, settings)
    return Pairing(scored, scored & lead(scored), scored & noise.lag(~scored))


def measure(residual: Array, pairing: Pairing) -> Moments:
    """Residuals are zero where they are not scored."""
    scored, leading, isolated = ((mask * residual**2).sum() for mask in pairing)
    return Moments(scored, leading, isolated, (residual * noise.lag(residual)).sum())


def diagonal(parts: Pairing | Moments, phi: Array) -> Array:
    """The weight of each r² in the squared innovations or, given moments, that weighted sum."""
    return parts.scored + phi**2 * parts.leading - phi**2 * parts.isolated


def squared_innovations(moments: Moments, phi: Array) -> Array:
    """Exact without gaps. A residual after a gap counts as unrelated to earlier ones."""
    return diagonal(moments, phi) - 2 * phi * moments.cross


def normal_log_likelihood(squares: Array, sd: Array, pairing: Pairing) -> Array:
    """From the sum of squared innovations."""
    return -pairing.scored.sum() * jnp.log(math.sqrt(2 * math.pi) * sd) - squares / (2 * sd**2)


def lead(values: Array) -> Array:
    """Each trial's successor within its block, with zero after the last."""
    return noise.lag(values[..., ::-1])[..., ::-1]
