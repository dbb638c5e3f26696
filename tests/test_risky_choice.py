"""Risky choice, against brute force and the definition of dominance."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

import noisecog
from benchmarks.likelihoods.risky_choice import advantage
from noisecog import InputError
from noisecog.models.noise_sources import gambles, random_preference
from noisecog.models.noise_sources.gambles import Gamble
from noisecog.studies.noise_sources.risk import PARTS
from noisecog.workflows.dominance import dominance
from tests import kernels

NOISES = {
    "tremble": {},
    "fechner": {"noise_sd": 0.05},
    "random-preference": {"preference_sd": 0.5},
    "both": {"noise_sd": 0.02, "preference_sd": 0.5},
}


def lotteries(trials, lowest):
    rng, columns = np.random.default_rng(0), {"participant": 1}
    for option in "ab":
        chances = rng.dirichlet(np.ones(3), trials).T
        for place in range(3):
            columns[f"outcome_{option}_{place + 1}"] = rng.integers(lowest, 21, trials)
            columns[f"probability_{option}_{place + 1}"] = chances[place]
    return pd.DataFrame(columns)


def values_for(noise, lowest):
    common = {"noise": noise, "curvature": 0.7, "tremble": 0.1, **NOISES[noise]}
    return common | ({"loss_aversion": 1.7} if lowest < 0 else {})


@pytest.fixture(scope="module")
def pairs():
    """A sure 5 against a gamble, on either side; one that dominates; and one with a gap."""
    names = ["outcome_a_1", "outcome_a_2", "outcome_b_1", "outcome_b_2", "choice"]
    rows = [
        (5, None, 12, 0, "B"),
        (0, 12, 5, None, "A"),
        (5, None, 0, 12, "A"),
        (5, None, 5, 6, "A"),
        (6, 5, 5, None, "A"),
        (-1, 6, -2, 6, "A"),
        (None, None, 5, 6, "A"),
    ]
    return pd.DataFrame(rows, columns=names).assign(participant="x")


_dominant = jax.jit(lambda a, b: gambles.dominance(gambles.contrast(a, b)))
_FOUR = st.lists(st.integers(-3, 3), min_size=4, max_size=4)


@given(_FOUR, _FOUR)
def test_dominance_follows_its_definition(first, second):
    lead = np.array(
        [np.mean(np.array(second) >= x) - np.mean(np.array(first) >= x) for x in range(-3, 4)]
    )
    a, b = (Gamble(np.array(x, float), np.full(4, 0.25)) for x in (first, second))
    assert _dominant(a, b) == int((lead > 0).any()) - int((lead < 0).any())


def test_roots_that_lie_close_together_are_both_found():
    roots = np.array([0.70, 0.72])  # The sum is a quadratic in 2^−r.
    terms = np.poly(2**-roots)[::-1]
    pair = gambles.Contrast(np.log([1, 0.5, 0.25]), terms, np.zeros(3))
    found = jax.jit(lambda x: random_preference.chance(random_preference.switches(x), 0.7, 0.05))
    assert found(pair) == pytest.approx(1 - np.diff(ndtr(np.log(roots / 0.7) / 0.05))[0], abs=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("lowest", [0, -10])
def test_the_likelihood_matches_numpy_and_the_simulators_frequencies(noise, lowest):
    table, values = lotteries(40, lowest), values_for(noise, lowest)
    made = noisecog.simulate_arrays("risky-choice", 10_000, design=table, **values)["choice"][:, 0]
    table["choice"] = made[0]
    terms = kernels.terms("risky-choice", table, **values)
    expected = kernels.oracle("risky-choice", table, **values)
    assert terms.sum() == pytest.approx(expected, abs=0.05 if noise == "both" else 5e-3)
    np.testing.assert_allclose((made == made[0]).mean(0), np.exp(terms), atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("amounts", [2, 4])
def test_random_preference_has_the_gradient_of_its_values(amounts):
    rng = np.random.default_rng(0)
    outcomes = rng.uniform(0.1, 1, (200, amounts)) * np.resize([1, -1], amounts)
    chances = rng.dirichlet([1, 1], 200)
    a = Gamble(outcomes[:, :2], chances)
    b = Gamble(outcomes[:, 2:], chances[::-1, : amounts - 2])

    def total(point):
        found = random_preference.switches(gambles.contrast(a, b), point[2])
        return random_preference.chance(found, point[0], point[1]).sum()

    with jax.enable_x64(True):
        point, total = np.array([0.7, 0.5, 1.6]), jax.jit(total)
        differences = [(total(point + x) - total(point - x)) / 2e-5 for x in 1e-5 * np.eye(3)]
        for derivative in (jax.grad, jax.jacfwd):
            np.testing.assert_allclose(jax.jit(derivative(total))(point), differences, rtol=1e-3)


@pytest.mark.slow
def test_the_computational_share_is_the_variance_that_the_curvature_explains():
    table, values = lotteries(40, 0).assign(choice=[0, 1] * 20), values_for("both", 0)
    setup, trials = kernels.resolve("risky-choice", table, **values)
    found = jax.jit(setup.problem.model.derive)(
        setup.problem.fixed, setup.standardize(trials), setup.problem.settings
    )
    outcomes = table.filter(regex="^outcome").to_numpy() / 20
    chances = table.filter(regex="^probability").to_numpy() * np.repeat([-1, 1], 3)
    curvatures = 0.7 * np.exp(0.5 * np.random.default_rng(0).normal(size=50_000))
    each = 0.05 + 0.9 * ndtr(advantage(outcomes, chances, curvatures, 1.0) / 0.02)
    expected = each.var(0).sum() / (each.mean(0) * (1 - each.mean(0))).sum()
    assert found["computational_share"] == pytest.approx(expected, abs=0.01)


def test_gains_and_losses_may_be_written_in_several_ways():
    rng, values = np.random.default_rng(0), values_for("fechner", -1)
    gain, loss, sure = rng.integers(1, 20, (3, 40))
    table = pd.DataFrame({"participant": 1, "gain": gain, "loss": -loss, "sure": sure // 5})
    table = table.assign(gain_probability=0.5, choice=1 * (gain > 2 * loss))
    expected = kernels.oracle("gain-loss-choice", table, **values)
    for form in (table, table.assign(loss=loss).drop(columns="gain_probability")):
        assert kernels.terms("gain-loss-choice", form, **values).sum() == pytest.approx(
            expected, 1e-4
        )
    percent = table.assign(gain_probability=50)
    assert kernels.terms("gain-loss-choice", percent, **values).sum() == pytest.approx(
        expected, 1e-4
    )


def test_the_dominance_check_counts_violations_and_reversals(pairs):
    assert dominance(pairs).iloc[0].to_dict() == {
        "participant": "x",
        "n_trials": 6,
        "n_dominance": 3,
        "violation_rate": pytest.approx(1 / 3),
        "n_repeats": 3,
        "reversal_rate": pytest.approx(2 / 3),
        "n_dominance_repeats": 1,
        "dominance_reversal_rate": 1,
    }


def _reversed():
    gain = np.tile(np.arange(1, 21), 10)
    return pd.DataFrame({"participant": 1, "gain": gain, "loss": -5, "choice": 1 * (gain < 10)})


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        ("gain-loss-choice", _reversed(), "HEADER:1,0"),
        ("gain-loss-choice", _reversed().assign(loss=[-1, 1] * 100), "Some losses are positive"),
        ("gain-loss-choice", _reversed().assign(gain_probability=[0.5, 50] * 100), "percentages"),
        ("risky-choice", lotteries(4, 0).assign(choice=[0, 1] * 2, probability_a_1=1), "add up"),
        (
            "risky-choice",
            lotteries(4, 0).assign(choice=[0, 1] * 2).drop(columns="outcome_a_3"),
            "2 outcomes and 3 probabilities",
        ),
    ],
)
def test_data_that_would_mislead_are_refused(model, table, message):
    with pytest.raises(InputError, match=message):
        noisecog.fit(model, table)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_consistent_and_random_choosers_are_fitted(noise):
    truth = {"noise": "tremble", "curvature": 0.6, "tremble": [0, 1, 0.2]}
    table = noisecog.simulate("risky-choice", 3, **truth)
    found = noisecog.fit("risky-choice", table, noise=noise).participants
    assert found["status"].tolist() == ["ok"] * 3
    # Perfect consistency places the curvature only between the two nearest points of indifference.
    ends = found.loc[0, ["curvature_low", "curvature_high"]].to_numpy(float)
    low, high = np.log([0.6, 0.5]) / np.log(1 / 3)
    if noise in ("tremble", "fechner"):
        np.testing.assert_allclose(ends, [low, high], atol=0.04)
    else:  # A curvature that wanders never crosses either point only if it starts well between.
        assert low < ends[0] < np.sqrt(low * high) < ends[1] < high
    assert found["inconsistency"][0] < 0.05 < 0.45 < found["inconsistency"][1]
    checked = ["n_dominance", "violation_rate"]
    np.testing.assert_allclose(found[checked], dominance(table)[checked])


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.title)
def test_the_findings_hold(part, request):
    table = None
    if part.data:
        table = pd.read_csv(*part.data.find(request.getfixturevalue("shared") / "data"))
    assert [x for x in part.run(0, table)[0] if not x.holds] == []
