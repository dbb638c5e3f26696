"""The verbs that fit data."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from noisecog.api.long_runs import LongRun
from noisecog.api.placing import placed
from noisecog.api.simulating import simulate
from noisecog.core.errors import InputError
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out, as_path
from noisecog.models import AnyModel, get_model
from noisecog.workflows import dataset, fitting
from noisecog.workflows.choices import choose
from noisecog.workflows.folders import check_destination
from noisecog.workflows.phenotyping import behaviour
from noisecog.workflows.recipes import Stored
from noisecog.workflows.results import FitResult


@placed
def fit(
    model: AnyModel,
    data: Data,
    *,
    out: Out = None,
    group: str | None = None,
    participants: Data | None = None,
    by: str | None = None,
    split_half: bool = False,
    estimator: Stored | None = None,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    timing: str | None = None,
    log: bool = False,
    overwrite: bool = False,
    shard: str | None = None,
    coordinator: str | None = None,
    process: str | None = None,
    progress: bool | None = None,
    **values: Any,
) -> Any:
    """Fit a model to every participant, and return a `FitResult`.

    Args:
        model: A name from `list_models()`, or your own: a `Model`, or the path of its `.py` file.
        data: A file, folder or pattern, a pandas table, a dict of arrays, or a list of these.
        out: A folder for the tables, run.json and report.html. Without it nothing is written.
            With it, the same call resumes a run that was interrupted.
        group: A formula such as "~ diagnosis + anxiety", for a hierarchy with that regression on
            each parameter.
        participants: A table with a row per participant, for covariates that the trials lack.
        by: A column of sessions or conditions. Each gets its own parameters.
        split_half: Also fit each half of the trials, for the reliability.
        estimator: For a model with only a simulator, an earlier fit or its folder, whose training
            is reused.
        seed: The same seed gives the same result.
        preset: A published procedure to follow, such as "chen-piray-2026".
        priors: Other priors by parameter, as text such as "beta(2, 5)" or from NumPyro.
        columns: The header of each role that goes by another name, such as {"response": "bucket"}.
        missing: Codes for a missing value, such as -999, or "response=0" for one column alone.
        timing: "after" if each response was made after seeing its row's outcome.
        log: For a sampler, fit the logarithms of the responses, as suits times and prices.
        overwrite: Replace an earlier run in `out`.
        shard: Do only part "i/n" of the work, for `merge` to join, and return a `FinishedShard`.
        coordinator: "HOST:PORT", to share the work among several processes with
            `jax.distributed`. The first returns the result, and the others a `FinishedShard`.
        process: Which of them this is, as "i/n" counted from 0, unless the cluster can tell.
        progress: Show progress bars. By default they show in a terminal or a notebook.
        device: "cpu", "gpu" or "tpu", or one of them such as "gpu:1". By default, JAX's choice.
        precision: "float32", the default, or "float64".
        **values: Settings, and parameters to hold fixed.

    Raises:
        InputError: The data or options cannot be used. Nothing is written.
    """
    if group is not None and (shard, coordinator) != (None, None):
        raise InputError("--group needs everyone at once, so its work cannot be shared out.")
    run = LongRun.begin(FitResult, out, overwrite, shard, coordinator, process)
    choices = choose(get_model(model), values, seed=seed, preset=preset, priors=priors)
    questions = fitting.Questions(group, by, split_half)
    job = fitting.prepare(
        choices, data, Reading.of(columns, missing, timing, log), questions, participants, estimator
    )
    return run.complete(job, choices.model, progress)


def learning_rates(
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    timing: str | None = None,
    **values: Any,
) -> pd.DataFrame:
    """Each participant's model-free learning rate in each block. On a circle, give `period`."""
    # Any learner reads the same columns in the same units.
    choices = choose(get_model("delta-rule"), values)
    found = dataset.read([choices], data, Reading.of(columns, missing, timing))
    return behaviour.learning_rates(found, found.resolve(choices))


def phenotypes(
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    timing: str | None = None,
    **values: Any,
) -> pd.DataFrame:
    """Each participant's effects of volatility and stochasticity on that rate, and their group."""
    found = behaviour.phenotypes(
        learning_rates(data, columns=columns, missing=missing, timing=timing, **values),
        ["participant"],
    )
    if found is None:
        raise InputError(
            "This needs the columns true_volatility and true_stochasticity, as numbers or as high "
            "and low, each the same within a block and different between a person's blocks."
        )
    return found


@placed
def demo(
    out: Out = None, *, seed: int = 0, overwrite: bool = False, progress: bool | None = None
) -> FitResult:
    """Simulate 100 agents on the bird task, fit them, and write the report.

    Without `out` the folder is noisecog-demo, or the first of noisecog-demo-2, … that is free.
    """
    if out is None:
        names = ("noisecog-demo" + f"-{number}" * (number > 1) for number in count(1))
        out = next(name for name in names if overwrite or not Path(name).exists())
    check_destination(as_path(out), FitResult, overwrite)
    like_people = {"noise_sd": "log_normal(1.4, 0.3)"}
    cohort = simulate("cbf", 100, seed=seed, priors=like_people, progress=progress)
    return fit("cbf", cohort, out=out, seed=seed, overwrite=overwrite, progress=progress)
