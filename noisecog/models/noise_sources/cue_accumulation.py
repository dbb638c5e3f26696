"""Cue accumulation with sensory, computational and response noise (Drugowitsch et al. 2016).

The observer names the category k with the largest

    L_k = Σ_t [κ cos 2(θ_t + σ_sen ε_t − μ_k) + σ_comp ε_tk] + σ_resp ε_k.

The likelihood treats L as normal. Its moments need only a trial's sums of e^{2iθ} and e^{4iθ}, so
a fit costs the same however many cues there are.
"""

import math

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.choice import log_probit_choice
from noisecog.core.declarations import Column, Parameter, Shares
from noisecog.core.model import Model
from noisecog.core.normal import bivariate_cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Digest, Params, Trials
from noisecog.core.values import NON_NEGATIVE
from noisecog.models.noise_sources import cue_parts as parts
from noisecog.models.noise_sources import orientation_checks, orientations
from noisecog.models.parameters import log_normal

_SINE = math.sqrt(3) / 2  # Of a third of a turn.
_LEAST_PROBABILITY = 1e-12


def _add_up(trials: Trials, settings: Settings) -> dict[str, Array]:
    phases = orientations.phases(trials, settings)
    categories, kappa = orientations.conditions(trials, settings)
    shown = ~jnp.isnan(phases)
    x, y = (shown * wave(jnp.nan_to_num(phases)) for wave in (jnp.cos, jnp.sin))
    return {
        "has_three": categories == 3,
        "count": shown.sum(-1) * 1.0,
        "cos": kappa * x.sum(-1),
        "sin": kappa * y.sum(-1),
        "power": kappa**2 * shown.sum(-1),
        "double_cos": kappa**2 * (x * x - y * y).sum(-1),
        "double_sin": kappa**2 * (2 * x * y).sum(-1),
    }


SUMS = Digest(("has_three", "count", "cos", "sin", "power", "double_cos", "double_sin"), _add_up)


def log_probability(params: Params, sums: Trials, answer: ArrayLike, settings: Settings) -> Array:
    """That of giving this answer on each trial."""
    if 3 not in settings["categories"]:
        return _of_two(params, sums, answer)
    of_three = _of_three(params, sums, answer)
    if 2 not in settings["categories"]:
        return of_three
    return jnp.where(sums["has_three"], of_three, _of_two(params, sums, answer))


def _noise(params: Params, sums: Trials) -> tuple[Array, Array, Array]:
    """What sensory noise leaves of a cosine, 1 less its square, and each L's own variance."""
    exponent = -2 * params["sensory_sd"] ** 2
    own = sums["count"] * params["computational_sd"] ** 2 + params["response_sd"] ** 2
    return jnp.exp(exponent), -jnp.expm1(2 * exponent), own + parts.TINY


def _of_two(params: Params, sums: Trials, answer: ArrayLike) -> Array:
    kept, lost, own = _noise(params, sums)
    variance = lost * jnp.maximum(sums["power"] - kept**2 * sums["double_cos"], 0.0) + own
    z = -math.sqrt(2) * kept * sums["cos"] * jax.lax.rsqrt(variance)
    return log_probit_choice(z, answer == 1, params["lapse"])


def _of_three(params: Params, sums: Trials, answer: ArrayLike) -> Array:
    kept, lost, own = _noise(params, sums)
    # Turned so that the answer lies at phase 0, with its rivals a third of a turn to each side.
    cos = jnp.where(answer == 0, 1.0, -0.5)
    sin = jnp.where(answer == 0, 0.0, jnp.where(answer == 1, _SINE, -_SINE))
    x, y = _turn(sums["cos"], sums["sin"], cos, sin)
    double_x, double_y = _turn(sums["double_cos"], sums["double_sin"], cos, -sin)
    leads, scales = [], []
    for side in (_SINE, -_SINE):
        spread = sums["power"] - kept**2 * (double_x / 2 - side * double_y)
        scales.append(jax.lax.rsqrt(1.5 * lost * jnp.maximum(spread, 0.0) + 2 * own))
        leads.append(kept * (1.5 * x - side * y) * scales[-1])
    covariance = 1.5 * lost * (sums["power"] / 2 - kept**2 * double_x) + own
    wins = bivariate_cdf(leads[0], leads[1], covariance * scales[0] * scales[1])
    lapse = params["lapse"]
    return jnp.log((1 - lapse) * jnp.maximum(wins, _LEAST_PROBABILITY) + lapse / 3)


def _turn(x: Array, y: Array, cos: Array, sin: Array) -> tuple[Array, Array]:
    return x * cos + y * sin, y * cos - x * sin


def scored(trials: Trials, settings: Settings) -> Array:
    """Trials with a response and at least one cue."""
    return ~jnp.isnan(trials["response"]) & (SUMS(trials, settings)["count"] > 0)


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """Of each choice."""
    terms = log_probability(params, SUMS(trials, settings), trials["response"], settings)
    return jnp.where(scored(trials, settings), terms, 0.0)


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """Each cue gets its own sensory noise, so this does not share the likelihood's shortcut."""
    sensory_key, own_key, lapse_key = jax.random.split(key, 3)
    phases = orientations.phases(trials, settings)
    categories, kappa = orientations.conditions(trials, settings)
    seen = phases + 2 * params["sensory_sd"] * jax.random.normal(sensory_key, phases.shape)
    x, y = (kappa * jnp.nansum(wave(seen), -1) for wave in (jnp.cos, jnp.sin))
    own = _noise(params, {"count": (~jnp.isnan(phases)).sum(-1)})[2]
    noise = jnp.sqrt(own) * jax.random.normal(own_key, (3, *x.shape))
    choice = (_evidence(x, y, categories == 3) + noise).argmax(0)
    return {"response": parts.with_guesses(lapse_key, choice, params["lapse"], categories)}


def _evidence(x: Array, y: Array, has_three: Array) -> Array:
    """L without noise, with a first axis of three categories."""
    second = jnp.where(has_three, _SINE * y - x / 2, -x)
    return jnp.stack([x, second, jnp.where(has_three, -_SINE * y - x / 2, -jnp.inf)])


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    sums = SUMS(trials, settings)
    evidence = _evidence(sums["cos"], sums["sin"], sums["has_three"])
    ideal = evidence.argmax(0)
    return {
        "evidence": evidence[1] - jnp.logaddexp(evidence[0], evidence[2]),
        "prediction": jnp.exp(log_probability(params, sums, 1, settings)),
        "cue_count": sums["count"],
        "is_ideal": jnp.where(scored(trials, settings), trials["response"] == ideal, jnp.nan),
        "p_ideal": jnp.exp(log_probability(params, sums, ideal, settings)),
    }


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """Half the variance of the difference between two categories' L, over pairs and trials."""
    sums = SUMS(trials, settings)
    kept, lost, _ = _noise(params, sums)
    power = jnp.where(sums["has_three"], 0.75, 1.0) * sums["power"]
    aligned = jnp.where(sums["has_three"], 0.0, sums["double_cos"])
    return parts.as_shares(
        sensory_share=lost * (power.sum() - kept**2 * aligned.sum()),
        computational_share=sums["count"].sum() * params["computational_sd"] ** 2,
        response_share=(sums["count"] > 0).sum() * params["response_sd"] ** 2,
    )


def _in_evidence(name: str, doc: str, median: float) -> Parameter:
    return Parameter(
        name,
        doc,
        prior=lambda settings: dist.LogNormal(jnp.log(median * settings["kappa_scale"]), 1.25),
        prior_text=f"LogNormal(ln({median:g} × kappa_scale), 1.25)",
        allowed=NON_NEGATIVE,
    )


MODEL = Model(
    name="cue-accumulation",
    summary="Categorizing a run of orientations, with sensory, computational and response noise",
    citation="Drugowitsch, Wyart, Devauchelle & Koechlin (2016)",
    parameters=(
        log_normal(
            "sensory_sd",
            "The SD of the noise on each orientation, always in radians",
            median=0.15,
            sd=1.0,
            allowed=NON_NEGATIVE,
        ),
        _in_evidence("computational_sd", "The SD of the noise on each cue's log likelihoods", 0.4),
        _in_evidence("response_sd", "The SD of the noise on each category's total", 1.0),
        parts.LAPSE,
    ),
    inputs=orientations.INPUTS,
    responses=(Column("response", "The category, in the order of their means from 0", options=3),),
    settings=orientations.SETTINGS,
    task=orientations.TASK,
    simulate=simulate,
    log_likelihood=log_likelihood,
    scored=scored,
    digest=SUMS,
    ignores_order=True,
    check=orientation_checks.check,
    screen=orientation_checks.screen,
    signals=(Column("evidence", "The ideal observer's log odds of category 1"), *parts.SIGNALS),
    compute_signals=_signals,
    derived=(
        Column("sensory_share", "The share of the noise's variance that is sensory"),
        Column("computational_share", "The share that is computational"),
        parts.RESPONSE_SHARE,
    ),
    derive=_derive,
    shares=Shares(
        parts.SHARES_OF,
        {
            "sensory_share": "sensory noise",
            "computational_share": "computational noise",
            "response_share": "response noise",
        },
        {
            ("sensory_share", "computational_share"): (
                "Mix trials of low and high concentration, such as κ = 0.25 and 1, or run more of "
                "them: sensory noise grows with κ, and computational noise does not."
            ),
            ("sensory_share", "response_share"): parts.VARY_COUNT,
            ("computational_share", "response_share"): parts.VARY_COUNT,
        },
    ),
    curves=parts.CURVES,
)
