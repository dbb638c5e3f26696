"""`fit --group`: against full NUTS, on cohorts with known effects, and with bad covariates."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import special, stats

import noisecog
from benchmarks import full_nuts
from noisecog import InputError
from noisecog.data.reading import Reading
from noisecog.inference import hierarchy, pooling
from noisecog.inference.target import Normal
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose
from noisecog.workflows.phenotyping import covariates
from tests.toy_models import REGRESSION

KNOWN = {"noise_sd": 10, "noise_autocorrelation": 0, "initial_mean": 50}
# The logistic distribution's 97.7th percentile is two of the prior's scales.
CENTRE, SCALE = np.zeros(1), special.logit([0.97725]) / 2


def learners(logits, seed=0, **covariates):
    """Few and noisy trials, so that one person's estimate says little."""
    values = KNOWN | {"blocks": 1, "trials": 40, "task_volatility": 49}
    table = noisecog.simulate(
        "delta-rule", len(logits), seed=seed, learning_rate=special.expit(logits), **values
    )
    return table.assign(**{name: np.repeat(x, 40) for name, x in covariates.items()})


def plain_log_likelihood(table):
    outcomes, responses = (
        table["outcome"].to_numpy()[:40],
        table["response"].to_numpy().reshape(-1, 40),
    )

    def total(points):
        def step(mean, outcome):
            return mean + jax.nn.sigmoid(points[:, 0]) * (outcome - mean), mean

        predictions = jax.lax.scan(step, jnp.full(len(points), 50.0), outcomes)[1]
        return -((responses - predictions.T) ** 2).sum() / 200

    return total


def assert_agrees(rows, draws):
    found = rows[["estimate", "low", "high"]].to_numpy().T
    expected = np.array([draws.mean(0), *np.quantile(draws, (0.05, 0.95), 0)])
    gaps = np.abs(found - expected) / draws.std(0)
    assert (gaps < [[0.15], [0.3], [0.3]]).all(), gaps


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    is_patient, anxiety = np.arange(24) % 2, rng.normal(40, 10, 24)
    logits = -1 + is_patient + rng.normal(0, 0.7, 24)
    return learners(logits, diagnosis=np.array(["control", "patient"])[is_patient], anxiety=anxiety)


@pytest.fixture(scope="module")
def pooled(cohort, tmp_path_factory):
    out = tmp_path_factory.mktemp("group")
    return noisecog.fit("delta-rule", cohort, group="~ diagnosis + anxiety", out=out, **KNOWN)


@pytest.mark.slow
def test_the_group_and_its_individuals_agree_with_full_nuts(cohort, pooled):
    people = cohort.groupby("participant").first()
    design = np.stack([np.ones(24), people["diagnosis"] == "patient", people["anxiety"]], axis=1)
    mcmc = full_nuts.sampler(plain_log_likelihood(cohort), design, CENTRE, SCALE, 0, 500, 6000)
    draws = full_nuts.run(mcmc)
    assert pooled.group["term"].tolist() == ["Intercept", "diagnosis[T.patient]", "anxiety"]
    assert_agrees(pooled.group, draws["effects"][..., 0])
    assert_agrees(pooled.spread, draws["sd"])
    own = pooled.participants[["learning_rate", "learning_rate_low", "learning_rate_high"]]
    assert_agrees(
        own.set_axis(["estimate", "low", "high"], axis=1), special.expit(draws["points"][..., 0])
    )
    assert {*pooled.group["status"], *pooled.participants["status"]} == {"ok"}


@pytest.mark.slow
def test_draws_are_saved_in_arviz_s_layout_and_everything_reloads(pooled):
    tree = xarray.load_datatree(pooled.folder / "draws.nc")
    assert tree["posterior"]["effect"].dims == ("chain", "draw", "parameter", "term")
    np.testing.assert_allclose(
        tree["posterior"]["effect"].mean(["chain", "draw"])[0], pooled.group["estimate"]
    )
    loaded = noisecog.load(pooled.folder)
    assert loaded.inference_data().equals(tree)
    for name, table in pooled.tables().items():
        pd.testing.assert_frame_equal(getattr(loaded, name), table)
    assert "goes with a higher" in (pooled.folder / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_arviz_opens_the_draws(pooled):
    arviz = pytest.importorskip("arviz")
    summary = arviz.summary(arviz.from_netcdf(pooled.folder / "draws.nc"), round_to="none")
    np.testing.assert_allclose(summary["mean"][:3].astype(float), pooled.group["estimate"])


@pytest.mark.slow
def test_a_table_of_participants_gives_the_same_and_a_gap_costs_only_its_owner(
    cohort, pooled, tmp_path
):
    people = cohort.groupby("participant")[["diagnosis", "anxiety"]].first().reset_index()
    extra = cohort.query("participant == 1").assign(participant=25)
    people.loc[24], people.loc[25] = (25, "control", np.nan), (26, "control", 1.0)
    people[::-1].to_csv(tmp_path / "people.csv", index=False, sep=";", decimal=",")
    trials = pd.concat([cohort, extra]).drop(columns=["diagnosis", "anxiety"])
    found = noisecog.fit(
        "delta-rule",
        trials,
        group="diagnosis + anxiety",
        participants=tmp_path / "people.csv",
        **KNOWN,
    )
    np.testing.assert_allclose(found.group["estimate"], pooled.group["estimate"], atol=0.05)
    assert found.participants["status"].tolist() == ["ok"] * 24 + [
        "left out of the group: anxiety is missing"
    ]
    assert "1 participant (26) with no trials" in found.run["notes"][-1]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ outcome", "row 1: outcome varies within participant 1.*--by outcome"),
        ("~ anxeity", "Did you mean 'anxiety'"),
        (
            "~ anxiety + I(2 * anxiety + 1)",
            r"collinear: I\(2 \* anxiety \+ 1\) follows from Intercept, anxiety",
        ),
        ("~ diagnosis + copy", r"collinear: copy\[T.PATIENT\] follows from diagnosis"),
        ("~ block", "block is 1 for everyone"),
        ("~ C(participant)", "24 terms for 24 participants"),
        ("~ typo", "row 40: typo '4o' is not a number"),
        ("~ case", "'Control' is spelt in two ways"),
        ("~ np.log(anxiety - 40)", "null values|not a finite"),
        ("rate ~ anxiety", "only a right-hand side"),
        ("~ anxiety + (1 | participant)", "random effects"),
        ("~ anxiety +", "--group"),
    ],
)
def test_a_formula_that_cannot_work_is_refused_before_any_fitting(cohort, formula, message):
    table = cohort.assign(
        copy=cohort["diagnosis"].str.upper(),
        typo=cohort["participant"].astype("str").replace("2", "4o"),
        case=cohort["diagnosis"].mask(cohort["participant"] == 3, "Control"),
    )
    with pytest.raises(InputError, match=message):
        noisecog.fit("cbf", table, group=formula)


@pytest.mark.parametrize(
    "formula", ["~ scale(anxiety) * diagnosis", "~ stai.t", "~ C(grade)", "~ `a b`"]
)
def test_transforms_and_awkward_names_find_their_columns(cohort, formula):
    grade = (cohort["participant"] % 4).astype("str").replace("3", "3+")
    table = cohort.assign(**{"stai.t": cohort["anxiety"], "a b": cohort["anxiety"], "grade": grade})
    found = dataset.read([choose(noisecog.get_model("cbf"), {})], table, Reading())
    design = covariates.gather(formula, found.table, found.layout, None, Reading()).design(
        np.arange(24)
    )
    assert design.shape == (24, 2 if formula in ("~ stai.t", "~ `a b`") else 4)


def test_ids_that_do_not_match_or_repeat_are_named(cohort):
    people = pd.DataFrame({"participant": ["001", *map(str, range(2, 25))], "age": range(24)})
    with pytest.raises(
        InputError, match=r"no row for 1 participant \(1\).*It has 1 participant \(001\)"
    ):
        noisecog.fit("cbf", cohort, group="~ age", participants=people)
    with pytest.raises(InputError, match="participant 2 comes twice"):
        noisecog.fit("cbf", cohort, group="~ age", participants=people.replace("001", "2"))
    with pytest.raises(InputError, match="needs posteriors"):
        noisecog.fit("cbf", cohort, group="~ 1", preset="chen-piray-2026")


def test_the_hand_made_slope_is_autodiffs():
    rng = np.random.default_rng(0)
    draws = hierarchy.Draws(rng.normal(3, 1, (5, 2, 64)), rng.normal(size=(5, 64)))
    group, powers = (
        Normal(rng.normal(3, 1, (5, 2)), np.array([0.5, 2.0])),
        hierarchy.Powers.of(draws),
    )

    def plain(group):
        densities = jax.scipy.stats.norm.logpdf(
            draws.points, group.mean[..., None], group.sd[:, None]
        )
        return jax.nn.logsumexp(draws.log_weights + densities.sum(1), axis=1).sum()

    found = jax.grad(hierarchy.log_likelihood, 1)(powers, group)
    for ours, expected in zip(found, jax.grad(plain)(group), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


def test_each_convergence_check_sets_the_status():
    values = np.random.default_rng(0).normal(size=(4, 400, 4))
    values[0, :, 1] += 1
    values[..., 2] = np.repeat(values[:, :50, 2], 8, axis=1)
    checks = pooling.check(values, half_gap=values[..., 3])
    assert [x.split()[-1] for x in pooling.status(checks, np.zeros(9))] == [
        "ok",
        "disagree",
        "group",
        "disagree",
    ]
    assert "halves" in pooling.status(checks, np.zeros(9))[3]
    assert pooling.status(checks, np.ones(9))[0] == "the chains diverged"


@pytest.mark.slow
def test_over_200_cohorts_false_alarms_are_nominal_and_an_effect_is_not_shrunk():
    rng, rows, naive = np.random.default_rng(0), [], []
    for seed in range(200):
        real, null = rng.normal(size=(2, 32))
        table = learners(-0.5 + 0.5 * real + rng.normal(0, 0.6, 32), seed, real=real, null=null)
        found = noisecog.fit("delta-rule", table, group="~ real + null", seed=seed, **KNOWN)
        rows.append(found.group)
        naive.append(
            np.polyfit(real, found.participants["learning_rate_alone"].map(special.logit), 1)[0]
        )
    _, real, null = (pd.concat(rows).loc[term] for term in range(3))
    alarms, held = (
        ((null["low"] > 0) | (null["high"] < 0)),
        (real["low"] < 0.5) & (real["high"] > 0.5),
    )
    print(
        f"alarms {alarms.mean()}, coverage {held.mean()}, effect ",
        real["estimate"].mean(),
        np.mean(naive),
    )
    assert stats.binomtest(alarms.sum(), 200, 0.1).pvalue > 0.01
    assert stats.binomtest(held.sum(), 200, 0.9).pvalue > 0.01
    assert real["estimate"].mean() == pytest.approx(0.5, abs=0.05)
    assert np.mean(naive) < real["estimate"].mean() - 0.02
    assert (pd.concat(rows)["status"] == "ok").mean() > 0.98


@pytest.mark.slow
def test_with_sessions_it_agrees_with_full_nuts_on_a_random_intercept():
    rng, session = np.random.default_rng(1), np.arange(40) % 2
    table = learners(
        np.repeat(rng.normal(-1, 1, 20), 2) + 0.5 * session + rng.normal(0, 0.4, 40),
        session=session,
    )
    table["participant"] = (table["participant"] + 1) // 2
    found = noisecog.fit("delta-rule", table, by="session", group="~ session", **KNOWN)
    design = np.stack([np.ones(40), session], axis=1)
    ends = noisecog.fit("delta-rule", table, by="session", **KNOWN).participants.filter(
        regex="rate_(low|high)"
    )
    doubt = np.median(np.diff(special.logit(ends))) / 3.29
    mcmc = full_nuts.sampler(
        plain_log_likelihood(table),
        design,
        CENTRE,
        SCALE,
        0,
        500,
        6000,
        np.arange(40) // 2,
        lambda sd: sd**2 / (sd**2 + doubt**2 / 4),
    )
    draws = full_nuts.run(mcmc)
    assert_agrees(found.group, draws["effects"][..., 0])
    assert_agrees(found.spread, np.hstack([draws["sd"], draws["share"]]))


@pytest.mark.slow
def test_people_who_keep_their_rate_exactly_give_a_high_reliability_and_a_sharp_effect():
    session, known = np.arange(32) % 2, KNOWN | {"noise_sd": 2}
    logits = np.repeat(np.random.default_rng(0).normal(-0.5, 1, 16), 2) + 0.15 * session
    table = noisecog.simulate("delta-rule", 32, learning_rate=special.expit(logits), **known)
    table = table.assign(
        session=np.repeat(session, 200), participant=(table["participant"] + 1) // 2
    )
    found = noisecog.fit("delta-rule", table, by="session", group="~ session", **known)
    print(found.group.to_string(), found.spread.to_string())
    assert 0.08 < found.group["low"][1] < 0.15 < found.group["high"][1] < 0.22
    assert found.spread["estimate"][1] > 0.97
    assert set(found.group["status"]) == {"ok"}


@pytest.mark.slow
def test_draws_are_renewed_for_groups_far_narrower_than_the_prior():
    values = {"volatility_mean": 0.3, "stochasticity_mean": 0.3, "volatility_dispersion": 0.2}
    table = noisecog.simulate("cbf", 60, noise_sd=3, stochasticity_dispersion=0.2, **values)
    table[["outcome", "response"]] *= 10
    found = noisecog.fit("cbf", table, group="~ 1", initial_mean=10 * table["prediction"][0])
    print(found.group.to_string(), found.spread.to_string())
    effects = found.group.set_index("parameter")
    assert {*effects["status"], *found.participants["status"]} == {"ok"}
    assert effects["estimate"]["volatility_mean"] == pytest.approx(special.logit(0.3), abs=0.3)
    assert effects["estimate"]["noise_sd"] == pytest.approx(np.log(30), abs=0.04)
    errors = [
        (found.participants[x] - 0.2).abs().mean()
        for x in ("volatility_dispersion", "volatility_dispersion_alone")
    ]
    assert errors[0] < errors[1] / 2


@pytest.mark.slow
def test_a_model_that_is_no_learner_and_has_an_array_parameter_needs_no_code_of_its_own():
    trait = np.linspace(-1, 1, 20)
    weights = np.stack([3 + 2 * trait, -trait], axis=1) + np.random.default_rng(0).normal(
        0, 0.2, (20, 2)
    )
    table = noisecog.simulate(REGRESSION, 20, weight=weights).assign(trait=np.repeat(trait, 30))
    found = noisecog.fit(REGRESSION, table, group="~ trait").group
    assert found["parameter"].tolist() == ["weight_1", "weight_1", "weight_2", "weight_2"]
    np.testing.assert_allclose(found["estimate"], [3, 2, 0, -1], atol=0.3)
