"""What a fit sees of choices, response times, confidence and estimates. Any may be absent."""

import jax.numpy as jnp
from jax import Array

from noisecog.core.settings import Settings
from noisecog.core.summaries import Summaries
from noisecog.core.trials import Trials
from noisecog.statistics import masked
from noisecog.statistics.masked import correlation, earlier, mean, named_quantiles


def _compute(trials: Trials, settings: Settings) -> dict[str, Array]:
    scale, choice = settings["stimulus_scale"], trials["choice"]
    offset = jnp.where(trials["present"], trials["stimulus"] - trials["boundary"], jnp.nan) / scale
    is_high = (offset > 0) + 0 * offset
    correct, repeats = 1 - jnp.abs(choice - is_high), 1 - jnp.abs(choice - earlier(choice))
    is_near, same_class = (
        jnp.abs(offset) <= mean(jnp.abs(offset)) * 1.001,
        is_high == earlier(is_high),
    )
    time = jnp.log(jnp.maximum(trials["rt"] / settings["second"], 0.01))
    contrasts = {
        "correct": correct,
        "repeated": repeats,
        "near": is_near + 0 * offset,
        "high": choice,
    }

    def effects(name: str, values: Array) -> dict[str, Array]:
        # A slope on a rare event is mostly noise, so these are covariances.
        centred = values - mean(values)
        return {
            f"{name} when {what}": mean(centred * (x - mean(x))) for what, x in contrasts.items()
        }

    confidence, pull = trials["confidence"], (trials["anchor"] - trials["stimulus"]) / scale
    return {
        "share of high choices": mean(choice),
        "errors": jnp.sqrt(1 - mean(correct)),
        "errors near the boundary": jnp.sqrt(1 - mean(correct, is_near)),
        "errors after a change of class": jnp.sqrt(1 - mean(correct, ~same_class)),
        "repeated choices": mean(repeats),
        "choices by the last class": correlation(choice - is_high, earlier(is_high)),
        "choices by the anchor": correlation(choice - is_high, pull),
        "estimates by the anchor": masked.slope(
            (trials["estimate"] - trials["stimulus"]) / scale, pull
        ),
        "errors in runs": correlation(choice - is_high, earlier(choice - is_high)),
        **named_quantiles("rt", time, (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)),
        **effects("rt", time),
        "rt autocorrelation": correlation(time, earlier(time)),
        **named_quantiles("confidence", confidence, (0.1, 0.5, 0.9)),
        **effects("confidence", confidence),
        "confidence by rt": correlation(confidence, time),
        "probability by class": masked.slope(trials["probability"], is_high),
        "spread of probability": masked.sd(trials["probability"]),
        "interval width": jnp.log(mean(trials["interval_high"] - trials["interval_low"]) / scale),
        **_of_estimates((trials["estimate"] - trials["boundary"]) / scale, offset, choice),
    }


def _of_estimates(estimate: Array, offset: Array, choice: Array) -> dict[str, Array]:
    slope = masked.slope(estimate, offset)
    rest = estimate - jnp.nan_to_num(slope) * offset
    bias, spread = mean(rest), masked.sd(rest)
    rest = (rest - bias) / spread
    return {
        "estimates by stimulus": slope,
        "bias of estimates": jnp.arcsinh(bias / spread),
        "spread of estimates": jnp.log(spread),
        "tails of estimates": mean(jnp.abs(rest)),
        "estimates' autocorrelation": correlation(rest, earlier(rest)),
        "estimates by the last stimulus": correlation(rest, earlier(offset)),
        "estimates on the chosen side": mean(jnp.sign(estimate) * (2 * choice - 1)),
        "estimates near the boundary": mean(jnp.exp(-((3 * estimate / spread) ** 2))),
    }


SUMMARIES = Summaries("summaries of choices", _compute)
