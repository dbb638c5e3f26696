"""The shares of variability: the cohort's, and each participant's."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.declarations import Shares
from noisecog.report.drawing import INK, panels, thin
from noisecog.report.fit_figures import intervals

_MOST_CONDITIONS = 8


def shares(participants: pd.DataFrame, cohort: pd.DataFrame, declared: Shares) -> Figure:
    """A panel for each source, with people in the same order in all."""
    names = list(cohort.groupby("source", sort=False)["share"].mean().index)
    largest = participants[names].mean().idxmax()
    ordered = participants.dropna(subset=names).sort_values(largest)
    ordered = ordered.assign(rank=np.arange(len(ordered)) + 1)[thin(len(ordered))]
    figure, axes = panels(len(names), columns=min(len(names), 3), height=3.2)
    for panel, name in zip(axes, names, strict=True):
        intervals(panel, ordered["rank"], ordered, name)
        for row in cohort[cohort["source"] == name][:_MOST_CONDITIONS].itertuples():
            panel.axhspan(row.low, row.high, color=INK, alpha=0.08, linewidth=0)
            panel.axhline(row.share, color=INK, linewidth=0.8)
        title = declared.sources[name]
        panel.set(title=title[:1].upper() + title[1:], xlabel="participants", ylim=(-0.02, 1.02))
        panel.set_yticks(np.linspace(0, 1, 5), [f"{x}%" for x in range(0, 101, 25)])
        panel.locator_params("x", integer=True)
    return figure
