"""Starting points for a mode, when there is no posterior to take them from."""

import jax
import numpy as np
from jax import Array

from noisecog.core.trials import Trials
from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.inference import weights
from noisecog.inference.bank import Bank, rough_log_likelihood, screen
from noisecog.inference.target import Target

BANK_DRAWS = 2**14
WIDTH = 1.3
"""Candidates spread wider than the prior, as sharp likelihoods peak far out in its tails."""
_OWN_DRAWS = 2**12
_STARTS = 12
_APART = 1.0  # In prior SDs.
_LABEL = "Choosing starts"


def from_bank(target: Target, bank: Bank, trials: Trials) -> np.ndarray:
    """The best well-separated draws of a bank, shaped (participants, starts, size)."""
    size = chunk_size(len(bank.scores), on_a_cpu=64)
    return map_chunks(_from_bank, (target, bank), trials, size=size, label=_LABEL)


def from_prior(target: Target, trials: Trials) -> np.ndarray:
    """The same, from candidates that are run for each participant alone."""
    # A learner's likelihood has many peaks. Other models need only cover their few dimensions.
    count = _OWN_DRAWS if target.problem.model.predict else min(16 * 4**target.size, _OWN_DRAWS)
    halves = weights.normal_halves(count // 2, target.size, np.asarray(target.problem.key))
    size = chunk_size(count * target.footprint(trials), on_a_cpu=1)
    shared = target, WIDTH * np.concatenate(halves)
    return map_chunks(_from_prior, shared, trials, size=size, label=_LABEL)


@compiled
def _from_bank(shared: tuple[Target, Bank], trials: Trials) -> Array:
    target, bank = shared

    def choose(item: tuple[Array, Trials]) -> Array:
        height = rough_log_likelihood(target, *item)
        height -= 0.0 if target.is_flat else (bank.scores**2).sum(1) / 2
        best = weights.spread_best(bank.scores, height, _STARTS, _APART)
        return jax.vmap(target.point)(bank.scores[best])

    return vectorize(choose, (screen(target, bank, trials), trials), len(bank.scores))


@compiled
def _from_prior(shared: tuple[Target, Array], trials: Trials) -> Array:
    target, scores = shared
    footprint = target.footprint(trials)

    def choose(trials: Trials) -> Array:
        draws = vectorize(lambda score: target.weigh(score, trials), scores, footprint)
        return draws.point[weights.spread_best(scores, draws.log_density, _STARTS, _APART)]

    return vectorize(choose, trials, len(scores) * footprint)
