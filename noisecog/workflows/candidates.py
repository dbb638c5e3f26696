"""One model among several, with options of its own: `cbf:noise_df=4,grid_size=20`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpyro.distributions import Distribution

from noisecog.core.errors import InputError, unknown
from noisecog.core.model import Model
from noisecog.core.priors import describe_prior
from noisecog.core.units import Unit
from noisecog.models import AnyModel, get_model
from noisecog.workflows.choices import Choices, choose, declared_names

type Entry = AnyModel | tuple[AnyModel, Mapping[str, Any]]
MOST_MODELS = 50


@dataclass(frozen=True)
class Candidate:
    """A model, and the values, priors or `preset` that hold for it alone."""

    model: Model
    own: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        options = ",".join(f"{name}={describe(value)}" for name, value in self.own.items())
        return self.model.name + f":{options}" * bool(options)

    def choose(
        self,
        common: Mapping[str, Any],
        *,
        seed: int,
        preset: str | None,
        inherited: Mapping[str, Any] | None = None,
        overrides: Mapping[str, Any] | None = None,
        free: Iterable[str] = (),
        with_task: bool = False,
        for_evidence: bool = False,
    ) -> Choices:
        """Take what concerns this model. Here a parameter takes a value or a distribution.

        Each of these overrides the one before: `inherited`, the preset, `common`, `overrides`, and
        the candidate's own. With `for_evidence`, a preset for a point estimate gives only its
        settings, as the noise that it assumes is there to define a sum of squares.
        """
        model, own = self.model, {**(overrides or {}), **self.own}
        presets = {candidate.name: candidate for candidate in model.presets}
        name = own.pop("preset", preset if preset in presets else None)
        name = None if describe(name).lower() == "none" else str(name)
        chosen = presets.get(name or "")
        kept = {k: x for k, x in (inherited or {}).items() if not chosen or k not in chosen.values}
        known = declared_names(model, with_task)
        values = {k: x for k, x in {**kept, **common}.items() if k in known} | own
        drawn = [p.name for p in model.parameters if is_distribution(values.get(p.name))]
        priors = {k: values.pop(k) for k in drawn}
        if for_evidence and chosen and chosen.estimator != "posterior":
            free, chosen = (
                [p.name for p in model.parameters],
                replace(chosen, estimator="posterior"),
            )
        choices = choose(
            model, values, seed=seed, preset=name, priors=priors, with_task=with_task, free=free
        )
        return replace(choices, preset=chosen)


def read_candidates(entries: Entry | Sequence[Entry]) -> list[Candidate]:
    """One entry or a list of them: a model, such text as above, or a (model, options) pair."""
    is_one = not isinstance(entries, list | tuple) or _is_pair(entries)
    listed: Any = [entries] if is_one else entries
    if not 0 < len(listed) <= MOST_MODELS:
        raise InputError(f"Give from 1 to {MOST_MODELS} models, not {len(listed)}.")
    candidates = list(map(_read, listed))
    labels = [candidate.label for candidate in candidates]
    for label in {x for x in labels if labels.count(x) > 1}:
        raise InputError(f"{label} is given twice. Change its name, or options as in {label}:…")
    return candidates


def check_common(
    models: Sequence[Model],
    values: Mapping[str, Any],
    priors: Mapping[str, Any],
    preset: str | None,
    with_task: bool = False,
) -> None:
    """What is given for all models must concern at least one."""
    whose = " or ".join(dict.fromkeys(model.name for model in models))
    presets = {x.name: None for model in models for x in model.presets}
    if preset is not None and preset not in presets:
        raise unknown(f"{whose} preset", preset, presets)
    for name in values.keys() & priors.keys():
        raise InputError(f"{name} cannot both be held fixed and have a prior.")
    known = {name: None for model in models for name in declared_names(model, with_task)}
    for name in values.keys() - known:
        raise unknown(f"{whose} setting or parameter", name, known)
    parameters = {p.name: None for model in models for p in model.parameters}
    for name, prior in priors.items():
        if name not in parameters:
            raise unknown(f"{whose} parameter", name, parameters)
        if not is_distribution(prior):
            raise InputError(f"Prior for {name}: write it as uniform(0, 1), not {prior!r}.")


def common_start(models: Sequence[Model], preset: str | None) -> dict[str, Any]:
    """Where a preset starts its models. Their rivals must start there too, or that would decide."""
    values = ((m, x.values) for m in models for x in m.presets if x.name == preset)
    return {k: x for m, own in values for k, x in own.items() if m.unit_of.get(k) is Unit.POSITION}


def split_list(text: str) -> list[str]:
    """Split at commas, except those inside brackets, which belong to one value."""
    return [part.strip() for part in re.split(r",(?![^(\[]*[)\]])", text)]


def describe(value: Any) -> str:
    """A value or a distribution, as text."""
    if is_distribution(value):
        return describe_prior(value)
    return "none" if value is None else str(value)


def is_distribution(value: Any) -> bool:
    """Whether a value is a prior, as text or from NumPyro."""
    is_call = isinstance(value, str) and re.match(r"\s*[\w-]+\s*\(", value)
    return isinstance(value, Distribution) or bool(is_call)


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[1], Mapping)


def _read(entry: Any) -> Candidate:
    if _is_pair(entry):
        return Candidate(get_model(entry[0]), dict(entry[1]))
    text = os.fspath(entry) if isinstance(entry, str | os.PathLike) else ""
    if not (parts := re.fullmatch(r"(.+?):(\s*\w+\s*=.*)", text)):
        return Candidate(get_model(entry))
    own = {}
    for option in split_list(parts[2]):
        name, _, value = (x.strip() for x in option.partition("="))
        if not (name and value) or name in own:
            raise InputError(f"{text}: write options once each, as MODEL:NAME=VALUE,NAME=VALUE.")
        own[name] = value
    return Candidate(get_model(parts[1]), own)
