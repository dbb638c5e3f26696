"""Experiments 1 and 2: lines of two overlapping categories. Triples follow `designs.TRAININGS`."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from noisecog.models.memory import designs, stepping, walk
from noisecog.models.memory.measures import optimal_agreement
from noisecog.report.drawing import BLUE, GREY, ORANGE, panels
from noisecog.statistics.inconsistency import inconsistency
from noisecog.studies.giguere_love_2013.references import beside_ours
from noisecog.studies.study import Finding, Mean, Part, simulate

_COLOURS = GREY, BLUE, ORANGE
_GAMMAS = np.array([1, 1.5, 2, 3, 5, 10, 30, 100])
_TRIPLE = "actual, narrowed, relabelled"
_HIGHER, _LOWER = "Higher after idealized training", "Lower after idealized training"
_WALKS = 1_000_000


def _tests(model: str, agents: int, seed: int, signals: list[str], **values: Any) -> np.ndarray:
    """P(A) by each signal, shaped (signals, trainings, agents, lengths)."""
    found = []
    for training in designs.TRAININGS:
        arrays = simulate(model, agents, seed, training=training, **values).arrays()
        test = np.s_[:, -len(designs.LENGTHS) :]
        order = arrays["stimulus"][test][..., 0].argsort(1)
        found.append([1 - np.take_along_axis(arrays[x][test], order, 1) for x in signals])
    return np.swapaxes(found, 0, 1)


def _effects(who: str, p_a: np.ndarray, agreements: tuple, changes: tuple) -> list[Finding]:
    agreement, changed = np.asarray(optimal_agreement(p_a)), np.asarray(inconsistency(p_a))
    rises, falls = agreement[1:].min() > agreement[0], changed[1:].max() < changed[0]
    return [
        beside_ours(f"Agreement of {who}: {_TRIPLE}", agreement, agreements, 0.005, _HIGHER, rises),
        beside_ours(f"Inconsistency of {who}", changed, changes, 0.1, _LOWER, falls),
    ]


def _draw_answers(axis: Any, title: str, p_a: np.ndarray) -> None:
    for training, colour, curve in zip(designs.TRAININGS, _COLOURS, p_a, strict=True):
        axis.plot(designs.LENGTHS, curve, color=colour, label=training)
    axis.set(title=title, xlabel="Length", ylabel="P(A)")


def _machines(seed: int, _: object) -> tuple[list[Finding], Figure]:
    settings = {"gamma": _GAMMAS, "epsilon": 0.01, "cost": 0.1}
    signals = ["optimal_prediction", "prediction"]
    best, sampled = _tests("svm-sampling", len(_GAMMAS), seed, signals, **settings)
    agreement, at_three = np.asarray(optimal_agreement(sampled)), sampled[:, _GAMMAS == 3][:, 0]
    findings = [
        beside_ours(
            f"Agreement of SVM-Optimal (ε = 0.01, C = 0.1) with the best boundary: {_TRIPLE}",
            optimal_agreement(best[:, 0]),
            (1, 1, 1),
            1e-6,
            "No gain from idealized training",
        ),
        *_effects("SVM-Sampling (γ = 3)", at_three, (0.809, 0.908, 0.927), (15.8, 8.1, 6.2)),
        beside_ours("Agreement at γ = 1", agreement[:, 0], (0.649, 0.752, 0.834), 0.005),
        beside_ours(
            "Agreement at γ = 100",
            agreement[:, -1],
            (1, 1, 1),
            0.01,
            "Rises with γ to SVM-Optimal's",
            (np.diff(agreement) > 0).all(),
        ),
    ]
    figure, axes = panels(3, 3, 2.8)
    _draw_answers(axes[0], "SVM-Optimal", best[:, 0])
    _draw_answers(axes[1], "SVM-Sampling, γ = 3", at_three)
    for colour, curve in zip(_COLOURS, agreement, strict=True):
        axes[2].plot(_GAMMAS, curve, color=colour)
    axes[2].set(title="Agreement with the best boundary", xlabel="γ", xscale="log")
    axes[0].legend()
    return findings, figure


def _exemplars(seed: int, _: object) -> tuple[list[Finding], Figure]:
    values = {"sensitivity": 0.2, "decay": 1.0, "threshold": 3.0}
    p_a = _tests("exemplar-walk", 1, seed, ["prediction"], **values)[0, :, 0]
    who = "the exemplar walk (c = 0.2, d = 1, γ = 3)"
    findings = _effects(who, p_a, (0.867, 0.970, 0.977), (11.6, 3.1, 2.3))

    walks, odds = stepping.run_walks(np.full(_WALKS, 0.6), 3, 3, seed), jnp.log(0.6 / 0.4)
    for name, simulated, formula, exact in (
        ("P(A)", walks.chose_a, walk.choice_probabilities(odds, 3.0, 3.0)[0], 0.77143),
        ("E[N]", walks.steps, walk.expected_steps(odds, 3.0, 3.0), 8.1429),
    ):
        mean = Mean.of(simulated)
        findings.append(
            Finding(
                f"{name} of a walk with p = 0.6 and bounds at ±3",
                f"{exact}, by the gambler's ruin",
                f"formula {formula:.5f}; step by step {mean}",
                abs(formula - exact) < 1e-4 and mean.near(exact),
            )
        )
    figure, axes = panels(2, 2, 2.8)
    _draw_answers(axes[0], "Exemplar walk, γ = 3", p_a)
    axes[0].legend()
    axes[1].bar(np.arange(40), np.bincount(walks.steps)[:40] / _WALKS, color=BLUE)
    axes[1].set(title="Walks with p = 0.6", xlabel="Steps", ylabel="Share")
    return findings, figure


PARTS = (
    Part("Lines: SVM-Optimal and SVM-Sampling", _machines),
    Part("Lines: the exemplar walk", _exemplars),
)
