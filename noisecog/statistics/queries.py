"""The 20 questions that can be asked about two events, and the identities that link the answers."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_CELLS = list(itertools.product([True, False], repeat=2))  # A and B, A and not B, and so on.
_EVENTS = {
    "A": [a for a, _ in _CELLS],
    "B": [b for _, b in _CELLS],
    "not_A": [not a for a, _ in _CELLS],
    "not_B": [not b for _, b in _CELLS],
}
_SURE = np.ones(4, bool)


class Query(NamedTuple):
    """The cells that make up an event, and those of its condition."""

    event: np.ndarray
    given: np.ndarray = _SURE
    is_compound: bool = False


def _all_queries() -> dict[str, Query]:
    cells = {name: np.array(x) for name, x in _EVENTS.items()}
    queries = {name: Query(x) for name, x in cells.items()}
    for a, b in itertools.product(("A", "not_A"), ("B", "not_B")):
        queries[f"{a}_and_{b}"] = Query(cells[a] & cells[b], is_compound=True)
        queries[f"{a}_or_{b}"] = Query(cells[a] | cells[b], is_compound=True)
        queries[f"{a}_given_{b}"] = Query(cells[a], cells[b])
        queries[f"{b}_given_{a}"] = Query(cells[b], cells[a])
    return queries


QUERIES = _all_queries()


def identities(judged: Mapping[str, Any]) -> dict[str, Any]:
    """Z1 to Z18 (Costello & Watts 2016; Zhu et al. 2020), all 0 for coherent judgments.

    `judged` holds probabilities from 0 to 1 by query. An identity that lacks one of its judgments
    is NaN, except that not_A and not_B default to the complements.
    """
    known = {name: np.asarray(judged.get(name, np.nan), float) for name in QUERIES}
    a, b = known["A"], known["B"]
    not_a, not_b = (np.where(np.isnan(x := known[f"not_{e}"]), 1 - known[e], x) for e in "AB")
    both, either = known["A_and_B"], known["A_or_B"]
    a_only, b_only = known["A_and_not_B"], known["not_A_and_B"]
    both_by_b, both_by_a = known["A_given_B"] * b, known["B_given_A"] * a
    a_only_by_b, b_only_by_a = known["A_given_not_B"] * not_b, known["B_given_not_A"] * not_a
    values = (
        a + b - both - either,
        a + b_only - b - a_only,
        a + b_only - either,
        b + a_only - either,
        a_only + both - a,
        b_only + both - b,
        a_only + b_only + both - either,
        a_only + b_only + 2 * both - a - b,
        both_by_b - both_by_a,
        both_by_b + a_only_by_b - a,
        both_by_a + b_only_by_a - b,
        both_by_a + a_only_by_b - a,
        both_by_b + b_only_by_a - b,
        a_only_by_b + b - b_only_by_a - a,
        both - both_by_b,
        both - both_by_a,
        both - a + a_only_by_b,
        both - b + b_only_by_a,
    )
    return {f"z{number}": value for number, value in enumerate(values, start=1)}
