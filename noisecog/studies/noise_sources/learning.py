"""Noisy learning (Findling et al. 2019), on simulations only. The task and values are ours."""

from functools import partial
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean

from noisecog.core.trials import Trials
from noisecog.engine.batch import map_chunks, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.models.noise_sources.noisy_learning import MODEL
from noisecog.report.drawing import BLUE, ORANGE, PALE, panels
from noisecog.studies.study import Finding, Mean, Part, fit, listed, maximize, simulate

_DEFAULTS = {p.name: p.default for p in MODEL.parameters}
_SETTINGS = {"scaling": "weber", "rates": "separate", "feedback": "full"}
_SDS = {100: 0.62, 1000: 0.22, 10_000: 0.08}  # By the number of particles.
_FILTERED, _RUNS, _FITS, _POSTERIORS, _AGENTS = 12, 16, 128, 32, 2000
_TOLERANCES = {"learning_rate": 0.04, "learning_noise": 0.1, "inverse_temperature": 4.0}


def _estimates(trials: dict[str, Any], particles: int, seed: int, **changed: float) -> np.ndarray:
    """Log likelihoods from fresh random numbers, shaped (agents, runs)."""

    def run(params: Any, item: tuple[Any, Trials]) -> Any:
        settings = _SETTINGS | {"particles": particles}
        return MODEL.log_likelihood(item[0], params, item[1], settings).sum()  # type: ignore[misc]

    agents = np.repeat(np.arange(len(trials["response"])), _RUNS)
    keys = keys_for(seed, f"{particles} particles", np.arange(len(agents)))
    footprint = particles * trials["response"].shape[1]
    program = compiled(lambda params, items: vectorize(partial(run, params), items, footprint))
    items = keys, jax.tree.map(np.float32, take(trials, agents))
    found = map_chunks(program, _DEFAULTS | changed, items, size=_RUNS, label="Filtering")
    return found.reshape(-1, _RUNS)


def _filter(seed: int, _: object) -> tuple[list[Finding], None]:
    columns = {"reward_1": (0.8, 0.2, 0.7, 0.5), "reward_2": (0.3, 0.6, 0.4, 0.5)}
    short = {name: np.reshape(x, (1, 1, 4)) for name, x in columns.items()}
    short = {c.name: np.full((1, 1, 4), c.default) for c in MODEL.inputs} | short
    short["response"] = np.reshape([0.0, 0.0, 1.0, 0.0], (1, 1, 4))
    noisy = _estimates(short, 50_000, seed).mean()
    exact = _estimates(short, 1, seed, learning_noise=0.0).mean()

    played = simulate(MODEL.name, _FILTERED, seed).arrays()
    trials = {name: played[name] for name in short}
    sds = [gmean(_estimates(trials, count, seed).std(1, ddof=1)) for count in _SDS]
    slope = np.polyfit(np.log(list(_SDS)), np.log(sds), 1)[0]
    return [
        Finding(
            "The log likelihood of four choices, with and without learning noise",
            "−1.492 by brute force, and −1.00148",
            f"{noisy:.3f} and {exact:.5f}",
            abs(noisy + 1.492) < 0.004 and abs(exact + 1.00148) < 2e-5,
        ),
        Finding(
            "Its typical SD over 448 trials, with 100, 1,000 and 10,000 particles",
            "Falls as the power −0.5; a plain filter gave 0.62, 0.22 and 0.08",
            f"{listed(sds, '.2f')}: the power {slope:.2f}",
            abs(slope + 0.5) < 0.1 and (np.array(sds) < 1.5 * np.array([*_SDS.values()])).all(),
        ),
    ], None


def _non_greedy(seed: int, _: object) -> tuple[list[Finding], Figure]:
    noises, rates, shares = np.arange(7) / 10, [], []
    for noise in noises:
        played = simulate(MODEL.name, _AGENTS, seed, learning_noise=noise).arrays()
        rates.append(np.nanmean(played["non_greedy"]))
        shares.append(np.nanmean(played["due_to_learning"]))
    findings = [
        Finding(
            f"Non-greedy choices at ζ = {noises[at]:g}, and the share due to learning noise",
            f"{rate:.1%} and {share:.0%}",
            f"{rates[at]:.1%} and {shares[at]:.1%}",
            abs(rates[at] - rate) < 0.005 and abs(shares[at] - share) <= 0.05 * share,
        )
        for at, rate, share in ((3, 0.112, 0.39), (0, 0.092, 0.0))
    ]
    figure, (axes,) = panels(1, 1, 2.8)
    parts = np.multiply(rates, [shares, 1 - np.array(shares)])
    axes.stackplot(noises, parts, colors=(BLUE, PALE), labels=("Learning noise", "Choice noise"))
    axes.set(title="Non-greedy choices, by their cause", xlabel="ζ", ylabel="Share of choices")
    axes.legend(loc="upper left")
    return findings, figure


def _recovery(seed: int, _: object) -> tuple[list[Finding], Figure]:
    table = simulate(MODEL.name, _FITS, seed).table()
    plain: dict[str, Any] = {"rates": "shared", "repetition": 0.0}
    noisy = maximize(MODEL.name, table, particles=1000, **plain)
    exact = maximize(MODEL.name, table, particles=1, learning_noise=0.0, **plain)
    few = table[table["participant"].isin(noisy["participant"][:_POSTERIORS])]
    people = fit(MODEL.name, few, seed, **plain).participants
    medians, gains = (
        people[list(_TOLERANCES)].median(),
        noisy["log_likelihood"] - exact["log_likelihood"],
    )
    findings = [
        Finding(
            "Median α, ζ and β of single participants' fits",
            "0.5, 0.3 and 20 in truth; 8 reference fits gave 0.48, 0.31 and 21",
            "{:.2f}, {:.2f} and {:.0f}".format(*medians) + f", over {_POSTERIORS} posterior means",
            all(abs(medians[name] - _DEFAULTS[name]) < x for name, x in _TOLERANCES.items()),
        ),
        Finding(
            "One participant is weak evidence for learning noise",
            "A small gain in log likelihood over exact learning: a median of 2.8 in those 8 fits",
            f"median {gains.median():.1f}, and positive for {(gains > 0).mean():.0%}"
            f" of {_FITS} fits of the normal approximation",
            Mean.of(gains > 0).above(0.5) and gains.median() < 4,
        ),
    ]
    figure, (left, right) = panels(2, 2, 2.8)
    left.hist(people["learning_noise"], 8, color=PALE)
    left.axvline(_DEFAULTS["learning_noise"], color=ORANGE)
    left.set(title="Fitted learning noise, and the truth", xlabel="ζ", ylabel="Agents")
    right.hist(gains, 16, color=PALE)
    right.set(title="Gain over exact learning", xlabel="Log likelihood")
    return findings, figure


PARTS = (
    Part("Noisy learning: the particle filter", _filter),
    Part("Noisy learning: choices that only look like exploration", _non_greedy),
    Part("Noisy learning: recovery", _recovery),
)
