"""The Autocorrelated Bayesian Sampler as a model: its task, parameters and columns."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import Settings
from noisecog.core.times import SECOND
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import NON_NEGATIVE, POSITIVE, SHARE, Choice, Count, Number, OrNone
from noisecog.models.sampling import declarations
from noisecog.models.sampling.abs_summaries import SUMMARIES
from noisecog.models.sampling.autocorrelated import is_fixed, sampler_of, simulate
from noisecog.models.sampling.sampler import SAMPLERS
from noisecog.models.tasks import trial_count


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    target, sampler = settings["target"], sampler_of(settings)
    if target.discrete or target.shape or target.moves_itself:
        raise InputError(f"abs needs a continuous target over one number, not {target}.")
    places = np.nan_to_num([rows[name] for name in ("stimulus", "boundary", "anchor")])
    width = target.landmarks[1] * np.min(fixed.get("posterior_sd", 1.0))
    farthest = np.abs(places).max() + abs(target.landmarks[0])
    finest = np.min(fixed.get("step_sd", width), initial=width)
    declarations.check_target(sampler, settings, farthest, float(finest))
    if target.draw is None:
        raise InputError(f"abs starts from a draw, but the {target} has no finite, positive total.")
    if not is_fixed(settings) and {"prior_low", "prior_high", "threshold"} <= fixed.keys():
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
    jitter *= 0.0 if settings["anchor_sd"] is None else settings["anchor_sd"]
    return {
        "stimulus": jnp.where(scores > 0, 0.5, -0.5) if spread is None else spread * scores,
        "boundary": jnp.zeros_like(scores),
        "anchor": (math.nan if anchor is None else anchor) + jitter,
    }


_TASK = Task(
    "two-choice",
    settings=(
        trial_count("Trials per agent", 200),
        Setting(
            "stimulus_sd",
            "Draw stimuli from a normal of this SD, to be estimated; none for ±½ by a fair coin",
            OrNone(NON_NEGATIVE),
            None,
        ),
        Setting(
            "anchor_at", "Restart every trial here; none to carry over", OrNone(Number()), None
        ),
        Setting(
            "anchor_sd",
            "The SD of the anchor between trials; none without anchor_at",
            OrNone(NON_NEGATIVE),
            None,
            applies=lambda settings: settings["anchor_at"] is not None,
        ),
    ),
    generate=_generate,
    is_shared=lambda settings: False,
)


def _parameter(
    name: str, doc: str, default: float, low: float, high: float, scales: bool = False, **more: Any
) -> Parameter:
    """With a prior that is uniform from `low` to `high`, on a log scale for what is positive."""
    allowed = more.pop("allowed", POSITIVE)
    family = dist.LogUniform if allowed is POSITIVE else dist.Uniform
    text = f"{family.__name__}({low:g}, {high:g})" + " × stimulus_scale" * scales

    def prior(settings: Settings) -> dist.Distribution:
        scale = settings["stimulus_scale"] if scales else 1.0
        return family(low * scale, high * scale)

    return Parameter(name, doc, prior, text, allowed, default=default, **more)


def _stimulus_scale(rows: Rows, settings: Settings) -> float:
    distances = np.nan_to_num(np.abs(rows["stimulus"] - rows["boundary"]))
    return float(f"{2 * distances.mean():.2g}") or 1.0


def _response(name: str, doc: str, allowed: Number | None = None) -> Column:
    """A fit takes whichever of these the data have."""
    return Column(name, doc, default=math.nan, allowed=allowed)


def _any_answered(trials: Trials, settings: Settings) -> Array:
    return (~jnp.isnan(jnp.stack([trials[column.name] for column in MODEL.responses]))).any(0)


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
        _parameter(
            "posterior_sd", "σ: stretches the target into the posterior", 1, 0.05, 3, scales=True
        ),
        _parameter(
            "criterion",
            "c: samples further than this above the boundary count as high",
            0,
            -0.5,
            0.5,
            scales=True,
            allowed=Number(),
        ),
        _parameter(
            "prior_low",
            "Counts for the low response before any sample",
            1,
            0.5,
            1.5,
            allowed=NON_NEGATIVE,
            is_held=True,
        ),
        _parameter(
            "prior_high",
            "The same for the high response",
            1,
            0.5,
            1.5,
            allowed=NON_NEGATIVE,
            is_held=True,
        ),
        _parameter(
            "threshold",
            "δ: the lead in counts that ends a trial",
            4,
            2,
            12,
            applies=lambda s: not is_fixed(s),
        ),
        Parameter(
            "sample_size",
            "n: samples per trial, under fixed stopping",
            prior=lambda settings: dist.DiscreteUniform(1, 30),
            prior_text="1 to 30",
            allowed=Count(1, 10_000),
            default=5,
            applies=is_fixed,
            is_size=True,
        ),
        _parameter("rate", "λ: samples a second", 10, 2, 100),
        _parameter(
            "t0",
            "The shortest time spent on anything but sampling",
            0.3,
            0.1,
            1,
            allowed=NON_NEGATIVE,
        ),
        _parameter(
            "t0_range",
            "That time is uniform over this many seconds",
            0.2,
            0,
            0.6,
            allowed=NON_NEGATIVE,
        ),
        *declarations.parameters_of_any(sampler_of),
    ),
    settings=(
        declarations.TARGET,
        Setting(
            "stimulus_scale",
            "The unit of the priors on distances",
            POSITIVE,
            FromData("twice the mean distance from the boundary", _stimulus_scale),
        ),
        SECOND,
        Setting("sampler", "What draws the samples", Choice(tuple(SAMPLERS)), "mc3"),
        Setting(
            "stopping",
            "At a lead of threshold, or after sample_size",
            Choice(("relative", "fixed")),
            "relative",
        ),
        Setting(
            "sample_limit",
            "A relative trial is censored here; a fixed one ends at sample_size",
            Count(1, 10_000),
            1000,
            applies=lambda settings: not is_fixed(settings),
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
        _response("estimate", "The last sample, or the mean"),
        _response("choice", "1 for high and 0 for low: the larger count", SHARE),
        _response("rt", "Response time in seconds"),
        _response("confidence", "The chosen response's share of the counts", SHARE),
        _response("probability", "The judged probability of high: its share of the counts", SHARE),
        _response("interval_low", "The samples' lower quantile"),
        _response("interval_high", "Their upper quantile"),
    ),
    signals=(
        Column("samples", "How many samples the trial took"),
        Column("correct", "1 if the choice was the true class"),
        Column("censored", "1 if the trial reached sample_limit undecided"),
    ),
    task=_TASK,
    simulate=simulate,
    summaries=SUMMARIES,
    scored=_any_answered,
    check=_check,
    side_by_side=True,
    state_size=lambda settings: 128,
)
