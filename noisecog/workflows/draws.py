"""A group's draws, for ArviZ."""

from typing import Any

import numpy as np
import pandas as pd

SD, RELIABILITY = "(sd)", "(reliability)"
"""The terms that are no effects."""


def as_tree(draws: pd.DataFrame) -> Any:
    """The table of draws as an xarray `DataTree`, in the layout that ArviZ reads."""
    import xarray

    def array(rows: pd.DataFrame, *dimensions: str, column: str = "value") -> Any:
        labels = {x: np.asarray(rows[x].unique().tolist()) for x in ("chain", "draw", *dimensions)}
        values = rows[column].to_numpy().reshape([len(x) for x in labels.values()])
        return xarray.DataArray(values, labels, list(labels))

    is_spread = draws["term"].isin([SD, RELIABILITY])
    posterior = {"effect": array(draws[~is_spread], "parameter", "term")}
    for term, rows in draws[is_spread].groupby("term"):
        posterior[term.strip("()")] = array(rows, "parameter")
    diverging = array(draws.drop_duplicates(["chain", "draw"]), column="diverging")
    groups = {"posterior": posterior, "sample_stats": {"diverging": diverging}}
    return xarray.DataTree.from_dict({name: xarray.Dataset(x) for name, x in groups.items()})
