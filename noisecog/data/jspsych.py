"""jsPsych saves a row for every screen, instructions and fixations included."""

from dataclasses import replace

import numpy as np
import pandas as pd

from noisecog.data import cells
from noisecog.data.roles import Roles
from noisecog.data.source import Source


def trials_only(source: Source, roles: Roles) -> Source:
    """Without the other screens. A source that is not jsPsych's passes through."""
    kind, index = source.find("trial_type"), source.find("trial_index")
    if kind is None or index is None:
        return source
    columns = {
        role: x for role, header in roles.headers.items() if (x := source.find(header)) is not None
    }
    response = columns.get("response", pd.Series(np.nan, kind.index))
    is_trial = pd.to_numeric(response, errors="coerce").notna().to_numpy()
    if inputs := [columns[x] for x in roles.values if x != "response" and x in columns]:
        is_shown = np.any([~cells.is_missing(column) for column in inputs], axis=0)
        # A screen of another kind may have a number as its response: that of a button.
        is_trial = is_shown | (is_trial & kind.isin(kind[is_shown]).to_numpy())

    if "trial" in columns and columns["trial"].name != index.name:
        is_trial = ~cells.is_missing(columns["trial"]) & (is_trial | (not inputs))
    elif "trial" in columns:
        # The index counts the other screens too, so its holes are no skipped trials.
        numbers = pd.to_numeric(index, errors="coerce").where(is_trial)
        ranks = numbers.groupby(columns.get("participant", 0 * index.index)).rank("dense")
        source = replace(source, frame=source.frame.assign(**{str(index.name): ranks}))
    return source.keep(is_trial) if is_trial.any() else source
