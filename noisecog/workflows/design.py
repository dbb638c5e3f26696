"""What simulated agents face: the model's own task, or a user's table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.core.model import Task
from noisecog.core.settings import TracedSettings
from noisecog.core.trials import Rows
from noisecog.data.layout import MOST_TRIALS, flatten, lay_out
from noisecog.data.table import Data, read_table
from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.workflows.choices import Choices


@dataclass(frozen=True)
class Design:
    """One or more sequences of trials. Agents take them in turn.

    Attributes:
        trials: Columns shaped (sequences, blocks, trials), with `present`.
        source_rows: Each trial's row in `labels`, or −1 where it has none.
        labels: The `block` and `trial` of those rows.
        rows: The data from which default settings follow.
    """

    trials: dict[str, np.ndarray]
    source_rows: np.ndarray
    labels: pd.DataFrame
    rows: Rows

    def turns(self, agents: np.ndarray) -> np.ndarray:
        """The sequence of each agent, with agents numbered from 1."""
        return (agents - 1) % len(self.source_rows)


def from_table(choices: Choices, data: Data, columns: Mapping[str, str]) -> Design:
    """Each participant's inputs as a sequence. Responses serve only the default settings."""
    model = choices.model
    if choices.task_settings:
        names = ", ".join(choices.task_settings)
        raise InputError(f"{names}: the design replaces the {model.task.name} task that this sets.")
    inputs, responses = ([c.name for c in group] for group in (model.inputs, model.responses))
    table = read_table(data, ["trial", *inputs], ["participant", "block", *responses], columns)
    layout = lay_out(table, [x for x in (*inputs, *responses) if x in table.frame], one_shape=True)
    (cohort,) = layout.cohorts
    trials = {name: cohort.trials[name] for name in (*inputs, "present")}
    return Design(trials, cohort.source_rows, table.frame[["block", "trial"]], layout.rows)


def task_shape(choices: Choices) -> tuple[int, int]:
    """The blocks and trials of the model's own task, without generating it."""
    generate, settings = choices.model.task.generate, choices.resolve_task()
    shapes = jax.eval_shape(lambda key: generate(key, settings), keys_for(0, "", [0])[0])
    blocks, length = next(iter(shapes.values())).shape
    if blocks * length > MOST_TRIALS:
        raise InputError(f"{blocks * length:,} trials an agent pass the limit of {MOST_TRIALS:,}.")
    return blocks, length


def from_task(choices: Choices, agents: np.ndarray) -> Design:
    """The model's own task: one sequence for all of `agents`, or one for each."""
    task, settings, shape = choices.model.task, choices.resolve_task(), task_shape(choices)
    keys = keys_for(choices.seed, "task", [1] if task.is_shared(settings) else agents)
    size = max(1, 2**14 // (shape[0] * shape[1]))
    columns = map_chunks(
        _generator(task), TracedSettings(settings), keys, size=size, label="Generating the task"
    )
    trials = {name: x.astype(np.float64) for name, x in columns.items()}
    trials["present"] = np.ones((len(keys), *shape), bool)
    block, trial = np.indices(shape).reshape(2, -1) + 1
    source_rows = np.broadcast_to(np.arange(block.size).reshape(shape), (len(keys), *shape))
    inputs = {name: trials[name] for name in (*(c.name for c in choices.model.inputs), "present")}
    return Design(
        trials, source_rows, pd.DataFrame({"block": block, "trial": trial}), flatten([inputs])
    )


@cache
def _generator(task: Task) -> Any:
    return compiled(jax.vmap(lambda settings, key: task.generate(key, settings), (None, 0)))
