"""The look that all figures share."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, BLUE, PALE, ORANGE, GREY = "#1f2933", "#1f5fa8", "#b5cdea", "#d1600a", "#8a949e"
WIDTH = 10.0  # Inches.
MOST_MARKS = 1000
"""Beyond this many participants, figures draw an even sample."""

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # Saves measuring every label.
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "noisecog",
    "text.color": INK,
    "text.parse_math": False,  # An ID may contain dollar signs.
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the report's style, without changing the user's own."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(
    count: int, columns: int, height: float, headroom: float = 0.0, left: float = 0.065
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height` inches high with its labels, under `headroom`."""
    rows = math.ceil(count / columns)
    total = rows * height + headroom
    figure = Figure((WIDTH, total))
    above, below = 0.35, 0.5  # Fixed margins: automatic layout would double the time.
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left,
        right=0.99,
        top=1 - (above + headroom) / total,
        bottom=below / total,
        wspace=0.08 * columns,
        hspace=(above + below) / (height - above - below),
    )
    axes = [figure.add_subplot(grid[index]) for index in range(count)]
    for panel in axes:
        panel.locator_params(nbins=4)
    return figure, axes


def printable(label: object) -> str:
    """A user's text without the characters that an SVG cannot hold."""
    return "".join(filter(str.isprintable, str(label)))


def shorten(label: object) -> str:
    """A user's text, fit for an axis."""
    text = printable(label)
    return text if len(text) <= 36 else text[:35] + "…"


def margin_for(labels: Iterable[object]) -> float:
    """The `left` that leaves room for these labels."""
    return (0.5 + 0.075 * max(len(shorten(label)) for label in labels)) / WIDTH


def thin(count: int) -> slice:
    """An even sample of at most `MOST_MARKS` of `count` things."""
    return slice(None, None, max(1, math.ceil(count / MOST_MARKS)))
