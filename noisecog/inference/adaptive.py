"""Adaptive importance sampling, run twice over.

Each round fits a mixture to the draws so far, with their weights tempered so that enough of them
count, and draws from it. Rounds are pooled in proportion to their effective sizes. A draw is
weighed against its own round's mixture alone: later mixtures were fitted to it, and counting them
biased the log evidence by about −0.15.

The two halves never see each other's draws. Many effective draws prove little when a sampler has
missed a mode, so their agreement is the check.
"""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.particles import effective_size
from noisecog.inference import mixture, weights
from noisecog.inference.summary import Case, Posterior, Quality, assess, summarize
from noisecog.inference.target import Draw, Target

SEEDS = 1024
"""Equally weighted scores per half, which the next mixture is fitted to."""
_DRAWS = 1024  # Per half and round.
_ROUNDS = 10
_TEMPERED_SIZE = 128
_WANTED_DRAWS = 800


class _History(NamedTuple):
    """Both halves' draws, in arrays shaped (2, rounds, draws, ...)."""

    scores: Array
    draws: Draw
    log_ratios: Array
    effective_sizes: Array

    def pooled(self) -> tuple[Array, Draw, Array]:
        """Scores, draws and log weights, with the rounds joined."""
        shares = self.effective_sizes / self.effective_sizes.sum(1, keepdims=True)
        log_weights = self.log_ratios + jnp.log(shares / _DRAWS)[..., None]
        parts = self.scores, self.draws, log_weights
        return jax.tree.map(lambda x: jax.lax.collapse(x, 1, 3), parts)


class _State(NamedTuple):
    round: Array
    history: _History
    seeds: Array
    quality: Quality


def refine(target: Target, cases: Case, seeds: np.ndarray) -> tuple[Posterior, np.ndarray]:
    """Each participant's posterior, and seeds from which another attempt can go on."""
    size = chunk_size(2 * _DRAWS * target.footprint(cases.trials), on_a_cpu=1)
    return map_chunks(_refine_chunk, target, (cases, seeds), size=size, label="Adapting draws")


@compiled
def _refine_chunk(target: Target, items: tuple[Case, Array]) -> tuple[Posterior, Array]:
    footprint = 2 * _DRAWS * target.footprint(items[0].trials)
    return vectorize(lambda item: _refine_one(target, *item), items, footprint)


def _refine_one(target: Target, case: Case, seeds: Array) -> tuple[Posterior, Array]:
    trials, key, _, prior = case
    target = replace(target, prior=prior)
    width = mixture.uniforms_needed(target.size)
    evenly_spread = np.random.default_rng(0).permutation(weights.uniform_points(_DRAWS, width))
    shifts = jax.random.uniform(key, (_ROUNDS, 2, 1, width))

    def unfinished(state: _State) -> Array:
        settled = state.quality.halves_agree & (state.quality.effective_draws >= _WANTED_DRAWS)
        return (state.round < _ROUNDS) & ~settled & jnp.isfinite(state.quality.log_evidence)

    def play(state: _State) -> _State:
        proposals = jax.vmap(mixture.fit)(state.seeds)
        scores = jax.vmap(mixture.sample)(proposals, (evenly_spread + shifts[state.round]) % 1)
        draws = vectorize(
            lambda score: target.weigh(score, trials),
            scores.reshape(2 * _DRAWS, -1),
            target.footprint(trials),
        )
        draws = jax.tree.map(lambda x: x.reshape(2, _DRAWS, *x.shape[1:]), draws)
        log_ratios = draws.log_density - jax.vmap(mixture.log_density)(proposals, scores)
        sizes = jax.vmap(effective_size)(jax.nn.softmax(log_ratios))
        latest = _History(scores, draws, log_ratios, sizes)
        history = jax.tree.map(lambda x, new: x.at[:, state.round].set(new), state.history, latest)

        scores, draws, log_weights = history.pooled()
        seeds = jax.vmap(_reseed)(scores, log_weights)
        return _State(state.round + 1, history, seeds, assess(draws.point, log_weights))

    slots = (2, _ROUNDS, _DRAWS)
    zeros, nothing = jnp.zeros((*slots, target.size)), jnp.full(slots, -jnp.inf)
    blank = _History(zeros, Draw(zeros, nothing, nothing), nothing, jnp.zeros(slots[:2]))
    unknown = Quality(jnp.zeros(()), jnp.zeros(()), jnp.array(False))
    state = jax.lax.while_loop(unfinished, play, _State(jnp.array(0), blank, seeds, unknown))
    _, draws, log_weights = state.history.pooled()
    return summarize(target, draws, log_weights, state.quality, case), state.seeds


def _reseed(scores: Array, log_weights: Array) -> Array:
    return scores[weights.resample(weights.temper(log_weights, _TEMPERED_SIZE), SEEDS)]
