"""Posterior predictive checks of a learner: do its replicas of people behave as they did?"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy import special

from noisecog.core import noise
from noisecog.core.problem import Problem
from noisecog.core.trials import Trials
from noisecog.engine.batch import chunk_size, lanes, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.inference.summary import INTERVAL
from noisecog.statistics import learning, residuals
from noisecog.workflows.dataset import CONDITIONS

REPLICAS = 16
_LAGS = (1, 2, 3, 5, 10)
RESIDUALS = (("residual kurtosis", ""), *(("residual autocorrelation", f"lag {x}") for x in _LAGS))
MOMENTS = ("people", "model", "variance")


def replicate(
    problem: Problem, keys: np.ndarray, sample: Any, trials: Trials, prediction: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's learning rate by block, and `RESIDUALS`, each with a last axis of `MOMENTS`.

    Those are the person's own value, and the mean and variance over replicas from the posterior.
    """
    points = sample.reshape(
        len(sample), REPLICAS, 2 * sample.shape[2] // REPLICAS, sample.shape[-1]
    )
    points = points[:, :, points.shape[2] // 2]
    footprint = REPLICAS * problem.footprint(trials)
    items, size = (keys, points, trials, prediction), chunk_size(footprint, 4 * lanes(footprint))
    found = map_chunks(_replicate, problem, items, size=size, label="Checking the model")
    return found[:, : -len(RESIDUALS)], found[:, -len(RESIDUALS) :]


def as_table(found: np.ndarray, members: np.ndarray) -> pd.DataFrame:
    """`replicate`'s residuals, with a row for each person and check."""
    index = (members[:, None] * len(RESIDUALS) + np.arange(len(RESIDUALS))).ravel()
    table = pd.DataFrame(found.reshape(len(index), -1).astype(float), index, list(MOMENTS))
    table[["check", "level"]] = pd.DataFrame(RESIDUALS * len(members), index)
    return table


def summarize(rates: pd.DataFrame, others: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """Means over people, with the range that holds 90% of replicated cohorts."""
    names = [x for x in CONDITIONS if x in rates and rates[x].notna().all()]
    if not names or len(rates[names].drop_duplicates()) not in range(2, 13):
        names = ["block"]
    names = list(dict.fromkeys([by, *names] if by else names))
    rates = rates.sort_values(names).assign(
        people=rates["learning_rate"], model=rates["predicted"], variance=rates["predicted_sd"] ** 2
    )
    levels = [
        ", ".join(
            f"{name.removeprefix('true_')} {_short(x)}" for name, x in zip(names, row, strict=True)
        )
        for row in rates[names].itertuples(index=False)
    ]
    table = pd.concat([rates.assign(check="learning rate", level=levels), others])
    groups = table.dropna(subset=list(MOMENTS)).groupby(["check", "level"], sort=False)
    found = groups[["people", "model"]].mean()
    # The replicas' own mean is uncertain too.
    error = np.sqrt(groups["variance"].sum() * (1 + 1 / REPLICAS)) / groups.size()
    low, high = (found["model"] + error * score for score in special.ndtri(INTERVAL))
    found = found.assign(low=low, high=high, z=(found["people"] - found["model"]) / error)
    return found.assign(participants=groups.size()).reset_index()


def _short(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


@compiled
def _replicate(problem: Problem, items: tuple[Array, Array, Trials, Array]) -> Array:
    model, settings, footprint = problem.model, problem.settings, problem.footprint(items[2])

    def measure(response: Array, prediction: Array, trials: Trials) -> Array:
        trials = {**trials, "response": response}
        errors, counted = (
            noise.residuals(prediction, trials, settings),
            noise.scored(trials, settings),
        )
        lagged = [residuals.autocorrelation(errors, counted, lag) for lag in _LAGS]
        rates = learning.learning_rates(trials["outcome"], response, settings.get("period"))
        return jnp.append(rates, jnp.stack([residuals.kurtosis(errors, counted), *lagged]))

    def one(item: tuple[Array, Array, Trials, Array]) -> Array:
        key, points, trials, expected = item

        def replica(drawn: tuple[Array, Array]) -> Array:
            made = model.simulate(drawn[0], problem.constrain(drawn[1]), trials, settings)
            # A person's own run of a random learner is unknown, so both face its expectation.
            prediction = expected if model.is_random else made.get("prediction", expected)
            answered = jnp.where(jnp.isnan(trials["response"]), jnp.nan, made["response"])
            both = jnp.stack([trials["response"], answered])
            return jax.vmap(measure, (0, None, None))(both, prediction, trials)

        found = vectorize(replica, (jax.random.split(key, REPLICAS), points), footprint)
        return jnp.stack([*jnp.nanmean(found, 0), jnp.nanvar(found[:, 1], 0, ddof=1)], axis=-1)

    return vectorize(one, items, REPLICAS * footprint)
