"""A model with every choice made: its settings, priors and fixed parameters."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import Distribution, transforms

from noisecog.core.declarations import Parameter
from noisecog.core.model import Model
from noisecog.core.priors import bounds, unconstrain
from noisecog.core.settings import TracedSettings
from noisecog.core.trials import Params, Trials
from noisecog.core.units import Unit, Units


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """What simulation and fitting work on. Passes through `jit`.

    A *point* is the vector of all free parameters on the unconstrained scale.

    Attributes:
        priors: The user's priors by name, in the data's units. The rest is in standard units.
        key: The model's own randomness, the same for every draw and participant.
    """

    model: Model = field(metadata={"static": True})
    priors: tuple[tuple[str, Distribution], ...] = field(metadata={"static": True})
    settings: TracedSettings
    fixed: dict[str, Any]
    units: Units
    key: Array

    @property
    def free(self) -> tuple[Parameter, ...]:
        """The parameters that are not held fixed, in the model's order."""
        return tuple(p for p in self.model.parameters if p.name not in self.fixed)

    def shape(self, parameter: Parameter) -> tuple[int, ...]:
        """The shape that the model's own prior gives a parameter."""
        numbers, structure = jax.tree.flatten(self.settings)
        return _shape(parameter, structure, len(numbers))

    def slices(self) -> dict[str, slice]:
        """Where each free parameter lies in a point."""
        places, start = {}, 0
        for parameter in self.free:
            places[parameter.name] = slice(start, start + math.prod(self.shape(parameter)))
            start = places[parameter.name].stop
        return places

    @property
    def size(self) -> int:
        """The length of a point."""
        return max((place.stop for place in self.slices().values()), default=0)

    def transform(self, parameter: Parameter) -> Any:
        """The map from the unconstrained scale to the parameter's own, in standard units."""
        _, transform = unconstrain(self._prior(parameter))
        return transforms.ComposeTransform([transform, *self._to_standard(parameter)])

    def unconstrained_units(self) -> tuple[np.ndarray, np.ndarray]:
        """The shift and stretch that give a point the data's units, still unconstrained."""
        shift, stretch = np.zeros(self.size), np.ones(self.size)
        for p in self.free:
            if p.unit is Unit.NONE or p.name in dict(self.priors):
                continue
            place, factor = self.slices()[p.name], self.units.scale**p.unit.power
            low, high = bounds(p.prior(self.settings))
            if math.isinf(low) and math.isinf(high):
                shift[place], stretch[place] = self.units.restore(0.0, p.unit), factor
            elif math.isinf(high - low):  # A logarithm. A logit has no unit.
                shift[place] = math.log(factor)
        return shift, stretch

    def constrain(self, point: Array) -> dict[str, Array]:
        """All parameters by name, the fixed ones included."""
        places = self.slices()
        free = {p.name: self.transform(p)(point[places[p.name]]) for p in self.free}
        return self._complete(free)

    def log_prior(self, point: Array) -> Array:
        """The prior's log density on the unconstrained scale, element by element."""
        places = self.slices()
        terms = [
            unconstrain(self._prior(p))[0](point[places[p.name]].reshape(self.shape(p))).ravel()
            for p in self.free
        ]
        return jnp.concatenate([jnp.zeros(0), *terms])

    def sample(self, key: Array) -> dict[str, Array]:
        """Draw from the prior. Fixing one parameter leaves the others' draws as they were."""
        free = {}
        for index, parameter in enumerate(self.model.parameters):
            if parameter.name not in self.fixed:
                value = self._prior(parameter).sample(jax.random.fold_in(key, index))
                for transform in self._to_standard(parameter):
                    value = transform(value)
                free[parameter.name] = value.astype(float)
        return self._complete(free)

    def call(self, kernel: Any, params: Params, trials: Trials) -> Any:
        """Run one of the model's kernels with this problem's key and settings."""
        return kernel(self.key, params, trials, self.settings)

    def footprint(self, trials: Trials) -> int:
        """How many numbers one pass over an agent's trials keeps in play."""
        blocks, length = trials["present"].shape[-2:]
        vectors = [] if self.model.digest else [c.name for c in self.model.inputs if c.is_vector]
        width = max((trials[name].shape[-1] for name in vectors if name in trials), default=1)
        return blocks * max(self.model.state_size(self.settings), length * width // 2)

    def _prior(self, parameter: Parameter) -> Distribution:
        prior = dict(self.priors).get(parameter.name)
        return parameter.prior(self.settings) if prior is None else self._widen(prior, parameter)

    def _widen(self, prior: Distribution, parameter: Parameter) -> Distribution:
        shape = self.shape(parameter)
        return prior.expand(shape) if shape else prior

    def _to_standard(self, parameter: Parameter) -> list[Any]:
        if parameter.name not in dict(self.priors):
            return []
        zero = self.units.standardize(0.0, parameter.unit)
        return [transforms.AffineTransform(zero, self.units.scale**-parameter.unit.power)]

    def _complete(self, free: dict[str, Array]) -> dict[str, Array]:
        return {
            p.name: free[p.name].reshape(self.shape(p))
            if p.name in free
            else jnp.broadcast_to(self.fixed[p.name], self.shape(p))
            for p in self.model.parameters
        }


@lru_cache(1024)
def _shape(parameter: Parameter, structure: Any, numbers: int) -> tuple[int, ...]:
    shapes: list[tuple[int, ...]] = []
    # Traced, as building a distribution eagerly compiles each of its small steps.
    settings = jax.tree.unflatten(structure, [1.0] * numbers)
    jax.eval_shape(lambda traced: shapes.append(parameter.prior(traced).shape()), settings)
    return shapes[0]
