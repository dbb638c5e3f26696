"""Running a model's simulator for many agents."""

import math
from collections.abc import Callable
from typing import Any

from jax import Array

from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.engine.batch import chunk_size, lanes, vectorize

Agents = tuple[Array, Params, Trials]
"""Keys, parameters and inputs, each with a first axis of agents."""


def for_each(problem: Problem, function: Callable[[Agents], Any], agents: Agents) -> Any:
    """Inside a program, apply a function of `simulate` in the way that suits the model."""
    if problem.model.side_by_side:
        return function(agents)
    return vectorize(function, agents, problem.footprint(agents[2]))


def agents_per_chunk(problem: Problem, inputs: Trials) -> int:
    """How many to simulate in one launch."""
    footprint, (_, blocks, length) = problem.footprint(inputs), inputs["present"].shape
    if not problem.model.side_by_side:
        return chunk_size(footprint, on_a_cpu=2 * lanes(footprint))
    # Only the state needs to fit the cache; the length bounds a chunk's memory.
    state = max(problem.model.state_size(problem.settings), math.ceil(length / 32))
    return lanes(blocks * state)
