"""Choices and the estimates that follow them: anchoring, repulsion, speed and confidence."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from noisecog.report.drawing import BLUE, GREY, ORANGE, panels
from noisecog.studies.study import DataFile, Finding, Mean, Part, simulate

_AGENTS = 256
_TIMING = {"chains": 8, "rate": 100, "t0": 0.4, "t0_range": 0.3}
_LOW_BOUNDARY, _TROUGH = 25.5, 2.0


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    return effects(table, "people")


def effects(table: pd.DataFrame, who: str) -> tuple[list[Finding], Figure]:
    """The three effects in the task of Spicer et al. (2022)."""
    table = table.assign(
        is_high=table["dots"] > 50,
        is_far=(table["dots"] > 50) != (table["boundary"] > 50),
        error=table["estimate"] - table["dots"],
    )
    far, few = table[table["is_far"]], table[~table["is_high"]].dropna(subset="estimate")
    up, down = (
        Mean.of(far[far["is_high"] == x].groupby("participant")["error"].mean())
        for x in (False, True)
    )
    in_trough = few["estimate"].between(_LOW_BOUNDARY, _LOW_BOUNDARY + _TROUGH)
    near_count, far_count = in_trough.groupby(few["is_far"]).sum()
    shares = in_trough.groupby([few["participant"], few["is_far"]]).mean().unstack()
    many = far[far["is_high"]]
    wrong, right = many.groupby("correct")["choice_rt_s"].median().reindex([0, 1])
    times = (
        many.groupby(["participant", "correct"])["choice_rt_s"]
        .median()
        .unstack()
        .reindex(columns=[0, 1])
    )

    figure, (panel,) = panels(1, columns=1, height=2.6)
    for is_far, colour, label in ((False, BLUE, "boundary at 25.5"), (True, ORANGE, "at 75.5")):
        estimates = few["estimate"][few["is_far"] == is_far]
        panel.hist(estimates, 22, range=(5.5, 49.5), histtype="step", color=colour, label=label)
    panel.axvline(_LOW_BOUNDARY, color=GREY, linewidth=0.8)
    panel.set(title=f"Estimates of 21 to 30 dots after a choice: {who}", xlabel="estimate")
    panel.legend()
    return [
        Finding(
            f"Anchoring, {who}",
            "A far boundary draws estimates towards it",
            f"error {up} for 21–30 dots, and {down} for 71–80",
            Mean(up.value - down.value, np.hypot(up.error, down.error)).above()
            and up.value > 0 > down.value,
        ),
        Finding(
            f"Repulsion, {who}",
            "A near boundary leaves a trough in the estimates",
            f"{near_count} estimates from 25.5 to 27.5, against {far_count} with a far boundary",
            Mean.of(shares[True] - shares[False]).above(),
        ),
        Finding(
            f"Slow errors, {who}",
            "Errors take longer than correct choices",
            f"median {wrong:.2f} s against {right:.2f} s, for 71–80 dots and a far boundary",
            Mean.of(np.log(times[0] / times[1])).above(),
        ),
    ], figure


def _anchored(seed: int, at: float, **values: Any) -> np.ndarray:
    """Estimates of a standard normal, after choices that start at their own criterion."""
    values |= {"stimulus_sd": 0, "anchor_at": at, "anchor_sd": 0.01, "adaptive_prior": "no"}
    return simulate("abs", _AGENTS, seed, criterion=at, **values).arrays()["estimate"]


def _anchors(seed: int, _: object) -> tuple[list[Finding], Figure]:
    pulled = Mean.of(_anchored(seed, 2, step_sd=0.25, chains=8).mean(1))
    findings = [
        Finding(
            "Anchoring, ABS",
            "Starting at a far boundary draws estimates towards it",
            f"mean estimate {pulled}, for a start at 2 and a truth of 0",
            pulled.above(),
        )
    ]
    figure, axes = panels(2, columns=2, height=2.6)
    for panel, (chains, step_sd) in zip(axes, ((1, 0.5), (8, 0.25)), strict=True):
        estimates = _anchored(seed, 0, step_sd=step_sd, chains=chains)
        at, beside = (
            ((abs(estimates) > low) & (abs(estimates) < low + 0.1)).mean(1) / 0.2
            for low in (0, 0.2)
        )
        who = f"{chains} chain{'s' * (chains > 1)} and steps of {step_sd}"
        findings.append(
            Finding(
                f"Repulsion, ABS with {who}",
                "Starting at a near boundary leaves a trough there",
                f"density {at.mean():.2f} at the boundary, and {beside.mean():.2f} nearby",
                Mean.of(beside - at).above(),
            )
        )
        panel.hist(estimates.ravel(), 60, range=(-3, 3), density=True, color=BLUE)
        panel.set(title=f"Estimates with {who}", xlabel="distance from the boundary")
    return findings, figure


def _error_gap(arrays: dict[str, np.ndarray], name: str) -> tuple[str, Mean]:
    wrong, right = (
        np.ma.masked_where(arrays["correct"] != x, arrays[name]).mean(1).filled(np.nan)
        for x in (0, 1)
    )
    return f"{np.nanmean(wrong):.2f} against {np.nanmean(right):.2f}", Mean.of(wrong - right)


def _speed_and_confidence(seed: int, _: object) -> tuple[list[Finding], None]:
    def choices(**values: Any) -> dict[str, np.ndarray]:
        return simulate("abs", _AGENTS, seed, **values).arrays()

    hasty, careful = (choices(step_sd=0.1, threshold=x, trials=1000, **_TIMING) for x in (3, 10))
    gains = [Mean.of((careful[x] - hasty[x]).mean(1)) for x in ("correct", "rt")]
    findings = [
        Finding(
            "Speed–accuracy trade-off, ABS",
            "A higher threshold is slower and more accurate",
            f"from δ = 3 to 10, accuracy {hasty['correct'].mean():.2f} to "
            f"{careful['correct'].mean():.2f}, RT {hasty['rt'].mean():.2f} to "
            f"{careful['rt'].mean():.2f} s",
            all(gain.above() for gain in gains),
        )
    ]
    biased = choices(step_sd=1.5, threshold=10, criterion=-0.5, trials=1000, **_TIMING)
    for who, arrays in (("a biased criterion", biased), ("no bias", choices(trials=1000))):
        (times, slower), (confidences, surer) = (
            _error_gap(arrays, x) for x in ("rt", "confidence")
        )
        findings.append(
            Finding(
                f"Slow, unsure errors, ABS with {who}",
                "Errors take longer than correct choices, and come with less confidence",
                f"RT {times} s; confidence {confidences}",
                slower.above() and surer.below(),
            )
        )
    few = choices(stopping="fixed", sample_size=5, stimulus_sd=0)
    held = Mean.of(
        (stats.norm.cdf(few["interval_high"]) - stats.norm.cdf(few["interval_low"])).mean(1)
    )
    over_precision = Finding(
        "Over-precision, ABS",
        "Intervals from a few samples are too narrow",
        f"90% intervals from 5 samples hold {held.value:.0%} of the posterior",
        held.below(0.9),
    )
    return [*findings, over_precision], None


DATA = DataFile(
    "sampling/spicer2022_e1.csv",
    ("participant", "boundary", "dots", "correct", "choice_rt_s", "estimate"),
    "Spicer, Zhu, Chater & Sanborn (2022)",
)
PARTS = (
    Part(
        "People's choices and estimates of dots",
        _people,
        DATA,
    ),
    Part("Estimates of the Autocorrelated Bayesian Sampler", _anchors),
    Part("Its speed, accuracy and confidence", _speed_and_confidence),
)
