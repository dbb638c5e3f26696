"""Do positions lie on a circle, whatever the user has said?"""

import math

import numpy as np
from scipy import special

from noisecog.core.trials import Rows

PERIODS = {360.0: "degrees", 2 * math.pi: "radians", 180.0: "degrees", math.pi: "radians"}
_ON_A_LINE = 1 / 9  # Of long jumps to anywhere on a line, the share that span nearly all of it.


def likely_period(rows: Rows) -> float | None:
    """The turn across whose ends the outcomes step, if there is one.

    A small step across the ends looks like a jump of nearly a whole turn. On a line such jumps are
    far rarer than somewhat shorter ones.
    """
    outcome = rows["outcome"]
    span = np.fmax.reduce(outcome) - np.fmin.reduce(outcome)
    for period in (x for x in PERIODS if 0.85 * x < span < 1.4 * x):
        steps = [np.diff(outcome)[~rows["block_start"][1:]]]
        steps += [rows["response"] - outcome] if "response" in rows else []
        turns = np.abs(np.concatenate(steps)) / period
        whole, long = (np.abs(turns - 1) < 0.15).sum(), (turns > 0.55).sum()
        # Filling just the usual range of an angle is evidence too.
        start = -period / 2 if np.fmin.reduce(outcome) < 0 else 0.0
        fills = (
            np.fmin.reduce(outcome) >= 1.001 * start
            and np.fmax.reduce(outcome) <= start + 1.001 * period
        )
        share, chance = (0.2, 0.1) if fills else (1 / 3, 0.002)
        if whole > max(share * long, 1) and special.bdtrc(whole - 1, long, _ON_A_LINE) < chance:
            return period
    return None
