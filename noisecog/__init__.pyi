from . import data
from .api.analyses import diagnose, reproduce, series_statistics
from .api.catalogue import list_models
from .api.checking import check
from .api.comparing import compare
from .api.config import run
from .api.doctor import doctor
from .api.fitting import demo, fit, learning_rates, phenotypes
from .api.idealizing import idealize
from .api.long_runs import merge
from .api.measures import ez_diffusion, fisher_information, inconsistency, recency
from .api.recovering import recover
from .api.simulating import simulate, simulate_arrays
from .core.errors import InputError
from .engine.hardware import using
from .models import get_model
from .models.sampling.targets import target
from .workflows.dominance import dominance
from .workflows.folders import load
from .workflows.idealization import Idealization
from .workflows.judgments import identities, mean_variance
from .workflows.results import (
    Comparison,
    Diagnosis,
    FitResult,
    RecoveryResult,
    Reproduction,
)

__version__: str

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
    "data",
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
