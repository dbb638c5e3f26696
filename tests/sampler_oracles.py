"""The sampling models in plain NumPy, on a standard normal target."""

import numpy as np


def mcrec(
    runs, trials, start, chains, swaps, leapfrog_steps, leapfrog_size, persistence, temperature_step
):
    rng, shape, run = np.random.default_rng(1), (runs, chains), np.arange(runs)
    heat = 1 + temperature_step * np.arange(chains)
    x, v = np.full(shape, start), rng.normal(size=shape)
    states, accepted, swapped = [x[:, 0].copy()], np.zeros(shape), np.zeros(runs)
    pairs = chains // 2 if swaps == "all" else min(chains // 2, 1)
    for _ in range(trials - 1):
        u = persistence * v + np.sqrt(1 - persistence**2) * rng.normal(size=shape)
        y, q = x, u
        for _ in range(leapfrog_steps):
            q = q - leapfrog_size * y / heat / 2
            y = y + leapfrog_size * q
            q = q - leapfrog_size * y / heat / 2
        moves = np.log(rng.random(shape)) < ((x**2 - y**2) / heat + u**2 - q**2) / 2
        x, v, accepted = np.where(moves, y, x), np.where(moves, q, -u), accepted + moves
        order = rng.random(shape).argsort(1)
        for i, j in order.T[: 2 * pairs].reshape(pairs, 2, runs):
            ratio = (1 / heat[i] - 1 / heat[j]) * (x[run, i] ** 2 - x[run, j] ** 2) / 2
            r = np.flatnonzero(np.log(rng.random(runs)) < ratio)
            x[r, i[r]], x[r, j[r]] = x[r, j[r]], x[r, i[r]]
            v[r, i[r]], v[r, j[r]] = rng.normal(size=(2, len(r)))
            swapped[r] += 1
        states.append(x[:, 0].copy())
    return {
        "response": np.array(states).T,
        "acceptance_rate": accepted[:, 0] / (trials - 1),
        "hottest_acceptance_rate": accepted[:, -1] / (trials - 1),
        "swap_rate": swapped / ((trials - 1) * pairs or np.nan),
    }


def spectral_slope(x):
    n, size = len(x), len(x)
    while 2**20 * 3**12 * 5**8 % size:
        size += 1
    x = x - np.polyval(np.polyfit(np.arange(n), x, 1), np.arange(n))
    m = n // 10
    bell = (1 - np.cos(np.pi * (2 * np.arange(1, m + 1) - 1) / (2 * m))) / 2
    x = x * np.concatenate([bell, np.ones(n - 2 * m), bell[::-1]])
    k = np.arange(1, (size - 1) // 10 + 1)
    power, u = np.log10(np.abs(np.fft.fft(x, size)[k]) ** 2), np.log10(k)
    h = u[-1] / 10
    windows = [power[(u > j * h - 1e-9) & (u < (j + 2) * h - 1e-9 + (j == 8))] for j in range(9)]
    if not all(map(len, windows)):
        return np.nan
    return np.polyfit(h * np.arange(9), [window.mean() for window in windows], 1)[0]


def series_statistics(x):
    def acf(y, lag):
        y = y - y.mean()
        return y[:-lag] @ y[lag:] / (y @ y)

    g, lags = np.diff(x), np.arange(1, round(len(x) / 10) + 1)
    sizes, m = np.sort(np.abs(g))[::-1], len(g) // 10
    moves = np.diff(np.round(x))[np.diff(np.round(x)) != 0]
    spreads = [np.std(x[k:] - x[:-k], ddof=1) for k in lags]
    return {
        "spectral_slope": spectral_slope(x),
        "change_kurtosis": np.mean((g - g.mean()) ** 4) / g.var() ** 2 - 3,
        "volatility_clustering": np.mean([acf(np.abs(g), k) for k in range(2, 11)]),
        "tail_exponent": 1 + m / np.log(sizes[:m] / sizes[m]).sum(),
        "sigma_slope": np.polyfit(np.log(lags), np.log(spreads), 1)[0],
        "change_autocorrelation_2": acf(g, 2),
        "qq_deviation_999": (np.quantile(g, 0.999) - g.mean()) / g.std(ddof=1) - 3.0902323,
        "qq_intercept": np.quantile(g, [0.25, 0.75]).mean(),
        "adjacencies": np.mean(np.abs(moves) == 1),
        "turning_points": np.mean(moves[1:] * moves[:-1] < 0),
        "distance": np.abs(moves).mean(),
    }
