"""How often B is preferred when the curvature r is drawn anew, with ln r ~ N(ln r₀, s²).

V_B − V_A is a sum of exponentials in r, and the answer is the normal mass between its roots. No
grid is searched, so no pair of close roots is missed. Dividing the sum by its last exponential and
differentiating gives a sum with one term fewer, whose roots separate those of the first (Rolle).
Two terms have their root in closed form.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import stop_gradient

from noisecog.core.normal import bivariate_cdf, cdf
from noisecog.models.noise_sources.gambles import Contrast

_LOWEST, _HIGHEST = math.exp(-6.0), math.exp(8.0)  # Beyond these, preferences stay as they are.
_HALVINGS = 16
# A standard normal as a mixture of narrow ones, for preferences and Fechner noise together.
_NARROW = 0.22
_CENTRES = np.linspace(-4.2, 4.2, 25)[:, None, None]
_MASSES = np.exp(-(_CENTRES**2) / 2 / (1 - _NARROW**2))
_MASSES /= _MASSES.sum()


class Switches(NamedTuple):
    """Whether B is preferred at the lowest r, and by how much that jumps at each ln r."""

    at_first: Array
    log_roots: Array
    jumps: Array


def switches(pair: Contrast, loss_aversion: Any = 1.0) -> Switches:
    """The roots have the gradients that the implicit function theorem gives them."""
    terms, rates = pair.terms(loss_aversion), pair.rates
    roots, signs = _roots(terms, rates)
    return Switches((1 + signs[0]) / 2, jnp.log(roots), jnp.diff(signs, axis=0) / 2)


def chance(found: Switches, curvature: Any, sd: Any, of_b: Any = True) -> Array:
    """That B, or else A, is preferred. It adds up tails, so a small chance keeps its precision."""
    total, direction = jnp.where(of_b, found.at_first, 1 - found.at_first), jnp.where(of_b, 1, -1)
    tails = jnp.zeros(())
    for log_root, jump in zip(found.log_roots, direction * found.jumps, strict=True):
        score = (jnp.log(curvature) - log_root) * (1 / (sd + 1e-12))
        side = jnp.where(score > 0, -1.0, 1.0)
        total, tails = total + jump * (score > 0), tails + side * jump * cdf(side * score)
    return jnp.maximum(total + tails, 0.0)


class Blurred(NamedTuple):
    """For each narrow part of the spread of r: B's lead in SDs, and r's share of that variance."""

    scores: Array
    shares: Array

    def chance(self, of_b: Any = True) -> Array:
        """That B, or else A, seems better."""
        return (cdf(jnp.where(of_b, 1.0, -1.0) * self.scores) * _MASSES).sum(0)

    def chance_twice(self) -> Array:
        """That B seems better on two occasions with the same r."""
        return (bivariate_cdf(self.scores, self.scores, self.shares) * _MASSES).sum(0)


def blur(pair: Contrast, curvature: Any, sd: Any, loss_aversion: Any, noise_sd: Any) -> Blurred:
    """With Fechner noise as well, for trials shaped (blocks, trials).

    Within each narrow part the lead is taken as straight in ln r. Unlike plain quadrature, that
    stays smooth and accurate as the Fechner noise vanishes.
    """
    r = jnp.exp(jnp.clip(jnp.log(curvature) + sd * _CENTRES, -20.0, math.log(_HIGHEST)))
    lead, slope = _value_and_slope(pair.terms(loss_aversion), pair.rates, r)
    # All are relative to the utility of the pair's largest amount.
    fechner = noise_sd * jnp.exp(jnp.minimum(-r * pair.log_amounts[0], 20.0))
    from_r = (_NARROW * sd * r * slope) ** 2
    variance = from_r + jnp.minimum(fechner, 1e6) ** 2 + 1e-14
    return Blurred(lead * jax.lax.rsqrt(variance), from_r / variance)


def _value_and_slope(terms: Array, rates: Array, r: Any) -> tuple[Array, Array]:
    """The first rate is 0."""
    value, slope = terms[0], jnp.zeros(())
    for term, rate in zip(terms[1:], rates[1:], strict=True):
        part = term * jnp.exp(rate * r)
        value, slope = value + part, slope + rate * part
    return value, slope


def _roots(terms: Array, rates: Array) -> tuple[Array, Array]:
    """A place in each stretch of r that holds at most one root, and the signs at their ends."""
    ends = [jnp.full((1, *terms.shape[1:]), x) for x in (_LOWEST, _HIGHEST)]
    if len(terms) > 2:
        slopes = stop_gradient(terms[:-1]) * (rates[:-1] - rates[-1])
        ends.insert(1, _roots(slopes, rates[:-1])[0])
    edges = jnp.concatenate(ends)
    signs = jnp.sign(_value_and_slope(stop_gradient(terms), rates, edges)[0])
    crosses = signs[:-1] != signs[1:]
    if len(terms) == 2:
        is_regular = crosses & (terms[0] * terms[1] < 0) & (rates[1] < 0)
        top, other, rate = (jnp.where(is_regular, x, -1.0) for x in (*terms, rates[1]))
        root = jnp.where(is_regular, jnp.log(jnp.abs(top / other)) / rate, _HIGHEST)
        return jnp.clip(root, _LOWEST, _HIGHEST), signs
    root = _solve(stop_gradient(terms), rates, edges[:-1], edges[1:], signs[:-1])
    value, slope = _value_and_slope(terms, rates, root)
    slope = jnp.where(crosses & (jnp.abs(slope) > 1e-15), stop_gradient(slope), jnp.inf)
    return root - (value - stop_gradient(value)) / slope, signs


def _solve(terms: Array, rates: Array, low: Array, high: Array, first_sign: Array) -> Array:
    """Bisection in ln r, and a Newton step. Without a root it ends at `high`."""

    def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = jnp.sqrt(bracket[0] * bracket[1])
        is_before = _value_and_slope(terms, rates, middle)[0] * first_sign > 0
        return jnp.where(is_before, middle, bracket[0]), jnp.where(is_before, bracket[1], middle)

    low, high = jax.lax.fori_loop(0, _HALVINGS, halve, (low, high))
    value, slope = _value_and_slope(terms, rates, low)
    return jnp.clip(low - jnp.nan_to_num(value / slope), low, high)
