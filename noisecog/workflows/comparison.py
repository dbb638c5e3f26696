"""Comparing models: each participant's evidence for each, and what the cohort then says."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

from noisecog.core.errors import InputError
from noisecog.core.trials import Trials
from noisecog.data.files import Data
from noisecog.data.layout import Cohort
from noisecog.data.reading import Reading
from noisecog.engine.batch import take
from noisecog.inference import bank, selection
from noisecog.inference.fitter import Fitter, Status
from noisecog.inference.summary import INTERVAL
from noisecog.inference.target import make_target
from noisecog.workflows import by_simulation, dataset
from noisecog.workflows.by_simulation import Recipe, SimulationFitter
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.estimation import (
    Estimated,
    check_fittable,
    estimate,
    piece_size,
    with_responses,
)
from noisecog.workflows.jobs import Job, Stretch
from noisecog.workflows.pieces import Pieces, Plan
from noisecog.workflows.results import Comparison, describe_run

TWINS = 0.25
"""From this chance of mistaking one for the other, two models cannot be told apart."""
_FOLDS = 4
Tables = dict[str, pd.DataFrame]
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
        names = ", ".join(column.name for column in setup.problem.model.responses)
        if (model := setup.problem.model).log_likelihood is None:
            kind = "plain summaries" if model.summaries is None else model.summaries.name
            return (
                f"{kind} of {names}, with the placement {setup.settings.get('placement', 'known')}"
            )
        return names + f" on a circle of period {period}" * (period is not None)

    for (label, setup), (other_label, other) in itertools.pairwise(setups.items()):
        if scored(setup) != scored(other):
            raise InputError(
                f"{label} explains {scored(setup)}, but {other_label} explains {scored(other)}, "
                "so their evidences cannot be compared."
            )


def finish(pieces: Pieces) -> Comparison:
    """Everyone with an evidence for every model takes part."""
    run = pieces.plan.run
    labels = list(run["models"])
    evidence = pieces.dataset("evidence").to_table().to_pandas().sort_index().reset_index(drop=True)

    def by_model(column: str) -> np.ndarray:
        return evidence[column].to_numpy().reshape(-1, len(labels))

    counts, status = by_model("n_trials"), by_model("status")
    # A model under which someone's responses are impossible has lost for that person.
    log_evidence = np.where(status == Status.NO_LIKELIHOOD.value, -np.inf, by_model("log_evidence"))
    usable = ~np.isnan(log_evidence).any(1) & np.isfinite(log_evidence).any(1)
    usable &= (counts == counts[:, :1]).all(1) & (status != by_simulation.UNLIKE).any(1)
    # That one model could not have made these data is no trouble, if another could.
    status = np.where(usable[:, None] & (status == by_simulation.UNLIKE), "ok", status)
    log_evidence = np.maximum(log_evidence[usable], -1e30)
    found = selection.select(log_evidence)

    people = evidence.loc[:: len(labels), ["participant"]].reset_index(drop=True)
    best = pd.Series(labels, dtype="str").take(log_evidence.argmax(1))
    people["best_model"] = best.set_axis(np.flatnonzero(usable))
    people.loc[usable, "probability"] = special.softmax(log_evidence, axis=1).max(1)
    people["status"] = [_status(labels, *row) for row in zip(status, usable, strict=True)]

    low, high = (
        stats.beta.ppf(x, found.counts, found.counts.sum() - found.counts) for x in INTERVAL
    )
    models = pd.DataFrame(
        {
            "model": labels,
            "frequency": found.frequency,
            "frequency_low": low,
            "frequency_high": high,
            "exceedance": found.exceedance,
            "protected_exceedance": found.protected_exceedance,
            "best_for": np.bincount(log_evidence.argmax(1), minlength=len(labels)),
        }
    )
    for name in ("log_evidence", "bic", "held_out"):
        if name in evidence:
            values = by_model(name)[usable]
            complete = values[np.isfinite(values).all(1)]
            models[name] = complete.sum(0) if len(complete) else np.nan
    if not usable.any():
        models[models.columns[1:6]] = np.nan
    run = run | {"omnibus_risk": float(found.omnibus_risk), "compared": int(usable.sum())}
    pairs, confusion = _pairs(labels, log_evidence, found), None
    if "confusion" in pieces.plan.tables:
        confusion = pieces.dataset("confusion").to_table().to_pandas().reset_index(drop=True)
    return Comparison(models, people, evidence, pairs, confusion, run=run)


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


def _status(labels: Sequence[str], statuses: np.ndarray, usable: bool) -> str:
    troubles = [
        f"{x}: {status}" for x, status in zip(labels, statuses, strict=True) if status != "ok"
    ]
    if usable:
        return "; ".join(troubles) or "ok"
    cause = statuses[0] if len({*statuses}) == 1 else "; ".join(troubles)
    return f"left out: {cause if troubles else 'the models score different trials'}"


def _pairs(labels: list[str], log_evidence: np.ndarray, found: selection.Selection) -> pd.DataFrame:
    """The more frequent of each pair comes first."""
    pairs = itertools.combinations(np.argsort(-found.frequency, kind="stable"), 2)
    rows = [
        (labels[first], labels[second], *selection.contest(log_evidence, found, first, second))
        for first, second in pairs
        if len(log_evidence)
    ]
    table = pd.DataFrame(rows, columns=["model", "other", *selection.Contest._fields])
    return table.assign(told_apart=table["confusion"] < TWINS)
