"""From labelled items to the training set that best teaches a learner with limited retrieval.

Every way of idealizing is judged by cross-validation: a teacher who has seen four fifths of the
items prepares a training set, and the learner then classes the other fifth against its real labels.
"""

from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy import stats

from noisecog.core.errors import InputError
from noisecog.data.items import Items
from noisecog.data.roles import free_name
from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import key_for
from noisecog.inference.summary import INTERVAL
from noisecog.models.memory import teaching
from noisecog.models.memory.teaching import Learner
from noisecog.workflows.lessons import Lesson, Options, item_weights, teach

METHODS = ("relabel", "shrink", "gradient")
FOLDS = 5
MOST_ITEMS, MOST_FEATURES, MOST_CLASSES = 20_000, 1000, 50
SMOOTHING = 0.05**2  # Like the step size, in SDs within a class.
# Folds share most of their training items, which widens the error (Nadeau & Bengio 2003).
_OVERLAP = np.sqrt(1 + FOLDS / (FOLDS - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Idealization:
    """What `idealize` found.

    Attributes:
        items: The training set. A column that has changed is kept too, as `original_NAME`.
        gains: For the actual items and each method: the learner's `accuracy` on held-out items,
            its `gain` with a 90% interval, and its accuracy on the `worst_class`.
        method: The one that made `items`; `actual` if none was predicted to help.
        path: Where the training set was written.
    """

    items: pd.DataFrame
    gains: pd.DataFrame
    method: str
    features: list[str]
    notes: list[str]
    path: Path | None = None

    @property
    def gain(self) -> float:
        """The predicted rise in the share of right answers, after training on `items`."""
        return float(self.gains.set_index("method")["gain"][self.method])

    def __repr__(self) -> str:
        return f"<Idealization: {len(self.items):,} items by {self.method}, gain {self.gain:+.3f}>"


def idealize(items: Items, options: Options) -> Idealization:
    """Judge the methods on held-out items, and apply the chosen one to all."""
    features = items.frame[items.features].to_numpy(float)
    codes, names = pd.factorize(items.frame[items.label], sort=True)
    _check(items, codes, names, options)
    rng = np.random.default_rng(key_for(options.seed, "idealize"))
    classes, fold = np.eye(len(names))[codes], np.empty(len(codes), int)
    fold[np.lexsort((rng.random(len(codes)), codes))] = np.arange(len(codes)) % FOLDS
    methods = METHODS if options.method == "best" else (options.method,)

    size = min(options.size or len(codes), len(codes) - int(np.bincount(fold).max()))
    parts = [fold != x for x in range(FOLDS)]
    right = {name: np.empty(len(codes)) for name in ("actual", *methods)}
    for seen, lesson in zip(
        parts, teach(features, classes, parts, size, methods, options, rng), strict=True
    ):
        for name, own in right.items():
            probes = lesson.exam.probes[~seen], classes[~seen]
            shared = *lesson.sets[name], options.learner
            own[~seen] = map_chunks(_answer, shared, probes, size=128, label="Testing")
    gains = _gains(right, classes, item_weights(classes, options.weigh))

    best = gains.loc[gains["gain"].idxmax()] if options.method == "best" else gains.iloc[-1]
    everything, size = [np.ones(len(codes), bool)], options.size or len(codes)
    (lesson,) = teach(features, classes, everything, size, (best["method"],), options, rng)
    table, notes = _as_table(items, names, lesson, best["method"])
    if best["method"] == "actual":
        notes.append("No method is predicted to help, so the items are as they were.")
    elif best["gain_low"] <= 0:
        notes.append("These items do not show that it helps: the interval is not all above 0.")
    return Idealization(table, gains, best["method"], items.features, [*items.notes, *notes])


def _check(items: Items, codes: np.ndarray, names: pd.Index, options: Options) -> None:
    for count, most, what in (
        (len(codes), MOST_ITEMS, "items"),
        (len(items.features), MOST_FEATURES, "features"),
        (len(names), MOST_CLASSES, f"classes in {items.label}"),
    ):
        if count > most:
            raise InputError(f"{items.name}: {count:,} {what} pass the limit of {most:,}.")
    if len(names) < 2:
        raise InputError(f"{items.name}: the items with every feature need two or more classes.")
    if (counts := np.bincount(codes)).min() < FOLDS:
        raise InputError(
            f"{items.name}: {items.label} {str(names[counts.argmin()])!r} has too few items "
            f"({counts.min()}). Each class needs {FOLDS}, so that some can be held out."
        )
    if options.size is not None and not len(names) <= options.size <= len(codes):
        raise InputError(f"size must be from {len(names)}, one for each class, to {len(codes):,}.")


@compiled
def _answer(shared: tuple[Array, Array, Learner], chunk: tuple[Array, Array]) -> Array:
    (places, shown, learner), (probes, truth) = shared, chunk
    return (truth * jnp.exp(teaching.log_choices(places, shown, probes, learner))).sum(1)


def _gains(right: dict[str, np.ndarray], classes: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """The intervals hold for all the methods at once, and so for whichever is picked."""
    tail, counts = INTERVAL[0] / (len(right) - 1), classes.sum(0)
    reach, rows = _OVERLAP * stats.t.isf(tail, len(weights) - len(counts)), []
    for name, own in right.items():
        change = own - right["actual"]
        scatter = (change - classes @ (change @ classes / counts)) ** 2
        error = np.sqrt(weights**2 @ (scatter * (classes @ (counts / (counts - 1)))))
        gain, worst = weights @ change, (own @ classes / counts).min()
        rows.append((name, weights @ own, gain, gain - reach * error, gain + reach * error, worst))
    columns = ["method", "accuracy", "gain", "gain_low", "gain_high", "worst_class"]
    return pd.DataFrame(rows, columns=columns)


def _as_table(
    items: Items, names: pd.Index, lesson: Lesson, method: str
) -> tuple[pd.DataFrame, list[str]]:
    table, (places, shown) = items.frame.take(lesson.rows), lesson.sets[method]
    new, notes = {}, []
    if method == "relabel":
        new = {items.label: names[shown.argmax(1)]}
        changed = (shown != lesson.sets["actual"][1]).any(1).sum()
        notes.append(f"{changed:,} of {len(table):,} labels have changed.")
        if lost := ", ".join(map(str, names[shown.sum(0) == 0])):
            notes.append(f"No item is left in {lost}: it is nowhere the likeliest class.")
    elif method != "actual":
        known = items.frame[items.features].to_numpy(float)
        moved = lesson.centre + places * np.nan_to_num(lesson.scale, posinf=0.0)
        new = dict(zip(items.features, moved.clip(known.min(0), known.max(0)).T, strict=True))
        notes.append("The features have moved. To keep real items, use --method relabel.")
    kept = table[list(new)].rename(columns=lambda x: free_name(f"original_{x}", table.columns))
    table = table.copy()
    for name, values in new.items():
        table[name] = values
    return pd.concat([table, kept], axis=1).reset_index(drop=True), notes
