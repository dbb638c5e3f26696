"""What the models of a yes-or-no answer to a signal declare alike."""

import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.core.values import POSITIVE, Number
from noisecog.models.noise_sources import scales
from noisecog.models.parameters import normal


def signal_drive(params: Params, signal: Array, settings: Settings) -> Array:
    """The signal's part of a decision variable whose noise has an SD of 1."""
    return params["offset"] + params["sensitivity"] * (signal - settings["signal_origin"])


SIGNAL = Column("signal", "The ideal decision variable, or 0 and 1 for absent and present")
RESPONSE = Column("response", "The answer: no, then yes", options=2)
PREDICTION = Column("prediction", "The probability of the second answer")
SIGNAL_PARAMETERS = (
    Parameter(
        "sensitivity",
        "SDs of the decision's noise per unit of signal: d′, if the signal is 0 or 1",
        prior=lambda settings: dist.Normal(0.0, 3 / settings["signal_scale"]),
        prior_text="Normal(0, 3 / signal_scale)",
        allowed=Number(),
        default=FromData("1 / signal_scale", lambda rows, settings: 1 / settings["signal_scale"]),
    ),
    normal(
        "offset",
        "The leaning towards the second answer at signal_origin, in the same SDs",
        mean=0.0,
        sd=1.5,
        default=0.0,
    ),
)
SIGNAL_SETTINGS = (
    Setting(
        "signal_origin",
        "The signal at which offset is measured",
        Number(),
        FromData(
            "0 if the signals reach it, and otherwise their mean",
            lambda rows, settings: scales.anchor(rows["signal"]),
        ),
    ),
    Setting(
        "signal_scale",
        "The size of a usual signal, for the prior of sensitivity",
        POSITIVE,
        FromData(
            "the signals' root mean square about signal_origin",
            lambda rows, settings: scales.spread(rows["signal"], settings["signal_origin"]),
        ),
    ),
)
