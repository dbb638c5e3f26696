"""Adaptive importance sampling, run twice over.

Each round fits a mixture to the draws so far, with their weights tempered so that enough of them
count, and draws from it. Rounds are pooled in proportion to their effective sizes. A draw is
weighed against its own round's mixture alone: later mixtures were fitted to it, and counting them
biased the log evidence by about −0.15.

The two halves never see each other's draws. Many effective draws prove little when a sampler has
missed a mode, so their agreement is the check. Only stuck halves `exchange` seeds.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.trials import Trials
from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.particles import effective_size
from noisecog.inference import mixture, weights
from noisecog.inference.summary import Case, Posterior, Quality, assess, summarize
from noisecog.inference.target import Draw, Target


class Effort(NamedTuple):
    """How much one attempt spends.

    Attributes:
        draws: Per half and round. As many equally weighted seeds carry over to the next round.
        tempered: How many draws must count when the seeds are chosen.
        wanted: The effective draws at which the attempt ends, if its `rounds` last.
    """

    draws: int
    components: int
    tempered: int
    wanted: int
    rounds: int


LEAN = Effort(draws=256, components=4, tempered=48, wanted=400, rounds=7)
THOROUGH = Effort(draws=1024, components=8, tempered=128, wanted=800, rounds=10)


class _History(NamedTuple):
    """Both halves' draws, in arrays shaped (2, rounds, draws, ...)."""

    scores: Array
    draws: Draw
    log_ratios: Array
    effective_sizes: Array

    def pooled(self) -> tuple[Array, Draw, Array]:
        """Scores, draws and log weights, with the rounds joined."""
        shares = self.effective_sizes / self.effective_sizes.sum(1, keepdims=True)
        log_weights = self.log_ratios + jnp.log(shares / self.scores.shape[2])[..., None]
        parts = self.scores, self.draws, log_weights
        return jax.tree.map(lambda x: jax.lax.collapse(x, 1, 3), parts)


class _State(NamedTuple):
    round: Array
    history: _History
    seeds: Array
    quality: Quality


def refine(
    target: Target, cases: Case, seeds: np.ndarray | None, effort: Effort
) -> tuple[Posterior, np.ndarray]:
    """Each participant's posterior, and seeds from which another attempt can go on.

    Without `seeds` it starts from the prior.
    """
    if seeds is None:
        from_prior = weights.normal_halves(effort.draws, target.size)
        seeds = np.broadcast_to(from_prior, (len(cases.key), *from_prior.shape))
    elif seeds.shape[2] != effort.draws:
        seeds = seeds[:, :, np.arange(effort.draws) * seeds.shape[2] // effort.draws]
    size = chunk_size(2 * effort.draws * target.footprint(cases.trials), on_a_cpu=1)
    return map_chunks(_program(effort), target, (cases, seeds), size=size, label="Adapting draws")


def weigh_halves(target: Target, scores: Array, trials: Trials, key: Array) -> Draw:
    """Scores are shaped (2, draws, size). An estimated likelihood gets a key for each."""
    count = 2 * scores.shape[1]
    items = scores.reshape(count, -1), jax.random.split(key, count)
    draws = vectorize(
        lambda item: target.with_key(item[1]).weigh(item[0], trials),
        items,
        target.footprint(trials),
    )
    return jax.tree.map(lambda x: x.reshape(2, count // 2, *x.shape[1:]), draws)


def reseed(scores: Array, log_weights: Array, effort: Effort) -> Array:
    """Equally weighted scores from each half."""

    def of_half(scores: Array, log_weights: Array) -> Array:
        return scores[weights.resample(weights.temper(log_weights, effort.tempered), effort.draws)]

    return jax.vmap(of_half)(scores, log_weights)


def exchange(seeds: np.ndarray) -> np.ndarray:
    """Swap every other seed between each participant's halves, so that both know all peaks."""
    swapped = seeds.copy()
    swapped[:, :, 1::2] = seeds[:, ::-1, 1::2]
    return swapped


@cache
def _program(effort: Effort) -> Any:
    def refine_chunk(target: Target, items: tuple[Case, Array]) -> tuple[Posterior, Array]:
        footprint = 2 * effort.draws * target.footprint(items[0].trials)
        return vectorize(lambda item: _refine_one(target, effort, *item), items, footprint)

    return compiled(refine_chunk)


def _refine_one(
    target: Target, effort: Effort, case: Case, seeds: Array
) -> tuple[Posterior, Array]:
    trials, key, _, prior = case
    target = replace(target, prior=prior)
    width = mixture.uniforms_needed(target.size)
    points = weights.uniform_points(effort.draws, width)
    evenly_spread = np.random.default_rng(0).permutation(points)
    shifts = jax.random.uniform(key, (effort.rounds, 2, 1, width))

    def unfinished(state: _State) -> Array:
        settled = state.quality.halves_agree & (state.quality.effective_draws >= effort.wanted)
        return (state.round < effort.rounds) & ~settled & jnp.isfinite(state.quality.log_evidence)

    def play(state: _State) -> _State:
        proposals = jax.vmap(partial(mixture.fit, components=effort.components))(state.seeds)
        scores = jax.vmap(mixture.sample)(proposals, (evenly_spread + shifts[state.round]) % 1)
        draws = weigh_halves(target, scores, trials, jax.random.fold_in(key, state.round))
        log_ratios = draws.log_density - jax.vmap(mixture.log_density)(proposals, scores)
        sizes = jax.vmap(effective_size)(jax.nn.softmax(log_ratios))
        latest = _History(scores, draws, log_ratios, sizes)
        history = jax.tree.map(lambda x, new: x.at[:, state.round].set(new), state.history, latest)

        scores, draws, log_weights = history.pooled()
        seeds = reseed(scores, log_weights, effort)
        return _State(state.round + 1, history, seeds, assess(draws.point, log_weights))

    slots = (2, effort.rounds, effort.draws)
    zeros, nothing = jnp.zeros((*slots, target.size)), jnp.full(slots, -jnp.inf)
    blank = _History(zeros, Draw(zeros, nothing, nothing), nothing, jnp.zeros(slots[:2]))
    unknown = Quality(jnp.zeros(()), jnp.zeros(()), jnp.array(False))
    state = jax.lax.while_loop(unfinished, play, _State(jnp.array(0), blank, seeds, unknown))
    _, draws, log_weights = state.history.pooled()
    return summarize(target, draws, log_weights, state.quality, case), state.seeds
