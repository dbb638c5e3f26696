"""The same mathematics in plain NumPy and SciPy, in float64, sharing no code with the package."""

import numpy as np
from scipy import special, stats

AXES = ("volatility", "stochasticity")
CBF_PARAMETERS = [f"{axis}_{kind}" for kind in ("mean", "dispersion") for axis in AXES]
SIGNALS = ["prediction", *AXES, "learning_rate", "likelihood_mean", "likelihood_sd"]


def shortest(difference, period):
    return difference if period is None else (difference + period / 2) % period - period / 2


def cells(params, settings):
    levels = np.linspace(0.005, 0.995, settings["grid_size"])
    low, high = settings["variance_min"], settings["variance_max"]
    atoms = []
    for axis in AXES:
        mean, dispersion = params[f"{axis}_mean"], params[f"{axis}_dispersion"]
        shares = special.betaincinv(mean / dispersion, (1 - mean) / dispersion, levels)
        atoms.append(low + (high - low) * shares)
    return [grid.ravel() for grid in np.meshgrid(*atoms, indexing="ij")]


def cbf(params, outcomes, settings):
    """The signals of one block."""
    v, s = cells(params, settings)
    period = settings.get("period")
    start = settings["initial_mean"] if period is None else outcomes[~np.isnan(outcomes)][0]
    m, w = np.full(v.size, float(start)), np.full(v.size, settings["initial_variance"])
    p, rows = np.full(v.size, 1 / v.size), []
    for outcome in outcomes:
        if period is None:
            prediction = p @ m
        else:
            prediction = np.angle(p @ np.exp(2j * np.pi * m / period)) * period / (2 * np.pi)
        before = [prediction, p @ v, p @ s]
        if np.isnan(outcome):
            w = w + v
            rows.append([*before, np.nan, np.nan, np.nan])
            continue
        error, total = shortest(outcome - m, period), w + v + s
        likelihood = np.exp(-(error**2) / (2 * total)) / np.sqrt(2 * np.pi * total)
        p = p * (likelihood + settings["likelihood_floor"])
        p, gain = p / p.sum(), (w + v) / total
        m, w = m + gain * error, gain * s
        rows.append([*before, p @ gain, likelihood.mean(), likelihood.std(ddof=1)])
    return dict(zip(SIGNALS, np.transpose(rows), strict=True))


def noise_density(known, sd, phi):
    """One block's known residuals, as a single multivariate normal."""
    steps = np.arange(len(known))
    mixing = np.tril(float(phi) ** np.abs(steps[:, None] - steps))
    return stats.multivariate_normal(cov=(sd**2 * mixing @ mixing.T)[np.ix_(known, known)])


def noise_log_likelihood(residuals, sd, phi):
    known = ~np.isnan(residuals)
    return noise_density(known, sd, phi).logpdf(residuals[known]) if known.any() else 0.0


def unconstrained(params):
    return special.logit(
        [params[name] * (2 if "dispersion" in name else 1) for name in CBF_PARAMETERS]
    )


def blocks_of(trials, column):
    return [
        block[column].to_numpy(float) for _, block in trials.sort_values("trial").groupby("block")
    ]


def residual_blocks(params, trials, settings):
    pairs = zip(blocks_of(trials, "outcome"), blocks_of(trials, "response"), strict=True)
    return [response - cbf(params, outcome, settings)["prediction"] for outcome, response in pairs]


def published_objective(params, trials, settings):
    squares = np.nansum(np.concatenate(residual_blocks(params, trials, settings)) ** 2)
    return squares / 2 + (unconstrained(params) ** 2).sum() / 12.5


def phi_prior_log_density(phi):
    low, high = (np.arctanh([-0.5, 0.95]) - 0.3) / 0.5
    return stats.truncnorm(low, high, 0.3, 0.5).logpdf(np.arctanh(phi)) - np.log1p(-(phi**2))


def integrate_noise(residuals, change, points=400):
    """For complete residuals (draws, blocks, trials): log evidence and E[σ], E[φ] per draw."""
    phi = -0.5 + 1.45 * (np.arange(points) + 0.5) / points
    now, before = residuals[..., 1:], residuals[..., :-1]
    sums = [x.sum((1, 2))[:, None] for x in (residuals**2, now * before, before**2)]
    rate, count = 0.1 * change, residuals[0].size
    shape, spread = 1 + count / 2, rate + (sums[0] - 2 * phi * sums[1] + phi**2 * sums[2]) / 2
    joint = special.gammaln(shape) + np.log(rate) - shape * np.log(spread)
    joint += phi_prior_log_density(phi) + np.log(1.45 / points) - count / 2 * np.log(2 * np.pi)
    weights = special.softmax(joint, axis=1)
    sd = np.sqrt(spread) * np.exp(special.gammaln(shape - 0.5) - special.gammaln(shape))
    return special.logsumexp(joint, axis=1), (weights * sd).sum(1), weights @ phi
