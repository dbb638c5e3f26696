"""Recency, inconsistency and EZ-diffusion, against loops and the published formulas."""

import itertools
from collections import Counter
from decimal import Decimal, localcontext

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisecog import InputError
from noisecog.api.measures import ez_diffusion, inconsistency, recency
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.statistics import ez_diffusion as ez
from noisecog.statistics import inconsistency as neighbours
from noisecog.statistics import recency as scores
from noisecog.studies.giguere_love_2013 import measures

SPAN = (15, 46)
ESTIMATES = ["drift", "boundary", "non_decision_time"]


def trials(people=3, count=400, pull=0.3, seed=0):
    """People who, on a share `pull` of trials, repeat the last feedback."""
    rng, shape = np.random.default_rng(seed), (people, count)
    feedback = rng.integers(0, 2, shape)
    stimulus = rng.normal(26.5 + 8 * feedback, 9.9).round().clip(1, 60)
    seen = stimulus + rng.normal(0, 4, shape) > 30.5
    response = np.where(rng.random(shape) < pull, np.roll(feedback, 1, 1), seen)
    person, trial = np.indices(shape) + 1
    columns = {"participant": person, "trial": trial, "stimulus": stimulus, "feedback": feedback}
    columns |= {"response": response, "rt": 0.35 + rng.gamma(4, 0.08, shape)}
    return pd.DataFrame({name: x.ravel() for name, x in columns.items()})


TRIALS = trials()
CORRECT = TRIALS["response"] == TRIALS["feedback"]


def recency_by_loop(person, distance=None):
    counts, total, weights = Counter(), 0, 0
    for last, this in itertools.pairwise(person.sort_values("trial").itertuples()):
        if this.trial == last.trial + 1:
            regions = (this.stimulus - 15) // 4, (last.stimulus - 15) // 4
            counts[*regions, last.feedback, this.response] += 1
    for cell in itertools.product(range(8), repeat=2):
        c1, c2, c3, c4 = (counts[*cell, x, y] for x in (0, 1) for y in (0, 1))
        if c1 + c2 and c3 + c4 and distance in (None, abs(cell[0] - cell[1])):
            weight = (c1 + c2) * (c3 + c4) / (c1 + c2 + c3 + c4)
            total, weights = total + weight * (c1 / (c1 + c2) - c3 / (c3 + c4)), weights + weight
    return total / weights


def test_recency_matches_a_loop_with_shuffled_rows_and_absent_trials():
    table = TRIALS.sample(frac=0.8, random_state=0)
    found = recency(table, span=SPAN)
    for name, distance in {"recency": None, "distance_0": 0, "distance_3": 3}.items():
        expected = [recency_by_loop(x, distance) for _, x in table.groupby("participant")]
        np.testing.assert_allclose(found[name], expected, atol=1e-12)


def test_recency_of_arrays_under_jit_matches_the_table():
    table = TRIALS.assign(response=TRIALS["response"].mask(TRIALS["trial"] % 7 == 0))
    arrays = (table[x].to_numpy(float).reshape(3, -1) for x in ("stimulus", "feedback", "response"))
    found = jax.jit(lambda *x: scores.recency(*x, SPAN))(*arrays)
    expected = recency(table, span=SPAN)
    np.testing.assert_allclose(found.score, expected["recency"], atol=1e-6)
    np.testing.assert_allclose(found.curve, expected.filter(like="distance"), atol=1e-6)


def test_recency_at_its_extremes_and_without_memory():
    copier = trials(1, pull=1)
    assert recency(copier)["recency"].item() == 1
    assert recency(copier.drop(columns="stimulus"), regions=1)["recency"].item() == 1
    none = recency(trials(500, pull=0))
    assert abs(none["recency"].mean()) < 3 * none["recency"].sem()
    assert none["recency_se"].mean() == pytest.approx(none["recency"].std(), rel=0.1)


def test_one_persons_trouble_leaves_the_others():
    table = TRIALS.query("participant != 2 or trial % 2 == 0").copy()
    table.loc[table["participant"] == 3, "feedback"] = 1 * (table["stimulus"] > 30.5)
    found = recency(table, span=SPAN)
    assert found["status"].str[:14].tolist() == ["ok", "no consecutive", "no pair of reg"]
    assert found["recency"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize("name", ["block", "session", "phase"])
def test_no_pair_spans_blocks_sessions_or_conditions_that_start_afresh(name):
    joined = TRIALS.assign(**{name: TRIALS["participant"]}, participant="p")
    found = recency(joined, regions=1, by=[name] * (name == "phase"))
    assert found["n_pairs"].sum() == 3 * 399


def test_trial_numbers_are_checked():
    with pytest.raises(InputError, match="duplicate trial"):
        recency(TRIALS.assign(participant=1))
    spaced = TRIALS.assign(trial=3 * TRIALS["trial"])
    with pytest.raises(InputError, match="steps of 3"):
        recency(spaced)
    pd.testing.assert_frame_equal(recency(spaced, trial_step=3), recency(TRIALS))


@pytest.mark.parametrize("measure", [recency, inconsistency, ez_diffusion])
@pytest.mark.parametrize("codes", [(2, 1), (-1, 1), ("left", "right"), ("f", "j")])
def test_codings_and_files_change_nothing(measure, codes, tmp_path):
    coded = TRIALS.assign(**{x: np.take(codes, TRIALS[x]) for x in ("response", "feedback")})
    coded.to_csv(path := tmp_path / "trials.csv", index=False)
    columns = {"response": "response:f,j"} if "f" in codes else None
    pd.testing.assert_frame_equal(measure(path, columns=columns), measure(TRIALS))


@pytest.mark.parametrize("measure", [recency, ez_diffusion])
def test_right_and_wrong_serve_for_the_category(measure):
    expected, verdicts = measure(TRIALS), np.where(CORRECT, "Correct", "Error")
    pd.testing.assert_frame_equal(measure(TRIALS.assign(feedback=verdicts)), expected)
    bare = TRIALS.drop(columns="feedback")
    pd.testing.assert_frame_equal(measure(bare.assign(correct=CORRECT)), expected)
    with pytest.raises(InputError, match="needs a column"):
        measure(bare)
    with pytest.raises(InputError, match="which of 1 and 2 is correct"):
        measure(bare.assign(correct=2 - CORRECT))
    stated = measure(bare.assign(correct=2 - CORRECT), columns={"correct": "correct:2,1"})
    pd.testing.assert_frame_equal(stated, expected)
    rewarded = TRIALS.assign(feedback=1 * CORRECT)
    with pytest.raises(InputError, match="whether the answer was right"):
        measure(rewarded)
    pd.testing.assert_frame_equal(measure(rewarded, columns={"correct": "feedback"}), expected)


def test_inconsistency_counts_changes_between_neighbours():
    answers = {
        "p2": [0, 0, 0, 1, 1],
        "p10": [0, 1, 0, np.nan, 1],
        "p11": [1] * 5,
        "p12": [np.nan] * 5,
    }
    table = pd.DataFrame(answers).assign(stimulus=range(5))
    table = table.melt("stimulus", var_name="participant", value_name="response")
    found = inconsistency(table.sample(frac=1, random_state=0))
    assert found["participant"].tolist() == list(answers)
    np.testing.assert_array_equal(found["inconsistency"], [1, 3, 0, np.nan])
    np.testing.assert_array_equal(found["guessing"], [2, 1.5, 2, np.nan])
    assert (found["status"] == "ok").tolist() == [True, True, False, False]
    assert neighbours.inconsistency(np.full(60, 0.5)) == 29.5


def test_inconsistency_of_repeats_is_the_mean_over_single_answers():
    answers = [[0, 0, 1], [0, 1], [1], [1, 1, 0]]
    table = pd.DataFrame({"stimulus": range(4), "response": answers}).explode("response")
    expected = np.mean([np.abs(np.diff(x)).sum() for x in itertools.product(*answers)])
    assert inconsistency(table)["inconsistency"].item() == pytest.approx(expected)


def published_inverse(accuracy, mean, variance):
    """In 80 digits."""
    with localcontext(prec=80):
        p, mean, variance, s = *map(Decimal, (accuracy, mean, variance)), Decimal("0.1")
        odds = (p / (1 - p)).ln()
        size = (odds * (odds * p**2 - odds * p + p - Decimal("0.5")) / variance).sqrt().sqrt()
        drift = (s * size).copy_sign(odds)
        boundary = s**2 * odds / drift
        return [float(x) for x in (drift, boundary, mean - boundary / (2 * drift) * (2 * p - 1))]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("lead", [1e-15, 1e-9, 1e-4, 0.01, 0.231, 0.232, 0.302, 0.49, 0.5 - 1e-12])
def test_ez_is_right_to_float64_at_any_accuracy(lead, sign):
    given = 0.5 + sign * lead, 0.723, 0.112
    np.testing.assert_allclose(ez.inverse(*given), published_inverse(*given), rtol=1e-13)


@given(st.floats(-0.4, 0.4), st.floats(0.03, 0.3), st.floats(0.1, 1))
def test_ez_forward_and_back(drift, boundary, delay):
    found = ez.inverse(*ez.forward(drift, boundary, delay))
    np.testing.assert_allclose(found, [drift, boundary, delay], atol=1e-9)
    scaled = ez.inverse(*ez.forward(10 * drift, 10 * boundary, delay, scale=1), scale=1)
    np.testing.assert_allclose(scaled, [10 * drift, 10 * boundary, delay], atol=1e-8)


def test_ez_in_float32_has_a_gradient_at_chance():
    accuracies = np.array([0.5, 0.5001, 0.73, 0.74, 0.99])
    run = jax.vmap(jax.value_and_grad(lambda x: ez.inverse(x, 0.723, 0.112).drift))
    drifts, slopes = jax.jit(run)(jnp.asarray(accuracies))
    above, at, below = (ez.inverse(accuracies + x, 0.723, 0.112).drift for x in (1e-6, 0, -1e-6))
    np.testing.assert_allclose(drifts, at, atol=1e-6)
    np.testing.assert_allclose(slopes, (above - below) / 2e-6, rtol=1e-3)


@pytest.mark.parametrize(
    ("given", "flag", "expected"),
    [
        ((0.802, 0.723, 0.112, 100), "", (0.09994, 0.13997, 0.30003)),
        ((1, 0.723, 0.112, 100), "no errors, so half", (0.2169, 0.2440, 0.1663)),
        ((0.5, 0.723, 0.112, 100), "accuracy is at chance", (0, 0.12804, 0.3131)),
        ((0.198, 0.723, 0.112, 100), "accuracy is below", (-0.09994, 0.13997, 0.30003)),
        ((0.802, 0.323, 0.112, 100), "the non-decision time", (0.09994, 0.13997, -0.09997)),
        ((0, np.nan, np.nan, 100), "fewer than two", None),
        ((1, 0.7, np.nan, 1), "fewer than two", None),
        ((0.8, 0.7, 0, 100), "the correct RTs do not", None),
        ((1, 0.7, 0.1, np.nan), "no errors, and the number", None),
        ((80.2, 0.7, 0.1, 100), "the accuracy, mean or", None),
    ],
)
def test_ez_edges_are_flagged(given, flag, expected):
    raised = [name[: len(flag)] for name, holds in ez.flags(*given).items() if holds]
    assert raised == [flag] * bool(flag)
    np.testing.assert_allclose(ez.inverse(*given), expected or np.nan, atol=1e-4)


def test_ez_of_a_table_by_two_conditions():
    table = TRIALS.assign(half=TRIALS["trial"] // 201, parity=TRIALS["stimulus"] % 2)
    found = ez_diffusion(table, by=["half", "parity"]).set_index(["participant", "half", "parity"])
    assert len(found) == 12
    for key, own in table.groupby(["participant", "half", "parity"]):
        if (is_right := CORRECT[own.index]).mean() != 0.5:
            expected = published_inverse(is_right.mean(), *own["rt"][is_right].agg(["mean", "var"]))
            np.testing.assert_allclose(
                found.loc[key, ESTIMATES].astype(float), expected, rtol=1e-10
            )


def test_ez_takes_seconds_milliseconds_or_both_and_asks_about_anything_else():
    expected = ez_diffusion(TRIALS)[ESTIMATES]
    for factor in (1000, np.where(TRIALS["participant"] == 2, 1000, 1)):
        found = ez_diffusion(TRIALS.assign(rt=TRIALS["rt"] * factor))
        pd.testing.assert_frame_equal(found[ESTIMATES], expected)
    assert found["rt_unit"].tolist() == ["s", "ms", "s"]
    mixed = TRIALS.assign(rt=TRIALS["rt"] * np.where(TRIALS["trial"] > 300, 1000, 1))
    assert ez_diffusion(mixed)["status"].str.contains("mix units").all()
    unclear = TRIALS.assign(rt=100 * TRIALS["rt"])
    with pytest.raises(InputError, match="neither seconds nor milliseconds"):
        ez_diffusion(unclear)
    slow = ez_diffusion(unclear, rt_unit="s")
    np.testing.assert_allclose(slow["boundary"], 10 * expected["boundary"])


def test_ez_leaves_out_timeouts_and_points_to_outliers():
    table = TRIALS.assign(correct=CORRECT, response="any key")
    extra = table[CORRECT][:3].assign(rt=[-1, np.nan, 60])
    assert ez_diffusion(pd.concat([table, extra]))["status"][0].endswith("most of the variance")
    trimmed = ez_diffusion(pd.concat([table, extra]), rt_range=(0.2, 5))
    pd.testing.assert_frame_equal(trimmed[ESTIMATES], ez_diffusion(TRIALS)[ESTIMATES])
    assert trimmed["n_left_out"].tolist() == [3, 0, 0]


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        (recency, {"span": (46, 15)}, "the lower first"),
        (recency, {"span": (100, 200)}, "within `span`"),
        (recency, {"regions": 0}, "regions must be"),
        (inconsistency, {"by": "response"}, "sessions or conditions"),
        (inconsistency, {"by": "session"}, "no column 'session'"),
        (inconsistency, {"by": "status"}, "results need that name"),
        (ez_diffusion, {"rt_range": (200, 2500)}, "in seconds"),
        (ez_diffusion, {"rt_unit": "minutes"}, "rt_unit must be"),
    ],
)
def test_bad_options_are_refused(measure, options, message):
    with pytest.raises(InputError, match=message):
        measure(TRIALS.assign(status="new"), **options)


def test_the_findings_on_people_hold(shared):
    paths = measures.DATA.find(shared / "data")
    table = read_table(paths, measures.DATA.columns, [], Reading(missing=("none",))).frame
    assert [x.holds for x in measures.PARTS[-1].run(0, table)[0]] == [True, True]
    direct = recency(paths, span=(8, 23), columns={"stimulus": "strength"})
    assert direct["recency"].round(3).tolist() == [0.040, 0.064, 0.046]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_simulated_findings_hold(seed):
    findings = [x for part in measures.PARTS if not part.data for x in part.run(seed, None)[0]]
    assert [x.holds for x in findings] == [True] * 5
