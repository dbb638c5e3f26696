"""Fitting a data set: from a table of trials to a table of participants."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jax import Array

from noisecog.core import noise
from noisecog.core.errors import InputError
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.data.layout import Cohort, Layout, lay_out
from noisecog.data.table import Data, free_name, read_table
from noisecog.engine.batch import chunk_size, lanes, map_chunks, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.inference import bank
from noisecog.inference.fitter import Estimates, Fitter
from noisecog.inference.target import make_target
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.results import FitResult, describe_run
from noisecog.workflows.simulation import as_columns

_PIECE = 1024  # Participants whose draws are in memory at once.


@dataclass(frozen=True)
class _Piece:
    """Some members of a cohort, and the fitter of their group."""

    cohort: Cohort
    rows: np.ndarray
    fitter: Fitter


def fit(choices: Choices, data: Data, columns: Mapping[str, str]) -> FitResult:
    """Fit every participant. One participant's trouble becomes a status."""
    model = choices.model
    check_fittable(choices)
    names = [column.name for column in (*model.inputs, *model.responses)]
    table = read_table(data, ["participant", "trial", *names], ["block"], columns)
    layout = lay_out(table, names)
    try:
        setup = choices.resolve(layout.rows)
    except InputError as error:
        raise InputError(f"{', '.join(s.name for s in table.sources)}: {error}") from None
    for parameter in model.parameters:
        if np.shape(choices.fixed.get(parameter.name, 0.0)) not in (
            (),
            setup.problem.shape(parameter),
        ):
            raise InputError(f"{parameter.name} can be fixed only at one value for everyone.")

    fitted = [_fit_piece(setup, layout, piece) for piece in _pieces(setup, layout)]
    participants, signals = (pd.concat(tables).sort_index() for tables in zip(*fitted, strict=True))
    taken = [*table.frame, *signals]
    trials = table.frame.rename(columns={name: free_name(name, taken) for name in signals})
    run = describe_run(
        "fit", **setup.record(), columns=dict(columns), inputs=table.inputs, notes=layout.notes
    )
    return FitResult(participants.reset_index(drop=True), trials.join(signals), run=run)


def check_fittable(choices: Choices) -> None:
    """Refuse what no data could make fittable."""
    model = choices.model
    if model.log_likelihood is None:
        raise InputError(f"{model.name} has no likelihood, so it can be simulated but not fitted.")
    if model.predict is not None and np.any(choices.fixed.get(noise.SD.name) == 0):
        raise InputError(f"{noise.SD.name} must be above 0 in a fit, or no response is possible.")


def _pieces(setup: Setup, layout: Layout) -> Iterator[_Piece]:
    target = make_target(setup.problem)
    for cohort in layout.cohorts:
        trials = setup.standardize(cohort.trials)
        for members, leader in bank.groups(target, trials):
            shared = None if leader is None else take(trials, leader)
            fitter = Fitter(target, setup.choices.estimator, shared, len(members))
            for start in range(0, len(members), _PIECE):
                yield _Piece(cohort, members[start : start + _PIECE], fitter)


def _fit_piece(setup: Setup, layout: Layout, piece: _Piece) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tables of participants and of signals, indexed by their places in the whole."""
    problem, members = setup.problem, piece.cohort.members[piece.rows]
    names = layout.participants[members]
    trials = setup.standardize(take(piece.cohort.trials, piece.rows))
    estimates = piece.fitter(trials, keys_for(setup.choices.seed, "fit", names))

    footprint = problem.footprint(trials)
    counts, log_likelihood, signals, derived = map_chunks(
        _describe,
        problem,
        (estimates.params, trials),
        size=chunk_size(footprint, on_a_cpu=lanes(footprint)),
        label="Computing signals",
    )
    model = problem.model
    derived = {column.name: derived[column.name] for column in model.derived}
    numbers = tabulate(setup, estimates, counts) | as_columns(setup.restore(derived))
    numbers["log_likelihood"] = _in_data_units(setup, log_likelihood, counts)

    status = estimates.status().astype(object)
    status[counts == 0] = "no usable responses"
    for column in (*model.inputs, *model.responses):
        status[np.isnan(trials[column.name]).all((1, 2))] = f"no usable {column.name}s"
    unfitted = np.array([text.startswith("no ") for text in status])
    participants = pd.DataFrame(numbers, members)
    participants.loc[unfitted] = np.nan
    participants.insert(0, "participant", names)
    participants = participants.assign(n_trials=counts.astype(np.int64), status=status.astype(str))

    source_rows = piece.cohort.source_rows[piece.rows]
    kept = source_rows >= 0
    signals = setup.restore({column.name: signals[column.name] for column in model.signals})
    shown = {
        name: np.where(unfitted[:, None, None], np.nan, x)[kept] for name, x in signals.items()
    }
    return participants, pd.DataFrame(shown, source_rows[kept])


def tabulate(setup: Setup, estimates: Estimates, counts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of participants.csv that come from the estimator."""
    posterior, mode = estimates.posterior, estimates.mode
    kinds = {"": estimates.params}
    if posterior is not None:
        kinds |= {"_low": posterior.low, "_high": posterior.high}
    if mode is not None:
        kinds["_mode"] = mode.params
    order = [parameter.name for parameter in setup.problem.model.parameters]
    tables = {
        suffix: as_columns(setup.restore({name: values[name] for name in order}))
        for suffix, values in kinds.items()
    }
    columns = {name + suffix: tables[suffix][name] for name in tables[""] for suffix in tables}
    if posterior is not None:
        columns["log_evidence"] = _in_data_units(setup, posterior.quality.log_evidence, counts)
        columns["effective_draws"] = np.asarray(posterior.quality.effective_draws, np.float64)
    if mode is not None:
        columns["log_posterior"] = _in_data_units(setup, mode.log_posterior, counts)
    return columns


def _in_data_units(setup: Setup, log_density: Any, counts: np.ndarray) -> np.ndarray:
    """A density of responses changes with their unit."""
    power = sum(column.unit.power for column in setup.problem.model.responses)
    return np.asarray(log_density, np.float64) - counts * power * np.log(setup.units.scale)


@compiled
def _describe(
    problem: Problem, items: tuple[Params, Trials]
) -> tuple[Array, Array, Trials, Params]:
    model = problem.model

    def one(item: tuple[Params, Trials]) -> tuple[Array, Array, Trials, Params]:
        params, trials = item
        signals = problem.call(model.compute_signals, params, trials)
        return (
            model.count_scored(trials, problem.settings),
            problem.call(model.log_likelihood, params, trials).sum(),
            signals,
            model.derive(params, {**trials, **signals}, problem.settings),
        )

    return vectorize(one, items, problem.footprint(items[1]))
