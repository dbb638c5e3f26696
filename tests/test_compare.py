"""Model selection, `compare`, and `recover` with several models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import noisecog
from noisecog import InputError
from noisecog.inference import selection
from noisecog.workflows.candidates import read_candidates
from tests import learner_oracles
from tests.toy_models import REGRESSION

KNOWN = {"noise_sd": 2, "noise_autocorrelation": 0, "initial_mean": 50}
MODELS = ["delta-rule", "kalman", "change-point"]


def by_the_papers(evidence):
    """Stephan et al. (2009) and Rigoux et al. (2014), term by term, with sampled exceedance."""
    people, models = evidence.shape
    alpha = np.ones(models)
    for _ in range(5000):
        log_r = special.digamma(alpha) - special.digamma(alpha.sum())
        g = special.softmax(evidence + log_r, axis=1)
        alpha = 1 + g.sum(0)
    energy = (g * (evidence + log_r)).sum() + special.gammaln(models)
    free = energy + special.entr(g).sum() + stats.dirichlet(alpha).entropy()
    null = special.logsumexp(evidence, axis=1).sum() - people * np.log(models)
    risk = 1 / (1 + np.exp(free - null))
    winners = np.random.default_rng(0).dirichlet(alpha, 400_000).argmax(1)
    exceedance = np.bincount(winners, minlength=models) / len(winners)
    return alpha / alpha.sum(), (1 - risk) * exceedance + risk / models, risk


@pytest.mark.parametrize(
    ("people", "models", "lead"), [(1, 2, 3), (12, 3, 1), (40, 5, 1.5), (300, 2, 0.3)]
)
def test_selection_matches_an_independent_calculation(people, models, lead):
    evidence = np.random.default_rng(people).normal(-600, 2, (people, models))
    evidence[:, 0] += lead
    found, (frequency, protected, risk) = selection.select(evidence), by_the_papers(evidence)
    np.testing.assert_allclose(found.frequency, frequency, atol=1e-5)
    np.testing.assert_allclose(found.protected_exceedance, protected, atol=0.003)
    assert found.omnibus_risk == pytest.approx(risk, abs=1e-4)


def test_with_certain_attributions_selection_has_a_closed_form():
    found = selection.select(-1e30 * np.array([[0, 1]] * 7 + [[1, 0]] * 2))
    assert found.exceedance[0] == pytest.approx(stats.beta(8, 3).sf(0.5), abs=1e-5)
    assert found.omnibus_risk == pytest.approx(2**-9 / (2**-9 + special.beta(8, 3)))


@given(st.integers(0, 1000))
@pytest.mark.slow
def test_selection_ignores_the_order_of_models_and_each_persons_level(seed):
    rng = np.random.default_rng(seed)
    evidence, order = rng.normal(0, 3, (15, 3)), rng.permutation(3)
    first, second = (
        selection.select(x) for x in (evidence, evidence[:, order] + rng.normal(0, 1e4, (15, 1)))
    )
    np.testing.assert_allclose(
        first.protected_exceedance[order], second.protected_exceedance, atol=1e-6
    )


def test_twins_are_not_separated_by_the_variational_posteriors_false_confidence():
    evidence = np.zeros((600, 3)) + [0.002, 0, -20]  # noqa: RUF005
    found = selection.select(evidence)
    assert found.protected_exceedance[0] > 0.99
    contest = selection.contest(evidence, found, 0, 1)
    assert contest.more_frequent == pytest.approx(special.expit(0.6), abs=0.002)
    assert contest.confusion == pytest.approx(0.5, abs=0.001)


@pytest.fixture(scope="module")
def learners():
    return noisecog.simulate(
        "delta-rule", 16, priors={"learning_rate": "uniform(0.1, 0.6)"}, **KNOWN
    )


@pytest.fixture(scope="module")
def compared(learners, tmp_path_factory):
    table = learners.assign(response=learners["response"].mask(learners["participant"] == 16))
    return noisecog.compare(MODELS[:2], table, out=tmp_path_factory.mktemp("compare"), **KNOWN)


def test_compare_picks_the_generating_model_and_leaves_out_who_has_no_responses(compared):
    models = compared.models.set_index("model")
    assert models["protected_exceedance"]["delta-rule"] > 0.95
    assert (models["held_out"].idxmax(), models["bic"].idxmin()) == ("delta-rule",) * 2
    assert compared.participants["status"].tolist() == ["ok"] * 15 + [
        "left out: no usable responses"
    ]
    assert "is the most frequent model" in (compared.folder / "report.html").read_text("utf-8")
    for name, table in noisecog.load(compared.folder).tables().items():
        pd.testing.assert_frame_equal(table, getattr(compared, name))


def test_bic_and_held_out_prediction_match_quadrature(compared, learners):
    grid = np.linspace(0, 1, 4001)
    outcomes, responses = (
        learners[x].to_numpy().reshape(16, 4, 50) for x in ("outcome", "response")
    )
    predictions = np.array(
        [list(learner_oracles.delta_rule(x, np.full(4001, 50.0), grid)) for x in outcomes[0]]
    )

    def evidence(heights):
        return heights.max() + np.log(integrate.simpson(np.exp(heights - heights.max()), x=grid))

    for row in compared.evidence.query("model == 'delta-rule' and participant < 16").itertuples():
        blocks = stats.norm.logpdf(responses[row.participant - 1, ..., None], predictions, 2).sum(1)
        whole = blocks.sum(0)
        assert row.bic == pytest.approx(np.log(200) - 2 * whole.max(), abs=0.01)
        expected = sum(evidence(whole) - evidence(whole - block) for block in blocks)
        assert row.held_out == pytest.approx(expected, abs=0.15)


@pytest.mark.slow
def test_the_report_says_when_two_models_cannot_be_told_apart(learners, command):
    learners.to_csv("trials.csv", index=False)
    options = [f"--set={name}={value}" for name, value in KNOWN.items() if name != "noise_sd"]
    twins = "delta-rule:noise_sd=2", "delta-rule:noise_sd=2.01"
    status, printed, _ = command(
        "compare", *twins, "--data", "trials.csv", "--out", "out", *options
    )
    page = (noisecog.load("out").folder / "report.html").read_text("utf-8")
    assert (status, "cannot tell" in printed) == (0, True)
    assert "cannot be told apart" in page
    assert "do not settle" in page


def test_a_model_among_several_has_options_of_its_own():
    first, second = read_candidates(
        ["cbf:volatility_mean=beta(2, 5), grid_size=4", ("cbf", {"noise_df": 4})]
    )
    chosen = first.choose(
        {"grid_size": 7, "hazard": 0.1}, seed=0, preset="chen-piray-2026", for_evidence=True
    )
    assert (chosen.settings["grid_size"], chosen.settings["variance_max"]) == (4, 70)
    assert (chosen.priors, chosen.fixed, chosen.estimator) == (
        {"volatility_mean": "beta(2, 5)"},
        {},
        "posterior",
    )
    assert second.label == "cbf:noise_df=4"


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["cbf"], {}, "at least two"),
        (["cbf", "cbf"], {}, "given twice"),
        (["cbf", "kalmann"], {}, "Did you mean 'kalman'"),
        (["cbf", "kalman:grid_size=3"], {}, "Unknown kalman setting"),
        (["cbf", "kalman"], {"hazard": 0.1}, "Unknown cbf or kalman setting"),
        (["cbf", "kalman:period=360"], {}, "cannot be compared"),
        (["cbf", REGRESSION], {}, "no column 'cue'"),
    ],
)
def test_what_cannot_be_compared_is_refused(learners, models, options, message):
    with pytest.raises(InputError, match=message):
        noisecog.compare(models, learners, **options)


@pytest.mark.slow
def test_recover_gives_the_confusion_of_several_models(command):
    status, printed, _ = command(
        "recover", *MODELS, "--agents", 200, "--set", "noise_sd=2", "--out", "out"
    )
    result = noisecog.load("out")
    shares = result.confusion.pivot(index="simulated", columns="fitted", values="share")
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares.idxmax(axis=1) == shares.index).all()
    evidence = result.agents.query("simulated == 'kalman'").pivot(
        index="agent", columns="fitted", values="log_evidence"
    )
    assert (evidence.idxmax(axis=1) == "delta-rule").mean() == shares.loc["kalman", "delta-rule"]
    assert result.summary["coverage"].between(0.82, 0.97).all()
    assert (status, set(result.summary["model"])) == (0, set(MODELS))
    assert "change-point" in printed


@pytest.mark.slow
@pytest.mark.parametrize("model", ["cbf", "change-point"])
def test_a_cohort_goes_to_its_own_model_among_adaptive_rivals(model):
    table = noisecog.simulate(model, 40, noise_sd=2)
    found = noisecog.compare(["cbf", "vkf", "change-point"], table, held_out=False).models
    assert found.set_index("model")["protected_exceedance"][model] > 0.95
