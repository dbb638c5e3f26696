"""The figure of a group's effects."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report.drawing import BLUE, GREY, ORANGE, margin_for, panels, shorten

_MOST_TERMS = 12


def effects(group: pd.DataFrame) -> Figure:
    """A panel for each term: its effect on every parameter, with the 90% interval."""
    terms = list(group["term"].unique())
    terms = ([term for term in terms if term != "Intercept"] or terms)[:_MOST_TERMS]
    names, columns = group["parameter"].unique(), min(len(terms), 3)
    figure, axes = panels(len(terms), columns, 1.1 + 0.28 * len(names), left=margin_for(names))
    places = -np.arange(len(names))
    for index, (panel, term) in enumerate(zip(axes, terms, strict=True)):
        rows = group[group["term"] == term]
        colours = np.where((rows["low"] > 0) | (rows["high"] < 0), BLUE, GREY)
        colours = np.where(rows["status"] == "ok", colours, ORANGE)
        panel.axvline(0, color=GREY, linewidth=0.8)
        panel.hlines(places, rows["low"], rows["high"], colors=list(colours), linewidth=2)
        panel.scatter(rows["estimate"], places, c=colours, s=28, zorder=3)
        panel.set(title=shorten(term), xlabel="effect, unconstrained scale")
        panel.set_ylim(places[-1] - 0.6, 0.6)
        panel.set_yticks(places, [shorten(name) * (index % columns == 0) for name in names])
    return figure
