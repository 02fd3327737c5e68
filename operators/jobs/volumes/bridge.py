"""Gives the job a `VolumeForecast` for any period, until the profile's forecasters do so themselves."""

from typing import Any

import numpy as np

from ...forecasting.base import Model
from ...forecasting.models.seasonal_profile.forecaster import Blend
from ...forecasting.predictor import Predictor
from ...forecasting.registry import SEASONAL_NAIVE
from ...forecasting.volume_forecast import NodeTraits, VolumeForecast
from ...forecasting.volume_panel import VolumePanel


class _Bridged(VolumeForecast):
    def __init__(self, inner: Any, traits: NodeTraits, usual: Any) -> None:
        self._inner, self.traits, self._usual, self.mean = inner, traits, usual, inner.mean
        self.quantile, self.interval = inner.quantile, inner.interval
        self.exceedance, self.total = inner.exceedance, inner.total

    has_distribution = property(lambda _: True)
    median = property(lambda self: self._inner.median)

    def take(self, leads: Any, series: Any) -> Any:
        usual = [each[leads][:, series] for each in self._usual]
        return _Bridged(self._inner.take(leads, series), self.traits.of_nodes(series), usual)

    def usual(self) -> Any:
        return self._usual

    def parts(self) -> Any:
        return {"level": self._usual[0], "latest": self.mean - self._usual[0]}


def is_served(history: VolumePanel) -> bool:
    return history.period.name in Blend.periods


def predict(predictor: Predictor, history: VolumePanel, horizon: int) -> Any:
    if not is_served(history):
        naive = Predictor(vars(predictor)["_task"], Model(SEASONAL_NAIVE)).predict(history, history.covariates, horizon)
        ones = np.ones(history.nodes)
        return _Bridged(naive, NodeTraits(ones, ones > 0, 9 * ones, ones < 0), [naive.mean, naive.mean / 10])
    forecast: Any = predictor.predict(history, history.covariates, horizon)
    if isinstance(forecast, VolumeForecast) or not hasattr(forecast, "profile"):
        return forecast
    profile, slots = forecast.profile, history.end + np.arange(horizon)
    usual = profile.ordinary(slots)
    traits = NodeTraits(profile.unit, forecast.is_counts[0], profile.days_seen, profile.is_unseen)
    return _Bridged(forecast, traits, [usual, profile.scale(usual, slots, profile.level / 24)])
