"""From a user's options to a `Problem`: checked before the data are read, resolved after."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from noisecog.core.declarations import FromData, Parameter, Setting
from noisecog.core.errors import InputError, unknown
from noisecog.core.model import Estimator, Model, Preset
from noisecog.core.priors import bounds, describe_prior, read_prior
from noisecog.core.problem import Problem
from noisecog.core.settings import Settings, TracedSettings
from noisecog.core.trials import Rows, Trials
from noisecog.core.units import Units
from noisecog.core.values import Choice, as_list, read_value
from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.engine.keys import key_for


@dataclass(frozen=True)
class Choices:
    """Everything that a user decided about a model, in the data's units.

    With `takes_defaults`, a parameter that has a default is fixed at it, unless it has a prior.
    """

    model: Model
    seed: int
    preset: Preset | None
    settings: dict[str, Any]
    task_settings: dict[str, Any]
    fixed: dict[str, Any]
    priors: dict[str, Any]
    takes_defaults: bool = False

    @property
    def estimator(self) -> Estimator:
        return self.preset.estimator if self.preset else "posterior"

    def options(self) -> dict[str, Any]:
        """As plain values, so that two runs can be compared."""
        given = self.settings | self.task_settings | self.fixed
        return {
            "model": self.model.name,
            **({"model checksum": self.model.checksum} if self.model.checksum else {}),
            "seed": self.seed,
            **({"preset": self.preset.name} if self.preset else {}),
            **{name: np.asarray(x).tolist() for name, x in given.items()},
            **{name: describe_prior(prior) for name, prior in self.priors.items()},
        }

    def resolve_task(self) -> Settings:
        """The default task's settings."""
        return _with_defaults(self.model.task.settings, self.task_settings, {})

    def resolve(self, rows: Rows) -> Setup:
        """Fill in the defaults that follow the data, and move to standard units."""
        model = self.model
        settings = _with_defaults(model.settings, self.settings, rows)
        fixed = self.fixed | self._default_values(rows, settings)
        sizes = {
            f"most_{p.name}": self._most(p, fixed, settings) for p in model.parameters if p.is_size
        }
        for extremes in self._extremes():
            model.check({**settings, **sizes}, fixed | extremes, rows)
        units = model.units(rows, settings)

        def standard(values: Settings) -> dict[str, Any]:
            return {name: units.standardize(x, model.unit_of[name]) for name, x in values.items()}

        priors = [
            (p.name, read_prior(p, self.priors[p.name]))
            for p in model.parameters
            if p.name in self.priors
        ]
        problem = Problem(
            model,
            tuple(priors),
            TracedSettings(standard(settings) | sizes),
            standard(fixed),
            units,
            key_for(self.seed, "model"),  # type: ignore[arg-type]
        )
        return Setup(replace(self, fixed=fixed), settings, units, problem)

    def _default_values(self, rows: Rows, settings: Settings) -> dict[str, Any]:
        defaults: dict[str, Any] = {}
        for p in self.model.parameters:
            is_given = p.name in self.fixed or p.name in self.priors
            if not p.applies(settings) and self.preset and p.name in self.preset.values:
                is_given = self.fixed.get(p.name) != self.preset.values[p.name]
            if is_given and not p.applies(settings):
                raise _no_effect(p)
            if not p.applies(settings) and p.default is None:
                defaults[p.name] = float(p.allowed.low)
            elif (
                not is_given
                and p.default is not None
                and (self.takes_defaults or p.is_held or not p.applies(settings))
            ):
                value = _compute(p.default, rows, settings)
                defaults[p.name] = math.nan if value is None else _read_fixed(p, value)
        return defaults

    def _extremes(self) -> list[dict[str, float]]:
        """Values near each end of the user's bounded priors, to be checked as fixed ones are."""
        given = (p for p in self.model.parameters if p.name in self.priors)
        ends = {p.name: bounds(read_prior(p, self.priors[p.name])) for p in given}
        ends = {
            name: (low, high) for name, (low, high) in ends.items() if math.isfinite(high - low)
        }
        return [
            {name: low + share * (high - low) for name, (low, high) in ends.items()}
            for share in (0.01, 0.99)[: 1 + bool(ends)]
        ]

    def _most(self, parameter: Parameter, fixed: Settings, settings: Settings) -> int:
        if parameter.name in fixed:
            return math.ceil(np.max(fixed[parameter.name]))
        given = self.priors.get(parameter.name)
        prior = parameter.prior(settings) if given is None else read_prior(parameter, given)
        return math.ceil(bounds(prior)[1])


@dataclass(frozen=True)
class Setup:
    """Choices resolved against a data set, and the way between its units and the problem's."""

    choices: Choices
    settings: Settings
    units: Units
    problem: Problem

    def require_common_values(self) -> None:
        """Refuse a parameter that is fixed at one value for each agent."""
        for p in self.problem.model.parameters:
            if np.shape(self.choices.fixed.get(p.name, 0.0)) not in ((), self.problem.shape(p)):
                raise InputError(f"{p.name} can be fixed only at one value for everyone.")

    def standardize(self, columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Declared quantities as the model takes them. Others pass through."""
        unit_of = self.problem.model.unit_of
        with np.errstate(over="ignore"):  # An absurd value costs its participant a status.
            return {
                name: self.units.standardize(x, unit_of[name]).astype(float_type())
                if name in unit_of
                else x
                for name, x in columns.items()
            }

    def trials(self, columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """What a fit reads of these participants' columns, in standard units."""
        model = self.problem.model
        names = [*(column.name for column in (*model.inputs, *model.responses)), "present"]
        trials = self.standardize({name: columns[name] for name in names})
        if model.digest is None:
            return trials
        size = lanes(max(x[0].size for x in trials.values()))
        return trials | map_chunks(_digest, self.problem, trials, size=size, label="Preparing")

    def restore(self, columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """A model's output in float64 and the data's units. Fixed values are exactly as given."""
        unit_of, fixed = self.problem.model.unit_of, self.choices.fixed
        return {
            name: np.broadcast_to(fixed[name], np.shape(x)).copy()
            if name in fixed
            else self.units.restore(np.asarray(x, np.float64), unit_of[name])
            for name, x in columns.items()
        }

    def record(self) -> dict[str, Any]:
        """Every resolved choice, as plain values."""
        choices = self.choices
        return {
            "model": choices.model.name,
            "preset": choices.preset.name if choices.preset else None,
            "estimator": choices.estimator,
            "seed": choices.seed,
            "settings": dict(self.settings),
            "units": self.units._asdict(),
            "fixed": {name: np.asarray(x).tolist() for name, x in choices.fixed.items()},
            "priors": {
                p.name: describe_prior(choices.priors.get(p.name, p.prior_text))
                for p in self.problem.free
            },
        }


@compiled
def _digest(problem: Problem, trials: Trials) -> Trials:
    assert problem.model.digest is not None
    return jax.vmap(problem.model.digest, (0, None))(trials, problem.settings)


def choose(
    model: Model,
    values: Mapping[str, Any],
    *,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    with_task: bool = False,
    free: Iterable[str] = (),
    takes_defaults: bool = False,
) -> Choices:
    """Check the options. `values` are settings and fixed parameters.

    They override the preset's, which also gives way for parameters that have a prior or are `free`.
    """
    presets = {candidate.name: candidate for candidate in model.presets}
    if preset is not None and preset not in presets:
        raise unknown(f"{model.name} preset", preset, presets)

    parameters, priors = {p.name: p for p in model.parameters}, dict(priors or {})
    for name, prior in priors.items():
        if name not in parameters:
            raise unknown(f"{model.name} parameter", name, parameters)
        if name in values:
            raise InputError(f"{name} cannot both be held fixed and have a prior.")
        read_prior(parameters[name], prior)

    from_preset = presets[preset].values if preset else {}
    released = {*priors, *free}
    values = {name: x for name, x in from_preset.items() if name not in released} | dict(values)
    task = model.task.settings if with_task else ()
    known = declared_names(model, with_task)
    for name in values:
        if name not in known:
            raise unknown(f"{model.name} setting or parameter", name, known)

    def read(settings: tuple[Setting, ...]) -> dict[str, Any]:
        return {
            s.name: read_value(s.name, s.kind, values[s.name]) for s in settings if s.name in values
        }

    fixed = {name: _read_fixed(p, values[name]) for name, p in parameters.items() if name in values}
    chosen = presets[preset] if preset else None
    return Choices(
        model,
        read_seed(seed),
        chosen,
        read(model.settings),
        read(task),
        fixed,
        priors,
        takes_defaults,
    )


def read_seed(seed: Any) -> int:
    """Any whole number."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be a whole number, not {seed!r}.")
    return int(seed)


def declared_names(model: Model, with_task: bool = False) -> list[str]:
    """What `--set` can give a value to."""
    settings = (*model.settings, *(model.task.settings if with_task else ()))
    return [*(p.name for p in model.parameters), *(setting.name for setting in settings)]


def _read_fixed(parameter: Parameter, value: Any) -> float | np.ndarray:
    kind, given = parameter.allowed, np.asarray(as_list(value), dtype=object)
    values = [read_value(parameter.name, kind, x) for x in given.flat]
    numbers = np.array(
        [kind.words.index(x) for x in values] if isinstance(kind, Choice) else values, float
    )
    return numbers.reshape(given.shape) if given.ndim else float(numbers[0])


def _compute(default: Any, rows: Rows, settings: Settings) -> Any:
    return default.compute(rows, settings) if isinstance(default, FromData) else default


def _with_defaults(declared: tuple[Setting, ...], given: Settings, rows: Rows) -> Settings:
    resolved: dict[str, Any] = {}
    for setting in declared:
        value = _compute(given.get(setting.name, setting.default), rows, resolved)
        resolved[setting.name] = read_value(setting.name, setting.kind, value)
    for idle in (setting for setting in declared if not setting.applies(resolved)):
        usual = read_value(idle.name, idle.kind, _compute(idle.default, rows, resolved))
        if resolved[idle.name] != usual:
            raise _no_effect(idle)
    return resolved


def _no_effect(declared: Parameter | Setting) -> InputError:
    return InputError(f"{declared.name} has no effect with these settings: {declared.doc}.")
