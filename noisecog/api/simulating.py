"""The verbs that simulate."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from noisecog.api.bars import progress_bars
from noisecog.api.placing import placed
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out, as_path, check_csv_path, staged, write_csv
from noisecog.models import AnyModel, get_model
from noisecog.workflows import diagnosis, simulation
from noisecog.workflows.choices import Choices, choose


@placed
def simulate(
    model: AnyModel,
    agents: int = 100,
    *,
    out: Out = None,
    design: Data | None = None,
    statistics: bool | str | Iterable[str] = False,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **values: Any,
) -> pd.DataFrame:
    """Simulate agents, and return one row per trial in the form that `fit` reads.

    Args:
        model: A name from `list_models()`, or your own: a `Model`, or the path of its `.py` file.
        agents: How many. A parameter with no value and no default is drawn from its prior.
        out: A .csv or .csv.gz file to write as well.
        design: Trials to play instead of the model's own task. Agents take its participants'
            sequences in turn.
        statistics: Keep only the statistics of each agent's series, in one row per agent: all of
            them, or those named. Memory then does not limit the number of agents.
        **values: Settings of the model or its task, and parameters to hold fixed: at one value,
            or at one for each agent.

    The other arguments are those of `fit`.
    """
    path = None if out is None else as_path(out)
    if path:
        check_csv_path(path, overwrite)
    job = _choose(model, values, seed, preset, priors), agents, design, Reading.of(columns, missing)
    with progress_bars(progress):
        if statistics is False:
            table = simulation.simulate(*job, as_table=True).table()
        else:
            names = None if statistics is True or str(statistics) == "all" else statistics
            table = diagnosis.of_agents(simulation.simulate_in_pieces(*job), names)
    if path:
        with staged(path.parent) as scratch:
            write_csv(table, scratch / path.name)
            check_csv_path(path, overwrite)
    return table


@placed
def simulate_arrays(
    model: AnyModel,
    agents: int = 100,
    *,
    design: Data | None = None,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    progress: bool | None = None,
    **values: Any,
) -> dict[str, np.ndarray]:
    """`simulate` without the table.

    Trial-wise columns are shaped (agents, blocks, trials), with NaN after a short block, or
    (agents, trials) for a task without blocks. Vectors add a last axis, and words are given as
    their places from 0. Parameters are shaped (agents,).
    """
    job = _choose(model, values, seed, preset, priors), agents, design, Reading.of(columns, missing)
    with progress_bars(progress):
        return simulation.simulate(*job, as_table=False).arrays()


def _choose(
    model: AnyModel,
    values: Mapping[str, Any],
    seed: int,
    preset: str | None,
    priors: Mapping[str, Any] | None,
) -> Choices:
    options: dict[str, Any] = {"seed": seed, "preset": preset, "priors": priors}
    return choose(get_model(model), values, with_task=True, takes_defaults=True, **options)
