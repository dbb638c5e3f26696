from dataclasses import replace

import pytest

from noisecog import conformance
from noisecog.models import MODELS, get_model
from tests.toy_models import DELTA, REGRESSION, SIMULATOR_ONLY

# One of each kind. The others have quick tests of their own.
QUICK = ("cbf", "mc3", "regression", "simulator-only")


@pytest.mark.parametrize("check", conformance.CHECKS)
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(model, id=model.name, marks=[pytest.mark.slow] * (model.name not in QUICK))
        for model in (*map(get_model, MODELS), DELTA, REGRESSION, SIMULATOR_ONLY)
    ],
)
def test_model_keeps_the_contract(model, check):
    check(model)


def test_a_simulator_that_disagrees_with_its_likelihood_is_caught():
    def shifted(*arguments):
        return {"rating": REGRESSION.simulate(*arguments)["rating"] + 0.2}

    with pytest.raises(AssertionError, match="misplaces weight"):
        conformance.likelihood_matches_simulator(replace(REGRESSION, simulate=shifted))


def test_a_prediction_that_peeks_is_caught():
    peeking = replace(DELTA, predict=lambda key, params, trials, settings: trials["outcome"])
    with pytest.raises(AssertionError):
        conformance.predictions_can_be_shared(peeking)


def test_a_name_cannot_be_declared_twice():
    with pytest.raises(ValueError, match="declares cue twice"):
        replace(REGRESSION, signals=REGRESSION.inputs)
