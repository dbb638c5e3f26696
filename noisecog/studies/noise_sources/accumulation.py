"""Cue accumulation: what each source of noise does, and which designs tell the sources apart.

The lengths of sequences and the sizes of the noises are this project's choices. The reference
figures come from an independent simulation of the same design, and not from a paper.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.models.noise_sources.cue_accumulation import log_probability
from noisecog.report.drawing import BLUE, GREY, INK, ORANGE, panels
from noisecog.studies.study import (
    SURE,
    DataFile,
    Finding,
    Mean,
    Part,
    generator,
    listed,
    maximize,
    simulate,
)
from noisecog.workflows.simulation import play

_MODEL = "cue-accumulation"
_SOURCES = {"sensory_sd": 0.4, "computational_sd": 0.5, "response_sd": 1.3}
_QUIET = dict.fromkeys((*_SOURCES, "lapse"), 0.0)
_COLOURS = {None: GREY} | dict(zip(_SOURCES, (BLUE, ORANGE, INK), strict=True))
_LENGTHS = (2, 4, 8, 16)
_ACCURACY = {
    None: (0.693, 0.763, 0.841, 0.921),
    "sensory_sd": (0.641, 0.698, 0.765, 0.846),
    "computational_sd": (0.643, 0.693, 0.759, 0.838),
    "response_sd": (0.596, 0.667, 0.768, 0.881),
}
_RECOVERED = {
    "sensory_sd": (0.414, 0.017),
    "computational_sd": (0.504, 0.025),
    "response_sd": (1.31, 0.07),
}
_DESIGNS: dict[str, tuple[dict[str, Any], int, tuple[float, ...]]] = {
    "one K and one κ": ({}, 100, (0.57, 0.69, 1.0)),
    "K of 2 and 3": ({"categories": (2, 3)}, 40, (0.85, 0.88, 1.0)),
    "κ of 0.25 and 1": ({"concentration": (0.25, 1.0)}, 40, (1.0, 1.0, 1.0)),
}
_ERRORS = 4.0  # Standard errors of a difference between two simulations, as there are many.
_DATA = DataFile(
    "cue-accumulation/waskom_kiani_2018.csv",
    ("participant", "response", *(f"llr_{n}" for n in range(1, 6))),
    "Waskom & Kiani (2018), CC BY 4.0",
)


def _label(source: str | None) -> str:
    return f"{source.removesuffix('_sd')} noise" if source else "no noise"


def _accuracy(seed: int, _: pd.DataFrame) -> tuple[list[Finding], Figure]:
    quiet = simulate(_MODEL, 12, seed, trials=100_000, **_QUIET)
    count, findings = quiet.columns["cue_count"], []
    figure, (panel, *_) = panels(1, columns=2, height=3.2)
    for source, reference in _ACCURACY.items():
        noise = {x: np.full(len(quiet.agents), _SOURCES[x]) for x in [source] if x}
        made = play(quiet.setup, quiet.design, quiet.agents, noise, with_signals=False).columns
        is_right = made["response"] == made["true_category"]
        found = np.array([is_right[count == n].mean() for n in _LENGTHS])
        findings.append(
            Finding(
                f"Accuracy after 2, 4, 8 and 16 cues, with {_label(source)}",
                f"Reference: {listed(reference, '.3f')}, within 0.005",
                listed(found, ".3f"),
                np.abs(found - reference).max() <= 0.005,
            )
        )
        panel.plot(_LENGTHS, found, ".-", color=_COLOURS[source], label=_label(source))
    panel.set(title="Only response noise is outgrown", xlabel="cues", ylabel="accuracy")
    panel.set_xticks(_LENGTHS)
    panel.legend()
    return [*findings, _three_categories(seed)], figure


def _three_categories(seed: int) -> Finding:
    means, reference = np.array([1.0, 0.3, -0.5]), (0.6358, 0.2780, 0.0862)
    sums: Any = dict.fromkeys(("count", "power", "double_cos", "double_sin"), 0.0)
    sums |= {"cos": means[0] - means.mean(), "sin": (means[1] - means[2]) / np.sqrt(3)}
    params = _QUIET | {"response_sd": 1.0}
    found = np.exp(log_probability(params, sums, np.arange(3), {"categories": (3,)}))
    draws = generator(seed).normal(means, 1.0, (400_000, 3))
    counted = np.bincount(draws.argmax(1)) / len(draws)
    return Finding(
        "Three categories with evidence 1, 0.3 and −0.5, and unit noise",
        f"Reference: {listed(reference, '.4f')}",
        f"{listed(found, '.4f')}; simulated {listed(counted, '.3f')}",
        np.abs(found - reference).max() < 1e-4 and np.abs(counted - found).max() < 0.004,
    )


def _fit_each_source(seed: int, task: dict[str, Any], agents: int) -> dict[str, pd.DataFrame]:
    """So many agents with each source in turn, under each model that has only one."""
    truth = np.repeat(np.diag(list(_SOURCES.values())), agents, axis=1)
    values = _QUIET | dict(zip(_SOURCES, truth, strict=True))
    table = simulate(_MODEL, 3 * agents, seed, trials=1000, **task, **values).table()
    return {
        source: maximize(_MODEL, table, **{x: 0.0 for x in _QUIET if x != source})
        for source in _SOURCES
    }


def _identification(seed: int, _: pd.DataFrame) -> tuple[list[Finding], Figure]:
    findings, told = [], []
    figure, axes = panels(len(_DESIGNS), columns=3, height=2.9)
    for panel, (design, (task, agents, reference)) in zip(axes, _DESIGNS.items(), strict=True):
        fits = _fit_each_source(seed, task, agents)
        if not task:
            findings += [
                _recovery(source, fits[source][source].to_numpy().reshape(3, -1)[place])
                for place, source in enumerate(_SOURCES)
            ]
        best = np.argmax([x["log_likelihood"] for x in fits.values()], axis=0).reshape(3, -1)
        wins = (best == np.arange(3)[:, None]).mean(1)
        told.append((best[:2] == np.arange(2)[:, None]).ravel())
        # Two wins and two losses are added, or a rate of 100% would seem to be known exactly.
        pooled = (agents * (wins + reference) + 2) / (2 * agents + 4)
        findings.append(
            Finding(
                f"The true source wins among three one-source models, with {design}",
                f"Reference for sensory, computational and response: {listed(reference, '.0%')}",
                f"{listed(wins, '.0%')}, of {agents} agents each",
                (
                    np.abs(wins - reference) <= SURE * np.sqrt(2 * pooled * (1 - pooled) / agents)
                ).all(),
            )
        )
        names = [source.removesuffix("_sd") for source in _SOURCES]
        panel.bar(names, wins, color=[_COLOURS[source] for source in _SOURCES])
        panel.set(title=f"With {design}", ylim=(0, 1), xticks=range(3))
    axes[0].set_ylabel("share won by the true source")
    return [*findings, _mixing(Mean.of(told[0]), Mean.of(told[-1]))], figure


def _mixing(one: Mean, mixed: Mean) -> Finding:
    gain = Mean(mixed.value - one.value, np.hypot(one.error, mixed.error))
    return Finding(
        "Mixing two κ tells sensory from computational noise, as one κ barely does",
        "Reference: the true one of those two wins in 100% against 63%",
        f"{mixed.value:.0%} against {one.value:.0%}: a gain of {gain}",
        gain.above(0.15),
    )


def _recovery(source: str, estimates: np.ndarray) -> Finding:
    (mean, sd), found_sd, count = _RECOVERED[source], estimates.std(ddof=1), len(estimates)
    return Finding(
        f"Recovery of {_label(source)} of {_SOURCES[source]} from 1,000 trials",
        f"Reference: mean {mean} (SD {sd})",
        f"{estimates.mean():.3f} (SD {found_sd:.3f}), of {count} fits",
        abs(estimates.mean() - mean) <= _ERRORS * np.hypot(sd, found_sd) / np.sqrt(count)
        and abs(np.log(found_sd / sd)) <= _ERRORS / np.sqrt(count),
    )


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    pooled = table[list(_DATA.columns)].assign(participant=1)
    fits = {
        name: maximize(f"{_MODEL}-llr", pooled, lapse=0.0, **fixed).iloc[0]
        for name, fixed in {
            "cue": {"response_sd": 0.0},
            "response": {"cue_sd": 0.0},
            "both": {},
        }.items()
    }
    cue, response, both = fits.values()
    findings = [
        Finding(
            "Everyone's choices pooled, with noise on each cue",
            "The authors' fit: SD 0.4703, log likelihood −4839.35",
            f"SD {cue['cue_sd']:.4f}, log likelihood {cue['log_likelihood']:.2f}",
            abs(cue["cue_sd"] - 0.4703) < 1e-4 and abs(cue["log_likelihood"] + 4839.35) < 0.01,
        ),
        Finding(
            "Response noise alone fits far worse",
            "Reference: SD 0.762, log likelihood −5284.88",
            f"SD {response['response_sd']:.3f}, log likelihood {response['log_likelihood']:.2f}",
            abs(response["response_sd"] - 0.762) < 1e-3
            and abs(response["log_likelihood"] + 5284.88) < 0.01,
        ),
        Finding(
            "With both free, response noise vanishes",
            "Reference: its SD goes to 0",
            f"SD {both['response_sd']:.4f}, log likelihood {both['log_likelihood']:.2f}",
            both["response_sd"] < 0.01
            and abs(both["log_likelihood"] - cue["log_likelihood"]) < 0.01,
        ),
    ]
    return findings, _noise_by_length(pooled, cue["cue_sd"], response["response_sd"])


def _noise_by_length(pooled: pd.DataFrame, cue_sd: float, response_sd: float) -> Figure:
    lengths = pooled.filter(like="llr_").count(axis=1)
    each = maximize(f"{_MODEL}-llr", pooled.assign(participant=lengths), cue_sd=0.0, lapse=0.0)
    count = each["participant"]
    figure, (panel, *_) = panels(1, columns=2, height=3.2)
    panel.plot(count, cue_sd**2 * count, color=BLUE, label="noise on each cue")
    panel.plot(count, np.full(len(count), response_sd**2), color=GREY, label="response noise")
    panel.plot(count, each["response_sd"] ** 2, "o", color=ORANGE, label="people, at each length")
    panel.set(title="The noise grows with the cues", xlabel="cues", ylabel="variance", xticks=count)
    panel.legend()
    return figure


PARTS = (
    Part("Cue accumulation: accuracy under each source of noise", _accuracy),
    Part("Cue accumulation: recovering the source", _identification),
    Part("Cue accumulation: people's choices", _people, _DATA),
)
