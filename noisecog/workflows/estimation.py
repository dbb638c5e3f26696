"""From participants' trials to their rows of estimates, for `fit` and `recover` alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax import Array

from noisecog.core import noise
from noisecog.core.errors import InputError
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.core.values import Number
from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import breadth, floor_power_of_two
from noisecog.engine.keys import keys_for
from noisecog.inference.fitter import KEPT_SURFACES, Estimates, Fitter
from noisecog.inference.summary import Case
from noisecog.workflows.choices import Choices, Setup
from noisecog.workflows.simulation import as_columns

# Trials in a piece. Either way two cores need some ten seconds for one.
_QUICK_PIECE, _SLOW_PIECE = 2**20, 2**15


class Estimated(NamedTuple):
    """A batch of participants' results.

    Attributes:
        estimates: In standard units.
        columns: Estimates, intervals, ranks and evidence, in the data's units.
        counts: The trials that were scored.
        checks: Columns that have a meaning even where there is no estimate.
    """

    estimates: Any
    columns: dict[str, np.ndarray]
    counts: np.ndarray
    status: np.ndarray
    checks: Mapping[str, Any] = {}

    @property
    def unfitted(self) -> np.ndarray:
        """Who has no estimate at all."""
        return np.char.startswith(self.status.astype(str), "no ")

    def despite(self, troubles: np.ndarray) -> Estimated:
        """With any of the data's own troubles as the status."""
        return self._replace(status=np.where(troubles == "", self.status, troubles))

    def table(self, extra: dict[str, np.ndarray]) -> pd.DataFrame:
        """With further numbers, all left empty for the unfitted."""
        table = pd.DataFrame(self.columns | extra, range(len(self.counts)))
        table.loc[self.unfitted] = np.nan
        return table.assign(
            **self.checks, n_trials=self.counts.astype(np.int64), status=self.status.astype(str)
        )


class Batch(NamedTuple):
    """Participants who were fitted together: their places in the whole, and their trials' rows."""

    members: np.ndarray
    names: pd.Index
    trials: Trials
    source_rows: np.ndarray
    fitter: Fitter
    found: Estimated


def free_columns(setup: Setup) -> list[str]:
    """The name of each element of a point."""
    problem = setup.problem
    return list(as_columns({p.name: np.zeros((1, *problem.shape(p))) for p in problem.free}))


def check_fittable(choices: Choices) -> None:
    """Refuse what no data could make fittable."""
    model = choices.model
    if model.log_likelihood is None:
        target = choices.settings.get("target")
        if getattr(target, "shape", ()):
            raise InputError(f"Responses that are vectors, as on {target}, cannot be fitted.")
        return
    for p in model.parameters:
        if p.name not in choices.fixed and not isinstance(p.allowed, Number):
            raise InputError(f"{p.name} is discrete, and a fit needs it fixed: --set {p.name}=…")
    if model.predict is not None and np.any(choices.fixed.get(noise.SD.name) == 0):
        raise InputError(f"{noise.SD.name} must be above 0 in a fit, or no response is possible.")


def piece_size(fitter: Fitter, shape: tuple[int, ...]) -> int:
    """How many participants, with trials of this shape, to fit between saves."""
    problem = fitter.target.problem
    if problem.model.is_random and fitter.group.shared is None:
        return KEPT_SURFACES * breadth()
    has_state = problem.model.predict is not None or problem.model.state_size(problem.settings) > 1
    trials = _SLOW_PIECE if has_state and fitter.group.shared is None else _QUICK_PIECE
    size = floor_power_of_two(trials // max(int(np.prod(shape)), 200))
    return max(size // (4 if fitter.finds_mode and fitter.group.shared else 1), 8) * breadth()


def with_responses(setup: Setup, trials: Trials, kept: np.ndarray) -> dict[str, Any]:
    """The same trials, as if only those `kept` had been answered."""
    responses = (column.name for column in setup.problem.model.responses)
    return {**trials, **{name: np.where(kept, trials[name], np.nan) for name in responses}}


def estimate(
    setup: Setup, fitter: Fitter, names: Any, trials: Trials, truth: Params, with_mode: bool = True
) -> Estimated:
    """Fit participants. Their trials, and any truth to be ranked, are in standard units."""
    estimates = fitter(Case(trials, keys_for(setup.choices.seed, "fit", names), truth), with_mode)
    return tabulate(setup, estimates, trials, fitter.flat_mode)


def tabulate(
    setup: Setup, estimates: Estimates, trials: Trials, flat_mode: bool = False
) -> Estimated:
    """Estimates as columns in the data's units, with each participant's status."""
    model, counts = setup.problem.model, count_responses(setup.problem, trials)
    status = estimates.status().astype(object)
    status[counts == 0] = "no usable responses"
    for column in (*model.inputs, *model.responses):
        if column.default is None:
            is_empty = np.isnan(np.asarray(trials[column.name])).reshape(len(counts), -1).all(1)
            status[is_empty] = f"no usable {column.name}s"

    posterior, mode = estimates
    kinds, quality = {"": estimates.params}, {}
    if posterior is not None:
        kinds |= {"_low": posterior.low, "_high": posterior.high}
        quality["log_evidence"] = in_data_units(setup, posterior.quality.log_evidence, counts)
        quality["effective_draws"] = np.asarray(posterior.quality.effective_draws, np.float64)
    if posterior is not None and flat_mode:
        peak = posterior.peak if mode is None else np.fmax(posterior.peak, mode.log_posterior)
        quality["max_log_likelihood"] = in_data_units(setup, peak, counts)
    elif mode is not None:
        kinds["_mode"] = mode.params
        quality["log_posterior"] = in_data_units(setup, mode.log_posterior, counts)
    applying = [p.name for p in model.parameters if p.applies(setup.settings)]
    tables = {
        suffix: as_columns(setup.restore({name: values[name] for name in applying}))
        for suffix, values in kinds.items()
    }
    if posterior is not None:
        ranks = {name: np.clip(x, 0, 1, dtype=np.float64) for name, x in posterior.rank.items()}
        tables["_rank"] = as_columns(ranks)
        shares = {name: np.asarray(x, np.float64) for name, x in posterior.randomness.items()}
        tables["_randomness"] = as_columns(shares)
    columns = {
        name + suffix: table[name]
        for name in tables[""]
        for suffix, table in tables.items()
        if name in table
    }
    return Estimated(estimates, columns | quality, counts, status)


def in_data_units(setup: Setup, log_density: Any, counts: np.ndarray) -> np.ndarray:
    """A density of responses changes with their unit."""
    power = sum(column.unit.power for column in setup.problem.model.responses)
    return np.asarray(log_density, np.float64) - counts * power * np.log(setup.units.scale)


def count_responses(problem: Problem, trials: Trials) -> np.ndarray:
    """How many of each participant's are scored."""
    size = lanes(trials["present"][0].size)
    return map_chunks(_count, problem, trials, size=size, label="Counting responses")


@compiled
def _count(problem: Problem, trials: Trials) -> Array:
    return jax.vmap(lambda own: problem.model.count_scored(own, problem.settings))(trials)
