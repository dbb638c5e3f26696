"""Simulate, fit and demo."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecog.api.bars import progress_bars
from noisecog.core.model import Model
from noisecog.data.table import Data
from noisecog.data.writing import check_csv_path, staged, write_csv
from noisecog.models import get_model
from noisecog.workflows import fitting, results, simulation
from noisecog.workflows.choices import choose
from noisecog.workflows.results import FitResult

Out = str | os.PathLike[str] | None


def simulate(
    model: str | Model,
    agents: int = 100,
    *,
    out: Out = None,
    design: Data | None = None,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **values: Any,
) -> pd.DataFrame:
    """Simulate agents, and return one row per trial in the form that `fit` reads.

    Args:
        model: A name from `list_models()`, or a `Model` of your own.
        agents: How many. Parameters that are not fixed are drawn from their priors.
        out: A .csv or .csv.gz file to write as well.
        design: Trials to play instead of the model's own task. Agents take its participants'
            sequences in turn.
        **values: Settings of the model or its task, and parameters to hold fixed: at one value,
            or at one for each agent.

    The other arguments are those of `fit`.
    """
    path = None if out is None else Path(out).expanduser()
    if path:
        check_csv_path(path, overwrite)
    choices = choose(
        get_model(model), values, seed=seed, preset=preset, priors=priors, with_task=True
    )
    with progress_bars(progress):
        table = simulation.simulate(choices, agents, design, columns or {}).table()
    if path:
        with staged(path.parent) as scratch:
            write_csv(table, scratch / path.name)
            check_csv_path(path, overwrite)
    return table


def simulate_arrays(
    model: str | Model,
    agents: int = 100,
    *,
    design: Data | None = None,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    progress: bool | None = None,
    **values: Any,
) -> dict[str, np.ndarray]:
    """`simulate` without the table.

    Trial-wise columns are shaped (agents, blocks, trials), with NaN after a short block, and
    parameters are shaped (agents,).
    """
    choices = choose(
        get_model(model), values, seed=seed, preset=preset, priors=priors, with_task=True
    )
    with progress_bars(progress):
        simulated = simulation.simulate(choices, agents, design, columns or {})
    return simulated.columns | simulated.params


def fit(
    model: str | Model,
    data: Data,
    *,
    out: Out = None,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **values: Any,
) -> FitResult:
    """Fit a model to every participant.

    Args:
        model: A name from `list_models()`, or a `Model` of your own.
        data: A pandas table, the path of a file, or a list of either.
        out: A folder for the tables, run.json and report.html. Without it nothing is written.
        seed: The same seed gives the same result.
        preset: A published procedure to follow, such as "chen-piray-2026".
        priors: Other priors by parameter, as text such as "beta(2, 5)" or from NumPyro.
        columns: The header of each role that goes by another name, such as {"response": "bucket"}.
        overwrite: Replace an earlier run in `out`.
        progress: Show progress bars. By default they show in a terminal or a notebook.
        **values: Settings, and parameters to hold fixed.

    Raises:
        InputError: The data or options cannot be used. Nothing is written.
    """
    folder = None if out is None else Path(out).expanduser()
    if folder:
        results.check_destination(folder, FitResult, overwrite)
    choices = choose(get_model(model), values, seed=seed, preset=preset, priors=priors)
    with progress_bars(progress):
        result = fitting.fit(choices, data, columns or {})
    if folder:
        from noisecog.report.fit_report import fit_report

        results.save(result, folder, {results.REPORT: fit_report(result, choices.model)}, overwrite)
    return replace(result, folder=folder)


def demo(
    out: Out = None, *, seed: int = 0, overwrite: bool = False, progress: bool | None = None
) -> FitResult:
    """Simulate 100 agents on the bird task, fit them, and write the report.

    Without `out` the folder is noisecog-demo, or the first of noisecog-demo-2, … that is free.
    """
    if out is None:
        names = ("noisecog-demo" + f"-{number}" * (number > 1) for number in count(1))
        out = next(name for name in names if overwrite or not Path(name).exists())
    results.check_destination(Path(out).expanduser(), FitResult, overwrite)
    like_people = {"noise_sd": "log_normal(1.4, 0.3)"}
    cohort = simulate("cbf", 100, seed=seed, priors=like_people, progress=progress)
    return fit("cbf", cohort, out=out, seed=seed, overwrite=overwrite, progress=progress)
