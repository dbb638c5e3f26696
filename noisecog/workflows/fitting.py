"""Fitting a data set: checking what is asked, and handing it to the method that suits the model."""

from dataclasses import asdict, dataclass

import numpy as np

from noisecog.core.errors import InputError
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.roles import free_name
from noisecog.workflows import by_likelihood, by_simulation, dataset
from noisecog.workflows.choices import Choices
from noisecog.workflows.estimation import (
    check_fittable,
    free_columns,
)
from noisecog.workflows.jobs import Job
from noisecog.workflows.phenotyping import covariates
from noisecog.workflows.recipes import Stored
from noisecog.workflows.records import describe_run


@dataclass(frozen=True)
class Questions:
    """What is asked beyond each participant's estimates.

    Attributes:
        group: A formula for the hierarchy.
        by: A column of sessions or conditions, each of which gets its own parameters.
    """

    group: str | None = None
    by: str | None = None
    split_half: bool = False


def prepare(
    choices: Choices,
    data: Data,
    reading: Reading,
    questions: Questions = Questions(),
    people: Data | None = None,
    stored: Stored | None = None,
) -> Job:
    """Read and check the data. From here on, one participant's trouble becomes a status."""
    model = choices.model
    check_fittable(choices)
    _check_questions(choices, questions, people)
    if stored is not None and model.log_likelihood is not None:
        raise InputError(f"{model.name} has a likelihood, so it needs no --estimator.")
    found = dataset.read([choices], data, reading, questions.by)
    table, layout, setup = found.table, found.layout, found.resolve(choices)
    found, regressors = found.screened(setup), None
    if questions.group is not None:
        if not setup.problem.free:
            raise InputError("Every parameter is held fixed, so --group has nothing to explain.")
        regressors = covariates.gather(questions.group, table, layout, people, reading)
        regressors.design(np.flatnonzero((regressors.missing() == "") & found.has_responses(model)))

    signals = [column.name for column in model.signals if model.log_likelihood]
    taken = [*table.frame, *signals]
    rows = table.frame.rename(columns={name: free_name(name, taken) for name in signals})
    fitter = None if model.log_likelihood else by_simulation.fitter_for(setup, found, stored)
    asked = {name: x for name, x in asdict(questions).items() if x}
    run = describe_run(
        "fit",
        choices.options() | asked | (fitter.options() if fitter else {}),
        **setup.record(),
        **asked,
        estimated=fitter.recipe.names if fitter else free_columns(setup),
        signals=signals,
        **reading.record(),
        inputs=[*table.inputs, *(regressors.inputs if regressors else ())],
        labels=table.labels,
        **({"codings": table.codings} if table.codings else {}),
        notes=[*found.notes, *(regressors.notes if regressors else ())],
    )
    if fitter:
        return by_simulation.job(run, fitter, found, rows)
    return by_likelihood.job(run, setup, found, rows, regressors)


def _check_questions(choices: Choices, questions: Questions, people: Data | None) -> None:
    if choices.model.log_likelihood is None and (questions.group or questions.split_half):
        raise InputError(
            f"--group and --split-half need a likelihood, which {choices.model.name} lacks."
        )
    if questions.group is None:
        if people is not None:
            raise InputError(
                "--participants gives covariates for --group, but there is no formula."
            )
        return
    covariates.read_formula(questions.group)
    if choices.preset and choices.estimator != "posterior":
        raise InputError(
            f"--group needs posteriors, but the preset {choices.preset.name} gives a point "
            "estimate. Leave it out, and give any of its settings with --set."
        )
