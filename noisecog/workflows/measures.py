"""Measures of two-choice data that need no model to be fitted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.core.values import POSITIVE, Choice, Count, OrNone, read_value
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.table import Table
from noisecog.statistics import ez_diffusion as ez
from noisecog.statistics import recency as recency_statistics
from noisecog.statistics.arrays import ratio
from noisecog.statistics.inconsistency import disagreement
from noisecog.workflows import grouped, outcomes
from noisecog.workflows.grouped import Grouped

_STIMULUS, _RT = Column("stimulus", ""), Column("rt", "")
_MOST_COUNTS = 2**27
_PER_SECOND = {"s": 1.0, "ms": 1000.0}
_USUAL_RT = (0.1, 30.0)  # Seconds, for a median.
_ENOUGH_FOR_OUTLIERS, _MIXED_UNITS = 30, 300


def recency(
    data: Data, by: Sequence[str], reading: Reading, *, span: Any, regions: Any, trial_step: Any
) -> pd.DataFrame:
    """See `noisecog.recency`."""
    regions = read_value("regions", Count(1, 64), regions)
    step = read_value("trial_step", POSITIVE, trial_step)
    needed = [_STIMULUS] * (regions > 1 or span is not None or "stimulus" in reading.columns)
    table, category = outcomes.read_category(data, needed, by, reading)
    groups, size = Grouped.of(table, by), 4 * regions**2
    place = np.zeros(len(category))
    if regions > 1 or span is not None:
        stimulus = table.numbers("stimulus")
        span = _usual_span(table, stimulus) if span is None else _read_range("span", span)
        read_value("The width of span", POSITIVE, span[1] - span[0])
        place = recency_statistics.region(stimulus, span, regions)
    if len(groups) * size * regions > _MOST_COUNTS:
        raise InputError(f"{regions} regions are too many for {len(groups):,} groups of trials.")

    last, this = _consecutive(table, by, step)
    response = table.numbers("response")[this]
    cells = recency_statistics.cell(place[this], place[last], category[last], response, regions)
    if (cells < 0).all():
        raise InputError(f"{table.name}: no two consecutive trials are complete and within `span`.")
    counts = np.bincount(
        (groups.owners[this] * size + cells)[cells >= 0], minlength=len(groups) * size
    )
    found = recency_statistics.score(counts.reshape(-1, regions, regions, 2, 2))
    columns = {"recency": found.score, "recency_se": found.error, "n_pairs": found.pairs}
    columns |= {f"distance_{apart}": x for apart, x in enumerate(found.curve.T)}
    has_pairs = counts.reshape(len(groups), -1).any(1)
    troubles = {
        "no consecutive trials within the span": ~has_pairs,
        "no pair of regions had both kinds of feedback": has_pairs & (found.pairs == 0),
        "the answers never differ within a pair of regions": found.error == 0,
    }
    return grouped.results(groups.labels, columns, troubles)


def inconsistency(data: Data, by: Sequence[str], reading: Reading) -> pd.DataFrame:
    """See `noisecog.inconsistency`."""
    groups = Grouped.of(grouped.read(data, [_STIMULUS, outcomes.RESPONSE], [], by, reading), by)
    stimulus, response = (groups.table.numbers(name) for name in ("stimulus", "response"))
    # Programs write one level as 0.3 and as 0.30000000000000004.
    stimulus = np.round(stimulus / (np.nanmax(np.abs(stimulus), initial=0.0) or 1.0), 12)
    levels = pd.Series(response).groupby([groups.owners, stimulus]).agg(["mean", "count"])
    levels = levels[levels["count"] > 0]
    owners = levels.index.get_level_values(0).to_numpy(int)
    differ = disagreement(levels["mean"], levels["mean"].groupby(owners).shift()).fillna(0.0)
    count, trials, total = (
        np.bincount(owners, x, len(groups)) for x in (None, levels["count"], differ)
    )
    columns = {
        "inconsistency": np.where(count > 1, total, np.nan),
        "guessing": np.where(count > 1, (count - 1) / 2, np.nan),
        "n_stimuli": count,
        "n_trials": trials.astype(int),
    }
    troubles = {
        "fewer than two stimuli were answered": count < 2,
        "the answer is always the same": (count > 1) & (total == 0),
    }
    return grouped.results(groups.labels, columns, troubles)


def ez_diffusion(
    data: Data, by: Sequence[str], reading: Reading, *, rt_unit: Any, rt_range: Any, scale: Any
) -> pd.DataFrame:
    """See `noisecog.ez_diffusion`."""
    scale = read_value("scale", POSITIVE, scale)
    unit = read_value("rt_unit", OrNone(Choice(tuple(_PER_SECOND))), rt_unit)
    low, high = (0.0, math.inf) if rt_range is None else _read_range("rt_range", rt_range)
    table, correct = outcomes.read_correctness(data, [_RT], by, reading)
    groups, rt = Grouped.of(table, by), table.numbers("rt")
    rt = np.where((rt > 0) & ~np.isnan(correct), rt, np.nan)  # Timeouts are often 0 or −1.
    if np.isnan(rt).all():
        raise InputError(f"{table.name}: no trial has both an answer and a positive rt.")
    units = np.full(len(groups), unit) if unit else _units(groups, rt)
    rt = rt / np.where(units == "ms", _PER_SECOND["ms"], 1.0)[groups.owners]
    is_kept = (rt >= low) & (rt <= high)
    if not is_kept.any():
        raise InputError(f"{table.name}: no rt lies within rt_range, which is in seconds.")

    answers = groups.group(np.where(is_kept, correct, np.nan))
    times = groups.group(np.where(is_kept & (correct == 1), rt, np.nan))
    moments = ez.Moments(*(x.to_numpy() for x in (answers.mean(), times.mean(), times.var())))
    trials, hits = answers.count().to_numpy(), times.count().to_numpy()
    columns = ez.inverse(*moments, trials, scale)._asdict() | moments._asdict()
    columns |= {"n_trials": trials, "n_left_out": answers.size() - trials, "rt_unit": units}
    largest = (times.max().to_numpy() - moments.rt_mean) ** 2
    has_outlier = (hits >= _ENOUGH_FOR_OUTLIERS) & (
        ratio(largest, hits * moments.rt_variance) > 0.5
    )
    troubles = ez.flags(*moments, trials) | {
        "the RTs seem to mix units": times.quantile(0.95) > _MIXED_UNITS * times.quantile(0.05),
        "one RT makes most of the variance": has_outlier,
    }
    return grouped.results(groups.labels, columns, troubles)


def _read_range(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except TypeError, ValueError:
        low = high = math.nan
    if isinstance(given, str) or not low < high:
        raise InputError(f"{name} must be two numbers, the lower first, not {given!r}.")
    return low, high


def _usual_span(table: Table, stimulus: np.ndarray) -> tuple[float, float]:
    """Without the rarest extremes, which would squeeze all other stimuli into one region."""
    known = stimulus[~np.isnan(stimulus)]
    for tail in (0.01, 0.0) if known.size else ():
        low = np.quantile(known, tail, method="lower")
        if low < (high := np.quantile(known, 1 - tail, method="higher")):
            return low, high
    raise InputError(f"{table.name}: the stimulus never varies. To ignore it, pass regions=1.")


def _consecutive(table: Table, by: Sequence[str], step: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each trial that another follows directly, and of those others."""
    frame, trial = table.frame, table.numbers("trial")
    keys = ["participant", "session", "block"]
    if frame.duplicated([*keys, "trial"]).any():  # Each condition may number its trials afresh.
        keys = list(dict.fromkeys([*keys, *by]))
        for row in frame.index[frame.duplicated([*keys, "trial"])]:
            raise InputError(
                f"{table.at(row)}: duplicate trial {trial[row]:g}. Name the column that tells its "
                "repeats apart: as `participant`, `session` or `block` in columns, or in by."
            )
    block = frame.groupby(keys, sort=False).ngroup().to_numpy()
    order = np.lexsort((trial, block))
    steps = np.where(np.diff(block[order]) == 0, np.diff(trial[order]), np.inf)
    follows = np.isclose(steps, step)
    if not follows.any():
        least = steps.min(initial=np.inf)
        hint = f" If trials are numbered in steps of {least:g}, give that as trial_step."
        raise InputError(
            f"{table.name}: no two trials are consecutive." + hint * math.isfinite(least)
        )
    return order[:-1][follows], order[1:][follows]


def _units(groups: Grouped, rt: np.ndarray) -> np.ndarray:
    """Each group's own where its median shows it, as files may differ, and else the table's."""

    def unit_of(median: Any) -> np.ndarray:
        fits = [
            (median >= _USUAL_RT[0] * x) & (median <= _USUAL_RT[1] * x)
            for x in _PER_SECOND.values()
        ]
        return np.select(fits, list(_PER_SECOND), "")

    own, median = (
        unit_of(groups.group(rt).median().to_numpy()),
        np.nanquantile(rt, 0.5, method="lower"),
    )
    if not (usual := unit_of(median)):
        raise InputError(
            f"{groups.table.name}: the median rt is {median:g}, which looks like neither seconds "
            "nor milliseconds. Give rt_unit='s' or rt_unit='ms'."
        )
    return np.where(own == "", usual, own)
