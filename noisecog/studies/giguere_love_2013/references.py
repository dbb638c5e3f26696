"""Findings that set measured numbers beside this project's own reference values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from noisecog.studies.study import Finding, listed


def beside_ours(
    title: str,
    measured: Any,
    reference: Sequence[float],
    within: float,
    claim: str = "",
    bears_out: Any = True,
) -> Finding:
    """It holds if the numbers agree, and if the measurement also `bears_out` any `claim`."""
    ours = f"Ours: {', '.join(f'{x:g}' for x in reference)}, within {within:g}"
    return Finding(
        title,
        f"{claim}. {ours}" if claim else ours,
        listed(np.ravel(measured), ".3f"),
        np.allclose(measured, reference, rtol=0, atol=within) and bool(bears_out),
    )
