"""The two ways in which a table can give pairs of gambles, each with its default task."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.values import Count, Number
from noisecog.models.noise_sources.gambles import Gamble
from noisecog.models.tasks import shuffled_passes

MOST_OUTCOMES = 8
_PROBABILITY = Number(0.0, 100.0, closed=True)
_WHOSE = r"(gain|win|loss|lose|left|right|risky|safe|h?[ab]|[lr])"
_LIKE_PROBABILITY = (
    r".*(prob(?!le|e)|chance).*|(.*[\W_])?ps?\d*([\W_](?!id).*)?"
    rf"|p\d*{_WHOSE}([\W_\d].*)?|{_WHOSE}\d*p\d*"
)
_SLACK = 1.02  # Rounded probabilities may add up to this.


class Offer(NamedTuple):
    """Two gambles without NaN, and where both are known."""

    a: Gamble
    b: Gamble
    is_known: Any


class Form(NamedTuple):
    """A set of columns.

    Attributes:
        gambles: Gives A and B from NumPy or JAX columns, given the probability that means
            certainty. NaN stands for what is empty.
    """

    inputs: tuple[Column, ...]
    choice: Column
    task: Task
    gambles: Callable[[Mapping[str, Any], int], tuple[Gamble, Gamble]]

    def offer(self, columns: Mapping[str, Any], settings: Settings) -> Offer:
        """Outcomes without a probability share equally what the others leave."""
        gambles = self.gambles(columns, settings["probability_scale"])
        (a, a_is_known), (b, b_is_known) = map(_complete, gambles)
        return Offer(a, b, a_is_known & b_is_known)

    def probability_scale(self, rows: Rows, settings: Settings) -> int:
        """100 if any probability is above 1. A mix of the two scales is refused."""
        given = np.concatenate([x.probabilities.ravel() for x in self.gambles(rows, 1)])
        if not (given > _SLACK).any():
            return 1
        for gamble in self.gambles(rows, 1):
            totals = np.nansum(gamble.probabilities, -1)
            if ((totals < _SLACK) & (gamble.probabilities % 1 > 0).any(-1)).any():
                raise InputError(
                    "Some probabilities are percentages and others seem not to be. Correct them "
                    "or, if all are, --set probability_scale=100."
                )
        return 100

    def check(self, rows: Rows, settings: Settings) -> None:
        """Refuse probabilities that cannot be."""
        scale = settings["probability_scale"]
        for gamble in self.gambles(rows, scale):
            for total in (totals := np.nansum(gamble.probabilities, -1))[totals > _SLACK]:
                raise InputError(
                    f"A gamble's probabilities add up to {total * scale:g}, not {scale}."
                )
        if "loss" in rows and (rows["loss"] > 0).any() and (rows["loss"] < 0).any():
            raise InputError(
                "Some losses are positive and some negative. For gambles between two gains, use "
                "the model risky-choice."
            )


def _complete(gamble: Gamble) -> tuple[Gamble, Any]:
    outcomes, chances = gamble
    xp = outcomes.__array_namespace__()
    is_there, stated = ~xp.isnan(outcomes), xp.nan_to_num(chances)
    is_open, total = is_there & xp.isnan(chances), stated.sum(-1, keepdims=True)
    share = xp.maximum(1 - total, 0) / xp.maximum(is_open.sum(-1, keepdims=True), 1)
    chances = xp.where(is_open, share, stated / xp.maximum(total, 1))
    is_known = is_there.any(-1) & (is_there | (stated == 0)).all(-1)
    return Gamble(xp.nan_to_num(outcomes), chances), is_known


def _from_vectors(columns: Mapping[str, Any], scale: int) -> tuple[Gamble, Gamble]:
    def gamble(option: str) -> Gamble:
        outcomes, chances = columns[f"outcome_{option}"], columns[f"probability_{option}"]
        xp, count = outcomes.__array_namespace__(), outcomes.shape[-1]
        if not chances.shape[-1] <= count <= MOST_OUTCOMES:
            raise InputError(
                f"Gamble {option.upper()} has {count} outcomes and {chances.shape[-1]} "
                f"probabilities. Give an outcome for each, and at most {MOST_OUTCOMES}."
            )
        rest = xp.full_like(outcomes[..., chances.shape[-1] :], math.nan)
        return Gamble(outcomes, xp.concatenate([chances / scale, rest], -1))

    return gamble("a"), gamble("b")


def _from_gain_and_loss(columns: Mapping[str, Any], scale: int) -> tuple[Gamble, Gamble]:
    gain, loss, sure, chance = (columns[x.name][..., None] for x in GAIN_AND_LOSS.inputs)
    xp = gain.__array_namespace__()
    outcomes = xp.concatenate([gain, -abs(loss)], -1) + 0 * (gain + loss)  # Both or neither.
    chances = xp.concatenate([chance / scale, math.nan * chance], -1)
    return Gamble(sure, math.nan * sure), Gamble(outcomes, chances)


def example_pairs() -> dict[str, np.ndarray]:
    """35 ordinary pairs of gambles on 10 and 30, and last one in which B dominates."""
    safe, ratio = (x.ravel() for x in np.meshgrid(np.arange(1, 6) / 5, np.arange(2, 9) / 10))
    outcomes = np.tile([10.0, 30.0], (len(safe) + 1, 1))
    return {
        "outcome_a": outcomes,
        "probability_a": np.r_[np.c_[safe, 0 * safe], [[0.15, 0.10]]],
        "outcome_b": outcomes,
        "probability_b": np.r_[np.c_[0 * safe, safe * ratio], [[0.10, 0.15]]],
    }


def _repeat(key: Array, settings: Settings, columns: Mapping[str, np.ndarray]) -> dict[str, Array]:
    order = shuffled_passes(key, settings["blocks"], len(next(iter(columns.values()))))
    return {name: jnp.asarray(x)[order] for name, x in columns.items()}


def _gains_and_losses() -> dict[str, np.ndarray]:
    """48 mixed gambles against nothing, and 24 gains against a sure amount."""
    gain, ratio = (x.ravel() for x in np.meshgrid([4.0, 8, 12, 16, 20, 24], np.arange(1, 9) / 5))
    prize, share = gain[:24], ratio[:24] * 0.75
    return {
        "gain": np.r_[gain, prize],
        "loss": np.r_[-gain * ratio, 0 * prize],
        "sure": np.r_[0 * gain, prize * share],
        "gain_probability": np.full(len(gain) + len(prize), 0.5),
    }


def _task(name: str, blocks: int, columns: Mapping[str, np.ndarray]) -> Task:
    repeats = Setting("blocks", "Repeats of every pair, in random order", Count(1, 10_000), blocks)
    return Task(name, (repeats,), lambda key, settings: _repeat(key, settings, columns))


def _gamble_columns(option: str) -> tuple[Column, Column]:
    return (
        Column(f"outcome_{option}", f"What gamble {option.upper()} can pay", is_vector=True),
        Column(
            f"probability_{option}",
            "Of each of those outcomes; by default equal",
            lookalikes=_LIKE_PROBABILITY,
            default=math.nan,
            allowed=_PROBABILITY,
            is_vector=True,
        ),
    )


VECTORS = Form(
    (*_gamble_columns("a"), *_gamble_columns("b")),
    Column("choice", "0 for gamble A, and 1 for B", options=2),
    _task("pairs of gambles", 4, example_pairs()),
    _from_vectors,
)
GAIN_AND_LOSS = Form(
    (
        Column("gain", "What the gamble wins"),
        Column("loss", "What it loses otherwise, with or without a minus sign"),
        Column("sure", "What refusing it pays", default=0.0, lookalikes=r"(sure|cert|safe).*"),
        Column(
            "gain_probability",
            "Of the gain; by default a half",
            lookalikes=_LIKE_PROBABILITY,
            default=math.nan,
            allowed=_PROBABILITY,
        ),
    ),
    Column("choice", "0 for the sure amount, and 1 for the gamble", options=2),
    _task("gambles or sure amounts", 2, _gains_and_losses()),
    _from_gain_and_loss,
)
