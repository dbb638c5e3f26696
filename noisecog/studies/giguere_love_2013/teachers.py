"""The best 20 lines to teach with, found by gradient. The recipe and its numbers are ours."""

from functools import partial
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from noisecog.engine.keys import key_for
from noisecog.models.memory import designs, teaching
from noisecog.models.memory.measures import optimal_agreement
from noisecog.report.drawing import BLUE, GREY, ORANGE, panels
from noisecog.studies.giguere_love_2013.references import beside_ours
from noisecog.studies.study import Finding, Part

_EACH = 10
_CLASSES = np.repeat(np.eye(2), _EACH, 0)


def _learner(gamma: float) -> teaching.Learner:
    return teaching.Learner(sensitivity=0.2, threshold=gamma, smoothing=0.25)


def _teach(seed: int, _: object) -> tuple[list[Finding], Figure]:
    lengths = designs.LENGTHS[:, None]
    density = stats.norm.pdf(lengths, designs.MEANS, designs.ACTUAL_SD)
    truth = density / density.sum(1, keepdims=True)
    exam = teaching.Exam(*jax.device_put((lengths, truth, np.ones(len(lengths)))))
    quantiles = [designs.normal_quantiles(x, designs.ACTUAL_SD, _EACH) for x in designs.MEANS]
    start = np.concatenate(quantiles)[:, None] + 0.01

    def taught(gamma: float, loss: Any = teaching.error) -> np.ndarray:
        teach = jax.jit(partial(teaching.teach, steps=2000, step_size=0.1, loss=loss))
        task = start[None], _CLASSES, exam, _learner(gamma), (lengths.min(), lengths.max())
        return np.asarray(teach(key_for(seed, "teach"), *task))

    def p_a(items: Any, gamma: float) -> Any:
        return np.exp(jax.jit(teaching.log_choices)(items, _CLASSES, lengths, _learner(gamma)))[
            :, 0
        ]

    def agreements(gamma: float, *sets: np.ndarray) -> list[float]:
        return [float(optimal_agreement(p_a(items, gamma))) for items in (start, *sets)]

    ends, by_error, by_log_loss = taught(1.0), taught(3.0), taught(3.0, teaching.log_loss)
    errors = [jax.jit(teaching.error)(x, _CLASSES, exam, _learner(1.0)) for x in (start, ends)]
    findings = [
        beside_ours(
            "Error at γ = 1: before teaching, after it, and at the floor",
            [*errors, truth.min(1).mean()],
            (0.373, 0.256, 0.249),
            0.003,
        ),
        beside_ours("Agreement at γ = 1: before, after", agreements(1.0, ends), (0.70, 0.94), 0.01),
        beside_ours(
            "Where the items end: A's least and greatest, then B's",
            np.sort(ends.reshape(2, -1))[:, [0, -1]].ravel(),
            (4, 16, 45, 57),
            1.0,
            "The best training set is idealized",
        ),
        beside_ours(
            "Agreement at γ = 3: before, taught by error, taught by log loss",
            agreements(3.0, by_error, by_log_loss),
            (0.869, 0.975, 0.751),
            0.01,
        ),
    ]

    figure, (moves, answers) = panels(2, 2, 2.8)
    for before, after, colour in zip(start, ends, np.repeat([BLUE, ORANGE], _EACH), strict=True):
        moves.plot([before[0], after[0]], [1, 0], "o-", color=colour, markersize=4, linewidth=0.5)
    moves.set_yticks([1, 0], ["before", "after"])
    moves.set(title="Items of A (blue) and B (orange), γ = 1", xlabel="Length")
    for name, items, colour in (
        ("before", start, GREY),
        ("by error", by_error, BLUE),
        ("by log loss", by_log_loss, ORANGE),
    ):
        answers.plot(designs.LENGTHS, p_a(items, 3.0), color=colour, label=name)
    answers.set(title="The learner's answers, γ = 3", xlabel="Length", ylabel="P(A)")
    answers.legend()
    return findings, figure


PARTS = (Part("Teaching by gradient", _teach),)
