"""Time the particle filter beside its peers, then its fit and `compare` beside the CBF baseline.

python -m benchmarks.learners TRIALS.csv.gz

The `particles` library asks for NumPy 1 but runs on 2: pip install --no-deps particles, with numba,
joblib and scikit-learn.
"""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import noisecog
from benchmarks import particle_peers
from benchmarks.timing import time_baseline, time_call, time_command

MODELS = ("cbf", "particle-filter", "delta-rule", "kalman", "vkf", "hgf", "change-point")
MOVES = {"volatility_rate": 0.5, "stochasticity_rate": 0.5, "jump_sd": 0.5}


def compare_filters(person: pd.DataFrame) -> None:
    """Ours is the whole of `simulate_arrays`: each agent has its own random numbers."""
    blocks = person["outcome"].to_numpy().reshape(4, 50)
    peers = [particle_peers.with_numpy] + [particle_peers.with_particles] * bool(
        find_spec("particles")
    )

    def run_peer(peer, count: int) -> None:
        for block in np.tile(blocks, (3, 1)):
            peer(block, count, (0.5, 0.5), 0.5)

    print("| Particles | Filters | Million steps a second | NumPy | particles |")
    print("|--:|--:|--:|--:|--:|")
    for count, agents in ((10_000, 128), (1000, 1024), (100, 8192)):
        options = {"design": person, "preset": "piray-daw-2024", "particles": count, **MOVES}
        seconds = time_call(
            noisecog.simulate_arrays, "particle-filter", agents, repeats=3, **options
        )
        ours = agents * blocks.size * count / seconds / 1e6
        theirs = [
            3 * blocks.size * count / time_call(run_peer, x, count, repeats=3) / 1e6 for x in peers
        ]
        cells = " | ".join(f"{x:.3g} ({ours / x:.2g}×)" for x in theirs)
        print(f"| {count:,} | {4 * agents:,} | {ours:.0f} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="the bird task's tidy table")
    path = parser.parse_args().trials
    people = pd.read_csv(path)
    baseline = time_baseline(people, 8)[0] * people["participant"].nunique()
    compare_filters(people[:200][["block", "trial", "outcome"]])
    print("\n| Command | Cold | Against the baseline | Peak memory |\n|---|--:|--:|--:|")
    for name, command in {
        "fit particle-filter": ("fit", "particle-filter", path),
        "The same, preset": ("fit", "particle-filter", path, "--preset", "piray-daw-2024"),
        "compare, seven models": ("compare", *MODELS, "--data", path),
    }.items():
        with tempfile.TemporaryDirectory() as out:
            seconds, megabytes = time_command(*command, "--out", out)
        print(
            f"| {name} | {seconds:.0f} s | {baseline / seconds:.0f}× | {megabytes:,.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
