"""The verbs that simulate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from noisecog.api.bars import progress_bars
from noisecog.core.model import Model
from noisecog.data.table import Data
from noisecog.data.writing import Out, as_path, check_csv_path, staged, write_csv
from noisecog.models import get_model
from noisecog.workflows import simulation
from noisecog.workflows.choices import choose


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
    path = None if out is None else as_path(out)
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
