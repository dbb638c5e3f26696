"""Figures of what learners do: learning rates, phenotypes, and beliefs over trials."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report.drawing import BLUE, GREY, ORANGE, PALE, panels, shorten, thin
from noisecog.workflows.phenotyping.behaviour import BLIND

COLOURS = {"neither": GREY, BLIND[0]: BLUE, BLIND[1]: ORANGE}
_MOST_LEVELS = 8


def checks(table: pd.DataFrame) -> Figure:
    """People as dots, over the range of their replicas."""
    groups = table.groupby("check", sort=False)
    figure, axes = panels(len(groups), columns=3, height=2.9, headroom=0.3)
    # Learning rates have the most levels and the longest labels.
    widths = {"learning rate": 5, "residual kurtosis": 1.2}
    grid = figure.add_gridspec(
        1,
        len(groups),
        width_ratios=[widths.get(str(x), 2.6) for x, _ in groups],
        left=0.05,
        right=0.99,
        bottom=0.2,
        top=0.8,
        wspace=0.2,
    )
    for index, (panel, (name, rows)) in enumerate(zip(axes, groups, strict=True)):
        rows, places = rows[:_MOST_LEVELS], np.arange(min(len(rows), _MOST_LEVELS))
        panel.set_subplotspec(grid[index])
        panel.bar(places, rows["high"] - rows["low"], 0.5, rows["low"], color=PALE)
        panel.hlines(rows["model"], places - 0.25, places + 0.25, color=BLUE, label="model")
        panel.plot(places, rows["people"], "o", color=ORANGE, markersize=5, label="people")
        labels = ["\n".join(map(shorten, level.split(", "))) for level in rows["level"]]
        panel.set_xticks(places, labels, fontsize=8 if len(rows) < 6 else 6)
        panel.set_title(str(name).removeprefix("residual ").capitalize())
        panel.use_sticky_edges = False
        panel.margins(0.12)
    figure.legend(*axes[0].get_legend_handles_labels(), ncols=2, loc="upper center")
    return figure


def phenotypes(table: pd.DataFrame) -> Figure:
    """Each person's two effects on the learning rate."""
    figure, (panel,) = panels(1, columns=2, height=3.8, left=0.08)
    for name, rows in table[thin(len(table))].groupby("phenotype"):
        effects = rows["volatility_effect"], rows["stochasticity_effect"]
        panel.plot(*effects, ".", color=COLOURS[name], markersize=4, label=name)
    panel.axhline(0, color=GREY, linewidth=0.8)
    panel.axvline(0, color=GREY, linewidth=0.8)
    panel.set(
        title="Change in learning rate, high less low", xlabel="volatility", ylabel="stochasticity"
    )
    panel.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), markerscale=2)
    return figure


def dynamics(signals: dict[str, np.ndarray], truth: np.ndarray) -> Figure:
    """Means of signals shaped (runs, conditions, trials). `truth` has each condition's (v, s)."""
    figure, axes = panels(len(signals), columns=3, height=2.4, headroom=0.35)
    for panel, (title, signal) in zip(axes, signals.items(), strict=True):
        for (v, s), line in zip(truth, signal.mean(0), strict=True):
            is_volatile, is_noisy = (v, s) > truth.mean(0)
            style: dict[str, Any] = {
                "color": ORANGE if is_volatile else BLUE,
                "linestyle": "--" if is_noisy else "-",
            }
            panel.plot(
                np.arange(2, len(line) + 1), line[1:], label=f"v = {v:g}, s = {s:g}", **style
            )
        panel.set(
            title=title.replace("_", " "), xlabel="trial", ylim=(0, 1.1 * panel.get_ylim()[1])
        )
    figure.legend(*axes[0].get_legend_handles_labels(), ncols=4, loc="upper center")
    return figure
