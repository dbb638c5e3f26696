"""Fitting participants with a model that has only a simulator."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from noisecog.core.errors import InputError
from noisecog.core.trials import Params, Trials
from noisecog.data.layout import Cohort
from noisecog.engine.batch import take
from noisecog.engine.keys import keys_for
from noisecog.inference.amortized import estimator as estimators
from noisecog.inference.amortized import simulations
from noisecog.inference.amortized.estimator import Estimator
from noisecog.inference.amortized.simulations import FEWEST_RESPONSES, HELD_OUT
from noisecog.workflows.choices import Setup
from noisecog.workflows.dataset import Dataset
from noisecog.workflows.estimation import Estimated, count_responses
from noisecog.workflows.jobs import Job, Stretch, Tables
from noisecog.workflows.pieces import Plan
from noisecog.workflows.recipes import Recipe, Stored, classifier, simulated, trained
from noisecog.workflows.simulation import as_columns

PIECE = 4096
UNLIKE = "no estimate: unlike anything that the model produces"
UNCALIBRATED = "the estimator failed its check of calibration"
COVERAGE, LEAST_TYPICALITY, LEAST_SHRINKAGE = (0.86, 0.94), 0.002, 0.1


def confusion(recipes: dict[str, Recipe]) -> pd.DataFrame:
    """How the classifier of these models, by label, does on their fresh simulations."""
    shares = classifier(tuple(recipes.values())).confusion
    table = pd.MultiIndex.from_product([list(recipes)] * 2, names=["simulated", "fitted"]).to_frame(
        index=False
    )
    return table.assign(
        share=shares.ravel(),
        share_error=np.sqrt(shares * (1 - shares) / HELD_OUT).ravel(),
        inversion=(shares / np.maximum(shares.sum(0), 1e-12)).ravel(),
    )


@dataclass(frozen=True)
class SimulationFitter:
    """Trains when it is first needed.

    Attributes:
        rivals: All models of a comparison, this one included, which then has an evidence.
        reused: An estimator that was stored before.
    """

    recipe: Recipe
    rivals: tuple[Recipe, ...] = ()
    reused: bytes | None = None

    @cached_property
    def estimator(self) -> Estimator:
        return estimators.from_bytes(self.reused) if self.reused else trained(self.recipe)

    def options(self) -> dict[str, str]:
        """What decides the numbers, beyond the user's choices."""
        return {"estimator": hashlib.sha256(self.reused).hexdigest()} if self.reused else {}

    def as_table(self, wanted: bool) -> pd.DataFrame:
        """The stored estimator in one cell."""
        content = wanted and (
            self.reused or estimators.to_bytes(self.estimator, json.loads(self.recipe.text))
        )
        return pd.DataFrame(
            {"content": pd.array([content or b""], pd.ArrowDtype(pa.large_binary()))}
        )

    def calibration(self) -> pd.DataFrame:
        """A row for each estimated quantity."""
        table = pd.DataFrame(
            {"parameter": self.recipe.names, **self.estimator.calibration._asdict()}
        )
        # A landmark has a flat prior, and is learned only as a correction to a person's own frame.
        table.loc[self.recipe.setup.problem.size :, ["spearman", "abc_spearman", "shrinkage"]] = (
            np.nan
        )
        return table.assign(identified=~(table["shrinkage"] < LEAST_SHRINKAGE))

    def estimate(
        self, names: Any, trials: Trials, truth: Params, with_values: bool = True
    ) -> Estimated:
        """Fit participants. Any `truth` is ranked."""
        recipe, problem = self.recipe, self.recipe.setup.problem
        people, counts = simulations.measure(problem, trials), count_responses(problem, trials)
        with_values &= bool(recipe.names)
        reference = self.estimator.reference if with_values else simulated(recipe).reference
        near = reference.locate(people.summaries)
        columns: dict[str, np.ndarray] = {}
        responses = [trials[column.name] for column in problem.model.responses]
        is_constant = ~np.any(
            [np.fmax.reduce(x, (1, 2)) > np.fmin.reduce(x, (1, 2)) for x in responses], axis=0
        )
        troubles = {
            "no usable responses": counts == 0,
            f"no estimate: fewer than {FEWEST_RESPONSES} responses": counts < FEWEST_RESPONSES,
            "no estimate: the responses never change": ~(people.scale > 0) | is_constant,
        }
        is_usable = ~np.any(list(troubles.values()), axis=0)
        troubles[UNLIKE] = near.typicality < LEAST_TYPICALITY
        if with_values:
            columns = self._columns(names, people, near.accepted, truth)
            coverage = self.estimator.calibration.coverage
            troubles[UNCALIBRATED] = np.full(
                len(counts), (coverage != coverage.clip(*COVERAGE)).any()
            )
        summaries = np.array(simulations.summary_names(problem, recipe.design))
        checks = {"typicality": near.typicality, "least_typical_in": summaries[near.oddest]}
        if self.rivals:
            evidence = classifier(self.rivals)(people.summaries)
            checks = {"log_evidence": evidence[:, self.rivals.index(recipe)].astype(float)} | checks
        checks = {name: pd.Series(x).where(is_usable).array for name, x in checks.items()}
        status = np.select(list(troubles.values()), list(troubles), "ok").astype(object)
        return Estimated(None, columns, counts, status, checks)

    def _columns(
        self, names: Any, people: Any, accepted: np.ndarray, truth: Params
    ) -> dict[str, np.ndarray]:
        setup, estimator = self.recipe.setup, self.estimator
        kinds, known = simulations.quantities(setup.problem), as_columns(truth)
        values = np.transpose([known.get(kind.name, np.zeros(len(names))) for kind in kinds])
        ties = keys_for(setup.choices.seed, "ties", names)[:, :1] / 2**32 + 0 * values
        found = estimator.marginals(kinds, people, values, ties)
        by_rejection = estimators.from_frame(kinds, estimator.values[accepted].mean(1), people)
        parts = {"": found.mean, "_low": found.low, "_high": found.high, "_abc": by_rejection}
        columns: dict[str, np.ndarray] = {}
        for index, kind in enumerate(kinds):
            columns |= {
                kind.name + x: setup.units.restore(y[:, index], kind.unit) for x, y in parts.items()
            }
            if kind.name in known:
                columns[f"{kind.name}_rank"] = found.rank[:, index].astype(float)
        # In a person's own frame, a distance that is fixed in the target's units has no one value.
        has_frame = len(kinds) > setup.problem.size
        fixed = {
            p.name: np.broadcast_to(value, (len(names), *setup.problem.shape(p)))
            for p in setup.problem.model.parameters
            if (value := setup.choices.fixed.get(p.name)) is not None
            and not (has_frame and p.unit.power and np.any(value))
        }
        return columns | as_columns(fixed)


def fitter_for(setup: Setup, found: Dataset, stored: Stored | None) -> SimulationFitter:
    """For these people, with a stored estimator if that was trained for the same."""
    recipe = Recipe.of(setup, [setup.trials(cohort.trials) for cohort in found.layout.cohorts])
    if not recipe.names:
        raise InputError("Every parameter is held fixed, so there is nothing to fit.")
    return SimulationFitter(recipe, reused=None if stored is None else recipe.reuse(stored))


def job(run: dict[str, Any], fitter: SimulationFitter, found: Dataset, rows: pd.DataFrame) -> Job:
    """`rows` are the trials as they will be written."""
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

    plan = Plan(
        run,
        len(layout.participants),
        "participants",
        ["participants", "trials", "calibration", "estimator"],
    )
    return Job(plan, [Stretch(len(x.members), PIECE, partial(compute, x)) for x in layout.cohorts])
