"""Reading the `data.mat` files of Piray & Daw (2024)."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data.source import Source

UNNAMED = "numbered from 1"
"""Marks a table whose participants' numbers should go on from those of earlier files."""
_LAYOUT = "meta_data.bag (trials × blocks) and data, with a bucket for each person"


def is_bird_file(content: dict[str, Any]) -> bool:
    """Whether a MATLAB file's variables are these."""
    return isinstance(content.get("meta_data"), dict) and "bag" in content["meta_data"]


def read_bird_file(path: Path, content: dict[str, Any]) -> Source:
    """The file as a tidy table. People have no IDs, so they are numbered in the file's order."""
    try:
        task, people = content["meta_data"], _each(content["data"])
        outcomes = _by_block(task["bag"])
        columns = _tidy(task, people, outcomes, path)
    except KeyError, IndexError, TypeError, AttributeError:
        raise InputError(f"{path}: expected the bird task's layout: {_LAYOUT}.") from None

    person, block, trial = indices = np.indices((len(people), *outcomes.shape))
    labels = {"participant": person + 1, "block": block + 1, "trial": trial + 1}
    frame = pd.DataFrame(
        {name: np.broadcast_to(x, person.shape).ravel() for name, x in (labels | columns).items()}
    )

    frame.attrs[UNNAMED] = True

    def at(row: int) -> str:
        return "{}, data{{{}}}, block {}, trial {}".format(
            path, *(x.flat[row] + 1 for x in indices)
        )

    return Source(str(path), frame, at)


def _each(people: Any) -> Any:
    """Several structs may come as one whose fields are lists."""
    if isinstance(people, dict) and isinstance(people["bucket"], list):
        return [dict(zip(people, own, strict=False)) for own in zip(*people.values(), strict=False)]
    return np.atleast_1d(people)


def _tidy(task: Any, people: Any, outcomes: np.ndarray, path: Path) -> dict[str, np.ndarray]:
    """Columns that broadcast to (people, blocks, trials)."""

    def per_trial(field: str) -> np.ndarray:
        for number, person in enumerate(people, start=1):
            if _by_block(person[field]).shape != outcomes.shape:
                raise InputError(
                    f"{path}, data{{{number}}}: {field} has size {np.shape(person[field])}, but "
                    f"meta_data.bag has {np.shape(task['bag'])}."
                )
        return np.stack([_by_block(person[field]) for person in people])

    if not len(people):
        raise InputError(f"{path}: data holds no participants.")
    columns = {"outcome": outcomes, "response": per_trial("bucket")}
    if all("response_time" in person for person in people):
        columns["rt"] = per_trial("response_time")
    for name, field in (("true_volatility", "true_vol"), ("true_stochasticity", "true_sto")):
        if np.size(task.get(field, ())) == len(outcomes):
            columns[name] = np.reshape(_by_block(task[field]), (-1, 1))
    for field in ("age", "gender"):
        values = [person.get(field) for person in people]
        if any(map(np.isscalar, values)):
            known = pd.Series([value if np.isscalar(value) else None for value in values])
            columns[field] = known.to_numpy()[:, None, None]
    return columns


def _by_block(matrix: Any) -> np.ndarray:
    """As floats: MATLAB stores whole numbers unsigned, and their differences would wrap round."""
    return np.atleast_2d(np.asarray(matrix).astype(float, casting="same_kind").T)
