"""The contract: a model is a frozen record of declarations and pure functions for one agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, Curve, Grid, Panel, Parameter, Setting, Shares
from noisecog.core.settings import Settings
from noisecog.core.summaries import SIMULATIONS, Summaries
from noisecog.core.trials import Digest, Params, Rows, Trials
from noisecog.core.units import Unit, Units

Kernel = Callable[[Array, Params, Trials, Settings], Any]
"""`kernel(key, params, trials, settings)`, for one agent. Deterministic kernels ignore the key."""

Derive = Callable[[Params, Trials, Settings], dict[str, Array]]
"""`derive(params, trials, settings)`, where `trials` holds the signals too."""

Troubles = Mapping[str, np.ndarray]
"""For each cause in words, whether it holds for each participant."""

Screen = Callable[[Settings, Params, Rows, np.ndarray], Troubles]
"""`screen(settings, fixed, rows, owners)`, where `owners` has each row's participant from 0."""

Estimator = Literal["posterior", "mode", "maximum likelihood"]
Order = Literal["nowhere", "within blocks", "across blocks"]


@dataclass(frozen=True, eq=False)
class Task:
    """What agents face when no design is given.

    Attributes:
        settings: One that the model declares too gets the user's value in both.
        generate: `generate(key, settings)` gives one agent's input columns, and any others worth
            keeping, each shaped (blocks, trials), with a last axis for vectors.
        is_shared: Whether, under these settings, all agents get one and the same draw.
    """

    name: str
    settings: tuple[Setting, ...]
    generate: Callable[[Array, Settings], dict[str, Array]]
    is_shared: Callable[[Settings], bool] = lambda settings: True


@dataclass(frozen=True)
class Preset:
    """A published procedure: its settings, the parameters it holds fixed, and its estimator."""

    name: str
    doc: str
    values: Mapping[str, Any]
    estimator: Estimator = "posterior"


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Everything that simulation, fitting and reports need to know about a model.

    Attributes:
        inputs: The columns that an agent is given.
        responses: The columns that an agent produces.
        signals: The trial-wise quantities that `compute_signals` returns.
        derived: The quantities, one per agent, that `derive` returns. Except in a learner, a fit
            evaluates them on posterior draws, and so gives them intervals.
        shares: Which of those are the shares of an agent's variability.
        digest: What the kernels need of the inputs, for a fit to compute once.
        simulate: Gives the response columns, and any signals or derived quantities that only a
            simulation knows. A column of vectors has a last axis for them.
        side_by_side: Whether `simulate` also takes many agents, with a first axis on every input.
            It can then lay them out better than `vmap` does.
        log_likelihood: Gives one term per unit of data (a trial, or a pair of trials), zero where
            there is nothing to score. A model with only a simulator leaves it out.
        rough_log_likelihood: For a likelihood that is an unbiased estimate from its key: a cheap
            and smooth stand-in. It only guides the draws, which the estimate then weighs.
        summaries: By which a mere simulator is fitted. By default, plain statistics of responses.
        predict: For a model whose likelihood is `core.noise` around a prediction that does not
            depend on the responses or on later trials: gives that prediction. Fitting is much
            faster with it.
        scored: `scored(trials, settings)` marks the units that the likelihood counts. By default
            these are the trials with no response missing.
        differentiable: Whether the likelihood has useful gradients, and so a mode.
        is_regular: Whether the posterior has a single peak and no curved ridge, as a regression's
            does. Draws then start from the mode, which is quicker and copes with many parameters.
        rugged: Parameters along which the likelihood has narrow peaks far apart. A fit then also
            climbs from many values of these, and needs gradients for that.
        carries_over: Whether what is learned in one block carries into the next. Blocks that are
            not simply numbered then come in the order in which they were presented.
        ignores_order: Whether trials are independent of their place. Data then need not say where
            blocks begin, and their trial numbers may have holes or start afresh.
        is_random: Whether `predict` depends on its key. A fit then scores the expected prediction,
            and widens its intervals by what a single run adds.
        check: `check(settings, fixed, rows)` raises `InputError` for what cannot go together.
        screen: Finds the participants whose data would give a fit with no meaning. They get the
            cause as their status, and no estimates. If that is everyone, the data are refused.
        units: Chooses standard units from the data and the resolved settings.
        state_size: How many numbers the model updates on each trial, which sizes its chunks.
        checksum: Of the file that defines the model, if it was loaded from one.
    """

    name: str
    summary: str
    citation: str
    parameters: tuple[Parameter, ...]
    inputs: tuple[Column, ...]
    responses: tuple[Column, ...]
    task: Task
    simulate: Kernel
    side_by_side: bool = False
    log_likelihood: Kernel | None = None
    rough_log_likelihood: Kernel | None = None
    summaries: Summaries | None = None
    predict: Kernel | None = None
    scored: Callable[[Trials, Settings], Array] | None = None
    differentiable: bool = True
    is_regular: Callable[[Settings], bool] = lambda settings: False
    rugged: tuple[str, ...] = ()
    carries_over: bool = False
    ignores_order: bool = False
    is_random: bool = False
    settings: tuple[Setting, ...] = ()
    check: Callable[[Settings, Params, Rows], None] = lambda settings, fixed, rows: None
    screen: Screen = lambda settings, fixed, rows, owners: {}
    presets: tuple[Preset, ...] = ()
    signals: tuple[Column, ...] = ()
    compute_signals: Kernel = lambda key, params, trials, settings: {}
    derived: tuple[Column, ...] = ()
    derive: Derive = lambda params, trials, settings: {}
    shares: Shares | None = None
    digest: Digest | None = None
    panels: tuple[Panel, ...] = ()
    curves: tuple[Curve, ...] = ()
    grid: Grid | None = None
    units: Callable[[Rows, Settings], Units] = lambda rows, settings: Units()
    state_size: Callable[[Settings], int] = lambda settings: 1
    checksum: str = ""
    unit_of: Mapping[str, Unit] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        own = tuple(setting for setting in self.settings if setting is not SIMULATIONS)
        object.__setattr__(self, "settings", own + (SIMULATIONS,) * (self.log_likelihood is None))
        declared: tuple[Parameter | Setting | Column, ...] = (
            *self.parameters,
            *self.settings,
            *self.inputs,
            *self.responses,
            *self.signals,
            *self.derived,
        )
        only_task = [setting for setting in self.task.settings if setting not in self.settings]
        names = [item.name for item in (*declared, *only_task)]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"Model {self.name!r} declares {', '.join(repeated)} twice.")
        object.__setattr__(self, "unit_of", {item.name: item.unit for item in declared})

    @property
    def order(self) -> Order:
        """Where the order of trials matters."""
        if self.carries_over:
            return "across blocks"
        return "nowhere" if self.ignores_order else "within blocks"

    def count_scored(self, trials: Trials, settings: Settings) -> Array:
        """How many units of one agent's data the likelihood counts."""
        if self.scored is not None:
            return self.scored(trials, settings).sum()
        answered = jnp.stack([~jnp.isnan(trials[column.name]) for column in self.responses])
        return answered.all(axis=0).sum()
