"""Working out which of a data set's codes stands for which option of a choice."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.data.cells import MISSING

Coding = tuple[str, ...]
"""The code of each option in turn, as `_plain` writes it."""

_KNOWN: tuple[Coding, ...] = tuple(
    tuple(coding.split("/"))
    for coding in (
        *("0/1", "0/1/2", "1/2", "1/2/3", "-1/1", "false/true", "no/yes", "n/y"),
        *("a/b", "a/b/c", "first/second", "first/second/third"),
        *("left/right", "l/r", "left/middle/right", "left/centre/right", "left/center/right"),
        *("low/high", "lower/higher", "low/medium/high", "less/more", "short/long"),
        *("absent/present", "noise/signal", "incorrect/correct", "error/correct", "wrong/right"),
    )
)
VERDICTS = ("incorrect", "error", "wrong")
"""The words for a mistake."""
_TRUTH = {"false": "0", "true": "1"}
_MOST_SHOWN = 6


class Answers(NamedTuple):
    """A whole data set's cells for one role, and any order of their codes that the user stated."""

    cells: pd.Series
    column: Column
    header: str
    stated: Coding


def split_order(column: Column, given: str) -> tuple[str, Coding]:
    """The header and any stated order of `HEADER:CODE,CODE`. The header may be left out."""
    header, colon, codes = given.rpartition(":")
    if not (column.options and colon and "," in codes):
        return given, ()
    order = tuple(map(_plain, codes.split(",")))
    if len({*order} - {*MISSING}) < len(order) or len(order) > column.options:
        raise InputError(
            f"--column {column.name}={given}: give one code for each option, all different, and "
            f"at most {column.options}."
        )
    return header.strip() or column.name, order


def find_codings(answers: Sequence[Answers], at: Callable[[int], str]) -> dict[str, Coding]:
    """The one way to read each column's codes, or an error that says how to state it.

    A column that leaves it open, as when everyone always gives one code, follows the others.
    """
    found = {x.column.name: _own_coding(x, at) for x in answers}
    settled = {coding for coding in found.values() if coding}
    return {x.column.name: found[x.column.name] or _borrow(x, settled, at) for x in answers}


def _own_coding(answers: Answers, at: Callable[[int], str]) -> Coding:
    """Empty if the column leaves it open."""
    cells, column, header, stated = answers
    rows, codes = _codes(cells)
    seen = _distinct(codes)

    def first_row(code: str) -> str:
        return at(int(np.isin(rows, [i for i, x in enumerate(codes) if x == code]).argmax()))

    for code in (x for x in seen if column.is_category and x in (*VERDICTS, "correct")):
        raise InputError(
            f"{first_row(code)}: {header} says whether the response was right, but it must name "
            "the category: the response where that was right, and otherwise the other one."
        )
    if stated:
        for code in (x for x in seen if _place(x, stated) is None):
            raise InputError(
                f"{first_row(code)}: {header} {code[:40]!r} is not one of: {', '.join(stated)}. "
                "If it marks a missing value, see --missing."
            )
        return stated
    if len(seen) > column.options:
        counts = pd.Series(np.bincount(rows[rows >= 0]), codes).groupby(level=0).sum()
        rarest = min(seen, key=lambda code: counts.get(code, 0))
        shown = ", ".join(x[:20] for x in seen[:_MOST_SHOWN]) + ", …" * (len(seen) > _MOST_SHOWN)
        raise InputError(
            f"{first_row(rarest)}: {header} is a choice among at most {column.options} options, "
            f"but has {len(seen):,} codes: {shown}. All files and participants must share one "
            f"coding. If a code marks a missing value, pass --missing {column.name}={rarest[:20]}."
        )
    possible = [x for x in _KNOWN if len(x) <= column.options and {*seen} <= {*x}]
    complete = [x for x in possible if len(x) == len(seen)]
    is_flag = column.default is not None and seen == ["1"]
    is_clear = complete or is_flag or len({tuple(map(x.index, seen)) for x in possible}) == 1
    return (complete or possible)[0] if is_clear else ()


def _borrow(answers: Answers, settled: set[Coding], at: Callable[[int], str]) -> Coding:
    cells, column, header, _ = answers
    seen = _distinct(_codes(cells)[1])
    fitting = [x for x in settled if {*seen} <= {*x} and len(x) <= column.options]
    if len(fitting) == 1:
        return fitting[0]
    example = ",".join(sorted(seen) if len(seen) > 1 else ("OTHER", *seen))
    cause = f"is always {seen[0]}" if len(seen) == 1 else f"holds {', '.join(sorted(seen))}"
    raise InputError(
        f"{at(0)}: {header} {cause}, which does not say which option is which. List the codes in "
        f'the model\'s order, as in --column "{column.name}={header}:{example}". '
        f"The model reads {column.name} as: {column.doc}."
    )


def places(cells: pd.Series, coding: Coding) -> np.ndarray:
    """Each cell's option from 0, or NaN."""
    rows, codes = _codes(cells)
    return np.array([*(_place(code, coding) for code in codes), None], float)[rows]


def describe(coding: Coding) -> str:
    """Such as `left as 0, right as 1`."""
    return ", ".join(f"{code} as {place}" for place, code in enumerate(coding))


def _distinct(codes: list[str]) -> list[str]:
    """Files may write the same truth values both as words and as numbers."""
    synonyms = _TRUTH if {*codes} & {*_TRUTH.values()} else {}
    return list(dict.fromkeys(synonyms.get(code, code) for code in codes if code not in MISSING))


def _place(code: str, coding: Coding) -> int | None:
    same = [_TRUTH.get(x, x) == _TRUTH.get(code, code) for x in coding]
    return same.index(True) if any(same) else None


def _codes(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the distinct cells, or −1, and those cells as codes."""
    rows, distinct = pd.factorize(cells)
    return rows, list(map(_plain, distinct))


def _plain(cell: object) -> str:
    """Without letter case and stray spaces, and with a whole number as such."""
    text = " ".join(str(cell).casefold().replace("−", "-").split())
    whole = re.fullmatch(r"([+-]?\d{1,15})([.,]0*)?", text)
    return str(int(whole[1])) if whole else text
