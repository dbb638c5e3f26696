"""Bias or noise? Error that is fixed for a stimulus, and error that is new on each showing.

A stimulus is a label together with its signal, and its showings may stand anywhere among the
trials. The likelihood has one term for each stimulus.
"""

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.core.declarations import Column, Curve, FromData, Setting, Shares
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.normal import cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import Count
from noisecog.models.missing import are_known, known
from noisecog.models.noise_sources import detection, showings
from noisecog.models.noise_sources.detection import signal_drive
from noisecog.models.noise_sources.tallies import Cells, Tally
from noisecog.models.parameters import uniform
from noisecog.models.tasks import shuffled_passes, trial_count

_STIMULI = Cells("stimulus", "signal")


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """One draw of error for each stimulus, and one for each showing."""
    drive, share = signal_drive(params, trials["signal"], settings), params["bias_share"]
    fixed, fresh = jax.random.normal(key, (2, drive.size))
    cell = _STIMULI.digest(trials, settings)["cell"]
    error = jnp.sqrt(share) * fixed[cell] + jnp.sqrt(1 - share) * fresh
    is_known = are_known(trials, *_STIMULI.names)
    return {"response": jnp.where(is_known, drive + error.reshape(drive.shape) > 0, jnp.nan)}


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """One term for each stimulus."""
    inputs, ones, zeros = _tally(trials, settings)
    score = showings.log_probability if settings["showings"] > 2 else showings.log_pair_probability
    return score(
        signal_drive(params, inputs["signal"], settings), params["bias_share"], ones, zeros
    )


def _tally(trials: Trials, settings: Settings) -> Tally:
    return _STIMULI.tally(trials, settings, trials["response"], 1 - trials["response"])


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    (inputs, ones, zeros), share = _tally(trials, settings), params["bias_share"]
    pairs = (ones + zeros) * (ones + zeros - 1) / 2
    expected = showings.agreement(signal_drive(params, inputs["signal"], settings), share)
    return {
        "deterministic_share": share,
        "noise_share": 1 - share,
        "total_sd": 1 / jnp.abs(params["sensitivity"]),
        "internal_to_external": jnp.sqrt((1 - share) / share),
        "agreement": (pairs * expected).sum() / pairs.sum(),
        "observed_agreement": 1 - (ones * zeros).sum() / pairs.sum(),
        "repeated_pairs": pairs.sum(),
    }


def _most_showings(rows: Rows, settings: Settings) -> int:
    return int(_STIMULI.sizes(rows)[1].max(initial=1))


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    _STIMULI.check(settings, rows)
    if (most := _most_showings(rows, settings)) > settings["showings"]:
        raise InputError(f"showings is {settings['showings']}, but a stimulus comes {most} times.")
    if most < 2 and "bias_share" not in fixed and known(rows, "response").size:
        raise InputError(
            "No participant has the same stimulus, with the same signal, twice. Single showings "
            "cannot tell bias from noise: check the column stimulus, or fix bias_share."
        )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    signal_key, order_key = jax.random.split(key)
    stimulus = shuffled_passes(order_key, settings["blocks"], settings["trials"])
    signals = jax.random.normal(signal_key, (settings["trials"],))
    return {"stimulus": stimulus, "signal": signals[stimulus]}


MODEL = Model(
    name="double-pass",
    summary="Double pass: splits error into deterministic bias and true noise, from repeats",
    citation="Burgess & Colborne (1988); Drugowitsch, Wyart, Devauchelle & Koechlin (2016)",
    parameters=(
        *detection.SIGNAL_PARAMETERS,
        uniform(
            "bias_share",
            "ρ: the share of the error's variance that is fixed for a stimulus",
            caveat="Where trials repeat in the same order, effects of earlier trials count as bias",
        ),
    ),
    settings=(
        *detection.SIGNAL_SETTINGS,
        _STIMULI.setting,
        Setting(
            "showings",
            "The most showings of one stimulus to one participant",
            Count(1, 100_000),
            FromData("as in the data", _most_showings),
        ),
    ),
    inputs=(
        Column("stimulus", "Any label that identical stimuli share", labels=(), may_be_empty=True),
        detection.SIGNAL,
    ),
    responses=(detection.RESPONSE,),
    task=Task(
        "repeated stimuli",
        settings=(
            Setting("blocks", "Passes through the stimuli", Count(1, 1000), 2),
            trial_count("Stimuli in a pass", 250),
        ),
        generate=_generate,
    ),
    simulate=simulate,
    log_likelihood=log_likelihood,
    is_regular=lambda settings: True,
    digest=_STIMULI.digest,
    scored=lambda trials, settings: are_known(trials, *_STIMULI.names, "response"),
    ignores_order=True,
    check=_check,
    signals=(detection.PREDICTION,),
    compute_signals=lambda key, params, trials, settings: {
        "prediction": cdf(signal_drive(params, trials["signal"], settings))
    },
    derived=(
        Column("deterministic_share", "ρ, as one of the two shares of the error's variance"),
        Column("noise_share", "1 − ρ: the share that is drawn anew on each showing"),
        Column("total_sd", "The SD of the whole error, in the signal's units"),
        Column("internal_to_external", "The ratio of the two SDs, √((1 − ρ) / ρ)"),
        Column("agreement", "How often the model gives two showings the same answer"),
        Column("observed_agreement", "How often the participant did", is_observed=True),
        Column(
            "repeated_pairs",
            "Answered pairs of showings. With none, ρ is only its prior",
            is_observed=True,
        ),
    ),
    derive=_derive,
    shares=Shares(
        "the error behind choices",
        {"deterministic_share": "deterministic bias", "noise_share": "true noise"},
        hint="Show more stimuli twice, above all difficult ones.",
    ),
    curves=(Curve("Answers against the signal", "signal"),),
)
