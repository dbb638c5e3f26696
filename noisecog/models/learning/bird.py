"""The bird-and-bucket task of Piray & Daw (2024).

A hidden bird drifts along a screen and drops bags that scatter around it. The drift's variance is
the *volatility* and the scatter's is the *stochasticity*; both change from block to block.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Setting
from noisecog.core.model import Task
from noisecog.core.settings import Settings
from noisecog.core.values import NON_NEGATIVE, Choice, Count, Several
from noisecog.models.tasks import trial_count

LEFT, START, RIGHT = 10.0, 50.0, 90.0


def generate(key: Array, settings: Settings) -> dict[str, Array]:
    """One sequence of outcomes, with the truth behind it, each shaped (blocks, trials)."""
    shape = (settings["blocks"], settings["trials"])
    volatility, stochasticity = (
        jnp.broadcast_to(np.resize(settings[name], shape[0])[:, None], shape)
        for name in ("task_volatility", "task_stochasticity")
    )
    # A key per block, and trials first: a longer task then begins as a shorter one does.
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(shape[0]))
    drift, scatter = jax.vmap(lambda key: jax.random.normal(key, (shape[1], 2)).T, out_axes=1)(keys)
    # Steps are symmetric, so folding a free walk equals reflecting it step by step.
    position = _reflect(START + jnp.cumsum(jnp.sqrt(volatility) * drift, axis=-1))
    return {
        "outcome": _reflect(position + jnp.sqrt(stochasticity) * scatter),
        "true_position": position,
        "true_volatility": volatility,
        "true_stochasticity": stochasticity,
    }


def _reflect(position: Array) -> Array:
    width = RIGHT - LEFT
    return RIGHT - jnp.abs((position - LEFT) % (2 * width) - width)


_VARIANCES = Several(NON_NEGATIVE)

TASK = Task(
    "bird",
    settings=(
        Setting("blocks", "Blocks per agent", Count(1, 1000), 4),
        trial_count("Trials per block", 50, fewest=2),
        Setting("task_volatility", "Drift variance, block by block", _VARIANCES, (4, 49, 4, 49)),
        Setting(
            "task_stochasticity", "Scatter variance, block by block", _VARIANCES, (16, 16, 64, 64)
        ),
        Setting(
            "outcomes",
            "One sequence for all agents, or one each",
            Choice(("shared", "own")),
            "shared",
        ),
    ),
    generate=generate,
    is_shared=lambda settings: settings["outcomes"] == "shared",
)
