"""The Autocorrelated Bayesian Sampler (Zhu, Sundh, Spicer, Chater & Sanborn 2024).

On each trial a sampler explores that trial's posterior, from where the last trial left it, until a
rule stops it. Every kind of response is a summary of those same few samples.

Trials differ in length, so runs do not keep in step. Each pass of the loop gives every run one more
sample, on whichever trial it has reached, and no run waits for another's slow trial.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Count, Number, OrNone
from noisecog.engine import counter
from noisecog.models.sampling import declarations, tally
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

_SAMPLE_LIMIT = 1000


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
    decided = _is_fixed(settings) | _has_reached(low, high, params)
    made = {
        "estimate": estimate,
        "choice": choice,
        "rt": params["t0"] + delay * params["t0_range"] + wait / params["rate"],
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
    sampler, target, runs = _sampler(settings), settings["target"], jnp.arange(len(keys))
    table, most = jnp.stack(schedule, axis=-1).swapaxes(0, 1), _most_samples(settings)
    empty = tally.empty(len(keys), most, settings["interval_level"])

    def sample(state: _State) -> _State:
        given, before = state.given, _select(state.begins, empty, state.tally)
        wait = -jnp.log(counter.uniform(counter.words(keys, state.step, FIRST_FREE_SLOT)))
        so_far = tally.add(before, state.chains.position[0], given.criterion, wait)

        worth = tally.effective_share(so_far) if settings["counts"] == "effective" else 1.0
        low = given.prior_low + worth * (so_far.size - so_far.above)
        high = given.prior_high + worth * so_far.above
        if _is_fixed(settings):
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


def _sampler(settings: Settings) -> Sampler:
    return SAMPLERS[settings["sampler"]]


def _is_fixed(settings: Settings) -> bool:
    return settings["stopping"] == "fixed"


def _most_samples(settings: Settings) -> int:
    return settings["most_sample_size" if _is_fixed(settings) else "sample_limit"]


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    target, sampler = settings["target"], _sampler(settings)
    if target.discrete or target.shape or target.moves_itself:
        raise InputError(f"abs needs a continuous target over one number, not {target}.")
    places = np.nan_to_num([rows[name] for name in ("stimulus", "boundary", "anchor")])
    width = target.landmarks[1] * np.min(fixed.get("posterior_sd", 1.0))
    farthest = np.abs(places).max() + abs(target.landmarks[0])
    finest = np.min(fixed.get("step_sd", width), initial=width)
    declarations.check_target(sampler, settings, farthest, finest)
    if target.draw is None:
        raise InputError(f"abs starts from a draw, but the {target} has no finite, positive total.")
    if _is_fixed(settings) and settings["sample_limit"] != _SAMPLE_LIMIT:
        raise InputError("sample_limit has no effect under fixed stopping; see sample_size.")
    if not _is_fixed(settings) and {"prior_low", "prior_high", "threshold"} <= fixed.keys():
        lead = np.abs(fixed["prior_high"] - fixed["prior_low"]) + (
            settings["adaptive_prior"] == "yes"
        )
        if np.any(lead >= fixed["threshold"]):
            raise InputError(
                "threshold must exceed the lead that one response has before any sample: the "
                "difference of prior_low and prior_high, plus 1 with the adaptive prior."
            )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    scores, jitter = jax.random.normal(key, (settings["trials"], 2)).T[:, None]
    spread, anchor = settings["stimulus_sd"], settings["anchor_at"]
    if anchor is None and settings["anchor_sd"] is not None:
        raise InputError("anchor_sd has no effect without anchor_at.")
    jitter *= 0.0 if settings["anchor_sd"] is None else settings["anchor_sd"]
    return {
        "stimulus": jnp.where(scores > 0, 0.5, -0.5) if spread is None else spread * scores,
        "boundary": jnp.zeros_like(scores),
        "anchor": (math.nan if anchor is None else anchor) + jitter,
    }


_TASK = Task(
    "two-choice",
    settings=(
        Setting("trials", "Trials per agent", Count(1, 100_000), 200),
        Setting(
            "stimulus_sd",
            "Draw stimuli from a normal of this SD, to be estimated; none for ±½ by a fair coin",
            OrNone(NON_NEGATIVE),
            None,
        ),
        Setting(
            "anchor_at", "Restart every trial here; none to carry over", OrNone(Number()), None
        ),
        Setting("anchor_sd", "The SD of that anchor between trials", OrNone(NON_NEGATIVE), None),
    ),
    generate=_generate,
    is_shared=lambda settings: False,
)


def _parameter(
    name: str, doc: str, default: float, low: float, high: float, **more: Any
) -> Parameter:
    """With a prior that is uniform from `low` to `high`, on a log scale for what is positive."""
    allowed = more.pop("allowed", POSITIVE)
    family = dist.LogUniform if allowed is POSITIVE else dist.Uniform
    text = f"{family.__name__}({low:g}, {high:g})"
    return Parameter(name, doc, lambda _: family(low, high), text, allowed, default=default, **more)


MODEL = Model(
    name="abs",
    summary="Autocorrelated Bayesian Sampler: estimates, choices, RTs and confidence from samples",
    citation="Zhu, Sundh, Spicer, Chater & Sanborn (2024)",
    parameters=(
        _parameter(
            "d_prime",
            "d′: how far a unit of stimulus moves the posterior",
            1,
            0,
            4,
            allowed=Number(),
        ),
        _parameter("posterior_sd", "σ: stretches the target into the posterior", 1, 0.5, 2),
        _parameter(
            "criterion",
            "c: samples further than this above the boundary count as high",
            0,
            -1,
            1,
            allowed=Number(),
        ),
        _parameter(
            "prior_low",
            "Counts for the low response before any sample",
            1,
            0.5,
            1.5,
            allowed=NON_NEGATIVE,
        ),
        _parameter(
            "prior_high", "The same for the high response", 1, 0.5, 1.5, allowed=NON_NEGATIVE
        ),
        _parameter(
            "threshold",
            "δ: the lead in counts that ends a trial",
            4,
            2,
            12,
            applies=lambda s: not _is_fixed(s),
        ),
        Parameter(
            "sample_size",
            "n: samples per trial, under fixed stopping",
            prior=lambda settings: dist.DiscreteUniform(1, 30),
            prior_text="1 to 30",
            allowed=Count(1, 10_000),
            default=5,
            applies=_is_fixed,
            is_size=True,
        ),
        _parameter("rate", "λ: samples a second", 10, 3, 100),
        _parameter(
            "t0",
            "The shortest time spent on anything but sampling",
            0.3,
            0.1,
            0.6,
            allowed=NON_NEGATIVE,
        ),
        _parameter(
            "t0_range",
            "That time is uniform over this many seconds",
            0.2,
            0,
            0.4,
            allowed=NON_NEGATIVE,
        ),
        *declarations.parameters_of_any(_sampler),
    ),
    settings=(
        declarations.TARGET,
        Setting("sampler", "What draws the samples", Choice(tuple(SAMPLERS)), "mc3"),
        Setting(
            "stopping",
            "At a lead of threshold, or after sample_size",
            Choice(("relative", "fixed")),
            "relative",
        ),
        Setting(
            "sample_limit", "A relative trial is censored here", Count(1, 10_000), _SAMPLE_LIMIT
        ),
        Setting(
            "adaptive_prior",
            "One more count for the last trial's true class",
            Choice(("yes", "no")),
            "yes",
        ),
        Setting(
            "estimate_from",
            "The last sample, or the samples' mean",
            Choice(("last", "mean")),
            "last",
        ),
        Setting(
            "interval_level",
            "γ: the share of samples in an interval",
            Number(0.0, 1.0, static=True),
            0.9,
        ),
        Setting(
            "counts",
            "Count samples as they are, or by their effective number",
            Choice(("raw", "effective")),
            "raw",
        ),
    ),
    inputs=(
        Column("stimulus", "The true value; ±½ in a two-choice task"),
        Column("boundary", "Stimuli above this are truly high", default=0.0),
        Column("anchor", "Where all chains restart; empty to carry over", default=math.nan),
    ),
    responses=(
        Column("estimate", "The last sample, or the mean"),
        Column("choice", "1 for high and 0 for low: the larger count"),
        Column("rt", "Response time in seconds"),
        Column("confidence", "The chosen response's share of the counts"),
        Column("probability", "The judged probability of high: its share of the counts"),
        Column("interval_low", "The samples' lower quantile"),
        Column("interval_high", "Their upper quantile"),
    ),
    signals=(
        Column("samples", "How many samples the trial took"),
        Column("correct", "1 if the choice was the true class"),
        Column("censored", "1 if the trial reached sample_limit undecided"),
    ),
    task=_TASK,
    simulate=simulate,
    check=_check,
    side_by_side=True,
    state_size=lambda settings: 128,
)
