"""The built-in models, by name."""

from noisecog.core.errors import unknown
from noisecog.core.model import Model
from noisecog.models.learning import cbf

MODELS: dict[str, Model] = {model.name: model for model in (cbf.MODEL,)}


def get_model(model: str | Model) -> Model:
    """The model of that name. A `Model` of your own passes through unchanged."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str) or model not in MODELS:
        raise unknown("model", model, MODELS)
    return MODELS[model]
