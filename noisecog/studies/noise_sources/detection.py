"""Thresholds in external noise, and what ignoring lapses does to a psychometric function."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.models.noise_sources.external_noise import amplifier_threshold, template_threshold
from noisecog.models.noise_sources.psychometric import psychometric
from noisecog.report.drawing import BLUE, INK, ORANGE, panels
from noisecog.studies.study import Finding, Part, listed, maximize

_TEMPLATE = {"gain": 1.5, "exponent": 2.0, "multiplicative": 0.2, "additive": 0.005}
_AMPLIFIER = {"gain": 1.5, "equivalent_noise": 0.07}
_NOISES = np.array([0.0, 0.08, 0.32])
_GUESS, _LAPSE, _PRESENTATIONS = 0.5, 0.03, 10_000


def _thresholds(seed: int, _: object) -> tuple[list[Finding], Figure]:
    noises = np.append(_NOISES, np.geomspace(0.005, 0.5, 60))
    curves = {
        name: np.array([threshold(d_prime, noises, **values) for d_prime in (1.0, 2.0)])
        for name, threshold, values in (
            ("Perceptual template", template_threshold, _TEMPLATE),
            ("Linear amplifier", amplifier_threshold, _AMPLIFIER),
        )
    }
    found = curves["Perceptual template"][0, : len(_NOISES)]
    template, amplifier = (high / low for low, high in curves.values())
    findings = [
        Finding(
            "The template's threshold at d′ = 1, in noise of SD 0, 0.08 and 0.32",
            "0.0476, 0.0611, 0.2178",
            listed(found, ".4f"),
            np.allclose(found, (0.0476, 0.0611, 0.2178), rtol=0, atol=6e-5),
        ),
        Finding(
            "The ratio of thresholds at d′ = 2 and d′ = 1, at every noise level",
            "1.4622 for the template, 2 for the linear amplifier",
            f"{template.min():.4f} to {template.max():.4f}, and {amplifier.mean():.4f}",
            np.allclose(template, 1.4622, rtol=0, atol=6e-5) and np.allclose(amplifier, 2),
        ),
    ]
    figure, both = panels(2, 2, 2.8)
    for axes, (name, thresholds) in zip(both, curves.items(), strict=True):
        for d_prime, colour in ((1, BLUE), (2, ORANGE)):
            logs = np.log10([noises[len(_NOISES) :], thresholds[d_prime - 1, len(_NOISES) :]])
            axes.plot(*logs, color=colour, label=f"d′ = {d_prime}")
        axes.set(title=name, xlabel="log₁₀ external noise", ylabel="log₁₀ threshold")
        axes.legend()
    return findings, figure


def _lapses(seed: int, _: object) -> tuple[list[Finding], Figure]:
    levels = np.arange(-3.0, 6.0)
    exact = np.asarray(psychometric(levels, _GUESS, _LAPSE), float)
    counts = {"presentations": _PRESENTATIONS, "successes": np.round(exact * _PRESENTATIONS)}
    table = pd.DataFrame({"participant": 1, "level": levels, **counts})
    free = maximize("psychometric-counts", table, guess=_GUESS).iloc[0]
    none = maximize("psychometric-counts", table, guess=_GUESS, lapse=0.0).iloc[0]
    finding = Finding(
        "The spread fitted to an exact curve with 3% lapses: allowing for them, and not",
        "1 and 2.08",
        f"{free['spread']:.3f} and {none['spread']:.3f}",
        np.allclose((free["spread"], none["spread"]), (1, 2.08), rtol=0, atol=0.01),
    )
    figure, (axes,) = panels(1, 1, 2.8)
    fine = np.linspace(-3, 5, 100)
    for best, label, colour in ((free, "Lapses fitted", BLUE), (none, "Lapses ignored", ORANGE)):
        z = (fine - best["threshold"]) / best["spread"]
        axes.plot(fine, psychometric(z, _GUESS, best["lapse"]), color=colour, label=label)
    axes.plot(levels, exact, "o", color=INK)
    axes.set(title="Ignoring lapses flattens the curve", xlabel="Level", ylabel="Accuracy")
    axes.legend()
    return [finding], figure


PARTS = (Part("Thresholds in external noise", _thresholds), Part("Lapses and slopes", _lapses))
