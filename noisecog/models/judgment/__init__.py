"""Bayesian judgment and departures from it. The plain functions are gathered here."""

from noisecog.models.judgment import medians
from noisecog.models.judgment.estimates import Prior, estimate
from noisecog.models.judgment.evidence import bag_llr, distrustful_update, update, update_several
from noisecog.models.judgment.puzzles import coin_sequence, diagnostic_test, monty_hall

__all__ = [
    "Prior",
    "bag_llr",
    "coin_sequence",
    "diagnostic_test",
    "distrustful_update",
    "estimate",
    "medians",
    "monty_hall",
    "update",
    "update_several",
]
