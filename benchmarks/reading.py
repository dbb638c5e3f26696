"""Time `noisecog.check` on large CSV files, beside a bare `pandas.read_csv`.

python -m benchmarks.reading TRIALS.csv.gz
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import noisecog
from benchmarks.timing import describe_machine, time_call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="the bird task's tidy table")
    people = pd.read_csv(parser.parse_args().trials)

    def copies(count: int) -> pd.DataFrame:
        return pd.concat(
            people.assign(participant=people["participant"] + 643 * x) for x in range(count)
        )

    tables = {
        "The bird data, ten times": lambda: copies(10),
        "Forty times": lambda: copies(40),
        "Ten times, shuffled, with IDs as words": lambda: (
            copies(10)
            .sample(frac=1)
            .assign(participant=lambda x: "p" + x["participant"].astype("str"))
        ),
        "Simulated, 20 columns at full precision": lambda: noisecog.simulate("cbf", 6500),
    }
    print(f"{describe_machine()}, pandas {pd.__version__}")
    print("| File | Rows | check | Against read_csv |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, make in tables.items():
            (table := make()).to_csv(path := Path(scratch, "trials.csv"), index=False)
            ours, theirs = (
                time_call(noisecog.check, "cbf", path, repeats=5),
                time_call(pd.read_csv, path, repeats=5),
            )
            print(f"| {name} | {len(table):,} | {ours:.2f} s | {ours / theirs:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
