"""The figures of a fit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from noisecog.core.declarations import Panel
from noisecog.report.drawing import BLUE, GREY, INK, ORANGE, PALE, panels, thin


def estimates(participants: pd.DataFrame, names: list[str]) -> Figure:
    """Each parameter's estimates in rising order, with their intervals."""
    figure, axes = panels(len(names), columns=3 if len(names) > 4 else 2, height=2.6)
    for panel, name in zip(axes, names, strict=True):
        ordered = participants.sort_values(name).assign(rank=range(1, len(participants) + 1))
        shown = ordered[thin(len(ordered))]
        intervals(panel, shown["rank"], shown, name)
        panel.set(title=name, xlabel="participants, in order of estimate")
        panel.locator_params("x", integer=True)
    return figure


def recovery(participants: pd.DataFrame, truth: pd.DataFrame, columns: int = 3) -> Figure:
    """Estimates against the values that generated the data."""
    figure, axes = panels(truth.shape[1], columns, height=2.9)
    sample = thin(len(truth))
    for panel, name in zip(axes, truth, strict=True):
        intervals(panel, truth[name][sample], participants[sample], name)
        panel.plot(*[[truth[name].min(), truth[name].max()]] * 2, color=GREY, linewidth=0.8)
        panel.set(title=name, xlabel="true value")
    axes[0].set_ylabel("estimate")
    return figure


def series(people: list[tuple[str, pd.DataFrame]], on_circle: bool) -> Figure:
    """Outcomes, responses and predictions over trials, a row for each titled participant."""
    figure, axes = panels(len(people), columns=1, height=2.0)
    for panel, (title, trials) in zip(axes, people, strict=True):
        place = _block_places(panel, trials["block"])
        panel.plot(place, trials["outcome"], "+", color=GREY, markersize=3.5, label="outcome")
        panel.plot(place, trials["response"], ".", color=ORANGE, markersize=4, label="response")
        line = "_" if on_circle else "-"  # A line would cross the plot at every wrap.
        panel.plot(
            *_broken(place, trials["prediction"]),
            line,
            color=BLUE,
            linewidth=1.1,
            label="prediction",
        )
        panel.set_title(title)
    axes[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.95))
    return figure


def residuals(trials: pd.DataFrame, residual: pd.Series) -> Figure:
    """Responses against predictions, and the residuals' tails against a normal's."""
    figure, (left, right) = panels(2, columns=2, height=3.4)
    known = residual.dropna().index
    sample = trials.loc[np.random.default_rng(0).permutation(known)[:2500]]
    left.plot(sample["prediction"], sample["response"], ".", color=BLUE, alpha=0.25, markersize=3)
    left.plot(*[sample["prediction"].agg(["min", "max"])] * 2, color=GREY, linewidth=0.8)
    left.set(title="Responses against predictions", xlabel="prediction", ylabel="response")

    size = np.sqrt((residual**2).groupby(trials["participant"]).transform("mean"))
    standard = (residual / size).dropna().sort_values().to_numpy()
    normal = ndtri((np.arange(len(standard)) + 0.5) / len(standard))
    evenly = np.unique(np.searchsorted(normal, np.linspace(-4, 4, 81)))
    evenly = evenly[evenly < len(normal)]
    right.plot(normal[evenly], normal[evenly], color=GREY, linewidth=0.8)
    right.plot(normal[evenly], standard[evenly], ".", color=BLUE)
    right.set(
        title="Tails of the residuals", xlabel="normal quantile", ylabel="residual, in own SDs"
    )
    return figure


def signals(trials: pd.DataFrame, declared: tuple[Panel, ...]) -> Figure:
    """The cohort's median signals, trial by trial."""
    figure, axes = panels(len(declared), columns=1, height=2.3)
    step = trials.groupby(["participant", "block"])["trial"].rank().rename("step")
    for panel, wanted in zip(axes, declared, strict=True):
        medians = (
            trials.groupby(["block", step])[list(wanted.signals)].median().reset_index()[:2000]
        )
        place = _block_places(panel, medians["block"])
        panel.set_prop_cycle(color=[BLUE, ORANGE, INK, GREY])
        for name in wanted.signals:
            panel.plot(*_broken(place, medians[name]), linewidth=1.3, label=name)
        panel.set_title(wanted.title)
        panel.legend(ncols=len(wanted.signals), loc="lower right", bbox_to_anchor=(1, 0.95))
    return figure


def intervals(panel: Axes, place: pd.Series, participants: pd.DataFrame, name: str) -> None:
    """A dot for each participant's estimate, on any interval."""
    if f"{name}_low" in participants:
        # One broken line draws far faster than a collection of segments.
        ends = participants[[f"{name}_low", f"{name}_high"]].assign(gap=np.nan).to_numpy().ravel()
        panel.plot(
            np.repeat(place, 3), ends, color=PALE, linewidth=np.clip(60 / len(place), 0.3, 2)
        )
    size = np.clip(40 / np.sqrt(len(place)), 2, 7)
    for is_ok, colour in ((True, BLUE), (False, ORANGE)):
        chosen = (participants["status"] == "ok") == is_ok
        panel.plot(place[chosen], participants[name][chosen], ".", color=colour, markersize=size)


def _block_places(panel: Axes, blocks: pd.Series) -> np.ndarray:
    """Positions along the x axis, with room and a label for each block."""
    starts = (blocks != blocks.shift()).to_numpy()
    place = np.arange(len(blocks)) + 3 * np.cumsum(starts)
    labelled = slice(None, None, 1 + starts.sum() // 12)
    labels = [f"block {str(block)[:12]}" for block in blocks[starts]]
    panel.set_xticks(place[starts][labelled], labels[labelled], ha="left")
    panel.margins(x=0.01)
    return place


def _broken(place: np.ndarray, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A line's points, with a break between blocks."""
    jumps = np.flatnonzero(np.diff(place) > 1) + 1
    return np.insert(place * 1.0, jumps, np.nan), np.insert(values.to_numpy(), jumps, np.nan)
