"""Fitting participants with a model that has only a simulator."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import noisecog
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.summaries import SIMULATIONS
from noisecog.core.trials import Params, Trials
from noisecog.data.source import check_size, reading_as
from noisecog.data.writing import as_path
from noisecog.engine.compiler import float_type
from noisecog.engine.keys import keys_for
from noisecog.inference.amortized import estimator as estimators
from noisecog.inference.amortized import simulations
from noisecog.inference.amortized.classifier import Classifier
from noisecog.inference.amortized.estimator import Estimator, Simulated
from noisecog.inference.amortized.simulations import FEWEST_RESPONSES, HELD_OUT, Design
from noisecog.workflows.choices import Setup
from noisecog.workflows.estimation import Estimated, count_responses
from noisecog.workflows.folders import ESTIMATOR
from noisecog.workflows.results import FitResult
from noisecog.workflows.simulation import as_columns

Stored = FitResult | str | os.PathLike[str]
PIECE = 4096
UNLIKE = "no estimate: unlike anything that the model produces"
UNCALIBRATED = "the estimator failed its check of calibration"
COVERAGE, LEAST_TYPICALITY, LEAST_SHRINKAGE = (0.86, 0.94), 0.002, 0.1


@dataclass(frozen=True)
class Recipe:
    """What an estimator is trained for. Equal recipes share their simulations and training."""

    model: Model
    text: str
    setup: Setup = field(compare=False)
    design: Design = field(compare=False)

    @classmethod
    def of(cls, setup: Setup, batches: Sequence[Trials]) -> "Recipe":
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
def _simulated(recipe: Recipe) -> Simulated:
    return Simulated.of(recipe.setup.problem, recipe.design)


@lru_cache(4)
def _trained(recipe: Recipe) -> Estimator:
    return Estimator.train(recipe.setup.problem, _simulated(recipe))


@lru_cache(2)
def _classifier(recipes: tuple[Recipe, ...]) -> Classifier:
    summaries = [_simulated(recipe).measured.summaries for recipe in recipes]
    return Classifier.train(summaries, np.asarray(recipes[0].setup.problem.key))


def confusion(recipes: dict[str, Recipe]) -> pd.DataFrame:
    """How the classifier of these models, by label, does on their fresh simulations."""
    shares = _classifier(tuple(recipes.values())).confusion
    table = pd.MultiIndex.from_product([list(recipes)] * 2, names=["simulated", "fitted"]).to_frame(
        index=False
    )
    return table.assign(
        share=shares.ravel(),
        share_error=np.sqrt(shares * (1 - shares) / HELD_OUT).ravel(),
        inversion=(shares / np.maximum(shares.sum(0), 1e-12)).ravel(),
    )


@dataclass(frozen=True)
class SimulationFitter:
    """Trains when it is first needed.

    Attributes:
        rivals: All models of a comparison, this one included, which then has an evidence.
        reused: An estimator that was stored before.
    """

    recipe: Recipe
    rivals: tuple[Recipe, ...] = ()
    reused: bytes | None = None

    @cached_property
    def estimator(self) -> Estimator:
        return estimators.from_bytes(self.reused) if self.reused else _trained(self.recipe)

    def options(self) -> dict[str, str]:
        """What decides the numbers, beyond the user's choices."""
        return {"estimator": hashlib.sha256(self.reused).hexdigest()} if self.reused else {}

    def as_table(self, wanted: bool) -> pd.DataFrame:
        """The stored estimator in one cell."""
        content = wanted and (
            self.reused or estimators.to_bytes(self.estimator, json.loads(self.recipe.text))
        )
        return pd.DataFrame(
            {"content": pd.array([content or b""], pd.ArrowDtype(pa.large_binary()))}
        )

    def calibration(self) -> pd.DataFrame:
        """A row for each estimated quantity."""
        table = pd.DataFrame(
            {"parameter": self.recipe.names, **self.estimator.calibration._asdict()}
        )
        return table.assign(identified=table["shrinkage"] >= LEAST_SHRINKAGE)

    def estimate(
        self, names: Any, trials: Trials, truth: Params, with_values: bool = True
    ) -> Estimated:
        """Fit participants. Any `truth` is ranked."""
        recipe, problem = self.recipe, self.recipe.setup.problem
        people, counts = simulations.measure(problem, trials), count_responses(problem, trials)
        with_values &= bool(recipe.names)
        reference = self.estimator.reference if with_values else _simulated(recipe).reference
        near, columns = reference.locate(people.summaries), {}
        troubles = {
            "no usable responses": counts == 0,
            f"no estimate: fewer than {FEWEST_RESPONSES} responses": counts < FEWEST_RESPONSES,
            "no estimate: the responses never change": ~(people.scale > 0),
        }
        is_usable = ~np.any(list(troubles.values()), axis=0)
        troubles[UNLIKE] = near.typicality < LEAST_TYPICALITY
        if with_values:
            columns = self._columns(names, people, near.accepted, truth)
            coverage = self.estimator.calibration.coverage
            troubles[UNCALIBRATED] = np.full(
                len(counts), (coverage != coverage.clip(*COVERAGE)).any()
            )
        summaries = np.array(simulations.summary_names(problem, recipe.design))
        checks = {"typicality": near.typicality, "least_typical_in": summaries[near.oddest]}
        if self.rivals:
            evidence = _classifier(self.rivals)(people.summaries)
            checks = {"log_evidence": evidence[:, self.rivals.index(recipe)].astype(float)} | checks
        checks = {name: pd.Series(x).where(is_usable).array for name, x in checks.items()}
        status = np.select(list(troubles.values()), list(troubles), "ok").astype(object)
        return Estimated(None, columns, counts, status, checks)

    def _columns(
        self, names: Any, people: Any, accepted: np.ndarray, truth: Params
    ) -> dict[str, np.ndarray]:
        setup, estimator = self.recipe.setup, self.estimator
        kinds, known = simulations.quantities(setup.problem), as_columns(truth)
        values = np.transpose([known.get(kind.name, np.zeros(len(names))) for kind in kinds])
        ties = keys_for(setup.choices.seed, "ties", names)[:, :1] / 2**32 + 0 * values
        found = estimator.marginals(kinds, people, values, ties)
        by_rejection = estimators.from_frame(kinds, estimator.values[accepted].mean(1), people)
        parts = {"": found.mean, "_low": found.low, "_high": found.high, "_abc": by_rejection}
        columns = {}
        for index, kind in enumerate(kinds):
            columns |= {
                kind.name + x: setup.units.restore(y[:, index], kind.unit) for x, y in parts.items()
            }
            if kind.name in known:
                columns[f"{kind.name}_rank"] = found.rank[:, index].astype(float)
        shapes = {
            p.name: (len(names), *setup.problem.shape(p)) for p in setup.problem.model.parameters
        }
        return columns | as_columns(
            {name: np.broadcast_to(x, shapes[name]) for name, x in setup.choices.fixed.items()}
        )
