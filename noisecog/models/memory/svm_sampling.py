"""SVM-Sampling (Giguère & Love 2013): an optimal classifier, read out by a few retrievals.

A support vector machine learns from all the trials with feedback. SVM-Optimal answers by the sign
of S_A − S_B. SVM-Sampling answers A with probability S_A^γ / (S_A^γ + S_B^γ).
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.choice import draw_choice, with_lapses
from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.settings import Settings
from noisecog.core.trials import Digest, Params, Rows, Trials
from noisecog.core.values import POSITIVE, Choice, Count, Number
from noisecog.models.memory import declarations, designs, exemplars, screening, svm
from noisecog.models.parameters import log_uniform, uniform

MOST_STIMULI, MOST_TEAMS = 1024, 32
_SHARE_OF_TESTS = 0.05  # Fewer trials without feedback than this are more likely gaps than a test.


def _is_game(settings: Settings) -> bool:
    return settings["kernel"] == "game"


def _digest(trials: Trials, settings: Settings) -> dict[str, Array]:
    """Each trial's place among the distinct stimuli or games, and the labels counted there."""
    stimuli, feedback = declarations.in_sequence(trials)
    if _is_game(settings):
        teams = settings["teams"]
        items, sides = exemplars.distinct(stimuli.reshape(-1, 1), teams)
        left, right = sides.reshape(-1, 2).T
        places, room = jnp.where((left < 0) | (right < 0), -1, teams * left + right), teams**2
    else:
        room = settings["distinct_stimuli"]
        items, places = exemplars.distinct(stimuli, room)
    labels = (feedback == np.arange(2)[:, None]) & (places >= 0)
    counts = jnp.zeros((2, room)).at[:, places].add(labels.astype(float))
    return {"items": items, "places": places, "counts": counts}


_DIGEST = Digest(("items", "places", "counts"), _digest)


def evidence(params: Params, trials: Trials, settings: Settings) -> Array:
    """S_A and S_B for each trial's stimulus, shaped (2, blocks, trials)."""
    found = _DIGEST(trials, settings)
    if _is_game(settings):
        right_won, left_won = found["counts"].reshape(2, settings["teams"], -1)
        sums = svm.game_evidence(left_won + right_won.T, params["cost"], params["sharing"])
    else:
        items = found["items"]
        distance = exemplars.distances(items, items, declarations.stretches(settings))
        kernel = svm.line_kernel(distance, params["epsilon"])
        sums = svm.evidence(svm.train(kernel, found["counts"], params["cost"]), kernel)
    return sums.reshape(2, -1)[:, found["places"].reshape(trials["feedback"].shape)]


def compute_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    sums = evidence(params, trials, settings)
    signals = {
        "prediction": with_lapses(svm.sampling(sums[::-1], params["gamma"]), params["lapse"]),
        "optimal_prediction": svm.optimal(sums[::-1]),
        "decision_value": sums[0] - sums[1],
    }
    return declarations.where_shown(signals, trials)


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> Trials:
    signals = compute_signals(key, params, trials, settings)
    return {"response": draw_choice(key, signals["prediction"]), **signals}


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    ratio = jnp.where(trials["response"] == 1, -1, 1) * svm.log_ratio(
        evidence(params, trials, settings)
    )
    p = 1 / (1 + jnp.exp(jnp.minimum(-params["gamma"] * ratio, 40.0)))
    return jnp.where(
        declarations.scored(trials, settings), jnp.log(with_lapses(p, params["lapse"])), 0.0
    )


def _kernel(rows: Rows, settings: Settings) -> str:
    games = declarations.shown(rows)
    if games.shape[1] != 2 or (games % 1).any() or (games[:, 0] == games[:, 1]).any():
        return "line"
    on_both_sides = len(np.intersect1d(*games.T))
    return "game" if on_both_sides >= max(4, 0.75 * len(np.unique(games))) else "line"


def _teams(rows: Rows, settings: Settings) -> int:
    if not _is_game(settings):
        return 0
    return len(np.unique(rows["stimulus"][~np.isnan(rows["stimulus"])]))


def _scored_trials(rows: Rows, settings: Settings) -> str:
    answered = ~np.isnan(rows.get("response", rows["stimulus"][:, 0]))
    tests = np.isnan(rows["feedback"][answered]).sum()
    return "test" if tests >= _SHARE_OF_TESTS * answered.sum() else "all"


def _epsilon(settings: Settings) -> float:
    scales = settings["feature_scale"]
    return float(f"{1 / (len(scales) * scales[0] ** 2):.1g}")


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    declarations.check_trials(settings, rows)
    if not _is_game(settings):
        if (count := settings["distinct_stimuli"]) > MOST_STIMULI:
            raise InputError(
                f"svm-sampling takes {MOST_STIMULI:,} different stimuli a person, not {count:,}. "
                "Round the features."
            )
    elif rows["stimulus"].shape[1] != 2:
        raise InputError("The game kernel needs two teams' numbers, in stimulus_1 and stimulus_2.")
    elif not (count := _teams(rows, settings)) <= settings["teams"] <= MOST_TEAMS:
        raise InputError(
            f"There are {count:,} teams. teams must cover them, and its limit is {MOST_TEAMS}. "
            "Number them afresh for each person or, if these are features, --set kernel=line."
        )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    if settings["stimuli"] == "lines":
        return designs.line_trials(key, settings["training"])
    if settings["training"] == "narrowed":
        raise InputError("Games have no variance to narrow: training is actual or relabelled.")
    season_key, key = jax.random.split(key)
    return designs.game_trials(key, designs.simulate_season(season_key), settings["training"])


MODEL = Model(
    name="svm-sampling",
    summary="SVM-Sampling: a support vector machine whose answers rest on a few retrievals",
    citation="Giguère & Love (2013)",
    parameters=(
        Parameter(
            "gamma",
            "γ: how many retrievals must lead for an answer. SVM-Optimal is the limit",
            prior=lambda settings: dist.LogNormal(1.0, 1.2),
            prior_text="LogNormal(1, 1.2)",
            allowed=POSITIVE,
            caveat="γ depends strongly on the cost C. Report the two together.",
        ),
        log_uniform(
            "cost",
            "C: the largest weight that one item can get",
            0.003,
            3.0,
            allowed=Number(1e-6, 100.0, closed=True),
            default=FromData(
                "0.1 for lines, 0.01 for games", lambda _, s: 0.01 if _is_game(s) else 0.1
            ),
            is_held=True,
        ),
        Parameter(
            "epsilon",
            "ε: how fast the line kernel falls with squared distance",
            prior=lambda settings: dist.LogNormal(math.log(_epsilon(settings)), 1.0),
            prior_text="LogNormal(log of the default, 1)",
            allowed=POSITIVE,
            default=FromData("1 / (features × feature_scale²)", lambda _, s: _epsilon(s)),
            applies=lambda settings: not _is_game(settings),
            is_held=True,
        ),
        uniform(
            "sharing",
            "s: the game kernel's similarity of games with one team in common",
            low=0.0,
            high=0.5,
            allowed=Number(0.0, 0.5, closed=True),
            default=0.5,
            applies=_is_game,
            is_held=True,
        ),
        declarations.LAPSE,
    ),
    settings=(
        declarations.FEATURE_SCALE,
        declarations.DISTINCT,
        Setting(
            "kernel",
            "Whether a stimulus is a point among features, or two teams",
            Choice(("line", "game")),
            FromData("game for two whole numbers from one set that never match", _kernel),
        ),
        Setting(
            "teams", "How many teams play", Count(0, 10**8), FromData("as in the data", _teams)
        ),
        declarations.scored_setting(FromData("test, if there is one", _scored_trials)),
    ),
    inputs=declarations.INPUTS,
    responses=(declarations.RESPONSE,),
    signals=(
        declarations.PREDICTION,
        Column("optimal_prediction", "SVM-Optimal's answer: 0 for A, 1 for B, ½ for a tie"),
        Column("decision_value", "S_A − S_B + b, which is ±1 on the margins"),
    ),
    task=declarations.task(
        _generate,
        Setting(
            "stimuli", "Lines, or games of a simulated season", Choice(("lines", "games")), "lines"
        ),
    ),
    digest=_DIGEST,
    simulate=simulate,
    log_likelihood=log_likelihood,
    compute_signals=compute_signals,
    scored=declarations.scored,
    screen=screening.screen,
    check=_check,
    carries_over=True,
    state_size=lambda s: 2 * (s["teams"] ** 2 or s["distinct_stimuli"]),
)
