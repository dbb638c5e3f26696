"""Fitting a data set: from a table of trials to a table of participants."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data.files import Data
from noisecog.data.layout import Cohort, Layout
from noisecog.data.reading import Reading
from noisecog.data.roles import free_name
from noisecog.engine.batch import take
from noisecog.engine.keys import keys_for
from noisecog.inference import bank
from noisecog.inference.fitter import Fitter
from noisecog.inference.target import Target, make_target
from noisecog.workflows import dataset
from noisecog.workflows.by_simulation import PIECE, Recipe, SimulationFitter, Stored
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.dataset import Dataset
from noisecog.workflows.description import describe
from noisecog.workflows.estimation import (
    Batch,
    check_fittable,
    estimate,
    free_columns,
    in_data_units,
    piece_size,
    with_responses,
)
from noisecog.workflows.jobs import Job, Stretch
from noisecog.workflows.phenotyping import behaviour, checks, covariates, repeats
from noisecog.workflows.pieces import Plan
from noisecog.workflows.results import describe_run
from noisecog.workflows.simulation import as_columns

Tables = dict[str, pd.DataFrame]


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
    regressors = None
    if questions.group is not None:
        if not setup.problem.free:
            raise InputError("Every parameter is held fixed, so --group has nothing to explain.")
        regressors = covariates.gather(questions.group, table, layout, people, reading)
        regressors.design(np.flatnonzero((regressors.missing() == "") & found.has_responses(model)))

    signals = [column.name for column in model.signals if model.log_likelihood]
    taken = [*table.frame, *signals]
    rows = table.frame.rename(columns={name: free_name(name, taken) for name in signals})
    fitter = None if model.log_likelihood else _simulation_fitter(setup, layout, stored)
    asked = {name: x for name, x in asdict(questions).items() if x}
    run = describe_run(
        "fit",
        choices.options() | asked | (fitter.options() if fitter else {}),
        **setup.record(),
        **asked,
        estimated=free_columns(setup),
        signals=signals,
        **reading.record(),
        inputs=[*table.inputs, *(regressors.inputs if regressors else ())],
        labels=table.labels,
        notes=[*found.notes, *(regressors.notes if regressors else ())],
    )
    if fitter:
        return _by_simulation(run, fitter, found, rows)
    fit, count = (
        _Fit(setup, layout, found.troubles, rows, questions.split_half),
        len(layout.participants),
    )
    names = ["participants", "trials"]
    if model.predict is not None:
        names += ["learning_rates", *["residuals"] * fit.checks_model]
    if regressors is None:
        return Job(Plan(run, count, "participants", names), fit.stretches())
    from noisecog.workflows.phenotyping import grouping

    whole = Stretch(count, count, lambda _: fit.compute_group(regressors))
    return Job(Plan(run, count, "participants", [*names, *grouping.TABLES]), [whole])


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


def _simulation_fitter(setup: Setup, layout: Layout, stored: Stored | None) -> SimulationFitter:
    recipe = Recipe.of(setup, [setup.trials(cohort.trials) for cohort in layout.cohorts])
    if not recipe.names:
        raise InputError("Every parameter is held fixed, so there is nothing to fit.")
    return SimulationFitter(recipe, reused=None if stored is None else recipe.reuse(stored))


def _by_simulation(
    run: dict[str, Any], fitter: SimulationFitter, found: Dataset, rows: pd.DataFrame
) -> Job:
    layout, setup = found.layout, fitter.recipe.setup

    def compute(cohort: Cohort, places: np.ndarray) -> Tables:
        members, source_rows = cohort.members[places], cohort.source_rows[places]
        trials, labels = setup.trials(take(cohort.trials, places)), layout.labels(members)
        table = fitter.estimate(layout.identities[members], trials, {}).table({})
        # The piece with the first participant also holds what everyone shares.
        shared = {
            "calibration": fitter.calibration(),
            "estimator": fitter.as_table(members[0] == 0),
        }
        return {
            "participants": pd.concat([labels, table.set_axis(labels.index)], axis=1),
            "trials": rows.take(source_rows[source_rows >= 0]),
            **{name: x.iloc[: len(x) * (members[0] == 0)] for name, x in shared.items()},
        }

    run = run | {"estimated": fitter.recipe.names}
    plan = Plan(
        run,
        len(layout.participants),
        "participants",
        ["participants", "trials", "calibration", "estimator"],
    )
    return Job(plan, [Stretch(len(x.members), PIECE, partial(compute, x)) for x in layout.cohorts])


@dataclass(frozen=True)
class _Fit:
    setup: Setup
    layout: Layout
    troubles: np.ndarray
    rows: pd.DataFrame
    split_half: bool

    @property
    def checks_model(self) -> bool:
        is_learner = self.setup.problem.model.predict is not None
        return is_learner and self.setup.choices.estimator == "posterior"

    def stretches(self) -> Iterator[Stretch]:
        target = replace(
            make_target(self.setup.problem), kept=checks.REPLICAS // 2 * self.checks_model
        )
        for cohort, fitter in self._fitters(target, with_mode=True):
            piece = piece_size(fitter, cohort.source_rows.shape[1:])
            yield Stretch(fitter.group.size, piece, partial(self._compute, cohort, fitter))

    def compute_group(self, regressors: covariates.Covariates) -> Tables:
        """Everyone at once, as each one's estimate depends on the others."""
        from noisecog.inference.pooling import draws_per_half
        from noisecog.workflows.phenotyping import grouping

        people = self.layout.participants
        target = replace(make_target(self.setup.problem), kept=draws_per_half(len(people)))
        batches = []
        for cohort, fitter in self._fitters(target, with_mode=False):
            batches.append(self._estimate(cohort, fitter, np.arange(fitter.group.size)))
            fitter.release()
        batches, group = grouping.pool(self.setup, batches, regressors, people)
        parts = list(map(self._tabulate, batches))
        return {name: pd.concat([part[name] for part in parts]) for name in parts[0]} | group

    def _fitters(self, target: Target, with_mode: bool) -> Iterator[tuple[Cohort, Fitter]]:
        for cohort in self.layout.cohorts:
            for group in bank.groups(target, self.setup.trials(cohort.trials)):
                group = group._replace(alike=group.alike and not self.split_half)
                yield cohort, Fitter(target, self.setup.choices.estimator, group, with_mode)

    def _compute(self, cohort: Cohort, fitter: Fitter, places: np.ndarray) -> Tables:
        return self._tabulate(self._estimate(cohort, fitter, places))

    def _estimate(self, cohort: Cohort, fitter: Fitter, places: np.ndarray) -> Batch:
        setup, chosen = self.setup, fitter.group.members[places]
        members, trials = cohort.members[chosen], setup.trials(take(cohort.trials, chosen))
        names = self.layout.identities[members]
        found = estimate(setup, fitter, names, trials, truth={}).despite(self.troubles[members])
        is_first = repeats.first_half(trials["present"])
        for suffix, kept in zip(
            repeats.HALVES * self.split_half, (is_first, ~is_first), strict=False
        ):
            shown = with_responses(setup, trials, kept)
            half = estimate(setup, fitter, names, shown, truth={}, with_mode=False).table({})
            found.columns.update({x + suffix: half[x].to_numpy() for x in free_columns(setup)})
        return Batch(members, names, trials, cohort.source_rows[chosen], fitter, found)

    def _tabulate(self, batch: Batch) -> Tables:
        """Tables of participants and of their rows, indexed by their places in the whole."""
        setup, model, found = self.setup, self.setup.problem.model, batch.found
        log_likelihood, signals, derived = describe(setup.problem, found.estimates, batch.trials)
        extra = as_columns(setup.restore({c.name: derived[c.name] for c in model.derived}))
        extra["log_likelihood"] = in_data_units(setup, log_likelihood, found.counts)
        labels = self.layout.labels(batch.members)
        participants = pd.concat([labels, found.table(extra).set_axis(labels.index)], axis=1)

        kept = batch.source_rows >= 0
        shown = {
            name: np.where(found.unfitted[:, None, None], np.nan, x)[kept]
            for name, x in setup.restore({c.name: signals[c.name] for c in model.signals}).items()
        }
        rows = self.rows.take(batch.source_rows[kept]).assign(**shown)
        tables = {"participants": participants, "trials": rows}
        return tables | (self._check(batch, signals) if model.predict else {})

    def _check(self, batch: Batch, signals: Mapping[str, Any]) -> Tables:
        problem, tables = self.setup.problem, {}
        values = {"learning_rate": behaviour.measure(batch.trials, problem.settings.get("period"))}
        if (posterior := batch.found.estimates.posterior) is not None:
            keys = keys_for(self.setup.choices.seed, "check", batch.names)
            found = checks.replicate(
                problem, keys, posterior.sample, batch.trials, signals["prediction"]
            )
            rates, others = (
                np.where(batch.found.unfitted[:, None, None], np.nan, x) for x in found
            )
            values |= {"predicted": rates[..., 1], "predicted_sd": np.sqrt(rates[..., 2])}
            tables["residuals"] = checks.as_table(others, batch.members)
        rates = behaviour.label_blocks(
            self.rows, batch.members, batch.source_rows, self.layout.by, values
        )
        return tables | {"learning_rates": rates}
