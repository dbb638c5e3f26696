"""The bird data of Piray & Daw (2024), against values computed without noisecog."""

import numpy as np
import pytest

import noisecog
from noisecog.inference import mode, starts
from tests import oracles

PRESET = "chen-piray-2026"


def objectives(result):
    people = dict(iter(result.trials.groupby("participant")))
    rows = result.participants.to_dict("records")
    return np.array(
        [oracles.published_objective(x, people[x["participant"]], result.settings) for x in rows]
    )


def assert_near_best(found, best):
    print("within 0.1:", np.mean(found < best + 0.1), "within 2:", np.mean(found < best + 2))
    assert np.mean(found < best + 0.1) >= 0.95
    assert np.mean(found < best + 2) >= 0.99


def test_the_preset_reaches_the_best_known_objectives(bird, reference):
    result = noisecog.fit("cbf", bird.query("experiment == 1"), preset=PRESET)
    assert_near_best(objectives(result), reference("cbf_best_known")["objective"])


@pytest.mark.slow
def test_in_experiment_2_the_preset_matches_a_search_with_every_start_run_to_the_end(
    bird, monkeypatch
):
    people = bird.query("experiment == 2")
    found = objectives(noisecog.fit("cbf", people, preset=PRESET))

    def anywhere(target, bank, trials):
        return (
            np.random.default_rng(0)
            .uniform(-6, 6, (len(trials["present"]), 48, 4))
            .astype("float32")
        )

    monkeypatch.setattr(starts, "from_bank", anywhere)
    monkeypatch.setattr(mode, "_MARGIN", np.inf)
    monkeypatch.setattr(mode, "_SAME_PLACE", 0.0)
    assert_near_best(found, objectives(noisecog.fit("cbf", people, preset=PRESET)))


@pytest.mark.slow
def test_the_default_fit_matches_the_reference_posterior(bird, reference):
    result = noisecog.fit("cbf", bird)
    assert result.settings["initial_mean"] == 52
    assert result.settings["mean_square_change"] == pytest.approx(95.6, abs=0.05)
    assert (result.participants["status"] == "ok").all()
    expected = reference("cbf_posterior").query("effective_draws >= 500")
    names = [*oracles.CBF_PARAMETERS, "log_evidence"]
    errors = (result.participants.loc[expected.index, names] - expected[names]).abs()
    within = (errors <= [0.02, 0.02, 0.01, 0.01, 0.3]).all(axis=1).mean()
    print("within tolerance:", within)
    assert within >= 0.95
