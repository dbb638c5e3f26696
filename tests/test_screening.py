"""Data that would be misread are asked about, and one participant's trouble is theirs alone."""

import numpy as np
import pandas as pd
import pytest

import noisecog
from noisecog import InputError

PEOPLE, TRIALS = 4, 200
_rng = np.random.default_rng(0)
BASE = pd.DataFrame({"participant": np.arange(PEOPLE).repeat(TRIALS)})
IS_ODD, IS_LAST = BASE["participant"] % 2 == 1, BASE["participant"] == PEOPLE - 1
X, NOISE, OTHER = _rng.normal(size=(3, len(BASE)))
CATEGORY, ANSWER = 1 * (X + 0.5 * OTHER > 0), 1 * (X + 0.5 * NOISE > 0)
LEARNED = BASE.assign(stimulus=X.round(1), feedback=CATEGORY, response=ANSWER)
TIMES = np.exp(0.3 * NOISE - 0.5)


def unfitted(model, table, **values):
    status = noisecog.check(model, table, **values).participants["status"]
    return np.flatnonzero(status.str.startswith("no ")).tolist()


@pytest.mark.parametrize(
    ("model", "inputs", "answer", "values"),
    [
        ("cue-accumulation-llr", {"llr": X}, "response", {}),
        ("cue-accumulation", {"orientation": 45 + 44 * np.tanh(X)}, "response", {"first_mean": 0}),
        ("gain-loss-choice", {"gain": 10 * np.exp(1.5 * X), "loss": 10}, "choice", {}),
        ("exemplar-walk", {"stimulus": X.round(1), "feedback": CATEGORY}, "response", {}),
        ("psychometric", {"level": X.round(1)}, "response", {"guess": 0.5}),
    ],
)
def test_each_reversed_participant_is_found(model, inputs, answer, values):
    chosen = np.maximum(ANSWER, OTHER > 0) if model == "psychometric" else ANSWER
    table = BASE.assign(**inputs, **{answer: chosen ^ IS_ODD})
    assert unfitted(model, table, **values) == [1, 3]
    with pytest.raises(InputError, match=":1,0"):
        unfitted(model, table.assign(**{answer: 1 - chosen}), **values)
    assert unfitted(model, table.assign(**{answer: 1 * (OTHER > 0)}), **values) == []


@pytest.mark.slow
def test_the_reversed_stay_out_of_fits_shares_and_comparisons():
    table = BASE.assign(llr=X, response=ANSWER ^ IS_ODD)
    fit = noisecog.fit("cue-accumulation-llr", table)
    assert fit.participants["cue_sd"].isna().tolist() == [False, True] * 2
    kept = noisecog.fit("cue-accumulation-llr", table[~IS_ODD])
    pd.testing.assert_frame_equal(fit.shares, kept.shares, atol=0.05)
    models = ["cue-accumulation-llr", "cue-accumulation-llr:lapse=0"]
    assert noisecog.compare(models, table).run["compared"] == 2


def test_what_varies_only_between_people_is_not_enough():
    between, within = 0.2 + 0.2 * BASE["participant"], np.where(OTHER > 0, 0.3, 0.6)
    tables = {
        ("weighted-choice", "prior"): BASE.assign(llr=X, choice=ANSWER),
        ("linear-amplifier", "external_noise"): BASE.assign(contrast=0.1, correct=1 * (X > -1)),
    }
    for (model, name), table in tables.items():
        assert unfitted(model, table.assign(**{name: between.where(IS_LAST, within)})) == [3]
        with pytest.raises(InputError, match="apart"):
            unfitted(model, table.assign(**{name: between}))


def test_right_and_wrong_are_not_taken_for_counterbalanced_categories():
    table, is_right = LEARNED.assign(response=ANSWER ^ IS_ODD), ANSWER == CATEGORY
    for feedback in (1 * is_right, np.where(is_right, "correct", "incorrect")):
        with pytest.raises(InputError, match="must name the category"):
            unfitted("svm-sampling", table.assign(feedback=feedback))


def test_a_commoner_category_is_not_taken_for_a_reward():
    table = LEARNED.assign(feedback=1 * (X > -0.8), response=1 * (OTHER > 0))
    assert unfitted("exemplar-walk", table) == []


def test_one_participants_milliseconds_are_their_own_trouble():
    assert unfitted("exemplar-walk", LEARNED.assign(rt=TIMES * 1000**IS_LAST)) == [3]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["exemplar-walk", "risky-choice", "gain-loss-choice"])
def test_simulated_agents_are_almost_never_doubted(model):
    assert len(unfitted(model, noisecog.simulate(model, 2000))) <= 4


def test_memory_models_are_compared_only_on_the_same_data():
    table = LEARNED.assign(feedback=np.where(BASE.index % TRIALS < 150, CATEGORY, np.nan))
    with pytest.raises(InputError, match="scored_trials=test"):
        noisecog.compare(["exemplar-walk", "svm-sampling"], table)
    with pytest.raises(InputError, match="explains response, rt"):
        noisecog.compare(["exemplar-walk:times=no", "exemplar-walk"], table.assign(rt=TIMES))


@pytest.mark.slow
def test_memory_models_can_be_compared_on_a_test():
    table = LEARNED.assign(feedback=np.where(BASE.index % TRIALS < 150, CATEGORY, np.nan))
    result = noisecog.compare(["exemplar-walk", "svm-sampling"], table, scored_trials="test")
    assert result.run["compared"] == PEOPLE
    assert {*result.evidence["n_trials"]} == {50}


PAID = {"response": ANSWER, "reward_1": TIMES / 2}
GAMBLES = {"outcome_a": TIMES, "outcome_b": 1.0, "choice": ANSWER}


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("noisy-learning", PAID | {"reward_0": TIMES}, "reward_2=reward_0"),
        ("noisy-learning", PAID, "Only one of"),
        (
            "noisy-learning",
            {"response": ANSWER, "reward1": X, "reward2": X, "reward": X},
            "=reward1",
        ),
        *(("risky-choice", GAMBLES | {x: 0.3}, f"={x}") for x in ("a_prob", "p_left", "pA")),
        ("gain-loss-choice", {"gain": 2, "loss": 1, "choice": ANSWER, "p_loss": 0.3}, "=p_loss"),
        *(
            ("exemplar-walk", {**LEARNED, x: TIMES}, f"rt={x}")
            for x in ("key_resp.rt", "rt_seconds")
        ),
    ],
)
def test_a_column_that_may_be_meant_is_asked_about(model, columns, message):
    with pytest.raises(InputError, match=message):
        noisecog.check(model, BASE.assign(**columns))


def test_feedback_after_an_estimate_says_nothing_of_the_cue():
    table = BASE.assign(stimulus=X, response=0.7 * X + 0.2 * NOISE, feedback=1 * IS_ODD)
    assert (noisecog.check("prior-integration", table).trials["cue_shown"] == 1).all()


@pytest.mark.parametrize(("header", "role"), [("mouse", "participant"), ("session_id", "session")])
def test_recordings_are_not_pooled_unasked(header, role):
    table = pd.DataFrame({header: BASE["participant"], "stimulus": ANSWER, "n1": X, "n2": OTHER})
    with pytest.raises(InputError, match=f"{role}={header}"):
        noisecog.fisher_information(table)
    assert len(noisecog.fisher_information(table, columns={role: header})) == PEOPLE


def test_observers_are_not_pooled_unasked():
    table = pd.DataFrame({"observer": BASE["participant"], "rt": TIMES, "correct": 1 * (X > -1)})
    with pytest.raises(InputError, match="participant=observer"):
        noisecog.ez_diffusion(table)
