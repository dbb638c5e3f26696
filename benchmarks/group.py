"""Time `noisecog fit cbf --group`, beside the CBF baseline and full NUTS.

python -m benchmarks.group TRIALS.csv.gz
"""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from numpyro.diagnostics import effective_sample_size

import noisecog
from benchmarks import full_nuts
from benchmarks.timing import time_baseline, time_call, time_command
from noisecog.data.reading import Reading
from noisecog.engine.hardware import workers
from noisecog.inference.target import make_target
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose

FORMULA = "~ C(experiment)"


def against_full_nuts(people: pd.DataFrame, count: int = 16) -> None:
    """Ours includes the individuals' fits. One chain of full NUTS is credited for every core."""
    names = np.linspace(1, people["participant"].max(), count).round()
    few = people[people["participant"].isin(names)]
    seconds = time_call(noisecog.fit, "cbf", few, group=FORMULA, progress=False)
    result = noisecog.fit("cbf", few, group=FORMULA, progress=False)
    ours = pd.concat([result.group, result.spread])["effective_draws"].min() / seconds

    model = noisecog.get_model("cbf")
    found = dataset.read([choose(model, {})], few, Reading())
    setup = found.resolve(choose(model, {}))
    problem, trials = setup.problem, setup.trials(found.layout.cohorts[0].trials)
    target, experiment = make_target(problem), few.groupby("participant")["experiment"].first()
    each = jax.vmap(lambda x, own: problem.call(model.log_likelihood, problem.constrain(x), own))
    design = np.stack([np.ones(count), experiment == 2], axis=1)
    priors = np.asarray(target.centre), np.asarray(target.scale), np.array([0, 0, 0, 0, 1, 1])
    began = time.perf_counter()
    draws = full_nuts.run(
        full_nuts.sampler(lambda x: each(x, trials).sum(), design, *priors, 200, 200)
    )
    seconds = time.perf_counter() - began
    least = min(effective_sample_size(draws[name][None]).min() for name in ("effects", "sd"))
    theirs = workers() * least / seconds
    slopes = draws["effects"][:, 1]
    gaps = (result.group["estimate"][1::2] - slopes.mean(0)) / slopes.std(0)
    print(
        f"{count} people, least effective draws a second: {ours:.3g} against full NUTS's ", end=""
    )
    print(f"{theirs:.3g} ({ours / theirs:.0f}×, in {seconds:.0f} s).")
    print(f"The effects differ by at most {gaps.abs().max():.2f} posterior SDs.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="the bird task's tidy table")
    path = parser.parse_args().trials
    people = pd.read_csv(path)
    baseline = time_baseline(people, 8)[0] * people["participant"].nunique()
    with tempfile.TemporaryDirectory() as out:
        seconds, megabytes = time_command("fit", "cbf", path, "--group", FORMULA, "--out", out)
    print(f"Everyone, cold: {seconds:.0f} s, {baseline / seconds:.0f}×, {megabytes:,.0f} MB")
    against_full_nuts(people)


if __name__ == "__main__":
    main()
