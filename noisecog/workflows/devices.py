"""Checking a device's results against the CPU's, and timing both."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from noisecog.core.model import Model
from noisecog.engine.agents import agents_per_chunk
from noisecog.engine.batch import map_chunks, take
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import cores, snapshot, using
from noisecog.engine.progress import announce
from noisecog.workflows import probes

_AGENTS = 256
_SECONDS, _MOST_NUMBERS = 0.2, 2**26  # A timing's batch grows until it reaches one of these.
_ROUNDING = 1e-3
_SURE = 5.0  # Standard errors.
_LABEL = "Checking the models"


class _Probe(NamedTuple):
    """`run(count)` gives the results of that many agents, who repeat after the first few."""

    run: Callable[[int], Any]
    chunk: int
    results: Any


def check(models: Sequence[Model]) -> pd.DataFrame:
    """A row for each model's simulation, and for its likelihood with any gradient."""
    inherited = snapshot()

    def prepare(model: Model) -> list[tuple[Model, str, int, _Probe, _Probe]]:
        with inherited():
            with using("cpu"):
                found = probes.example(model, _AGENTS)
            numbers = sum(x[0].size for x in found.trials.values())
            return [
                (model, work, numbers, _probe(kernel, found, "cpu"), _probe(kernel, found, None))
                for work, kernel in probes.kernels(model).items()
            ]

    announce(_LABEL, planned=2 * len(models))
    pairs, rows = [], []
    with ThreadPoolExecutor(cores()) as pool:  # Compiling takes far longer than running.
        for found in pool.map(prepare, models):
            pairs += found
            announce(_LABEL, finished=1)
    for model, work, numbers, ours, theirs in pairs:
        # An estimate from random numbers can go another way after one rounding, as a chain can.
        is_exact = work == "likelihood" and model.differentiable
        rates = [_rate(probe, _MOST_NUMBERS // numbers) for probe in (ours, theirs)]
        rows.append((model.name, work, *compare(ours.results, theirs.results, is_exact), *rates))
        announce(_LABEL, finished=work == "simulation")
    names = ["model", "work", "same", "agrees", "cpu_per_second", "device_per_second"]
    table = pd.DataFrame(rows, columns=names)
    return table.assign(ratio=table["device_per_second"] / table["cpu_per_second"])


def compare(expected: Any, found: Any, is_exact: bool) -> tuple[float, bool]:
    """The share of agents whose numbers are the same but for rounding, and whether all is well.

    Unless results are exact, the other agents may differ as independent runs would.
    """
    are_same: Any = True
    are_alike: Any = True
    for ours, theirs in zip(*map(jax.tree.leaves, (expected, found)), strict=True):
        ours, theirs = (np.asarray(x, float).reshape(len(x), -1) for x in (ours, theirs))
        typical = np.median(np.abs(ours[np.isfinite(ours)])) if np.isfinite(ours).any() else 0.0
        is_close = np.isclose(theirs, ours, _ROUNDING, _ROUNDING * typical, equal_nan=True)
        are_same &= is_close.all(1)
        for measure in (np.mean, np.std):
            with np.errstate(invalid="ignore"):
                signs = np.nan_to_num(np.sign(measure(theirs, axis=1) - measure(ours, axis=1)))
            signs = signs[~is_close.all(1)]
            are_alike &= abs(signs.sum()) <= _SURE * np.sqrt(len(signs))
        are_alike &= abs(np.isfinite(theirs).mean() - np.isfinite(ours).mean()) < 0.01
    same = float(np.mean(are_same))
    return same, bool(are_alike and (same >= 0.95 or not is_exact))


def _probe(kernel: Any, found: probes.Example, device: str | None) -> _Probe:
    program, agents = compiled(kernel), found.agents
    with using(device):
        size = agents_per_chunk(found.problem, found.trials)

    def run(count: int) -> Any:
        items = take(agents, np.arange(count) % _AGENTS)
        with using(device):
            began = time.perf_counter()
            results = map_chunks(program, found.problem, items, size=size, label="Probing")
        return results, time.perf_counter() - began

    return _Probe(run, size, run(_AGENTS)[0])


def _rate(probe: _Probe, most: int) -> float:
    count = max(_AGENTS, min(probe.chunk, most))  # Fewer would pay for a whole chunk.
    while (seconds := probe.run(count)[1]) < _SECONDS and 4 * count <= most:
        count *= 4
    return count / seconds
