"""Simulating agents."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from noisecog.core.errors import InputError
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.core.values import Count, read_value
from noisecog.data.source import MOST_ROWS
from noisecog.data.table import Data
from noisecog.engine.batch import chunk_size, lanes, map_chunks, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.workflows import design as designs
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.design import Design


@dataclass(frozen=True)
class Simulation:
    """Agents' trial-wise columns, shaped (agents, blocks, trials), and their true parameters."""

    agents: np.ndarray
    design: Design
    columns: dict[str, np.ndarray]
    params: dict[str, np.ndarray]

    def table(self) -> pd.DataFrame:
        """One row per trial, in the form that `fit` reads."""
        source_rows = self.design.source_rows[self.design.turns(self.agents)]
        kept = source_rows >= 0
        agent = np.nonzero(kept)[0]
        labels = self.design.labels.take(source_rows[kept]).reset_index(drop=True)
        columns = {"participant": self.agents[agent], **labels}
        columns |= {name: x[kept] for name, x in self.columns.items()}
        columns |= {name: x[agent] for name, x in as_columns(self.params).items()}
        return pd.DataFrame(columns, copy=False)


def simulate(
    choices: Choices, agents: int, data: Data | None, columns: Mapping[str, str]
) -> Simulation:
    """Draw parameters from the priors, unless they are fixed, and play the design."""
    count = read_value("agents", Count(1, MOST_ROWS), agents)
    design = designs.read(choices.model, data, columns)
    if design is None:
        _check_size(count, designs.task_shape(choices))
        design = designs.from_task(choices, np.arange(1, count + 1))
    else:
        design = designs.shorten(design, choices)
        _check_size(count, design.source_rows.shape[1:])
    return play(choices.resolve(design.rows()), design, np.arange(1, count + 1))


def play(
    setup: Setup,
    design: Design,
    agents: np.ndarray,
    own_values: Mapping[str, np.ndarray] | None = None,
    with_signals: bool = True,
) -> Simulation:
    """Simulate the agents with these numbers. Each depends only on the seed and its number."""
    problem, model = setup.problem, setup.problem.model
    given = take(design.trials, design.turns(agents))
    inputs = setup.standardize({x: given[x] for x in (*(c.name for c in model.inputs), "present")})
    # Fixed values travel with the agents, as each may have its own.
    fixed = {
        p.name: _per_agent(setup, p, len(agents))
        for p in model.parameters
        if p.name in problem.fixed
    } | dict(own_values or {})
    items = keys_for(setup.choices.seed, "agent", agents), setup.standardize(fixed), inputs
    footprint = problem.footprint(inputs)
    size = chunk_size(footprint, on_a_cpu=2 * lanes(footprint))
    params, made = map_chunks(
        _player(with_signals), replace(problem, fixed={}), items, size=size, label="Simulating"
    )

    columns = given | setup.restore(made)
    first = [c.name for c in (*model.inputs, *model.responses, *model.signals) if c.name in columns]
    ordered = {name: columns[name] for name in (*first, *columns) if name != "present"}
    params = setup.restore({p.name: params[p.name] for p in model.parameters})
    return Simulation(agents, design, ordered, params | dict(own_values or {}))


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


def _check_size(agents: int, shape: tuple[int, ...]) -> None:
    if (rows := agents * int(np.prod(shape))) > MOST_ROWS:
        raise InputError(f"{agents:,} agents make {rows:,} trials; the limit is {MOST_ROWS:,}.")


def _per_agent(setup: Setup, parameter: Any, agents: int) -> np.ndarray:
    value, shape = setup.choices.fixed[parameter.name], setup.problem.shape(parameter)
    if np.shape(value) not in ((), shape, (agents, *shape)):
        raise InputError(f"{parameter.name} needs one value, or one for each of {agents:,} agents.")
    return np.broadcast_to(value, (agents, *shape))


@cache
def _player(with_signals: bool) -> Any:
    return compiled(lambda problem, items: _play(problem, items, with_signals))


def _play(
    problem: Problem, items: tuple[Array, Params, Trials], with_signals: bool
) -> tuple[Params, Trials]:
    model = problem.model

    def one(item: tuple[Array, Params, Trials]) -> tuple[Params, Trials]:
        key, fixed, inputs = item
        prior_key, play_key = jax.random.split(key)
        params = replace(problem, fixed=dict(fixed)).sample(prior_key)
        made = model.simulate(play_key, params, inputs, problem.settings)
        if with_signals:
            made |= model.compute_signals(play_key, params, {**inputs, **made}, problem.settings)
        return params, {name: jnp.where(inputs["present"], x, jnp.nan) for name, x in made.items()}

    return vectorize(one, items, problem.footprint(items[2]))
