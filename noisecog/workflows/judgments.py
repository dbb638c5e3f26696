"""Two analyses of probability judgments that need no model to be fitted."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.core.values import Count, read_value
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.models.certainty import RESPONSE, check_scale, scale_of
from noisecog.models.sampling import judge
from noisecog.statistics import mean_variance as regression
from noisecog.statistics import queries


def identities(
    data: Data, *, columns: Mapping[str, str] | None = None, scale: int | None = None
) -> pd.DataFrame:
    """Z1 to Z18 for each participant and pair of events. Coherent judgments give 0 for all.

    Repeats of a query are averaged first. An identity that lacks one of its queries is empty.

    Args:
        data: Rows with `participant`, `pair`, `query` and `response`, from 0 to 1 or to 100.
        columns: The header of each role that goes by another name.
        scale: The response that means certainty, if that is neither 1 nor 100.
    """
    means = cells(data, columns, scale)["mean"].unstack("query")
    found = queries.identities({name: column.to_numpy() for name, column in means.items()})
    return means[[]].assign(**found).rename_axis(columns=None).reset_index()


def mean_variance(
    data: Data, *, columns: Mapping[str, str] | None = None, scale: int | None = None
) -> pd.DataFrame:
    """Each participant's line of variance on m(1 − m), over queries that were repeated.

    `intercept` and `slope` come from a mixed model, and `own_intercept` and `own_slope` from that
    person's judgments alone. `samples` (N), `pull` (d) and `beta` are the Bayesian Sampler's values
    that give the mixed model's line or, with fewer than three participants, their own. `status`
    says why any is empty, or is a value that no such sampler can have.
    The arguments are those of `identities`.
    """
    table = cells(data, columns, scale)
    person, people = pd.factorize(table.index.get_level_values("participant"))
    repeated = table["variance"].notna().to_numpy()
    if not repeated.any():
        raise InputError("No query was answered twice, so there are no variances.")
    means, variances = table[repeated].to_numpy().T
    own, mixed = regression.regress(person[repeated], means, variances, len(people))
    line = own if np.isnan(mixed).all() else mixed
    meaning = regression.interpret(*line.T)
    troubles = {
        "too few repeated queries": np.isnan(line[:, 1]),
        "the variance does not rise towards one half": np.isnan(meaning["samples"]),
        "the intercept is too negative for any prior": np.isnan(meaning["beta"]),
        "the line implies less than one sample": meaning["samples"] < 1,
        "the intercept is positive, so β is negative": meaning["beta"] < 0,
    }
    return pd.DataFrame(
        {
            "participant": people,
            **dict(zip(("intercept", "slope"), mixed.T, strict=True)),
            **meaning,
            **dict(zip(("own_intercept", "own_slope"), own.T, strict=True)),
            "status": np.select(list(troubles.values()), list(troubles), "ok"),
        }
    )


def cells(data: Data, columns: Mapping[str, str] | None, scale: int | None = None) -> pd.DataFrame:
    """The mean and variance of each participant's answers to each query, from 0 to 1."""
    table = read_table(data, ["participant", *judge.INPUTS, RESPONSE], [], Reading.of(columns))
    ordered = table.frame.sort_values("participant")
    rows = {
        "response": ordered["response"].to_numpy(float),
        "block_start": ~ordered["participant"].duplicated().to_numpy(),
    }
    scale = scale_of(rows, {}) if scale is None else read_value("scale", Count(1, 100), scale)
    check_scale(rows, scale)
    scaled = table.frame["response"] / scale
    groups = scaled.groupby([table.frame[name] for name in ("participant", "pair", "query")])
    return groups.agg(mean="mean", variance="var")
