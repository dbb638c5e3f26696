"""Resolved settings that can pass through `jit`."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import jax

from noisecog.core.values import StaticFloat

Settings = Mapping[str, Any]
"""A model's settings by name. Kernels accept any mapping."""


@jax.tree_util.register_pytree_node_class
class TracedSettings(Mapping[str, Any]):
    """Settings whose floats are traced and whose other values are static.

    Counts and choices can then set shapes and branches, while a new data set, which only moves
    the floats, reuses compiled code.
    """

    def __init__(self, settings: Settings) -> None:
        self._traced = {name: x for name, x in settings.items() if _is_traced(x)}
        self._static = {name: x for name, x in settings.items() if name not in self._traced}

    def __getitem__(self, name: str) -> Any:
        return self._traced[name] if name in self._traced else self._static[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._static, *self._traced])

    def __len__(self) -> int:
        return len(self._static) + len(self._traced)

    def tree_flatten(self) -> tuple[tuple[dict[str, Any]], tuple[tuple[str, Any], ...]]:
        return (self._traced,), tuple(self._static.items())

    @classmethod
    def tree_unflatten(cls, static: tuple[tuple[str, Any], ...], children: Any) -> Self:
        settings = cls({})
        settings._static, (settings._traced,) = dict(static), children
        return settings


def _is_traced(value: Any) -> bool:
    return isinstance(value, float) and not isinstance(value, StaticFloat)
