"""How well estimates recover the truth. Each measure comes with its Monte Carlo error.

The inputs hold one value per independent agent. A measure that is undefined is NaN.
"""

from typing import NamedTuple

import numpy as np

RANK_BINS = 20


class Measure(NamedTuple):
    """A statistic, and its standard error over repeats with other agents."""

    value: float = np.nan
    error: float = np.nan


class Ranking(NamedTuple):
    """Standardised mid-ranks, with each value's place among the distinct ones."""

    scores: np.ndarray
    places: np.ndarray
    spread: float


def mean(values: np.ndarray) -> Measure:
    """Of errors this is the bias, and of hits the coverage."""
    if len(values) < 2:
        return Measure(*values.astype(float))
    return Measure(values.mean(), values.std(ddof=1) / np.sqrt(len(values)))


def root_mean_square(errors: np.ndarray) -> Measure:
    """The RMSE."""
    square, error = mean(errors**2)
    return Measure(np.sqrt(square), error / (2 * np.sqrt(square)) if square else error)


def rank(values: np.ndarray) -> Ranking | None:
    """Sort once for any number of correlations. Values that do not vary have no ranking."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) < 2 or len(values) < 3:
        return None
    centred = ((counts.cumsum() - counts / 2) / len(values) - 0.5)[places]
    return Ranking(centred / centred.std(), places, centred.std())


def spearman(first: Ranking | None, second: Ranking | None) -> Measure:
    """The rank correlation. Its error comes from the influence function, so assumes no shape."""
    if first is None or second is None:
        return Measure()
    a, b = first.scores, second.scores
    correlation = np.clip((a * b).mean(), -1, 1)
    influence = a * b - correlation * (a**2 + b**2) / 2
    for own, other in ((first, b), (second, a)):
        # An agent also moves the ranks of everyone above it.
        pull = np.bincount(own.places, other - correlation * own.scores) / len(a) / own.spread
        influence -= (pull.cumsum() - pull / 2)[own.places]
    return Measure(correlation, mean(influence).error)


def rank_shares(ranks: np.ndarray) -> list[Measure]:
    """The histogram of calibration ranks, which lie from 0 to 1."""
    bins = np.minimum((ranks * RANK_BINS).astype(int), RANK_BINS - 1)
    return [mean(bins == index) for index in range(RANK_BINS)]


def calibration_gap(ranks: np.ndarray) -> Measure:
    """The Kolmogorov–Smirnov distance of the ranks from uniform."""
    if not len(ranks):
        return Measure()
    ordered, middles = np.sort(ranks), (np.arange(len(ranks)) + 0.5) / len(ranks)
    worst = np.abs(ordered - middles).argmax()
    gap = abs(ordered[worst] - middles[worst]) + 0.5 / len(ranks)
    return Measure(gap, mean(ranks <= ordered[worst]).error)
