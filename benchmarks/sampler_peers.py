"""The same samplers without noisecog, on a standard normal target with six chains.

Each returns the coldest chain, shaped (agents, trials).
"""

import shutil
import subprocess
from functools import partial

import blackjax
import jax
import jax.numpy as jnp
import numba
import numpy as np

CHAINS, STEP, SIZE, LEAPS, PERSISTENCE = 6, 4.0, 0.5, 10, 0.1


@numba.njit(fastmath=True)
def _transition(rng, x, v, order, hamiltonian):
    for k in range(CHAINS):
        cold, u = 1 / (1 + STEP * k), rng.standard_normal()
        if hamiltonian:
            u = PERSISTENCE * v[k] + np.sqrt(1 - PERSISTENCE**2) * u
            y, q = x[k], u
            for _ in range(LEAPS):
                q -= SIZE * cold * y / 2
                y += SIZE * q
                q -= SIZE * cold * y / 2
        else:
            y, q = x[k] + u, u
        if -rng.standard_exponential() < (cold * (x[k] ** 2 - y**2) + u**2 - q**2) / 2:
            x[k], v[k] = y, q
        else:
            v[k] = -u
    for k in range(CHAINS - 1, 0, -1):
        other = int(rng.random() * (k + 1))
        order[k], order[other] = order[other], order[k]
    for pair in range(CHAINS // 2):
        i, j = order[2 * pair], order[2 * pair + 1]
        gap = 1 / (1 + STEP * i) - 1 / (1 + STEP * j)
        if -rng.standard_exponential() < gap * (x[i] ** 2 - x[j] ** 2) / 2:
            x[i], x[j] = x[j], x[i]
            if hamiltonian:
                v[i], v[j] = rng.standard_normal(), rng.standard_normal()


@numba.njit
def _loop(rng, agents, trials, hamiltonian):
    states = np.zeros((agents, trials))
    for agent in range(agents):
        x, v, order = np.zeros(CHAINS), rng.standard_normal(CHAINS), np.arange(CHAINS)
        for trial in range(1, trials):
            _transition(rng, x, v, order, hamiltonian)
            states[agent, trial] = x[0]
    return states


def with_numba(model: str, agents: int, trials: int) -> np.ndarray:
    """A plain loop on one core."""
    return _loop(np.random.default_rng(0), agents, trials, model == "mcrec")


@partial(jax.jit, static_argnums=(0, 1, 2))
def _blackjax(model: str, agents: int, trials: int) -> jax.Array:
    coldness = 1 / (1 + STEP * jnp.arange(CHAINS))

    def move(key: jax.Array, x: jax.Array, cold: jax.Array) -> jax.Array:
        def log_density(x: jax.Array) -> jax.Array:
            return -cold * x**2 / 2

        if model == "mc3":
            sampler = blackjax.normal_random_walk(log_density, 1.0)
        else:  # BlackJAX cannot recycle momentum over several leapfrog steps, so it does less.
            sampler = blackjax.hmc(log_density, SIZE, jnp.ones(1), LEAPS)
        return sampler.step(key, sampler.init(x))[0].position

    def transition(x: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        keys = jax.random.split(key, CHAINS + 2)
        x = jax.vmap(move)(keys[2:], x, coldness)
        i, j = jax.random.permutation(keys[0], CHAINS).reshape(2, -1)
        ratio = (coldness[i] - coldness[j]) * (x[i] ** 2 - x[j] ** 2) / 2
        swaps = jnp.log(jax.random.uniform(keys[1], i.shape)) < ratio
        x = x.at[i].set(jnp.where(swaps, x[j], x[i])).at[j].set(jnp.where(swaps, x[i], x[j]))
        return x, x[0]

    keys = jax.random.split(jax.random.key(0), (agents, trials))
    return jax.vmap(lambda own: jax.lax.scan(transition, jnp.zeros(CHAINS), own)[1])(keys)


def with_blackjax(model: str, agents: int, trials: int) -> np.ndarray:
    """BlackJAX's moves with the same swaps around them, under `vmap`."""
    return np.asarray(_blackjax(model, agents, trials))


_IN_R = {
    "mc3": ("sampler_mc3(0, 'norm', c(0, 1), sigma_prop = 1)", 1024, 60),
    "mcrec": ("sampler_mcrec(0, 'norm', c(0, 1))", 1024, 15),
    "abs": (
        "Zhu23ABS$new(1, 6, 0.3, 0.2, 10, 'norm', 1)$simulate(stopping_rule = 'relative', "
        "delta = 4, dec_bdry = 0, discrim = 1, trial_stim = factor(sample(2, 1024, TRUE)))",
        1024,
        8,
    ),
    "slope": ("calc_PSD(series)", 1, 2000),
}


def samplr_rate(work: str) -> float | None:
    """Samples, trials or series a second on one core, if R and samplr are installed."""
    if shutil.which("Rscript") is None:
        return None
    call, size, repeats = _IN_R[work]
    timed = f"cat(system.time(for (i in 1:{repeats}) {call})[['elapsed']])"
    script = f"library(samplr); series <- rnorm(1024); invisible({call}); {timed}"
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=False)
    return size * repeats / float(done.stdout.split()[-1]) if done.returncode == 0 else None
