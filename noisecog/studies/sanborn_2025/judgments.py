"""Probability judgments: their variance, their identities, and the conjunction fallacy."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import optimize, special

from noisecog.core.declarations import Column
from noisecog.models.certainty import RESPONSE
from noisecog.models.sampling import judge
from noisecog.report.drawing import BLUE, GREY, panels
from noisecog.statistics.queries import QUERIES
from noisecog.studies.study import DataFile, Finding, Mean, Part, generator, simulate
from noisecog.workflows import judgments

_AGENTS = 200
_AS_RESPONSE = {"response": "estimate_pct"}
_COLUMNS = (
    "participant",
    *judge.INPUTS,
    Column("estimate_pct", "", allowed=RESPONSE.allowed),
)
_CONJUNCTIONS = [name for name in QUERIES if "_and_" in name]


def _by_mean(means: np.ndarray, variances: np.ndarray) -> pd.DataFrame:
    """Cells pooled in ten bins of their mean."""
    cells = pd.DataFrame({"mean": means, "variance": variances})
    return cells.groupby(np.minimum(np.floor(means * 10 + 1e-9), 9)).mean()


def _inverted_u(who: str, bins: pd.DataFrame) -> Finding:
    shown = bins.iloc[[0, bins.index.get_indexer([4.5], method="nearest")[0], -1]]
    low, middle, high = shown["variance"]
    return Finding(
        f"Inverted U, {who}",
        "Repeated judgments vary most near one half (over twice as much as at the ends)",
        ", ".join(f"{x.variance:.3f} at a mean of {x.mean:.2f}" for x in shown.itertuples()),
        middle > 2 * max(low, high),
    )


def _variance_of_people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    cells = judgments.cells(table, _AS_RESPONSE).dropna()
    bins = _by_mean(cells["mean"].to_numpy(), cells["variance"].to_numpy())
    scores = generator(seed).normal(size=(10, len(cells), 3))

    def clipped(sd: float) -> np.ndarray:
        return np.clip(cells["mean"].to_numpy()[:, None] + sd * scores, 0, 1).reshape(-1, 3)

    def excess(sd: float) -> float:
        return clipped(sd).var(1, ddof=1).mean() - cells["variance"].mean()

    rival = clipped(optimize.minimize_scalar(lambda sd: excess(sd) ** 2, bounds=(0, 1)).x)
    flat = _by_mean(rival.mean(1), rival.var(1, ddof=1))
    peaks = [x["variance"].max() / x["variance"].iloc[[0, -1]].mean() for x in (bins, flat)]
    lines = judgments.mean_variance(table, columns=_AS_RESPONSE)

    figure, (panel, beside) = panels(2, columns=2, height=3.0)
    panel.plot(bins["mean"], bins["variance"], "o-", color=BLUE, label="people")
    panel.plot(flat["mean"], flat["variance"], color=GREY, label="clipped normal noise")
    panel.set(title="Variance of three repeats", xlabel="their mean")
    panel.legend()
    beside.plot(lines["slope"], lines["intercept"], ".", color=BLUE)
    beside.axhline(0, color=GREY, linewidth=0.8)
    beside.set(title="Each person's line", xlabel="slope, 1 / N", ylabel="intercept")
    return [
        _inverted_u("people", bins),
        Finding(
            "Clipped noise is too flat",
            "Normal noise that is cut off at 0 and 1 does not explain the inverted U (its "
            "peak stands out less than half as much)",
            f"peak over ends: {peaks[0]:.0f} for people, {peaks[1]:.0f} for clipped noise",
            peaks[0] > 2 * peaks[1],
        ),
        Finding(
            "A prior on responses, people",
            "The line of variance on m(1 − m) has a negative intercept",
            f"intercept {lines['intercept'].mean():.3f}, slope {lines['slope'].mean():.3f}; median "
            f"N {lines['samples'].median():.1f}, β {lines['beta'].median():.2f}",
            Mean.of(lines["own_intercept"]).below(),
        ),
    ], figure


def _fallacies(cells: pd.Series) -> Mean:
    """Each person's share of conjunctions whose mean judgment exceeds that of a part."""
    wide = cells.unstack("query")
    over = [wide[x] > wide[x.split("_and_")].min(axis=1) + 1e-9 for x in _CONJUNCTIONS]
    return Mean.of(pd.concat(over).groupby("participant").mean())


def _least_squares(means: pd.DataFrame, with_pull: bool) -> tuple[float, float]:
    """One person's d and RMSE, for mean judgments (1 − 2d) p + d of coherent probabilities."""
    event, given = (np.array([QUERIES[name][part] for name in means]).T for part in (0, 1))

    def errors(free: np.ndarray) -> np.ndarray:
        cells, pull = special.softmax(free[1:].reshape(-1, 4), axis=1), free[0] * with_pull
        mean = (1 - 2 * pull) * (cells @ (event & given)) / (cells @ given) + pull
        return np.nan_to_num(mean - means.to_numpy()).ravel()

    reach = np.full(4 * len(means), 8.0)
    bounds = np.append(0, -reach), np.append(0.5, reach)
    best = optimize.least_squares(errors, np.append(0.1, 0 * reach), bounds=bounds, ftol=1e-5)
    return best.x[0], np.sqrt(np.mean(best.fun**2))


def _identities(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    people = judgments.identities(table, columns=_AS_RESPONSE).drop(columns="pair")
    people = people.groupby("participant").mean()
    z = [Mean.of(people[f"z{number}"]) for number in range(1, 9)]
    single, double = (np.mean([x.value for x in part]) for part in (z[2:6], z[6:]))
    ratio, means = double / single, judgments.cells(table, _AS_RESPONSE)["mean"]
    fits = np.array(
        [
            [_least_squares(own, with_pull) for with_pull in (False, True)]
            for _, own in means.unstack("query").groupby("participant")
        ]
    )
    (_, coherent), (pull, pulled) = fits.mean(0)
    fallacies = _fallacies(means)

    figure, (panel,) = panels(1, columns=1, height=2.6)
    names = [f"Z{number}" for number in range(1, 9)]
    panel.bar(names, [x.value for x in z], yerr=[2 * x.error for x in z], color=BLUE, width=0.5)
    panel.plot(names, single * np.array([0, 0, 1, 1, 1, 1, 2, 2]), "_", color=GREY, ms=60)
    panel.set(title="Identities ± 2 SE, and what one d predicts", xticks=range(8))
    return [
        Finding(
            "Balanced identities are 0",
            "Z1 and Z2 are 0 on average",
            f"Z1 {z[0]}, Z2 {z[1]}",
            not any(x.above() or x.below() for x in z[:2]),
        ),
        Finding(
            "Unbalanced identities are not",
            "Z3 to Z8 are above 0, and Z7 and Z8 about twice the rest (1.5 to 2.5 times)",
            f"Z3 to Z8: {', '.join(f'{x.value:.2f}' for x in z[2:])}; a ratio of {ratio:.2f}",
            all(x.above() for x in z[2:]) and 1.5 <= ratio <= 2.5,
        ),
        Finding(
            "A pull towards one half",
            "Judgments pulled by d fit better than coherent ones (by over 2%)",
            f"mean d {pull:.2f} cuts the RMSE of cell means from {coherent:.3f} to {pulled:.3f}",
            # One more parameter would cut it by about this much in any case.
            Mean.of(fits[:, 1, 1] / fits[:, 0, 1]).below(0.98),
        ),
        Finding(
            "Conjunction fallacy, people",
            "Conjunctions are often (over 10%) judged more likely than one of their parts",
            f"share of conjunctions: {fallacies}",
            fallacies.above(0.1),
        ),
    ], figure


def _models(seed: int, _: object) -> tuple[list[Finding], None]:
    def judged(model: str, **values: object) -> pd.DataFrame:
        return simulate(model, _AGENTS, seed, preset="exact", samples=5, **values).table()

    equal, fewer = (judged("bayesian-sampler", beta=1, compound_share=x) for x in (1, 0.4))
    rival = judged("probability-plus-noise", read_error=1 / 7, compound_error=0)
    prior, none = (Mean.of(judgments.mean_variance(x)["own_intercept"]) for x in (equal, rival))
    noisy = _fallacies(judgments.cells(equal, None)["mean"])
    systematic = _fallacies(fewer.groupby(["participant", "pair", "query"])["prediction"].first())

    design = pd.DataFrame({"trial": range(300), "stimulus": np.linspace(-2, 2, 100).repeat(3)})
    values = {"stopping": "fixed", "sample_size": 5, "adaptive_prior": "no"}
    repeats = (
        simulate("abs", _AGENTS, seed, design, **values).arrays()["probability"].reshape(-1, 3)
    )
    return [
        _inverted_u("ABS", _by_mean(repeats.mean(1), repeats.var(1, ddof=1))),
        Finding(
            "A prior on responses, Bayesian Sampler",
            "Its intercept is negative, and lower than that of probability plus noise",
            f"{prior} against {none}",
            prior.below(min(none.value, 0)),
        ),
        Finding(
            "Conjunction fallacy from noise, Bayesian Sampler",
            "Sampling noise alone produces it (in over 10%)",
            f"share of conjunctions, in means of three repeats: {noisy}",
            noisy.above(0.1),
        ),
        Finding(
            "Conjunction fallacy in the mean, Bayesian Sampler",
            "With fewer samples for conjunctions, it survives averaging (in over 10%)",
            f"share of conjunctions, in expected judgments with N′ = 2: {systematic}",
            systematic.above(0.1),
        ),
    ], None


PARTS = (
    Part(
        "The variance of people's probability judgments",
        _variance_of_people,
        DataFile("sampling/sundh2023_e3.csv", _COLUMNS, "Sundh, Zhu, Chater & Sanborn (2023)"),
    ),
    Part(
        "The means of people's probability judgments",
        _identities,
        DataFile("sampling/zhu2020_e1.csv", _COLUMNS, "Zhu, Sanborn & Chater (2020)"),
    ),
    Part("Judgments from five samples", _models),
)
