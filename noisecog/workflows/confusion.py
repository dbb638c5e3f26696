"""Model recovery: how often the evidence picks the model that made the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from noisecog.statistics.recovery import mean


def tabulate(parts: Sequence[tuple[dict, pd.DataFrame]]) -> pd.DataFrame:
    """From each condition's record, and its agents' `agent` and `log_evidence`."""
    groups: dict[tuple, dict[str, pd.Series]] = {}
    for record, agents in parts:
        key = (*record["swept"].items(), ("simulated", record["pair"]["simulated"]))
        evidence = agents.set_index("agent").get("log_evidence", pd.Series(dtype=float))
        groups.setdefault(key, {})[record["pair"]["fitted"]] = evidence
    rows = []
    for key, evidences in groups.items():
        table = pd.DataFrame(evidences).dropna(how="all").fillna(-np.inf)
        best = table.eq(table.max(axis=1), axis=0)
        for fitted, wins in best.div(best.sum(axis=1), axis=0).items():  # Ties are shared.
            share, error = mean(wins.to_numpy())
            rows.append(dict(key) | {"fitted": fitted, "share": share, "share_error": error})
    found = pd.DataFrame(rows)
    chosen = found.groupby([*parts[0][0]["swept"], "fitted"])["share"].transform("sum")
    return found.assign(inversion=found["share"] / chosen)
