"""A check of risky choices that needs no model to be fitted."""

from collections.abc import Mapping

import jax
import numpy as np
import pandas as pd
from jax import Array

from noisecog.core.errors import unknown
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.models import get_model
from noisecog.models.noise_sources import gambles
from noisecog.models.noise_sources.gambles import Gamble
from noisecog.models.noise_sources.risky_choice import FORMS
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose


def dominance(
    data: Data,
    model: str = "risky-choice",
    *,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
) -> pd.DataFrame:
    """How often each participant takes a dominated gamble, and how often they change their mind.

    `violation_rate` is the share of the `n_dominance` choices with a dominant gamble that went to
    the other. `reversal_rate` is the share of differing answers among `n_repeats` pairs of
    showings of the same two gambles, on either side, where neither dominates.
    `dominance_reversal_rate` and `n_dominance_repeats` are the same where one does.

    Args:
        model: Whose columns the data have: "risky-choice" or "gain-loss-choice".

    The other arguments are those of `fit`.
    """
    if model not in FORMS:
        raise unknown("model of risky choice", model, FORMS)
    form, choices = FORMS[model], choose(get_model(model), {})
    found = dataset.read([choices], data, Reading.of(columns, missing))
    rows = {column.name: found.table.numbers(column.name) for column in (*form.inputs, form.choice)}
    setup = found.resolve(choices)
    found.screened(setup)  # Refuses a file whose codes are reversed throughout.
    a, b, is_known = form.offer(rows, setup.settings)
    pairs = jax.tree.map(lambda x: x.astype(float_type()), (a, b))
    size = lanes((a.outcomes.shape[1] + b.outcomes.shape[1]) ** 2)
    dominant = map_chunks(_dominant, (), pairs, size=size, label="Finding dominance")

    first, second = _number(a, b)
    trials = pd.DataFrame(
        {
            "person": found.layout.owners,
            "is_test": dominant != 0,
            "low": np.minimum(first, second),
            "high": np.maximum(first, second),
            "took_high": (rows["choice"] == 1) == (second > first),
            "violates": (rows["choice"] == 1) != (dominant > 0),
        }
    )[is_known & ~np.isnan(rows["choice"])]
    tests = trials[trials["is_test"]].groupby("person")["violates"]
    table = pd.DataFrame(
        {
            "n_trials": trials.groupby("person").size(),
            "n_dominance": tests.size(),
            "violation_rate": tests.mean(),
            **_reversals(trials[~trials["is_test"]], ""),
            **_reversals(trials[trials["is_test"]], "dominance_"),
        },
        index=range(len(found.layout.participants)),
    )
    counts = table.filter(regex="^n_").fillna(0).astype(int)
    return pd.concat([found.layout.labels(table.index.to_numpy()), table.assign(**counts)], axis=1)


@compiled
def _dominant(shared: object, pairs: tuple[Gamble, Gamble]) -> Array:
    return gambles.dominance(gambles.contrast(*pairs))


def _number(a: Gamble, b: Gamble) -> np.ndarray:
    """The same number for the same gamble, however its outcomes are ordered."""
    frames = []
    for outcomes, chances in (a, b):
        parts = np.where((outcomes != 0) & (chances > 0), outcomes + 1j * chances.round(6), np.nan)
        frames.append(pd.DataFrame(np.nan_to_num(np.sort(parts)).view(float)))
    both = pd.concat(frames).fillna(0.0)
    return both.groupby(list(both)).ngroup().to_numpy().reshape(2, -1)


def _reversals(trials: pd.DataFrame, kind: str) -> dict[str, pd.Series]:
    answers = trials.groupby(["person", "low", "high"])["took_high"]
    count, high = answers.size(), answers.sum()
    repeats, differing = (
        x.groupby("person").sum() for x in (count * (count - 1) // 2, high * (count - high))
    )
    return {f"n_{kind}repeats": repeats, f"{kind}reversal_rate": differing / repeats}
