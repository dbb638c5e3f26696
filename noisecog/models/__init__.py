"""The built-in models, by name."""

from noisecog.core.errors import unknown
from noisecog.core.model import Model
from noisecog.models.learning import cbf
from noisecog.models.sampling import (
    autocorrelated,
    bayesian_sampler,
    probability_plus_noise,
    series,
)

_BUILT_IN = (
    cbf.MODEL,
    *series.MODELS,
    autocorrelated.MODEL,
    bayesian_sampler.MODEL,
    probability_plus_noise.MODEL,
)
MODELS: dict[str, Model] = {model.name: model for model in _BUILT_IN}


def get_model(model: str | Model) -> Model:
    """The model of that name. A `Model` of your own passes through unchanged."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str) or model not in MODELS:
        raise unknown("model", model, MODELS)
    return MODELS[model]
