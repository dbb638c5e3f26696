"""The figures of a recovery study."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from noisecog.report.drawing import BLUE, GREY, INK, PALE, WIDTH, panels

_MOST_IN_LEGEND = 12


def sweep(summary: pd.DataFrame, along: str, others: list[str], enough: float) -> Figure:
    """Each parameter's rank correlation along one swept name, with a line per value of the rest."""
    names = summary["parameter"].unique()
    figure, axes = panels(len(names), columns=3, height=2.7, headroom=0.6 * bool(others))
    values = pd.Series(summary[along].unique())
    is_numeric = values.dtype.kind in "if"
    places = dict(zip(values, values if is_numeric else values.index, strict=True))
    settings = summary[others].astype(str).agg(", ".join, axis=1) if others else ""
    summary = summary.assign(line=settings, place=summary[along].map(places))
    lines = summary["line"].unique()
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(lines))) if others else [BLUE]
    for panel, name in zip(axes, names, strict=True):
        panel.axhline(enough, color=GREY, linewidth=0.8, linestyle="--")
        for line, colour in zip(lines, colours, strict=True):
            rows = summary[(summary["parameter"] == name) & (summary["line"] == line)]
            rows = rows.sort_values("place")
            panel.errorbar(
                rows["place"],
                rows["spearman"],
                2 * rows["spearman_error"],
                color=colour,
                marker="o",
                markersize=3.5,
                linewidth=1.2,
                label=line,
            )
        if is_numeric and values.min() > 0 and values.max() >= 8 * values.min():
            panel.set_xscale("log")
            panel.minorticks_off()
        ticks = values[:: 1 + len(values) // 9]
        panel.set_xticks(ticks.map(places), [str(value)[:14] for value in ticks])
        panel.set(title=name, xlabel=along, ylim=(min(0, summary["spearman"].min()), 1.03))
    axes[0].set_ylabel("rank correlation")
    if others and len(lines) <= _MOST_IN_LEGEND:
        handles = axes[0].get_legend_handles_labels()
        figure.legend(*handles, title=", ".join(others), ncols=6, loc="upper center")
    return figure


def ranks(histograms: pd.DataFrame, agents: int) -> Figure:
    """Each parameter's calibration ranks, over the band that holds 99% of honest bars."""
    groups = histograms.groupby("parameter", sort=False)
    figure, axes = panels(len(groups), columns=3, height=2.2)
    for panel, (name, bins) in zip(axes, groups, strict=True):
        even, spread = 1 / len(bins), 2.576 * np.sqrt((len(bins) - 1) / agents)
        panel.axhspan(max(1 - spread, 0), 1 + spread, color=PALE, linewidth=0)
        panel.stairs(bins["share"] / even, [*bins["low"], 1], color=BLUE, linewidth=1.4)
        panel.set(title=name, xlabel="rank of the truth", xlim=(0, 1))
        panel.set_ylim(0, max(1.5, 1.1 * bins["share"].max() / even, 1 + 1.2 * spread))
    axes[0].set_ylabel("agents, 1 = even")
    return figure


def trade_offs(pairs: pd.DataFrame, measure: str, row_label: str, column_label: str) -> Figure:
    """A matrix of correlations between parameters."""
    rows, columns = pairs["parameter"].unique(), pairs["other"].unique()
    matrix = pairs.pivot(index="parameter", columns="other", values=measure).loc[rows, columns]
    height = 1.0 + 0.36 * len(rows)
    figure = Figure((WIDTH, height))
    panel = figure.add_axes((0.23, 0.1 / height, 0.75, 1 - 0.9 / height))
    panel.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white")
    for (row, column), value in np.ndenumerate(matrix):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else INK
            text = f"{round(value, 2) + 0:.2f}"
            panel.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center")
    panel.set_xticks(np.arange(len(columns)) + 0.5, [x.replace("_", "\n", 1) for x in columns])
    panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
    panel.set(xlabel=column_label, ylabel=row_label, ylim=(len(rows), 0))
    panel.xaxis.set_label_position("top")
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    panel.spines[:].set_visible(False)
    return figure
