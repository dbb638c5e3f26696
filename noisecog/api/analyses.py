"""The verbs that analyse data without fitting a model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from noisecog.api.bars import progress_bars
from noisecog.api.placing import placed
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out, as_path
from noisecog.statistics import sequences
from noisecog.workflows import diagnosis, folders
from noisecog.workflows.choices import read_seed
from noisecog.workflows.results import Diagnosis, Reproduction


@placed
def diagnose(
    data: Data,
    *,
    out: Out = None,
    log: bool = False,
    rounded: bool = False,
    shuffles: int = 200,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Diagnosis:
    """Measure the noise in each participant's responses, against shuffles of the same responses.

    Args:
        data: Rows with a `response` and, as needed, `participant`, `block` and `trial`.
        log: Take logarithms first, as suits times and prices.
        rounded: Also give the measures of random generation, on responses rounded to whole numbers.
            If all are whole already, those are always given.
        shuffles: How many, of each series.

    The other arguments are those of `fit`.
    """
    folder = folders.destination(out, Diagnosis, overwrite)
    with progress_bars(progress):
        result = diagnosis.diagnose(
            data,
            Reading.of(columns, missing),
            log=log,
            rounded=rounded,
            shuffles=shuffles,
            seed=seed,
        )
    if folder:
        from noisecog.report.diagnosis_report import write

        folders.save(result, folder, write(result), overwrite)
    return replace(result, folder=folder)


def series_statistics(series: Any, names: str | Iterable[str] | None = None) -> pd.DataFrame:
    """The statistics of `diagnose` for plain arrays, one row per series, without the shuffles.

    Args:
        series: Shaped (series, values), with a last axis for vectors, or a list of series that
            differ in length. A NaN is dropped.
        names: The statistics wanted; by default all. `status` says why any is undefined.
    """
    found = sequences.measure(series, names)
    return pd.DataFrame(found).assign(status=sequences.reasons(found))


@placed
def reproduce(
    study: str | None = None,
    *,
    out: Out = None,
    data: Out = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Reproduction:
    """Recompute a paper's findings, and say which hold.

    Args:
        study: Such as "sanborn-2025"; by default all.
        data: The folder of public data sets. Without it, findings about people are left out.

    The other arguments are those of `fit`.
    """
    from noisecog.studies import catalogue

    folder = folders.destination(out, Reproduction, overwrite)
    with progress_bars(progress):
        sources = None if data is None else as_path(data)
        result, files = catalogue.reproduce(study, sources, read_seed(seed))
    if folder:
        folders.save(result, folder, files, overwrite)
    return replace(result, folder=folder)
