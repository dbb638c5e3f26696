"""What the two memory models share: their columns, their task and their view of the stimuli."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows, Trials, owners
from noisecog.core.values import Choice, Count, Number, Several
from noisecog.models.memory import designs
from noisecog.models.parameters import beta

INPUTS = (
    Column("stimulus", "What was shown: one feature, or several", is_vector=True),
    Column(
        "feedback",
        "The category named afterwards, A or B; empty in a test",
        options=2,
        is_category=True,
    ),
)
RESPONSE = Column("response", "The category chosen, A or B, coded as feedback is", options=2)
PREDICTION = Column("prediction", "The probability of answering B")
LAPSE = beta("lapse", "The share of answers that are guesses", 1.5, 30.0, default=0.0)


def shown(rows: Rows) -> np.ndarray:
    """The stimuli that have all their features."""
    return rows["stimulus"][~np.isnan(rows["stimulus"]).any(-1)]


def _feature_scale(rows: Rows, settings: Settings) -> tuple[float, ...]:
    if not len(stimuli := shown(rows)):
        raise InputError("No trial has a stimulus with all of its features.")
    spans = np.ptp(np.quantile(stimuli, [0.005, 0.995], axis=0, method="nearest"), axis=0)
    return tuple(float(f"{span / 6:.2g}") or 1.0 for span in spans)


def _most_distinct(rows: Rows, settings: Settings) -> int:
    codes = person = owners(rows)[~np.isnan(rows["stimulus"]).any(-1)]
    for feature in shown(rows).T:
        values, places = np.unique(feature, return_inverse=True)
        _, firsts, codes = np.unique(codes * len(values) + places, True, True)
    return 8 * math.ceil(np.bincount(person[firsts]).max(initial=1) / 8)  # Fewer shapes to compile.


FEATURE_SCALE = Setting(
    "feature_scale",
    "The size of each feature's unit, by which features are made comparable",
    Several(Number(0.0, static=True)),
    FromData("a sixth of each feature's range", _feature_scale),
)
DISTINCT = Setting(
    "distinct_stimuli",
    "Room for the different stimuli that one person sees",
    Count(1, 10**8),
    FromData("as in the data", _most_distinct),
)


def stretches(settings: Settings) -> np.ndarray:
    """What turns each feature into the units of the first."""
    return settings["feature_scale"][0] / np.array(settings["feature_scale"])


def in_sequence(trials: Trials) -> tuple[Array, Array]:
    """Stimuli, shaped (trials, features), and feedback, with the blocks joined."""
    stimulus = trials["stimulus"]
    return stimulus.reshape(-1, stimulus.shape[-1]), trials["feedback"].ravel()


def scored_setting(default: Any) -> Setting:
    """Which trials the likelihood counts."""
    doc = "Which answers a fit explains: those without feedback, or all"
    return Setting("scored_trials", doc, Choice(("test", "all")), default)


def scored(trials: Trials, settings: Settings) -> Array:
    """Where there is a response to a whole stimulus, on a trial that counts."""
    is_counted = jnp.isnan(trials["feedback"]) | (settings["scored_trials"] == "all")
    return ~jnp.isnan(trials["response"] + trials["stimulus"].sum(-1)) & is_counted


def where_shown(columns: Trials, trials: Trials) -> Trials:
    """Emptied on trials without a whole stimulus."""
    is_shown = ~jnp.isnan(trials["stimulus"].sum(-1))
    return {name: jnp.where(is_shown, x, jnp.nan) for name, x in columns.items()}


def check_trials(settings: Settings, rows: Rows) -> None:
    """Refuse trials that would give a fit with no meaning."""
    stimuli, scales = shown(rows), np.array(settings["feature_scale"])
    if len(scales) != stimuli.shape[1]:
        raise InputError(f"feature_scale needs a number for each of {stimuli.shape[1]} features.")
    if (np.abs(stimuli).max(0) > 1e4 * scales)[np.ptp(stimuli, axis=0) > 0].any():
        raise InputError("stimulus lies too far from 0 for its spread. Subtract its mean.")
    if settings["distinct_stimuli"] < (needed := _most_distinct(rows, settings)):
        raise InputError(f"distinct_stimuli must be at least {needed:,} for these trials.")
    if len(np.unique(rows["feedback"][~np.isnan(rows["feedback"])])) < 2:
        raise InputError("feedback must name both categories, or there is nothing to learn.")


def task(generate: Callable[[Array, Settings], dict[str, Array]], *settings: Setting) -> Task:
    """Training and then a test, in one block, and in an order of each agent's own."""

    def one_block(key: Array, chosen: Settings) -> Any:
        return jax.tree.map(lambda x: x[None], generate(key, chosen))

    training = Setting(
        "training",
        "Actual items, or idealized ones: with less variance, or with corrected labels",
        Choice(designs.TRAININGS),
        "actual",
    )
    return Task("train-and-test", (training, *settings), one_block, lambda settings: False)
