"""How Bayesian is a judgment? Worked examples, recoveries, and six people's timing.

The diagnostic test and Monty Hall have textbook answers. The other reference values were computed
independently of this code, with settings that are this project's, so none is a replication.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import linregress

from noisecog.models import judgment
from noisecog.models.judgment import medians
from noisecog.report.drawing import BLUE, GREY, ORANGE, PALE, panels
from noisecog.studies.study import (
    ERRORS,
    DataFile,
    Finding,
    Mean,
    Part,
    Study,
    fit,
    listed,
    maximize,
    simulate,
)

_AGENTS, _TRIALS = 400, 100_000
_RECOVERED = {"prior_weight": (0.4, 0.398, 0.034), "evidence_weight": (0.6, 0.599, 0.027)}
_SENSORY_SDS, _ERROR_SLOPES = (0.1, 0.5, 1.0), (0.0385, 0.5, 0.8, 1.0)
_TIMING_SLOPES = "0.577, 0.774, 0.547, 0.458, 0.810, 0.643"
_TIMING = DataFile(
    "prior-integration/acerbi_2012_exp3.csv",
    ("participant", "interval", "response"),
    "Acerbi, Wolpert & Vijayakumar (2012), PLoS Computational Biology, experiment 3",
)


def _exact(finding: str, reference: str, *measured: Any) -> Finding:
    """It holds if each value rounds to the reference's, which are written with commas between."""
    shown, holds = [], True
    for text, value in zip(reference.split(", "), np.hstack(measured).tolist(), strict=True):
        form = f".{len(text.partition('e')[0].partition('.')[2])}{'e' if 'e' in text else 'f'}"
        shown.append(format(value, form))
        # float32 may land just across the edge of a rounding.
        holds &= any(format(value * (1 + x), form) == text for x in (-3e-6, 0, 3e-6))
    return Finding(finding, reference, ", ".join(shown), holds)


def _puzzles(seed: int, _: object) -> tuple[list[Finding], Figure]:
    test = judgment.diagnostic_test(0.01, 0.99, 0.01)
    coins = np.array([judgment.coin_sequence(x) for x in ("HHHHH", "TTHTH")]).T
    findings = [
        _exact("P(ill | positive) at 1% prevalence, with a test that errs 1%", "0.5000", test[0]),
        _exact("Its true and false positives among 10,000 people", "99.00, 99.00", *test[1:3]),
        _exact(
            "The same, reported with α = 0.4", "0.940", judgment.update(0.01, math.log(99), 0.4)
        ),
        _exact("Monty Hall: switching wins", "0.6667", judgment.monty_hall(preference=0.5)),
        _exact("The probabilities of HHHHH and TTHTH", "0.03125, 0.03125", coins[0]),
        _exact("Their likelihood ratios for a fair coin", "0.1875, 1.875", coins[1]),
    ]
    figure, (screening, doors, tosses) = panels(3, 3, 2.8)
    prevalence, preference, heads = np.geomspace(1e-4, 0.5), np.linspace(0, 1), np.arange(6)
    for alpha, colour in ((1, BLUE), (0.4, ORANGE)):
        reports = judgment.update(prevalence, math.log(99), alpha)
        screening.plot(prevalence, reports, color=colour, label=f"α = {alpha}")
    screening.set(title="P(ill | positive)", xlabel="Prevalence", xscale="log")
    screening.xaxis.set_major_formatter("{x:g}")
    screening.legend()
    doors.plot(preference, judgment.monty_hall(preference=preference), color=BLUE)
    doors.set(title="Switching wins", xlabel="The host's preference for that door")
    tosses.bar(heads, judgment.coin_sequence(heads, 5).ratio_for_fair, color=PALE)
    tosses.set(
        title="Likelihood ratio for a fair coin", xlabel="Heads in five tosses", xticks=heads
    )
    return findings, figure


def _evidence(seed: int, _: object) -> tuple[list[Finding], Figure]:
    reports, weights = np.arange(11), np.array([1, 0.25])
    beliefs = {
        "trusted": judgment.distrustful_update(0.9, 0.2, 0.8, reports),
        "honest one time in ten": judgment.distrustful_update(0.9, 0.2, 0.8, reports, trust=0.1),
        "taken for a cover-up": judgment.distrustful_update(0.9, 0.9, 0.8, reports),
    }
    findings = [
        _exact(
            "8 red and 4 blue chips from a 70/30 bag, with β = 1 and 0.25",
            "0.967, 0.700",
            judgment.update(0.5, judgment.bag_llr(8, 4, 0.7), evidence_weight=weights),
        ),
        *(
            _exact(f"A belief of 0.9 after ten contrary reports, {source}", reference, belief[-1])
            for (source, belief), reference in zip(
                beliefs.items(), ("8.6e-06", "0.730", "0.967"), strict=True
            )
        ),
    ]
    figure, (bags, trust) = panels(2, 2, 2.8)
    for beta, colour in zip(weights, (BLUE, ORANGE), strict=True):
        belief = judgment.update(0.5, judgment.bag_llr(reports, 0, 0.7), evidence_weight=beta)
        bags.plot(reports, belief, color=colour, label=f"β = {beta:g}")
    for (source, belief), colour in zip(beliefs.items(), (BLUE, GREY, ORANGE), strict=True):
        trust.plot(reports, belief, color=colour, label=source)
    bags.set(title="Reported probability of the red bag", xlabel="Red minus blue chips")
    trust.set(title="Belief", xlabel="Contrary reports")
    bags.legend()
    trust.legend()
    return findings, figure


def _recovery(seed: int, _: object) -> tuple[list[Finding], Figure]:
    truth = {name: x[0] for name, x in _RECOVERED.items()}
    table = simulate("weighted-updating", _AGENTS, seed, bias=0, noise_sd=0.5, **truth).table()
    found = maximize("weighted-updating", table, clip=1e-5, extremes="clipped")
    figure, axes = panels(2, 2, 2.6)
    findings = []
    for panel, (name, (true, mean, sd)) in zip(axes, _RECOVERED.items(), strict=True):
        centre, spread = Mean.of(found[name]), found[name].std()
        findings.append(
            Finding(
                f"Recovery of {name} = {true} from 100 reports with σ = 0.5",
                f"{mean} (SD {sd})",
                f"{centre.value:.3f} (SD {spread:.3f}) over {_AGENTS} agents",
                centre.near(true) and abs(spread / sd - 1) < ERRORS / math.sqrt(2 * _AGENTS),
            )
        )
        panel.hist(found[name], 30, color=PALE)
        panel.axvline(true, color=ORANGE)
        panel.set(title=f"Estimates of {name}", ylabel="Agents")
    return findings, figure


def _predictions(seed: int, _: object) -> tuple[list[Finding], Figure]:
    findings = [
        _exact(
            "Power law, γ = 1.5, t = 10: in closed form, and on a grid",
            "15.8740, 15.8740",
            medians.power_law(10, 1.5),
            medians.on_grid(10, lambda total: -1.5 * jnp.log(total)),
        ),
        _exact(
            "Erlang, β = 10, t = 7: in closed form, and on a grid",
            "13.9315, 13.9315",
            medians.erlang(7, 10),
            medians.on_grid(7, lambda total: jnp.log(total) - total / 10),
        ),
        _exact(
            "Normal(75, 16) at t = 18, 39, 61, 83, 96",
            "71.3, 71.8, 76.9, 90.6, 101.4",
            medians.gaussian(np.array([18, 39, 61, 83, 96]), 75, 16),
        ),
    ]
    elapsed = np.linspace(1, 100)
    curves = {
        "Power law: a multiple": medians.power_law(elapsed, 1.5),
        "Erlang: a little more": medians.erlang(elapsed, 10),
        "Normal: the mean, until it is passed": medians.gaussian(elapsed, 75, 16),
    }
    figure, axes = panels(3, 3, 2.8)
    for panel, (title, totals) in zip(axes, curves.items(), strict=True):
        panel.plot(elapsed, elapsed, ":", color=GREY)
        panel.plot(elapsed, totals, color=BLUE)
        panel.set(title=title, xlabel="Elapsed", ylabel="Predicted total")
    return findings, figure


def _reaching(seed: int, _: object) -> tuple[list[Finding], Figure]:
    agent = {"sensory_sd": _SENSORY_SDS, "prior_mean": 1, "prior_sd": 0.5, "motor_sd": 0}
    task = {"trials": _TRIALS, "cue_levels": 3, "no_cue_share": 0.25}
    table = simulate("prior-integration", 4, seed, **agent, **task).table()
    table["error"] = table["stimulus"] - table["response"]
    kinds = table.groupby(table["reliability"].where(table["cue_shown"] == 1, 4))
    names = [*(f"s_l = {sd}" for sd in _SENSORY_SDS), "no cue"]
    findings, (figure, axes) = [], panels(4, 4, 2.6)
    for (_, own), name, slope, panel in zip(kinds, names, _ERROR_SLOPES, axes, strict=True):
        line = linregress(own["stimulus"], own["error"])
        holds = abs(line.slope - slope) < ERRORS * line.stderr + 5e-5
        title = f"The error's slope on the shift, with s_p = 0.5 and {name}"
        findings.append(Finding(title, str(slope), str(Mean(line.slope, line.stderr)), holds))
        panel.plot(own["stimulus"][:300], own["error"][:300], ".", color=PALE)
        panel.axline((1, 0), slope=slope, color=BLUE)
        panel.set(title=f"Error with {name}", xlabel="Shift (cm)", ylim=(-1.5, 1.5))
    return findings, figure


def _timing(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    data = table[["participant", "response"]].assign(stimulus=table["interval"])
    fitted = fit("prior-integration", data, seed)
    people, trials = fitted.participants, fitted.trials.groupby("participant")
    slopes = np.array([linregress(x["stimulus"], x["response"]).slope for _, x in trials])
    findings = [
        _exact("Six people's slopes of response on interval, all below 1", _TIMING_SLOPES, slopes),
        Finding(
            "The fitted weight of the cue accounts for each slope",
            "Our test: it lies in the 90% interval of w, and that interval is below 1",
            "w = " + listed(people["mean_cue_weight"], ".3f"),
            (people["mean_cue_weight_low"] < slopes).all()
            and people["mean_cue_weight_high"].between(slopes, 0.99).all(),
        ),
    ]
    figure, axes = panels(len(people), 3, 2.4)
    for panel, (person, own) in zip(axes, trials, strict=True):
        means = own.groupby(pd.cut(own["stimulus"], 6))[
            ["stimulus", "response", "prediction"]
        ].mean()
        panel.plot(means["stimulus"], means["stimulus"], ":", color=GREY)
        panel.plot(means["stimulus"], means["prediction"], color=BLUE, label="Fitted")
        panel.plot(means["stimulus"], means["response"], "o", color=ORANGE, label="Observed")
        panel.set(title=f"Participant {person}", xlabel="Interval (s)", ylabel="Response (s)")
    axes[0].legend()
    return findings, figure


STUDY = Study(
    "bayesian-judgment",
    "Bayesian judgment and departures from it: worked examples, with settings of our own",
    (
        Part("Three puzzles", _puzzles),
        Part("Conservatism and distrust", _evidence),
        Part("Recovering the weights", _recovery),
        Part("Everyday predictions", _predictions),
        Part("Prior and cue in simulated reaching", _reaching),
        Part("Prior and cue in six people's timing", _timing, _TIMING),
    ),
)
