"""The bank: run a learner once on many prior draws, for everyone who saw the same outcomes.

Predictions do not depend on responses, so the sums of squared residuals between all participants
and all draws are matrix products.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core import noise
from noisecog.core.trials import Trials
from noisecog.engine.batch import lanes, map_chunks, take, vectorize
from noisecog.engine.compiler import compiled, share
from noisecog.engine.hardware import floor_power_of_two
from noisecog.inference import weights
from noisecog.inference.moments import (
    Moments,
    Pairing,
    diagonal,
    lead,
    measure,
    normal_log_likelihood,
    pair_up,
    squared_innovations,
)
from noisecog.inference.target import Target

FEWEST_DRAWS = 2**13
_MOST_PREDICTIONS = 2**26  # Long series get fewer draws, which caps a bank at 270 MB.
FEWEST_MEMBERS = 12  # Fewer than this are quicker to sample one by one.
_MOST_LEADERS = 64  # Finding who stopped early takes a pass over everyone for each leader.
# Stands for a prediction that a model could not make. NaN would also spoil the draw for those who
# stopped before that trial.
_BROKEN = 2.0**20
_PILOT = 256  # Draws from which a participant's φ is guessed.


class Bank(NamedTuple):
    """Scores, and their predictions as offsets from a typical one, so that float32 is enough.

    The first and second halves of the draws are independent of each other. `moments` are the
    offsets' own, if everyone answered the same trials; they spare two of three matrix products.
    """

    scores: Any
    typical: Array
    offsets: Array
    moments: Moments | None

    def prediction(self, index: Array) -> Array:
        """One draw's predictions, shaped (blocks, trials)."""
        return self.typical + self.offsets[index]


class Group(NamedTuple):
    """Participants who can share a bank or, if `shared` is None, who cannot.

    Attributes:
        size: How many will be fitted, which decides how large a bank pays off.
        shared: The trials of a member whose inputs include everyone's.
        alike: Whether all answered the same trials as that member.
    """

    members: np.ndarray
    size: int
    shared: Trials | None = None
    alike: bool = False


def can_serve(target: Target, trials: Trials) -> bool:
    """Whether a bank is of use for this model and for trials of this shape."""
    problem = target.problem
    on_a_line = problem.model.predict is not None and problem.settings.get("period") is None
    return on_a_line and target.rule_size > 0 and most_draws(trials) >= FEWEST_DRAWS


def sequences(target: Target, trials: Trials) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Everyone's inputs, who first had each distinct sequence of them, and which each one had."""
    columns = [trials[column.name] for column in target.problem.model.inputs]
    seen = np.nan_to_num(np.stack(columns, axis=-1), nan=np.inf)
    as_bytes = seen.reshape(len(seen), -1).view(f"V{seen[0].nbytes}").ravel()
    _, firsts, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
    return seen, firsts, kinds


def groups(target: Target, trials: Trials, copies: np.ndarray | None = None) -> Iterator[Group]:
    """Split participants, who each stand for `copies` of their kind, by the outcomes they saw.

    Someone who stopped early joins those who saw the same outcomes and went on. The participants
    who share with too few come last.
    """
    present = np.asarray(trials["present"])
    copies = np.ones(len(present), int) if copies is None else copies
    left = copies > 0
    if can_serve(target, trials):
        seen, firsts, kinds = sequences(target, trials)
        sizes = np.bincount(kinds, copies)
        for rank, kind in enumerate(np.lexsort((-present[firsts].sum((1, 2)), -sizes))):
            leader = firsts[kind]
            if rank < _MOST_LEADERS:
                agrees = (seen == seen[leader]).all(-1) & present[leader] | ~present
                members = np.flatnonzero(left & agrees.all((1, 2)))
            elif sizes[kind] >= FEWEST_MEMBERS:
                members = np.flatnonzero(left & (kinds == kind))
            else:
                break
            if (size := int(copies[members].sum())) >= FEWEST_MEMBERS:
                left[members] = False
                is_missing = np.isnan(np.asarray(trials["response"]))
                alike = is_missing[members] == is_missing[leader]
                yield Group(members, size, take(trials, leader), bool(alike.all()))
    if left.any():
        yield Group(np.flatnonzero(left), int(copies[left].sum()))


def build(target: Target, group: Group, draws: int, width: float = 1.0) -> Bank:
    """Predict a group's trials from about `draws` scores, `width` priors wide."""
    trials = group.shared
    assert trials is not None
    draws = min(draws, most_draws(trials))
    halves = weights.normal_halves(draws // 2, target.rule_size, np.asarray(target.problem.key))
    scores = width * np.concatenate([weights.neighbours_together(half) for half in halves])
    size = min(FEWEST_DRAWS, max(1024, lanes(target.footprint(trials))))

    def predict(scores: np.ndarray, typical: np.ndarray) -> tuple[Any, Moments]:
        shared = target, trials, typical
        return map_chunks(_predict, shared, scores, size=size, label="Building the bank")

    pilot, _ = predict(scores[:: draws // _PILOT], np.zeros(trials["present"].shape))
    typical = np.ma.masked_equal(pilot, _BROKEN).mean(0).filled(0.0).astype(pilot.dtype)
    offsets, moments = predict(scores, typical)
    return share(Bank(scores, typical, offsets, moments if group.alike else None))


def screen(target: Target, bank: Bank, trials: Trials) -> Array:
    """Roughly, the squared innovations of each participant under each draw.

    φ is taken at its best for each participant.
    """
    pilot = bank.offsets[:: len(bank.offsets) // _PILOT]

    def expand(trials: Trials) -> tuple[Array, Array, Array]:
        """φ, then the squared innovations as a constant and coefficients of a draw's features."""
        pairing = pair_up(trials, target.problem.settings)
        response = noise.residuals(bank.typical, trials, target.problem.settings)
        moments = jax.vmap(measure, (0, None))(response - pairing.scored * pilot, pairing)
        phis = target.guess_autocorrelation(moments)
        phi = phis[jnp.argmax(_rough(target, squared_innovations(moments, phis), pairing))]
        weight = diagonal(pairing, phi)
        linear = weight * response - phi * pairing.scored * (noise.lag(response) + lead(response))
        coefficients = jnp.stack([-2 * linear, weight, -2 * phi * noise.lag(pairing.leading)])
        return phi, (linear * response).sum(), coefficients.reshape(3, -1)

    def against(offsets: Array, *other_features: Array) -> Array:
        return constants[:, None] + sum(
            coefficients[:, index] @ feature.reshape(len(offsets), -1).T
            for index, feature in enumerate((offsets, *other_features))
        )

    phis, constants, coefficients = vectorize(expand, trials, pilot.size)
    if bank.moments is not None:
        return against(bank.offsets) + squared_innovations(bank.moments, phis[:, None])
    tile = min(len(bank.offsets), 8 * lanes(bank.typical.size))
    tiles = bank.offsets.reshape(-1, tile, *bank.typical.shape)
    squares = jax.lax.map(lambda x: against(x, x**2, x * noise.lag(x)), tiles)
    return squares.swapaxes(0, 1).reshape(len(constants), -1)


def rough_log_likelihood(target: Target, squares: Array, trials: Trials) -> Array:
    """From one participant's row of `screen`, with σ at its best for each draw."""
    return _rough(target, squares, pair_up(trials, target.problem.settings))


def _rough(target: Target, squares: Array, pairing: Pairing) -> Array:
    value = normal_log_likelihood(squares, target.guess_sd(squares, pairing), pairing)
    return jnp.where(jnp.isfinite(value), value, -jnp.inf)


def most_draws(trials: Trials) -> int:
    """The largest bank that memory allows for trials of this shape."""
    blocks, length = trials["present"].shape[-2:]
    return floor_power_of_two(_MOST_PREDICTIONS // (blocks * length))


@compiled
def _predict(shared: tuple[Target, Trials, Array], scores: Array) -> tuple[Array, Moments]:
    target, trials, typical = shared
    pairing = pair_up(trials, target.problem.settings)

    def predict(score: Array) -> tuple[Array, Moments]:
        offsets = target.predict(target.point(score), trials) - typical
        offsets = jnp.where(jnp.isfinite(offsets), offsets, _BROKEN)
        return offsets, measure(jnp.where(pairing.scored, offsets, 0.0), pairing)

    return vectorize(predict, scores, target.footprint(trials))
