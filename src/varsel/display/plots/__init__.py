"""The plots. Each draws on the axes that it is given, or else on a new figure of pyplot's, and returns them."""

from varsel.display.plots.outcomes import predictions
from varsel.display.plots.searches import candidates, path, sizes
from varsel.display.plots.terms import coefficients, inclusion

__all__ = ["candidates", "coefficients", "inclusion", "path", "predictions", "sizes"]
