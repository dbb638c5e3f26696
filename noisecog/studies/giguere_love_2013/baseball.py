"""Experiment 3: learning which baseball teams are stronger, from real or idealized results."""

from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.declarations import Column
from noisecog.engine.keys import keys_for
from noisecog.models.memory import designs, svm
from noisecog.models.memory.measures import game_accuracy
from noisecog.report.drawing import GREY, ORANGE, panels
from noisecog.studies.giguere_love_2013.references import beside_ours
from noisecog.studies.study import DataFile, Finding, Mean, Part

_GAMES = DataFile(
    "baseball/games_1920_1960.csv.gz",
    [Column(name, "", labels=()) for name in ("season", "league", "away", "home", "winner")],
    "The information used here was obtained free of charge from and is copyrighted by Retrosheet. "
    'Interested parties may contact Retrosheet at "www.retrosheet.org".',
)
_DRAWS, _SIMULATED_SEASONS = 16, 1024
_OPTIMAL, _SAMPLING = "SVM-Optimal (s = ½, C = 0.01)", "SVM-Sampling (γ = 3)"
_HEAD_TO_HEAD, _UNTUNED = "SVM-Optimal, s = 0", "SVM-Optimal, C = 1"
_NO_GAIN, _HIGHER = "No gain from idealized training", "Higher after idealized training"
_WITHIN = 0.02


def _split(wins: Any, seed: int) -> designs.Split:
    keys = keys_for(seed, "split", range(len(wins)))
    return jax.device_get(jax.jit(jax.vmap(designs.split_season))(keys, wins))


def _accuracies(split: designs.Split) -> dict[str, np.ndarray]:
    """Of each learner, shaped (actual or idealized, training sets)."""
    sets = np.concatenate([split.actual, split.idealized])
    # B says that the left team wins, which is the first index.
    tuned, direct, untuned = (
        svm.solve_seasons(sets, *x)[::-1] for x in ((0.01, 0.5), (0.01, 0.0), (1.0, 0.5))
    )
    picks = {_OPTIMAL: svm.optimal(tuned), _SAMPLING: svm.sampling(tuned, 3.0)}
    picks |= {_HEAD_TO_HEAD: svm.optimal(direct), _UNTUNED: svm.optimal(untuned)}
    return {
        name: np.asarray(game_accuracy(p.reshape(2, *split.actual.shape), split.remaining))
        for name, p in picks.items()
    }


def _gain(accuracy: np.ndarray) -> Mean:
    return Mean.of(accuracy[1] - accuracy[0])


def _is_nil(gain: Mean) -> bool:
    return abs(gain.value) < 0.005


def _figure(accuracies: dict[str, np.ndarray]) -> Figure:
    figure, (axis,) = panels(1, 1, 2.8)
    places, means = np.arange(len(accuracies)), np.mean(list(accuracies.values()), -1).T
    axis.bar(places - 0.2, means[0], 0.4, color=GREY, label="actual")
    axis.bar(places + 0.2, means[1], 0.4, color=ORANGE, label="idealized")
    axis.set_xticks(places, list(accuracies))
    axis.set(title="Picking the team that wins more of the remaining games", ylim=(0.5, 0.75))
    axis.legend(ncols=2)
    return figure


def _simulated(seed: int, _: object) -> tuple[list[Finding], Figure]:
    keys = keys_for(seed, "season", range(_SIMULATED_SEASONS))
    accuracies = _accuracies(_split(jax.jit(jax.vmap(designs.simulate_season))(keys), seed))
    none, some = _gain(accuracies[_OPTIMAL]), _gain(accuracies[_SAMPLING])
    return [
        Finding(f"Gain of {_OPTIMAL} on simulated seasons", _NO_GAIN, str(none), _is_nil(none)),
        Finding(f"Gain of {_SAMPLING} on simulated seasons", _HIGHER, str(some), some.above()),
    ], _figure(accuracies)


def _real(seed: int, games: pd.DataFrame) -> tuple[list[Finding], Figure]:
    games = games[games["winner"] != "T"]
    home, away, home_won = games["home"], games["away"], games["winner"] == "H"
    seasons = games["season"].astype("str") + " " + games["league"]
    wins = designs.count_wins(seasons, home.where(home_won, away), away.where(home_won, home))
    split = _split(np.repeat(wins, _DRAWS, 0), seed)
    flipped = (split.actual - split.idealized).clip(0).sum() / split.actual.sum()
    ranking = game_accuracy(split.idealized > 0, split.remaining).mean()
    accuracies = _accuracies(split)

    def finding(who: str, reference: tuple[float, float], claim: str, holds: bool) -> Finding:
        title = f"Accuracy of {who}: actual, idealized"
        return beside_ours(title, accuracies[who].mean(1), reference, _WITHIN, claim, holds)

    gains = {who: _gain(x) for who, x in accuracies.items()}
    settings_matter = "The setting matters only after actual training"
    return [
        beside_ours("Share of labels that idealizing flips", flipped, [0.37], _WITHIN),
        beside_ours("Accuracy of the ranking by wins", ranking, [0.676], _WITHIN),
        finding(_OPTIMAL, (0.676, 0.676), _NO_GAIN, _is_nil(gains[_OPTIMAL])),
        finding(_SAMPLING, (0.592, 0.653), _HIGHER, gains[_SAMPLING].above()),
        finding(_HEAD_TO_HEAD, (0.615, 0.676), settings_matter, gains[_HEAD_TO_HEAD].above()),
        finding(_UNTUNED, (0.655, 0.676), "", gains[_UNTUNED].above()),
    ], _figure(accuracies)


PARTS = (
    Part("Baseball: simulated seasons", _simulated),
    Part("Baseball: the seasons of 1920 to 1960", _real, _GAMES),
)
