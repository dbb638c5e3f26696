"""Simulating agents."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from noisecog.core import noise
from noisecog.core.declarations import Parameter
from noisecog.core.errors import InputError
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.core.values import Choice, Count, read_value
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.source import MOST_ROWS
from noisecog.engine.agents import agents_per_chunk, for_each
from noisecog.engine.batch import map_chunks, put, take
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import breadth, floor_power_of_two
from noisecog.engine.keys import keys_for
from noisecog.engine.progress import announce
from noisecog.workflows import design as designs
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.design import Design

MOST_NUMBERS = 500_000_000
"""In all the arrays of one simulation: 4 GB."""
_PIECE_TRIALS = 2**22
_REDRAWS = 100


@dataclass(frozen=True)
class Simulation:
    """Agents' columns, shaped (agents, blocks, trials), and their values, one for each agent."""

    setup: Setup
    agents: np.ndarray
    design: Design
    columns: dict[str, np.ndarray]
    params: dict[str, np.ndarray]
    derived: dict[str, np.ndarray]

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything by name. Where a task knows no blocks, neither do the arrays."""
        names = [setting.name for setting in self.setup.problem.model.task.settings]
        is_flat = "blocks" not in names and self.design.source_rows.shape[1] == 1
        return {name: x[:, 0] if is_flat else x for name, x in self.columns.items()} | self.values()

    def values(self) -> dict[str, np.ndarray]:
        """The parameters that played a part, as users write them, and the derived quantities."""
        shown = {
            p.name: _as_written(p, self.params[p.name])
            for p in self.setup.problem.model.parameters
            if p.applies(self.setup.settings) and not np.isnan(self.params[p.name]).all()
        }
        return shown | self.derived

    def table(self) -> pd.DataFrame:
        """One row per trial, in the form that `fit` reads."""
        source_rows = self.design.source_rows[self.design.turns(self.agents)]
        kept = source_rows >= 0
        agent = np.nonzero(kept)[0]
        labels = self.design.labels.take(source_rows[kept]).reset_index(drop=True)
        columns = {"participant": self.agents[agent], **labels}
        columns |= as_columns({name: x[kept] for name, x in self.columns.items()})
        model = self.setup.problem.model
        for column in model.inputs:
            if column.labels is not None:
                places = np.nan_to_num(columns[column.name], nan=-1).astype(int)
                words = self.design.words.get(column.name) or column.labels
                columns[column.name] = (
                    pd.Series(words or range(1, places.max() + 2)).reindex(places).array
                )
        for column in (*model.inputs, *model.responses):
            if column.options and not np.isnan(columns.get(column.name, np.nan)).any():
                columns[column.name] = columns[column.name].astype(np.int64)
        # Words are converted once an agent, not once a row.
        values = pd.DataFrame(as_columns(self.values()), range(len(self.agents)))
        columns |= dict(values.take(agent).reset_index(drop=True))
        return pd.DataFrame(columns, copy=False)


def simulate(
    choices: Choices, agents: int, data: Data | None, reading: Reading, as_table: bool
) -> Simulation:
    """Draw parameters from the priors, unless they are fixed, and play the design."""
    setup, design, count = _prepare(choices, agents, data, reading)
    model, trials = choices.model, count * design.source_rows[0].size
    width = sum(x[0, 0, 0].size for x in design.trials.values())
    most = MOST_NUMBERS // (width + len(model.responses) + len(model.signals))
    if trials > (most := min(most, MOST_ROWS) if as_table else most):
        raise InputError(
            f"{count:,} agents make {trials:,} trials; the limit is {most:,}. "
            "Use fewer, or keep only their statistics."
        )
    numbers = np.arange(1, count + 1)
    return play(setup, design.for_agents(choices, numbers), numbers)


def simulate_in_pieces(
    choices: Choices, agents: int, data: Data | None, reading: Reading
) -> Iterator[Simulation]:
    """The same agents as `simulate` gives, a few thousand at a time."""
    setup, design, count = _prepare(choices, agents, data, reading)
    width = 1 + len(choices.model.responses) // 2
    piece = floor_power_of_two(_PIECE_TRIALS // design.source_rows[0].size // width) * breadth()
    announce("Agents", planned=count)
    for start in range(0, count, piece):
        numbers = np.arange(start, min(start + piece, count)) + 1
        fixed = {
            p.name: _per_agent(setup, p, count)[numbers - 1]
            for p in choices.model.parameters
            if p.name in setup.choices.fixed
        }
        part = replace(setup, choices=replace(setup.choices, fixed=fixed))
        yield play(part, design.for_agents(choices, numbers), numbers)
        announce("Agents", finished=len(numbers))


def play(
    setup: Setup,
    design: Design,
    agents: np.ndarray,
    own_values: Mapping[str, np.ndarray] | None = None,
    with_signals: bool = True,
) -> Simulation:
    """Simulate the agents with these numbers. Each depends only on the seed and its number."""
    problem, model = setup.problem, setup.problem.model
    names = [*(column.name for column in model.inputs), "present"]
    inputs = _deal(setup.standardize({x: design.trials[x] for x in names}), design, agents)
    # Fixed values travel with the agents, as each may have its own.
    fixed = {
        p.name: _per_agent(setup, p, len(agents))
        for p in model.parameters
        if p.name in problem.fixed
    } | dict(own_values or {})
    given = setup.standardize(fixed), inputs

    def attempt(rows: Any, purpose: str) -> tuple[Params, dict[str, np.ndarray]]:
        items = keys_for(setup.choices.seed, purpose, agents[rows]), *take(given, rows)
        program, size = _player(with_signals), agents_per_chunk(problem, inputs)
        return map_chunks(program, replace(problem, fixed={}), items, size=size, label="Simulating")

    params, made = attempt(slice(None), "agent")
    # Some parameters break a learner. They have no likelihood, so no agent should have them.
    can_vary = any(p.name not in fixed and p not in noise.PARAMETERS for p in model.parameters)
    for redraw in range(_REDRAWS if model.predict else 0):
        broken = np.flatnonzero((np.isnan(made["response"]) & inputs["present"]).any((1, 2)))
        if not broken.size:
            break
        if not can_vary or redraw == _REDRAWS - 1:
            warnings.warn(
                f"{model.name} breaks down for {broken.size:,} agents with these parameters and "
                "outcomes. Their responses are empty from there on.",
                stacklevel=2,
            )
            break
        put((params, made), broken, attempt(broken, f"agent, redraw {redraw}"))

    given_only = {
        k: x for k, x in design.trials.items() if k not in [c.name for c in model.responses]
    }
    columns = _deal(given_only, design, agents) | setup.restore(made)
    derived = {c.name: columns.pop(c.name) for c in model.derived if c.name in columns}
    first = [c.name for c in (*model.inputs, *model.responses, *model.signals) if c.name in columns]
    ordered = {name: columns[name] for name in (*first, *columns) if name != "present"}
    params = setup.restore({p.name: params[p.name] for p in model.parameters})
    return Simulation(setup, agents, design, ordered, params | dict(own_values or {}), derived)


def as_columns(values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One column per number: an array parameter `rate` becomes `rate_1`, `rate_2`, …"""
    return {
        f"{name}_{index}" if x.ndim > 1 else name: column
        for name, x in values.items()
        for index, column in enumerate(x.reshape(len(x), -1).T, start=1)
    }


def column_names(parameter: str, columns: Iterable[str]) -> list[str]:
    """The columns that `as_columns` made of a parameter."""
    return [name for name in columns if re.fullmatch(rf"{re.escape(parameter)}(_\d+)?", name)]


def _prepare(
    choices: Choices, agents: int, data: Data | None, reading: Reading
) -> tuple[Setup, Design, int]:
    count = read_value("agents", Count(1, MOST_ROWS), agents)
    design = designs.choose(choices, designs.read(choices.model, data, reading))
    return choices.resolve(design.rows()), design, count


def _deal(trials: Mapping[str, np.ndarray], design: Design, agents: np.ndarray) -> dict[str, Any]:
    """Each agent's sequence, without a copy where that is possible."""
    turns, sequences = design.turns(agents), len(design.source_rows)
    if sequences == 1:
        return {name: np.broadcast_to(x, (len(agents), *x.shape[1:])) for name, x in trials.items()}
    return (
        dict(trials) if np.array_equal(turns, np.arange(sequences)) else take(dict(trials), turns)
    )


def _per_agent(setup: Setup, parameter: Parameter, agents: int) -> np.ndarray:
    value, shape = setup.choices.fixed[parameter.name], setup.problem.shape(parameter)
    if np.shape(value) not in ((), shape, (agents, *shape)):
        what = f"one value, a list of {shape[0]}, or such a list" if shape else "one value, or one"
        raise InputError(f"{parameter.name} needs {what} for each of {agents:,} agents.")
    return np.broadcast_to(value, (agents, *shape))


def _as_written(parameter: Parameter, values: np.ndarray) -> np.ndarray:
    if isinstance(parameter.allowed, Choice):
        return np.array(parameter.allowed.words)[values.astype(int)]
    return values.astype(np.int64) if isinstance(parameter.allowed, Count) else values


@cache
def _player(with_signals: bool) -> Any:
    return compiled(lambda problem, items: _play(problem, items, with_signals))


def _play(
    problem: Problem, items: tuple[Array, Params, Trials], with_signals: bool
) -> tuple[Params, Trials]:
    model, (keys, fixed, inputs) = problem.model, items
    prior_keys, play_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    params = jax.vmap(lambda key, x: replace(problem, fixed=dict(x)).sample(key))(prior_keys, fixed)

    signals = {column.name for column in model.signals}

    def respond(item: tuple[Array, Params, Trials]) -> dict[str, Array]:
        made = model.simulate(*item, problem.settings)
        if not with_signals:
            return {name: x for name, x in made.items() if name not in signals}
        # The compiler drops whatever the simulation has given already.
        return model.compute_signals(*item[:2], {**item[2], **made}, problem.settings) | made

    made, present = for_each(problem, respond, (play_keys, params, inputs)), inputs["present"]
    per_agent = {column.name for column in model.derived}
    return params, {
        name: x
        if name in per_agent
        else jnp.where(jnp.expand_dims(present, range(3, x.ndim)), x, jnp.nan)
        for name, x in made.items()
    }
