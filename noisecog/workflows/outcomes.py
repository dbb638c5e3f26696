"""Reading two-choice trials whose outcome is given as the true category or as right and wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.data.files import Data
from noisecog.data.options import VERDICTS
from noisecog.data.reading import Reading
from noisecog.data.table import Table
from noisecog.statistics.coding import is_general, is_reward, reward_sums
from noisecog.workflows import grouped

RESPONSE = Column("response", "Either of the two categories as 0, and the other as 1", options=2)
_FEEDBACK = Column("feedback", "The true category, in the same order as the response", options=2)
_CORRECT = Column("correct", "0 for an error and 1 for a correct answer", default=np.nan, options=2)


def read_correctness(
    data: Data, required: Sequence[Column], by: Sequence[str], reading: Reading
) -> tuple[Table, np.ndarray]:
    """The table, and 1 for each correct answer: from `correct`, or `response` and `feedback`."""
    if "feedback" not in reading.columns or "correct" in reading.columns:
        # The other two are not needed, so their codes must not stand in the way.
        own = {
            role: x for role, x in reading.columns.items() if role not in ("response", "feedback")
        }
        carried = ["response", "feedback"]
        table = grouped.read(data, required, [_CORRECT], by, replace(reading, columns=own), carried)
        if "correct" in table.headers:
            return table, _correctness(table, reading)
        _require_feedback(table)
    table = grouped.read(data, [*required, RESPONSE, _FEEDBACK], [], by, reading, ["correct"])
    return table, 1 - np.abs(table.numbers("response") - _category(table, reading))


def read_category(
    data: Data, required: Sequence[Column], by: Sequence[str], reading: Reading
) -> tuple[Table, np.ndarray]:
    """The table in its order of trials, and each true category: `feedback`, or from `correct`."""
    required, order = [*required, RESPONSE], ["block", "trial"]
    if "correct" not in reading.columns or "feedback" in reading.columns:
        table = grouped.read(data, required, [*order, _FEEDBACK], by, reading, ["correct"])
        if "feedback" in table.headers:
            return table, _category(table, reading)
        if "correct" not in table.headers:
            _require_feedback(table)
    table = grouped.read(data, required, [*order, _CORRECT], by, reading, ["feedback"])
    return table, 1 - np.abs(table.numbers("response") - _correctness(table, reading))


def _require_feedback(table: Table) -> None:
    if "feedback" not in table.headers:
        raise InputError(
            f"{table.name}: needs a column `correct`, or `feedback` with the true category. If one "
            "has another name, give it, as in columns={'correct': HEADER}."
        )


def _correctness(table: Table, reading: Reading) -> np.ndarray:
    coding, header = table.codings["correct"], table.headers["correct"]
    is_stated = ":" in str(reading.columns.get("correct", ""))
    if not is_stated and coding[0] not in ("0", "-1", "false", "no", "n", *VERDICTS):
        raise InputError(
            f"{table.name}: {header} does not say which of {' and '.join(coding)} is correct. Give "
            f"the error's code first, as in columns={{'correct': '{header}:{','.join(coding)}'}}."
        )
    return table.numbers("correct")


def _category(table: Table, reading: Reading) -> np.ndarray:
    response, feedback = table.numbers("response"), table.numbers("feedback")
    if table.codings["feedback"][0] in VERDICTS:
        return 1 - np.abs(response - feedback)
    sums = reward_sums(table.frame["participant"].factorize()[0], response, feedback)
    if is_general(is_reward, sums) and "feedback" not in reading.columns:
        raise InputError(
            f"{table.name}: feedback seems to say whether the answer was right, and not which "
            "category was. If so, pass columns={'correct': 'feedback'}; if not, pass "
            "columns={'feedback': 'feedback'}."
        )
    return feedback
