"""The orientation task: its trials, columns and settings.

Orientations repeat every half turn, so the work is done on *phases*: twice an orientation's angle
from the mean of category 0. Category k of K then lies at the phase 2πk/K.
"""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import integrate, special

from noisecog.core.declarations import Column, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.values import POSITIVE, Choice, Count, Number, OrNone, Several
from noisecog.models.noise_sources import cue_parts as parts

DEFAULT_KAPPA = {2: 0.5, 3: 0.7}  # Not checked against the paper.
HALF_TURN = {"radians": math.pi, "degrees": 180.0}
_MOST_RADIANS, _FEWEST_DEGREES = 3 * math.pi, 30.0
_REACH, _KNOTS = 6.0, 1024


def phases(trials: Any, settings: Settings, xp: Any = jnp) -> Any:
    """With NaN where no cue was shown. `xp` is NumPy or its JAX twin."""
    first = 0.0 if settings["first_mean"] is None else settings["first_mean"]
    angles = trials["orientation"] - (first + xp.nan_to_num(trials["rotation"]))[..., None]
    shown = parts.are_shown(trials["orientation"], settings)
    return xp.where(shown, angles * (2 * math.pi / HALF_TURN[settings["angles"]]), xp.nan)


def conditions(trials: Any, settings: Settings, xp: Any = jnp) -> tuple[Any, Any]:
    """Each trial's K and κ: from its row or, failing that, from the settings."""
    count = xp.where(
        xp.isnan(trials["n_categories"]), settings["categories"][0], trials["n_categories"]
    )
    stated = settings["concentration"]
    default = stated[0] if stated else xp.where(count == 3, DEFAULT_KAPPA[3], DEFAULT_KAPPA[2])
    return count, xp.where(xp.isnan(trials["kappa"]), default, trials["kappa"])


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    category_key, cue_key, length_key = jax.random.split(key, 3)
    kinds = [
        (count, kappa or DEFAULT_KAPPA[count])
        for count, kappa in itertools.product(
            settings["categories"], settings["concentration"] or [0]
        )
    ]
    count, kappa = jnp.resize(jnp.array(kinds, float), (settings["trials"], 2)).T[:, None]
    category = jnp.floor(count * jax.random.uniform(category_key, count.shape))
    scores = jax.random.normal(cue_key, (*count.shape, max(settings["cues"])))
    kind = np.arange(settings["trials"])[:, None] % len(kinds)
    spread = _von_mises(scores, [kappa for _, kappa in kinds], kind)
    turns = spread / (2 * math.pi) + (category / count)[..., None]
    first = 0.0 if settings["first_mean"] is None else settings["first_mean"]
    angles = (first + turns * HALF_TURN[settings["angles"]]) % HALF_TURN[settings["angles"]]
    return {
        "orientation": parts.cut_short(length_key, angles, settings),
        "n_categories": count,
        "kappa": kappa,
        "rotation": jnp.zeros_like(count),
        "true_category": category,
    }


def _von_mises(scores: Array, kappas: list[float], kind: np.ndarray) -> Array:
    """Normal scores mapped through a table of quantiles, which is far quicker than rejection."""
    grid, phase = np.linspace(0, _REACH, _KNOTS), np.linspace(0, math.pi, 2**14)
    density = np.exp(np.outer(kappas, np.cos(phase) - 1))
    mass = integrate.cumulative_trapezoid(density, initial=0)
    table = jnp.array([np.interp(special.erf(grid / 2**0.5) * x[-1], x, phase) for x in mass])
    place = jnp.minimum(jnp.abs(scores) / grid[1], _KNOTS - 2)
    low, high = (table[kind, place.astype(int) + step] for step in (0, 1))
    return jnp.sign(scores) * (low + (high - low) * (place - jnp.floor(place)))


def _angles(rows: Rows, settings: Settings) -> str:
    largest = np.fmax.reduce(np.abs(rows.get("orientation", 0.0)), axis=None)
    if _MOST_RADIANS < largest < _FEWEST_DEGREES:
        raise InputError(
            f"The orientations reach {largest:.3g}, which is much for radians and little for "
            "degrees. Pass --set angles=degrees or --set angles=radians."
        )
    return "degrees" if largest > _MOST_RADIANS else "radians"


def _categories(rows: Rows, settings: Settings) -> list[float]:
    given = _distinct(rows.get("n_categories", np.nan))
    if {*given} - {2, 3}:
        raise InputError("n_categories must be 2 or 3 on every trial.")
    return given or [3 if np.any(rows.get("response", 0) == 2) else 2]


def _mean_kappa(rows: Rows, settings: Settings) -> float:
    return float(conditions(rows, settings, np)[1].mean())


def _distinct(values: Any) -> list[float]:
    return np.unique(np.extract(~np.isnan(values), values)).tolist()


_OF_TASK_AND_MODEL = (
    Setting(
        "angles",
        "The unit of orientations",
        Choice(tuple(HALF_TURN)),
        FromData("degrees if any passes 30, and otherwise radians", _angles),
    ),
    Setting(
        "categories",
        "K. A task takes several in turn, and data then need `n_categories`",
        Several(Count(2, 3)),
        FromData("as in `n_categories` or the responses, and otherwise 2", _categories),
    ),
    Setting(
        "concentration",
        "κ, by default 0.5 for two categories and 0.7 for three. A task takes several in turn, "
        "and data then need `kappa`",
        OrNone(Several(Number(0.0, 1000.0))),
        None,
    ),
    Setting(
        "first_mean",
        "The mean orientation of category 0, by default 0. The others follow evenly round the "
        "half turn",
        OrNone(Number()),
        None,
    ),
)
SETTINGS = (
    parts.zeros_setting("orientation"),
    *_OF_TASK_AND_MODEL,
    Setting(
        "kappa_scale",
        "The scale of the priors of computational and response noise",
        POSITIVE,
        FromData("the mean κ", _mean_kappa),
    ),
)
INPUTS = (
    Column("orientation", "Each cue's orientation, in degrees or radians", is_vector=True),
    Column(
        "n_categories",
        "K, if it varies",
        default=math.nan,
        allowed=Number(2, 3, closed=True),
        lookalikes=r"k|(n|num|number)?[ _.]?(categories|cats|alternatives|options)",
    ),
    Column(
        "kappa",
        "κ, if it varies",
        default=math.nan,
        allowed=POSITIVE,
        lookalikes="concentration|coherence",
    ),
    Column(
        "rotation",
        "How far this trial's categories are turned, if at all",
        default=0.0,
        lookalikes=r"(rotat|reference|first_mean).*",
    ),
)
TASK = Task("orientations", (*parts.TASK_SETTINGS, *_OF_TASK_AND_MODEL), _generate, lambda _: False)
