"""Comparing models: each participant's evidence for each."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from noisecog.core.declarations import FromData
from noisecog.core.errors import InputError
from noisecog.core.trials import Trials
from noisecog.data.files import Data
from noisecog.data.layout import Cohort
from noisecog.data.reading import Reading
from noisecog.engine.batch import take
from noisecog.inference import bank
from noisecog.inference.fitter import Fitter
from noisecog.inference.target import make_target
from noisecog.workflows import by_simulation, dataset
from noisecog.workflows.by_simulation import SimulationFitter
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.estimation import (
    Estimated,
    check_fittable,
    estimate,
    piece_size,
    with_responses,
)
from noisecog.workflows.jobs import Job, Stretch, Tables
from noisecog.workflows.pieces import Plan
from noisecog.workflows.recipes import Recipe
from noisecog.workflows.records import describe_run

_FOLDS = 4
Weigh = Callable[[pd.Index, Trials], Estimated]


def prepare(choices: Mapping[str, Choices], data: Data, reading: Reading, held_out: bool) -> Job:
    """Check the models, by label, and the data. The items are each model's participants in turn."""
    if len(choices) < 2:
        raise InputError("A comparison needs at least two models.")
    for chosen in choices.values():
        check_fittable(chosen)
    found = dataset.read(list(choices.values()), data, reading)
    setups = {}
    for label, chosen in choices.items():
        try:
            setups[label] = found.resolve(chosen)
        except InputError as error:
            raise InputError(f"For {label}, {error}") from None
    check_comparable(setups)
    found = found.screened(*setups.values())
    notes = [*found.notes]
    simulators = all(setup.problem.model.log_likelihood is None for setup in setups.values())
    held_out &= not simulators
    if held_out and max(cohort.source_rows.shape[1] for cohort in found.layout.cohorts) < 2:
        held_out = False
        notes.append("With one block each there is none to hold out.")
    options = {f"{k} ({label})": x for label, c in choices.items() for k, x in c.options().items()}
    run = describe_run(
        "compare",
        options | {"models": list(choices), "held_out": held_out},
        seed=next(iter(choices.values())).seed,
        models={label: setup.record() for label, setup in setups.items()},
        **reading.record(),
        inputs=found.table.inputs,
        notes=notes,
    )
    people = found.layout.participants

    def compute(
        label: str, cohort: Cohort, weigh: Weigh, group: np.ndarray, places: np.ndarray
    ) -> Tables:
        setup, members = setups[label], cohort.members[group[places]]
        names, trials = people[members], setup.trials(take(cohort.trials, group[places]))
        table = weigh(names, trials).despite(found.troubles[members]).table({})
        table.insert(table.shape[1] - 2, "n_parameters", setup.problem.size)
        table.insert(0, "participant", names)
        table.insert(1, "model", label)
        order = members * len(setups) + list(setups).index(label)
        tables = {"evidence": table.set_axis(pd.Index(order))}
        if simulators:  # The first piece also holds what everyone shares.
            tables["confusion"] = by_simulation.confusion(recipes)[: None if order[0] == 0 else 0]
        return tables

    def stretches() -> Iterator[Stretch]:
        for (label, setup), cohort in itertools.product(setups.items(), found.layout.cohorts):
            if simulators:
                fitter = SimulationFitter(recipes[label], tuple(recipes.values()))
                weigh: Weigh = partial(fitter.estimate, truth={}, with_values=False)
                everyone = np.arange(len(cohort.members))
                yield Stretch(
                    len(everyone),
                    by_simulation.PIECE,
                    partial(compute, label, cohort, weigh, everyone),
                )
                continue
            target = make_target(setup.problem)
            for group in bank.groups(target, setup.trials(cohort.trials)):
                group = group._replace(alike=group.alike and not held_out)
                sampler = Fitter(target, "posterior", group, flat_mode=True)
                weigh = partial(_weigh, setup, sampler, held_out=held_out)
                piece = piece_size(sampler, cohort.source_rows.shape[1:])
                yield Stretch(
                    group.size, piece, partial(compute, label, cohort, weigh, group.members)
                )

    recipes = {
        label: Recipe.of(setup, [setup.trials(cohort.trials) for cohort in found.layout.cohorts])
        for label, setup in setups.items()
        if simulators
    }
    return Job(
        Plan(run, len(people) * len(setups), "fits", ["evidence", *["confusion"] * simulators]),
        stretches(),
    )


def check_comparable(setups: Mapping[str, Setup]) -> None:
    """Evidences can be compared only if they are densities of the same responses."""

    def scored(setup: Setup) -> str:
        period = setup.settings.get("period")
        model = setup.problem.model
        names = ", ".join(x.name for x in model.responses if x.applies(setup.settings))
        if model.log_likelihood is None:
            kind = model.summaries.name if model.summaries else "plain summaries"
            frame = [x.name for x in model.settings if isinstance(x.default, FromData)]
            return f"{kind} of {names}" + "".join(f", with {x} {setup.settings[x]}" for x in frame)
        return names + f" on a circle of period {period}" * (period is not None)

    for (label, setup), (other_label, other) in itertools.pairwise(setups.items()):
        if scored(setup) != scored(other):
            raise InputError(
                f"{label} explains {scored(setup)}, but {other_label} explains {scored(other)}, "
                "so their evidences cannot be compared."
            )
    if len({setup.settings.get("scored_trials", "all") for setup in setups.values()}) > 1:
        raise InputError(
            "These models would explain different trials. Choose for all of them, with "
            "--set scored_trials=test or --set scored_trials=all."
        )


def _weigh(
    setup: Setup, fitter: Fitter, names: pd.Index, trials: Trials, held_out: bool
) -> Estimated:
    whole = estimate(setup, fitter, names, trials, truth={})
    peak, size = whole.columns["max_log_likelihood"], setup.problem.size
    columns = {
        "log_evidence": whole.columns["log_evidence"],
        "bic": size * np.log(np.maximum(whole.counts, 1)) - 2 * peak,
        "max_log_likelihood": peak,
    }
    status = whole.status
    if held_out:
        # p(fold | the rest) is the evidence of the whole over that of the rest.
        fold = np.arange(trials["present"].shape[1]) % _FOLDS
        total = np.zeros(len(names))
        for index in np.unique(fold):
            shown = with_responses(setup, trials, (fold != index)[:, None])
            rest = estimate(setup, fitter, names, shown, truth={}, with_mode=False)
            gain = np.where(
                rest.counts, columns["log_evidence"] - rest.columns["log_evidence"], np.nan
            )
            total += np.where(rest.counts < whole.counts, gain, 0.0)
            shaky = (status == "ok") & (rest.status != "ok") & ~rest.unfitted
            status = np.where(shaky, "with a block held out: " + rest.status, status)
        columns["held_out"] = total
    return whole._replace(columns=columns, status=status)
