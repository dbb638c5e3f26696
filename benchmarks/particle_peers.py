"""The jump filter without noisecog: in plain NumPy, and on the `particles` library.

Each runs one block of outcomes under the published settings, and returns its predictions.
"""

import numpy as np

START = (1.0, 1.0, 60.0, 10.0)  # v, s, m and w.


def _advance(rng, state, outcome, rates, jump_sd):
    """Move, then take the Kalman step. Only the particles that jump get a normal draw."""
    v, s, m, w = state
    for variance, rate in zip((v, s), rates, strict=True):
        jumping = np.flatnonzero(rng.random(len(v)) < rate)
        variance[jumping] *= np.exp(jump_sd * rng.standard_normal(len(jumping)))
    drifted, error = w + v, outcome - m
    total = drifted + s
    likelihood = np.exp(-0.5 * error**2 / total) / np.sqrt(2 * np.pi * total) + 2.0**-52
    gain = drifted / total
    return (v, s, m + gain * error, gain * s), likelihood


def with_numpy(outcomes, count, rates, jump_sd, seed=0):
    rng, predictions = np.random.default_rng(seed), np.empty(len(outcomes))
    state, weights = [np.full(count, x) for x in START], np.full(count, 1 / count)
    for trial, outcome in enumerate(outcomes):
        predictions[trial] = weights @ state[2]
        state, likelihood = _advance(rng, state, outcome, rates, jump_sd)
        weights *= likelihood
        weights /= weights.sum()
        if weights @ weights > 2 / count:
            places = (np.arange(count) + rng.random()) / count
            chosen = np.minimum(np.searchsorted(weights.cumsum(), places), count - 1)
            state, weights = [x[chosen] for x in state], np.full(count, 1 / count)
    return predictions


def with_particles(outcomes, count, rates, jump_sd, seed=0):
    import particles
    from particles.collectors import Moments

    rng = np.random.default_rng(seed)

    class Jumps(particles.FeynmanKac):
        def M0(self, size):
            return self.M(0, np.tile([*START, 0.0], (size, 1)))

        def M(self, trial, before):
            state, likelihood = _advance(rng, before.T[:4].copy(), outcomes[trial], rates, jump_sd)
            return np.stack([*state, likelihood]).T

        def logG(self, trial, before, after):
            return np.log(after[:, 4])

    mean = Moments(mom_func=lambda weights, state: weights @ state[:, 2])
    run = particles.SMC(fk=Jumps(len(outcomes)), N=count, resampling="systematic", collect=[mean])
    run.run()
    return np.array([START[2], *run.summaries.moments[:-1]])
