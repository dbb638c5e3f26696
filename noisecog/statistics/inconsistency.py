"""Response inconsistency (Giguère & Love 2013): how often neighbouring stimuli differ in answer."""

from typing import Any


def inconsistency(answers: Any) -> Any:
    """The number of neighbours that differ, for stimuli in order along the last axis.

    Answers of 0 and 1 give the count, and probabilities its expectation. A perfect boundary has 1.
    """
    return disagreement(answers[..., :-1], answers[..., 1:]).sum(-1)


def disagreement(first: Any, second: Any) -> Any:
    """The chance that two independent answers with these probabilities differ."""
    return first * (1 - second) + (1 - first) * second
