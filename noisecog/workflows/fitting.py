"""Fitting a data set: from a table of trials to a table of participants."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from noisecog.data.layout import Cohort, Layout
from noisecog.data.table import Data, free_name
from noisecog.engine.batch import take
from noisecog.inference import bank
from noisecog.inference.fitter import Fitter
from noisecog.inference.target import make_target
from noisecog.workflows import dataset
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.description import describe
from noisecog.workflows.estimation import check_fittable, estimate, in_data_units, piece_size
from noisecog.workflows.jobs import Job, Stretch
from noisecog.workflows.pieces import Pieces, Plan
from noisecog.workflows.results import FitResult, describe_run
from noisecog.workflows.simulation import as_columns


def prepare(choices: Choices, data: Data, columns: Mapping[str, str]) -> Job:
    """Read and check the data. From here on, one participant's trouble becomes a status."""
    model = choices.model
    check_fittable(choices)
    found = dataset.read([model], data, columns)
    table, layout, setup = found.table, found.layout, found.resolve(choices)

    signals = [column.name for column in model.signals]
    taken = [*table.frame, *signals]
    rows = table.frame.rename(columns={name: free_name(name, taken) for name in signals})
    run = describe_run(
        "fit",
        choices.options(),
        **setup.record(),
        columns=dict(columns),
        inputs=table.inputs,
        labels=table.labels,
        notes=found.notes,
    )
    plan = Plan(
        run, len(layout.participants), "participants", FitResult.table_names(optional=False)
    )
    return Job(plan, _Fit(setup, layout, rows).stretches())


def finish(pieces: Pieces) -> FitResult:
    """Put the participants, and the rows, back in their order."""
    tables = (pieces.dataset(name).to_table().to_pandas() for name in pieces.plan.tables)
    return FitResult(*(x.sort_index().reset_index(drop=True) for x in tables), run=pieces.plan.run)


@dataclass(frozen=True)
class _Fit:
    setup: Setup
    layout: Layout
    rows: pd.DataFrame

    def stretches(self) -> Iterator[Stretch]:
        target = make_target(self.setup.problem)
        for cohort in self.layout.cohorts:
            for group in bank.groups(target, self.setup.standardize(cohort.trials)):
                fitter = Fitter(target, self.setup.choices.estimator, group)
                piece = piece_size(fitter, cohort.source_rows.shape[1:])
                yield Stretch(group.size, piece, partial(self.compute, cohort, fitter))

    def compute(
        self, cohort: Cohort, fitter: Fitter, places: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        """Tables of participants and of their rows, indexed by their places in the whole."""
        setup, chosen = self.setup, fitter.group.members[places]
        model, names = setup.problem.model, self.layout.participants[cohort.members[chosen]]
        trials = setup.standardize(take(cohort.trials, chosen))
        found = estimate(setup, fitter, names, trials, truth={})

        log_likelihood, signals, derived = describe(setup.problem, found.estimates, trials)
        extra = as_columns(setup.restore({c.name: derived[c.name] for c in model.derived}))
        extra["log_likelihood"] = in_data_units(setup, log_likelihood, found.counts)
        participants = found.table(extra).set_axis(pd.Index(cohort.members[chosen]))
        participants.insert(0, "participant", names)

        source_rows = cohort.source_rows[chosen]
        kept = source_rows >= 0
        shown = {
            name: np.where(found.unfitted[:, None, None], np.nan, x)[kept]
            for name, x in setup.restore({c.name: signals[c.name] for c in model.signals}).items()
        }
        rows = self.rows.take(source_rows[kept]).assign(**shown)
        return {"participants": participants, "trials": rows}
