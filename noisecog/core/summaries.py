"""What a model without a likelihood says about how to fit it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from jax import Array

from noisecog.core.declarations import Column, Setting
from noisecog.core.settings import Settings
from noisecog.core.trials import Trials
from noisecog.core.values import Count

Change = Callable[[Array, Trials, Settings], Trials]

SIMULATIONS = Setting(
    "simulations", "How many agents a fit learns from", Count(2000, 5_000_000), 100_000
)


@dataclass(frozen=True, eq=False)
class Summaries:
    """Pure functions of one agent's trials. People and simulations go through them alike.

    Attributes:
        name: Models can be compared only on summaries of the same name.
        compute: Gives numbers by name, which padding must not change. What is undefined is NaN.
        frame: Gives the agent's own origin and scale, if `compute` ignores those. Parameters with a
            `Unit` are then learned in that frame, and reported in each participant's units.
        landmarks: What is the same in all simulations, but what a frame turns into something to
            estimate. `place` gives the values of those that apply.
        vary: Changes the inputs before a simulation, as people's might differ.
        record: Changes the responses after it, as by rounding.
    """

    name: str
    compute: Callable[[Trials, Settings], dict[str, Array]]
    frame: Callable[[Trials, Settings], tuple[Any, Any]] = lambda trials, settings: (0.0, 1.0)
    landmarks: tuple[Column, ...] = ()
    place: Callable[[Settings], Mapping[Column, float]] = lambda settings: {}
    vary: Change = lambda key, trials, settings: trials
    record: Change = lambda key, trials, settings: trials
