"""The training sets that a teacher makes of labelled items, by each method of idealizing."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.engine.keys import keys_for
from noisecog.models.memory import teaching
from noisecog.models.memory.class_model import class_probabilities
from noisecog.models.memory.teaching import Exam, Learner

_STEPS, _STEP_SIZE = 150, 0.06


class Options(NamedTuple):
    """As `noisecog.idealize` takes them."""

    method: str
    size: int | None
    learner: Learner
    shrink: float
    weigh: str
    seed: int


class Lesson(NamedTuple):
    """What a teacher makes of some of the items. Features are in standard units.

    Attributes:
        rows: The items in the training set.
        exam: All the items, with the class model's truth, and no weight on those held out.
    """

    centre: np.ndarray
    scale: np.ndarray
    rows: np.ndarray
    exam: Exam
    sets: dict[str, tuple[np.ndarray, np.ndarray]]


def item_weights(classes: np.ndarray, weigh: str) -> np.ndarray:
    """They sum to 1, and make either every item or every class count the same."""
    weights = classes @ (1 / classes.sum(0)) if weigh == "classes" else np.ones(len(classes))
    return weights / weights.sum()


def teach(
    features: np.ndarray,
    classes: np.ndarray,
    parts: list[np.ndarray],
    size: int,
    methods: tuple[str, ...],
    options: Options,
    rng: np.random.Generator,
) -> list[Lesson]:
    """A lesson from each part of the items. The gradients run side by side."""
    lessons = [_prepare(features, classes, seen, size, options, rng) for seen in parts]
    if "gradient" not in methods:
        return lessons
    starts = [np.stack([x.sets["shrink"][0], _mended(x, rng)]) for x in lessons]
    tasks = [(start, x.sets["actual"][1], x.exam) for start, x in zip(starts, lessons, strict=True)]
    stacked = jax.tree.map(lambda *x: np.stack(x).astype(float_type()), *tasks)
    keys = keys_for(options.seed, "teach", range(len(parts)))
    moved = map_chunks(_descend, options.learner, (keys, *stacked), size=1, label="Moving items")
    for lesson, places in zip(lessons, moved, strict=True):
        lesson.sets["gradient"] = places.astype(float), lesson.sets["actual"][1]
    return lessons


def _prepare(
    features: np.ndarray,
    classes: np.ndarray,
    seen: np.ndarray,
    size: int,
    options: Options,
    rng: np.random.Generator,
) -> Lesson:
    known, labels = features[seen], classes[seen]
    means = labels.T @ known / labels.sum(0)[:, None]
    # A feature that hardly varies within the classes must not drown the others' rounding.
    scale = np.maximum((known - labels @ means).std(0), 0.05 * known.std(0))
    centre, scale = known.mean(0), np.where(np.ptp(known, axis=0) > 0, scale, np.inf)
    standard, weights, truth = (features - centre) / scale, np.zeros(len(seen)), classes.copy()
    weights[seen] = item_weights(labels, options.weigh)
    truth[seen] = class_probabilities(standard[seen], labels, weights[seen], rng)

    # Classes keep their shares of a smaller set, and each has an item at least.
    shuffled = rng.permutation(np.flatnonzero(seen))
    turns = ((classes[shuffled].cumsum(0) - 1) / labels.sum(0) * classes[shuffled]).sum(1)
    rows = np.sort(shuffled[turns.argsort(kind="stable")[:size]])
    places, shown = standard[rows], classes[rows]
    middles = shown @ ((means - centre) / scale)
    sets = {
        "actual": (places, shown),
        "relabel": (places, np.eye(shown.shape[1])[truth[rows].argmax(1)]),
        "shrink": (middles + options.shrink * (places - middles), shown),
    }
    arrays: Any = standard, truth, weights
    return Lesson(centre, scale, rows, Exam(*arrays), sets)


def _mended(lesson: Lesson, rng: np.random.Generator) -> np.ndarray:
    """With each item that lies in another class's ground moved to one that lies in its own."""
    (places, shown), ideal = lesson.sets["actual"], lesson.sets["relabel"][1]
    mended = places.copy()
    for is_member, is_ground in zip(shown.T > 0, ideal.T > 0, strict=True):
        if is_ground.any():
            strays = is_member & ~is_ground
            mended[strays] = rng.choice(places[is_ground], strays.sum())
    return mended


@compiled
def _descend(learner: Learner, tasks: tuple[Array, Array, Array, Exam]) -> Array:
    def one(task: tuple[Array, Array, Array, Exam]) -> Array:
        probes, _, weights = task[-1]
        seen = jnp.where(weights[:, None] > 0, probes, jnp.nan)
        limits = jnp.nanmin(seen, 0), jnp.nanmax(seen, 0)
        return teaching.teach(*task, learner, limits, steps=_STEPS, step_size=_STEP_SIZE)

    return jax.lax.map(one, tasks)
