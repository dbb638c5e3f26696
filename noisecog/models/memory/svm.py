"""Support vector machines, solved exactly and for many training sets at once.

The soft-margin dual has a weight α in [0, C] for each item. All items with the same stimulus merge
into one unknown, the net weight β = Σ α_A − Σ α_B. At the optimum one of the two sums is at its
bound, so β gives both back, and Σ α is a tent function of β. Sequential minimal optimisation with
second-order pair selection (Fan, Chen & Lin 2005) then runs on the distinct stimuli alone.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type

dot = partial(jnp.dot, precision="highest")
"""Accelerators would otherwise round the factors."""
_TOLERANCES = 1e-6, 2e-5  # On the decision value, where the margin is 1.
_ACCEPTABLE = 1e-3  # Once the steps have run out. It is LIBSVM's default tolerance.
_MOST_STEPS = 10**6  # Tens are usual, but a large C with a smooth kernel can take this many.
_FLAT = 1e-7  # The curvature that stands in for none, between stimuli that the kernel confuses.
_TINY = 1e-30


class Machine(NamedTuple):
    """A trained SVM.

    Attributes:
        weights: Σ α for each category and distinct stimulus, shaped (2, stimuli), with A first.
        bias: b. It is NaN, as are the weights, if the solver did not converge.
    """

    weights: Array
    bias: Array


def line_kernel(distance: Array, rate: ArrayLike) -> Array:
    """exp(−ε d²)."""
    return jnp.exp(-(distance**2) * rate)


def game_kernel(teams: int, sharing: ArrayLike) -> Array:
    """Between all games (left, right), in row-major order: 1 if both teams match, s if one does."""
    left, right = (x[:, None] == x for x in np.indices((teams, teams)).reshape(2, -1))
    return jnp.asarray(sharing * (left ^ right) + (left & right))


def train(kernel: Array, counts: Array, cost: ArrayLike) -> Machine:
    """`counts`, shaped (2, stimuli), says how many items of A and of B show each stimulus."""
    # Each corner is a single product, which rounds alike wherever the compiler repeats it.
    low, _, high = corners = cost * jnp.stack([-counts[1], counts[0] - counts[1], counts[0]])
    net, bias = _solve(kernel, corners)
    weights = jnp.stack([net - low, high - net])
    is_full = jnp.stack([net > corners[1], net <= corners[1]])
    is_empty = jnp.stack([net == low, net == high])
    return Machine(jnp.where(is_full, cost * counts, jnp.where(is_empty, 0.0, weights)), bias)


def evidence(machine: Machine, kernel: Array) -> Array:
    """S_A and S_B along the first axis, for a kernel shaped (stimuli, probes).

    The bias joins the side that it favours, so that the difference is the decision value.
    """
    return dot(machine.weights, kernel) + jnp.maximum(machine.bias * np.array([[1], [-1]]), 0.0)


def game_evidence(wins: Array, cost: ArrayLike, sharing: ArrayLike) -> Array:
    """S_A and S_B for each (left team, right team), where A says that the right team wins.

    Entry (i, j) of `wins` counts i's wins over j. Each game is stored from both sides.
    """
    kernel = game_kernel(len(wins), sharing)
    weights, _ = train(kernel, jnp.stack([wins.T, wins]).reshape(2, -1), cost)
    # The mirror image of a solution is one too. Their mean has no bias, and favours neither side.
    mirrored = (weights[0].reshape(wins.shape) + weights[1].reshape(wins.shape).T) / 2
    right_wins = dot(mirrored.ravel(), kernel).reshape(wins.shape)
    return jnp.stack([right_wins, right_wins.T])


def optimal(sums: Array | np.ndarray) -> Array:
    """SVM-Optimal's P(A): 1 or 0 by the larger sum, and ½ where they tie within rounding."""
    lead = sums[0] - sums[1]
    return (1 + jnp.sign(lead) * (jnp.abs(lead) > 1e-5 * (sums[0] + sums[1]))) / 2


def sampling(sums: Array | np.ndarray, gamma: ArrayLike) -> Array:
    """SVM-Sampling's P(A) = S_A^γ / (S_A^γ + S_B^γ)."""
    return jax.nn.sigmoid(gamma * log_ratio(sums))


def log_ratio(sums: Array | np.ndarray) -> Array:
    """ln S_A − ln S_B, and 0 where both vanish."""
    return jnp.log(jnp.maximum(sums[0], _TINY)) - jnp.log(jnp.maximum(sums[1], _TINY))


def solve_seasons(wins: ArrayLike, cost: float, sharing: float) -> np.ndarray:
    """`game_evidence` for many tables of wins, on all cores. Shaped (2, tables, teams, teams)."""
    tables = np.asarray(wins, float_type())
    size = chunk_size(8 * tables[0].size, on_a_cpu=128)
    shared = float(cost), float(sharing)
    return map_chunks(_seasons, shared, tables, size=size, label="Solving").swapaxes(0, 1)


@compiled
def _seasons(shared: tuple[Array, Array], tables: Array) -> Array:
    return vectorize(lambda wins: game_evidence(wins, *shared), tables, 8 * tables[0].size)


class _State(NamedTuple):
    steps: Array
    net: Array
    fitted: Array
    is_unsettled: Array


def _slopes(net: Array, fitted: Array, corners: Array) -> tuple[Array, Array]:
    """The objective's slope just above each net weight and just below it, where there is room."""
    low, peak, high = corners
    above = jnp.where(net < high, jnp.where(net < peak, 1.0, -1.0) - fitted, -jnp.inf)
    below = jnp.where(net > low, jnp.where(net > peak, -1.0, 1.0) - fitted, jnp.inf)
    return above, below


@jax.custom_jvp
def _solve(kernel: Array, corners: Array) -> tuple[Array, Array]:
    """The net weights and the bias. `corners` are each tent's left end, peak and right end."""
    (low, peak, high), diagonal, place = corners, jnp.diagonal(kernel), jnp.arange(len(kernel))
    tolerance = jnp.clip(5e-5 * (high - low).max(), *_TOLERANCES)  # Values vary as little as C.

    def judged(steps: Array, net: Array, fitted: Array) -> _State:
        above, below = _slopes(net, fitted, corners)
        rounding = 2 * jnp.finfo(net.dtype).eps * jnp.abs(net).max()
        return _State(steps, net, fitted, above.max() - below.min() > tolerance + rounding)

    def step(state: _State) -> _State:
        steps, net, fitted, _ = state
        above, below = _slopes(net, fitted, corners)
        up = above.argmax()
        gaps = jnp.maximum(above[up] - below, 0.0)
        curvatures = jnp.maximum(diagonal[up] + diagonal - 2 * kernel[up], _FLAT)
        down = (gaps**2 / curvatures).argmax()
        ceiling = jnp.where(net < peak, peak, high)[up]
        floor = jnp.where(net > peak, peak, low)[down]
        headroom, legroom = ceiling - net[up], net[down] - floor
        move = jnp.minimum(gaps[down] / curvatures[down], jnp.minimum(headroom, legroom))
        # A weight lands on a corner exactly, or rounding would leave it a sliver of room.
        raised = jnp.where(move == headroom, ceiling, jnp.minimum(net[up] + move, ceiling))
        lowered = jnp.where(move == legroom, floor, jnp.maximum(net[down] - move, floor))
        net = jnp.where(place == up, raised, jnp.where(place == down, lowered, net))
        return judged(steps + 1, net, fitted + move * (kernel[up] - kernel[down]))

    def settle(_: int, state: _State) -> _State:
        fresh = judged(state.steps, state.net, dot(kernel, state.net))  # Sheds rounding errors.
        return jax.lax.while_loop(lambda x: x.is_unsettled & (x.steps < _MOST_STEPS), step, fresh)

    start = _start(kernel, peak)
    state = jax.lax.fori_loop(0, 2, settle, _State(jnp.array(0), start, start, jnp.array(True)))
    # A weight that only rounding keeps from a corner would pin the bias to an end of its range.
    is_on = jnp.abs(state.net - corners) < 32 * jnp.finfo(peak.dtype).eps * jnp.abs(state.net).max()
    net = jnp.select(list(is_on), list(corners), state.net)
    above, below = _slopes(net, state.fitted, corners)
    # With one category or none, only one side bounds the bias, or neither.
    ends = jnp.stack([above.max(), below.min()])
    is_bounded = jnp.isfinite(ends)
    bias = jnp.where(is_bounded, ends, 0.0).sum() / jnp.maximum(is_bounded.sum(), 1)
    failure = jnp.where(state.is_unsettled & (ends[0] - ends[1] > _ACCEPTABLE), jnp.nan, 0.0)
    return net + failure, bias + failure


def _start(kernel: Array, peak: Array) -> Array:
    """Every α at its bound, which is the solution for a small C, or else no net weight at all."""
    is_balanced = jnp.abs(peak.sum()) <= 1e-6 * jnp.abs(peak).sum()
    return jnp.where(
        is_balanced & (dot(peak, dot(kernel, peak)) < 2 * jnp.abs(peak).sum()), peak, 0.0
    )


@_solve.defjvp
def _solve_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[tuple, tuple]:
    """Weights on a corner move with it, and the others keep their stimuli on the margin."""
    (kernel, corners), (d_kernel, d_corners) = primals, tangents
    net, bias = _solve(kernel, corners)
    is_on = net == corners
    d_net, is_free = jnp.select(list(is_on), list(d_corners), 0.0), ~is_on.any(0)
    d_fitted = dot(d_kernel, net) + dot(kernel, d_net)

    unknown = jnp.append(is_free, is_free.any())
    bordered = jnp.pad(kernel + _FLAT * jnp.eye(len(net)), (0, 1), constant_values=1.0)
    system = jnp.where(unknown & unknown[:, None], bordered.at[-1, -1].set(0), jnp.diag(~unknown))
    moves = jnp.linalg.solve(system, -jnp.append(d_fitted, d_net.sum()) * unknown)
    above, below = _slopes(net, dot(kernel, net), corners)
    d_midpoint = -(d_fitted[above.argmax()] + d_fitted[below.argmin()]) / 2
    return (net, bias), (d_net + moves[:-1], jnp.where(is_free.any(), moves[-1], d_midpoint))
