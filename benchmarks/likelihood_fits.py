"""Fits of 500 simulated participants, once compiled, beside a loop in NumPy and SciPy.

python -m benchmarks.likelihood_fits [MODEL...]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import noisecog
from benchmarks.scipy_loop import Loop
from benchmarks.timing import describe_machine
from noisecog.data.reading import Reading
from noisecog.engine.batch import take
from noisecog.models import MODELS
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose

PEOPLE, SAMPLE, PATIENCE = 500, 20, 8.0  # The baseline stops after so many people, or seconds.


def measure(name: str) -> str:
    model = noisecog.get_model(name)
    drawn = {p.name for p in model.parameters} | {c.name for c in (*model.signals, *model.derived)}
    table = noisecog.simulate(name, PEOPLE)
    table = table[[x for x in table if x not in drawn and x.rpartition("_")[0] not in drawn]]
    # To compile. A particle filter's whole fit is too long to run twice.
    noisecog.fit(name, table[table["participant"] <= (8 if model.rough_log_likelihood else PEOPLE)])
    began = time.perf_counter()
    ours = noisecog.fit(name, table).participants
    seconds = time.perf_counter() - began

    choices = choose(model, {})
    found = dataset.read([choices], table, Reading())
    loop, rng, fits = Loop(found.resolve(choices)), np.random.default_rng(0), []
    began = time.perf_counter()
    while len(fits) < SAMPLE and (len(fits) < 3 or time.perf_counter() - began < PATIENCE):
        fits.append(loop.fit(take(found.layout.cohorts[0].trials, len(fits)), rng))
    baseline = (time.perf_counter() - began) / len(fits) * PEOPLE

    theirs, same = pd.DataFrame([x.means for x in fits]), ours[: len(fits)]
    gaps = [
        (same[x] - theirs[x]).abs() / ((same[f"{x}_high"] - same[f"{x}_low"]) / 3.29)
        for x in theirs
        if f"{x}_low" in same and (same[f"{x}_high"] > same[f"{x}_low"]).all()
    ]
    evidence = np.median(np.abs(same["log_evidence"] - [x.log_evidence for x in fits]))
    return (
        f"| `{name}` | {len(table) // PEOPLE:,} | {seconds:.2f} s | {baseline:,.0f} s | "
        f"{baseline / seconds:.0f}× | {np.median(gaps):.2f} | {evidence:.2f} | "
        f"{(ours['status'] == 'ok').sum()} |"
    )


def main(names: list[str]) -> None:
    known = {x.stem.replace("_", "-") for x in Path(__file__).with_name("likelihoods").iterdir()}
    print(describe_machine())
    print("| Model | Rows each | noisecog | Baseline | Ratio | Means | Evidence | `ok` |")
    for name in names or [x for x in MODELS if x in known]:
        print(measure(name), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
