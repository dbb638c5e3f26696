"""What simulated agents face: the model's own task, or a user's table."""

import math
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

import jax
import numpy as np
import pandas as pd

from noisecog.core.declarations import FromData
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import TracedSettings
from noisecog.core.trials import Rows
from noisecog.data.files import Data
from noisecog.data.layout import MOST_TRIALS, flatten, lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.engine.batch import map_chunks, take
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.workflows.choices import Choices

_PILOT_AGENTS, _PILOT_TRIALS = 256, 2**20


@dataclass(frozen=True)
class Design:
    """One or more sequences of trials. Agents take them in turn.

    Attributes:
        trials: Columns shaped (sequences, blocks, trials), with `present`. Any responses serve
            only the default settings.
        source_rows: Each trial's row in `labels`, or −1 where it has none.
        labels: The `block` and `trial` of those rows.
        task: The settings of the model's task, if that is the source.
        inputs: Otherwise, the names and checksums of the sources.
        words: For each column of words in a table, all of them in order.
        is_sample: Whether each agent gets a sequence of its own, and these are only the first few.
    """

    trials: dict[str, np.ndarray]
    source_rows: np.ndarray
    labels: pd.DataFrame
    task: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[dict[str, str], ...] = ()
    notes: tuple[str, ...] = ()
    words: dict[str, list[Any]] = field(default_factory=dict)
    first_agent: int = 1
    is_sample: bool = False

    def turns(self, agents: np.ndarray) -> np.ndarray:
        """The sequence of each agent."""
        return (agents - self.first_agent) % len(self.source_rows)

    def for_agents(self, choices: Choices, agents: np.ndarray) -> Design:
        """A design that holds the sequences of these consecutive agents."""
        return from_task(choices, agents) if self.is_sample else self

    def rows(self) -> Rows:
        """The data from which default settings follow."""
        return flatten([self.trials])


def read(model: Model, data: Data | None, reading: Reading) -> Design | None:
    """Each participant's inputs as a sequence."""
    if data is None:
        if reading != Reading():
            raise InputError("--column and --missing describe a design, but there is no --design.")
        return None
    informs_defaults = model.log_likelihood is not None and any(
        isinstance(setting.default, FromData) for setting in model.settings
    )
    responses = model.responses if informs_defaults else ()
    optional: list[Any] = ["participant", "block", "trial", *responses]
    table = read_table(data, model.inputs or ["trial"], optional, reading, order=model.order)
    if not any(c.name in table.headers for c in model.inputs) and "trial" in table.absent:
        raise InputError(
            f"{table.name}: has none of {', '.join(c.name for c in model.inputs)} or trial."
        )
    names = [
        c.name for c in (*model.inputs, *responses) if c.name in {*table.frame, *table.vectors}
    ]
    layout = lay_out(table, names, one_shape=True)
    (cohort,) = layout.cohorts
    labels = table.frame[["block", "trial"]]
    return Design(
        cohort.trials, cohort.source_rows, labels, {}, table.inputs, layout.notes, table.labels
    )


def _shorten(design: Design, choices: Choices) -> Design:
    """Of the task's settings, only `blocks` and `trials` apply to a table: they keep its start."""
    given = {k: x for k, x in choices.task_settings.items() if k not in choices.settings}
    if names := ", ".join(name for name in given if name not in ("blocks", "trials")):
        task = choices.model.task.name
        raise InputError(f"{names}: the design replaces the {task} task that this sets.")
    for name, most in zip(("blocks", "trials"), design.source_rows.shape[1:], strict=True):
        if given.get(name, 0) > most:
            raise InputError(f"{name} is {given[name]:,}, but the design has only {most:,}.")
    start = np.s_[:, : given.get("blocks"), : given.get("trials")]
    return replace(design, trials=take(design.trials, start), source_rows=design.source_rows[start])


def task_shape(choices: Choices) -> tuple[int, int]:
    """The blocks and trials of the model's own task, without generating it."""
    blocks, length = _shape(choices.model.task, tuple(choices.resolve_task().items()))
    if blocks * length > MOST_TRIALS:
        raise InputError(f"{blocks * length:,} trials an agent pass the limit of {MOST_TRIALS:,}.")
    return blocks, length


def choose(choices: Choices, table: Design | None) -> Design:
    """The user's table or, of the model's own task, enough for the default settings to follow."""
    if table is not None:
        return _shorten(table, choices)
    count = np.clip(_PILOT_TRIALS // math.prod(task_shape(choices)), 1, _PILOT_AGENTS)
    is_shared = choices.model.task.is_shared(choices.resolve_task())
    return replace(from_task(choices, np.arange(1, count + 1)), is_sample=not is_shared)


def from_task(choices: Choices, agents: np.ndarray) -> Design:
    """The model's own task: one sequence for all of `agents`, or one for each."""
    task, settings, shape = choices.model.task, choices.resolve_task(), task_shape(choices)
    keys = keys_for(choices.seed, "task", [1] if task.is_shared(settings) else agents)
    size = 1 if task.is_shared(settings) else max(1, 2**16 // math.prod(shape))
    columns = map_chunks(
        _generator(task), TracedSettings(settings), keys, size=size, label="Generating the task"
    )
    trials = {name: x.astype(np.float64) for name, x in columns.items()}
    trials["present"] = np.ones((len(keys), *shape), bool)
    block, trial = np.indices(shape).reshape(2, -1) + 1
    source_rows = np.broadcast_to(np.arange(block.size).reshape(shape), (len(keys), *shape))
    labels = pd.DataFrame({"block": block, "trial": trial})
    return Design(trials, source_rows, labels, dict(settings), first_agent=int(agents[0]))


@lru_cache(256)
def _shape(task: Task, settings: tuple[tuple[str, Any], ...]) -> tuple[int, int]:
    shapes = jax.eval_shape(lambda key: task.generate(key, dict(settings)), keys_for(0, "", [0])[0])
    return next(iter(shapes.values())).shape[:2]


@cache
def _generator(task: Task) -> Any:
    return compiled(jax.vmap(lambda settings, key: task.generate(key, settings), (None, 0)))
