"""Time the spiking network's sweep beside NumPy, and measure its memory at full size.

python -m benchmarks.suboptimal
"""

import argparse
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.special import i1e

from benchmarks.timing import describe_machine, time_call
from noisecog.engine.hardware import workers
from noisecog.models.suboptimal import network

OUTPUTS, WEIGHTS = (16, 64, 256, 1024, 4096), ((1, 1), (1, 3), (1, 9))
_LARGEST = """
import resource
from noisecog.models.suboptimal import network
network.simulate(network.Network(), 4096, 100_000)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def numpy_estimates(
    design: network.Network, outputs: int, trials: int, seed: int = 0
) -> np.ndarray:
    """The same network, with the same shortcut of rank 2, in blocks that fit the cache."""
    rng, kappa = np.random.default_rng(seed), design.concentration
    gains, weights = np.asarray(design.gains, float), np.asarray(design.weights, float)
    inner, outer = (2 * np.pi * np.arange(x) / x for x in (design.inputs, outputs))
    inner, outer = (np.stack([np.cos(x), np.sin(x)]) for x in (inner, outer))
    rates = gains[:, None] * np.exp(kappa * (inner[0] - 1))
    scale = weights @ gains * design.inputs * i1e(kappa)
    found, block = np.empty(trials), max(2**16 // (outputs + rates.size), 1)
    for part in np.split(found, range(block, trials, block)):
        vector = weights @ rng.poisson(rates, (len(part), *rates.shape)) @ inner.T / scale
        x, y = outer @ rng.poisson(design.peak * np.exp(kappa * (vector @ outer - 1))).T
        part[:] = np.arctan2(y, x)
    return found


def numpy_sweep(trials: int, threads: int) -> np.ndarray:
    def error(seed: int) -> list[list[float]]:
        designs, own = [network.Network(weights=x) for x in WEIGHTS], trials // threads
        return [[np.mean(numpy_estimates(x, m, own, seed) ** 2) for m in OUTPUTS] for x in designs]

    with ThreadPoolExecutor(threads) as pool:
        return np.mean(list(pool.map(error, range(threads))), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000)
    trials, designs = parser.parse_args().trials, network.Network(weights=WEIGHTS)
    print(describe_machine())
    began = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", _LARGEST]))
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    seconds = time.perf_counter() - began
    print(f"4,096 neurons, 100,000 trials, from a cold start: {seconds:.1f} s, {megabytes:.0f} MB")
    if megabytes >= 2000:
        raise SystemExit("That is over the limit of 2 GB.")

    ours = time_call(network.sweep, designs, OUTPUTS, trials)
    errors = network.sweep(designs, OUTPUTS, trials)
    print(f"| Sweep of 15 networks, {trials:,} trials each | Time | Against noisecog | Results |")
    print(f"|---|--:|--:|--:|\n| noisecog, compiled | {ours:.2f} s | | |", flush=True)
    for threads in sorted({1, workers()}):
        began = time.perf_counter()
        gap = np.abs(numpy_sweep(trials, threads) / errors - 1).max()
        theirs = time.perf_counter() - began
        name = f"NumPy, {threads} thread{'s' * (threads > 1)}"
        print(f"| {name} | {theirs:.2f} s | {theirs / ours:.1f}× | within {gap:.1%} |", flush=True)


if __name__ == "__main__":
    main()
