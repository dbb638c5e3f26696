"""The hierarchy of `fit --group`, by NUTS over every individual's parameters as well."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, init_to_median


def sampler(log_likelihood, design, centre, scale, centred, warm_up, draws, person=None, most=None):
    """`log_likelihood` takes everyone's points. Well-measured parameters are best `centred`."""
    # Orthonormal effects with equal, independent priors are Zellner's g-prior.
    root = np.linalg.cholesky(len(design) * np.linalg.inv(design.T @ design))
    constant = np.linalg.lstsq(design, np.ones(len(design)))[0]

    def model():
        standard = numpyro.sample("standard", dist.Normal().expand((len(root), len(scale))))
        effects = numpyro.deterministic(
            "effects", np.outer(constant, centre) + root @ standard * scale
        )
        sd, mean = numpyro.sample("sd", dist.Gamma(2.0, 3.0 / scale)), design @ effects
        if person is not None:
            part = numpyro.sample("part", dist.Beta(2.0, 2.0).expand(scale.shape))
            share = numpyro.deterministic("share", most(sd) * part)
            own = numpyro.sample("own", dist.Normal().expand((person.max() + 1, len(scale))))
            mean, sd = mean + own[person] * sd * share**0.5, sd * (1 - share) ** 0.5
        raw = numpyro.sample("raw", dist.Normal(mean * centred, sd**centred))
        points = numpyro.deterministic("points", centred * raw + (1 - centred) * (mean + sd * raw))
        numpyro.factor("data", log_likelihood(points))

    kernel = NUTS(model, init_strategy=init_to_median)
    return MCMC(kernel, num_warmup=warm_up, num_samples=draws, progress_bar=False)


def run(mcmc):
    mcmc.run(jax.random.PRNGKey(0))
    return jax.device_get(mcmc.get_samples())
