"""What a simulation-based estimator is trained for, and training it only once for that."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

import noisecog
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.summaries import SIMULATIONS
from noisecog.core.trials import Trials
from noisecog.data.source import check_size, reading_as
from noisecog.data.writing import as_path
from noisecog.engine.hardware import float_type
from noisecog.inference.amortized import estimator as estimators
from noisecog.inference.amortized import simulations
from noisecog.inference.amortized.classifier import Classifier
from noisecog.inference.amortized.estimator import Estimator, Simulated
from noisecog.inference.amortized.simulations import Design
from noisecog.workflows.choices import Setup
from noisecog.workflows.folders import ESTIMATOR
from noisecog.workflows.results import FitResult

Stored = FitResult | str | os.PathLike[str]


@dataclass(frozen=True)
class Recipe:
    """What an estimator is trained for. Equal recipes share their simulations and training."""

    model: Model
    text: str
    setup: Setup = field(compare=False)
    design: Design = field(compare=False)

    @classmethod
    def of(cls, setup: Setup, batches: Sequence[Trials]) -> Recipe:
        """For people with these trials."""
        model, record = setup.problem.model, setup.record()
        design = simulations.design_for(model, batches)
        simulations.check_size(setup.problem, design)
        facts = {"model": model.name, "model checksum": model.checksum, "seed": record["seed"]}
        facts |= {
            "version": noisecog.__version__,
            "precision": float_type().name,
            **design.describe(),
        }
        facts |= record["settings"] | record["fixed"] | record["priors"]
        return cls(model, json.dumps(facts, default=str), setup, design)

    @property
    def names(self) -> list[str]:
        """Of the quantities that are estimated."""
        return [kind.name for kind in simulations.quantities(self.setup.problem)]

    def reuse(self, stored: Stored) -> bytes:
        """An earlier fit's estimator, if it was trained for the same."""
        name: Any = "the earlier fit"
        with reading_as(name if isinstance(stored, FitResult) else stored, "an estimator"):
            if isinstance(stored, FitResult):
                content = stored.estimator or b""
            else:
                name = as_path(stored) / ESTIMATOR if as_path(stored).is_dir() else as_path(stored)
                check_size(name, size=name.stat().st_size)
                content = name.read_bytes()
            theirs, ours = estimators.recipe_of(content), json.loads(self.text)
            ignored = {"seed", SIMULATIONS.name}
            if self.design.answered is None:  # It has learned every shorter series too.
                ignored |= {x for x in ("most blocks", "most trials") if theirs[x] >= ours[x]}
            changes = [
                f"{key} was {theirs.get(key, 'not there')} and is now {ours.get(key, 'not there')}"
                for key in theirs | ours
                if key not in ignored and theirs.get(key) != ours.get(key)
            ]
            if changes:
                raise InputError(f"{name}: trained for something else: {'; '.join(changes[:5])}.")
            estimators.from_bytes(content)
        return content


@lru_cache(12)
def simulated(recipe: Recipe) -> Simulated:
    """Agents from the priors."""
    return Simulated.of(recipe.setup.problem, recipe.design)


@lru_cache(4)
def trained(recipe: Recipe) -> Estimator:
    """An estimator of the parameters."""
    return Estimator.train(recipe.setup.problem, simulated(recipe))


@lru_cache(2)
def classifier(recipes: tuple[Recipe, ...]) -> Classifier:
    """A classifier of these models."""
    summaries = [simulated(recipe).measured.summaries for recipe in recipes]
    return Classifier.train(summaries, np.asarray(recipes[0].setup.problem.key))
