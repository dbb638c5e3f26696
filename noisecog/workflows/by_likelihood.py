"""Fitting participants with a model that has a likelihood, piece by piece."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.trials import Trials
from noisecog.data.layout import Cohort, Layout
from noisecog.engine.batch import compile_ahead, take
from noisecog.engine.keys import keys_for
from noisecog.inference import bank
from noisecog.inference.fitter import Fitter
from noisecog.inference.pooling import draws_per_half
from noisecog.inference.target import Target, make_target
from noisecog.workflows import derivation, shares
from noisecog.workflows.choices import Setup
from noisecog.workflows.dataset import Dataset
from noisecog.workflows.description import describe, rehearse
from noisecog.workflows.estimation import (
    Batch,
    estimate,
    free_columns,
    in_data_units,
    piece_size,
    with_responses,
)
from noisecog.workflows.jobs import Job, Stretch, Tables
from noisecog.workflows.phenotyping import behaviour, checks, covariates, grouping, repeats
from noisecog.workflows.pieces import Plan
from noisecog.workflows.simulation import as_columns


def job(
    run: dict[str, Any],
    setup: Setup,
    found: Dataset,
    rows: pd.DataFrame,
    regressors: covariates.Covariates | None,
) -> Job:
    """`rows` are the trials as they will be written."""
    fit = _Fit(setup, found.layout, found.troubles, rows, "split_half" in run)
    names, count = ["participants", "trials"], len(found.layout.participants)
    if setup.problem.model.predict is not None:
        names += ["learning_rates", *["residuals"] * fit.checks_model]
    names += ["narrowing"] * bool(fit.derives and setup.problem.model.shares)
    if regressors is None:
        return Job(Plan(run, count, "participants", names), fit.stretches())
    whole = Stretch(count, count, lambda _: fit.compute_group(regressors))
    return Job(Plan(run, count, "participants", [*names, *grouping.TABLES]), [whole])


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

    @property
    def derives(self) -> bool:
        return derivation.uses_draws(self.setup)

    def stretches(self) -> Iterator[Stretch]:
        kept = checks.REPLICAS if self.checks_model else derivation.DRAWS * self.derives
        target = replace(make_target(self.setup.problem), kept=kept // 2)
        for cohort, fitter in self._fitters(target, with_mode=True):
            piece = piece_size(fitter, cohort.source_rows.shape[1:])
            yield Stretch(fitter.group.size, piece, partial(self._compute, cohort, fitter))

    def compute_group(self, regressors: covariates.Covariates) -> Tables:
        """Everyone at once, as each one's estimate depends on the others."""
        people = self.layout.participants
        target = replace(make_target(self.setup.problem), kept=draws_per_half(len(people)))
        batches = []
        for cohort, fitter in self._fitters(target, with_mode=False):
            batches.append(self._estimate(cohort, fitter, np.arange(fitter.group.size)))
            fitter.release()
        pooled, group = grouping.pool(self.setup, batches, regressors, people)
        parts = list(map(self._tabulate, pooled, batches, strict=True))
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
        if places[0] == 0:
            compile_ahead(partial(self._rehearse_tables, fitter, trials))
        found = estimate(setup, fitter, names, trials, truth={}).despite(self.troubles[members])
        is_first = repeats.first_half(trials["present"])
        for suffix, kept in zip(
            repeats.HALVES * self.split_half, (is_first, ~is_first), strict=False
        ):
            shown = with_responses(setup, trials, kept)
            half = estimate(setup, fitter, names, shown, truth={}, with_mode=False).table({})
            found.columns.update({x + suffix: half[x].to_numpy() for x in free_columns(setup)})
        return Batch(members, names, trials, cohort.source_rows[chosen], fitter, found)

    def _rehearse_tables(self, fitter: Fitter, trials: Trials) -> None:
        problem, target = self.setup.problem, fitter.target
        rehearse(problem, trials)
        if self.checks_model:
            first, keys = take(trials, slice(1)), keys_for(0, "rehearsal", [0])
            sample = np.zeros((1, 2, target.kept, target.size), first["response"].dtype)
            checks.replicate(problem, keys, sample, first, first["response"])

    def _tabulate(self, batch: Batch, alone: Batch | None = None) -> Tables:
        """Tables of participants and of their rows, indexed by their places in the whole.

        In a hierarchy, `alone` has the same participants' own fits.
        """
        setup, model, found = self.setup, self.setup.problem.model, batch.found
        log_likelihood, signals, derived = describe(setup.problem, found.estimates, batch.trials)
        extra = as_columns(setup.restore({c.name: derived[c.name] for c in model.derived}))
        tables: Tables = {}
        if self.derives:
            draws = derivation.of_posterior(setup, batch)
            extra = derivation.columns(setup, draws)
            if model.shares:
                signals = derivation.mean_signals(setup, batch)
                # A hierarchy narrows everyone, whatever the design can tell.
                own = draws if alone is None else derivation.of_posterior(setup, alone)
                prior = derivation.of_prior(setup, batch)
                tables["narrowing"] = shares.narrowing(model.shares, own, prior, batch.members)
        extra["log_likelihood"] = in_data_units(setup, log_likelihood, found.counts)
        labels = self.layout.labels(batch.members)
        participants = pd.concat([labels, found.table(extra).set_axis(labels.index)], axis=1)

        kept = batch.source_rows >= 0
        shown = {
            name: np.where(found.unfitted[:, None, None], np.nan, x)[kept]
            for name, x in setup.restore({c.name: signals[c.name] for c in model.signals}).items()
        }
        rows = self.rows.take(batch.source_rows[kept]).assign(**shown)
        tables |= {"participants": participants, "trials": rows}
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
