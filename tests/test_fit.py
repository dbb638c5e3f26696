"""Fitting the CBF, on simulated agents."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import noisecog
from noisecog import InputError
from noisecog.inference import bank
from noisecog.inference.target import make_target
from noisecog.workflows import by_likelihood
from noisecog.workflows.choices import choose
from tests import oracles
from tests.oracles import CBF_PARAMETERS

PRESET = "chen-piray-2026"


def params_at(point):
    return dict(zip(CBF_PARAMETERS, special.expit(point[:4]) * [1, 1, 0.5, 0.5], strict=True))


def test_the_tables_have_their_columns(fitted, cohort):
    found = fitted.participants
    for name in [*CBF_PARAMETERS, "noise_sd", "noise_autocorrelation"]:
        assert found[name].between(found[f"{name}_low"], found[f"{name}_high"]).all()
        assert found[f"{name}_mode"].notna().all()
    assert (found["n_trials"] == 200).all()
    assert (found["status"] == "ok").all()
    kept = fitted.trials.drop(columns=oracles.SIGNALS).rename(
        columns=lambda x: x.removeprefix("input_")
    )
    pd.testing.assert_frame_equal(kept, cohort, check_dtype=False)


def test_defaults_follow_the_data(fitted, cohort):
    change = (cohort.groupby(["participant", "block"])["outcome"].diff() ** 2).mean()
    assert fitted.settings["mean_square_change"] == pytest.approx(change)
    assert fitted.settings["variance_max"] == pytest.approx(0.7 * change)
    assert fitted.settings["initial_mean"] == cohort.query("trial == 1")["response"].median()


def test_signals_and_likelihood_are_those_of_the_estimate(fitted):
    row, trials = fitted.participants.iloc[4], fitted.trials.query("participant == 5")
    blocks = [oracles.cbf(row, x, fitted.settings) for x in oracles.blocks_of(trials, "outcome")]
    for name in oracles.SIGNALS:
        np.testing.assert_allclose(trials[name], np.ravel([b[name] for b in blocks]), rtol=2e-3)
    residuals = oracles.residual_blocks(row, trials, fitted.settings)
    noise = row["noise_sd"], row["noise_autocorrelation"]
    expected = sum(oracles.noise_log_likelihood(block, *noise) for block in residuals)
    assert row["log_likelihood"] == pytest.approx(expected, abs=0.01)
    assert row["squared_error"] == pytest.approx(np.sum(np.square(residuals)), rel=1e-4)


def test_the_mode_is_a_peak_of_the_posterior_on_the_unconstrained_scale(fitted):
    row, trials = fitted.participants.iloc[0], fitted.trials.query("participant == 1")
    variance_prior = stats.invgamma(1, scale=0.1 * fitted.settings["mean_square_change"])

    def log_posterior(point):
        sd, place = np.exp(point[4]), special.expit(point[5])
        phi = -0.5 + 1.45 * place
        blocks = oracles.residual_blocks(params_at(point), trials, fitted.settings)
        total = sum(oracles.noise_log_likelihood(block, sd, phi) for block in blocks)
        total += variance_prior.logpdf(sd**2) + np.log(2 * sd**2)
        total += oracles.phi_prior_log_density(phi) + np.log(1.45 * place * (1 - place))
        return total + stats.norm(0, 2.5).logpdf(point[:4]).sum()

    mode = row.filter(like="_mode").rename(lambda name: name.removesuffix("_mode"))
    noise = np.log(mode["noise_sd"]), special.logit((mode["noise_autocorrelation"] + 0.5) / 1.45)
    point = np.append(oracles.unconstrained(mode), noise)
    assert row["log_posterior"] == pytest.approx(log_posterior(point), abs=0.01)
    assert -optimize.minimize(lambda x: -log_posterior(x), point).fun < log_posterior(point) + 0.01


@pytest.mark.parametrize("agents", [16, 2], ids=["bank", "alone"])
@pytest.mark.slow
def test_the_preset_is_as_good_as_scipy_from_the_truth(agents):
    table = noisecog.simulate("cbf", agents, preset=PRESET, noise_sd=3)
    result = noisecog.fit("cbf", table, preset=PRESET)
    assert not {"volatility_mean_low", "log_evidence"} & set(result.participants)
    for name in (1, 2):
        row, trials = result.participants.iloc[name - 1], table.query("participant == @name")
        best = optimize.minimize(
            lambda x, trials=trials: oracles.published_objective(
                params_at(x), trials, result.settings
            ),
            oracles.unconstrained(trials.iloc[0]),
        )
        assert oracles.published_objective(row, trials, result.settings) < best.fun + 0.01
        assert row["volatility_mean"] == row["volatility_mean_mode"]


@pytest.mark.parametrize(("shift", "scale"), [(-50, 0.01), (1e7, 3), (0, 1e-12), (1e20, 1e18)])
def test_units_do_not_matter(cohort, fitted, shift, scale):
    moved = cohort.assign(
        **{name: shift + scale * cohort[name] for name in ("outcome", "response")}
    )
    result, before = noisecog.fit("cbf", moved), fitted.participants
    after = result.participants
    np.testing.assert_allclose(after[CBF_PARAMETERS], before[CBF_PARAMETERS], atol=1e-4)
    np.testing.assert_allclose(after["noise_sd"] / scale, before["noise_sd"], rtol=1e-4)
    np.testing.assert_allclose(
        after["log_evidence"] + 200 * np.log(scale), before["log_evidence"], atol=1e-2
    )
    np.testing.assert_allclose(
        (result.trials["prediction"] - shift) / scale, fitted.trials["prediction"], atol=1e-2
    )


@pytest.mark.slow
def test_the_seed_decides_the_result_and_row_order_and_pieces_do_not(cohort, fitted, monkeypatch):
    monkeypatch.setattr(by_likelihood, "piece_size", lambda *_: 5)
    again = noisecog.fit("cbf", cohort.sample(frac=1, random_state=0)).participants
    pd.testing.assert_frame_equal(again, fitted.participants, check_exact=True)
    other = noisecog.fit("cbf", cohort, seed=1).participants
    assert 0 < (other[CBF_PARAMETERS] - again[CBF_PARAMETERS]).abs().max().max() < 0.06


def test_one_participants_trouble_never_ends_the_batch(cohort, tmp_path):
    table, person = cohort.copy(), cohort["participant"]
    table.loc[person == 1, "response"] = np.nan
    table.loc[person == 2, "outcome"] = np.nan
    table.loc[(person == 3) & (table["trial"] * table["block"] == 49), "response"] = 1e300
    table.loc[person == 4, "response"] = 50.0
    table.loc[(person == 5) & (table["trial"] % 7 == 0), ["outcome", "response"]] = np.nan
    table = table[(person != 6) | (table["trial"] * table["block"] <= 1)]
    table = table.query("participant != 7 or (trial <= 30 and block <= 3)")
    result = noisecog.fit("cbf", table, out=tmp_path)
    found = result.participants
    troubles = [
        "no usable responses",
        "no usable outcomes",
        "no parameters give these responses a likelihood",
    ]
    assert found["status"].tolist() == troubles + ["ok"] * 13
    assert found["n_trials"][:7].tolist() == [0, 200, 200, 200, 172, 1, 90]
    assert found["volatility_mean"].isna().tolist() == [True] * 3 + [False] * 13
    assert result.trials["prediction"].isna().equals(result.trials["participant"] <= 3)
    # One response says next to nothing, so the interval is the prior's.
    assert found["volatility_mean_high"][5] == pytest.approx(special.expit(1.645 * 2.5), abs=0.01)


def test_those_who_stopped_early_share_a_bank_and_those_with_other_outcomes_do_not():
    outcome = np.tile(np.arange(20, dtype="float32").reshape(2, 10), (15, 1, 1))
    present = np.ones(outcome.shape, bool)
    outcome[1, 1, 4:], present[1, 1, 4:] = np.nan, False
    outcome[2, 0, 3], outcome[3, 0, 3] = np.nan, 99
    rows = {"outcome": np.arange(9.0), "block_start": np.arange(9) == 0}
    target = make_target(choose(noisecog.get_model("cbf"), {}).resolve(rows).problem)
    trials = {"outcome": outcome, "response": outcome, "present": present}
    together, apart = bank.groups(target, trials)
    assert (list(together.members), together.alike) == ([0, 1, *range(4, 15)], False)
    np.testing.assert_array_equal(together.shared["outcome"], outcome[0])
    assert (list(apart.members), apart.shared) == ([2, 3], None)


@pytest.mark.slow
def test_on_a_circle_turning_the_data_changes_nothing():
    table = noisecog.simulate("cbf", 3, period=360, noise_sd=3)
    turned = table.assign(**{name: (table[name] - 50) % 360 for name in ("outcome", "response")})
    plain, across = (noisecog.fit("cbf", x, period=360) for x in (table, turned))
    np.testing.assert_allclose(
        across.participants[CBF_PARAMETERS], plain.participants[CBF_PARAMETERS], atol=0.04
    )
    np.testing.assert_allclose(across.participants["noise_sd"], 3, atol=0.5)
    assert (across.participants["n_trials"] == 196).all()
    assert across.trials["prediction"].between(0, 360).all()


@pytest.mark.parametrize(
    "noise",
    [{}, {"noise_sd": 4.0, "noise_autocorrelation": 0.25}],
    ids=["noise free", "nothing free"],
)
@pytest.mark.slow
def test_with_the_rule_fixed_the_evidence_is_exact(cohort, noise, tmp_path):
    params, trials = params_at(np.array([0.3, -1, 0, 1])), cohort.query("participant == 2")
    result = noisecog.fit("cbf", trials, **params, **noise, out=tmp_path)
    row, residuals = (
        result.participants.iloc[0],
        oracles.residual_blocks(params, trials, result.settings),
    )
    if noise:
        expected = sum(oracles.noise_log_likelihood(block, 4.0, 0.25) for block in residuals)
    else:
        expected = oracles.integrate_noise(
            np.array([residuals]), result.settings["mean_square_change"]
        )[0][0]
    assert row["status"] == "ok"
    assert row["log_evidence"] == pytest.approx(expected, abs=0.05)
    assert row["volatility_mean"] == row["volatility_mean_low"] == params["volatility_mean"]


def test_what_cannot_be_fitted_is_refused(cohort):
    for model, table, values, message in [
        ("cbf", cohort, {"noise_sd": 0}, "must be above 0"),
        ("cbf", cohort, {"noise_sd": [1, 2]}, "one value for everyone"),
        ("cbf", cohort.assign(outcome=1.0), {}, "outcome never changes"),
        ("cfb", cohort, {}, "Did you mean 'cbf'"),
    ]:
        with pytest.raises(InputError, match=message):
            noisecog.fit(model, table, **values)


@pytest.mark.slow
@pytest.mark.parametrize(("outcomes", "missing"), [("shared", 0.0), ("shared", 0.1), ("own", 0.1)])
def test_intervals_hold_the_truth_nine_times_in_ten(outcomes, missing):
    table = noisecog.simulate("cbf", 1500, outcomes=outcomes, seed=5)
    table.loc[np.random.default_rng(0).random(len(table)) < missing, "response"] = np.nan
    found = noisecog.fit("cbf", table).participants.set_index("participant")
    truth = table.groupby("participant").first()
    assert (found["status"] == "ok").mean() > 0.99
    for name in [*CBF_PARAMETERS, "noise_sd", "noise_autocorrelation"]:
        coverage = truth[name].between(found[f"{name}_low"], found[f"{name}_high"]).mean()
        print(outcomes, missing, name, coverage)
        assert 0.87 <= coverage <= 0.93
