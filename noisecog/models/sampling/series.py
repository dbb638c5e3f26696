"""The six samplers as models: an agent reports its coldest chain, trial after trial.

A run is the start and what follows, with no burn-in: the transient is part of the theory.
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit
from noisecog.core.values import NON_NEGATIVE, Count, Number, Numbers, OrNone
from noisecog.engine import counter
from noisecog.models.sampling import declarations, moves, tempering
from noisecog.models.sampling.moves import Chains, along
from noisecog.models.sampling.sampler import (
    FIRST_FREE_SLOT,
    SAMPLERS,
    Sampler,
    as_runs,
    from_runs,
    hold_last,
)
from noisecog.models.sampling.series_summaries import PLACEMENT, SUMMARIES, check_precision
from noisecog.models.tasks import trial_count


class _State(NamedTuple):
    chains: Chains
    step: Array
    words: Array
    accepted: Array
    swapped: Array


def simulate(
    sampler: Sampler, key: Array, params: Params, trials: Trials, settings: Settings
) -> dict[str, Array]:
    """Responses and rates for one agent or, with a first axis on every input, for many."""
    keys, params, columns = as_runs(key, params, trials)
    target, stimuli, present = (
        settings["target"],
        hold_last(columns["stimulus"]),
        columns["present"],
    )
    repeats = settings["steps_per_trial"]

    def transition(stimulus: Array, counts: Array, state: _State) -> _State:
        log_density = jax.vmap(lambda chain: jax.vmap(target.log_density)(chain, stimulus))
        chains, accepted = sampler.transition(
            state.chains, state.words, log_density, params, settings
        )
        return _State(
            chains,
            state.step + 1,
            sampler.draw(keys, state.step + 1, settings),
            state.accepted + (accepted & counts),
            state.swapped + (chains.fresh & counts),
        )

    def trial(state: _State, given: tuple[Array, Array]) -> tuple[_State, Array]:
        state = jax.lax.fori_loop(0, repeats, lambda _, x: transition(*given, x), state)
        return state, state.chains.position[0]

    chains, first = _begin(sampler, params, stimuli[0], settings), jnp.zeros((), np.uint32)
    none = jnp.zeros(chains.fresh.shape, np.int32)
    start = _State(chains, first, sampler.draw(keys, first, settings), none, none)
    end, later = jax.lax.scan(trial, start, (stimuli[1:], present[1:]))
    states = jnp.concatenate([chains.position[:1], later])

    def add_noise() -> Array:
        slots = FIRST_FREE_SLOT + np.arange(states[0, 0].size).reshape(target.shape)
        rows = along(jnp.arange(len(states)), states)
        words = counter.words(keys[:, None] if target.shape else keys, rows, slots)
        return states + along(params["noise_sd"], states[0]) * counter.normal(words)

    response = jax.lax.cond(params["noise_sd"].any(), add_noise, lambda: states)
    rates = _rates(sampler, end, repeats * present[1:].sum(0), params, trials)
    return {"response": from_runs(response, trials), **rates}


def _begin(sampler: Sampler, params: Params, stimulus: Array, settings: Settings) -> Chains:
    target, start = settings["target"], params["start"]
    start = jnp.round(start) if target.discrete else start
    centre = target.landmarks[0] + along(stimulus * (not target.moves_itself), start)
    chains = sampler.begin(jnp.where(jnp.isnan(start), centre, start), settings)
    if (own := settings.get("chain_starts")) is None:
        return chains
    own = jnp.asarray(own, float)[:, None]
    return chains._replace(position=jnp.broadcast_to(own, chains.position.shape))


def _rates(
    sampler: Sampler, end: _State, transitions: Array, params: Params, trials: Trials
) -> dict[str, Array]:
    def per_agent(count: Array, attempts: Array) -> Array:
        count, attempts = (x.reshape(trials["present"].shape[:-1]) for x in (count, attempts))
        return count.sum(-1) / attempts.sum(-1)

    rates = {"acceptance_rate": per_agent(end.accepted[0], transitions)}
    if sampler.tempered:
        is_hottest = np.arange(len(end.accepted))[:, None] == params["chains"] - 1
        hottest = (is_hottest * end.accepted).sum(0)
        rates["hottest_acceptance_rate"] = per_agent(hottest, transitions)
        tried = transitions * tempering.pairs_tried(params)
        rates["swap_rate"] = per_agent(end.swapped.sum(0) / 2, tried)
    return rates


def _check(sampler: Sampler, settings: Settings, fixed: Params, rows: Rows) -> None:
    check_precision(rows)
    target, stimuli = settings["target"], np.nan_to_num(rows["stimulus"])
    centre, spread = target.landmarks
    starts = np.nan_to_num(np.append(fixed.get("start", 0), settings.get("chain_starts") or 0))
    farthest = max(np.abs(starts).max(), np.abs(centre).max() + np.abs(stimuli).max())
    finest = np.min(fixed.get("step_sd", spread), initial=spread)
    declarations.check_target(sampler, settings, farthest, float(finest))
    if target.discrete and not target.moves_itself and (stimuli % 1).any():
        raise InputError(f"{target} is discrete, so a stimulus can shift it only by whole numbers.")
    if target.discrete and (starts % 1).any():
        raise InputError(f"{target} is discrete, so chains must start at whole numbers.")
    starts_at_0 = np.isnan(fixed.get("start", 0)).any() and settings.get("chain_starts") is None
    is_blind = target.draw is None and not target.moves_itself
    if is_blind and starts_at_0 and not np.isfinite(target.log_density(centre)):
        raise InputError(f"The {target} is not finite at 0, so give a start where it is.")
    if (own := settings.get("chain_starts")) is not None:
        if not np.isnan(fixed.get("start", np.nan)).all():
            raise InputError("Give start or chain_starts, not both.")
        wanted = (settings["most_chains"], *target.shape)
        if np.shape(own) != wanted:
            raise InputError(f"chain_starts needs a start for each chain: the shape {wanted}.")
    if (matrix := settings.get("step_covariance")) is not None:
        fits = np.shape(matrix) == target.shape * 2 != () and np.allclose(
            matrix, np.transpose(matrix)
        )
        if not (fits and np.linalg.eigvalsh(matrix).min() > 0):
            raise InputError(
                "step_covariance must be a symmetric, positive definite matrix with a row for "
                "each of the target's dimensions."
            )


def _drift(key: Array, settings: Settings) -> dict[str, Array]:
    steps = jax.random.normal(key, (1, settings["trials"])).at[:, 0].set(0.0)
    return {"stimulus": settings["drift_sd"] * steps.cumsum(-1) + 0.0}


def _start_prior(settings: Settings) -> dist.Distribution:
    """People's first responses are often far from their later ones.

    With a known target a heavy tail would explain data in the wrong units as a chain that is stuck.
    """
    centre, spread = settings["target"].landmarks
    if settings["placement"] == "known":
        return dist.Normal(centre, 1.5 * spread)
    return dist.StudentT(3.0, centre, 1.5 * spread)


TASK = Task(
    "repeated estimates",
    settings=(
        trial_count("Responses per agent, the start included", 1024),
        Setting(
            "drift_sd",
            "τ: above 0, each agent's target takes a random walk with steps of this SD",
            NON_NEGATIVE,
            0.0,
        ),
    ),
    generate=_drift,
    is_shared=lambda settings: settings["drift_sd"] == 0,
)
_START = Parameter(
    "start",
    "Where all chains begin",
    prior=_start_prior,
    prior_text="1.5 times as wide as the target: normal, or Student-t(3) if that is fitted",
    allowed=Number(),
    unit=Unit.POSITION,
    default=FromData("the target's centre on the first trial", lambda rows, settings: None),
)
NOISE = Parameter(
    "noise_sd",
    "The SD of normal noise in each response, which the chains do not see",
    prior=declarations.scale_prior(0.001, 1),
    prior_text="LogUniform(0.001, 1) × the target's spread",
    allowed=NON_NEGATIVE,
    unit=Unit.DISTANCE,
    default=0.0,
)
INPUTS = (Column("stimulus", "How far the target is shifted on this trial", default=0.0),)
RESPONSE = Column("response", "The coldest chain's position, with any response noise")
_STEPS = Setting("steps_per_trial", "Transitions between responses", Count(1, 10_000), 1)
_COVARIANCE = Setting(
    "step_covariance",
    "For vectors, the covariance of a step at step_sd = 1",
    OrNone(Numbers()),
    None,
)
_CHAIN_STARTS = Setting(
    "chain_starts", "A start for each chain, coldest first", OrNone(Numbers()), None
)
_RATES = (
    Column("acceptance_rate", "The share of the coldest chain's moves that were accepted"),
    Column("hottest_acceptance_rate", "The same for the hottest chain"),
    Column("swap_rate", "The share of attempted swaps that were made"),
)


def _state_size(sampler: Sampler, settings: Settings) -> int:
    return 8 * max(sampler.count_chains(settings), 8) * math.prod(settings["target"].shape)


def _model(sampler: Sampler) -> Model:
    return Model(
        name=sampler.name,
        summary=sampler.summary,
        citation="Castillo, León-Villagrá, Chater & Sanborn (2024)",
        parameters=(*declarations.parameters_of(sampler), _START, NOISE),
        settings=(
            declarations.TARGET,
            PLACEMENT,
            _STEPS,
            *[_COVARIANCE] * (sampler.move is moves.walk),
            *[_CHAIN_STARTS] * sampler.tempered,
        ),
        inputs=INPUTS,
        responses=(RESPONSE,),
        derived=_RATES if sampler.tempered else _RATES[:1],
        task=TASK,
        simulate=partial(simulate, sampler),
        summaries=SUMMARIES,
        check=partial(_check, sampler),
        side_by_side=True,
        state_size=partial(_state_size, sampler),
    )


MODELS = tuple(map(_model, SAMPLERS.values()))
