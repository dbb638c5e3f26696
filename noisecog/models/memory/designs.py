"""The three experiments of Giguère & Love (2013), with actual and with idealized training.

A label is 0 for category A and 1 for B. In experiments 1 and 2, A is the short lines. In experiment
3 a stimulus is (left team, right team), and A says that the right team won. The item lists, and
the treatment of ties, are this project's.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy.special import ndtri

from noisecog.core.errors import InputError

LENGTHS = np.arange(1.0, 61.0)
MEANS, BOUNDARY = (26.5, 34.5), 30.5
ACTUAL_SD, NARROW_SD = 9.9, 2.3
TRAININGS = ("actual", "narrowed", "relabelled")
"""As the world gives them; with less variance (experiment 1); with corrected labels (2 and 3)."""
TEAMS, SEASON_GAMES, TRAINING_GAMES = 8, 22, 5
STRENGTH_SD = 0.33
"""Of simulated teams, in log odds. Their win rates then spread as those of 1920 to 1960 did."""


def normal_quantiles(mean: float, sd: float, count: int) -> np.ndarray:
    """Evenly spaced in probability."""
    return mean + sd * ndtri((np.arange(count) + 0.5) / count)


def line_items(training: str = "actual") -> tuple[np.ndarray, np.ndarray]:
    """The 160 training lengths and their labels. B's lengths mirror A's."""
    sd = (ACTUAL_SD, NARROW_SD, ACTUAL_SD)[TRAININGS.index(training)]
    short = normal_quantiles(MEANS[0], sd, 80).round().clip(LENGTHS[0], LENGTHS[-1])
    lengths = np.concatenate([short, 2 * BOUNDARY - short])
    is_b = lengths > BOUNDARY if training == "relabelled" else np.arange(160) >= 80
    return lengths, is_b.astype(float)


def line_trials(key: Array, training: str = "actual") -> dict[str, Array]:
    """The training items in a random order, then every length once without feedback."""
    training_key, test_key = jax.random.split(key)
    shown, labels = jax.random.permutation(training_key, jnp.stack(line_items(training)), axis=1)
    stimulus = jnp.concatenate([shown, jax.random.permutation(test_key, LENGTHS)])
    return {
        "stimulus": stimulus[:, None],
        "feedback": jnp.pad(labels, (0, len(LENGTHS)), constant_values=jnp.nan),
        "best_response": (stimulus > BOUNDARY).astype(float),
    }


class Split(NamedTuple):
    """A season as tables of wins: entry (i, j) counts the games in which team i beat team j.

    Attributes:
        actual: The training games with their real winners.
        idealized: The same games, each given to the team with more wins in all of them.
        remaining: The games that are left for the test.
    """

    actual: Array
    idealized: Array
    remaining: Array


def count_wins(seasons: ArrayLike, winners: ArrayLike, losers: ArrayLike) -> np.ndarray:
    """Tables of wins, shaped (seasons, teams, teams), from a row for each decided game.

    Seasons and teams may have any names, and come out in sorted order.
    """
    names, season = np.unique(np.asarray(seasons), return_inverse=True)
    sides = np.stack([np.asarray(winners), np.asarray(losers)])
    tables: list[np.ndarray] = []
    for index, name in enumerate(names):
        teams, places = np.unique(sides[:, season == index], return_inverse=True)
        wins = np.zeros((len(teams), len(teams)))
        np.add.at(wins, tuple(places.reshape(2, -1)), 1)
        if tables and wins.shape != tables[0].shape:
            raise InputError(f"Season {name} has {len(teams)} teams, and others {len(tables[0])}.")
        if (wins + wins.T)[np.triu_indices(len(teams), 1)].min(initial=np.inf) <= TRAINING_GAMES:
            raise InputError(
                f"Season {name}: every two teams must meet more than {TRAINING_GAMES} times."
            )
        tables.append(wins)
    return np.stack(tables)


def simulate_season(key: Array, strength_sd: float = STRENGTH_SD) -> Array:
    """A table of wins, where the log odds of a win is the difference of two normal strengths."""
    strength_key, game_key = jax.random.split(key)
    strength = strength_sd * jax.random.normal(strength_key, (TEAMS,))
    chance = jax.nn.sigmoid(strength[:, None] - strength)
    won = jax.random.bernoulli(game_key, chance, (SEASON_GAMES, TEAMS, TEAMS)).sum(0)
    return _both_sides(won.astype(float), SEASON_GAMES)


def split_season(key: Array, wins: Array) -> Split:
    """Draw five games of each pairing for training. Ties in the ranking break at random."""
    game_key, tie_key = jax.random.split(key)
    won = jnp.zeros(wins.shape)
    for drawn, luck in enumerate(jax.random.uniform(game_key, (TRAINING_GAMES, *wins.shape))):
        won += luck * (wins + wins.T - drawn) < wins - won
    actual = _both_sides(won, TRAINING_GAMES)
    standing = actual.sum(1) + jax.random.permutation(tie_key, len(wins)) / len(wins)
    idealized = float(TRAINING_GAMES) * (standing[:, None] > standing)
    return Split(actual, idealized, wins - actual)


def game_trials(key: Array, wins: Array, training: str = "actual") -> dict[str, Array]:
    """The training games in a random order, then every pairing once without feedback.

    Teams are numbered from 1 and take either side. A level pairing has no `best_response`.
    """
    split_key, side_key, training_key, test_key = jax.random.split(key, 4)
    split = split_season(split_key, wins)
    shown = {"actual": split.actual, "relabelled": split.idealized}[training]
    pairings = np.stack(np.triu_indices(len(wins), 1))
    games = TRAINING_GAMES * pairings.shape[1]
    tests = games + jax.random.permutation(test_key, pairings.shape[1])
    order = jnp.concatenate([jax.random.permutation(training_key, games), tests])
    game, pairing = jnp.divmod(order, pairings.shape[1])
    first, second = jnp.asarray(pairings)[:, pairing]
    is_swapped = jax.random.bernoulli(side_key, shape=order.shape)
    left, right = jnp.where(is_swapped, second, first), jnp.where(is_swapped, first, second)
    left_won = (game < shown[first, second]) != is_swapped
    lead = (split.remaining - split.remaining.T)[left, right]
    return {
        "stimulus": jnp.stack([left, right], -1) + 1.0,
        "feedback": jnp.where(order < games, left_won, jnp.nan),
        "best_response": jnp.where(lead == 0, jnp.nan, lead > 0),
    }


def _both_sides(won: Array, games: int) -> Array:
    """A whole table of wins from the part above its diagonal."""
    return jnp.triu(won, 1) + jnp.triu(games - won, 1).T
