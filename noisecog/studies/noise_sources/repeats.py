"""Repeated trials: how much of the error is bias, and how much is noise."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from noisecog.models.noise_sources.showings import agreement
from noisecog.report.drawing import BLUE, GREY, ORANGE, PALE, panels
from noisecog.studies.study import DataFile, Finding, Mean, Part, fit, generator, maximize, simulate

_MODEL, _THIRD = "double-pass", 1 / 3
_CONCENTRATION, _CUES, _INFERENCE_SD = 0.5, (2, 4, 8, 16), 0.5
_SD_AT_500 = 0.09  # Of the reference estimates of ρ, from 500 pairs.
_ERRORS = 4.0  # Standard errors that a simulated figure may be off by.


def _two_passes(agents: int, pairs: int, share: float, seed: int) -> pd.DataFrame:
    """Observers of oriented cues in two categories, who see each sequence twice."""
    rng, shape = generator(seed), (agents, pairs)
    counts = rng.choice(_CUES, shape)
    cosines = np.cos(rng.vonmises(0.0, _CONCENTRATION, (*shape, max(_CUES))))
    total = (cosines * (np.arange(max(_CUES)) < counts[..., None])).sum(-1)
    # The log odds, over how their error grows with the number of cues.
    signal = rng.choice([-1, 1], shape) * 2 * _CONCENTRATION * total / np.sqrt(2 * counts)
    agent, block, trial = np.indices((agents, 2, pairs)).reshape(3, -1)
    design = pd.DataFrame({"participant": agent, "block": block, "trial": trial})
    design = design.assign(stimulus=trial, signal=signal[agent, trial])
    values = {"sensitivity": 1 / _INFERENCE_SD, "bias_share": share}
    return simulate(_MODEL, agents, seed, design, **values).table()


def _agreements(table: pd.DataFrame) -> pd.Series:
    """Whether each stimulus got one answer throughout."""
    return table.groupby(["participant", "stimulus"])["response"].nunique() == 1


def _simulated(seed: int, _: object) -> tuple[list[Finding], Figure]:
    tied, exact = float(agreement(0.0, _THIRD)), 0.5 + math.asin(_THIRD) / math.pi
    findings = [
        Finding(
            "Agreement on a tie, with a third of the error fixed",
            f"½ + asin(ρ) / π = {exact:.4f}",
            f"{tied:.4f}",
            abs(tied - exact) < 5e-5,
        )
    ]
    cohorts = {share: _two_passes(16, 10_000, share, seed) for share in (0.0, _THIRD)}
    agreed = [_agreements(table).mean() for table in cohorts.values()]
    findings.append(
        Finding(
            "Agreement in cue accumulation, at ρ = 0 and ρ = 1/3",
            "0.739 and 0.788, here within 0.006",
            f"{agreed[0]:.3f} and {agreed[1]:.3f}",
            np.allclose(agreed, (0.739, 0.788), rtol=0, atol=0.006),
        )
    )
    figure, (curves, spread) = panels(2, 2, 2.8)
    for pairs, table, (mean, sd), colour in (
        (500, _two_passes(100, 500, _THIRD, seed), (0.31, _SD_AT_500), PALE),
        (10_000, cohorts[_THIRD], (0.32, 0.014), BLUE),
    ):
        shares = maximize(_MODEL, table, offset=0.0)["bias_share"]
        expected = _SD_AT_500 * math.sqrt(500 / pairs)
        slack = _ERRORS * expected / math.sqrt(len(shares))
        findings.append(
            Finding(
                f"ρ recovered from {pairs:,} pairs",
                f"1/3 in truth; reference fits gave {mean} (SD {sd}). The SD falls as 1 / √pairs",
                f"{Mean.of(shares)}, SD {shares.std():.3f}, over {len(shares)} fits",
                abs(shares.mean() - _THIRD) < slack
                and abs(shares.std() - expected) < slack / 2**0.5,
            )
        )
        spread.hist(shares, 28, range=(0, 0.7), density=True, color=colour, label=f"{pairs:,}")
    spread.axvline(_THIRD, color=ORANGE)
    spread.set(title="Recovered share of bias", xlabel="ρ", yticks=[])
    spread.legend(title="Pairs")
    drive = np.linspace(0, 2.5, 60)
    for share, colour in ((0.0, GREY), (_THIRD, BLUE), (0.8, ORANGE)):
        curves.plot(drive, agreement(drive, share), color=colour, label=f"ρ = {share:.2f}")
    curves.set(title="Agreement between two showings", xlabel="Signal, in SDs of the error")
    curves.legend()
    return findings, figure


def _observer(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    samples = [name for name in table if name.removeprefix("noise_").isdigit()]
    trials = table[["signal", "response", *samples]].assign(participant=1)
    passes = trials.drop(columns=samples).assign(stimulus=table["noise_id"])
    rates = trials.groupby("signal")["response"].mean()
    d_prime, agreed = ndtri(rates[1]) - ndtri(rates[0]), _agreements(passes).mean()
    best = maximize(_MODEL, passes).iloc[0]
    found = best[["bias_share", "log_likelihood", "internal_to_external"]].to_numpy(float)
    findings = [
        Finding(
            "The observer's d′ and agreement",
            "0.962 and 0.722",
            f"{d_prime:.3f} and {agreed:.3f}",
            np.allclose((d_prime, agreed), (0.962, 0.722), rtol=0, atol=0.001),
        ),
        Finding(
            "The observer's share of bias, log likelihood, and internal-to-external ratio",
            "0.547, −2118.94 and 0.91",
            "{:.3f}, {:.2f} and {:.2f}".format(*found),
            (np.abs(found - (0.547, -2118.94, 0.91)) < (0.002, 0.02, 0.006)).all(),
        ),
    ]
    template = fit("trial-template", trials, seed).participants.iloc[0]
    frames = np.arange(1, len(samples) + 1)
    mean, low, high = (
        template[[f"weight_{n}{end}" for n in frames]].to_numpy(float)
        for end in ("", "_low", "_high")
    )
    figure, (axes,) = panels(1, 1, 2.8)
    axes.axhline(0, color=GREY)
    axes.fill_between(frames, low, high, color=PALE)
    axes.plot(frames, mean, color=BLUE)
    axes.set(title="The observer's template, with 90% intervals", xlabel="Frame", ylabel="Weight")
    return findings, figure


DATA = DataFile(
    "external-noise/thomas_knoblauch_2005.csv",
    ("noise_id", "signal", "response", *(f"noise_{n}" for n in range(1, 33))),
    "Thomas & Knoblauch (2005)",
)
PARTS = (
    Part("Bias or noise: simulated double passes", _simulated),
    Part("Bias or noise: one observer's double pass", _observer, DATA),
)
