"""Models of Bayesian judgment and the plain functions, against independent answers."""

import itertools
import math

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import noisecog
from benchmarks.likelihoods.everyday_prediction import sample_median
from noisecog import InputError
from noisecog.models import judgment
from noisecog.models.judgment import medians
from tests import kernels

CHANCE = st.floats(0.01, 0.99)
WEIGHTS = {"bias": 0.2, "prior_weight": 0.6, "evidence_weight": 1.3, "noise_sd": 1.2}
MIXTURE = {"mixture_weights": [1, 2], "mixture_widths": [1, 1.5], "prior_sd": 0.4}
CASES = {
    "censored": ("weighted-updating", WEIGHTS),
    "choice": ("weighted-choice", {"intercept": 0.2, "prior_slope": 0.5, "evidence_slope": 0.3}),
    "power-law": ("everyday-prediction", {"exponent": 1.5, "noise_sd": 0.2}),
    "erlang": ("everyday-prediction", {"family": "erlang", "erlang_scale": 9, "noise_sd": 0.2}),
    "gaussian": (
        "everyday-prediction",
        {"family": "gaussian", "prior_mean": 75, "prior_sd": 16, "noise_sd": 0.2},
    ),
    "samples": ("everyday-prediction", {"totals": [12, 30, 31, 55, 90, 100], "noise_sd": 0.2}),
    "normal": ("prior-integration", {"sensory_sd": [0.2, 0.9], "prior_mean": 1, "motor_sd": 0.2}),
    "mixture": (
        "prior-integration",
        {"sensory_sd": [0.3, 0.9], "prior_mean": [-1, 2], "motor_sd": 0.1, **MIXTURE},
    ),
}
SLOW = ("gaussian", "mixture", "erlang", "samples", "normal")
EACH_CASE = pytest.mark.parametrize(
    ("model", "values"),
    [pytest.param(*x, id=k, marks=[pytest.mark.slow] * (k in SLOW)) for k, x in CASES.items()],
)


def design(model, trials=60):
    rng = np.random.default_rng(0)
    if model == "everyday-prediction":
        return pd.DataFrame({"elapsed": rng.uniform(1, 100, trials)})
    if model != "prior-integration":
        return pd.DataFrame(
            {"prior": rng.uniform(0.05, 0.95, trials), "llr": rng.normal(0, 2, trials)}
        )
    return pd.DataFrame(
        {
            "stimulus": rng.normal(1, 1, trials),
            "reliability": np.resize(["clear", "dim"], trials),
            "blur": rng.uniform(0.5, 1.5, trials),
            "cue_shown": 1 * (np.arange(trials) % 5 > 0),
        }
    )


def updating(**changes):
    table = design("weighted-updating").assign(participant=1)
    report = special.expit(0.5 * special.logit(table["prior"]) + 0.7 * table["llr"])
    return table.assign(response=report).assign(**changes)


@given(CHANCE, CHANCE, CHANCE, st.floats(0, 2), st.floats(0, 2))
def test_two_hypotheses_are_a_case_of_several(prior, if_true, if_false, alpha, beta):
    true, false = prior**alpha * if_true**beta, (1 - prior) ** alpha * if_false**beta
    several = judgment.update_several([prior, 1 - prior], [if_true, if_false], alpha, beta)
    two = judgment.update(prior, math.log(if_true / if_false), alpha, beta)
    np.testing.assert_allclose([two, several[0]], true / (true + false), rtol=1e-4)


@given(CHANCE, CHANCE, CHANCE, CHANCE, CHANCE)
def test_distrust_only_weakens_evidence(prior, if_true, if_false, trust, made_up):
    full = judgment.distrustful_update(prior, if_true, if_false, 3)
    partial = judgment.distrustful_update(prior, if_true, if_false, 3, trust, made_up)
    assert min(prior, full) - 1e-5 <= partial <= max(prior, full) + 1e-5


@given(CHANCE, CHANCE, CHANCE)
def test_natural_frequencies_fill_the_population(prevalence, sensitivity, alarms):
    posterior, *counts = judgment.diagnostic_test(prevalence, sensitivity, alarms, 1000)
    assert sum(counts) == pytest.approx(1000, rel=1e-5)
    assert counts[0] + counts[2] == pytest.approx(1000 * prevalence, rel=1e-5)
    expected = judgment.update(prevalence, math.log(sensitivity / alarms))
    assert posterior == pytest.approx(float(expected), rel=1e-4)


@pytest.mark.parametrize(("doors", "opened"), [(3, 1), (5, 1), (6, 3)])
def test_monty_hall_matches_enumeration(doors, opened):
    seen = set(range(doors - opened, doors))  # The pick is door 0, and the switch is to door 1.

    def chance(prize):
        ways = list(itertools.combinations(set(range(1, doors)) - {prize}, opened))
        return sum(set(x) == seen for x in ways) / len(ways)

    chances = [chance(prize) for prize in range(doors)]
    assert judgment.monty_hall(doors, opened) == pytest.approx(chances[1] / sum(chances), rel=1e-5)
    biased = judgment.monty_hall(doors, opened, preference=0.9)
    assert biased == pytest.approx(chances[1] / (0.9 + sum(chances[1:])), rel=1e-5)
    assert judgment.monty_hall(doors, opened, blind=True) == pytest.approx(1 / (doors - opened))


@pytest.mark.parametrize(("heads", "tosses"), [(0, 1), (5, 5), (2, 5), (130, 300)])
def test_a_coins_ratio_is_that_to_a_uniform_bias(heads, tosses):
    expected = math.exp(-tosses * math.log(2) - special.betaln(heads + 1, tosses - heads + 1))
    found = judgment.coin_sequence("H" * heads + "t" * (tosses - heads))
    assert found.ratio_for_fair == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: judgment.diagnostic_test(1, 99, 1), "sensitivity must be"),
        (lambda: judgment.monty_hall(3, 2), "doors − opened"),
        (lambda: judgment.monty_hall(preference=1, blind=True), "no preference"),
        (lambda: judgment.coin_sequence("HXT"), "sequence of H and T"),
        (lambda: judgment.coin_sequence(6, 5), "tosses − heads"),
        (lambda: medians.samples(1, [0, 2]), "above 0"),
    ],
)
def test_plain_functions_refuse_what_cannot_be(call, message):
    with pytest.raises(InputError, match=message):
        call()


_coarse_median = jax.jit(lambda *x: medians.gaussian(*x, cells=32))


@given(st.floats(-2, 1), st.floats(-2, 0.5))
def test_the_gaussian_median_matches_quadrature(log_elapsed, log_sd):
    elapsed, sd = 10**log_elapsed, 10**log_sd
    peak, start = max(elapsed, 1), max(elapsed, 1 - 8 * sd)
    end = peak + 8 * sd / max(1, (peak - 1) / sd / 4)

    def mass(top):
        def weight(total):
            return math.exp(((peak - 1) ** 2 - (total - 1) ** 2) / 2 / sd**2) / total

        return integrate.quad(weight, start, top)[0]

    expected = optimize.brentq(lambda top: 2 * mass(top) - mass(end), start, end)
    assert _coarse_median(elapsed, 1.0, sd) == pytest.approx(expected, rel=5e-4)


@given(st.lists(st.integers(1, 12), min_size=6, max_size=6))
def test_the_median_of_samples_follows_its_definition(totals):
    elapsed = np.arange(0.5, 13.5, 0.5)
    expected = [sample_median(t, totals) for t in elapsed]
    np.testing.assert_array_equal(medians.samples(elapsed, totals), expected)


@EACH_CASE
def test_the_likelihood_matches_numpy(model, values):
    table = design(model).assign(participant=1)
    rng = np.random.default_rng(1)
    if model == "prior-integration":
        table = noisecog.simulate(model, 1, design=table, **values)
    elif model == "everyday-prediction":
        table["response"] = table["elapsed"] * rng.uniform(1, 2, len(table))
    else:
        table["response"] = rng.beta(0.3, 0.3, len(table)).round(2)
        table["choice"] = 1 * (table["response"] > 0.5)
    expected = kernels.oracle(model, table, **values)
    tolerance = 0.1 if "mixture_weights" in values else 1e-4 * abs(expected)
    assert kernels.terms(model, table, **values).sum() == pytest.approx(expected, abs=tolerance)


@pytest.mark.slow
@EACH_CASE
def test_the_likelihood_matches_the_simulators_frequencies(model, values):
    few = design(model, 4).assign(participant=1)
    name = "choice" if model == "weighted-choice" else "response"
    values = values | ({"prior_sd": 0.4} if model == "prior-integration" else {})
    made = noisecog.simulate_arrays(model, 20_000, design=few, **values)[name].reshape(-1, 4)
    if name == "choice":
        chances = np.exp(kernels.terms(model, few.assign(choice=[0, 1, 0, 1]), **values))
        np.testing.assert_allclose((made == [0, 1, 0, 1]).mean(0), chances, atol=0.015)
        return
    ends = np.quantile(made, [0.02, 0.98], axis=0)
    grid = np.linspace(*(ends.clip(0.01, 0.99) if model == "weighted-updating" else ends), 400)
    table = pd.concat([few] * len(grid)).assign(response=grid.ravel())
    density = np.exp(kernels.terms(model, table, **values)).reshape(grid.shape)
    expected = integrate.cumulative_trapezoid(density, grid, axis=0, initial=0)
    below = (made <= grid[:, None]).mean(1)
    np.testing.assert_allclose(below - below[0], expected, atol=0.015)


def test_percentages_change_only_the_densitys_unit():
    table = updating()
    percent = table.assign(prior=100 * table["prior"], response=100 * table["response"])
    plain, scaled = (
        kernels.terms("weighted-updating", x, extremes="clipped", **WEIGHTS)
        for x in (table, percent)
    )
    np.testing.assert_allclose(scaled, plain - math.log(100), atol=1e-3)


def _timing(**changes):
    stimulus = np.linspace(0.6, 1.0, 60)
    table = pd.DataFrame({"participant": 1, "stimulus": stimulus, "elapsed": stimulus})
    return table.assign(response=0.3 + 0.6 * stimulus + 0.02 * np.cos(range(60))).assign(**changes)


@pytest.mark.parametrize(
    ("model", "table", "values", "message"),
    [
        ("weighted-updating", updating(prior=0.5), {}, "prior_weight=1"),
        ("weighted-updating", updating(llr=2.0), {}, "evidence_weight=1"),
        ("weighted-updating", updating(prior=[1.0, 0.3] * 30), {}, "no log odds"),
        ("weighted-updating", updating(prior=[2.0, 7.0] * 30), {}, "prior_scale"),
        ("everyday-prediction", _timing(response=0.1), {}, "not what remains"),
        ("everyday-prediction", _timing(elapsed=0), {}, "above 0"),
        ("everyday-prediction", _timing(response=2), {"totals": [0.5, 0.9]}, "None of the totals"),
        ("everyday-prediction", _timing(response=2), {"family": "samples"}, "needs totals"),
        ("prior-integration", _timing(response=lambda x: 1000 * x["response"]), {}, "same units"),
        ("prior-integration", _timing(response=lambda x: x["response"] / 1000), {}, "same units"),
        ("prior-integration", _timing(response=lambda x: -x["response"]), {}, "and sign"),
        ("prior-integration", _timing(stimulus=1), {}, "never varies"),
        ("prior-integration", _timing(reliability=range(60)), {}, "as blur"),
        ("prior-integration", _timing(), {"mixture_weights": [1, 1]}, "needs prior_sd"),
    ],
)
def test_data_that_would_mislead_are_refused(model, table, values, message):
    with pytest.raises(InputError, match=message):
        noisecog.fit(model, table, **values)


@pytest.mark.slow
def test_the_preset_is_least_squares_on_clipped_reports():
    table = noisecog.simulate("weighted-updating", 1, **WEIGHTS).round({"response": 2})
    found = noisecog.fit("weighted-updating", table, preset="least-squares").participants.iloc[0]
    terms = np.c_[np.ones(len(table)), special.logit(table["prior"]), table["llr"]]
    expected = np.linalg.lstsq(terms, special.logit(table["response"].clip(0.01, 0.99)))[0]
    np.testing.assert_allclose(found[list(WEIGHTS)[:3]].astype(float), expected, atol=5e-3)
    assert found["n_clipped"] == table["response"].isin([0, 1]).sum() > 0


@pytest.mark.slow
def test_clipping_does_not_make_a_bayesian_look_conservative():
    bayesian = {"bias": 0, "prior_weight": 1, "evidence_weight": 1, "noise_sd": 0.5}
    table = noisecog.simulate("weighted-updating", 16, chip_share=0.9, **bayesian)
    found = noisecog.fit("weighted-updating", table).participants
    assert found["n_clipped"].min() > 20
    assert found["evidence_weight"].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["censored", "choice", "power-law", "normal"])
def test_exact_random_and_constant_responders_are_fitted(case):
    model, values = CASES[case]
    exact = {
        name: 0 if name in ("noise_sd", "motor_sd", "sensory_sd") else x
        for name, x in values.items()
    }
    table = noisecog.simulate(model, 8, design=design(model), **exact)
    name, who = "choice" if case == "choice" else "response", table["participant"]
    if case == "choice":
        table.loc[who == 1, name] = 1 * (table["llr"] > 0)
    table.loc[who == 2, name] = np.random.default_rng(0).permutation(table.loc[who == 2, name])
    table.loc[who == 3, name] = table[name].iloc[0]
    table.loc[(who == 4) & (table["trial"] % 3 == 0), name] = np.nan
    found = noisecog.fit(model, table).participants
    assert found["status"].tolist() == ["ok"] * 8
    assert found["n_trials"][3] == 40


@pytest.mark.slow
@pytest.mark.parametrize("case", ["erlang", "gaussian", "normal", "mixture"])
def test_parameters_are_recovered_in_any_unit(case):
    model, values = CASES[case]
    table = noisecog.simulate(model, 2, design=design(model, 150), **values)
    lengths = {"elapsed", "stimulus", "response"} & {*table}
    settings = {name: x for name, x in values.items() if name in ("family", *MIXTURE)}
    if case == "gaussian":
        del settings["prior_sd"]
    if case == "mixture":
        settings["prior_sd"] *= 1000
    scaled = table.assign(**{name: 1000 * table[name] for name in lengths})
    found = noisecog.fit(model, scaled, **settings).participants
    assert (found["status"] == "ok").all()
    for name in (x for x in table if f"{x}_low" in found):
        truth = table[name].iloc[0] * (1 if name == "noise_sd" else 1000)
        error = (found[f"{name}_high"] - found[f"{name}_low"]) / (2 * stats.norm.ppf(0.95))
        assert (abs(found[name] - truth) < 4 * error).all(), name


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_the_study_holds(shared, seed):
    findings = noisecog.reproduce("bayesian-judgment", data=shared / "data", seed=seed).findings
    assert findings.query("not holds")["finding"].tolist() == []
    assert findings["finding"].str.contains("interval").any()
