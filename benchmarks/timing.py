"""Timing a whole command, as a user meets it. Needs a Unix."""

import os
import platform
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import baselines
from noisecog.engine.hardware import workers

# A child's peak memory starts at its parent's, so a small parent stands in between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def time_command(*arguments: object, cache: Path | None = None) -> Cost:
    """From the start of Python to its exit. Without `cache`, everything compiles afresh."""
    command = [
        sys.executable,
        "-c",
        _MEASURE,
        sys.executable,
        "-m",
        "noisecog",
        *map(str, arguments),
    ]
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache or empty)}
        began = time.perf_counter()
        peak = int(subprocess.check_output(command, env=environment))
        return Cost(time.perf_counter() - began, peak / (1e6 if sys.platform == "darwin" else 1e3))


def time_call(
    function: Callable[..., Any], *arguments: Any, repeats: int = 1, **options: Any
) -> float:
    """The seconds of the quickest call after a first, which compiles."""
    function(*arguments, **options)
    return min(timeit.repeat(lambda: function(*arguments, **options), number=1, repeat=repeats))


def describe_machine() -> str:
    software = f"Python {platform.python_version()}, JAX {version('jax')}"
    return f"{platform.machine()}, {workers()} cores, {software}"


def sample_people(table: pd.DataFrame, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places, shared outcomes and responses of a random few of the bird task's people."""
    ordered = table.sort_values(["participant", "block", "trial"])
    outcomes, responses = (
        ordered[x].to_numpy(float).reshape(-1, 4, 50) for x in ("outcome", "response")
    )
    places = np.random.default_rng(0).choice(len(responses), count, replace=False)
    return places, outcomes[0], responses[places]


def time_baseline(table: pd.DataFrame, count: int) -> tuple[float, np.ndarray]:
    """Measure and print the baseline on `count` people."""
    print(describe_machine())
    seconds, lowest = baselines.numpy_and_scipy(*sample_people(table, count)[1:])
    print(f"Baseline: {seconds:.2f} s a person, over {count} people", flush=True)
    return seconds, lowest
