"""From the options of a recovery study to its conditions, each checked before any is run."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noisecog.core import noise
from noisecog.core.errors import InputError, unknown
from noisecog.core.trials import Rows
from noisecog.workflows import design as designs
from noisecog.workflows.candidates import (
    Candidate,
    check_common,
    common_start,
    describe,
    split_list,
)
from noisecog.workflows.choices import Choices, Setup, declared_names
from noisecog.workflows.comparison import check_comparable
from noisecog.workflows.design import Design
from noisecog.workflows.estimation import check_fittable
from noisecog.workflows.people import People

MOST_CONDITIONS = 200
_SIDES = ("simulate_with", "fit_with")


@dataclass(frozen=True)
class Condition:
    """One way of simulating agents, and one of fitting them.

    Attributes:
        swept: The values that set this condition apart.
        pair: With several models, the labels of the `simulated` and the `fitted` one.
        people: The parameters that agents copy, in turn, from real people.
    """

    swept: dict[str, Any]
    pair: dict[str, str]
    design: Design
    simulated: Setup
    fitted: Setup
    people: dict[str, np.ndarray]

    def record(self) -> dict[str, Any]:
        """`matched` says whether the fit assumes just what made the agents."""
        simulated, fitted = self.simulated.record(), self.fitted.record()
        simulated["priors"] |= dict.fromkeys(self.people, "as in the earlier fit")
        del simulated["estimator"]
        blocks, trials = self.design.source_rows.shape[1:]
        return {
            "swept": self.swept,
            **({"pair": self.pair} if self.pair else {}),
            "blocks": blocks,
            "trials": trials,
            "task": self.design.task,
            "simulated": simulated,
            "fitted": fitted,
            "matched": all(fitted[x] == simulated[x] for x in simulated if x != "preset"),
        }


@dataclass(frozen=True)
class Study:
    """What the user asked for. Here a parameter takes a value or a distribution.

    Attributes:
        models: Those that are simulated. Each is fitted with each of `fit_models`.
        values: With `priors`, what holds for both the agents and the fit.
        sweep: Lists of values by name. A name may begin with `simulate_with.` or `fit_with.`.
    """

    models: Sequence[Candidate]
    fit_models: Sequence[Candidate]
    seed: int
    preset: str | None
    values: Mapping[str, Any]
    priors: Mapping[str, Any]
    simulate_with: Mapping[str, Any]
    fit_with: Mapping[str, Any]
    sweep: Mapping[str, Any]

    def conditions(self, design: Design | None, people: People | None) -> list[Condition]:
        """Every combination of the swept values. The last name changes fastest."""
        axes = _read_sweep(self.sweep)
        if (count := math.prod(map(len, axes.values()))) > MOST_CONDITIONS:
            raise InputError(f"The sweep has {count:,} conditions; the limit is {MOST_CONDITIONS}.")
        combinations = [dict(zip(axes, x, strict=True)) for x in itertools.product(*axes.values())]
        labels = {name: _labels([swept[name] for swept in combinations]) for name in axes}
        # The fitted model changes slowest, so that its bank serves every simulated one in turn.
        cells = list(itertools.product(range(count), self.fit_models, self.models))
        chosen = [
            self._choose(combinations[index], made, fit, people) for index, fit, made in cells
        ]
        tasks = [designs.choose(simulated, design) for simulated, _, _ in chosen]
        # Defaults that followed each condition's own data would make other agents of the same.
        rows = max(tasks, key=lambda task: task.source_rows[0].size).rows()
        conditions = []
        for (index, fit, made), sides, task in zip(cells, chosen, tasks, strict=True):
            swept = {name: x[index] for name, x in labels.items()}
            pair = {"simulated": made.label, "fitted": fit.label} if self.has_rivals else {}
            # A setting that the model shares with its task describes that task's own data.
            own = task.rows() if sides[0].settings.keys() & task.task.keys() else rows
            conditions.append(_resolve(swept, pair, *sides, task, own, people))
        for _, rivals in itertools.groupby(conditions, lambda x: x.swept):
            check_comparable({x.pair["fitted"]: x.fitted for x in rivals if x.pair})
        return conditions

    @property
    def has_rivals(self) -> bool:
        return len(self.fit_models) > 1

    def _check_models(self, values: Mapping[str, Any]) -> None:
        models = [candidate.model for candidate in (*self.models, *self.fit_models)]
        check_common(models, values, self.priors, self.preset, with_task=True)
        for simulated, fitted in itertools.product(self.models, self.fit_models):
            made, read = (
                [c.name for c in (*x.model.inputs, *x.model.responses)] for x in (simulated, fitted)
            )
            if absent := [name for name in read if name not in made]:
                raise InputError(
                    f"{fitted.label} needs {', '.join(absent)}, which {simulated.label} lacks."
                )

    def _choose(
        self, swept: Mapping[str, Any], made: Candidate, fit: Candidate, people: People | None
    ) -> tuple[Choices, Choices, list[str]]:
        """Both sides' choices, and the parameters that real people supply."""
        given = {"": self.values, "simulate_with": self.simulate_with, "fit_with": self.fit_with}
        layers = {side: dict(values) for side, values in given.items()}
        for key, value in swept.items():
            side, _, name = key.rpartition(".")
            rivals = [layers[side]] if side else [*layers.values(), self.priors]
            if any(name in rival for rival in rivals) or (side and name in swept):
                raise InputError(
                    f"{key} cannot both be swept and be given. To sweep one side only, write "
                    f"simulate_with.{name} or fit_with.{name}."
                )
            layers[side][name] = value
        common, simulated, fitted = layers.values()
        self._check_models(common)
        if self.has_rivals:
            common = common_start([x.model for x in self.models], self.preset) | common
            simulated = self._concerning(made, simulated, self.models)
            fitted = self._concerning(fit, fitted, self.fit_models)

        lent = [x for x in people.params if x not in common | simulated] if people else []
        drawn = {name: x for name, x in self.priors.items() if name not in lent}
        # No response is possible without noise, so a fit goes on as if nothing had been said.
        fittable = {
            k: x
            for k, x in common.items()
            if not (fit.model.log_likelihood and k == noise.SD.name and _is_zero(x))
        }
        settings, procedure = (people.settings, people.procedure) if people else ({}, {})
        # People keep the settings under which their estimates hold, even under a preset.
        options: dict[str, Any] = {"seed": self.seed, "preset": self.preset}
        agents = made.choose(
            settings | drawn | common, overrides=simulated, free=lent, with_task=True, **options
        )
        estimator = fit.choose(
            {**self.priors, **fittable},
            inherited=settings | procedure,
            overrides=fitted,
            for_evidence=self.has_rivals,
            **options,
        )
        check_fittable(estimator)
        return agents, estimator, lent

    @staticmethod
    def _concerning(
        candidate: Candidate, values: dict[str, Any], rivals: Sequence[Candidate]
    ) -> dict[str, Any]:
        """Without what only its rivals declare."""
        theirs = {name for x in rivals for name in declared_names(x.model, with_task=True)}
        theirs -= {*declared_names(candidate.model, with_task=True)}
        return {name: value for name, value in values.items() if name not in theirs}


def _resolve(
    swept: dict[str, Any],
    pair: dict[str, str],
    simulated: Choices,
    fitted: Choices,
    lent: list[str],
    design: Design,
    rows: Rows,
    people: People | None,
) -> Condition:
    setups = simulated.resolve(rows), fitted.resolve(rows)
    for setup in setups:
        setup.require_common_values()
    if not setups[1].problem.free and not pair:
        raise InputError("Every parameter is held fixed in the fit, so none can be recovered.")
    copied = people.lend(setups[0], rows, lent) if people else {}
    return Condition(swept, pair, design, *setups, copied)


def _read_sweep(sweep: Mapping[str, Any], side: str = "") -> dict[str, list[Any]]:
    if not isinstance(sweep, Mapping):
        raise InputError(f"sweep must give lists of values by name, not {sweep!r}.")
    axes: dict[str, list[Any]] = {}
    for name, values in sweep.items():
        if isinstance(values, Mapping):  # TOML reads `fit_with.x = …` as a table.
            axes |= _read_sweep(values, f"{side}{name}.")
            continue
        prefix, dot, rest = f"{side}{name}".rpartition(".")
        if dot and (prefix := prefix.replace("-", "_")) not in _SIDES:
            raise unknown("side of a sweep", prefix, _SIDES)
        if isinstance(values, str):
            values = split_list(values)
        values = list(values) if isinstance(values, Iterable) else [values]
        if not values or len(set(_labels(values))) < len(values):
            raise InputError(f"The sweep of {rest} needs a list of different values.")
        axes[prefix + dot + rest] = values
    return axes


def _labels(values: list[Any]) -> list[Any]:
    """Swept values for a table's column: all numbers, or else all text."""
    try:
        numbers = [float(value) for value in values]
    except TypeError, ValueError:
        return [describe(value) for value in values]
    return [int(x) for x in numbers] if all(x.is_integer() for x in numbers) else numbers


def _is_zero(value: Any) -> bool:
    return _labels([value]) == [0]
