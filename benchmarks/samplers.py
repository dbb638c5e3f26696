"""Time the samplers and the statistics, beside samplr, BlackJAX and a Numba loop.

python -m benchmarks.samplers
"""

import argparse
import tempfile
from pathlib import Path

import noisecog
from benchmarks import sampler_peers as peers
from benchmarks.timing import describe_machine, time_call, time_command

AGENTS, TRIALS = 4096, 1024
MIXTURE = "mixture([0.3, 0.7], normal(-4, 1), normal(4, 1))"
OTHER_WORK = {
    "MC3, one agent": ("mc3", 1, {}),
    "MC3, 4 to 6 chains, a mixture": (
        "mc3",
        3000,
        {"target": MIXTURE, "priors": {"chains": "integers(4, 6)"}},
    ),
    "MC3, 3 dimensions": ("mc3", 3000, {"target": "normal([0, 1, 2], 1)"}),
    "MH, a drifting t": ("mh", 3000, {"target": "t(3, 0, 8)", "drift_sd": 1}),
    "ABS, δ = 10, small steps": ("abs", 1000, {"threshold": 10, "step_sd": 0.1, "trials": 777}),
}


def rate(items: int, *call: object, **options: object) -> float:
    """A second, at the best of three."""
    return items / time_call(*call, repeats=3, **options)  # type: ignore[arg-type]


def beside_peers() -> None:
    print(
        "| Work | noisecog, a second | samplr | BlackJAX | Numba, one core |\n|---|--:|--:|--:|--:|"
    )
    samples, series = AGENTS * TRIALS, noisecog.simulate_arrays("mc3", AGENTS)["response"]
    for work in ("mc3", "mcrec", "abs", "slope"):
        if work == "slope":
            ours = rate(AGENTS, noisecog.series_statistics, series, "spectral_slope")
        else:
            ours = rate(samples, noisecog.simulate_arrays, work, AGENTS, trials=TRIALS)
        theirs = [peers.samplr_rate(work), None, None]
        if work in ("mc3", "mcrec"):
            for index, peer in enumerate((peers.with_blackjax, peers.with_numba), start=1):
                theirs[index] = samples / time_call(peer, work, AGENTS, TRIALS)
                assert abs(peer(work, AGENTS, TRIALS).var() - 1) < 0.02
        cells = [f"{x:,.0f} ({ours / x:,.1f}×)" if x else "" for x in theirs]
        print(f"| {work} | {ours:,.0f} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10**6, help="kept as statistics alone")
    count = parser.parse_args().series
    print(describe_machine())
    beside_peers()

    print("\n| Work | Agents | Seconds | Trials a second |\n|---|--:|--:|--:|")
    for name, (model, agents, values) in OTHER_WORK.items():
        seconds = time_call(noisecog.simulate_arrays, model, agents, repeats=3, **values)
        trials = agents * values.get("trials", TRIALS)
        print(f"| {name} | {agents:,} | {seconds:.3f} | {trials / seconds:,.0f} |", flush=True)

    print("\n| Command | Cold | Peak memory |\n|---|--:|--:|")
    headlines = "spectral_slope,change_kurtosis,volatility_clustering,tail_exponent"
    with tempfile.TemporaryDirectory() as scratch:
        rows, judged, kept, out = (Path(scratch, x) for x in ("a.csv", "b.csv", "c.csv", "out"))
        noisecog.simulate("bayesian-sampler", 40, out=judged)
        for name, line in {
            "Simulate 100 MC3 series": ("simulate", "mc3", "--out", rows),
            "Diagnose them, with 200 shuffles each": ("diagnose", rows, "--out", out),
            f"Keep 4 statistics of {count:,} MC3 series": (
                "simulate",
                "mc3",
                "--agents",
                count,
                "--statistics",
                headlines,
                "--out",
                kept,
            ),
            "Fit the Bayesian Sampler to 40 agents": (
                "fit",
                "bayesian-sampler",
                judged,
                "--out",
                out,
            ),
        }.items():
            cost = time_command(*line, "--overwrite")
            print(f"| {name} | {cost.seconds:.0f} s | {cost.megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
