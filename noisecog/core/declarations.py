"""The things that a model names, each declared once.

Validation, `noisecog models`, the docs and the report all read these records.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpyro.distributions import Distribution

from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.units import Unit
from noisecog.core.values import Kind, Number


@dataclass(frozen=True)
class Parameter:
    """A quantity that differs between agents and can be fitted.

    Attributes:
        prior: Builds the default prior from the settings. Its support gives the transform from
            the unconstrained scale. A prior with a batch shape makes the parameter an array.
        prior_text: The default prior in words.
        allowed: The values that have a meaning. Fixed values and other priors must stay inside.
        caveat: A warning to show wherever the parameter's estimates are shown.
    """

    name: str
    doc: str
    prior: Callable[[Settings], Distribution]
    prior_text: str
    allowed: Number
    unit: Unit = Unit.NONE
    caveat: str = ""


@dataclass(frozen=True)
class FromData:
    """A default computed from the data and from the settings declared before it."""

    text: str
    compute: Callable[[Rows, Settings], Any]


@dataclass(frozen=True)
class Setting:
    """A quantity that all agents share and that is never fitted."""

    name: str
    doc: str
    kind: Kind
    default: Any
    unit: Unit = Unit.NONE


@dataclass(frozen=True)
class Column:
    """A number that a model reads or gives: one per trial or, if derived, one per agent."""

    name: str
    doc: str
    unit: Unit = Unit.NONE


@dataclass(frozen=True)
class Panel:
    """A figure for the report: the cohort's median of these signals over trials."""

    title: str
    signals: tuple[str, ...]
