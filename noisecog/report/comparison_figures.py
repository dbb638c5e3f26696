"""The figures of a comparison of models."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report.drawing import BLUE, GREY, INK, PALE, margin_for, panels, shorten, thin


def frequencies(models: pd.DataFrame, evidence: pd.DataFrame) -> Figure:
    """Each model's frequency, and each person's evidence for it against the leading model."""
    figure, axes = panels(
        2, columns=2, height=1.3 + 0.35 * len(models), left=margin_for(models["model"])
    )
    names, places = list(models["model"]), -np.arange(len(models))
    axes[0].barh(places, models["frequency"], 0.6, color=PALE)
    axes[0].hlines(places, models["frequency_low"], models["frequency_high"], color=BLUE)
    axes[0].set(title="Share of the population", xlim=(0, 1), xlabel="frequency")
    axes[0].set_yticks(places, map(shorten, names))

    wide = evidence.pivot(index="participant", columns="model", values="log_evidence")[names]
    gaps = wide.sub(wide[names[0]], axis=0)[thin(len(wide))]
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(gaps))
    for place, name in zip(places[1:], names[1:], strict=True):
        axes[1].plot(gaps[name], place + jitter, ".", color=BLUE, alpha=0.35, markersize=3)
    axes[1].axvline(0, color=GREY, linewidth=0.8)
    axes[1].set_xscale("asinh", linear_width=3)
    ticks = [
        x for x in (-1000, -100, -10, -3, 0, 3, 10, 100, 1000) if abs(x) <= gaps.abs().max().max()
    ]
    axes[1].set_xticks(ticks or [0], map(str, ticks or [0]))
    axes[1].minorticks_off()
    axes[1].set(title="Each participant", yticks=[], ylim=axes[0].get_ylim())
    axes[1].set_xlabel(f"log evidence, less that of {shorten(names[0])}")
    return figure


def confusion(table: pd.DataFrame) -> Figure:
    """The share of each model's agents that each model wins."""
    names = list(table["simulated"].unique())
    shares = table.pivot(index="simulated", columns="fitted", values="share").loc[names, names]
    figure, (panel,) = panels(1, columns=1, height=1.4 + 0.5 * len(names), left=margin_for(names))
    panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.55 else INK
        panel.text(column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color=colour)
    middles = np.arange(len(names)) + 0.5
    panel.set_xticks(middles, [shorten(x).replace(":", "\n") for x in names])
    panel.set_yticks(middles, map(shorten, names))
    panel.set(xlabel="model with the best evidence", ylabel="simulated", ylim=(len(names), 0))
    panel.spines[:].set_visible(False)
    return figure
