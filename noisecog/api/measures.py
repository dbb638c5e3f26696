"""Measures of a user's own choices, RTs and neural recordings, which need no fit.

Each gives a table with a `status` that is `ok` or says what is wrong with the row.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.statistics.ez_diffusion import SCALE
from noisecog.statistics.recency import REGIONS
from noisecog.workflows import measures, recordings
from noisecog.workflows.grouped import By, names_of


def recency(
    data: Data,
    *,
    by: By = None,
    span: tuple[float, float] | None = None,
    regions: int = REGIONS,
    trial_step: float = 1,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
) -> pd.DataFrame:
    """How far each participant's answers follow the last feedback, overall and by distance.

    Args:
        data: Rows with `stimulus`, `response`, and `feedback` (the true category) or `correct`;
            as needed, `participant`, `session`, `block` and `trial`.
        by: Columns of conditions. A pair of trials belongs to that of its second trial.
        span: The lowest and highest stimulus to use; by default the 1st and 99th percentiles.
        regions: Into how many equal parts the span is cut. With 1, no stimulus is needed.
        trial_step: By how much the numbers of consecutive trials differ.
        columns: The header of each role that goes by another name.
        missing: Codes for a missing value.
    """
    reading = Reading.of(columns, missing)
    return measures.recency(
        data, names_of(by), reading, span=span, regions=regions, trial_step=trial_step
    )


def inconsistency(
    data: Data, *, by: By = None, columns: Mapping[str, str] | None = None, missing: Missing = None
) -> pd.DataFrame:
    """How many neighbouring stimuli each participant answered differently.

    A perfect boundary gives 1. Where stimuli repeat, this is the mean over all ways to pick one
    answer to each. The data need `stimulus` and `response`; other arguments are those of `recency`.
    """
    return measures.inconsistency(data, names_of(by), Reading.of(columns, missing))


def ez_diffusion(
    data: Data,
    *,
    by: By = None,
    rt_unit: str | None = None,
    rt_range: tuple[float, float] | None = None,
    scale: float = SCALE,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
) -> pd.DataFrame:
    """Each participant's drift, boundary separation and non-decision time, always in seconds.

    Args:
        data: Rows with `rt`, and either `correct` or both `response` and `feedback`.
        rt_unit: `s` or `ms`; by default, whichever the median shows.
        rt_range: Trials outside it, in seconds, are left out.
        scale: The diffusion's SD. Drift and boundary are in proportion to it.

    The other arguments are those of `recency`.
    """
    reading = Reading.of(columns, missing)
    return measures.ez_diffusion(
        data, names_of(by), reading, rt_unit=rt_unit, rt_range=rt_range, scale=scale
    )


def fisher_information(
    data: Data,
    stimulus: Any = None,
    *,
    neurons: str | Sequence[str] | None = None,
    by: By = None,
    period: float | None = None,
    readout: Any = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
) -> pd.DataFrame:
    """A population's linear Fisher information, without bias, for each two neighbouring stimuli.

    Args:
        data: Rows of trials with `stimulus` and a column for each neuron. Each `participant` and
            `session` is taken alone.
        stimulus: Each trial's, if `data` is an array shaped (trials, neurons).
        neurons: Their headers, or a pattern such as `unit_*`; by default the numbered columns.
        period: Of a circular stimulus, such as 180 or 360.
        readout: A weight for each neuron, to find how much of the information that sum loses.

    The other arguments are those of `recency`.
    """
    table = recordings.as_table(data, stimulus) if stimulus is not None else data
    reading = Reading.of(columns, missing)
    return recordings.fisher_information(
        table, names_of(by), reading, neurons=neurons, period=period, readout=readout
    )
