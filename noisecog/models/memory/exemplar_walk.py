"""The exemplar-based random walk, after Nosofsky & Palmeri (1997), with choices and their times.

Stored exemplars race to be retrieved, each at the rate of its activation. Every retrieval moves a
walk one step towards its category's bound, and takes τ plus the wait for the winner.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.choice import with_lapses
from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.settings import Settings
from noisecog.core.times import SECOND
from noisecog.core.trials import Digest, Params, Rows, Trials, owners
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Number
from noisecog.models.memory import declarations, designs, exemplars, screening, stepping, walk
from noisecog.models.parameters import log_normal, logit_normal

MOST_PAIRS = 2**24
"""Of a trial and a distinct stimulus, for one person."""
_MOST_ATTENDED = 4  # With more features than this, they share one sensitivity by default.


def _has_times(settings: Settings) -> bool:
    return settings["times"] == "yes"


_RT = Column(
    "rt",
    "Response time",
    default=math.nan,
    lookalikes=r"(?!expected)(.*[\W_])?(rts?(m?s(ec.*)?|[\W_].*)?|(resp|react)[a-z]*[\W_]?(time.*|rt)|latency.*)",
    applies=_has_times,
)


def _digest(trials: Trials, settings: Settings) -> dict[str, Array]:
    stimuli, _ = declarations.in_sequence(trials)
    items, places = exemplars.distinct(stimuli, settings["distinct_stimuli"])
    return {"items": items, "places": places}


_DIGEST = Digest(("items", "places"), _digest)


def _sums(params: Params, trials: Trials, settings: Settings) -> Array:
    found, weights = _DIGEST(trials, settings), params["sensitivity"]
    if settings["attention"] == "shared":
        weights = weights * declarations.stretches(settings)
    sums = exemplars.running_sums(
        *declarations.in_sequence(trials),
        weights,
        params["decay"],
        merged=(found["items"], found["places"]),
        euclidean=settings["metric"] == "euclidean",
        present=trials["present"].ravel(),
    )
    return sums.reshape(2, *trials["present"].shape)


def _bounds(params: Params) -> tuple[Array, Array]:
    """A and B."""
    return 2 * params["threshold"] * (1 - params["bias"]), 2 * params["threshold"] * params["bias"]


def _seconds(params: Params, sums: Array, steps: Array, waiting: Array) -> Array:
    rate = sums[0] + sums[1] + 2 * walk.EMPTY + params["background"]
    return params["t0"] + params["time_scale"] * (params["step_time"] * steps + waiting / rate)


def _expect(params: Params, sums: Array, settings: Settings) -> dict[str, Array]:
    odds = walk.log_odds(sums)
    steps = walk.expected_steps(odds, *_bounds(params))
    seconds = _seconds(params, sums, steps, steps) if _has_times(settings) else jnp.nan * steps
    p_b = walk.choice_probabilities(odds, *_bounds(params))[1]
    return {
        "prediction": with_lapses(p_b, params["lapse"]),
        "expected_rt": settings["second"] * seconds,
        "expected_steps": steps,
        "familiarity": sums[0] + sums[1],
    }


def compute_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    return declarations.where_shown(
        _expect(params, _sums(params, trials, settings), settings), trials
    )


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    sums, (choice_key, time_key) = _sums(params, trials, settings), jax.random.split(key)
    signals = _expect(params, sums, settings)
    if settings["simulator"] == "formulas":
        p_b, spread = signals["prediction"], params["rt_spread"]
        scatter = spread * jax.random.normal(time_key, p_b.shape) - spread**2 / 2
        rt = signals["expected_rt"] * jnp.exp(scatter)
    else:
        p = jax.nn.sigmoid(walk.log_odds(sums))
        walks = stepping.simulate_walks(time_key, p, *map(jnp.round, _bounds(params)))
        p_b = with_lapses(~walks.chose_a, params["lapse"])
        rt = settings["second"] * _seconds(params, sums, walks.steps, walks.waiting)
        rt = rt if _has_times(settings) else jnp.nan * rt
    response = jax.random.bernoulli(choice_key, p_b)
    return declarations.where_shown({"response": response, "rt": rt, **signals}, trials)


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    sums = _sums(params, trials, settings)
    odds = walk.log_odds(sums)
    p_a, p_b = walk.choice_probabilities(odds, *_bounds(params))
    p = with_lapses(jnp.where(trials["response"] == 1, p_b, p_a), params["lapse"])
    terms = jnp.log(p + 1e-18)
    if _has_times(settings):
        is_timed, spread = trials["rt"] > 0, params["rt_spread"]  # Timeouts are often 0 or −1.
        log_rt = jnp.log(jnp.where(is_timed, trials["rt"] / settings["second"], 1.0))
        steps = walk.expected_steps(odds, *_bounds(params))
        score = (log_rt - jnp.log(_seconds(params, sums, steps, steps))) / spread + spread / 2
        density = -(score**2) / 2 - log_rt - jnp.log(spread * math.sqrt(2 * math.pi))
        terms += jnp.where(is_timed, density, 0.0)
    return jnp.where(declarations.scored(trials, settings), terms, 0.0)


def _sensitivity_prior(settings: Settings) -> dist.Distribution:
    scales = np.array(settings["feature_scale"])
    is_one = settings["attention"] == "shared" or len(scales) == 1
    return dist.LogNormal(np.log(2 / (scales[0] if is_one else scales)), 1.0)


def _times(rows: Rows, settings: Settings) -> str:
    is_answered = "response" in rows and not np.isnan(rows["response"]).all()
    return "no" if is_answered and not (rows.get("rt", np.zeros(0)) > 0).any() else "yes"


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    declarations.check_trials(settings, rows)
    trials = np.bincount(owners(rows)).max()
    if trials * (stimuli := settings["distinct_stimuli"]) > MOST_PAIRS:
        raise InputError(
            f"{trials:,} trials × {stimuli:,} different stimuli pass the limit of {MOST_PAIRS:,} "
            "a person. Round the features."
        )
    if settings["simulator"] == "steps":
        bounds = np.array(_bounds({"threshold": np.nan, "bias": np.nan} | dict(fixed)))
        is_whole = np.abs(bounds - bounds.round()) < 1e-4
        if not (is_whole & (bounds > 0.5) & (bounds <= stepping.MOST_BOUND)).all():
            raise InputError(
                "simulator=steps needs threshold and bias fixed so that both bounds are whole "
                f"numbers up to {stepping.MOST_BOUND}, as with --set threshold=3."
            )


def _of_times(
    name: str, doc: str, median: float, sd: float, allowed: Number = NON_NEGATIVE
) -> Parameter:
    return log_normal(name, doc, median, sd, allowed, applies=_has_times)


MODEL = Model(
    name="exemplar-walk",
    summary="Exemplar-based random walk: choices and RTs from retrieving a few stored examples",
    citation="Nosofsky & Palmeri (1997)",
    parameters=(
        Parameter(
            "sensitivity",
            "c: how fast similarity falls, for each unit of a feature",
            prior=_sensitivity_prior,
            prior_text="LogNormal(log(2 / feature_scale), 1)",
            allowed=POSITIVE,
        ),
        logit_normal(
            "decay",
            "d: what is left of an exemplar's strength after a trial; 1 for no forgetting",
            mean=4.0,
            sd=1.5,
            allowed=Number(1e-6, 1.0, closed=True),
        ),
        Parameter(
            "threshold",
            "γ: the lead in retrievals that ends the walk; the mean of the two bounds",
            prior=lambda settings: dist.LogNormal(1.0, 0.6),
            prior_text="LogNormal(1, 0.6)",
            allowed=POSITIVE,
        ),
        logit_normal(
            "bias",
            "P(A) without evidence: the bound for B as a share of both bounds",
            mean=0.0,
            sd=0.4,
            allowed=Number(0.0, 1.0),
            default=0.5,
        ),
        declarations.LAPSE,
        _of_times("t0", "t₀: seconds spent on anything but retrieval", 0.3, 0.6),
        _of_times("time_scale", "k: seconds for a unit of the walk's time", 0.1, 1.2),
        _of_times("step_time", "τ: the part of a step's time that is no waiting", 0.3, 1.0),
        _of_times("background", "Added to the rate of retrieval, which bounds the wait", 1, 1.2),
        _of_times("rt_spread", "The SD of log RT", 0.3, 0.5, allowed=POSITIVE),
    ),
    settings=(
        declarations.FEATURE_SCALE,
        declarations.DISTINCT,
        Setting(
            "attention",
            "A sensitivity for each feature, or one in the units of the first",
            Choice(("separate", "shared")),
            FromData(
                f"separate for up to {_MOST_ATTENDED} features",
                lambda _, s: "shared" if len(s["feature_scale"]) > _MOST_ATTENDED else "separate",
            ),
        ),
        Setting(
            "metric",
            "How features make a distance",
            Choice(("euclidean", "city-block")),
            "euclidean",
        ),
        Setting(
            "times",
            "Whether to model response times",
            Choice(("yes", "no")),
            FromData("yes, unless the responses have none", _times),
        ),
        SECOND,
        declarations.scored_setting("all"),
        Setting(
            "simulator",
            "Simulate from the likelihood's formulas, or walk step by step",
            Choice(("formulas", "steps")),
            "formulas",
        ),
    ),
    inputs=declarations.INPUTS,
    responses=(declarations.RESPONSE, _RT),
    signals=(
        declarations.PREDICTION,
        Column("expected_rt", "E[RT], in the units of rt"),
        Column("expected_steps", "E[N]: the retrievals that an answer takes"),
        Column("familiarity", "S_A + S_B: the summed activation"),
    ),
    task=declarations.task(lambda key, settings: designs.line_trials(key, settings["training"])),
    digest=_DIGEST,
    simulate=simulate,
    log_likelihood=log_likelihood,
    compute_signals=compute_signals,
    scored=declarations.scored,
    screen=screening.screen,
    check=_check,
    carries_over=True,
    state_size=lambda settings: settings["distinct_stimuli"],
)
