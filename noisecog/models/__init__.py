"""The built-in models, by name."""

import os
from importlib import import_module
from pathlib import Path

from noisecog.core.errors import unknown
from noisecog.core.model import Model
from noisecog.models import own

MODELS = {
    "cbf": "learning.cbf",
    "particle-filter": "learning.particle_filter",
    "delta-rule": "learning.delta_rule",
    "kalman": "learning.kalman_filter",
    "vkf": "learning.vkf",
    "hgf": "learning.hgf",
    "change-point": "learning.change_point",
    **dict.fromkeys(("mh", "mc3", "hmc", "rec", "mchmc", "mcrec"), "sampling.series"),
    **dict.fromkeys(("iid", "ar1", "random-walk"), "sampling.accounts"),
    "abs": "sampling.abs_model",
    "bayesian-sampler": "sampling.bayesian_sampler",
    "probability-plus-noise": "sampling.probability_plus_noise",
    "cue-accumulation": "noise_sources.cue_accumulation",
    "cue-accumulation-llr": "noise_sources.cue_llr",
    "double-pass": "noise_sources.double_pass",
    **dict.fromkeys(("psychometric", "psychometric-counts"), "noise_sources.psychometric"),
    **dict.fromkeys(("linear-amplifier", "perceptual-template"), "noise_sources.external_noise"),
    "trial-template": "noise_sources.trial_template",
    "noisy-learning": "noise_sources.noisy_learning",
    **dict.fromkeys(("risky-choice", "gain-loss-choice"), "noise_sources.risky_choice"),
    **dict.fromkeys(("weighted-updating", "weighted-choice"), "judgment.weighted_updating"),
    "everyday-prediction": "judgment.everyday_prediction",
    "prior-integration": "judgment.prior_integration",
    "svm-sampling": "memory.svm_sampling",
    "exemplar-walk": "memory.exemplar_walk",
}
"""The module that holds each, as its `MODEL` or among its `MODELS`. It loads on first use."""

type AnyModel = str | os.PathLike[str] | Model


def get_model(model: AnyModel) -> Model:
    """The model of that name, or in that `.py` file. A `Model` passes through unchanged."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith(".py"):
        return own.load(Path(os.path.expanduser(model)))  # noqa: PTH111
    if not isinstance(model, str) or model not in MODELS:
        raise unknown("model", model, MODELS)
    module = import_module(f"{__name__}.{MODELS[model]}")
    return next(x for x in getattr(module, "MODELS", None) or [module.MODEL] if x.name == model)
