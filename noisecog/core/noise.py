"""The response noise that all learners share.

With r the response minus the prediction, and r = 0 before a block begins,

    r[t] = φ r[t − 1] + σ e[t]

where e is standard normal, or Student-t if `noise_df` is set. Across a gap of n trials between
responses the mean is φⁿ r and the variance σ² (1 + φ² + … + φ²ⁿ⁻²). That is exact for normal
noise; Student-t noise keeps its shape and takes that scale.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import gammaln

from noisecog.core.circle import wrap
from noisecog.core.declarations import Parameter, Setting
from noisecog.core.priors import TanhNormal
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Trials
from noisecog.core.units import Unit
from noisecog.core.values import NON_NEGATIVE, Number, OrNone


def prior_variance(settings: Settings) -> Array:
    """The scale of the inverse-gamma prior on σ²."""
    return 0.1 * settings["mean_square_change"]


def _sd_prior(settings: Settings) -> dist.Distribution:
    # An InverseGamma(1, b) variance is one over an exponential precision of rate b.
    precision = dist.Exponential(prior_variance(settings))
    return dist.TransformedDistribution(precision, dist.transforms.PowerTransform(-0.5))


SD = Parameter(
    "noise_sd",
    "σ: the size of the fresh noise in each response",
    prior=_sd_prior,
    prior_text="σ² ~ InverseGamma(1, 0.1 D)",
    allowed=NON_NEGATIVE,
    unit=Unit.DISTANCE,
)
AUTOCORRELATION = Parameter(
    "noise_autocorrelation",
    "φ: the share of noise that stays for the next trial",
    prior=lambda settings: TanhNormal(0.3, 0.5, low=-0.5, high=0.95),
    prior_text="atanh φ ~ Normal(0.3, 0.5), cut to −0.5 ≤ φ ≤ 0.95",
    allowed=Number(-1.0, 1.0),
)
PARAMETERS = (SD, AUTOCORRELATION)
DEGREES_OF_FREEDOM = Setting(
    "noise_df",
    "Degrees of freedom of Student-t noise; none for normal noise",
    OrNone(Number(1.0, 1000.0, closed=True)),
    default=None,
)


class Innovations(NamedTuple):
    """The part of each residual that the one before does not predict, and its expected size."""

    error: Array
    sd: Array


def scored(trials: Trials, settings: Settings) -> Array:
    """The trials whose response enters the likelihood."""
    return ~jnp.isnan(trials["response"]) & _can_predict(trials, settings)


def residuals(prediction: Array, trials: Trials, settings: Settings) -> Array:
    """Response minus prediction on scored trials, and zero elsewhere."""
    counted = scored(trials, settings)
    # Masking only the result would still send NaN through the gradient.
    response = jnp.where(counted, trials["response"], 0.0)
    return jnp.where(counted, wrap(response - prediction, settings.get("period")), 0.0)


def innovations(residual: Array, params: Params, trials: Trials, settings: Settings) -> Innovations:
    """Remove from each residual what the previous known one predicts."""
    known = scored(trials, settings) | ~_can_predict(trials, settings)
    trial = jnp.arange(residual.shape[-1])
    # One past the latest known residual, so that 0 stands for "before the block".
    previous = lag(jax.lax.cummax(jnp.where(known, trial + 1, 0), axis=residual.ndim - 1))
    earlier = jnp.take_along_axis(lag(residual), previous, axis=-1, mode="promise_in_bounds")
    phi = params[AUTOCORRELATION.name]
    decay = _integer_power(phi, trial + 1 - previous, residual.shape[-1])
    sd = params[SD.name] * jnp.sqrt((1 - decay**2) / (1 - phi**2))
    return Innovations(residual - decay * earlier, sd)


def log_density(fresh: Innovations, trials: Trials, settings: Settings) -> Array:
    """Each trial's log likelihood; zero where it is not scored."""
    square, df = (fresh.error / fresh.sd) ** 2, settings.get("noise_df")
    if df is None:
        standard = -0.5 * square - 0.5 * math.log(2 * math.pi)
    else:
        constant = gammaln((df + 1) / 2) - gammaln(df / 2) - 0.5 * jnp.log(df * jnp.pi)
        standard = constant - (df + 1) / 2 * jnp.log1p(square / df)
    return jnp.where(scored(trials, settings), standard - jnp.log(fresh.sd), 0.0)


def log_likelihood(prediction: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """Each trial's log likelihood, given the predictions."""
    fresh = innovations(residuals(prediction, trials, settings), params, trials, settings)
    return log_density(fresh, trials, settings)


def respond(
    key: Array, prediction: Array, params: Params, trials: Trials, settings: Settings
) -> Array:
    """Draw responses around the predictions."""
    df, shape = settings.get("noise_df"), prediction.shape
    draws = jax.random.normal(key, shape) if df is None else jax.random.t(key, df, shape)
    fresh = jnp.where(_can_predict(trials, settings), params[SD.name] * draws, 0.0)

    def step(previous: Array, fresh: Array) -> tuple[Array, Array]:
        residual = params[AUTOCORRELATION.name] * previous + fresh
        return residual, residual

    _, residual = jax.lax.scan(step, jnp.zeros_like(fresh[:, 0]), fresh.T)
    return wrap(prediction + residual.T, settings.get("period"))


def lag(values: Array, trials: int = 1) -> Array:
    """What came so many trials earlier in the block, with zero before its start."""
    return jnp.concatenate([jnp.zeros_like(values[..., :trials]), values[..., :-trials]], axis=-1)


def _can_predict(trials: Trials, settings: Settings) -> Array:
    """A circle has no natural start, so there a learner predicts only after a first outcome."""
    if settings.get("period") is None:
        return jnp.ones(trials["outcome"].shape, bool)
    return lag(jnp.cumsum(~jnp.isnan(trials["outcome"]), axis=-1)) > 0


def _integer_power(base: Array, exponent: Array, largest: int) -> Array:
    """By repeated squaring, which vectorises on CPUs where `power` does not."""
    result = jnp.ones(exponent.shape)
    for bit in range(largest.bit_length()):
        result = result * jnp.where((exponent >> bit) & 1, base, 1.0)
        base = base * base
    return result
