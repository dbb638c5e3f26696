"""From a count of mental samples to a judgment, and on to what a person types.

A fractional N mixes the two nearest whole numbers, so that the likelihood is continuous in it.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf
from scipy.special import comb

from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.statistics.queries import QUERIES

EVENT, GIVEN, IS_COMPOUND = (np.array(x) for x in zip(*QUERIES.values(), strict=True))
IS_CONDITIONAL = ~GIVEN.all(1)
_OPPOSITE = ((EVENT[:, None] != EVENT) & (GIVEN[:, None] == GIVEN)).all(-1).argmax(1)
_ROW = np.argsort(np.argsort(IS_COMPOUND, kind="stable"))  # In a table with the plain first.


class Rule(NamedTuple):
    """The judgment is (count + prior) / (samples + 2 prior), with a binomial count.

    Attributes:
        chance: That one sample counts, shaped (pairs, queries). Those of opposite queries, such
            as A_and_B and not_A_or_not_B, sum to 1.
        samples: For simple queries, and for conjunctions and disjunctions.
    """

    chance: Array
    samples: Array
    prior: Array


def moments(rule: Rule) -> tuple[Array, Array]:
    """The mean and variance of each pair's and query's judgment, before any response noise."""
    sizes, shares = (x[IS_COMPOUND.astype(int)] for x in _whole_sizes(rule))
    chance, total = rule.chance[..., None], sizes + 2 * rule.prior
    means = (sizes * chance + rule.prior) / total
    mean = (shares * means).sum(-1)
    spread = sizes * chance * (1 - chance) / total**2 + (means - mean[..., None]) ** 2
    return mean, (shares * spread).sum(-1)


def response_chances(
    rule: Rule, params: Params, settings: Settings, pair: Array, query: Array, share: Array
) -> Array:
    """The probability of answering each pair's query with that `share` of the scale.

    A high count for a query is a low one for its opposite, and gives the mirrored response.
    """
    table = _from_low_counts(rule, params, settings)
    steps = table.shape[-1] - 1
    place = jnp.round(share * steps).astype(int)
    own, opposite = jnp.asarray(_ROW)[query], jnp.asarray(_ROW[_OPPOSITE])[query]
    return table[pair, own, place] + table[pair, opposite, steps - place]


def _from_low_counts(rule: Rule, params: Params, settings: Settings) -> Array:
    """The probability of each response with a count up to N / 2, shaped (pairs, rows, marks)."""
    every_size = np.arange(settings["most_samples"] + 2.0)[:, None]
    counts = np.arange((len(every_size) + 1) // 2, dtype=float)
    with np.errstate(divide="ignore"):  # As logarithms, since float32 overflows near N = 130.
        log_ways = np.log(comb(every_size, counts) * np.heaviside(every_size - 2 * counts, 0.5))
    sizes, shares = _whole_sizes(rule)
    # Each kind of query has one long last axis of both sizes' counts, which suits vector units.
    ways = jax.lax.collapse(jnp.asarray(log_ways, float)[sizes.astype(int)], 1)
    size, weight = (jnp.repeat(x, len(counts), axis=1) for x in (sizes, shares))
    count = jnp.minimum(np.tile(counts, 2), size)
    reported = _report((count + rule.prior) / (size + 2 * rule.prior), params, settings)
    parts = []
    for index, kind in enumerate((~IS_COMPOUND, IS_COMPOUND)):
        chance = jnp.clip(rule.chance[:, kind, None], 1e-6, 1 - 1e-6)
        logs = count[index] * jnp.log(chance) + (size - count)[index] * jnp.log1p(-chance)
        chances = weight[index] * jnp.exp(ways[index] + logs)
        parts.append(jnp.einsum("pqc,mc->pqm", chances, reported[index], precision="highest"))
    return jnp.concatenate(parts, axis=1)


def _report(judgment: Array, params: Params, settings: Settings) -> Array:
    """The probability that a judgment is reported as each step of the scale, on the middle axis."""

    def below(edges: np.ndarray) -> Array:
        scores = (edges - judgment[:, None]) * (1 / (math.sqrt(2) * params["noise_sd"] + 1e-5))
        noisy = jnp.where((edges < 0) | (edges > 1), np.sign(edges), erf(scores)) / 2
        return (1 - settings["lapse"]) * noisy + settings["lapse"] * edges.clip(0, 1)

    def within(width: float) -> Array:
        return below(marks + width / 2) - below(marks - width / 2)

    steps = settings["steps"] or 100
    marks = np.linspace(0, 1, steps + 1)[:, None]
    if not has_tens(settings):
        return within(1 / steps)
    is_tenth, share = np.isclose(10 * marks, np.round(10 * marks)), params["tens_share"]
    return (1 - share) * within(1 / steps) + share * is_tenth * within(0.1)


def has_tens(settings: Settings) -> bool:
    """Whether the scale has finer steps between its tenths."""
    return settings["steps"] in range(20, 101, 10)


def _whole_sizes(rule: Rule) -> tuple[Array, Array]:
    """The whole numbers on either side of each kind of query's N, and their shares."""
    lower, excess = jnp.floor(rule.samples), rule.samples % 1
    return jnp.stack([lower, lower + 1], axis=1), jnp.stack([1 - excess, excess], axis=1)
