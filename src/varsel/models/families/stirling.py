"""The error of Stirling's formula, which keeps log-likelihoods of large counts from cancelling."""

import math

import numpy as np

from varsel.arrays import Floats

SERIES_FROM = 20
LOG_2PI = math.log(2 * math.pi)


def stirling_error(x: Floats) -> Floats:
    """log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2"""
    from scipy.special import gammaln

    u = 1 / x**2
    series = (1 / 12 - u * (1 / 360 - u * (1 / 1260 - u * (1 / 1680 - u / 1188)))) / x
    return np.where(x > SERIES_FROM, series, gammaln(x) - (x - 0.5) * np.log(x) + x - LOG_2PI / 2)


def stirling_derivatives(x: Floats) -> tuple[Floats, Floats]:
    """The first and second derivatives of the error."""
    from scipy.special import digamma, zeta

    u, large = 1 / x**2, x > SERIES_FROM
    first = np.where(large, -u * (1 / 12 - u * (1 / 120 - u * (1 / 252 - u / 240))), digamma(x) - np.log(x) + 0.5 / x)
    return first, np.where(large, u * (1 / 6 - u * (1 / 30 - u / 42)) / x, zeta(2, x) - 1 / x - u / 2)


def poisson_peak(y: Floats) -> Floats:
    """The log-probability of y at a mean of y."""
    positive = np.where(y > 0, y, 1)
    return np.where(y > 0, -stirling_error(positive) - (LOG_2PI + np.log(positive)) / 2, 0)
