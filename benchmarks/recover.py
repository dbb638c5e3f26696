"""Time `noisecog recover cbf`, beside the baseline.

python -m benchmarks.recover TRIALS.csv.gz
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import noisecog
from benchmarks.timing import time_baseline, time_call, time_command

INDEPENDENT = {"noise_sd": 5, "noise_autocorrelation": 0}
JOBS = [
    ("Default", 1000, {}),
    ("Default", 10_000, {}),
    ("Default", 100_000, {}),
    ("Independent noise of SD 5", 1000, INDEPENDENT),
    ("Independent noise of SD 5", 100_000, INDEPENDENT),
    ("Independent noise of SD 5", 1_000_000, INDEPENDENT),
    ("Default, 6 blocks of 80", 5000, {"blocks": 6, "trials": 80}),
    ("Student-t noise", 500, {"noise_df": 4}),
    ("Own outcomes", 500, {"outcomes": "own"}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="the bird task's tidy table, for the baseline")
    parser.add_argument("--sample", type=int, default=16, help="people fitted by the baseline")
    parser.add_argument("--most", type=int, default=10**6, help="skip jobs with more agents")
    arguments = parser.parse_args()
    baseline, _ = time_baseline(pd.read_csv(arguments.trials), arguments.sample)

    print("| Job | Agents | Cold | Against the baseline | Peak memory | In Python |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, agents, values in (job for job in JOBS if job[1] <= arguments.most):
        flags = [f"--set={setting}={value}" for setting, value in values.items()]
        with tempfile.TemporaryDirectory() as out:
            cold = time_command("recover", "cbf", "--agents", agents, "--out", out, *flags)
        in_python = ""
        if agents <= 1000 and "outcomes" not in values:
            seconds = time_call(noisecog.recover, "cbf", agents, progress=False, **values)
            in_python = f"{seconds:.1f} s"
        print(
            f"| {name} | {agents:,} | {cold.seconds:.0f} s "
            f"| {baseline * agents / cold.seconds:,.0f}× | {cold.megabytes:,.0f} MB "
            f"| {in_python} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
