"""A model's kernels on agents from its own task, for checks of the model and of a device."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from noisecog.core.model import Model
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.engine.agents import Agents, for_each
from noisecog.engine.batch import vectorize
from noisecog.engine.keys import keys_for
from noisecog.workflows import design, simulation
from noisecog.workflows.choices import choose


class Example(NamedTuple):
    """Agents from the prior on the model's own task, in standard units."""

    problem: Problem
    params: dict[str, Any]
    trials: dict[str, Any]

    @property
    def agents(self) -> Agents:
        """With a key for each."""
        return keys_for(0, "probe", range(len(self.trials["present"]))), self.params, self.trials  # type: ignore[return-value]

    def total(self, point: Array, trials: Trials) -> Array:
        """The log likelihood at a point on the unconstrained scale."""
        problem = self.problem
        return problem.call(problem.model.log_likelihood, problem.constrain(point), trials).sum()


def example(model: Model, count: int) -> Example:
    """That many agents, with their responses."""
    choices, agents = choose(model, {}, with_task=True), np.arange(1, count + 1)
    task = design.from_task(choices, agents)
    setup = choices.resolve(task.rows())
    played = simulation.play(setup, task, agents)
    trials = {c.name: played.columns[c.name] for c in (*model.inputs, *model.responses)}
    trials["present"] = task.trials["present"][task.turns(agents)]
    return Example(setup.problem, setup.standardize(played.params), setup.standardize(trials))


def simulation_of(problem: Problem, agents: Agents) -> dict[str, Array]:
    """Fresh responses."""
    model, (keys, params, trials) = problem.model, agents
    inputs = {name: trials[name] for name in (*(c.name for c in model.inputs), "present")}
    made = for_each(problem, lambda x: model.simulate(*x, problem.settings), (keys, params, inputs))
    return {column.name: made[column.name] for column in model.responses}


def likelihood_of(problem: Problem, agents: Agents) -> dict[str, Array]:
    """Each agent's log likelihood at its own parameters, with any gradient."""
    model = problem.model

    def of_one(agent: Agents) -> dict[str, Array]:
        key, params, trials = agent

        def total(free: Params) -> Array:
            assert model.log_likelihood is not None
            return model.log_likelihood(key, {**params, **free}, trials, problem.settings).sum()

        if not model.differentiable:
            return {"log_likelihood": total({})}
        value, slopes = jax.value_and_grad(total)({p.name: params[p.name] for p in problem.free})
        return {"log_likelihood": value, **slopes}

    return vectorize(of_one, agents, 4 * problem.footprint(agents[2]))


def kernels(model: Model) -> dict[str, Any]:
    """Those of the two that a model has, by the name of their work."""
    return {"simulation": simulation_of} | (
        {"likelihood": likelihood_of} if model.log_likelihood else {}
    )
