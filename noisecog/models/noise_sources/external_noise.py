"""Internal noise, measured by how much external noise it takes to matter.

>>> round(float(template_threshold(1.0, 0.08, 1.5, 2.0, 0.2, 0.005)), 4)
0.0611
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.choice import draw_choice, log_probit_choice
from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task, Troubles
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Count
from noisecog.models.missing import are_known, known
from noisecog.models.noise_sources import scales
from noisecog.models.noise_sources.tallies import Cells
from noisecog.models.parameters import log_normal, logit_normal
from noisecog.statistics.coding import SURE

_CONDITIONS = Cells("contrast", "external_noise")
_SDS_PER_D_PRIME = {"two-interval": math.sqrt(0.5), "yes-no": 0.5}
_REACH = 30.0  # The largest logarithm of a noise's variance over the signal's square.


def amplifier_d_prime(
    contrast: ArrayLike, noise: ArrayLike, gain: ArrayLike, equivalent_noise: ArrayLike
) -> Array:
    """The linear amplifier's d′ in external noise of this SD."""
    return jnp.multiply(gain, contrast) / jnp.hypot(noise, equivalent_noise)


def amplifier_threshold(
    d_prime: ArrayLike, noise: ArrayLike, gain: ArrayLike, equivalent_noise: ArrayLike
) -> Array:
    """The contrast at which the linear amplifier reaches this d′."""
    return jnp.hypot(noise, equivalent_noise) * d_prime / gain


def template_d_prime(
    contrast: Any, noise: Any, gain: Any, exponent: Any, multiplicative: Any, additive: Any
) -> Array:
    """The perceptual template's d′, with its two internal noises N_m and N_a."""
    signal, outer = (gain * contrast) ** exponent, noise ** (2 * exponent)
    return signal / jnp.sqrt(outer + multiplicative**2 * (signal**2 + outer) + additive**2)


def template_threshold(
    d_prime: Any, noise: Any, gain: Any, exponent: Any, multiplicative: Any, additive: Any
) -> Array:
    """The contrast at which it reaches this d′: infinite from d′ = 1 / N_m upwards."""
    variance = (1 + multiplicative**2) * noise ** (2 * exponent) + additive**2
    room = jnp.maximum(1 - (d_prime * multiplicative) ** 2, 0.0)
    return (variance * d_prime**2 / room) ** (0.5 / exponent) / gain


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """One term for each pairing of a contrast with a noise level."""
    inputs, right, wrong = _CONDITIONS.tally(
        trials, settings, trials["correct"], 1 - trials["correct"]
    )
    score = _scorer(params, inputs, settings)
    return right * score(True) + wrong * score(False)


def _d_prime(params: Params, inputs: Trials) -> Array:
    """Through ratios to the signal, which stay within float32 for any unit and exponent."""
    contrast, noise = inputs["contrast"], inputs["external_noise"]
    log_signal = jnp.log(params["gain"]) + jnp.log(contrast + (contrast == 0))
    power, squared = 2 * params.get("exponent", 1.0), params.get("multiplicative_noise", 0.0) ** 2

    def ratio(sd: Array) -> Array:
        logarithm = power * (jnp.log(sd + (sd == 0)) - log_signal)
        return (sd != 0) * jnp.exp(jnp.minimum(logarithm, _REACH))

    variance = (1 + squared) * ratio(noise) + ratio(params["equivalent_noise"]) + squared
    return (contrast != 0) * jax.lax.rsqrt(variance + 1e-8)


def _scorer(params: Params, inputs: Trials, settings: Settings) -> Any:
    z = _d_prime(params, inputs) * _SDS_PER_D_PRIME[settings["procedure"]]
    return partial(log_probit_choice, z, lapse=params["lapse"])


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    accuracy = jnp.exp(_scorer(params, trials, settings)(True))
    return {"prediction": accuracy, "d_prime": _d_prime(params, trials)}


def _simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    return {"correct": draw_choice(key, _signals(key, params, trials, settings)["prediction"])}


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    _CONDITIONS.check(settings, rows)
    contrast, _, correct = known(rows, *_CONDITIONS.names, "correct")
    if not correct.size:
        return
    if _above_chance(correct) < -SURE:
        raise InputError(
            f"Only {correct.mean():.0%} of the answers are correct. If the column marks errors, "
            "reverse it: --column correct=HEADER:1,0."
        )
    if _above_chance(correct[contrast == 0]) > SURE:
        raise InputError(
            "Answers at contrast 0 are better than chance. On a yes-or-no trial without a signal, "
            "give the contrast that was being looked for."
        )


def _screen(
    is_template: bool, settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray
) -> Troubles:
    """What varies only between people tells nothing about any one person's noise."""
    kept = (rows["contrast"] > 0) & ~np.isnan(rows["external_noise"] + rows["correct"])
    keys = np.stack([rows["contrast"][kept], rows["external_noise"][kept], owners[kept]])
    keys = keys[:, np.lexsort(keys)]
    is_new = np.diff(keys, prepend=np.nan) != 0
    conditions, levels = (
        np.bincount(keys[2].astype(int), x.any(0), owners.max() + 1) for x in (is_new, is_new[1:])
    )
    needs_levels = not {"gain", "equivalent_noise"} & {*fixed}
    needs_contrasts = is_template and not {"exponent", "multiplicative_noise"} <= {*fixed}
    return {
        "with one level of external_noise a person, gain and equivalent_noise cannot be told "
        "apart. Add a level, or fix one of them": (levels < 2) & needs_levels,
        "with one contrast for each level of external_noise, exponent and multiplicative_noise "
        "are unknown. Test at two accuracies or more, fix both, or fit linear-amplifier": (
            (conditions <= levels) & needs_contrasts
        ),
    }


def _above_chance(correct: np.ndarray) -> float:
    """In standard errors."""
    return (2 * correct - 1).sum() / math.sqrt(max(correct.size, 1))


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    noise = np.array([0, 0.02, 0.04, 0.08, 0.12, 0.16, 0.24, 0.32])[:, None]
    contrast = np.round(np.hypot(noise, 0.07) * [0.4, 0.6, 0.9, 1.35, 2.0], 3)
    columns = np.reshape(np.broadcast_arrays(contrast, noise), (2, 1, -1))
    shuffled = jax.random.permutation(key, jnp.tile(columns, settings["repeats"]), 2)
    return dict(zip(_CONDITIONS.names, shuffled, strict=True))


def _usual(name: str, column: str) -> Setting:
    default = FromData(
        "the geometric mean of those above 0", lambda rows, _: scales.geometric_mean(rows[column])
    )
    return Setting(name, f"A usual {column}, which scales the priors", POSITIVE, default)


_GAIN = Parameter(
    "gain",
    "β: the template's gain for the signal, relative to the external noise",
    prior=lambda settings: dist.LogNormal(
        jnp.log(1.5 * settings["usual_noise"] / settings["usual_contrast"]), 1.0
    ),
    prior_text="LogNormal(ln(1.5 × usual_noise / usual_contrast), 1)",
    allowed=POSITIVE,
)
_EQUIVALENT = Parameter(
    "equivalent_noise",
    "The additive internal noise, as the SD of external noise that would match it",
    prior=lambda settings: dist.LogNormal(jnp.log(0.7 * settings["usual_noise"]), 1.0),
    prior_text="LogNormal(ln(0.7 × usual_noise), 1)",
    allowed=NON_NEGATIVE,
)
_LAPSE = logit_normal("lapse", "The share of answers that are guesses", mean=-4.0, sd=1.2)
_EXPONENT = log_normal("exponent", "γ: the power of the transducer", median=1.7, sd=0.4)
_MULTIPLICATIVE = log_normal(
    "multiplicative_noise",
    "N_m: internal noise in proportion to the response. d′ never reaches 1 / N_m",
    median=0.2,
    sd=0.7,
    allowed=NON_NEGATIVE,
    caveat="It limits the best accuracy, as lapse does, so the two trade off",
)
_AMPLIFIER = Model(
    name="linear-amplifier",
    summary="Linear amplifier: internal noise as an equivalent external noise",
    citation="Pelli (1981)",
    parameters=(_GAIN, _EQUIVALENT, _LAPSE),
    settings=(
        Setting(
            "procedure", "How answers were given", Choice((*_SDS_PER_D_PRIME,)), "two-interval"
        ),
        _usual("usual_contrast", "contrast"),
        _usual("usual_noise", "external_noise"),
        _CONDITIONS.setting,
    ),
    inputs=(
        Column("contrast", "Of the signal that is looked for", allowed=NON_NEGATIVE),
        Column("external_noise", "The SD of the noise in the stimulus", allowed=NON_NEGATIVE),
    ),
    responses=(Column("correct", "Incorrect, then correct", options=2),),
    task=Task(
        "contrast in noise",
        (Setting("repeats", "Trials at each of 8 × 5 conditions", Count(1, 2500), 20),),
        _generate,
    ),
    simulate=_simulate,
    log_likelihood=log_likelihood,
    digest=_CONDITIONS.digest,
    scored=lambda trials, settings: are_known(trials, *_CONDITIONS.names, "correct"),
    ignores_order=True,
    check=_check,
    screen=partial(_screen, False),
    signals=(
        Column("prediction", "The probability of a correct answer"),
        Column("d_prime", "The sensitivity on this trial"),
    ),
    compute_signals=_signals,
    curves=(Curve("Accuracy at each noise level", "contrast", by="external_noise"),),
)
_TEMPLATE = replace(
    _AMPLIFIER,
    name="perceptual-template",
    summary="Perceptual template: a nonlinear observer with additive and multiplicative noise",
    citation="Lu & Dosher (1998)",
    parameters=(_GAIN, _EQUIVALENT, _EXPONENT, _MULTIPLICATIVE, _LAPSE),
    screen=partial(_screen, True),
    derived=(Column("additive_noise", "N_a: equivalent_noise to the power of exponent"),),
    derive=lambda params, trials, settings: {
        "additive_noise": params["equivalent_noise"] ** params["exponent"]
    },
)
MODELS = (_AMPLIFIER, _TEMPLATE)
