"""Repeated estimates: 1/f noise, heavy tails and volatility clustering."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report import noise_figures
from noisecog.statistics.sequences import measure
from noisecog.studies.study import DataFile, Finding, Mean, Part, generator, simulate
from noisecog.workflows import diagnosis
from noisecog.workflows.diagnosis import MC3_VALUES

_AGENTS, _SHORTEST, _SHUFFLES = 256, 512, 50
_PINK = (-1.5, -0.5)
_SLIGHT = 0.1  # A correlation that counts as none.
_NAMES = (
    "spectral_slope",
    "change_kurtosis",
    "volatility_clustering",
    "change_autocorrelation_1",
    "change_autocorrelation_2",
    "qq_deviation_001",
    "qq_deviation_999",
)


def _measure(series: object) -> pd.DataFrame:
    return pd.DataFrame(measure(series, _NAMES))


def _sampled(model: str, seed: int, **values: object) -> pd.DataFrame:
    return _measure(simulate(model, _AGENTS, seed, **MC3_VALUES | values).arrays()["response"])


def _signatures(who: str, found: pd.DataFrame, plain: pd.DataFrame, against: str) -> list[Finding]:
    """The same four claims for people and for a model, against series with no order in them."""
    slope, kurtosis, clustering, first, second, low, high = (Mean.of(found[x]) for x in _NAMES)
    pink, baseline = (
        found["spectral_slope"].between(*_PINK),
        Mean.of(plain["volatility_clustering"]),
    )
    return [
        Finding(
            f"1/f noise, {who}",
            "The spectrum's slope lies between −1.5 and −0.5",
            f"slope {slope}, {pink.sum()} of {len(found)} in range; {against} "
            f"{plain['spectral_slope'].mean():.2f}",
            _PINK[0] <= slope.value <= _PINK[1],
        ),
        Finding(
            f"Heavy-tailed changes, {who}",
            "Changes have heavier tails than a normal distribution",
            f"median excess kurtosis {found['change_kurtosis'].median():.1f}; QQ deviation "
            f"{low.value:+.1f} at 0.001 and {high.value:+.1f} at 0.999",
            kurtosis.value > 0 and low.below() and high.above(),
        ),
        Finding(
            f"Changes uncorrelated after lag 1, {who}",
            "Changes are next to uncorrelated (within ±0.1) at lag 2",
            f"lag 1 {first}, lag 2 {second}",
            abs(second.value) < _SLIGHT,
        ),
        Finding(
            f"Volatility clustering, {who}",
            "Large changes follow large changes",
            f"{clustering}, {(found['volatility_clustering'] > 0).sum()} of {len(found)} above 0; "
            f"{against} {baseline.value:.3f}",
            clustering.above(baseline.value),
        ),
    ]


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    groups = table.sort_values("index").groupby("participant")["interval_s"]
    series = [np.log(x[x > 0].to_numpy()) for _, x in groups if (x > 0).sum() >= _SHORTEST]
    rng, found = generator(seed), _measure(series)
    shuffled = _measure([rng.permutation(x) for x in series for _ in range(_SHUFFLES)])
    people, model = found["change_kurtosis"], _sampled("mc3", seed)["change_kurtosis"].median()
    as_heavy = Finding(
        "MC3's tails match people's",
        "Our stricter test, not a published claim: MC3's tails are as heavy as people's",
        f"median excess kurtosis {model:.1f} for MC3 and {people.median():.1f} for people, of whom "
        f"{(people > model).sum()} of {len(people)} exceed MC3",
        not Mean.of(people > model).above(0.5),
    )
    sources = {diagnosis.PEOPLE: series, **diagnosis.references(list(map(len, series)), seed)}
    figure = noise_figures.signatures(diagnosis.curves(sources))
    return [*_signatures("people", found, shuffled, "shuffled"), as_heavy], figure


def _models(seed: int, _: object) -> tuple[list[Finding], None]:
    noise = _measure(generator(seed).normal(size=(_AGENTS, 1024)))
    wide = Mean.of(_sampled("mc3", seed, step_sd=5)["spectral_slope"])
    single = Mean.of(_sampled("mh", seed)["volatility_clustering"])
    return [
        *_signatures("MC3", _sampled("mc3", seed), noise, "independent noise"),
        Finding(
            "1/f noise, MC3 with wide steps",
            "Our stricter test, not a published claim: 1/f noise also with target-wide steps",
            f"slope {wide}",
            _PINK[0] <= wide.value <= _PINK[1],
        ),
        Finding(
            "No volatility clustering, one chain",
            "A single random walk hardly clusters (below 0.01), so it is the swaps that matter",
            f"{single}",
            single.value < 0.01,
        ),
    ], None


def _moving_target(seed: int, _: object) -> tuple[list[Finding], None]:
    arrays = simulate("mc3", _AGENTS, seed, drift_sd=1, **MC3_VALUES).arrays()
    model, target = _measure(arrays["response"]), _measure(arrays["stimulus"])
    return [
        Finding(
            f"{title} on a moving target, MC3",
            "Following a normal random walk produces it, though the walk has none",
            f"{Mean.of(model[name])} against the target's {Mean.of(target[name])}",
            Mean.of(model[name] - target[name]).above(),
        )
        for title, name in (
            ("Excess kurtosis", "change_kurtosis"),
            ("Volatility clustering", "volatility_clustering"),
        )
    ], None


DATA = DataFile(
    "sampling/zhu2022_time.csv",
    ("participant", "index", "interval_s"),
    "Zhu, León-Villagrá, Chater & Sanborn (2022)",
)
PARTS = (
    Part(
        "People's time estimates (log intervals, series of 512 or more)",
        _people,
        DATA,
    ),
    Part("Samplers on a normal target of SD 5, with steps of SD 1", _models),
    Part("The same target, drifting by SD 1 a trial", _moving_target),
)
