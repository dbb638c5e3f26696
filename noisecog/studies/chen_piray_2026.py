"""Chen & Piray (2026): the Categorical Bayes Filter, and the people who are blind to one noise.

The published values are theirs, on the data of Piray & Daw (2024). The tolerances, and everything
under "defaults", are this project's.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special, stats

from noisecog.report import behaviour_figures, fit_figures
from noisecog.report.drawing import panels
from noisecog.studies.study import (
    SURE,
    DataFile,
    Finding,
    Mean,
    Part,
    Study,
    fit,
    listed,
    open_line,
    simulate,
)
from noisecog.workflows.phenotyping.behaviour import BLIND
from noisecog.workflows.results import FitResult

_PRESET = "chen-piray-2026"
_AXES = ("volatility", "stochasticity")
_TRUTH = np.array([(20.0, 20.0), (50.0, 20.0), (20.0, 50.0), (50.0, 50.0)])
_DISPERSIONS = {"volatility": (0.134, 0.287, -5.35), "stochasticity": (0.391, 0.129, 9.76)}
_RECOVERY = {
    "volatility_mean": 0.995,
    "stochasticity_mean": 0.996,
    "volatility_dispersion": 0.990,
    "stochasticity_dispersion": 0.983,
}


def _dynamics(seed: int, _: object) -> tuple[list[Finding], Figure]:
    design = open_line(_TRUTH, 1000, 200, seed)
    values = {f"{axis}_mean": 0.5 for axis in _AXES}
    values |= {f"{axis}_dispersion": special.expit(2) / 2 for axis in _AXES}
    arrays = simulate(
        "cbf", 1000, seed, design, preset=_PRESET, grid_size=20, initial_mean=0, **values
    ).arrays()
    findings = []
    for axis, truth in zip(_AXES, _TRUTH.T, strict=True):
        early, late = (arrays[axis][..., trial].mean(0) for trial in (0, -1))
        findings.append(
            Finding(
                f"Believed {axis} approaches the truth",
                f"Towards {listed(truth, '.0f')}; here, at least two thirds of the way",
                f"from {early[0]:.1f} to {listed(late, '.1f')}",
                (np.abs(late - truth) < np.abs(early - truth) / 3).all(),
            )
        )
    signals = {name: arrays[name] for name in (*_AXES, "learning_rate")}
    return findings, behaviour_figures.dynamics(signals, _TRUTH)


def _recovery(seed: int, _: object) -> tuple[list[Finding], list[Figure]]:
    findings, figures = [], []
    for title, noise, preset in (
        ("no noise, preset", 0, _PRESET),
        ("noise of SD 5, defaults", 5, None),
    ):
        options: dict[str, Any] = {"preset": preset, "noise_sd": noise, "noise_autocorrelation": 0}
        if preset:  # The published agents are spread evenly, and the others come from the prior.
            options["priors"] = dict.fromkeys(_RECOVERY, "logit_uniform(-3, 3)")
        table = simulate("cbf", 300, seed, **options).table()
        found = fit("cbf", table, seed, preset).participants
        truth = table.groupby("participant")[list(_RECOVERY)].first().reset_index(drop=True)
        correlations = truth.corrwith(found, method="spearman")[list(_RECOVERY)]
        measured = f"rank correlations {listed(correlations, '.3f')}"
        if preset:
            claim = f"{listed(_RECOVERY.values(), '.3f')} for μv, μs, ηv, ηs; here, each above 0.95"
            holds = correlations.min() > 0.95
        else:
            held = np.mean([truth[x].between(found[f"{x}_low"], found[f"{x}_high"]) for x in truth])
            claim, holds = (
                "Ours: 90% intervals hold the truth 85% to 95% of the time",
                0.85 <= held <= 0.95,
            )
            measured += f"; coverage {held:.1%}"
        findings.append(Finding(f"Recovery with {title}", claim, measured, holds))
        figures.append(fit_figures.recovery(found, truth, columns=4))
        figures[-1].axes[0].set_ylabel(f"estimate ({title.split(', ')[0]})")
    return findings, figures


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], list[Figure]]:
    fits = {"preset": fit("cbf", table, seed, _PRESET), "defaults": fit("cbf", table, seed)}
    findings = _behaviour(fits["preset"])
    for title, result in fits.items():
        findings += _explained(title, result)
    findings.append(_against_particles(fits["preset"], table, seed))
    assert fits["preset"].phenotypes is not None
    return findings, [behaviour_figures.phenotypes(fits["preset"].phenotypes), _crossover(fits)]


def _behaviour(result: Any) -> list[Finding]:
    rates = result.learning_rates.groupby("block")["learning_rate"].mean()
    up, down = (Mean.of(result.phenotypes[f"{axis}_effect"]) for axis in _AXES)
    counts = result.phenotypes["phenotype"].value_counts().reindex(BLIND, fill_value=0).tolist()
    return [
        Finding(
            "Learning rates, people",
            "Up with volatility, down with stochasticity",
            f"{listed(rates, '.3f')} by block; "
            f"volatility {up.value:+.3f} (t = {up.value / up.error:.1f}), "
            f"stochasticity {down.value:+.3f} (t = {down.value / down.error:.1f})",
            up.above() and down.below(),
        ),
        Finding(
            "Volatility-blind and stochasticity-blind people",
            "76, 79",
            listed(counts, ".0f"),
            counts == [76, 79],
        ),
    ]


def _explained(title: str, result: Any) -> list[Finding]:
    """Under the preset the published size counts, and under the defaults the direction."""
    people, findings = _with_groups(result), []
    slack = {"dispersion": 0.02, "correlation": 0.01} if title == "preset" else {}
    for axis, (*published, published_t) in _DISPERSIONS.items():
        groups = [people.loc[people["phenotype"] == name, f"{axis}_dispersion"] for name in BLIND]
        means, t = [x.mean() for x in groups], stats.ttest_ind(*groups).statistic
        findings.append(
            Finding(
                f"Dispersion of {axis} in those groups, {title}",
                f"{listed(published, '.3f')} (t = {published_t})"
                + "; here within 0.02" * bool(slack),
                f"{listed(means, '.3f')} (t = {t:.1f})",
                t * np.sign(published_t) > SURE
                and np.allclose(means, published, atol=slack.get("dispersion", 1)),
            )
        )
    correlation = people["mean_learning_rate"].corr(people["learning_rate"], "spearman")
    time = result.response_times.iloc[0]
    return [
        *findings,
        Finding(
            f"Model and behavioural learning rates agree, {title}",
            f"Rank correlation 0.866; here within {slack.get('correlation', 0.1)}",
            f"{correlation:.3f}",
            abs(correlation - 0.866) < slack.get("correlation", 0.1),
        ),
        Finding(
            f"Ambiguity slows responses, {title}",
            "−8.9 ms for one SD of likelihood_sd (t = −4.58)",
            f"{time['estimate']:.1f} ms (t = {time['t']:.1f})",
            time["t"] < -SURE,
        ),
    ]


def _against_particles(cbf: FitResult, table: pd.DataFrame, seed: int) -> Finding:
    def bic(result: FitResult) -> pd.Series:
        count = result.participants["n_trials"]
        size = len(result.run["estimated"])
        return count * np.log(result.participants["squared_error"] / count) + size * np.log(count)

    share = Mean.of(bic(cbf) < bic(fit("particle-filter", table, seed, "piray-daw-2024")))
    return Finding(
        "The CBF fits more people than the particle filter does",
        "By BIC, with a model frequency of 0.65",
        f"better for a share of {share}",
        share.above(0.5),
    )


def _crossover(fits: dict[str, FitResult]) -> Figure:
    figure, axes = panels(len(fits), columns=2, height=3.0, headroom=0.3)
    for panel, (title, result) in zip(axes, fits.items(), strict=True):
        groups = _with_groups(result).groupby("phenotype")[[f"{axis}_dispersion" for axis in _AXES]]
        for name in BLIND:
            style: dict[str, Any] = {
                "color": behaviour_figures.COLOURS[name],
                "marker": "o",
                "capsize": 3,
            }
            panel.errorbar(
                _AXES, groups.mean().loc[name], groups.sem().loc[name], label=name, **style
            )
        panel.set(
            title=f"The crossover, {title}",
            ylabel="dispersion η, ± SE",
            xlim=(-0.4, 1.4),
            ylim=(0, 0.5),
        )
    figure.legend(*axes[0].get_legend_handles_labels(), ncols=2, loc="upper center")
    return figure


def _with_groups(result: FitResult) -> pd.DataFrame:
    return result.participants.merge(result.phenotypes, on="participant")


STUDY = Study(
    "chen-piray-2026",
    "Chen & Piray (2026): the Categorical Bayes Filter",
    (
        Part("Belief dynamics", _dynamics),
        Part("Parameter recovery", _recovery),
        Part(
            "643 people in the bird task",
            _people,
            DataFile(
                ("bird/experiment1/data.mat", "bird/experiment2/data.mat"),
                ("participant", "block", "trial", "outcome", "response"),
                "Piray & Daw (2024)",
            ),
        ),
    ),
)
