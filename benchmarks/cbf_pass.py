"""One pass of the CBF (100 cells, 4 blocks of 50 trials) and its derivatives, in processor time.

python -m benchmarks.cbf_pass
"""

import time
import timeit

import jax
import numpy as np

from benchmarks.baselines import NAMES
from benchmarks.timing import describe_machine
from noisecog.engine.batch import vectorize
from noisecog.engine.compiler import compiled
from noisecog.models.learning import cbf


def predict(values, outcomes):
    params = dict(zip(NAMES, values, strict=True))
    return jax.vmap(lambda block: cbf.predict(params, block, cbf.PUBLISHED_SETTINGS))(outcomes)


def microseconds(kernel, footprint: int) -> float:
    rng = np.random.default_rng(0)
    data = rng.uniform(0.05, 0.45, (1024, 4)), 60 + rng.normal(0, 5, (4, 50)).cumsum(1)
    program = compiled(lambda rows, y: vectorize(lambda x: kernel(x, y), rows, footprint))
    timer = timeit.Timer(lambda: program(*data).block_until_ready(), timer=time.process_time)
    return min(timer.repeat(9, 1)) / len(data[0]) * 1e6


if __name__ == "__main__":
    print(describe_machine())
    print(f"Pass: {microseconds(predict, 400):.0f} µs")
    print(f"With its Jacobian: {microseconds(jax.jacfwd(predict), 2000):.0f} µs")
