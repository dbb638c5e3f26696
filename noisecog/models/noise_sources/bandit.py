"""The restless two-armed bandit: its task, its columns, and the checks on a user's rewards."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows
from noisecog.core.units import Unit, Units
from noisecog.core.values import SHARE, Choice, Count, Number
from noisecog.models.missing import known
from noisecog.models.tasks import trial_count
from noisecog.statistics.coding import SURE

ARMS = ("reward_1", "reward_2")
_PAID, _ARM = r"(r|rew|reward|outcome|payoff|point)s?", r"(arm|option)?[\W_]?(\d|[ablr]|left|right)"
_LIKE_ARMS = rf"{_PAID}[\W_]?{_ARM}|{_ARM}[\W_]?{_PAID}"
_USUAL_CEILINGS = (1.0, 100.0)
_LEAST_FILL = 0.4  # How much of a usual range the rewards must span to be taken as lying on it.


def units(rows: Rows, settings: Settings) -> Units:
    """Rewards run from 0 to 1 inside the model."""
    return Units(settings["lowest_reward"], settings["highest_reward"] - settings["lowest_reward"])


def check(settings: Settings, fixed: Params, rows: Rows) -> None:
    """Refuse rewards that are absent, off their scale, or matched to the wrong arms."""
    rewards, low, high = _rewards(rows), settings["lowest_reward"], settings["highest_reward"]
    if np.isnan(rewards).all():
        raise InputError("There are no rewards. Give reward_1 and reward_2, or reward.")
    if np.isnan(rewards[:2]).all(1).sum() == 1:
        raise InputError(
            "Only one of reward_1 and reward_2 has values. Give both arms' columns with --column "
            "or, for what the played arm paid, only reward."
        )
    if low >= high or ((rewards < low) | (rewards > high)).any():
        raise InputError(
            f"The rewards run from {np.nanmin(rewards):g} to {np.nanmax(rewards):g}, but "
            f"lowest_reward is {low:g} and highest_reward is {high:g}."
        )
    starts = np.flatnonzero(rows["block_start"])
    fractions = np.add.reduceat(((rewards > 0) & (rewards < 1)).sum(0), starts)
    beyond = np.add.reduceat((np.abs(rewards) > 1).sum(0), starts)
    if high > 20 and ((fractions > 10) & (beyond == 0)).any():
        raise InputError(
            f"Some blocks' rewards are all below 1, while others reach {np.nanmax(rewards):g}. "
            "Put them on one scale."
        )
    if not known(rows, "response").size and not known(rows, *ARMS).size:
        raise InputError("Simulated agents may choose either arm, so give reward_1 and reward_2.")
    if "response" in rows and _are_swapped(rows):
        raise InputError(
            "The choices go against the rewards, as if the arms were swapped. State the codes of "
            "arms 1 and 2 in that order: --column response=HEADER:CODE,CODE."
        )


def _are_swapped(rows: Rows) -> bool:
    """Whether choices earn the other arm's reward, or shun the arm that has just paid more."""
    response, reward, *arms = known(rows, "response", "reward", *ARMS)
    played, other = np.where(response == 1, arms[::-1], arms)
    if (reward == other).sum() == reward.size > (reward == played).sum() + 10:
        return True
    lead = np.sign(rows[ARMS[1]] - rows[ARMS[0]])[:-1]
    is_free = ~rows["block_start"] & (rows["forced"] != 1)
    follows = np.nan_to_num(lead * ((2 * rows["response"] - 1) * is_free)[1:])
    count = np.abs(follows).sum()
    # Leads persist, so even a fixed habit can shun them for a while.
    return follows.sum() < -max(2 * SURE * math.sqrt(count), 0.1 * count)


def _rewards(rows: Rows) -> np.ndarray:
    return np.stack([rows[name] for name in (*ARMS, "reward")])


def _range(rows: Rows) -> tuple[float, float]:
    rewards = _rewards(rows)
    rewards = rewards[~np.isnan(rewards)]
    if not rewards.size:
        return 0.0, 1.0
    low, high = float(rewards.min()), float(rewards.max())
    for ceiling in _USUAL_CEILINGS:
        if low >= 0 and high <= ceiling and (high - low >= _LEAST_FILL * ceiling or low == high):
            return 0.0, ceiling
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    start_key, step_key, reward_key, forced_key = jax.random.split(key, 4)
    shape = (2, settings["blocks"], settings["trials"])
    start = jax.random.uniform(start_key, (*shape[:2], 1), minval=0.3, maxval=0.7)
    walk = start + (0.05 * jax.random.normal(step_key, shape)).at[..., 0].set(0).cumsum(-1)
    means = 0.9 - jnp.abs((walk - 0.1) % 1.6 - 0.8)  # Folding a free walk reflects it.
    rewards = jnp.clip(means + 0.1 * jax.random.normal(reward_key, shape), 0.01, 0.99)
    return dict(zip(ARMS, rewards, strict=True)) | {
        "reward": jnp.full(shape[1:], jnp.nan),
        "forced": jax.random.bernoulli(forced_key, settings["forced_share"], shape[1:]),
        "partial": jnp.zeros(shape[1:]),
    }


def _end(name: str, index: int, usual: str) -> Setting:
    text = f"{usual}, if the rewards fit that, and otherwise the data's {name}"
    default = FromData(text, lambda rows, settings: _range(rows)[index])
    return Setting(f"{name}_reward", f"The {name} end of the rewards' scale", Number(), default)


INPUTS = (
    *(
        Column(
            name,
            f"What arm {n} paid, or would have",
            Unit.POSITION,
            math.nan,
            lookalikes=_LIKE_ARMS,
        )
        for n, name in enumerate(ARMS, start=1)
    ),
    Column("reward", "What the played arm paid, if its column is empty", Unit.POSITION, math.nan),
    Column(
        "forced",
        "1 if the arm was imposed",
        default=0.0,
        allowed=SHARE,
        lookalikes=r".*(forced|cued|imposed|free).*",
    ),
    Column(
        "partial",
        "1 if only the played arm's reward was shown",
        default=0.0,
        allowed=SHARE,
        lookalikes=r".*(partial|complete|counterfactual).*",
    ),
)
RESPONSE = Column("response", "The arm that was played: arm 1, then arm 2", options=2)
SETTINGS = (
    Setting(
        "feedback",
        "Whether the other arm's reward was shown, where the data give it",
        Choice(("full", "partial")),
        "full",
    ),
    _end("lowest", 0, "0"),
    _end("highest", 1, "1 or 100"),
)
TASK = Task(
    "restless bandit",
    settings=(
        Setting("blocks", "Blocks per agent", Count(1, 1000), 8),
        trial_count("Trials per block", 56, fewest=2),
        Setting("forced_share", "The share of trials on which an arm is imposed", SHARE, 0.0),
    ),
    generate=_generate,
    is_shared=lambda settings: False,
)
