"""Declarations that several learners share.

Evidence depends on priors, so all follow one principle: wide enough to cover every plausible
learning rate, and in units of D. Rates are uniform, and variances log-normal.
"""

import math

import jax.numpy as jnp
import numpyro.distributions as dist

from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.model import Preset
from noisecog.core.units import Unit
from noisecog.core.values import POSITIVE
from noisecog.models.parameters import uniform


def share_of_change(share: float) -> FromData:
    """A default variance that follows the data's units."""
    return FromData(f"{share:g} D", lambda rows, settings: share * settings["mean_square_change"])


def rate(name: str, doc: str, low: float = 0.0, high: float = 1.0) -> Parameter:
    """A share between 0 and 1, with a uniform prior."""
    return uniform(name, doc, low, high)


def variance(name: str, doc: str) -> Parameter:
    """A variance that the learner assumes. D is v + 2s, so its median is a fifth of that."""
    return Parameter(
        name,
        doc,
        prior=lambda settings: dist.LogNormal(jnp.log(0.2 * settings["mean_square_change"]), 2.0),
        prior_text="its logarithm ~ Normal(ln 0.2 D, 2)",
        allowed=POSITIVE,
        unit=Unit.VARIANCE,
    )


def initial_variance(share: float = 0.8) -> Setting:
    """w before a block's first outcome."""
    doc = "Uncertainty about the position at the start of a block"
    return Setting("initial_variance", doc, POSITIVE, share_of_change(share), Unit.VARIANCE)


def least_squares(**values: object) -> Preset:
    """The fits of Piray & Daw (2024)."""
    return Preset(
        "piray-daw-2024",
        "The published fit: least squares, from a start at 60",
        {**values, "initial_mean": 60.0, "noise_sd": 1.0, "noise_autocorrelation": 0.0},
        estimator="maximum likelihood",
    )


OUTCOME_VARIANCE = variance("outcome_variance", "s: the stochasticity that the learner assumes")
LIKELIHOOD_FLOOR = Setting(
    "likelihood_floor",
    "ε: added to each likelihood",
    POSITIVE,
    FromData(
        "2⁻⁵² · 10 / √D",
        lambda rows, settings: 2.0**-52 * 10 / math.sqrt(settings["mean_square_change"]),
    ),
    Unit.DENSITY,
)
VOLATILITY = Column("volatility", "Volatility believed before the outcome", Unit.VARIANCE)
STOCHASTICITY = Column("stochasticity", "Stochasticity believed before the outcome", Unit.VARIANCE)
LEARNING_RATE = Column("learning_rate", "The share of this outcome's error that is learned")
