"""Observed against predicted responses, for models whose trials need not come in any order."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from noisecog.core.declarations import Curve
from noisecog.data import options
from noisecog.inference.summary import INTERVAL
from noisecog.report.drawing import BLUE, GREY, panels, shorten, thin

Codings = Mapping[str, options.Coding]
_MOST_POINTS, _MOST_LINES = 16, 8
_REACH = float(ndtri(INTERVAL[1]))


def observed(trials: pd.DataFrame, name: str, codings: Codings) -> pd.Series:
    """A column as numbers to average: for a choice, whether it is option 1."""
    if name not in codings:
        return trials[name].astype(float)
    places = options.places(trials[name], tuple(codings[name]))
    return pd.Series(np.where(np.isnan(places), np.nan, places == 1), trials.index)


def frequencies(chosen: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    """How often option 1 was chosen, and was expected to be, in each tenth of the probabilities.

    `z` is the gap in binomial standard errors.
    """
    table = _means((predicted * 10).clip(upper=9) // 1, chosen, predicted)
    variance = (table["predicted"] * (1 - table["predicted"])).clip(lower=1 / table["count"])
    gap = table["observed"] - table["predicted"]
    return table.assign(gap=gap, z=gap / np.sqrt(variance / table["count"]))


def calibration(
    chosen: pd.Series, predicted: pd.Series, participant: pd.Series, code: str
) -> Figure:
    """For trials with like predictions, and for each participant."""
    figure, (left, right) = panels(2, columns=2, height=3.4)
    table = frequencies(chosen, predicted)
    _points(left, table["predicted"], table, BLUE)
    people = _means(participant, chosen, predicted)
    people = people[thin(len(people))]
    right.plot(people["predicted"], people["observed"], ".", color=BLUE, alpha=0.6)
    for panel, title in ((left, "Trials with like predictions"), (right, "Each participant")):
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=0)
        label = f"share of “{shorten(code)}”"
        panel.set(title=title, xlabel=f"predicted {label}", ylabel=f"observed {label}")
    return figure


def curves(
    trials: pd.DataFrame, declared: tuple[Curve, ...], response: str, codings: Codings
) -> Figure:
    """Dots for what was observed and lines for what was predicted, over everyone's trials."""
    figure, axes = panels(len(declared), columns=2, height=3.4)
    for panel, curve in zip(axes, declared, strict=True):
        name = curve.observed or response
        values, x = observed(trials, name, codings), observed(trials, curve.x, codings)
        lines = _bins(trials[curve.by], _MOST_LINES) if curve.by else pd.Series(0, trials.index)
        groups = x.dropna().groupby(lines)
        colours = colormaps["viridis"](np.linspace(0, 0.85, len(groups))) if curve.by else [BLUE]
        for colour, (level, own) in zip(colours, groups, strict=False):
            bins = _bins(own, _MOST_POINTS)
            table = _means(bins, values[own.index], trials[curve.predicted][own.index])
            label = f"{level:.3g}" if isinstance(level, float) else shorten(level)
            panel.plot(table.index, table["predicted"], color=colour, linewidth=1.2, label=label)
            _points(panel, table.index, table, colour)
        if curve.is_log and (x > 0).any():
            panel.set_xscale("log")
        if curve.by and len(groups):
            panel.legend(title=curve.by)
        label = f"share of “{shorten(codings[name][1])}”" if name in codings else f"mean {name}"
        panel.set(title=curve.title, xlabel=curve.x, ylabel=label)
    return figure


def _bins(values: pd.Series, most: int) -> pd.Series:
    """Each value or, if there are too many, the mean of its quantile."""
    if values.nunique() <= most:
        return values
    if values.dtype.kind not in "iuf":
        return values.where(values.isin(values.value_counts().index[:most]))
    return values.groupby(pd.qcut(values, most, labels=False, duplicates="drop")).transform("mean")


def _means(groups: pd.Series, values: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    both = pd.DataFrame({"observed": values, "predicted": predicted}).dropna().groupby(groups)
    return both.mean().assign(error=both["observed"].sem(), count=both.size())


def _points(panel: Axes, x: object, table: pd.DataFrame, colour: object) -> None:
    reach = _REACH * table["error"].fillna(0)
    panel.errorbar(np.asarray(x), table["observed"], reach, fmt=".", color=colour, linewidth=0.8)
