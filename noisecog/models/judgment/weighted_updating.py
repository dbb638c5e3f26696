"""Bayes' rule with weights on the prior and on the evidence (after Grether 1980).

    logit(report) = b + α logit(π) + β Σℓ + σ ε

Base-rate neglect is α < 1, and conservatism β < 1. Choices identify only b, α and β over σ.
"""

import math
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logit
from scipy import special

from noisecog.core.choice import log_probit_choice
from noisecog.core.declarations import Column, Curve, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task, Troubles
from noisecog.core.normal import cdf, log_cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import Choice, Number
from noisecog.models.certainty import RESPONSE, SCALE, check_scale, scale_of, scale_setting
from noisecog.models.judgment import declarations as shared
from noisecog.models.missing import are_known, where_known
from noisecog.models.parameters import normal
from noisecog.models.tasks import trial_count
from noisecog.statistics.coding import totals

_ROUNDING = 2e-7  # So that a report of exactly 99% is not beyond 0.99 in float32.


def _reported(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, "prior", "llr", "response")


def _chosen(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, "prior", "llr", "choice")


def _log_odds(
    weights: tuple[Parameter, ...], params: Params, trials: Trials, settings: Settings
) -> Array:
    bias, alpha, beta = (params[p.name] for p in weights)
    prior = jnp.nan_to_num(trials["prior"] / settings["prior_scale"], nan=0.5)
    return bias + alpha * jnp.log(prior / (1 - prior)) + beta * jnp.nan_to_num(trials["llr"])


def _clip(trials: Trials, settings: Settings) -> tuple[Array, Array, Array]:
    """Each report's distance from the nearer end, which end that is, and whether it was moved."""
    report = jnp.nan_to_num(trials["response"] / settings["scale"], nan=0.5)
    margin = jnp.minimum(report, 1 - report)
    is_clipped = _reported(trials, settings) & (margin < settings["clip"] - _ROUNDING)
    return jnp.maximum(margin, settings["clip"]), jnp.where(report > 0.5, 1.0, -1.0), is_clipped


def report_log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """The density of each report or, for a censored one, the probability of so extreme a one."""
    margin, side, is_clipped = _clip(trials, settings)
    beyond = side * _log_odds(_WEIGHTS, params, trials, settings) + logit(margin)
    stretch = jnp.log(margin * (1 - margin) * settings["scale"])

    def densities() -> Array:
        terms = shared.normal_log_density(beyond, params["noise_sd"] ** 2) - stretch
        return jnp.where(_reported(trials, settings), terms, 0.0)

    def censored() -> Array:
        return jnp.where(is_clipped, log_cdf(beyond * (1 / params["noise_sd"])), densities())

    if settings["extremes"] == "clipped":
        return densities()
    return jax.lax.cond(is_clipped.any(), censored, densities)


def choice_log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """A probit regression."""
    terms = log_probit_choice(_log_odds(_SLOPES, params, trials, settings), trials["choice"] == 1)
    return jnp.where(_chosen(trials, settings), terms, 0.0)


def _given(values: Array, trials: Trials) -> Array:
    return where_known(values, trials, "prior", "llr")


def _report(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    odds = _log_odds(_WEIGHTS, params, trials, settings)
    odds += params["noise_sd"] * jax.random.normal(key, odds.shape)
    return {"response": _given(settings["scale"] * jax.nn.sigmoid(odds), trials)}


def _choose(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    odds = _log_odds(_SLOPES, params, trials, settings)
    return {"choice": _given(1.0 * (odds + jax.random.normal(key, odds.shape) > 0), trials)}


def _bayes(trials: Trials, settings: Settings) -> Array:
    return jax.nn.sigmoid(logit(trials["prior"] / settings["prior_scale"]) + trials["llr"])


def _report_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    median = _given(jax.nn.sigmoid(_log_odds(_WEIGHTS, params, trials, settings)), trials)
    scale = settings["scale"]
    return {"prediction": scale * median, "bayes": scale * _bayes(trials, settings)}


def _choice_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    chance = _given(cdf(_log_odds(_SLOPES, params, trials, settings)), trials)
    return {"prediction": chance, "bayes": _bayes(trials, settings)}


def _prior_share(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    prior, evidence = jnp.abs(params["prior_slope"]), jnp.abs(params["evidence_slope"])
    return {"prior_share": prior / (prior + evidence)}


def _prior_scale(rows: Rows, settings: Settings) -> int:
    try:
        return scale_of({**rows, "response": rows["prior"]}, settings)
    except InputError:
        raise InputError(
            "The priors look like neither probabilities nor percentages throughout. Correct them, "
            "or give the prior that means certainty as prior_scale."
        ) from None


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    scale = settings["prior_scale"]
    for prior in rows["prior"][(rows["prior"] <= 0) | (rows["prior"] >= scale)]:
        raise InputError(f"A prior of {prior:g} has no log odds: all must lie inside 0 to {scale}.")
    check_scale(rows, settings.get("scale", math.inf))


def _screen(
    weights: tuple[Parameter, ...],
    answer: str,
    settings: Settings,
    fixed: Params,
    rows: Rows,
    owners: np.ndarray,
) -> Troubles:
    """What varies only between people tells nothing about any one person's weights."""
    is_scored = ~np.isnan(rows["prior"] + rows["llr"] + rows[answer])
    terms = 1.0, special.logit(rows["prior"] / settings["prior_scale"]), rows["llr"]
    columns = {p.name: is_scored * x for p, x in zip(weights, terms, strict=True)}

    def lacks_rank(*names: str) -> np.ndarray:
        free = [columns[name] for name in names if name not in fixed] or [1.0 * is_scored]
        products = np.array([totals(owners, *(x * y for y in free)) for x in free]).T
        rank = np.linalg.matrix_rank(products, rtol=1e-10, hermitian=True)
        return (rank < len(free)) & (np.bincount(owners, is_scored) > len(free))

    bias, alpha, beta = columns
    cause = (
        "to tell the weights apart, prior and llr must each vary across a person's trials, and "
        "not in step. Hold what the design cannot show, as in --set {}=1"
    )
    return {cause.format(beta): lacks_rank(bias, beta), cause.format(alpha): lacks_rank(*columns)}


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    keys, shape = jax.random.split(key), (1, settings["trials"])
    lead = jax.random.choice(keys[0], np.array([-3.0, -1.0, 1.0, 3.0]), shape)
    prior = jax.random.choice(keys[1], np.linspace(0.1, 0.9, 5), shape)
    return {"prior": prior, "llr": lead * logit(settings["chip_share"])}


_WEIGHTS = (
    normal("bias", "b: added to the log odds", mean=0.0, sd=1.0),
    normal("prior_weight", "α: 1 for Bayes, and less for base-rate neglect", mean=0.75, sd=1.0),
    normal("evidence_weight", "β: 1 for Bayes, and less for conservatism", mean=0.75, sd=1.0),
)
_SLOPES = (
    normal("intercept", "b / σ", mean=0.0, sd=1.0),
    normal("prior_slope", "α / σ", mean=0.0, sd=2.0),
    normal("evidence_slope", "β / σ", mean=0.0, sd=2.0),
)
_INPUTS = (
    Column("prior", "π: the hypothesis's probability beforehand", allowed=RESPONSE.allowed),
    Column("llr", "Σℓ: the natural logarithm of the evidence's likelihood ratio for it"),
)
_BAYES = Column("bayes", "The posterior by Bayes' rule")
_CURVES = (Curve("Against Bayes' rule", "bayes"), Curve("By evidence and prior", "llr", "prior"))
_PRIOR_SCALE = scale_setting("prior_scale", "prior", _prior_scale)
_TASK = Task(
    "bags of chips",
    settings=(
        trial_count("How many", 100),
        Setting("chip_share", "The share of a bag's own colour", Number(0.5, 1.0), 0.7),
    ),
    generate=_generate,
    is_shared=lambda settings: False,
)
_CITATION = "After Grether (1980), Quarterly Journal of Economics"

MODELS = (
    Model(
        name="weighted-updating",
        summary="Probability reports that weigh the prior and the evidence",
        citation=_CITATION,
        parameters=(*_WEIGHTS, shared.noise("noise_sd", "σ: the noise in the log odds", 0.5)),
        settings=(
            _PRIOR_SCALE,
            SCALE,
            Setting(
                "clip",
                "Reports nearer than this to 0 or 1 are moved here",
                Number(1e-5, 0.25, closed=True),
                0.01,
            ),
            Setting(
                "extremes",
                "Whether such a report counts as at least that extreme, or as just that",
                Choice(("censored", "clipped")),
                "censored",
            ),
        ),
        inputs=_INPUTS,
        responses=(RESPONSE,),
        signals=(Column("prediction", "The median report"), _BAYES),
        derived=(Column("n_clipped", "How many reports were clipped", is_observed=True),),
        curves=_CURVES,
        is_regular=lambda settings: True,
        ignores_order=True,
        task=_TASK,
        simulate=_report,
        log_likelihood=report_log_likelihood,
        scored=_reported,
        compute_signals=_report_signals,
        derive=lambda params, trials, settings: {"n_clipped": _clip(trials, settings)[2].sum()},
        presets=(replace(shared.LEAST_SQUARES, values={"extremes": "clipped"}),),
        check=_check,
        screen=partial(_screen, _WEIGHTS, "response"),
    ),
    Model(
        name="weighted-choice",
        summary="Choices between two hypotheses that weigh the prior and the evidence",
        citation=_CITATION,
        parameters=_SLOPES,
        settings=(_PRIOR_SCALE,),
        inputs=_INPUTS,
        responses=(Column("choice", "1 for the hypothesis, and 0 for the other", options=2),),
        signals=(Column("prediction", "The probability of choosing the hypothesis"), _BAYES),
        derived=(Column("prior_share", "|α| / (|α| + |β|): a half for Bayes"),),
        curves=_CURVES,
        is_regular=lambda settings: True,
        ignores_order=True,
        task=_TASK,
        simulate=_choose,
        log_likelihood=choice_log_likelihood,
        scored=_chosen,
        compute_signals=_choice_signals,
        derive=_prior_share,
        check=_check,
        screen=partial(_screen, _SLOPES, "choice"),
    ),
)
