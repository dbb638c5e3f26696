"""A model's belief grid over the trials of a few participants."""

import base64
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.declarations import Grid
from noisecog.core.model import Model
from noisecog.core.settings import TracedSettings
from noisecog.core.units import Units
from noisecog.data.layout import lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.report.drawing import GREY, panels, shorten
from noisecog.report.page import number
from noisecog.workflows.results import FitResult

_MOST_WEIGHTS = 60_000  # For one participant, which keeps the page light.


class View(NamedTuple):
    """One participant's grid: each axis's values, and weights shaped (trials, first, second)."""

    participant: str
    axes: list[np.ndarray]
    weights: np.ndarray
    trials: pd.DataFrame


def compute(result: FitResult, model: Model, fitted: pd.DataFrame) -> list[View]:
    """For the people with the middle fit, the best and the worst."""
    assert model.grid is not None
    ranked, units = fitted.sort_values("misfit"), Units(**result.run["units"])
    people = ranked.take(list(dict.fromkeys([len(ranked) // 2, 0, len(ranked) - 1])))
    names = [column.name for column in model.inputs]
    rows = result.trials[result.trials["participant"].isin(people["participant"])]
    table = read_table(
        rows[["participant", "block", "trial", *names]],
        ["participant", "block", "trial", *names],
        [],
        Reading(missing=("none",)),
    )
    layout = lay_out(table, names, one_shape=True)
    (cohort,) = layout.cohorts

    def standard(values: Any) -> dict[str, Any]:
        return {name: units.standardize(x, model.unit_of[name]) for name, x in values.items()}

    views, settings = [], TracedSettings(standard(result.settings))
    for person in people.to_dict("records"):
        place = layout.participants.get_loc(person["participant"])
        params = standard({p.name: person[p.name] for p in model.parameters})
        trials = standard({name: cohort.trials[name][place] for name in names})
        *axes, weights = map(np.asarray, _program(model.grid)(params, trials, settings))
        kept = cohort.source_rows[place] >= 0
        shown = slice(_MOST_WEIGHTS // weights[0, 0].size)
        axes = [
            units.restore(x, model.unit_of[name])
            for x, name in zip(axes, model.grid.axes, strict=True)
        ]
        labels = table.frame.take(cohort.source_rows[place][kept][shown])
        views.append(View(str(person["participant"]), axes, weights[kept][shown], labels))
    return views


def draw(view: View, model: Model) -> Figure:
    """The weight on each value of each axis, trial by trial."""
    assert model.grid is not None
    figure, axes = panels(2, columns=1, height=1.9)
    blocks = view.trials["block"].to_numpy()
    starts = np.flatnonzero(np.append(True, blocks[1:] != blocks[:-1]))
    labelled = starts[:: 1 + len(starts) // 12]
    for axis, (panel, name) in enumerate(zip(axes, model.grid.axes, strict=True)):
        shares, values = view.weights.sum(2 - axis).T, view.axes[axis]
        panel.imshow(
            np.sqrt(shares),
            "Blues",
            vmin=0,
            vmax=1,
            aspect="auto",
            origin="lower",
            interpolation="none",
        )
        panel.vlines(starts[1:] - 0.5, -0.5, len(values) - 0.5, color=GREY, linewidth=0.8)
        ticks = [0, len(values) // 2, len(values) - 1]
        panel.set_yticks(ticks, [number(float(values[x])) for x in ticks])
        panel.set_xticks(
            labelled - 0.5, [f"block {shorten(x)[:12]}" for x in blocks[labelled]], ha="left"
        )
        panel.set_title(f"Participant {shorten(view.participant)}: weight on each {name}")
    return figure


def as_data(views: list[View]) -> list[dict[str, Any]]:
    """For the page's script: the square roots of the weights, in a byte each."""
    return [
        {
            "participant": view.participant,
            "axes": [[number(float(x)) for x in values] for values in view.axes],
            "trials": [f"Block {x.block}, trial {x.trial}" for x in view.trials.itertuples()],
            "roots": base64.b64encode(
                (255 * np.sqrt(np.nan_to_num(view.weights))).round().astype(np.uint8).tobytes()
            ).decode(),
        }
        for view in views
    ]


@cache
def _program(grid: Grid) -> Any:
    return jax.jit(grid.compute)
