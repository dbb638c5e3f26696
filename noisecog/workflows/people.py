"""An earlier fit of real people, as a source of agents."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from noisecog.core.declarations import FromData
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.trials import Rows
from noisecog.core.units import Unit, Units
from noisecog.core.values import Number
from noisecog.engine.keys import key_for
from noisecog.workflows.choices import Setup
from noisecog.workflows.folders import load
from noisecog.workflows.results import FitResult
from noisecog.workflows.simulation import column_names

EarlierFit = FitResult | str | os.PathLike[str]
_SAME_SCALE, _SAME_ORIGIN = 3.0, 30.0  # A factor, and a distance in standard units.


@dataclass(frozen=True)
class People:
    """The participants whose fit was `ok`, in a random order. Agents copy them in turn.

    Attributes:
        params: Their estimates, one row of numbers each.
        landmarks: Where each one's own frame lies, if the fit gave them one.
        settings: The fit's settings, which give those estimates their meaning.
        procedure: The values and priors that the user chose for the fit.
    """

    name: str
    params: dict[str, np.ndarray]
    landmarks: dict[Unit, np.ndarray]
    settings: dict[str, Any]
    procedure: dict[str, Any]
    units: Units
    notes: tuple[str, ...]

    def record(self) -> dict[str, str]:
        """The name and checksum of this input."""
        content = json.dumps([self.settings, {k: x.tolist() for k, x in self.params.items()}])
        return {"name": self.name, "sha256": hashlib.sha256(content.encode()).hexdigest()}

    def lend(self, setup: Setup, rows: Rows, names: list[str]) -> dict[str, np.ndarray]:
        """The parameters `names`, for a design on which they mean what they did in the fit."""
        choices = setup.choices
        follow = {s.name for s in choices.model.settings if isinstance(s.default, FromData)} - {
            "period"
        }
        stated = {name: x for name, x in choices.settings.items() if name not in follow}
        design = replace(choices, settings=stated).resolve(rows).units
        ratio, shift = design.scale / self.units.scale, design.origin - setup.units.origin
        shapes = {p.name: setup.problem.shape(p) for p in choices.model.parameters}
        if max(ratio, 1 / ratio) > _SAME_SCALE or abs(shift) > _SAME_ORIGIN * design.scale:
            cause = "its data are on another scale, or in another place, than this design"
        elif any(self.params[x].shape[1] != np.prod(shapes[x]) for x in names):
            cause = "its parameters have other shapes than this design needs"
        else:
            return {x: self._in_design(setup, x).reshape(-1, *shapes[x]) for x in names}
        raise InputError(f"{self.name}: {cause}. Give the data that it fitted as --design.")

    def _in_design(self, setup: Setup, name: str) -> np.ndarray:
        """From each person's own frame to the simulator's."""
        model, values = setup.problem.model, self.params[name]
        if not (self.landmarks and model.summaries):
            return values
        ours = {x.unit: value for x, value in model.summaries.place(setup.settings).items()}
        if not ours:
            raise InputError(f"{self.name} fitted each person's own target, so keep its settings.")
        theirs = Units(self.landmarks[Unit.POSITION], self.landmarks[Unit.DISTANCE])
        unit = model.unit_of[name]
        return Units(ours[Unit.POSITION], ours[Unit.DISTANCE]).restore(
            theirs.standardize(values, unit), unit
        )


def read_people(fit: EarlierFit, model: Model, seed: int) -> People:
    """Values that a preset held fixed are left out: they say nothing about people."""
    if not isinstance(fit, FitResult | str | os.PathLike):
        raise InputError(f"agents_from must be a fit or its folder, not {type(fit).__name__}.")
    result = fit if isinstance(fit, FitResult) else load(fit)
    name, run = str(result.folder or "the earlier fit"), result.run
    if not isinstance(result, FitResult) or run["model"] != model.name:
        raise InputError(
            f"{name} comes from `{run['verb']} {run['model']}`, not from `fit {model.name}`."
        )
    table = result.participants.query("status == 'ok'")
    if table.empty:
        raise InputError(f"{name}: no participant has the status ok.")
    table = table.take(np.random.default_rng(key_for(seed, "people")).permutation(len(table)))
    assumed = next((x.values for x in model.presets if x.name == run["preset"]), {})
    params = {
        p.name: table[column_names(p.name, table.columns)].to_numpy()
        for p in model.parameters
        if column_names(p.name, table.columns)
        and (p.name not in assumed or run["fixed"].get(p.name) != assumed[p.name])
    }
    for p in model.parameters:
        if not isinstance(p.allowed, Number) and p.name in params:
            params[p.name] = params[p.name].round()
    marks = model.summaries.landmarks if model.summaries else ()
    landmarks = {x.unit: table[[x.name]].to_numpy() for x in marks if x.name in table}
    # Where blocks start belongs to the data, not to the people, unless the user said so.
    settings = {
        key: value
        for key, value in result.settings.items()
        if model.unit_of[key] is not Unit.POSITION or key in run["options"]
    }
    procedure = {key: run["options"][key] for key in params if key in run["options"]}
    if model.log_likelihood is None:  # Its fixed values are in the simulator's own units already.
        settings |= {key: procedure[key] for key in run["fixed"] if key in procedure}
        params = {key: x for key, x in params.items() if key not in run["fixed"]}
    notes = [
        f"The agents copy {len(table):,} people. More agents sharpen the answer for these people, "
        "but not for others like them."
    ]
    for key in [key for key, x in procedure.items() if str(x).startswith("numpyro ")]:
        notes.append(f"The earlier fit's NumPyro prior for {key} is used only if given again.")
        del procedure[key]
    return People(name, params, landmarks, settings, procedure, Units(**run["units"]), tuple(notes))
