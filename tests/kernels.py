"""A model's kernels on one participant's table, as a fit would call them."""

from importlib import import_module

import jax
import numpy as np

from noisecog import get_model
from noisecog.data.reading import Reading
from noisecog.engine.batch import take
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose
from noisecog.workflows.estimation import in_data_units


def resolve(model, table, **values):
    """The setup, and the first participant's trials in the data's units."""
    choices = choose(get_model(model), values)
    found = dataset.read([choices], table, Reading())
    return found.resolve(choices), take(found.layout.cohorts[0].trials, 0)


def terms(model, table, **values):
    """Each trial's log likelihood in the data's units, with every parameter among the values."""
    setup, trials = resolve(model, table, **values)
    found = _terms(setup.problem, setup.standardize(trials))
    return in_data_units(setup, found, np.array(1)).ravel()[: len(table)]


def oracle(model, table, **values):
    """Their total by the plain NumPy version."""
    setup, trials = resolve(model, table, **values)
    params = {name: np.array([x]) for name, x in setup.choices.fixed.items()}
    module = import_module(f"benchmarks.likelihoods.{model.replace('-', '_')}")
    return module.log_likelihood(params, trials, setup.settings)[0]


@jax.jit
def _terms(problem, trials):
    return problem.call(problem.model.log_likelihood, problem.constrain(np.zeros(0)), trials)
