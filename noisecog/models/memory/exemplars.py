"""How strongly a stimulus activates the stored exemplars of each category.

An exemplar x that was stored `lag` trials before the latest adds decay^lag · exp(−c |z − x|) to its
category's sum for the stimulus z. The sums are kept up to date for each distinct stimulus, so a
pass costs trials × distinct stimuli in time, and only their sum in memory.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.models.memory.walk import choice_probabilities, log_odds


def distinct(stimuli: Array, most: int) -> tuple[Array, Array]:
    """The different rows of (trials, features), padded to `most`, and each trial's place there.

    A row with a missing feature, or one that finds no room, has the place −1.
    """
    is_shown, features = ~jnp.isnan(stimuli).any(-1), jnp.nan_to_num(stimuli).T
    trial = jnp.arange(len(stimuli))

    def take_next(places: Array, place: Array) -> tuple[Array, Array]:
        row = features[:, jnp.where(is_shown & (places < 0), trial, 0).max()]
        is_new = is_shown & (places < 0) & (features == row[:, None]).all(0)
        return jnp.where(is_new, place, places), row

    places, rows = jax.lax.scan(take_next, jnp.full(len(stimuli), -1), jnp.arange(most))
    return rows, places


def distances(stored: Array, probes: Array, weights: ArrayLike, euclidean: bool = True) -> Array:
    """Shaped (stored, probes). `weights` stretches each feature, or all alike."""
    gaps = jnp.abs(stored.T[:, :, None] - probes.T[:, None])
    if len(gaps) == 1 or not jnp.ndim(weights):
        return jnp.reshape(weights, ()) * _length(gaps, euclidean and len(gaps) > 1)
    return _length(jnp.reshape(weights, (-1, 1, 1)) * gaps, euclidean)


def running_sums(
    stimuli: Array,
    feedback: Array,
    sensitivity: ArrayLike,
    decay: ArrayLike,
    *,
    merged: tuple[Array, Array] | None = None,
    euclidean: bool = True,
    present: Array | None = None,
) -> Array:
    """S_A and S_B on each trial, from the trials before it. Shaped (2, trials).

    Args:
        stimuli: Shaped (trials, features).
        feedback: 0 for A, 1 for B, or NaN, in which case nothing is stored.
        sensitivity: c, for all features or for each.
        decay: What is left of an exemplar's strength after one more trial.
        merged: What `distinct` gives for these stimuli, which saves time where they repeat.
        euclidean: Otherwise, the distances along the features add up.
        present: False for padding, during which nothing decays.
    """
    each_alone = jnp.where(jnp.isnan(stimuli).any(-1), -1, jnp.arange(len(stimuli)))
    items, places = merged or (jnp.nan_to_num(stimuli), each_alone)
    labels = (feedback[:, None] == np.arange(2)) & (places[:, None] >= 0)
    ticks = jnp.ones(len(stimuli), bool) if present is None else present

    def step(sums: Array, trial: tuple[Array, ...]) -> tuple[Array, Array]:
        stimulus, place, label, tick = trial
        similarity = jnp.exp(-distances(stimulus[None], items, sensitivity, euclidean))
        return jnp.where(tick, decay, 1.0) * sums + label[:, None] * similarity, sums[:, place]

    trials = jnp.nan_to_num(stimuli), jnp.maximum(places, 0), labels.astype(float), ticks
    return jax.lax.scan(step, jnp.zeros((2, len(items))), trials)[1].T


def running_p_a(
    lengths: Array, feedback: Array, sensitivity: ArrayLike, decay: ArrayLike, threshold: ArrayLike
) -> Array:
    """P(A) on each trial, for stimuli with one feature and a walk with equal bounds."""
    sums = running_sums(lengths[:, None], feedback, sensitivity, decay)
    return choice_probabilities(log_odds(sums), threshold, threshold)[0]


def _length(gaps: Array, euclidean: bool) -> Array:
    if not euclidean:
        return gaps.sum(0)
    squares = (gaps**2).sum(0)
    return jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1.0)), 0.0)
