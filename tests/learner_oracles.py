"""The rival learners in plain Python, straight from their equations. NaN is no outcome."""

import math

import numpy as np
from scipy import stats


def kalman_step(m, w, outcome, v, s):
    if math.isnan(outcome):
        return m, w + v, 0.0
    k = (w + v) / (w + v + s)
    return m + k * (outcome - m), k * s, k


def delta_rule(outcomes, m, learning_rate, **_):
    for o in outcomes:
        yield m
        m = m if math.isnan(o) else m + learning_rate * (o - m)


def kalman(outcomes, m, variance_ratio, s=1.0, w=1.0, **_):
    for o in outcomes:
        yield m
        m, w, _ = kalman_step(m, w, o, variance_ratio * s, s)


def vkf(outcomes, m, w0, volatility_rate, initial_volatility, outcome_variance, **_):
    v, w = initial_volatility, w0
    for o in outcomes:
        yield m
        new_m, new_w, k = kalman_step(m, w, o, v, outcome_variance)
        if not math.isnan(o):
            v += volatility_rate * ((new_m - m) ** 2 + w + new_w - 2 * (1 - k) * w - v)
        m, w = new_m, new_w


def hgf(outcomes, m, w0, coupling, tonic_volatility, volatility_drift, outcome_variance, **_):
    mu, pi, w = 0.0, 1.0, w0
    for o in outcomes:
        yield m
        v = math.exp(coupling * mu + math.log(tonic_volatility))
        new_m, new_w, _ = kalman_step(m, w, o, v, outcome_variance)
        if not math.isnan(o):
            a, b, surprise = (
                v / (v + w),
                (v - w) / (v + w),
                (new_w + (new_m - m) ** 2) / (w + v) - 1,
            )
            pi = 1 / (1 / pi + volatility_drift) + coupling**2 / 2 * a * (a + b * surprise)
            mu += coupling / 2 * a * surprise / pi
        m, w = (new_m, new_w) if pi > 0 else (math.nan, w)
        mu, pi = (mu, pi) if pi > 0 else (0.0, math.nan)


def change_point(outcomes, m, w0, hazard, outcome_variance, span, **_):
    s = outcome_variance
    tau = w0 / (w0 + s)
    for o in outcomes:
        yield m
        if not math.isnan(o):
            error, flat = o - m, hazard / span
            omega = flat / (flat + (1 - hazard) * stats.norm.pdf(error, 0, np.sqrt(s / (1 - tau))))
            m += (omega + (1 - omega) * tau) * error
            u = omega * s + (1 - omega) * tau * s + omega * (1 - omega) * (error * (1 - tau)) ** 2
            tau = u / (u + s)


RULES = {
    "delta-rule": delta_rule,
    "kalman": kalman,
    "vkf": vkf,
    "hgf": hgf,
    "change-point": change_point,
}
