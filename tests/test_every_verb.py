"""Each kind of model that the contract allows gets groups, recovery and comparison for nothing."""

import numpy as np
import pytest

import noisecog

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("model", "name", "values", "task"),
    [
        ("weighted-updating", "prior_weight", (0.3, 1.0), {}),
        ("double-pass", "bias_share", (0.15, 0.8), {"sensitivity": 1}),
        ("noisy-learning", "learning_rate", (0.2, 0.7), {"blocks": 2, "inverse_temperature": 15}),
    ],
)
def test_a_difference_between_groups_is_found(model, name, values, task):
    table = noisecog.simulate(model, 12, **{name: np.tile(values, 6)}, **task)
    table["second"] = 1 - table["participant"] % 2
    effects = noisecog.fit(model, table, group="~ second").group
    assert effects.query("parameter == @name and term == 'second'")["low"].item() > 0


def test_models_of_risky_choice_are_told_apart():
    rivals = "risky-choice:noise=tremble", "risky-choice:noise=fechner"
    confusion = noisecog.recover(rivals, 30).confusion
    shares = confusion.pivot_table("share", confusion.columns[0], "fitted")
    assert (np.diag(shares) > 0.5).all()
