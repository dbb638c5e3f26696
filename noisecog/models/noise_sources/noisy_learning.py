"""Reinforcement learning whose every update is noisy (Findling et al. 2019).

A choice against the better-looking arm may then be no exploration at all: the learner's noisy
values favoured it.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting, Shares
from noisecog.core.model import Model
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials, owners
from noisecog.core.units import Unit
from noisecog.core.values import Choice, Count, Number
from noisecog.models.noise_sources import bandit, value_filters
from noisecog.models.noise_sources.value_filters import START, Events, Filtered, Values
from noisecog.models.parameters import log_normal, normal, uniform

_TIE = 1e-6  # Values that are nearer than this favour neither arm.
_DERIVING_PARTICLES = 32


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """Play every block. An imposed arm is either one, at random."""
    (choice_key, shock_key), shape = jax.random.split(key), trials["forced"].T.shape

    def step(state: tuple[Values, Array], given: tuple) -> tuple[tuple[Values, Array], tuple]:
        (values, previous), (trial, luck, shocks) = state, given
        prediction = jax.nn.sigmoid(value_filters.logit(params, values[1] - values[0], previous))
        response = (luck < jnp.where(trial["forced"] == 1, 0.5, prediction)).astype(float)
        event = _event({**trial, "response": response, "reward": jnp.nan * luck}, settings)
        moved = value_filters.learn(params, values, event, shocks, settings)
        last = jnp.where(event.side == 0, previous, event.side)
        return (moved, last), (event.side, prediction, values)

    inputs = {column.name: trials[column.name].T for column in bandit.INPUTS}
    luck, shocks = jax.random.uniform(choice_key, shape), jax.random.normal(shock_key, (2, *shape))
    half = jnp.full(shape[1], START, float)
    played = jax.lax.scan(step, ((half, half), 0 * half), (inputs, luck, tuple(shocks)))[1]
    side, prediction, values = jax.tree.map(jnp.transpose, played)
    made = {
        "response": jnp.where(side == 0, jnp.nan, (side + 1) / 2),
        "reward": jnp.where(side > 0, trials["reward_2"], trials["reward_1"]),
        # So that a fit of the table needs no setting.
        "partial": 1.0 * _is_partial(trials, settings),
    }
    truth = Filtered(prediction, prediction, values, 1.0 * (side * (values[1] - values[0]) > 0))
    events = _events({**trials, **made}, settings)
    signals = _as_signals(params, events, truth, settings)
    return made | signals | _count_non_greedy(signals)


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """The exponential of the terms' sum is an unbiased estimate of the likelihood."""
    events = _events(trials, settings)
    return jnp.where(events.is_free, jnp.log(_filter(key, params, events, settings).evidence), 0.0)


def rough_log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """A smooth stand-in, which is exact where there is no learning noise."""
    follow = partial(value_filters.by_moments, params, settings=settings)
    return jax.vmap(follow)(_events(trials, settings))


def _filter(key: Array, params: Params, events: Events, settings: Settings) -> Filtered:
    return jax.vmap(lambda key, block: value_filters.by_particles(key, params, block, settings))(
        jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(len(events.side))), events
    )


def _is_partial(trials: Trials, settings: Settings) -> Array:
    return (trials["partial"] == 1) | (settings["feedback"] == "partial")


def _event(trials: Trials, settings: Settings) -> Events:
    """Trial by trial, and so without `previous`. One with no choice or no reward was missed."""
    side, (first, second) = 2 * trials["response"] - 1, (trials[name] for name in bandit.ARMS)
    own, other = jnp.where(side > 0, second, first), jnp.where(side > 0, first, second)
    own = jnp.where(jnp.isnan(own), trials["reward"], own)
    other = jnp.where(jnp.isnan(other) | _is_partial(trials, settings), START, other)
    side, own = jnp.where(jnp.isnan(side + own), 0.0, side), jnp.nan_to_num(own)
    rewards = jnp.where(side > 0, other, own), jnp.where(side > 0, own, other)
    return Events(side, 0 * side, (side != 0) & (trials["forced"] != 1), rewards)


def _events(trials: Trials, settings: Settings) -> Events:
    events = _event(trials, settings)
    last = jax.lax.associative_scan(lambda a, b: jnp.where(b == 0, a, b), events.side, axis=1)
    return events._replace(previous=jnp.pad(last[:, :-1], ((0, 0), (1, 0))))


def _as_signals(
    params: Params, events: Events, found: Filtered, settings: Settings
) -> dict[str, Array]:
    def step(values: Values, event: Events) -> tuple[Values, Array]:
        exact = value_filters.learn(params, values, event, (jnp.zeros(()),) * 2, settings)
        return exact, values[1] - values[0]

    half = jnp.full(len(events.side), START, float)
    gap = jax.lax.scan(step, (half, half), jax.tree.map(jnp.transpose, events))[1].T
    counts = events.is_free & (jnp.abs(gap) > _TIE)
    non_greedy = jnp.where(counts, events.side * gap < 0, jnp.nan)
    return {
        "prediction": jnp.where(events.is_free, found.prediction, jnp.nan),
        "value_1": found.values[0],
        "value_2": found.values[1],
        "exact_gap": gap,
        "non_greedy": non_greedy,
        "due_to_learning": jnp.where(non_greedy == 1, found.favoured, jnp.nan),
    }


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    events = _events(trials, settings)
    return _as_signals(params, events, _filter(key, params, events, settings), settings)


def _count_non_greedy(signals: Trials) -> dict[str, Array]:
    share = jnp.nanmean(signals["due_to_learning"])
    rate = jnp.nanmean(signals["non_greedy"])
    return {"non_greedy_rate": rate, "learning_share": share, "choice_share": 1 - share}


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """A mean over many trials needs fewer particles than a product does."""
    fewer = {**settings, "particles": min(settings["particles"], _DERIVING_PARTICLES)}
    return _count_non_greedy(_signals(jax.random.key(0), params, trials, fewer))


def _enough_particles(rows: Rows, settings: Settings) -> int:
    """The variance of the log likelihood grows with the trials, and falls with the particles."""
    return min(128 * math.ceil(np.bincount(owners(rows)).max() / 500), 2048)


MODEL = Model(
    name="noisy-learning",
    summary="Noisy reinforcement learning: how much of seeming exploration is noise in learning",
    citation="Findling, Skvortsova, Dromnelle, Palminteri & Wyart (2019)",
    parameters=(
        uniform("learning_rate", "α for the arm that was played", default=0.5),
        uniform(
            "unchosen_rate",
            "α for the other arm, if rates is separate",
            default=0.5,
            applies=lambda settings: settings["rates"] == "separate",
        ),
        Parameter(
            "learning_noise",
            "ζ: the SD of an update's noise, as a share of its error or of the rewards' scale",
            prior=lambda settings: dist.HalfNormal(0.5 if settings["scaling"] == "weber" else 0.15),
            prior_text="HalfNormal(0.5) for Weber noise, HalfNormal(0.15) for constant noise",
            allowed=Number(0.0, 10.0, closed=True),
            caveat="One participant's few hundred trials are weak evidence of it",
            default=0.3,
        ),
        log_normal(
            "inverse_temperature",
            "β: the log odds of a choice for a gap in value of the rewards' whole scale",
            median=12.0,
            sd=1.0,
            allowed=Number(0.0, 1e6, closed=True),
            default=20.0,
        ),
        normal(
            "repetition",
            "ξ: the log odds added to the arm that was played last",
            mean=0.0,
            sd=1.0,
            default=0.0,
        ),
    ),
    settings=(
        Setting(
            "scaling", "Whether noise grows with error", Choice(("weber", "constant")), "weber"
        ),
        Setting(
            "rates", "The two arms' learning rates", Choice(("separate", "shared")), "separate"
        ),
        Setting(
            "particles",
            "Particles in the likelihood's filter",
            Count(1, 100_000),
            FromData("128 for each 500 trials of a participant, up to 2,048", _enough_particles),
        ),
        *bandit.SETTINGS,
    ),
    inputs=bandit.INPUTS,
    responses=(bandit.RESPONSE,),
    task=bandit.TASK,
    simulate=simulate,
    log_likelihood=log_likelihood,
    rough_log_likelihood=rough_log_likelihood,
    differentiable=False,
    scored=lambda trials, settings: _event(trials, settings).is_free,
    check=bandit.check,
    units=bandit.units,
    state_size=lambda settings: settings["particles"],
    signals=(
        Column("prediction", "The probability of choosing arm 2"),
        *(
            Column(f"value_{n}", f"Arm {n}'s noisy value; in a fit, its expectation", Unit.POSITION)
            for n in (1, 2)
        ),
        Column("exact_gap", "How far arm 2 leads for a noise-free learner", Unit.DISTANCE),
        Column("non_greedy", "1 if a free choice opposes that learner"),
        Column("due_to_learning", "If so, the probability that the noisy values favoured it"),
    ),
    compute_signals=_signals,
    derived=(
        Column("non_greedy_rate", "The share of free choices that oppose the noise-free learner"),
        Column("learning_share", "The share of those that the noisy values favoured"),
        Column("choice_share", "The rest, which the choice rule made against the values"),
    ),
    derive=_derive,
    shares=Shares(
        "the non-greedy choices",
        {"learning_share": "learning noise", "choice_share": "choice noise"},
        hint="Give more trials, and show both arms' rewards.",
    ),
    curves=(Curve("Choices against the noise-free learner's values", "exact_gap"),),
)
