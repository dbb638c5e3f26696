"""Parameter recovery: simulate agents, and fit them as real participants would be."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core import noise
from noisecog.core.errors import InputError
from noisecog.core.values import Count, read_value
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.engine.batch import take
from noisecog.inference import bank
from noisecog.inference.fitter import Fitter
from noisecog.inference.target import make_target
from noisecog.workflows import design as designs
from noisecog.workflows import recovery_summary
from noisecog.workflows.by_simulation import PIECE, SimulationFitter
from noisecog.workflows.choices import Setup
from noisecog.workflows.conditions import Condition, Study
from noisecog.workflows.design import Design
from noisecog.workflows.estimation import Estimated, estimate, piece_size
from noisecog.workflows.jobs import Job, Stretch
from noisecog.workflows.people import EarlierFit, read_people
from noisecog.workflows.pieces import Plan
from noisecog.workflows.recipes import Recipe
from noisecog.workflows.records import describe_run
from noisecog.workflows.simulation import as_columns, play

MOST_AGENTS = 100_000_000
_KEPT_BANKS = 2
Method = Callable[[np.ndarray, Any, Any], Estimated]
"""`method(agents, trials, truth)`."""


def prepare(
    study: Study,
    agents: int,
    data: Data | None,
    reading: Reading,
    agents_from: EarlierFit | None,
    modes: bool,
) -> Job:
    """Check the whole study. Its items are the agents of each condition in turn."""
    count = read_value("agents", Count(1, MOST_AGENTS), agents)
    if study.has_rivals and agents_from is not None:
        raise InputError("--agents-from gives agents of one model, so name only that one.")
    model = study.models[0].model
    people = None if agents_from is None else read_people(agents_from, model, study.seed)
    design = designs.read(model, data, reading)
    conditions = study.conditions(design, people)
    if (total := count * len(conditions)) > MOST_AGENTS:
        raise InputError(f"The sweep has {total:,} agents in all; the limit is {MOST_AGENTS:,}.")

    options = {"agents": count, "modes": modes, **_options(conditions)}
    run = describe_run(
        "recover",
        options,
        model=", ".join(candidate.model.name for candidate in study.fit_models),
        seed=conditions[0].fitted.choices.seed,
        agents=count,
        conditions=[condition.record() for condition in conditions],
        **reading.record(),
        inputs=[*(design.inputs if design else ()), *([people.record()] if people else ())],
        notes=[*(design.notes if design else ()), *(people.notes if people else ())],
    )
    stretches = _stretches(conditions, count, modes)
    return Job(Plan(run, total, "agents", ["agents"]), stretches, recovery_summary.so_far)


def _stretches(conditions: list[Condition], count: int, modes: bool) -> Iterator[Stretch]:
    fitters: list[Fitter] = []
    served = None
    for number, condition in enumerate(conditions, start=1):
        compute, design = partial(_compute, condition, number), condition.design
        if condition.fitted.problem.model.log_likelihood is None:
            yield Stretch(
                count, PIECE, partial(compute, _by_simulation(condition, conditions), None)
            )
            continue
        # Rivals' agents share one model's fitters, unless their own options change the task.
        needed = (
            condition.pair.get("fitted"),
            condition.swept,
            design.task,
            design.source_rows.shape,
        )
        if needed != served:
            fitters, served = _fitters(condition, count, modes), needed
        for fitter in fitters:
            method, group = partial(estimate, condition.fitted, fitter), fitter.group
            piece = piece_size(fitter, design.source_rows.shape[1:])
            yield Stretch(group.size, piece, partial(compute, method, group.members))
            if not condition.pair or len(fitters) > _KEPT_BANKS:
                fitter.release()


def _options(conditions: list[Condition]) -> dict[str, Any]:
    """Each side's options: one value or, where conditions differ, a list of them."""
    each = [
        {
            f"{name} ({side})": value
            for side, setup in (("simulated", x.simulated), ("fitted", x.fitted))
            for name, value in setup.choices.options().items()
        }
        for x in conditions
    ]
    lists = {name: [options.get(name) for options in each] for names in each for name in names}
    return {name: x[0] if x.count(x[0]) == len(x) else x for name, x in lists.items()}


def _fitters(condition: Condition, count: int, modes: bool) -> list[Fitter]:
    setup, design = condition.fitted, condition.design
    target, sequences = make_target(setup.problem), len(design.source_rows)
    if design.is_sample:
        groups = iter([bank.Group(np.zeros(1, int), count)])
    else:
        copies = count // sequences + (np.arange(sequences) < count % sequences)
        groups = bank.groups(target, _all_answered(setup, design), copies)
    return [Fitter(target, setup.choices.estimator, group, with_mode=modes) for group in groups]


def _by_simulation(condition: Condition, conditions: list[Condition]) -> Method:
    def recipe(own: Condition) -> Recipe:
        return Recipe.of(own.fitted, [_all_answered(own.fitted, condition.design)])

    rivals = {x.pair["fitted"]: x for x in conditions if x.pair and x.swept == condition.swept}
    fitter = SimulationFitter(recipe(condition), tuple(map(recipe, rivals.values())))
    return partial(fitter.estimate, with_values=len({*condition.pair.values()}) < 2)


def _all_answered(setup: Setup, design: Design) -> dict[str, Any]:
    answered = np.where(design.trials["present"], 0.0, np.nan)
    return setup.trials(design.trials | {c.name: answered for c in setup.problem.model.responses})


def _compute(
    condition: Condition,
    number: int,
    method: Method,
    members: np.ndarray | None,
    places: np.ndarray,
) -> dict[str, pd.DataFrame]:
    if members is not None and not condition.design.is_sample:
        # Agents take the design's sequences in turn, and this group has only some of those.
        turn, member = np.divmod(places, len(members))
        places = turn * len(condition.design.source_rows) + members[member]
    table = _recover(condition, method, places + 1)
    labels = pd.DataFrame({"condition": number, **condition.pair}, table.index)
    return {"agents": pd.concat([labels, table], axis=1)}


def _recover(condition: Condition, method: Method, agents: np.ndarray) -> pd.DataFrame:
    simulated, fitted = condition.simulated, condition.fitted
    design = condition.design.for_agents(simulated.choices, agents)
    people = {name: take(x, (agents - 1) % len(x)) for name, x in condition.people.items()}
    played = play(simulated, design, agents, people, with_signals=False)

    present = design.trials["present"][design.turns(agents)]
    trials = fitted.trials(played.columns | {"present": present})
    known = played.params
    if simulated.problem.model.predict and simulated.choices.fixed.get(noise.SD.name) == 0:
        # Without noise there is nothing of it to recover.
        known = {k: x for k, x in known.items() if k not in [p.name for p in noise.PARAMETERS]}
    truth = {
        p.name: known[p.name]
        for p in fitted.problem.free
        if p.name in known and known[p.name].shape[1:] == fitted.problem.shape(p)
    }
    if is_rival := len({*condition.pair.values()}) > 1:
        # Zeros, not nothing, so that the program for the model's own agents serves again.
        truth = {
            p.name: np.zeros((len(agents), *fitted.problem.shape(p))) for p in fitted.problem.free
        }
    found = method(agents, trials, fitted.standardize(truth)).table({})
    if is_rival:  # A rival's parameters have no true values.
        found = found.filter(
            ["log_evidence", "effective_draws", "typicality", "n_trials", "status"]
        )
        known = {}
    true = {f"{name}_true": x for name, x in as_columns(known).items()}
    return pd.concat([pd.DataFrame({"agent": agents, **true}), found], axis=1)
