"""Negative binomial regression, with the shape theta estimated anew for every model."""

from dataclasses import dataclass

import numpy as np

from varsel.arrays import Floats
from varsel.data.dataset import Dataset
from varsel.models.families.poisson import Counts, Poisson
from varsel.models.families.stirling import poisson_peak, stirling_derivatives, stirling_error
from varsel.models.newton.likelihood import Likelihood, Local, ShapeDerivatives


@dataclass
class NegativeBinomial(Poisson):
    name = "negbin"
    title = "negative binomial regression"
    has_shape = True

    def likelihood(self, rows: Dataset) -> Likelihood:
        return _Overdispersed(rows)

    def overdispersion_remedy(self, data: Dataset) -> None:
        return None


class _Overdispersed(Counts):
    """The deviance is minus twice the log-likelihood, since models with different shapes share no saturated one."""

    self_concordant = False

    def __init__(self, rows: Dataset) -> None:
        super().__init__(rows)
        # Gamma functions are needed once for each distinct count, and 0 first gives those of theta itself.
        self.values, places = np.unique(np.append(0, self.y), return_inverse=True)
        self.tally = np.bincount(places[1:], self.w, len(self.values))
        self.poisson_peak = float(self.tally @ poisson_peak(self.values))
        self.rounding_scale = float(self.w @ self.y)

    def at(self, eta: Floats, shape: float) -> Local:
        theta, y, w = np.exp(shape), self.y, self.w
        mu, ratio, excess = self.excess(eta[0])
        observed, fitted = y + theta, mu + theta
        log_ratio, share = np.log1p(excess / observed), excess / fitted
        peak, peak_slope, peak_curvature = self._peak(theta)
        loss = w @ (observed * log_ratio - y * ratio) - peak
        slope = theta * (w @ (log_ratio - share))
        curvature = slope - theta**2 * (w @ (share**2 / observed))
        weights = (theta * w) * observed * mu / fitted**2
        residuals = -theta * w * share
        derivatives = ShapeDerivatives(slope - peak_slope, curvature - peak_curvature, residuals * mu / fitted)
        return Local(2 * loss, residuals[None], weights[None], None, derivatives)

    def _peak(self, theta: float) -> tuple[float, float, float]:
        """The log-likelihood at means equal to the counts, and its derivatives in log theta."""
        y, x = self.values, self.values + theta
        error, (first, second) = stirling_error(x), stirling_derivatives(x)
        slope = theta * (first - first[0])
        curvature = slope + theta**2 * (second - second[0]) - theta * y / x**2 / 2
        peak = self.poisson_peak + self.tally @ (error - error[0] - np.log1p(y / theta) / 2)
        return float(peak), float(self.tally @ (slope + y / x / 2)), float(self.tally @ curvature)

    def expected(self, eta: Floats, shape: float) -> Local:
        return self.at(eta, shape)._replace(weights=self.w / (np.exp(-eta) + np.exp(-shape)))

    def totals(self) -> Floats:
        return np.array([self.w.sum(), 0, self.w @ self.y])
