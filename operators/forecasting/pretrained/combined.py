"""A forecast of volumes with the pretrained model's mixed in, by averaging their quantiles (Vincent, 1912)."""

from typing import Self

import numpy as np

from ..calibration import LEVELS
from ..covariates import Covariates
from ..distribution import Forecast
from ..numerics.arrays import TINY, Floats, Ints, filled, share
from ..volume_forecast import VolumeForecast
from .choice import ALONE
from .member import Contribution

# The pretrained model knows nothing of plans, and has seen no holiday of an earlier year by the hour.
_PLANNED, _LEARNT = ("event", "route_change"), ("holiday",)
# It stands aside where those move a forecast by more than this share.
_NOTABLE = 0.02


class CombinedForecast(VolumeForecast):
    """`moves` is what the mix adds to each of own's quantiles at `LEVELS`, and last to its mean."""

    def __init__(self, own: VolumeForecast, moves: Floats) -> None:
        self._own, self._moves, self.traits = own, moves, own.traits
        self._is_moved = (moves != 0).any(axis=0)
        quantiles = {level: own.quantile(level) + move for level, move in zip(LEVELS.tolist(), moves, strict=False)}
        super().__init__(own.mean + moves[-1], quantiles)

    @classmethod
    def of(cls, own: VolumeForecast, serving: Forecast, added: Contribution, future: Covariates) -> "CombinedForecast":
        """`serving` is the forecast to mix with. `own` is the same, unless a model without parts serves."""
        leads, theirs = slice(len(added.weights)), added.forecast
        explained, mixed = own.take(leads, added.series), serving.take(leads, added.series)
        weights = added.weights[:, None] * ~np.isnan(theirs.mean)
        if len(future.events) or future.reroutings or future.holidays:
            parts = explained.parts()
            told = sum(np.abs(parts[name]) for name in _PLANNED + _LEARNT * (added.name != ALONE))
            weights = weights * (told <= _NOTABLE * explained.mean + TINY)
        moves = np.zeros((len(LEVELS) + 1, *own.mean.shape), np.float32)
        if serving is not own:
            moves[:] = filled(_layers(serving) - _layers(own))
        moves[:, leads, added.series] += filled(weights * (_layers(theirs) - _layers(mixed)))
        return cls(own, moves)

    def take(self, leads: Ints | slice, series: Ints | slice) -> Self:
        return type(self)(self._own.take(leads, series), self._moves[:, leads][:, :, series])

    def quantile(self, level: float) -> Floats:
        return np.where(self._is_moved, super().quantile(level), self._own.quantile(level))

    def exceedance(self, threshold: Floats) -> Floats:
        """Counts reach a threshold from half a unit below it."""
        reached = np.where(self.traits.is_counts, np.ceil(threshold) - 0.5, threshold)
        return np.where(self._is_moved, super().exceedance(reached), self._own.exceedance(threshold))

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        """With the own model's calibrated interval, moved as the mean is."""
        (mean, low, high), combined = self._own.total(leads), self.mean[leads].sum(axis=0)
        return combined, low * share(combined, mean, 1), np.maximum(high + combined - mean, combined)

    def usual(self) -> tuple[Floats, Floats]:
        return self._own.usual()

    def parts(self) -> dict[str, Floats]:
        return self._own.parts() | {"pretrained": self.mean - self._own.mean}


def _layers(forecast: Forecast) -> Floats:
    return np.array([*map(forecast.quantile, LEVELS.tolist()), forecast.mean])
