"""A forecast of volumes with the pretrained model's mixed in, by averaging their quantiles (Vincent, 1912)."""

import numpy as np

from ..calibration import LEVELS
from ..distribution import HIGH, LOW, Forecast
from ..numerics.arrays import Flags, Floats, Ints, filled
from ..reconciliation import Recentred
from ..volume_forecast import VolumeForecast
from .choice import ALONE
from .member import Contribution

# The pretrained model stands aside where a route change or a holiday moves the forecast by more than this share.
_NOTABLE = 0.02


class CombinedForecast(Forecast):
    """`layers` are the quantiles at `LEVELS` and then the mean. Outside `is_mixed`, `serving` answers as it is."""

    def __init__(self, serving: Forecast, layers: Floats, is_mixed: Flags, is_counts: Flags) -> None:
        super().__init__(np.where(is_mixed, layers[-1], serving.mean), dict(zip(LEVELS.tolist(), layers, strict=False)))
        self._serving, self._layers, self.is_mixed, self._is_counts = serving, layers, is_mixed, is_counts

    @classmethod
    def of(cls, serving: Forecast, own: VolumeForecast, added: Contribution) -> "CombinedForecast":
        """`own` says where routes and holidays matter, of which it knows more than the pretrained model."""
        cells = np.s_[: len(added.weights), added.series]
        planned, mixed = own.take(*cells), serving.take(*cells)
        parts = planned.parts()
        learnt = np.abs(parts["route_change"]) + (added.name != ALONE) * np.abs(parts["holiday"])
        is_free = (learnt <= _NOTABLE * planned.mean) & ~np.isnan(added.forecast.mean)
        weights = added.weights[:, None] * is_free
        layers, is_mixed = (
            np.zeros((len(LEVELS) + 1, *serving.mean.shape), np.float32),
            np.zeros_like(serving.mean, bool),
        )
        layers[:, *cells] = (1 - weights) * _layers(mixed) + weights * filled(_layers(added.forecast))
        is_mixed[cells] = weights > 0
        return cls(serving, layers, is_mixed, own.traits.is_counts)

    def interval(self) -> tuple[Floats, Floats]:
        low, high = np.where(self.is_mixed, [super().quantile(LOW), super().quantile(HIGH)], self._serving.interval())
        return low, high

    def take(self, leads: Ints | slice, series: Ints | slice) -> "CombinedForecast":
        layers, is_mixed = self._layers[:, leads][:, :, series], self.is_mixed[leads][:, series]
        return CombinedForecast(self._serving.take(leads, series), layers, is_mixed, self._is_counts[series])

    def quantile(self, level: float) -> Floats:
        return np.where(self.is_mixed, super().quantile(level), self._serving.quantile(level))

    def exceedance(self, threshold: Floats) -> Floats:
        """With a continuity correction for counts."""
        edge = np.where(self._is_counts, np.ceil(threshold) - 0.5, threshold)
        return np.where(self.is_mixed, super().exceedance(edge), self._serving.exceedance(threshold))

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        """The serving model's calibrated interval, moved as the mean is."""
        return Recentred(self._serving, self.mean).total(leads)


def _layers(forecast: Forecast) -> Floats:
    return np.array([*map(forecast.quantile, LEVELS.tolist()), forecast.mean])
