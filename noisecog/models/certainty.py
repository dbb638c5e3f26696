"""Judged probabilities, which files give out of 1 or out of 100."""

from collections.abc import Callable

import numpy as np

from noisecog.core.declarations import Column, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.values import Count, Number


def scale_of(rows: Rows, settings: Settings) -> int:
    """1 for probabilities and 100 for percentages. Anything else, or a mix, is refused."""
    given = np.nan_to_num(rows.get("response", np.zeros(0)))
    if not (given > 1).any():
        return 1
    starts = np.flatnonzero(rows["block_start"])
    fractions = np.add.reduceat((given > 0) & (given < 1), starts)
    above = np.add.reduceat(given > 1, starts)
    if given.max() <= 20 or (fractions > np.maximum(above, 2)).any():
        raise InputError(
            f"The responses reach {given.max():g}, and look like neither probabilities nor "
            "percentages throughout. Correct them, or give the response that means certainty as "
            "scale."
        )
    return 100


def check_scale(rows: Rows, scale: int) -> None:
    """Refuse responses beyond certainty."""
    if (rows.get("response", np.zeros(0)) > scale).any():
        raise InputError(f"Some responses exceed scale, which is {scale}.")


def scale_setting(name: str, of: str, find: Callable[[Rows, Settings], int]) -> Setting:
    """The number that means certainty in a column, which `find` gives by default."""
    default = FromData("1 for probabilities, 100 for percentages", find)
    return Setting(name, f"The {of} that means certainty", Count(1, 100), default)


RESPONSE = Column("response", "The judged probability", allowed=Number(0.0, 100.0, closed=True))
SCALE = scale_setting("scale", "response", scale_of)
