"""Three puzzles on which intuition and Bayes' rule part. All functions broadcast."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln
from jax.typing import ArrayLike

from noisecog.core.errors import InputError
from noisecog.models.arguments import probabilities, within


class Screening(NamedTuple):
    """P(ill | positive), and the natural frequencies behind it."""

    posterior: Array
    true_positives: Array
    false_positives: Array
    false_negatives: Array
    true_negatives: Array


class CoinSequence(NamedTuple):
    """A sequence's probability with a fair coin, and its ratio to that with any bias."""

    probability: Array
    ratio_for_fair: Array


def diagnostic_test(
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    false_positive_rate: ArrayLike,
    population: ArrayLike = 10_000,
) -> Screening:
    """What a positive result means, and the four counts expected in a population.

    >>> round(float(diagnostic_test(0.01, 0.99, 0.01).posterior), 3)
    0.5
    """
    ill, hit, alarm = probabilities(
        prevalence=prevalence, sensitivity=sensitivity, false_positive_rate=false_positive_rate
    )
    people = within("population", population, 0)
    shares = ill * hit, (1 - ill) * alarm, ill * (1 - hit), (1 - ill) * (1 - alarm)
    return Screening(shares[0] / (shares[0] + shares[1]), *(people * x for x in shares))


def monty_hall(
    doors: ArrayLike = 3,
    opened: ArrayLike = 1,
    *,
    preference: ArrayLike | None = None,
    blind: bool = False,
) -> Array:
    """The probability of winning by a switch to one of the doors that are still shut.

    Args:
        opened: How many empty doors the host has opened.
        preference: The probability that he opens just these when the first pick is right. By
            default he chooses at random, so with three doors it is a half. When the pick is
            wrong he chooses at random among what is left to him.
        blind: Whether he opened them without knowing, and they happened to be empty.

    >>> round(float(monty_hall()), 3), round(float(monty_hall(preference=1)), 3)
    (0.667, 0.5)
    """
    others, opened = within("doors", doors, 2) - 1, within("opened", opened, 0)
    shut = within("doors − opened", others + 1 - opened, 2) - 1
    # The odds of the first pick against any one door that is still shut.
    if preference is None:
        odds = 1.0 if blind else shut / others
    elif blind:
        raise InputError("A blind host has no preference. Give one or the other.")
    else:
        ways = jnp.exp(_log_ways(others - 1, opened))
        odds = probabilities(preference=preference)[0] * ways
    return 1 / (shut + odds)


def coin_sequence(heads: ArrayLike | str, tosses: ArrayLike | None = None) -> CoinSequence:
    """For a sequence such as "HHTHT", or for one with so many heads in so many tosses.

    All sequences are equally probable, but not equally good evidence that the coin is fair rather
    than of a bias drawn uniformly.

    >>> [round(float(coin_sequence(x).ratio_for_fair), 3) for x in ("HHH", "HTTH")]
    [0.5, 1.875]
    """
    if isinstance(heads, str) and tosses is None and {*heads.upper()} <= {*"HT"}:
        return coin_sequence(heads.upper().count("H"), len(heads))
    if isinstance(heads, str) or tosses is None:
        raise InputError("Give a sequence of H and T, or the numbers of heads and of tosses.")
    count, total = within("heads", heads, 0), within("tosses", tosses, 0)
    within("tosses − heads", total - count, 0)
    log_ratio = _log_ways(total, count) - total * math.log(2)
    return CoinSequence(0.5**total, (total + 1) * jnp.exp(log_ratio))


def _log_ways(total: Array, chosen: Array) -> Array:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)
