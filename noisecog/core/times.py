"""The unit of response times, which files give in seconds or in milliseconds."""

import numpy as np

from noisecog.core.declarations import FromData, Setting
from noisecog.core.settings import Settings
from noisecog.core.trials import Rows
from noisecog.core.values import POSITIVE


def _second(rows: Rows, settings: Settings) -> float:
    times = rows.get("rt", np.zeros(0))
    return 1000.0 if 2 * (times > 60).sum() > (times > 0).sum() else 1.0


SECOND = Setting(
    "second",
    "One second, in the units of rt",
    POSITIVE,
    FromData("1000 if most times are above 60, or else 1", _second),
)
