"""The error of Stirling's formula, which keeps log-likelihoods of large counts from cancelling."""

import math

import numpy as np

from varsel.arrays import Floats

SERIES_FROM = 20
LOG_2PI = math.log(2 * math.pi)
SERIES = np.array([
    [0, 1 / 12, 0, -1 / 360, 0, 1 / 1260, 0, -1 / 1680, 0, 1 / 1188],
    [0, 0, -1 / 12, 0, 1 / 120, 0, -1 / 252, 0, 1 / 240, 0],
    [0, 0, 0, 1 / 6, 0, -1 / 30, 0, 1 / 42, 0, -1 / 30],
])  # fmt: skip
"""In powers of 1 / x."""


def stirling_errors(x: Floats) -> Floats:
    """log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, and its first two derivatives, along a new first axis."""
    from scipy.special import digamma, gammaln, zeta

    u, log_x = 1 / x, np.log(x)
    direct = gammaln(x) - (x - 0.5) * log_x + x - LOG_2PI / 2, digamma(x) - log_x + u / 2, zeta(2, x) - u - u * u / 2
    series = SERIES @ np.vander(np.minimum(u, 1).ravel(), SERIES.shape[1], increasing=True).T
    return np.where(x > SERIES_FROM, series.reshape(3, *np.shape(x)), direct)


def poisson_peak(y: Floats) -> Floats:
    """The log-probability of y at a mean of y."""
    positive = np.where(y > 0, y, 1)
    return np.where(y > 0, -stirling_errors(positive)[0] - (LOG_2PI + np.log(positive)) / 2, 0)
