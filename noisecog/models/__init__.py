"""The built-in models, by name."""

import os
from pathlib import Path
from typing import TypeAlias

from noisecog.core.errors import unknown
from noisecog.core.model import Model
from noisecog.models import own
from noisecog.models.learning import (
    cbf,
    change_point,
    delta_rule,
    hgf,
    kalman_filter,
    particle_filter,
    vkf,
)
from noisecog.models.sampling import (
    abs_model,
    accounts,
    bayesian_sampler,
    probability_plus_noise,
    series,
)

_BUILT_IN = (
    cbf.MODEL,
    particle_filter.MODEL,
    delta_rule.MODEL,
    kalman_filter.MODEL,
    vkf.MODEL,
    hgf.MODEL,
    change_point.MODEL,
    *series.MODELS,
    *accounts.MODELS,
    abs_model.MODEL,
    bayesian_sampler.MODEL,
    probability_plus_noise.MODEL,
)
MODELS: dict[str, Model] = {model.name: model for model in _BUILT_IN}

AnyModel: TypeAlias = str | os.PathLike[str] | Model


def get_model(model: AnyModel) -> Model:
    """The model of that name, or in that `.py` file. A `Model` passes through unchanged."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith(".py"):
        return own.load(Path(os.path.expanduser(model)))  # noqa: PTH111
    if not isinstance(model, str) or model not in MODELS:
        raise unknown("model", model, MODELS)
    return MODELS[model]
