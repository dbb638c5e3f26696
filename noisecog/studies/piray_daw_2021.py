"""Piray & Daw (2021): learning volatility and stochasticity together, and failing to.

The learner's settings and the published values are theirs. The tolerances, and the tests of the
lesioned learners, are this project's.
"""

import numpy as np
from matplotlib.figure import Figure

from noisecog.report.behaviour_figures import dynamics
from noisecog.studies.study import Finding, Mean, Part, Study, listed, open_line, simulate

_RUNS, _TRIALS, _LATE = 2000, 200, 20
_TRUTH = np.array([(0.5, 1.0), (1.5, 1.0), (0.5, 3.0), (1.5, 3.0)])
_PUBLISHED = {
    "learning_rate": (0.535, 0.685, 0.387, 0.533),
    "volatility": (0.48, 1.39, 0.47, 1.43),
    "stochasticity": (0.84, 0.76, 2.71, 2.55),
}
_TOLERANCE = {"learning_rate": 0.04, "volatility": 0.1, "stochasticity": 0.1}
_CONTRASTS = {
    "volatility": np.array([-1, 1, -1, 1]) / 2,
    "stochasticity": np.array([-1, -1, 1, 1]) / 2,
}


def _signals(seed: int, lesion: str) -> dict[str, np.ndarray]:
    """Shaped (runs, conditions, trials)."""
    design = open_line(_TRUTH, _RUNS, _TRIALS, seed)
    still = {} if lesion == "none" else {f"{lesion}_rate": 0.0}
    arrays = simulate(
        "particle-filter", _RUNS, seed, design, preset="piray-daw-2021", **still
    ).arrays()
    return {name: arrays[name] for name in _PUBLISHED}


def _effect(signal: np.ndarray, of: str) -> Mean:
    return Mean.of(signal[..., -_LATE:].mean(-1) @ _CONTRASTS[of])


def _figure(rows: dict[str, dict[str, np.ndarray]]) -> Figure:
    return dynamics(
        {f"{who}: {name}": x for who, own in rows.items() for name, x in own.items()}, _TRUTH
    )


def _intact(seed: int, _: object) -> tuple[list[Finding], Figure]:
    signals, findings = _signals(seed, "none"), []
    for name, published in _PUBLISHED.items():
        late = signals[name][..., -_LATE:].mean((0, 2))
        findings.append(
            Finding(
                f"Late {name.replace('_', ' ')} in the four conditions",
                f"{', '.join(map(str, published))}, here within {_TOLERANCE[name]:.0%}",
                listed(late, ".3f"),
                np.allclose(late, published, rtol=_TOLERANCE[name], atol=0),
            )
        )
    up, down = (_effect(signals["learning_rate"], axis) for axis in _CONTRASTS)
    claim = "The learning rate rises with volatility and falls with stochasticity"
    measured = f"volatility {up}, stochasticity {down}"
    findings.append(Finding("Opposite effects", claim, measured, up.above() and down.below()))
    return findings, _figure({"Intact": signals})


def _lesioned(seed: int, _: object) -> tuple[list[Finding], Figure]:
    findings, rows = [], {}
    for lesion, other, sign in (
        ("stochasticity", "volatility", 1),
        ("volatility", "stochasticity", -1),
    ):
        signals = rows[f"Fixed {lesion}"] = _signals(seed, lesion)
        blamed, rate = (_effect(signals[name], lesion) for name in (other, "learning_rate"))
        findings += [
            Finding(
                f"A {lesion} lesion blames {other}",
                f"Believed {other} rises with true {lesion}",
                f"by {blamed}",
                blamed.above(),
            ),
            Finding(
                f"A {lesion} lesion reverses the learning rate",
                f"The learning rate {'rises' if sign > 0 else 'falls'} with {lesion}",
                f"by {rate}",
                rate.above() if sign > 0 else rate.below(),
            ),
        ]
    return findings, _figure(rows)


STUDY = Study(
    "piray-daw-2021",
    "Piray & Daw (2021): a particle filter that learns volatility and stochasticity together",
    (Part("The 2 × 2 simulation", _intact), Part("Lesioned learners", _lesioned)),
)
