"""Time `noisecog fit cbf` on the bird data, beside the baselines.

python -m benchmarks.fit TRIALS.csv.gz
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import noisecog
from benchmarks import baselines
from benchmarks.timing import sample_people, time_baseline, time_call, time_command

PRESET = {"preset": "chen-piray-2026"}
_LONG = 30  # Seconds. Beyond this compilation hardly matters, so a job is timed only cold.


def jobs(people: pd.DataFrame) -> dict[str, tuple[pd.DataFrame, dict[str, str]]]:
    rng = np.random.default_rng(0)
    patchy = people.assign(response=people["response"].mask(rng.random(len(people)) < 0.1))
    # A nudge too small to change the fits, after which no two people can share a bank.
    apart = people.assign(outcome=people["outcome"] + rng.normal(0, 0.01, len(people)))
    count = people["participant"].nunique()
    return {
        "Preset": (people, PRESET),
        "Default": (people, {}),
        "Default, 10% of responses missing": (patchy, {}),
        "Default, own outcomes": (apart, {}),
        "Default, own outcomes, simulated": (noisecog.simulate("cbf", count, outcomes="own"), {}),
        "Default, one person": (people[people["participant"] == people["participant"][0]], {}),
        "Default, simulated, 6 blocks of 80": (
            noisecog.simulate("cbf", 3000, blocks=6, trials=80),
            {},
        ),
    }


def compare_searches(people: pd.DataFrame, count: int) -> float:
    """Print each method's speed and reach on a sample, and return the baseline's seconds."""
    baseline, by_scipy = time_baseline(people, count)
    places, outcomes, responses = sample_people(people, count)
    seconds, by_adam = baselines.vmap_and_adam(outcomes, responses)
    print(f"vmap(grad) and Adam: {seconds:.2f} s a person")
    modes = noisecog.fit("cbf", people, progress=False, **PRESET).participants[baselines.NAMES]
    points = special.logit(modes.to_numpy()[places] * [1, 1, 2, 2])
    ours = [baselines.objective(x, outcomes, y) for x, y in zip(points, responses, strict=True)]
    found = pd.DataFrame({"baseline": by_scipy, "Adam": by_adam, "noisecog": ours})
    near = found.le(found.min(axis=1) + 0.1, axis=0).sum()
    print(f"Within 0.1 of the lowest objective, of {count}: {near.to_dict()}\n")
    return baseline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="the bird task's tidy table")
    parser.add_argument("--sample", type=int, default=16, help="people fitted by the baselines")
    arguments = parser.parse_args()
    people = pd.read_csv(arguments.trials)
    baseline = compare_searches(people, arguments.sample)

    print("| Job | People | Cold | Against the baseline | Peak memory | Warm | In Python | ok |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (table, options) in jobs(people).items():
        with tempfile.TemporaryDirectory() as scratch:
            data, out, cache = (Path(scratch, x) for x in ("trials.csv", "fit", "cache"))
            table.to_csv(data, index=False)
            flags = [f"--{option}={value}" for option, value in options.items()]
            command = "fit", "cbf", data, "--out", out, "--overwrite", *flags
            cold, again = time_command(*command, cache=cache), " |"
            status = noisecog.load(out).participants["status"]
            if cold.seconds < _LONG:
                warm = time_command(*command, cache=cache).seconds
                in_python = time_call(noisecog.fit, "cbf", table, progress=False, **options)
                again = f"{warm:.1f} s | {in_python:.1f} s"
        print(
            f"| {name} | {len(status):,} | {cold.seconds:.1f} s "
            f"| {baseline * len(status) / cold.seconds:.3g}× | {cold.megabytes:,.0f} MB "
            f"| {again} | {(status == 'ok').sum():,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
