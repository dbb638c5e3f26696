"""Turning a rule for probability judgments into a model.

An agent answers a query by counting how many of N mental samples show the event. A rule says how
likely one sample is to count, and what is made of the count. The rest comes from here: the unknown
probabilities of the events, and the way from a judgment to what a person types.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Preset, Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import NON_NEGATIVE, SHARE, Count, Number, OrNone
from noisecog.models.certainty import RESPONSE, SCALE, check_scale
from noisecog.models.missing import are_known
from noisecog.models.parameters import log_normal, log_uniform, uniform
from noisecog.models.sampling.counting import (
    EVENT,
    GIVEN,
    IS_COMPOUND,
    Rule,
    has_tens,
    moments,
    response_chances,
)
from noisecog.models.tasks import shuffled_passes
from noisecog.statistics.queries import QUERIES

MOST_PAIRS = 6


class Truth(NamedTuple):
    """For each pair and query, P(event), P(condition) and P(both). No condition has P = 1."""

    event: Array
    given: Array
    both: Array

    @property
    def probability(self) -> Array:
        return self.both / jnp.maximum(self.given, 1e-30)


Judge = Callable[[Params, Truth], Rule]


def truth_of(params: Params) -> Truth:
    """From each pair's P(A), P(B | A) and P(B | not A)."""
    a, b_if_a, b_if_not = (jnp.atleast_1d(params[p.name]) for p in _EVENTS)
    cells = jnp.stack(
        [a * b_if_a, a * (1 - b_if_a), (1 - a) * b_if_not, (1 - a) * (1 - b_if_not)], 1
    )
    return Truth(*((cells[:, None] * x).sum(-1) for x in (EVENT, GIVEN, EVENT & GIVEN)))


def judge(rule_of: Judge, *, parameters: tuple[Parameter, ...], **declarations: Any) -> Model:
    """The model whose responses are a rule's judgments, with noise, lapses and rounding."""

    def simulate(
        key: Array, params: Params, trials: Trials, settings: Settings
    ) -> dict[str, Array]:
        rule, (pair, query) = rule_of(params, truth_of(params)), _places(trials)
        keys, wanted = jax.random.split(key, 6), rule.samples[jnp.asarray(IS_COMPOUND, int)[query]]
        size = jnp.floor(wanted) + (jax.random.uniform(keys[0], pair.shape) < wanted % 1)
        count = jax.random.binomial(keys[1], size, jnp.clip(rule.chance[pair, query], 0, 1))
        response = (count + rule.prior) / (size + 2 * rule.prior)
        response += params["noise_sd"] * jax.random.normal(keys[2], pair.shape)
        lapses = jax.random.uniform(keys[3], pair.shape) < settings["lapse"]
        response = jnp.where(lapses, jax.random.uniform(keys[4], pair.shape), response.clip(0, 1))
        if (steps := settings["steps"]) is None:
            return {"response": response * settings["scale"]}
        steps = jnp.where(jax.random.uniform(keys[5], pair.shape) < params["tens_share"], 10, steps)
        return {"response": jnp.round(response * steps) * settings["scale"] / steps}

    def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        rule = rule_of(params, truth_of(params))
        share = jnp.nan_to_num(trials["response"]) / settings["scale"]
        chance = response_chances(rule, params, settings, *_places(trials), share)
        terms = jnp.log(jnp.maximum(chance, 1e-30))
        return jnp.where(_scored(trials, settings), terms, 0.0)

    def compute_signals(
        key: Array, params: Params, trials: Trials, settings: Settings
    ) -> dict[str, Array]:
        truth = truth_of(params)
        mean, variance = moments(rule_of(params, truth))
        signals = {
            "probability": truth.probability,
            "prediction": mean,
            "prediction_sd": variance**0.5,
        }
        return {name: x[_places(trials)] * settings["scale"] for name, x in signals.items()}

    return Model(
        parameters=(_SAMPLES, *parameters, _NOISE, _TENS, *_EVENTS),
        settings=_SETTINGS,
        inputs=INPUTS,
        responses=(RESPONSE,),
        signals=(
            Column("probability", "What the agent's beliefs make the answer"),
            Column("prediction", "The mean judgment, before response noise"),
            Column("prediction_sd", "Its SD from sampling"),
        ),
        task=_TASK,
        simulate=simulate,
        log_likelihood=log_likelihood,
        scored=_scored,
        compute_signals=compute_signals,
        presets=(_EXACT,),
        check=_check,
        # Responses cluster at the judgments that N samples allow, and several N may fit them.
        rugged=tuple(p.name for p in (_SAMPLES, *parameters, _NOISE)),
        state_size=lambda settings: 10 * settings["pairs"] * settings["most_samples"],
        **declarations,
    )


def _places(trials: Trials) -> tuple[Array, Array]:
    pair, query = (jnp.nan_to_num(trials[name]).astype(int) for name in ("pair", "query"))
    return pair, query


def _scored(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, "response", "pair", "query")


def _usual_steps(rows: Rows, settings: Settings) -> int:
    given = rows.get("response", np.zeros(0))
    given = given[~np.isnan(given)] / settings["scale"]
    on_grid = (
        n for n in (4, 5, 10) if given.size and np.isclose(given * n, np.round(given * n)).all()
    )
    return next(on_grid, 20)


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    check_scale(rows, settings["scale"])
    if (found := _count_pairs(rows, settings)) > settings["pairs"]:
        raise InputError(f"pairs is {settings['pairs']}, but there are {found}.")


def _count_pairs(rows: Rows, settings: Settings) -> int:
    if (count := int(np.nanmax(rows["pair"])) + 1) > MOST_PAIRS:
        raise InputError(f"There are {count} pairs of events. Fit at most {MOST_PAIRS} at a time.")
    return count


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    order = shuffled_passes(key, settings["blocks"], settings["event_pairs"] * len(QUERIES))
    pair, query = jnp.divmod(order, len(QUERIES))
    return {"pair": pair, "query": query}


def _event(name: str, doc: str, concentration: int) -> Parameter:
    return Parameter(
        name,
        f"{doc}, as the agent believes it, for each pair",
        prior=lambda settings: dist.Beta(concentration, concentration).expand([settings["pairs"]]),
        prior_text=f"Beta({concentration}, {concentration})",
        allowed=SHARE,
    )


# Together these priors are uniform over the four cells' probabilities.
_EVENTS = (
    _event("p_a", "P(A)", 2),
    _event("p_b_given_a", "P(B | A)", 1),
    _event("p_b_given_not_a", "P(B | not A)", 1),
)
_SAMPLES = log_uniform(
    "samples",
    "N: mental samples per judgment",
    1.0,
    30.0,
    allowed=Number(1.0, 1000.0, closed=True),
    is_size=True,
)
_NOISE = log_normal(
    "noise_sd",
    "The SD of normal noise in reporting a judgment, on the scale from 0 to 1",
    median=0.08,
    sd=0.4,
    allowed=NON_NEGATIVE,
)
_TENS = uniform(
    "tens_share",
    "The share of responses that are rounded to tenths of the scale",
    applies=has_tens,
)
INPUTS = (
    Column(
        "pair",
        "Any label for the two events that are asked about",
        labels=(),
        numbers_estimates=True,
    ),
    Column("query", "Such as A, not_B, A_and_not_B or B_given_A", labels=tuple(QUERIES)),
)
_SETTINGS = (
    Setting(
        "pairs", "Pairs of events", Count(1, MOST_PAIRS), FromData("as in the data", _count_pairs)
    ),
    SCALE,
    Setting(
        "steps",
        "Responses count to the nearest of this many steps of the scale",
        OrNone(Count(2, 100)),
        FromData("20, or 10, 5 or 4 if all responses lie on those", _usual_steps),
    ),
    Setting("lapse", "The share of responses that are uniform guesses", SHARE, 0.01),
)
_EXACT = Preset(
    "exact",
    "For simulating the bare model: no response noise, lapses or rounding",
    {"noise_sd": 0.0, "lapse": 0.0, "steps": None},
)
_TASK = Task(
    "all queries",
    settings=(
        Setting("blocks", "Repeats of every query", Count(1, 1000), 3),
        Setting("event_pairs", "Pairs of events, with 20 queries each", Count(1, MOST_PAIRS), 2),
    ),
    generate=_generate,
)
