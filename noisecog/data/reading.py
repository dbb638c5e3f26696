"""What a user says about how their data are to be read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from noisecog.core.errors import InputError
from noisecog.core.values import Choice, OrNone, read_value

type Missing = float | str | Iterable[float | str] | None


@dataclass(frozen=True)
class Reading:
    """The options of a reader.

    Attributes:
        columns: The header of each role that goes by another name.
        missing: Codes for a missing value: `CODE`, `ROLE=CODE`, or `none` if there is none.
        timing: Whether a row's response came `before` or `after` its outcome, if the user said.
        log: Whether to take the logarithm of the `response`.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    timing: str | None = None
    log: bool = False

    @classmethod
    def of(
        cls,
        columns: Mapping[str, str] | None,
        missing: Missing = None,
        timing: Any = None,
        log: bool = False,
    ) -> Reading:
        """From a verb's arguments."""
        if not isinstance(columns or {}, Mapping):
            raise InputError(f"columns must give a header for each role, not {columns!r}.")
        if isinstance(missing, bool):
            raise InputError(f"missing must give codes, such as -999, not {missing}.")
        if isinstance(missing, Mapping):
            missing = [f"{role}={x}" for role, own in missing.items() for x in np.ravel(own)]
        is_many = isinstance(missing, Iterable) and not isinstance(missing, str)
        given: Any = missing if is_many else [] if missing is None else [missing]
        codes = tuple(
            x.strip().lower()
            for code in given
            for x in re.split(r",(?!\d)", str(code).replace("−", "-"))
        )
        return cls(
            dict(columns or {}),
            codes,
            read_value("timing", OrNone(Choice(("before", "after"))), timing),
            bool(log),
        )

    def codes(self, role: str) -> list[str]:
        """Those that hold for a role."""
        pairs = (code.rpartition("=") for code in self.missing)
        return [code.strip() for whose, _, code in pairs if whose.strip() in ("", role.lower())]

    def record(self) -> dict[str, Any]:
        """For the record of a run."""
        given = {"missing": list(self.missing), "timing": self.timing, "log": self.log}
        return {"columns": dict(self.columns)} | {name: x for name, x in given.items() if x}
