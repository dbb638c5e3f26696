"""Pairs of gambles, A and B, and how much more B is worth.

With u(x) = (x / x_max)^r for gains and −λ (|x| / x_max)^r for losses,

    V_B − V_A = Σ_j (gains_j − λ losses_j) (amount_j / x_max)^r

over the pair's distinct amounts, where gains_j is how much more probable B makes a gain of that
amount than A does, and losses_j the same for a loss.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

_ROUNDING = 1e-6
_UNUSED = 20.0  # How far below the largest amount, in logarithms, an unused place lies.


class Gamble(NamedTuple):
    """Outcomes and their probabilities on a last axis. Any probability left over pays 0."""

    outcomes: Any
    probabilities: Any


class Contrast(NamedTuple):
    """B against A, by amount. The amounts are on the first axis, with the largest first."""

    log_amounts: Array
    gains: Array
    losses: Array

    def terms(self, loss_aversion: Any) -> Array:
        """What multiplies each amount's power."""
        return self.gains - loss_aversion * self.losses

    @property
    def rates(self) -> Array:
        """The logarithm of each amount over the largest, whose powers cannot all underflow."""
        return self.log_amounts - self.log_amounts[0]


@partial(jax.jit, static_argnames="amounts")
def contrast(a: Gamble, b: Gamble, largest: Any = 1.0, amounts: int | None = None) -> Contrast:
    """Merge equal amounts, and drop those that cancel. At most so many `amounts` may be left."""
    outcomes = jnp.concatenate([a.outcomes, b.outcomes], -1).astype(float)
    chances = jnp.concatenate([-a.probabilities, b.probabilities], -1)
    sizes = jnp.abs(outcomes)
    is_same = sizes[..., None] == sizes[..., None, :]
    is_first = ~jnp.tril(is_same, -1).any(-1)
    sums = [(is_same * (chances * x)[..., None, :]).sum(-1) for x in (outcomes > 0, outcomes < 0)]
    gains, losses = (jnp.where(is_first & (jnp.abs(x) > _ROUNDING), x, 0.0) for x in sums)
    kept = jnp.where((gains != 0) | (losses != 0), sizes, 0.0)
    kept, order = jax.lax.top_k(kept, min(amounts or sizes.shape[-1], sizes.shape[-1]))
    top = jnp.log(jnp.where(kept[..., :1] > 0, kept[..., :1] / largest, 1.0))
    logs = jnp.where(kept > 0, jnp.log(kept / largest), top - _UNUSED)
    gains, losses = (jnp.take_along_axis(x, order, -1) for x in (gains, losses))
    return Contrast(*(jnp.moveaxis(x, -1, 0) for x in (logs, gains, losses)))


def advantage(pair: Contrast, curvature: Any, loss_aversion: Any = 1.0) -> Array:
    """V_B − V_A."""
    terms = zip(pair.terms(loss_aversion), pair.log_amounts, strict=True)
    return sum(term * jnp.exp(curvature * log) for term, log in terms)  # type: ignore[return-value]


def prefers_b(pair: Contrast, curvature: Any, loss_aversion: Any = 1.0) -> Array:
    """1 or 0, and a half at a tie."""
    parts = pair.terms(loss_aversion) * jnp.exp(curvature * pair.rates)
    is_tie = jnp.abs(parts.sum(0)) <= _ROUNDING * jnp.abs(parts).sum(0)
    return jnp.where(is_tie, 0.5, parts.sum(0) > 0)


@jax.jit
def dominance(pair: Contrast) -> Array:
    """1 where B dominates A, −1 where A dominates B, and otherwise 0.

    A gamble dominates if it is at least as likely to reach every amount, and more likely for some.

    >>> outcomes = jnp.array([10.0, 30.0])
    >>> a, b = (Gamble(outcomes, jnp.array(p)) for p in ([0.10, 0.15], [0.15, 0.10]))
    >>> int(dominance(contrast(a, b)))
    -1
    """
    leads = jnp.concatenate([pair.gains.cumsum(0), -pair.losses.cumsum(0)])
    return 1.0 * (leads > _ROUNDING).any(0) - (leads < -_ROUNDING).any(0)
