"""What both forms of cue accumulation share: lapses, counts of cues, and their figures."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, Curve, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.values import Choice, Count, Several
from noisecog.models.parameters import logit_normal
from noisecog.models.tasks import trial_count

TINY = 1e-12
"""Added to a variance, so that an observer without noise still has a likelihood."""
SURE = 5.0
"""How many standard errors show that data are not as the settings describe them."""
SHARES_OF = "the noise in the decision variable (lapses aside)"
VARY_COUNT = (
    "Mix short and long sequences, such as 1 to 16 cues, or run more trials: noise on cues grows "
    "with their number, and response noise does not."
)

LAPSE = logit_normal("lapse", "λ: the probability of a blind guess", mean=-4.0, sd=1.25)
TASK_SETTINGS = (
    trial_count("Trials for each agent", 600),
    Setting("cues", "The lengths of sequences, drawn evenly", Several(Count(1, 64)), (2, 4, 8, 16)),
)
RESPONSE_SHARE = Column("response_share", "The share of the noise's variance that comes at the end")
SIGNALS = (
    Column("prediction", "The probability of category 1"),
    Column("cue_count", "How many cues were shown"),
    Column("is_ideal", "Whether the response is that of an observer without noise"),
    Column("p_ideal", "The probability that it is"),
)
CURVES = (
    Curve("Choices against the evidence", "evidence"),
    Curve("Agreement with the ideal observer", "cue_count", None, "is_ideal", "p_ideal"),
)


def zeros_setting(name: str) -> Setting:
    """Many programs fill a short sequence up with zeros, which must not count as cues."""

    def from_data(rows: Rows, settings: Settings) -> str:
        is_zero = rows[name] == 0
        is_blank = is_zero | np.isnan(rows[name])
        at_end = is_zero & np.logical_and.accumulate(is_blank[:, ::-1], axis=1)[:, ::-1]
        if at_end[:, 1:].sum() >= max(0.95 * is_zero.sum(), 10):
            raise InputError(
                f"{name} is 0 only at the ends of sequences. If that fills up short ones, pass "
                "--set zeros=empty. If those are real cues, pass --set zeros=cues."
            )
        return "cues"

    return Setting(
        "zeros",
        "Whether a 0 among the cues is one of the `cues`, or an `empty` place",
        Choice(("cues", "empty")),
        FromData("cues, unless they look like filling", from_data),
    )


def are_shown(cues: Any, settings: Settings) -> Any:
    """Which places hold a cue, in NumPy or JAX."""
    return (cues == cues) & ((cues != 0) | (settings["zeros"] == "cues"))


def cut_short(key: Array, cues: Array, settings: Settings) -> Array:
    """Empty the places after each sequence's length."""
    lengths = jax.random.choice(key, jnp.array(settings["cues"]), (*cues.shape[:-1], 1))
    return jnp.where(jnp.arange(cues.shape[-1]) < lengths, cues, jnp.nan)


def with_guesses(key: Array, choice: Array, lapse: Array, categories: Any) -> Array:
    """The responses, some of them replaced by guesses."""
    draws = jax.random.uniform(key, (2, *choice.shape))
    return jnp.where(draws[0] < lapse, jnp.floor(draws[1] * categories), choice)


def as_shares(**variances: Array) -> dict[str, Array]:
    """Each over their sum."""
    total = sum(variances.values())
    return {name: variance / total for name, variance in variances.items()}
