"""The bank: run a learner once on many prior draws, for everyone who saw the same outcomes.

Predictions do not depend on responses, so the sums of squared residuals between all participants
and all draws are matrix products.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core import noise
from noisecog.core.trials import Trials
from noisecog.engine.batch import floor_power_of_two, lanes, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.inference import weights
from noisecog.inference.target import Pairing, Target, lead, pair_up

FEWEST_DRAWS = 2**13
_MOST_PREDICTIONS = 2**26  # Long series get fewer draws, which caps a bank at 270 MB.
_FEWEST_MEMBERS = 12  # Fewer than this are quicker to sample one by one.
_MOST_BANKS = 64
_PILOT = 256  # Draws from which a participant's φ is guessed.


class Bank(NamedTuple):
    """Scores, and their predictions as offsets from a typical one, so that float32 is enough.

    The first and second halves of the draws are independent of each other.
    """

    scores: Array
    typical: Array
    offsets: Array

    def prediction(self, index: Array) -> Array:
        """One draw's predictions, shaped (blocks, trials)."""
        return self.typical + self.offsets[index]


def can_serve(target: Target, trials: Trials) -> bool:
    """Whether a bank is of use for this model and for trials of this shape."""
    problem = target.problem
    on_a_line = problem.model.predict is not None and problem.settings.get("period") is None
    return on_a_line and target.rule_size > 0 and _most_draws(trials) >= FEWEST_DRAWS


def groups(target: Target, trials: Trials) -> Iterator[tuple[np.ndarray, int | None]]:
    """Split participants into (members, leader) groups that can share the leader's bank.

    Someone who stopped early joins those who saw the same outcomes and went on. The participants
    who share with too few come last, with no leader.
    """
    present = np.asarray(trials["present"])
    left = np.ones(len(present), bool)
    if can_serve(target, trials):
        columns = [trials[column.name] for column in target.problem.model.inputs]
        seen = np.nan_to_num(np.stack(columns, axis=-1), nan=np.inf)
        as_bytes = seen.reshape(len(seen), -1).view(f"V{seen[0].nbytes}")
        _, firsts, copies = np.unique(as_bytes, return_index=True, return_counts=True)
        for leader in firsts[np.lexsort((-present[firsts].sum((1, 2)), -copies))][:_MOST_BANKS]:
            agrees = (seen == seen[leader]).all(-1) & present[leader] | ~present
            members = np.flatnonzero(left & agrees.all((1, 2)))
            if len(members) >= _FEWEST_MEMBERS:
                left[members] = False
                yield members, int(leader)
    if left.any():
        yield np.flatnonzero(left), None


def build(target: Target, trials: Trials, draws: int, width: float = 1.0) -> Bank:
    """Predict one participant's trials from about `draws` scores, `width` priors wide."""
    draws = min(draws, _most_draws(trials))
    halves = weights.normal_halves(draws // 2, target.rule_size, np.asarray(target.problem.key))
    scores = width * np.concatenate([weights.neighbours_together(half) for half in halves])
    size = min(FEWEST_DRAWS, max(1024, lanes(target.problem.footprint(trials))))
    offsets = map_chunks(_predict, (target, trials), scores, size=size, label="Building the bank")
    typical = (
        np.ma.masked_invalid(offsets[:: draws // _PILOT]).mean(0).filled(0.0).astype(offsets.dtype)
    )
    offsets -= typical
    return jax.device_put(Bank(scores, typical, offsets))


def screen(target: Target, bank: Bank, trials: Trials) -> Array:
    """Roughly, the log likelihood of each participant under each draw.

    σ is taken at its best for each draw, and φ at its best for each participant.
    """

    pilot = bank.offsets[:: len(bank.offsets) // _PILOT]

    def rough(squares: Array, pairing: Pairing) -> Array:
        sd = target.guess_sd(squares, pairing)
        value = -pairing.scored.sum() * jnp.log(sd) - squares / (2 * sd**2)
        return jnp.where(jnp.isfinite(value), value, -jnp.inf)

    def expand(trials: Trials) -> tuple[Array, Array, Pairing]:
        """The squared innovations as a constant, plus coefficients of a draw's features."""
        pairing = pair_up(trials, target.problem.settings)
        response = noise.residuals(bank.typical, trials, target.problem.settings)
        residuals = response - pairing.scored * pilot
        phis, squares = jax.vmap(target.guess_autocorrelation, (0, None))(residuals, pairing)
        phi = phis[jnp.argmax(rough(squares, pairing))]
        diagonal = pairing.diagonal(phi)
        linear = diagonal * response - phi * pairing.scored * (noise.lag(response) + lead(response))
        coefficients = jnp.stack([-2 * linear, diagonal, -2 * phi * noise.lag(pairing.leading)])
        return (linear * response).sum(), coefficients.reshape(3, -1), pairing

    def against(offsets: Array) -> Array:
        features = offsets, offsets**2, offsets * noise.lag(offsets)
        return constants[:, None] + sum(
            coefficients[:, index] @ feature.reshape(len(offsets), -1).T
            for index, feature in enumerate(features)
        )

    constants, coefficients, pairings = vectorize(expand, trials, pilot.size)
    tile = min(len(bank.offsets), 8 * lanes(bank.typical.size))
    squares = jax.lax.map(against, bank.offsets.reshape(-1, tile, *bank.typical.shape))
    return jax.vmap(rough)(squares.swapaxes(0, 1).reshape(len(constants), -1), pairings)


def _most_draws(trials: Trials) -> int:
    blocks, length = trials["present"].shape[-2:]
    return floor_power_of_two(_MOST_PREDICTIONS // (blocks * length))


@compiled
def _predict(shared: tuple[Target, Trials], scores: Array) -> Array:
    target, trials = shared
    return vectorize(
        lambda score: target.predict(target.point(score), trials),
        scores,
        target.problem.footprint(trials),
    )
