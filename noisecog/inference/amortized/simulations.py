"""Simulated agents and their summaries, on trials like the people's."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.problem import Problem
from noisecog.core.summaries import SIMULATIONS, Summaries
from noisecog.core.trials import Params, Trials
from noisecog.core.units import Unit
from noisecog.core.values import Number
from noisecog.engine import counter
from noisecog.engine.agents import agents_per_chunk, for_each
from noisecog.engine.batch import join, lanes, map_chunks, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.statistics import masked

FEWEST_RESPONSES = 16
HELD_OUT = 4096
_MOST_SEQUENCES, _MOST_TRIALS = 1024, 10**10
_COUNT = "number of responses"


class Design(NamedTuple):
    """The trials that simulated agents take.

    Attributes:
        inputs: Columns shaped (sequences, blocks, trials), with `present`.
        answered: For each response, where those sequences have one. If None the inputs never
            vary, and agents get any lengths and gaps, so as to serve other people too.
    """

    inputs: dict[str, Any]
    answered: dict[str, Any] | None

    def describe(self) -> dict[str, Any]:
        """As plain values, so that two can be compared."""
        _, blocks, trials = self.inputs["present"].shape
        arrays = jax.tree.leaves(
            take(self.inputs, np.s_[0, 0, 0]) if self.answered is None else self
        )
        checksum = hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in arrays)).hexdigest()
        return {
            "most blocks": blocks,
            "most trials": trials,
            "the checksum of the people's own inputs": checksum[:8],
        }


class Quantity(NamedTuple):
    """One number that is estimated."""

    name: str
    unit: Unit
    is_discrete: bool


class Measured(NamedTuple):
    """Agents' summaries, shaped (agents, summaries), with each one's origin and scale."""

    summaries: np.ndarray
    origin: np.ndarray
    scale: np.ndarray


def design_for(model: Model, batches: Sequence[Trials]) -> Design:
    """From people's padded trials."""
    shape = np.max([trials["present"].shape[1:] for trials in batches], axis=0)
    names = [column.name for column in model.inputs]
    values = {x: np.unique(np.concatenate([b[x][b["present"]] for b in batches])) for x in names}
    if len(model.responses) == 1 and all(len(x) == 1 for x in values.values()):
        # One of a few lengths, none of them round, so that similar data sets share an estimator.
        length = min(
            int(x * 2**n) for n in range(4, 18) for x in (1.125, 1.625) if x * 2**n >= shape[1]
        )
        present = np.ones((1, shape[0], length), bool)
        return Design({x: present * values[x] for x in names} | {"present": present}, None)

    def pad(x: Any) -> np.ndarray:
        widths = [(0, 0), *((0, n) for n in shape - x.shape[1:])]
        return np.pad(x[::stride], widths, constant_values=False if x.dtype == bool else np.nan)

    stride = math.ceil(sum(len(trials["present"]) for trials in batches) / _MOST_SEQUENCES)
    trials = join([{name: pad(x) for name, x in batch.items()} for batch in batches])
    answered = {column.name: ~np.isnan(trials[column.name]) for column in model.responses}
    usable = np.any(list(answered.values()), axis=0).sum((1, 2)) >= FEWEST_RESPONSES
    design = Design({name: trials[name] for name in (*names, "present")}, answered)
    return take(design, usable) if usable.any() else design


def quantities(problem: Problem) -> list[Quantity]:
    """Each element of each free parameter, then the landmarks."""
    found = [
        Quantity(
            p.name + f"_{index + 1}" * bool(problem.shape(p)),
            p.unit,
            not isinstance(p.allowed, Number),
        )
        for p in problem.free
        for index in range(math.prod(problem.shape(p)))
    ]
    landmarks = summaries_of(problem.model).place(problem.settings)
    return found + [Quantity(column.name, column.unit, False) for column in landmarks]


def check_size(problem: Problem, design: Design) -> None:
    """Refuse what would take days."""
    count, each = problem.settings[SIMULATIONS.name], design.inputs["present"][0].size
    if count * each > _MOST_TRIALS:
        raise InputError(
            f"{count:,} simulations of {each:,} trials pass the limit of {_MOST_TRIALS:,} trials. "
            "Use fewer, with --set simulations=N."
        )


def simulate(problem: Problem, design: Design) -> tuple[Measured, np.ndarray]:
    """Agents from the priors, with their quantities. The last `HELD_OUT` are for checks."""
    numbers = np.arange(problem.settings[SIMULATIONS.name] + HELD_OUT, dtype=np.uint32)
    size = agents_per_chunk(problem, design.inputs)
    return map_chunks(_simulate, (problem, design), numbers, size=size, label="Simulating")


def measure(problem: Problem, trials: Trials) -> Measured:
    """People's summaries."""
    size = lanes(trials["present"][0].size)
    return map_chunks(_measure, problem, trials, size=size, label="Summarising")


def summary_names(problem: Problem, design: Design) -> list[str]:
    """In the order of `Measured.summaries`."""
    trials = take(design.inputs, 0)
    trials |= {column.name: trials["present"] * 1.0 for column in problem.model.responses}
    compute = summaries_of(problem.model).compute
    return [_COUNT, *sorted(jax.eval_shape(compute, trials, problem.settings))]


def summaries_of(model: Model) -> Summaries:
    """The model's own or, failing those, plain statistics of each response."""

    def compute(trials: Trials, settings: Any) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for name in (column.name for column in model.responses):
            x = trials[name]
            found |= masked.named_quantiles(name, x, (0.05, 0.25, 0.5, 0.75, 0.95))
            found |= {f"mean {name}": masked.mean(x), f"SD of {name}": jnp.log(masked.sd(x))}
            found[f"{name} autocorrelation"] = masked.correlation(x, masked.earlier(x))
            for other in (c.name for c in (*model.inputs, *model.responses) if c.name != name):
                found[f"{name} by {other}"] = masked.slope(x, trials[other])
                found[f"{name} with {other}"] = masked.correlation(x, trials[other])
                found[f"{name} by the last {other}"] = masked.slope(
                    x, masked.earlier(trials[other])
                )
        return found

    return model.summaries or Summaries("plain summaries", compute)


def _measure_one(problem: Problem, trials: Trials) -> Measured:
    summaries = summaries_of(problem.model)
    found = summaries.compute(trials, problem.settings)
    count = jnp.log(problem.model.count_scored(trials, problem.settings))
    values = jnp.stack([count, *(found[name] for name in sorted(found))])
    frame = (jnp.asarray(x, float) for x in summaries.frame(trials, problem.settings))
    return Measured(jnp.where(jnp.isfinite(values), values, jnp.nan), *frame)  # type: ignore[arg-type]


@compiled
def _measure(problem: Problem, trials: Trials) -> Measured:
    return vectorize(lambda own: _measure_one(problem, own), trials, trials["present"][0].size)


def _any_lengths(key: Array, blocks: int, length: int) -> tuple[Any, Any]:
    """`present` and `answered`. Half of the agents have about the full length."""
    chance, place, gaps, share = jax.random.uniform(key, (4,))
    shortest = min(FEWEST_RESPONSES, length)
    longest = jnp.where(
        chance < 0.5, length * (0.65 + 0.35 * place), shortest * (length / shortest) ** place
    )
    words = counter.uniform(counter.words(key, np.arange(blocks)[:, None], np.arange(length + 1)))
    lengths = longest * jnp.where((np.arange(blocks) > 0) & (share < 0.3), words[:, 0], 1.0)
    count = jnp.where(share < 0.7, blocks, jnp.ceil(blocks * words[0, 0]))
    present = (np.arange(length) < lengths[:, None]) & (np.arange(blocks) < count)[:, None]
    return present, present & (words[:, 1:] > 4.5 * jnp.maximum(gaps - 0.7, 0.0) ** 2)


@compiled
def _simulate(shared: tuple[Problem, Design], numbers: Array) -> tuple[Measured, Array]:
    problem, design = shared
    model, settings, summaries = problem.model, problem.settings, summaries_of(problem.model)
    sequences, blocks, length = design.inputs["present"].shape

    def prepare(number: Array) -> tuple[Array, Params, Trials, Any]:
        keys = jax.random.split(jax.random.fold_in(problem.key, number), 5)
        inputs, answered = take(design, number % sequences)
        if answered is None:
            inputs["present"], mask = _any_lengths(keys[0], blocks, length)
            answered = {model.responses[0].name: mask}
        return keys, problem.sample(keys[1]), summaries.vary(keys[2], inputs, settings), answered

    def finish(agent: tuple[Array, Trials]) -> Measured:
        return _measure_one(problem, summaries.record(*agent, settings))

    keys, params, inputs, answered = jax.vmap(prepare)(numbers)
    made = for_each(problem, lambda x: model.simulate(*x, settings), (keys[:, 3], params, inputs))
    trials = {**inputs, **{name: jnp.where(x, made[name], jnp.nan) for name, x in answered.items()}}
    values = [params[p.name].reshape(len(numbers), -1) for p in problem.free]
    values += [jnp.full((len(numbers), 1), x) for x in summaries.place(settings).values()]
    found = vectorize(finish, (keys[:, 4], trials), blocks * length)
    return found, jnp.hstack([jnp.zeros((len(numbers), 0)), *values])
