"""Time `noisecog fit mc3`, and set its accuracy beside rejection ABC and a random forest.

python -m benchmarks.amortized zhu2022_time.csv
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import RandomForestRegressor

import noisecog
from benchmarks.timing import describe_machine, time_command
from noisecog.data.reading import Reading
from noisecog.inference.amortized import simulations
from noisecog.inference.amortized.estimator import Estimator, Simulated
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose
from noisecog.workflows.recipes import Recipe

TARGET, FRESH = "normal(0, 5)", simulations.HELD_OUT


def time_commands(path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        first, second, more = (Path(scratch, x) for x in ("first", "second", "more.csv"))
        cost = time_command("fit", "mc3", path, "--column", "response=interval_s", "--out", first)
        print(f"37 people, cold: {cost.seconds:.0f} s, {cost.megabytes:,.0f} MB")
        noisecog.simulate("mc3", 1000)[["participant", "trial", "response"]].to_csv(
            more, index=False
        )
        cost = time_command("fit", "mc3", more, "--estimator", first, "--out", second)
        print(f"1,000 more with that estimator, cold: {cost.seconds:.0f} s", flush=True)


def recipe_for(count: int) -> Recipe:
    choices = choose(noisecog.get_model("mc3"), {"target": TARGET, "simulations": count})
    found = dataset.read([choices], noisecog.simulate("mc3", 1, target=TARGET), Reading())
    setup = found.resolve(choices)
    return Recipe.of(setup, [setup.trials(found.layout.cohorts[0].trials)])


def compare_accuracy() -> None:
    """ABC spends our training time on more simulations, and the forest on growing trees."""
    recipe, began = recipe_for(100_000), time.perf_counter()
    simulated = Simulated.of(recipe.setup.problem, recipe.design)
    simulating = time.perf_counter() - began
    ours = Estimator.train(recipe.setup.problem, simulated).calibration.spearman
    training = time.perf_counter() - began - simulating

    scores, ranks = (
        simulated.reference.scaling(simulated.measured.summaries),
        stats.rankdata(simulated.values, axis=0),
    )
    forest = RandomForestRegressor(
        0, min_samples_leaf=5, max_features=0.3, n_jobs=-1, warm_start=True
    )
    began = time.perf_counter()
    while time.perf_counter() - began < training:
        forest.set_params(n_estimators=forest.n_estimators + 2).fit(scores[:-FRESH], ranks[:-FRESH])
    recipe = recipe_for(int(100_000 * (1 + training / simulating)))
    more = Simulated.of(recipe.setup.problem, recipe.design)

    def correlations(truth: np.ndarray, estimates: np.ndarray) -> list[float]:
        return [
            stats.spearmanr(x, y).statistic
            for x, y in zip(truth[-FRESH:].T, estimates.T, strict=True)
        ]

    rows = {
        "noisecog": ours,
        f"Random forest, {forest.n_estimators} trees": correlations(
            ranks, forest.predict(scores[-FRESH:])
        ),
        f"Rejection ABC, {len(more.values) - FRESH:,} simulations": correlations(
            more.values, more.values[more.accepted].mean(1)
        ),
    }
    print(f"Rank correlations, after {simulating:.0f} s of simulating and {training:.0f} s more:")
    print(pd.DataFrame(rows, recipe.names).T.round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", type=Path, help="the time estimates of Zhu et al. (2022)")
    print(describe_machine())
    time_commands(parser.parse_args().series)
    compare_accuracy()


if __name__ == "__main__":
    main()
