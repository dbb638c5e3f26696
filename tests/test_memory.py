"""The designs, the SVMs and the exemplar walk, against scikit-learn, NumPy and closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.svm import SVC

import noisecog
from benchmarks import memory as peers
from benchmarks.likelihoods import exemplar_walk as walk_oracle
from benchmarks.likelihoods import svm_sampling as svm_oracle
from noisecog.engine.keys import keys_for
from noisecog.models.memory import designs, exemplar_walk, stepping, svm, svm_sampling, walk

KERNEL = np.exp(-0.01 * (designs.LENGTHS[:, None] - designs.LENGTHS) ** 2)
SEASON = 11.0 + np.subtract.outer(np.arange(8), np.arange(8)) - 11 * np.eye(8)
WALKER = {
    "sensitivity": [0.7, 0.02],
    "decay": 0.93,
    "threshold": 2.5,
    "bias": 0.4,
    "lapse": 0.03,
    "t0": 0.25,
    "time_scale": 0.08,
    "step_time": 0.4,
    "background": 0.5,
    "rt_spread": 0.3,
}


@jax.jit
def decide(kernel, counts, cost):
    sums = svm.evidence(svm.train(kernel, counts, cost), kernel)
    return sums[0] - sums[1]


@jax.jit
def formulas(odds, upper, lower):
    return *walk.choice_probabilities(odds, upper, lower), walk.expected_steps(odds, upper, lower)


def tally(places, labels):
    counts = np.zeros((2, 60))
    np.add.at(counts, (labels.astype(int), places.astype(int)), 1)
    return counts


def two_features(count=90):
    """Repeated stimuli on unlike scales, unequal categories, and a test at the end."""
    rng = np.random.default_rng(0)
    stimulus = rng.integers(0, 5, (count, 2)) * [1.0, 30.0]
    feedback = 1.0 * (stimulus[:, 0] + rng.normal(0, 1, count) > 2.6)
    feedback[-count // 3 :] = np.nan
    trials = {"stimulus": stimulus, "feedback": feedback, "present": np.ones(count, bool)}
    trials |= {"response": 1.0 * rng.integers(0, 2, count), "rt": rng.lognormal(6.5, 0.4, count)}
    return {name: x[None] for name, x in trials.items()}


def as_table(trials):
    columns = {name: trials[name][0] for name in ("feedback", "response", "rt")}
    features = {f"stimulus_{n}": x for n, x in enumerate(trials["stimulus"][0].T, start=1)}
    return pd.DataFrame({"participant": 1, **features, **columns})


def compare_likelihoods(module, oracle, params, trials, settings):
    params = {name: np.array(x) for name, x in params.items()}
    ours = jax.jit(lambda: module.log_likelihood(None, params, trials, settings).sum())()
    theirs = oracle.log_likelihood({k: x[None] for k, x in params.items()}, trials, settings)
    np.testing.assert_allclose(ours, theirs[0], rtol=2e-4)


def test_the_item_lists_are_as_designed():
    (lengths, actual), (_, ideal) = map(designs.line_items, ("actual", "relabelled"))
    narrow, _ = designs.line_items("narrowed")
    assert (actual != ideal).sum() == 54
    for x, labels, distance, sd in (
        (lengths, actual, 8, 9.9),
        (narrow, actual, 8, 2.3),
        (lengths, ideal, 17, 6.3),
    ):
        assert x[labels == 1].mean() - x[labels == 0].mean() == pytest.approx(distance, abs=0.1)
        assert x[labels == 0].std(ddof=1) == pytest.approx(sd, abs=0.1)


def test_training_games_are_drawn_without_replacement_and_idealized_by_rank():
    keys = keys_for(0, "test", range(2000))
    actual, ideal, rest = jax.device_get(
        jax.jit(jax.vmap(designs.split_season, (0, None)))(keys, SEASON)
    )
    assert (actual + actual.swapaxes(1, 2) == 5 * (1 - np.eye(8))).all()
    assert rest.min() >= 0
    shares = np.bincount(actual[:, 5, 2].astype(int)) / len(keys)
    np.testing.assert_allclose(shares, stats.hypergeom(22, 14, 5).pmf(range(6)), atol=0.04)
    wins = actual.sum(2)
    assert (ideal[wins[:, :, None] > wins[:, None]] == 5).all()
    assert (np.sort(ideal.sum(2)) == 5 * np.arange(8)).all()


def test_wins_are_counted_by_season_whatever_the_names():
    games = [(1950, "b", "a")] * 4 + [(1950, "a", "b")] * 2 + [(1949, "y", "z")] * 6
    assert designs.count_wins(*zip(*games, strict=True)).tolist() == [
        [[0, 6], [0, 0]],
        [[0, 2], [4, 0]],
    ]
    with pytest.raises(noisecog.InputError, match="Season 1949: every two teams"):
        designs.count_wins(*zip(*games[:-1], strict=True))


@given(st.integers(0, 10**6), st.integers(10, 300), st.sampled_from([0.01, 0.1, 1.0, 10.0]))
def test_lopsided_machines_decide_as_scikit_learn_does(seed, count, cost):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, 60, count)
    labels = np.append([0, 1], places[2:] + rng.normal(0, 12, count - 2) > 38)
    peer = SVC(C=cost, kernel="precomputed", tol=1e-7).fit(KERNEL[places][:, places], labels == 0)
    ours = decide(KERNEL, tally(places, labels), cost)
    np.testing.assert_allclose(
        ours[places], peer.decision_function(KERNEL[places][:, places]), atol=1e-3
    )


@pytest.mark.parametrize("training", designs.TRAININGS)
def test_a_symmetric_set_gets_no_bias_in_any_order(training):
    lengths, labels = designs.line_items(training)
    counts, rng = tally(lengths - 1, labels), np.random.default_rng(0)
    for order in (rng.permutation(60) for _ in range(40)):
        values = np.asarray(decide(KERNEL[order][:, order], counts[:, order], 0.1))[order.argsort()]
        np.testing.assert_allclose(values, -values[::-1], atol=1e-4)


def test_one_category_is_always_chosen_and_none_is_a_tie():
    assert (decide(KERNEL, tally(np.arange(5), np.zeros(5)), 0.1) == 1).all()
    assert (decide(KERNEL, np.zeros((2, 60)), 0.1) == 0).all()


def test_baseball_machines_decide_as_scikit_learn_does():
    won = np.triu(np.random.default_rng(0).integers(0, 6, (6, 8, 8)), 1)
    tables = won + np.triu(5 - won, 1).swapaxes(1, 2)
    for cost, sharing in ((0.01, 0.5), (0.1, 0.5), (1.0, 0.5), (0.3, 0.25), (0.01, 0.0)):
        ours, theirs = (x(tables, cost, sharing) for x in (svm.solve_seasons, peers.scikit_learn))
        np.testing.assert_allclose(ours[0] - ours[1], theirs[0] - theirs[1], atol=3e-3)


@pytest.mark.slow
@pytest.mark.parametrize("point", [(0.01, 0.004), (0.01, 0.3), (0.05, 2.0)])
def test_gradients_pass_through_the_solver(point):
    rng = np.random.default_rng(1)
    places = rng.integers(0, 60, 80)
    labels = places + rng.normal(0, 12, 80) > 38

    def ours(logs):
        rate, cost = jnp.exp(logs)
        return decide(KERNEL ** (100 * rate), tally(places, labels), cost)[25]

    def theirs(logs):
        kernel = KERNEL[places] ** (100 * np.exp(logs[0]))
        return np.subtract(
            *svm_oracle.evidence(kernel[:, places], kernel, ~labels, np.exp(logs[1]), 1e-9)
        )[25]

    logs = np.log(point)
    slopes = [(theirs(logs + step) - theirs(logs - step)) / 2e-3 for step in 1e-3 * np.eye(2)]
    np.testing.assert_allclose(jax.grad(ours)(logs), slopes, rtol=0.02, atol=2e-3)


@given(st.floats(-6, 6), st.integers(1, 8), st.integers(1, 8))
def test_the_walks_formulas_solve_its_markov_chain(odds, upper, lower):
    p, inner = 1 / (1 + np.exp(-odds)), upper + lower - 1
    visits = np.linalg.inv(np.eye(inner) - p * np.eye(inner, k=1) - (1 - p) * np.eye(inner, k=-1))
    expected = visits[lower - 1, -1] * p, visits[lower - 1, 0] * (1 - p), visits[lower - 1].sum()
    np.testing.assert_allclose(formulas(odds, 1.0 * upper, 1.0 * lower), expected, rtol=1e-4)


def test_walks_step_by_step_match_the_formulas():
    count, p = 100_000, np.array([0.0, 0.3, 0.5, 0.6, 1.0])
    walks = stepping.run_walks(np.tile(p, (count, 1)), 5, 3)
    p_a, steps = walk_oracle.walk(p, 5, 3)
    for found, expected in zip(walks, (p_a, steps, steps), strict=True):
        error = found.std(0) / np.sqrt(count)
        assert (np.abs(found.mean(0, float) - expected) <= 4 * error).all()
    assert stats.kstest(walks.waiting[:, 0], stats.gamma(3).cdf).pvalue > 1e-3
    with pytest.raises(noisecog.InputError, match="whole number"):
        stepping.run_walks(p, 2.5, 3)


@pytest.mark.parametrize(
    ("metric", "attention", "times"),
    [("euclidean", "separate", "yes"), ("city-block", "shared", "no")],
)
def test_the_walks_likelihood_matches_numpy(metric, attention, times):
    settings = {"feature_scale": (1.0, 30.0), "distinct_stimuli": 32, "second": 1000.0}
    settings |= {"metric": metric, "attention": attention, "times": times, "scored_trials": "all"}
    params = WALKER | ({"sensitivity": 0.7} if attention == "shared" else {})
    compare_likelihoods(exemplar_walk, walk_oracle, params, two_features(), settings)


@pytest.mark.parametrize("kernel", ["line", "game"])
def test_the_machines_likelihood_matches_scikit_learn(kernel):
    trials = two_features()
    if kernel == "game":
        pairs = np.random.default_rng(0).permuted(np.tile([3.0, 7, 8, 20, 21], (90, 1)), axis=1)
        trials["stimulus"] = pairs[None, :, :2]
    settings = {"feature_scale": (1.0, 30.0), "distinct_stimuli": 32, "teams": 5}
    settings |= {"kernel": kernel, "scored_trials": "test"}
    params = {"gamma": 2.0, "cost": 0.2, "epsilon": 0.3, "sharing": 0.3, "lapse": 0.02}
    compare_likelihoods(svm_sampling, svm_oracle, params, trials, settings)


@pytest.mark.parametrize(
    ("model", "change", "values", "cause"),
    [
        ("exemplar-walk", lambda x: x.assign(response=1 - x["feedback"]), {}, "opposite ways"),
        ("exemplar-walk", lambda x: x.assign(feedback=x["feedback"] * 0), {}, "both categories"),
        ("exemplar-walk", lambda x: x.assign(stimulus_1=x["stimulus_1"] + 1e9), {}, "too far"),
        ("exemplar-walk", lambda x: x.assign(rt=x["rt"] * 1000), {}, "Give its unit"),
        (
            "exemplar-walk",
            lambda x: x.assign(rt=x["rt"] / 1000 ** (x.index < 400)),
            {},
            "some rows",
        ),
        ("exemplar-walk", lambda x: x, {"simulator": "steps"}, "whole numbers"),
        ("exemplar-walk", lambda x: x, {"feature_scale": 1}, "each of 2 features"),
        ("exemplar-walk", lambda x: x.assign(stimulus_1=x.index), {}, "Round the features"),
        ("svm-sampling", lambda x: x.assign(stimulus_1=x.index), {}, "Round the features"),
        ("svm-sampling", lambda x: x, {"sharing": 0.2}, "no effect"),
    ],
)
def test_data_that_would_mislead_are_refused(model, change, values, cause):
    with pytest.raises(noisecog.InputError, match=cause):
        noisecog.fit(model, change(as_table(two_features(4500))), **values)


def test_feedback_that_only_says_right_or_wrong_is_refused():
    rng = np.random.default_rng(0)
    category = rng.integers(0, 2, 400)
    stimulus = category + rng.normal(0, 0.6, 400)
    response = 1 * (stimulus + rng.normal(0, 0.3, 400) > 0.5)
    table = pd.DataFrame({"participant": 1, "stimulus": stimulus, "response": response})
    with pytest.raises(noisecog.InputError, match="must name the category"):
        noisecog.fit("exemplar-walk", table.assign(feedback=1 * (response == category)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("svm-sampling", {"gamma": 2, "lapse": 0.1}),
        ("exemplar-walk", WALKER),
        ("exemplar-walk", WALKER | {"simulator": "steps"}),
    ],
)
def test_simulated_answers_and_times_match_their_predictions(model, values):
    design = as_table(two_features()).drop(columns=["response", "rt"])
    found = noisecog.simulate_arrays(model, 4000, design=design, **values)
    for name, predicted in (("response", "prediction"), ("rt", "expected_rt")):
        if predicted in found:
            scores = (found[name].mean(0) - found[predicted][0]) / stats.sem(found[name])
            assert np.abs(scores).max() < 4.5


@pytest.mark.slow
def test_idealized_games_help_only_the_sampler():
    scores = {}
    for training in ("actual", "relabelled"):
        table = noisecog.simulate("svm-sampling", 300, stimuli="games", training=training, gamma=3)
        test = table[table["feedback"].isna()].dropna(subset="best_response")
        errors = test[["optimal_prediction", "response"]].sub(test["best_response"], axis=0)
        scores[training] = 1 - errors.abs().mean()
    gain = scores["relabelled"] - scores["actual"]
    assert scores["actual"]["optimal_prediction"] > 0.63
    assert abs(gain["optimal_prediction"]) < 0.01 < 0.03 < gain["response"]
    fit = noisecog.fit("svm-sampling", table.query("participant <= 30"), lapse=0)
    assert fit.settings["kernel"] == "game"
    assert fit.participants["gamma_mode"].median() == pytest.approx(3, abs=0.6)
    assert len(fit.participants.query("gamma_low < 3 < gamma_high")) >= 23


@pytest.mark.slow
def test_a_walks_fit_ignores_units_and_names_and_needs_no_times():
    table = noisecog.simulate("exemplar-walk", 3, threshold=2)
    table = table[["participant", "trial", "stimulus_1", "feedback", "response", "rt"]]
    table.loc[table["participant"] == 3, "response"] = 1.0 * (table["stimulus_1"] > 30)
    other = table.assign(rt=1000 * table["rt"], stimulus_1=table["stimulus_1"] / 10)
    other["block"] = np.where(table["feedback"].isna(), "test", "train")
    first, second, untimed = (
        noisecog.fit("exemplar-walk", x).participants
        for x in (table, other, table.drop(columns="rt"))
    )
    assert {*first["status"], *second["status"], *untimed["status"]} == {"ok"}
    np.testing.assert_allclose(second["sensitivity"] / 10, first["sensitivity"], rtol=0.1)
    np.testing.assert_allclose(second["t0"], first["t0"], rtol=0.1)
    assert "t0" not in untimed
    assert untimed["threshold"].idxmax() == 2


@pytest.mark.slow
def test_the_walk_fits_a_person_with_thousands_of_trials(shared):
    table = pd.read_csv(shared / "data" / "categorization-rt" / "ratcliff_rouder_1998.csv")
    table = table.query("participant == 1")[["participant", "strength", "feedback", "response"]]
    fit = noisecog.fit("exemplar-walk", table, columns={"stimulus": "strength"})
    assert fit.participants["status"].tolist() == ["ok"]
    means = fit.trials.groupby("stimulus_1")[["response", "prediction"]].mean()
    assert (means["response"] - means["prediction"]).abs().mean() < 0.03


@pytest.mark.slow
def test_the_studys_findings_hold(shared):
    findings = noisecog.reproduce("giguere-love-2013", data=shared / "data", seed=7).findings
    assert len(findings) > 25
    assert findings.query("not holds")["finding"].tolist() == []
