"""The data's units, and the standard units in which models run.

Workflows shift and rescale in float64 before anything reaches JAX. Models then see the same
float32 numbers whether positions came in pixels, metres or nanoseconds since 1970.
"""

from enum import Enum
from typing import Any, NamedTuple


class Unit(Enum):
    """How a quantity changes when the data are shifted or rescaled."""

    NONE = (0, False)
    POSITION = (1, True)
    DISTANCE = (1, False)
    VARIANCE = (2, False)
    DENSITY = (-1, False)

    def __init__(self, power: int, shifts: bool) -> None:
        self.power = power
        self.shifts = shifts


class Units(NamedTuple):
    """Where zero lies, and how long one standard unit is, in the data's units."""

    origin: Any = 0.0
    scale: Any = 1.0

    def standardize(self, value: Any, unit: Unit) -> Any:
        """From the data's units to standard ones."""
        if unit is Unit.NONE or value is None:
            return value
        return (value - self.origin * unit.shifts) / self.scale**unit.power

    def restore(self, value: Any, unit: Unit) -> Any:
        """From standard units to the data's."""
        if unit is Unit.NONE or value is None:
            return value
        return value * self.scale**unit.power + self.origin * unit.shifts
