"""A port's history for the trainer: batch models learn from all but the last year, and are judged on that."""

from dataclasses import dataclass

import numpy as np

from ...forecasting.base import Model
from .forecaster import Forecaster
from .models import check_installed
from .results import QUANTILES
from .series import YEAR, Port

_JUDGED_EVERY = 3


@dataclass(frozen=True)
class ThroughputLessons:
    port: Port
    holdout_month: int
    holdout: int

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        check_installed(name)
        from .trained import fit

        return fit(name, self.port, self.holdout_month, threads)

    def loss(self, model: Model) -> float:
        """The mean absolute error of logarithms, in percent, over the flows and from each quarter of the holdout."""
        forecaster, errors = Forecaster(model, YEAR), [np.empty(0)]
        for flow, series in self.port.flows.items():
            for origin in range(self.holdout_month, series.origin, _JUDGED_EVERY):
                last, actual = np.split(series.at(np.arange(origin - 1, origin + YEAR)), [1])
                if np.isfinite(last[0]):
                    median = forecaster.forecast(self.port, flow, origin).months[:, QUANTILES.index(0.5)]
                    errors.append(np.abs(np.log1p(median) - np.log1p(actual))[np.isfinite(actual)])
        judged = np.concatenate(errors)
        return 100 * float(judged.mean()) if len(judged) else np.inf
