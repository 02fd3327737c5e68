"""A flow's logarithm as a sum of random components: trend, cycle, season, calendar, noise and shocks.

This is a structural time series model (Harvey, 1989), written as a Gaussian process. Each component's variance has a
prior that is usual for a port, so that the one model serves three months of history, or eight years with gaps.
"""

from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Floats
from ..monthly.panel import YEAR, Flow
from .fitting import fit, whitening
from .kernels import LASTING, Priors
from .shocks import find_shocks


@dataclass(frozen=True, eq=False)
class Decomposition:
    """All in logarithms. `season` and `calendar` run on through the months ahead."""

    # The history with gaps filled, passing shocks taken out, and lasting ones as if they had always been.
    cleaned: Floats
    season: Floats
    calendar: Floats
    # What passing shocks did to each month of the history.
    shocks: Floats
    forecast: Floats
    covariance: Floats


def decompose(
    flow: Flow, steps: int, country: str | None, unfitted: int = 0, priors: Priors = LASTING
) -> Decomposition:
    """The posterior of the components and of the months ahead (Rasmussen and Williams, 2006, chapter 2).

    With the covariance K of the known months y, a component's mean is its own covariance times K^-1 (y - mean).
    K is fitted without the last `unfitted` months, which are under a year. Before those it needs at least one month
    with cargo, and at most `LOOK_BACK` months.
    """
    logs, count = flow.logs(flow.months), len(flow.values)
    model = fit(Flow(flow.first, flow.values[: count - unfitted]), YEAR - 1 + steps, country, priors)
    known, end = np.flatnonzero(np.isfinite(logs)), count + steps
    observed, covariances = logs[known] - model.mean[known], model.whole[known, :end].T
    white = whitening(covariances[known])
    shocks = find_shocks(white.T @ white, observed)
    weights = shocks.precision @ observed

    fitted = model.mean[:end] + covariances @ weights + shocks.lasting[-1]
    cleaned, passing = fitted[:count].copy(), np.zeros(count)
    cleaned[known] = logs[known] - shocks.passing - shocks.lasting + shocks.lasting[-1]
    passing[known] = shocks.passing
    ahead = covariances[count:] + shocks.lasting_covariance
    prior = model.whole[count:end, count:end] + shocks.lasting_covariance[-1]
    return Decomposition(
        cleaned=cleaned,
        season=weights @ model.season[known, :end],
        calendar=model.length[:end] + weights @ model.calendar[known, :end],
        shocks=passing,
        forecast=fitted[count:],
        covariance=prior - ahead @ shocks.precision @ ahead.T,
    )
