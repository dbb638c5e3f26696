"""From the options of a recovery study to its conditions, each checked before any is run."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpyro.distributions import Distribution

from noisecog.core import noise
from noisecog.core.errors import InputError, unknown
from noisecog.core.model import Model
from noisecog.core.priors import describe_prior
from noisecog.core.trials import Rows
from noisecog.workflows import design as designs
from noisecog.workflows.choices import Choices, Setup, choose, declared_names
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
        people: The parameters that agents copy, in turn, from real people.
    """

    swept: dict[str, Any]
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
        values: With `priors`, what holds for both the agents and the fit.
        sweep: Lists of values by name. A name may begin with `simulate_with.` or `fit_with.`.
    """

    model: Model
    fit_model: Model
    seed: int
    preset: str | None
    values: Mapping[str, Any]
    priors: Mapping[str, Any]
    simulate_with: Mapping[str, Any]
    fit_with: Mapping[str, Any]
    sweep: Mapping[str, Any]

    def conditions(self, design: Design | None, people: People | None) -> list[Condition]:
        """Every combination of the swept values. The last name changes fastest."""
        self._check_models()
        axes = _read_sweep(self.sweep)
        if (count := math.prod(map(len, axes.values()))) > MOST_CONDITIONS:
            raise InputError(f"The sweep has {count:,} conditions; the limit is {MOST_CONDITIONS}.")
        combinations = [dict(zip(axes, x, strict=True)) for x in itertools.product(*axes.values())]
        chosen = [self._choose(swept, people) for swept in combinations]
        labels = {name: _labels([swept[name] for swept in combinations]) for name in axes}
        tasks = [designs.choose(simulated, design) for simulated, _, _ in chosen]
        # Defaults that followed each condition's own data would make other agents of the same.
        rows = max(tasks, key=lambda task: task.source_rows[0].size).rows()
        return [
            _resolve({name: x[index] for name, x in labels.items()}, *sides, task, rows, people)
            for index, (sides, task) in enumerate(zip(chosen, tasks, strict=True))
        ]

    def _check_models(self) -> None:
        models = self.model, self.fit_model
        presets = {preset.name: None for model in models for preset in model.presets}
        if self.preset is not None and self.preset not in presets:
            raise unknown(f"{self.fit_model.name} preset", self.preset, presets)
        for name in self.values.keys() & self.priors.keys():
            raise InputError(f"{name} cannot both be held fixed and have a prior.")
        parameters = {p.name: None for model in models for p in model.parameters}
        for name, prior in self.priors.items():
            if name not in parameters:
                raise unknown(f"{self.model.name} parameter", name, parameters)
            if not _is_distribution(prior):
                raise InputError(f"Prior for {name}: write it as uniform(0, 1), not {prior!r}.")
        made, read = ([c.name for c in (*x.inputs, *x.responses)] for x in models)
        if absent := [name for name in read if name not in made]:
            raise InputError(
                f"{self.fit_model.name} needs {', '.join(absent)}, which {self.model.name} lacks."
            )

    def _choose(
        self, swept: Mapping[str, Any], people: People | None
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
        known = declared_names(self.model, with_task=True) + declared_names(self.fit_model)
        for name in common.keys() - known:
            raise unknown(f"{self.model.name} setting or parameter", name, dict.fromkeys(known))

        lent = [x for x in people.params if x not in common | simulated] if people else []
        drawn = {name: x for name, x in self.priors.items() if name not in lent}
        # No response is possible without noise, so a fit goes on as if nothing had been said.
        fittable = {k: x for k, x in common.items() if k != noise.SD.name or not _is_zero(x)}
        settings, procedure = (people.settings, people.procedure) if people else ({}, {})
        # People keep the settings under which their estimates hold, even under a preset.
        agents = self._side(self.model, {}, settings | drawn | common, simulated, lent, True)
        fit = self._side(self.fit_model, settings | procedure, {**self.priors, **fittable}, fitted)
        check_fittable(fit)
        return agents, fit, lent

    def _side(
        self,
        model: Model,
        inherited: dict[str, Any],
        common: dict[str, Any],
        own: dict[str, Any],
        free: Iterable[str] = (),
        with_task: bool = False,
    ) -> Choices:
        """Later sources override earlier ones, and the preset comes after `inherited`."""
        presets = {preset.name: preset.values for preset in model.presets}
        preset = own.pop("preset", self.preset if self.preset in presets else None)
        preset = None if describe(preset).lower() == "none" else str(preset)
        kept = {k: x for k, x in inherited.items() if k not in presets.get(preset or "", {})}
        known = declared_names(model, with_task)
        values = {name: x for name, x in (kept | common).items() if name in known} | own
        names = [p.name for p in model.parameters if _is_distribution(values.get(p.name))]
        priors = {name: values.pop(name) for name in names}
        return choose(
            model,
            values,
            seed=self.seed,
            preset=preset,
            priors=priors,
            with_task=with_task,
            free=free,
        )


def _resolve(
    swept: dict[str, Any],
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
    if not setups[1].problem.free:
        raise InputError("Every parameter is held fixed in the fit, so none can be recovered.")
    copied = people.lend(setups[0], rows, lent) if people else {}
    return Condition(swept, design, *setups, copied)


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
        if isinstance(values, str):  # Commas inside brackets belong to one value.
            values = [x.strip() for x in re.split(r",(?![^(\[]*[)\]])", values)]
        values = list(values) if isinstance(values, Iterable) else [values]
        if not values or len(set(_labels(values))) < len(values):
            raise InputError(f"The sweep of {rest} needs a list of different values.")
        axes[prefix + dot + rest] = values
    return axes


def _labels(values: list[Any]) -> list[Any]:
    """Swept values for a table's column: all numbers, or else all text."""
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError):
        return [describe(value) for value in values]
    return [int(x) for x in numbers] if all(x.is_integer() for x in numbers) else numbers


def describe(value: Any) -> str:
    """A value or a distribution, as text."""
    if _is_distribution(value):
        return describe_prior(value)
    return "none" if value is None else str(value)


def _is_distribution(value: Any) -> bool:
    is_call = isinstance(value, str) and re.match(r"\s*[\w-]+\s*\(", value)
    return isinstance(value, Distribution) or bool(is_call)


def _is_zero(value: Any) -> bool:
    return _labels([value]) == [0]
