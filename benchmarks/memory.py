"""Time baseball SVMs beside scikit-learn, and step-by-step walks beside NumPy.

python -m benchmarks.memory
"""

import argparse
import time
from importlib.metadata import version

import jax
import numpy as np
from sklearn import config_context

from benchmarks.likelihoods import svm_sampling as peer
from benchmarks.timing import describe_machine, time_call
from noisecog.engine.keys import keys_for
from noisecog.models.memory import designs, stepping, svm


def training_sets(count: int) -> np.ndarray:
    """Tables of wins in the 140 training games of simulated seasons."""
    seasons = jax.jit(jax.vmap(designs.simulate_season))(keys_for(0, "season", range(count)))
    splits = jax.jit(jax.vmap(designs.split_season))(keys_for(0, "split", range(count)), seasons)
    return np.asarray(splits.actual, int)


def scikit_learn(tables: np.ndarray, cost: float, sharing: float) -> np.ndarray:
    """One fit of the 280 items for each table, at the default tolerance."""
    games = np.indices(tables.shape[1:]).reshape(2, -1).T
    kernel, found = peer.game_kernel(games, games, sharing), []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for wins in tables:
            items = np.repeat(np.arange(2 * len(games)), np.append(wins.T, wins))
            rows = kernel[items % len(games)]
            among = rows[:, items % len(games)]
            found.append(peer.evidence(among, rows, items < len(games), cost, tolerance=1e-3))
    return np.stack(found, 1).reshape(2, *tables.shape)


def numpy_walks(p: np.ndarray, upper: int, lower: int) -> tuple[np.ndarray, ...]:
    """All walks side by side. Those that end drop out, and one gamma draw gives a walk's time."""
    rng, active, place = np.random.default_rng(0), np.arange(len(p)), np.zeros(len(p), np.int8)
    chose_a, steps, step = np.zeros(len(p), bool), np.zeros(len(p), np.int32), 0
    while active.size:
        step += 1
        place += 2 * (rng.random(active.size, np.float32) < p).view(np.int8) - 1
        if (has_ended := (place == upper) | (place == -lower)).any():
            ended, going = np.flatnonzero(has_ended), np.flatnonzero(~has_ended)
            steps[active[ended]], chose_a[active[ended]] = step, place[ended] > 0
            active, place, p = active[going], place[going], p[going]
    return chose_a, steps, rng.standard_gamma(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--svms", type=int, default=1000)
    parser.add_argument("--walks", type=int, default=4_000_000)
    options = parser.parse_args()
    print(f"{describe_machine()}, scikit-learn {version('scikit-learn')}")
    print("| Work | noisecog | Peer | Ratio | Agreement |\n|---|--:|--:|--:|---|")

    def row(work: str, ours: float, theirs: float, agreement: str) -> None:
        times = f"{ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}×"
        print(f"| {work} | {times} | {agreement} |", flush=True)

    tables = training_sets(options.svms)
    for cost, sharing in ((0.01, 0.5), (0.1, 0.5), (1.0, 0.5), (1.0, 0.25)):
        began = time.perf_counter()
        expected = scikit_learn(tables, cost, sharing)
        theirs = time.perf_counter() - began
        ours = time_call(svm.solve_seasons, tables, cost, sharing, repeats=3)
        gap = np.abs(np.subtract(*svm.solve_seasons(tables, cost, sharing) - expected)).max()
        work = f"{len(tables):,} SVMs, C = {cost:g}, s = {sharing:g}, beside scikit-learn"
        row(work, ours, theirs, f"decision values within {gap:.0e}")

    even, mixed = np.full(options.walks, 0.6), np.random.default_rng(0).random(options.walks)
    for name, p, bound in (("0.6", even, 3), ("uniform", mixed, 3), ("uniform", mixed, 6)):
        case = p.astype(np.float32), bound, bound
        ours, theirs = (time_call(x, *case, repeats=2) for x in (stepping.run_walks, numpy_walks))
        means = " and ".join(f"{x(*case)[1].mean():.2f}" for x in (stepping.run_walks, numpy_walks))
        work = f"{len(p):,} walks, p {name}, bounds ±{bound}, beside NumPy"
        row(work, ours, theirs, f"mean steps {means}")


if __name__ == "__main__":
    main()
