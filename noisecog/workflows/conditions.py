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
from noisecog.workflows import design as designs
from noisecog.workflows.choices import Choices, Setup, choose, declared_names
from noisecog.workflows.design import Design
from noisecog.workflows.estimation import check_fittable
from noisecog.workflows.people import People

MOST_CONDITIONS = 200
_SIDES = ("simulate_with", "fit_with")
_PILOT = 256  # Where each agent has its own sequence, the settings follow this many.


@dataclass(frozen=True)
class Condition:
    """One way of simulating agents, and one of fitting them.

    Attributes:
        swept: The values that set this condition apart.
        design: The sequences that agents share, or a sample if they `have_own`.
        people: The parameters that agents copy, in turn, from real people.
    """

    swept: dict[str, Any]
    design: Design
    have_own: bool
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
        return [
            _resolve({name: x[index] for name, x in labels.items()}, *sides, design, people)
            for index, sides in enumerate(chosen)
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
            if name in layers[side] or (not side and all(name in given[x] for x in _SIDES)):
                raise InputError(f"{key} cannot both be swept and have one value.")
            layers[side][name] = value
        common, simulated, fitted = layers.values()
        known = declared_names(self.model, with_task=True) + declared_names(self.fit_model)
        for name in common.keys() - known:
            raise unknown(f"{self.model.name} setting or parameter", name, dict.fromkeys(known))

        lent = [x for x in people.params if x not in common | simulated] if people else []
        drawn = {name: x for name, x in self.priors.items() if name not in lent}
        # No response is possible without noise, so a fit goes on as if nothing had been said.
        fittable = {k: x for k, x in common.items() if k != noise.SD.name or not _is_zero(x)}
        return (
            self._side(self.model, people, drawn | common, simulated, lent, with_task=True),
            self._side(self.fit_model, people, dict(self.priors) | fittable, fitted),
            lent,
        )

    def _side(
        self,
        model: Model,
        people: People | None,
        common: dict[str, Any],
        own: dict[str, Any],
        free: Iterable[str] = (),
        with_task: bool = False,
    ) -> Choices:
        preset = next((x for x in model.presets if x.name == self.preset), None)
        settings = people.settings if people else {}
        inherited = {k: x for k, x in settings.items() if not preset or k not in preset.values}
        known = declared_names(model, with_task)
        values = {name: x for name, x in (inherited | common).items() if name in known} | own
        names = [p.name for p in model.parameters if _is_distribution(values.get(p.name))]
        priors = {name: values.pop(name) for name in names}
        return choose(
            model,
            values,
            seed=self.seed,
            preset=preset.name if preset else None,
            priors=priors,
            with_task=with_task,
            free=free,
        )


def _resolve(
    swept: dict[str, Any],
    simulated: Choices,
    fitted: Choices,
    lent: list[str],
    design: Design | None,
    people: People | None,
) -> Condition:
    check_fittable(fitted)
    have_own = design is None and not simulated.model.task.is_shared(simulated.resolve_task())
    if design is None:
        pilot = min(_PILOT, max(1, _PILOT**2 * 16 // math.prod(designs.task_shape(simulated))))
        design = designs.from_task(simulated, np.arange(1, pilot + 1))
    else:
        design = designs.shorten(design, simulated)
    rows = design.rows()
    setups = simulated.resolve(rows), fitted.resolve(rows)
    for setup in setups:
        setup.require_common_values()
    if not setups[1].problem.free:
        raise InputError("Every parameter is held fixed in the fit, so none can be recovered.")
    copied = people.lend(setups[0], rows, lent) if people else {}
    return Condition(swept, design, have_own, *setups, copied)


def _read_sweep(sweep: Mapping[str, Any], side: str = "") -> dict[str, list[Any]]:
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
