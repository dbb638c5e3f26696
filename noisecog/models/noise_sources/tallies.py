"""Tallying an agent's identical trials, wherever they stand, so that each kind is scored once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.settings import Settings
from noisecog.core.trials import Digest, Rows, Trials, owners
from noisecog.core.values import Count

_STEP = 8  # Data sets of about the same size then share their compiled code.


class Tally(NamedTuple):
    """For each cell: its inputs, and how often each of the two answers was given."""

    inputs: dict[str, Array]
    ones: Array
    zeros: Array


class Cells:
    """The groups of trials that agree in the input columns `names`.

    A model lists `setting` among its own, and takes `digest` as its digest.
    """

    def __init__(self, *names: str) -> None:
        self.names = names
        self.digest = Digest(("cell", *(f"cell_{name}" for name in names)), self._number)
        self.setting = Setting(
            "cells",
            f"Room for one participant's distinct values of {' and '.join(names)}",
            Count(1, 1_000_000),
            FromData("as the data need", lambda rows, _: -(-self._most(rows) // _STEP) * _STEP),
        )

    def tally(self, trials: Trials, settings: Settings, ones: Array, zeros: Array) -> Tally:
        """Add up each trial's counts. One that is NaN counts for nothing."""
        found = self.digest(trials, settings)
        inputs = {name: found[f"cell_{name}"] for name in self.names}
        counts = jnp.nan_to_num(jnp.stack([ones.ravel(), zeros.ravel()], axis=1))
        sums = jax.ops.segment_sum(counts, found["cell"], len(inputs[self.names[0]]))
        return Tally(inputs, sums[:, 0], sums[:, 1])

    def sizes(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The owner of every cell in a data set, and its number of trials."""
        keys = np.stack([*(rows[name] for name in self.names), owners(rows)])
        keys = keys[:, ~np.isnan(keys).any(0)]
        keys = keys[:, np.lexsort(keys)]
        starts = np.flatnonzero((np.diff(keys, prepend=np.nan) != 0).any(0))
        return keys[-1, starts].astype(int), np.diff(starts, append=keys.shape[1])

    def check(self, settings: Settings, rows: Rows) -> None:
        """Refuse a `cells` that leaves too little room."""
        if (needed := self._most(rows)) > settings["cells"]:
            raise InputError(f"cells is {settings['cells']:,}, but the data need {needed:,}.")

    def _most(self, rows: Rows) -> int:
        return int(np.bincount(self.sizes(rows)[0]).max(initial=1))

    def _number(self, trials: Trials, settings: Settings) -> dict[str, Array]:
        keys = jnp.stack([trials[name].ravel() for name in self.names])
        count = keys.shape[1]
        room, is_known = min(settings.get("cells", count), count), ~jnp.isnan(keys).any(0)
        order = jnp.lexsort(jnp.where(is_known, keys, jnp.inf))
        is_new = (jnp.diff(keys[:, order], prepend=jnp.nan) != 0).any(0)
        cell = jnp.zeros(count, int).at[order].set(jnp.cumsum(is_new) - 1)
        fits = (~is_known | (cell < room)).all()
        cell = jnp.where(is_known, cell, room)
        values = jnp.zeros((len(keys), room)).at[:, cell].set(keys, mode="drop")
        # Better no likelihood than one that quietly leaves trials out.
        values = jnp.where(fits, values, jnp.nan)
        return dict(zip(self.digest.names, (cell, *values), strict=True))
