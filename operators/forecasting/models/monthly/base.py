"""What the monthly forecasters share: each series is forecast by itself, with its year's total and an account."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from ...base import Artifact, Forecaster, ForecasterError
from ...covariates import Covariates
from ...distribution import Forecast
from ...numerics.arrays import Floats
from ...panel import MONTHS, Panel
from .panel import LOOK_BACK, YEAR, PortPanel

LONGEST_HORIZON = 2 * YEAR
# A window with the months ahead. That of a hindcast has up to a year more than the look-back.
LONGEST_SPAN = LOOK_BACK + YEAR + LONGEST_HORIZON
# The months that count as recent, in judging what a flow's history will bear.
RECENT = 3 * YEAR
QUANTILES = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
MEDIAN = QUANTILES.index(0.5)
# Errors are taken to follow Student's t. Its degrees of freedom were set by hand, and give it this mean size.
_DEGREES_OF_FREEDOM, _MEAN_ABSOLUTE_T = 5, 0.949
# Each quantile's distance from the median, in mean absolute errors.
QUANTILE_OFFSETS = stdtrit(_DEGREES_OF_FREEDOM, QUANTILES) / _MEAN_ABSOLUTE_T


@dataclass(frozen=True, eq=False)
class FlowForecast:
    """The values at `QUANTILES`: `months` as leads by quantiles, and the total of the first twelve."""

    months: Floats
    year: Floats
    # The simpler model that answered in place of the one that was asked, and why it did.
    stand_in: str | None = None
    fallback: str | None = None
    weights: dict[str, float] = field(default_factory=dict)
    # The months that were discounted.
    shocks: list[int] = field(default_factory=list)


class MonthlyForecast(Forecast):
    """The medians stand for the means, which the exponential of Student's t does not have."""

    def __init__(self, flows: Sequence[FlowForecast], horizon: int) -> None:
        quantiles = np.array([flow.months[:horizon] for flow in flows]).T
        super().__init__(quantiles[MEDIAN], dict(zip(QUANTILES, quantiles, strict=True)))
        self.flows = flows


class MonthlyForecaster(Forecaster):
    periods = (MONTHS.name,)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> MonthlyForecast:
        """A series of which no recent month is known gets no answer."""
        if horizon > LONGEST_HORIZON:
            raise ForecasterError(f"it forecasts up to {LONGEST_HORIZON} months, and {horizon} were asked for")
        port, steps = PortPanel.of(history), max(horizon, YEAR)
        blank = np.full((steps, len(QUANTILES)), np.nan)
        counts = np.isfinite(port.read(port.end - RECENT, port.end)).sum(axis=0)
        flows = [
            self.predict_flow(artifact, port, name, steps) if count else FlowForecast(blank, blank[0])
            for name, count in zip(port.names, counts, strict=True)
        ]
        return MonthlyForecast(flows, horizon)

    @abstractmethod
    def predict_flow(self, artifact: Artifact, port: PortPanel, name: str, steps: int) -> FlowForecast: ...
