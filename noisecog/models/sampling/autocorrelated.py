"""The Autocorrelated Bayesian Sampler (Zhu, Sundh, Spicer, Chater & Sanborn 2024).

On each trial a sampler explores that trial's posterior, from where the last trial left it, until a
rule stops it. Every kind of response is a summary of those same few samples.

Trials differ in length, so runs do not keep in step. Each pass of the loop gives every run one more
sample, on whichever trial it has reached, and no run waits for another's slow trial.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Trials
from noisecog.engine import counter
from noisecog.models.sampling import tally
from noisecog.models.sampling.moves import Chains
from noisecog.models.sampling.sampler import (
    FIRST_FREE_SLOT,
    SAMPLERS,
    Sampler,
    as_runs,
    from_runs,
    hold_last,
)
from noisecog.models.sampling.tally import Tally


class _Trial(NamedTuple):
    """What a run needs to know of its trial. `restart` is NaN where the chains carry over."""

    mean: Array
    criterion: Array
    restart: Array
    prior_low: Array
    prior_high: Array


class _State(NamedTuple):
    """The coldest chain holds a sample that is yet to be tallied. If `begins`, it is the first."""

    step: Array
    trial: Array
    begins: Array
    given: _Trial
    chains: Chains
    words: Array
    tally: Tally
    results: Array


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """Every response, for one agent or, with a first axis on every input, for many."""
    keys, params, columns = as_runs(key, params, trials)
    schedule, is_high = _schedule(keys, params, columns, settings)
    low, high, samples, wait, estimate, *interval = _run(
        keys, params, schedule, columns["present"].sum(0), settings
    )
    row = np.arange(len(low))[:, None]
    coin, delay = (counter.uniform(counter.words(keys, row, FIRST_FREE_SLOT + i)) for i in (1, 2))
    choice = jnp.where(high == low, coin > 0.5, high > low)
    decided = is_fixed(settings) | _has_reached(low, high, params)
    made = {
        "estimate": estimate,
        "choice": choice,
        "rt": settings.get("second", 1.0)
        * (params["t0"] + delay * params["t0_range"] + wait / params["rate"]),
        "confidence": jnp.maximum(low, high) / (low + high),
        "probability": high / (low + high),
        "interval_low": interval[0],
        "interval_high": interval[1],
        "samples": samples,
        "correct": choice == is_high,
        "censored": ~decided,
    }
    return {name: from_runs(x.astype(float), trials) for name, x in made.items()}


def _schedule(
    keys: Array, params: Params, columns: Trials, settings: Settings
) -> tuple[_Trial, Array]:
    """Every trial's givens, shaped (trials, runs), and whether its true class is high."""
    target, stimulus = settings["target"], hold_last(columns["stimulus"])
    boundary = hold_last(columns["boundary"])
    mean, is_high = boundary + params["d_prime"] * (stimulus - boundary), stimulus > boundary
    draws = jax.vmap(target.draw)(keys)
    anchor, first = columns["anchor"], mean[0] + params["posterior_sd"] * draws
    restart = anchor.at[0].set(jnp.where(jnp.isnan(anchor[0]), first, anchor[0]))
    adapts = settings["adaptive_prior"] == "yes"
    extra_low, extra_high = (
        adapts * jnp.pad(x[:-1], ((1, 0), (0, 0))) for x in (~is_high, is_high)
    )
    priors = params["prior_low"] + extra_low, params["prior_high"] + extra_high
    return _Trial(mean, boundary + params["criterion"], restart, *priors), is_high


def _run(keys: Array, params: Params, schedule: _Trial, length: Array, settings: Settings) -> Array:
    """Sample until every run has finished. The results are shaped (results, trials, runs)."""
    sampler, target, runs = sampler_of(settings), settings["target"], jnp.arange(len(keys))
    table, most = jnp.stack(schedule, axis=-1).swapaxes(0, 1), _most_samples(settings)
    empty = tally.empty(len(keys), most, settings["interval_level"])

    def sample(state: _State) -> _State:
        given, before = state.given, _select(state.begins, empty, state.tally)
        wait = -jnp.log(counter.uniform(counter.words(keys, state.step, FIRST_FREE_SLOT)))
        so_far = tally.add(before, state.chains.position[0], given.criterion, wait)

        worth = tally.effective_share(so_far) if settings["counts"] == "effective" else 1.0
        low = given.prior_low + worth * (so_far.size - so_far.above)
        high = given.prior_high + worth * so_far.above
        if is_fixed(settings):
            stops = so_far.size >= params["sample_size"]
        else:
            stops = _has_reached(low, high, params) | (so_far.size >= most)
        estimate = tally.mean(so_far) if settings["estimate_from"] == "mean" else so_far.last
        interval = tally.interval(so_far, settings["interval_level"])
        found = jnp.stack([low, high, so_far.size, so_far.wait, estimate, *interval], axis=-1)
        # Written on every pass; the one on which a trial stops is the one that stays.
        results = state.results.at[runs, state.trial].set(found, mode="drop", unique_indices=True)

        step, trial = state.step + 1, state.trial + stops
        given = _Trial(*table.at[runs, trial].get(mode="clip").T)

        def log_density(position: Array) -> Array:
            scores = (position - given.mean) / params["posterior_sd"]
            return jax.vmap(jax.vmap(target.log_density))(scores)

        moved, _ = sampler.transition(state.chains, state.words, log_density, params, settings)
        restarts = stops & ~jnp.isnan(given.restart)
        chains = _select(restarts, sampler.begin(given.restart, settings), moved)
        words = sampler.draw(keys, step, settings)
        return _State(step, trial, stops, given, chains, words, so_far, results)

    first, given = jnp.zeros((), np.uint32), _Trial(*table[:, 0].T)
    start = _State(
        first,
        jnp.zeros_like(runs),
        jnp.ones(len(keys), bool),
        given,
        sampler.begin(given.restart, settings),
        sampler.draw(keys, first, settings),
        empty,
        jnp.zeros((*table.shape[:2], 7)),
    )
    return jax.lax.while_loop(lambda state: (state.trial < length).any(), sample, start).results.T


def _select(condition: Array, where_true: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), where_true, otherwise)


def _has_reached(low: Array, high: Array, params: Params) -> Array:
    """The allowance is for priors such as 0.1, which binary numbers only approximate."""
    return jnp.abs(high - low) >= params["threshold"] - 1e-4


def sampler_of(settings: Settings) -> Sampler:
    return SAMPLERS[settings["sampler"]]


def is_fixed(settings: Settings) -> bool:
    return settings["stopping"] == "fixed"


def _most_samples(settings: Settings) -> int:
    return settings["most_sample_size" if is_fixed(settings) else "sample_limit"]
