"""Stands in for Chronos-2, so that the frame around it is tested without the extra."""

import numpy as np
import pytest
from quaycast.operators.forecasting.base import Forecaster, ForecasterError
from quaycast.operators.forecasting.distribution import Forecast
from quaycast.operators.forecasting.pretrained.choice import SUPPLY, PretrainedModel


class LastSeason(Forecaster):
    """The last shortest season times `factor`. It notes what it is shown, and waits for `gate` if there is one."""

    def __init__(self):
        self.factor, self.shown, self.gate, self.is_broken = 1.0, [], None, False

    def predict(self, artifact, history, future, horizon):
        self.shown.append(history)
        if self.gate:
            assert self.gate.wait(60)
        if self.is_broken:
            raise ForecasterError("it is broken")
        season = history.period.seasons[0]
        last = history.values[-season:]
        mean = (
            self.factor
            * np.where(np.isnan(last), np.nanmean(history.values, axis=0), last)[np.arange(horizon) % season]
        )
        return Forecast(mean, {0.1: 0.9 * mean, 0.9: 1.1 * mean})


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(SUPPLY, "model", PretrainedModel(forecaster := LastSeason(), {}))
    return forecaster


def answer(bench):
    """Has a bench's jobs forecast, and answers what they ask."""
    bench.publish()
    for runner, request in bench.site.pretrained_requests():
        runner.accept_pretrained(request.run())
    return bench
