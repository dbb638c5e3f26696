"""Risky choice: which noise reverses close choices often, and dominated ones seldom?

The gambles and the noise levels are this project's. People reverse about 25% of close choices
(Rieskamp et al. 2006), but 2.39% (Loomes & Sugden 1998) to 5.48% (Spicer et al. 2024) of those
with a dominant gamble, as Sanborn et al. (2025) review them.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report.drawing import BLUE, GREY, ORANGE, PALE, margin_for, panels
from noisecog.studies.study import ERRORS, DataFile, Finding, Mean, Part, fit, simulate
from noisecog.workflows.dominance import dominance

_AGENTS = 2000
_CLOSE, _DOMINATED = (0.2, 0.3), (0.02, 0.055)  # What counts as like people.
_RANDOM = {"noise": "random-preference", "preference_sd": 0.5}
_ACCOUNTS = {
    "Tremble, ω = 0.3": ({"noise": "tremble", "tremble": 0.3}, (0.255, 0.255)),
    "Fechner, σ = 0.08": ({"noise": "fechner", "noise_sd": 0.08, "tremble": 0}, (0.248, 0.472)),
    "Random preference, s = 0.5": (_RANDOM | {"tremble": 0}, (0.257, 0.0)),
    "The same with ω = 0.025": (_RANDOM | {"tremble": 0.025}, (0.269, 0.0247)),
}
_GAMBLES = DataFile(
    "risky-choice/sokol_hessner_2009.csv",
    ("participant", "condition", "gain", "loss", "sure", "chose_gamble"),
    "hBayesDM's example data, after Sokol-Hessner et al. (2009), PNAS",
)


def _inconsistency(seed: int, _: object) -> tuple[list[Finding], Figure]:
    findings, rates = [], {}
    for name, (values, reference) in _ACCOUNTS.items():
        table = simulate("risky-choice", _AGENTS, seed, curvature=0.6, blocks=2, **values).table()
        reversal = 2 * table["prediction"] * (1 - table["prediction"])
        exact = rates[name] = reversal.groupby(table["dominance"] != 0).mean().to_numpy()
        counted = dominance(table)[["reversal_rate", "dominance_reversal_rate"]]
        means = [Mean.of(column) for _, column in counted.items()]
        findings.append(
            Finding(
                f"{name}: inconsistency on ordinary and on dominance pairs",
                ", ".join(f"{100 * x:.3g}%" for x in reference),
                f"{exact[0]:.2%}, {exact[1]:.2%}; simulated {means[0]}, {means[1]}",
                np.allclose(exact, reference, rtol=2.1e-3, atol=1e-9)
                and all(
                    abs(mean.value - x) <= ERRORS * np.sqrt(x * (1 - x) / count) + 1e-9
                    for mean, x, count in zip(means, exact, (35 * _AGENTS, _AGENTS), strict=True)
                ),
            )
        )
    like_people = [
        name
        for name, (close, dominated) in rates.items()
        if _CLOSE[0] < close < _CLOSE[1] and _DOMINATED[0] < dominated < _DOMINATED[1]
    ]
    findings.append(
        Finding(
            "Only random preference with rare trembles gives both of people's rates",
            "People: about 25%, and 2 to 5.5%",
            f"{len(like_people)} of these {len(rates)} accounts gives both",
            like_people == list(rates)[-1:],
        )
    )
    figure, axes = panels(2, 2, 2.8, left=margin_for(rates))
    kinds = {"Ordinary pairs": _CLOSE, "Dominance pairs": _DOMINATED}
    for index, (panel, (title, people)) in enumerate(zip(axes, kinds.items(), strict=True)):
        panel.axvspan(*people, color=PALE, label="People")
        panel.plot([x[index] for x in rates.values()], range(len(rates)), "o", color=BLUE)
        panel.set(
            title=title, xlabel="Share of choices reversed", xlim=(-0.02, 0.5), ylim=(3.5, -0.5)
        )
        panel.set_yticks(range(len(rates)), [x * (index == 0) for x in rates])
    axes[0].legend()
    return findings, figure


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    data = table[["participant", "gain", "loss", "sure"]].assign(choice=table["chose_gamble"])
    counted = dominance(data, "gain-loss-choice")
    repeats, tests = counted["n_repeats"].sum(), counted["n_dominance"].sum()
    rate = (counted["reversal_rate"] * counted["n_repeats"]).sum() / repeats
    fits = {
        noise: fit("gain-loss-choice", data, seed, noise=noise).participants
        for noise in ("tremble", "fechner", "random-preference")
    }
    gains = {
        noise: fits[noise]["log_evidence"] - fits["tremble"]["log_evidence"]
        for noise in ("fechner", "random-preference")
    }
    fechner, preference = map(Mean.of, gains.values())
    expected = fits["fechner"]["inconsistency"]
    findings = [
        Finding(
            "People reverse about a quarter of repeated choices",
            "22.6% of 4,180, between two instructions that also moved them; none has dominance",
            f"{rate:.1%} of {repeats:,}; {tests} with dominance",
            (round(rate, 3), repeats, tests) == (0.226, 4180, 0),
        ),
        Finding(
            "Trembles alone do not explain which choices people reverse",
            "Our test: either other noise raises the log evidence, on average",
            f"Fechner by {fechner}, random preference by {preference}",
            fechner.above() and preference.above(),
        ),
        Finding(
            "The fitted noise tells who is inconsistent",
            "Our test: Fechner's 2P(1 − P) correlates above 0.7 with each person's reversals",
            f"r = {expected.corr(counted['reversal_rate']):.2f}; mean {expected.mean():.1%}",
            expected.corr(counted["reversal_rate"]) > 0.7,
        ),
    ]
    figure, (reversals, evidence) = panels(2, 2, 3.0)
    reversals.plot(expected, counted["reversal_rate"], "o", color=BLUE)
    reversals.set(title="Share of choices reversed", xlabel="Fitted, Fechner", ylabel="Observed")
    evidence.plot(*gains.values(), "o", color=ORANGE)
    evidence.set(title="Log evidence over trembles", xlabel="Fechner", ylabel="Random preference")
    for panel in (reversals, evidence):
        panel.axline((0, 0), slope=1, color=GREY, linestyle=":")
    return findings, figure


PARTS = (
    Part("Risky choice: inconsistency under each noise", _inconsistency),
    Part("Risky choice: 30 people who met each gamble twice", _people, _GAMBLES),
)
