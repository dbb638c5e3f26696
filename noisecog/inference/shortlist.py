"""Posteriors from a bank.

Most draws carry no weight for a given participant. The bank's rough likelihoods choose a shortlist,
which is then weighed exactly, with the chance of being chosen divided out.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import norm

from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.particles import effective_size
from noisecog.inference import weights
from noisecog.inference.adaptive import THOROUGH
from noisecog.inference.bank import Bank, rough_log_likelihood, screen
from noisecog.inference.summary import Case, Posterior, assess, summarize
from noisecog.inference.target import Target

_LENGTH = THOROUGH.draws  # Per half. The shortlist is also where the adaptive sampler starts.
_TEMPERED_SIZE = 128
_FLATTENING = 0.9  # Covers the errors of the rough likelihoods.


def score(target: Target, bank: Bank, cases: Case) -> tuple[Posterior, np.ndarray]:
    """Each participant's posterior, and seeds from which the adaptive sampler can go on."""
    size = chunk_size(len(bank.scores), on_a_cpu=64)
    return map_chunks(_score_chunk, (target, bank), cases, size=size, label="Scoring the bank")


@compiled
def _score_chunk(shared: tuple[Target, Bank], cases: Case) -> tuple[Posterior, Array]:
    target, bank = shared
    return vectorize(
        lambda item: _score_one(target, bank, *item),
        (cases, screen(target, bank, cases.trials)),
        2 * _LENGTH * bank.typical.size,
    )


def _score_one(target: Target, bank: Bank, case: Case, squares: Array) -> tuple[Posterior, Array]:
    trials, key, _, prior = case
    target, rough = replace(target, prior=prior), rough_log_likelihood(target, squares, trials)
    if prior is not None:
        for axis, scores in enumerate(bank.scores.T):
            offsets = target.centre[axis] + target.scale[axis] * scores - prior.mean[axis]
            rough += (scores**2 - (offsets / prior.sd[axis]) ** 2) / 2
    half = len(rough) // 2
    log_chances = jax.vmap(lambda x: weights.temper(x, _TEMPERED_SIZE, _FLATTENING))(
        rough.reshape(2, half)
    )
    offsets = jax.random.uniform(key, (2,))
    chosen = jax.vmap(weights.resample, (0, None, 0))(log_chances, _LENGTH, offsets)
    chosen = (chosen + half * jnp.arange(2)[:, None]).ravel()

    noise_scores = np.concatenate(weights.normal_halves(_LENGTH, len(target.free_noise)))
    scores = jnp.hstack([bank.scores[chosen], noise_scores])
    draws = vectorize(
        lambda item: target.weigh(item[0], trials, bank.prediction(item[1])),
        (scores, chosen),
        bank.typical.size,
    )
    log_proposal = norm.logpdf(scores).sum(1) + log_chances.ravel()[chosen] + np.log(half)
    log_weights = draws.log_density - log_proposal - np.log(_LENGTH)
    log_weights = jnp.where(jnp.isfinite(log_weights), log_weights, -jnp.inf)

    quality = assess(draws.point.reshape(2, _LENGTH, -1), log_weights.reshape(2, _LENGTH))
    # Copies of one draw say nothing new about the learner's parameters.
    distinct = jnp.cumsum(jnp.diff(chosen, prepend=chosen[0]) > 0)
    # A GPU adds them up in any order, so only whole numbers give the same sum on every run.
    parts = (jax.nn.softmax(log_weights) * 2**30).astype(jnp.int32)
    merged = jax.ops.segment_sum(parts, distinct, len(chosen), True).astype(float)
    quality = quality._replace(effective_draws=effective_size(merged))
    return summarize(target, draws, log_weights, quality, case), scores.reshape(2, _LENGTH, -1)
