"""The things that a model names, each declared once.

Validation, `noisecog models`, the docs and the report all read these records.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpyro.distributions import Distribution

from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.units import Unit
from noisecog.core.values import Choice, Count, Kind, Number


@dataclass(frozen=True)
class Parameter:
    """A quantity that differs between agents and can be fitted.

    Attributes:
        prior: Builds the default prior from the settings. Its support gives the transform from
            the unconstrained scale. A prior with a batch shape makes the parameter an array.
        prior_text: The default prior in words.
        allowed: The values that have a meaning. Fixed values and other priors must stay inside.
        caveat: A warning to show wherever the parameter's estimates are shown.
        default: What `simulate` uses in place of a draw from the prior. It may be `FromData`; if
            that gives None, the kernel gets NaN and decides for itself.
        applies: Whether the parameter has any effect under these settings.
        is_size: Whether it sets a shape or a loop's length. The kernel then finds the largest
            value that any agent can have, as the static setting `most_NAME`.
        is_held: Whether a fit too holds it at its default, unless it is given a prior.
    """

    name: str
    doc: str
    prior: Callable[[Settings], Distribution]
    prior_text: str
    allowed: Number | Count | Choice
    unit: Unit = Unit.NONE
    caveat: str = ""
    default: Any = None
    applies: Callable[[Settings], bool] = lambda settings: True
    is_size: bool = False
    is_held: bool = False


@dataclass(frozen=True)
class FromData:
    """A default computed from the data and from the settings declared before it."""

    text: str
    compute: Callable[[Rows, Settings], Any]


@dataclass(frozen=True)
class Setting:
    """A quantity that all agents share and that is never fitted.

    Attributes:
        applies: Whether it has any effect under these settings. If not, it must keep its default.
    """

    name: str
    doc: str
    kind: Kind
    default: Any
    unit: Unit = Unit.NONE
    applies: Callable[[Settings], bool] = lambda settings: True


@dataclass(frozen=True)
class Column:
    """A number that a model reads or gives: one per trial or, if derived, one per agent.

    Attributes:
        default: Makes an input optional.
        allowed: The values that data may have.
        labels: Makes it a column of words, which the model gets as their places from 0: among
            these or, if there are none, among the data's own in order.
        numbers_estimates: Whether an array parameter has an element for each of those words.
        may_be_empty: Whether a row may lack such a word, and then gets NaN.
        options: Makes it a choice among at most this many options, which the model gets as their
            places from 0, however the data code them.
        is_category: Whether its options are categories, so that right and wrong are no codes.
        is_vector: Whether it is read from `NAME_1`, `NAME_2`, …, and has a last axis for them.
        is_observed: Whether a derived quantity follows from the data alone, and has no interval.
        lookalikes: A regular expression for other headers, in lower case, that may be meant for an
            optional input. The user is asked about one, so that the default never hides it.
        applies: Whether the likelihood explains this response under these settings.
    """

    name: str
    doc: str
    unit: Unit = Unit.NONE
    default: float | None = None
    allowed: Number | None = None
    labels: tuple[str, ...] | None = None
    numbers_estimates: bool = False
    may_be_empty: bool = False
    options: int = 0
    is_category: bool = False
    is_vector: bool = False
    is_observed: bool = False
    lookalikes: str = ""
    applies: Callable[[Settings], bool] = lambda settings: True


@dataclass(frozen=True)
class Grid:
    """A belief over two of a model's signals, for the report to show trial by trial.

    Attributes:
        compute: `compute(params, trials, settings)` gives the values along each axis, and the
            weights, shaped (blocks, trials, first axis, second axis).
    """

    axes: tuple[str, str]
    compute: Callable[..., tuple[Any, Any, Any]]


@dataclass(frozen=True)
class Panel:
    """A figure for the report: the cohort's median of these signals over trials."""

    title: str
    signals: tuple[str, ...]


@dataclass(frozen=True)
class Curve:
    """A figure for the report: mean responses and predictions against the input or signal `x`.

    Attributes:
        by: An input or signal with a line for each of its values.
        observed: A response or signal. By default the first response or, if that is a choice,
            whether it is option 1.
    """

    title: str
    x: str
    by: str | None = None
    observed: str | None = None
    predicted: str = "prediction"
    is_log: bool = False


@dataclass(frozen=True)
class Shares:
    """Derived quantities that split an agent's variability among its sources, and add up to one.

    Attributes:
        of: What is split, in words.
        sources: Each one's source in words, by name.
        hint: Which design would tell the sources apart: for all, or for each pair of names.
    """

    of: str
    sources: Mapping[str, str]
    hint: str | Mapping[tuple[str, str], str] = ""

    def hint_for(self, first: str, second: str) -> str:
        """What to say where a design cannot tell these two apart."""
        if isinstance(self.hint, str):
            return self.hint
        return self.hint.get((first, second)) or self.hint.get((second, first), "")
