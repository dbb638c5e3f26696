"""Series and the structure of their noise, for people beside two models."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from noisecog.report.drawing import BLUE, GREY, INK, ORANGE, PALE, panels, printable
from noisecog.workflows.diagnosis import MC3, NOISE, PEOPLE

_COLOURS = {PEOPLE: BLUE, NOISE: GREY, MC3: ORANGE}
_CURVES = {
    "qq_deviation": ("QQ deviation of the changes", "normal quantile", "in SDs"),
    "spectrum": ("Spectrum", "frequency, cycles per trial", "log₁₀ of power over variance"),
    "change_autocorrelation": ("Autocorrelation of the changes", "lag", ""),
    "size_autocorrelation": ("Volatility clustering: that of their sizes", "lag", ""),
}


def series(examples: pd.DataFrame) -> Figure:
    """Each example beside its changes."""
    groups = examples.groupby("source", sort=False)["response"]
    figure, axes = panels(2 * len(groups), columns=2, height=1.75)
    for left, right, (source, values) in zip(axes[::2], axes[1::2], groups, strict=True):
        style: dict[str, Any] = {"color": _COLOURS.get(source, BLUE), "linewidth": 0.6}
        left.plot(values.to_numpy(), **style)
        right.plot(values.diff().to_numpy(), **style)
        left.set_title(printable(source)[:40])
    axes[1].set_title("Changes")
    for panel in axes[-2:]:
        panel.set_xlabel("trial")
    return figure


def signatures(curves: pd.DataFrame) -> Figure:
    """Median curves, with a band for the middle half of people."""
    figure, axes = panels(len(_CURVES), columns=2, height=3.0, headroom=0.3)
    for panel, (name, (title, x_label, y_label)) in zip(axes, _CURVES.items(), strict=True):
        panel.axhline(0, color=INK, linewidth=0.4)
        for source, colour in _COLOURS.items():
            rows = curves[(curves["curve"] == name) & (curves["source"] == source)]
            x = ndtri(rows["x"]) if name == "qq_deviation" else rows["x"]
            if source == PEOPLE:
                panel.fill_between(x, rows["low"], rows["high"], color=PALE, linewidth=0)
            panel.plot(x, rows["median"], color=colour, linewidth=1.4, label=source)
        if name != "qq_deviation" and (curves["curve"] == name).any():
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
        panel.set(title=title, xlabel=x_label, ylabel=y_label)
    figure.legend(*axes[0].get_legend_handles_labels(), ncols=3, loc="upper center")
    return figure
