"""The parameters and settings of risky choice, and what is checked of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from noisecog.core.declarations import Column, FromData, Setting, Shares
from noisecog.core.errors import InputError
from noisecog.core.model import Troubles
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Count
from noisecog.models.certainty import scale_setting
from noisecog.models.noise_sources.offers import MOST_OUTCOMES, Form
from noisecog.models.parameters import log_normal, logit_normal
from noisecog.statistics.coding import SURE, suspects

_CURVATURES, _AVERSIONS = np.geomspace(0.1, 4, 12), np.geomspace(0.5, 8, 7)
_LEAD = 3.0  # Standard errors.


def has_fechner_noise(settings: Settings) -> bool:
    return settings["noise"] in ("fechner", "both")


def has_random_preference(settings: Settings) -> bool:
    return settings["noise"] in ("random-preference", "both")


def is_mixed(settings: Settings) -> bool:
    return settings["mixed"] == "yes"


PARAMETERS = (
    log_normal(
        "curvature", "r: the power of utility; below 1, averse to risk in gains", median=0.8, sd=0.6
    ),
    log_normal(
        "loss_aversion",
        "λ: the weight of losses, where there are both gains and losses",
        median=1.5,
        sd=0.7,
        applies=is_mixed,
    ),
    log_normal(
        "noise_sd",
        "σ: Fechner noise, where the largest outcome is worth 1, for noise=fechner or both",
        median=0.04,
        sd=1.5,
        allowed=NON_NEGATIVE,
        applies=has_fechner_noise,
    ),
    log_normal(
        "preference_sd",
        "s: the SD of ln r from choice to choice, for noise=random-preference or both",
        median=0.3,
        sd=0.9,
        allowed=NON_NEGATIVE,
        applies=has_random_preference,
    ),
    logit_normal("tremble", "ω: the share of choices that are guesses", mean=-3.0, sd=2.0),
)
SIGNALS = (
    Column("prediction", "The probability of choosing B, or the gamble"),
    Column("value_difference", "V_B − V_A, at the median curvature"),
    Column("dominance", "1 if B dominates A, −1 if A dominates B, and otherwise 0"),
)
DERIVED = (
    Column("inconsistency", "2P(1 − P), averaged over the pairs without dominance"),
    Column("n_dominance", "Choices in which one gamble dominated", is_observed=True),
    Column("violation_rate", "The share of those that went to the other", is_observed=True),
    Column("predicted_violation_rate", "The same by the model"),
    Column("computational_share", "Of the variance of repeated choices, from random preference"),
    Column("response_share", "The rest, from trembles and Fechner noise"),
)
SHARES = Shares(
    "the variance of repeated choices",
    {"computational_share": "random preference", "response_share": "response noise"},
    hint="Add pairs in which one gamble dominates by a little: only response noise reverses those.",
)


def settings_for(form: Form) -> tuple[Setting, ...]:
    """The defaults follow the gambles that this form gives."""

    def from_data(text: str, measure: Callable[[np.ndarray], Any]) -> FromData:
        return FromData(text, lambda rows, settings: measure(_outcomes(form, rows, settings)))

    return (
        Setting(
            "noise",
            "What there is beside trembles: nothing, Fechner noise, random preference, or both",
            Choice(("tremble", "fechner", "random-preference", "both")),
            "fechner",
        ),
        scale_setting("probability_scale", "probability", form.probability_scale),
        Setting(
            "largest_outcome",
            "x_max: the amount that is worth 1",
            POSITIVE,
            from_data("the largest gain or loss", lambda x: np.abs(x).max(initial=0) or 1.0),
        ),
        Setting(
            "mixed",
            "Whether there are both gains and losses",
            Choice(("no", "yes")),
            from_data("as in the data", _has_both_signs),
        ),
        Setting(
            "amounts",
            "The most amounts in one pair, ignoring signs, repeats and 0",
            Count(2, 2 * MOST_OUTCOMES),
            from_data("as in the data", _count_amounts),
        ),
    )


def check(form: Form, settings: Settings, fixed: Params, rows: Rows) -> None:
    """Refuse impossible gambles, and settings that would ignore some."""
    form.check(rows, settings)
    outcomes = _outcomes(form, rows, settings)
    if (found := _count_amounts(outcomes)) > settings["amounts"]:
        raise InputError(f"amounts is {settings['amounts']}, but a pair has {found}.")
    if _has_both_signs(outcomes) and not is_mixed(settings):
        raise InputError("There are gains and losses. To weigh them alike, --set loss_aversion=1.")


def screen(
    form: Form, settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray
) -> Troubles:
    """Reversed codes would pass for someone who only guesses."""
    a, b, is_known = form.offer(rows, settings)
    chosen = np.nan_to_num(2 * rows["choice"] - 1) * is_known
    # Pairs repeat, so each is valued once. An irrational mix of its numbers tells it from others.
    numbers = np.concatenate([*a, *b], -1)
    mixed = numbers @ np.cos(1.0 + np.arange(numbers.shape[1]) ** 2)
    _, firsts, pair = np.unique(mixed, return_index=True, return_inverse=True)
    votes = sparse.csr_array((chosen, (owners, pair)))
    outcomes = np.c_[a.outcomes[firsts], b.outcomes[firsts]] / settings["largest_outcome"]
    chances = np.c_[-a.probabilities[firsts], b.probabilities[firsts]]

    def agreement(curvature: float) -> np.ndarray:
        worth = chances * np.abs(outcomes) ** curvature
        gains, losses = ((worth * (side * outcomes > 0)).sum(1, keepdims=True) for side in (1, -1))
        return (votes @ np.sign(gains - losses * _AVERSIONS)).T

    sums = np.vstack([np.bincount(owners, np.abs(chosen)), *map(agreement, _CURVATURES)])
    return {
        "most choices go to the worse option, whatever the attitude to risk. choice is "
        f"{form.choice.doc}: give your codes in that order, as in --column choice=HEADER:1,0": (
            suspects(_is_reversed, sums)
        )
    }


def _is_reversed(count: Any, *agreements: Any) -> Any:
    """Whether some attitude explains the reversed choices: above chance, and better than these."""
    backwards, forwards = -np.min(agreements, 0), np.max(agreements, 0)
    return (backwards > SURE * np.sqrt(count)) & (backwards - forwards > _LEAD * np.sqrt(count))


def _outcomes(form: Form, rows: Rows, settings: Settings) -> np.ndarray:
    """Those that can occur, of both gambles, with 0 for the rest."""
    a, b, is_known = form.offer(rows, settings)
    return np.concatenate([x.outcomes * (x.probabilities > 0) for x in (a, b)], -1)[is_known]


def _has_both_signs(outcomes: np.ndarray) -> bool:
    return bool((outcomes > 0).any() and (outcomes < 0).any())


def _count_amounts(outcomes: np.ndarray) -> int:
    return int((np.diff(np.sort(np.abs(outcomes)), prepend=0) > 0).sum(-1).max(initial=2))
