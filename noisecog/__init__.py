"""A pure-JAX batch engine for models of noise in cognition.

>>> import noisecog
>>> trials = noisecog.simulate("cbf", agents=20)
>>> noisecog.fit("cbf", trials).participants  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noisecog.api.analyses import diagnose, reproduce, series_statistics
    from noisecog.api.catalogue import list_models
    from noisecog.api.checking import check
    from noisecog.api.comparing import compare
    from noisecog.api.config import run
    from noisecog.api.doctor import doctor
    from noisecog.api.fitting import demo, fit, learning_rates, phenotypes
    from noisecog.api.idealizing import idealize
    from noisecog.api.long_runs import merge
    from noisecog.api.measures import ez_diffusion, fisher_information, inconsistency, recency
    from noisecog.api.recovering import recover
    from noisecog.api.simulating import simulate, simulate_arrays
    from noisecog.core.errors import InputError
    from noisecog.engine.hardware import using
    from noisecog.models import get_model
    from noisecog.models.sampling.targets import target
    from noisecog.workflows.dominance import dominance
    from noisecog.workflows.folders import load
    from noisecog.workflows.idealization import Idealization
    from noisecog.workflows.judgments import identities, mean_variance
    from noisecog.workflows.results import (
        Comparison,
        Diagnosis,
        FitResult,
        RecoveryResult,
        Reproduction,
    )

__version__ = "0.3.0"

__all__ = [
    "Comparison",
    "Diagnosis",
    "FitResult",
    "Idealization",
    "InputError",
    "RecoveryResult",
    "Reproduction",
    "check",
    "compare",
    "demo",
    "diagnose",
    "doctor",
    "dominance",
    "ez_diffusion",
    "fisher_information",
    "fit",
    "get_model",
    "idealize",
    "identities",
    "inconsistency",
    "learning_rates",
    "list_models",
    "load",
    "mean_variance",
    "merge",
    "phenotypes",
    "recency",
    "recover",
    "reproduce",
    "run",
    "series_statistics",
    "simulate",
    "simulate_arrays",
    "target",
    "using",
]

# Names load on first use, so that `noisecog --help` does not wait for JAX.
_MODULES = {
    "api.analyses": ("diagnose", "reproduce", "series_statistics"),
    "api.catalogue": ("list_models",),
    "api.checking": ("check",),
    "api.comparing": ("compare",),
    "api.config": ("run",),
    "api.doctor": ("doctor",),
    "api.fitting": ("demo", "fit", "learning_rates", "phenotypes"),
    "api.idealizing": ("idealize",),
    "api.long_runs": ("merge",),
    "api.measures": ("ez_diffusion", "fisher_information", "inconsistency", "recency"),
    "api.recovering": ("recover",),
    "api.simulating": ("simulate", "simulate_arrays"),
    "core.errors": ("InputError",),
    "engine.hardware": ("using",),
    "models": ("get_model",),
    "models.sampling.targets": ("target",),
    "workflows.dominance": ("dominance",),
    "workflows.folders": ("load",),
    "workflows.idealization": ("Idealization",),
    "workflows.judgments": ("identities", "mean_variance"),
    "workflows.results": ("Comparison", "Diagnosis", "FitResult", "RecoveryResult", "Reproduction"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "data":
        return import_module(f"{__name__}.data")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
