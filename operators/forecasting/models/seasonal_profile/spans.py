"""The forecaster's spans, which were set for hours, in periods of any length below a day."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Ints, known_mean

# What the correction looks back over, and how far it reaches. Beyond that the long-range model takes over.
_RECENT_HOURS, _NEAR_HOURS = 36, 48


class Spans(NamedTuple):
    per_day: int

    @property
    def hour(self) -> int:
        return self.per_day // 24

    @property
    def recent(self) -> int:
        return _RECENT_HOURS * self.hour

    @property
    def near(self) -> int:
        return _NEAR_HOURS * self.hour

    def leads(self, hours: Ints | list[int]) -> Ints:
        """The leads that stand for those hours ahead: 1 for the first, and in proportion from a day on."""
        hours = np.asarray(hours)
        return np.round(hours * self.hour ** np.minimum(np.log(hours) / np.log(8), 1)).astype(np.intp)

    def half_life(self, hours: float) -> Floats:
        """Shorter periods are noisier, so a half-life is midway, in logs, between as many periods and as many hours."""
        return hours * np.sqrt(self.hour)


HOURLY = Spans(24)


def over_hours(values: Floats) -> Floats:
    """Along the periods of a day, which are the last axis but one: a triangular moving mean an hour to either side.

    What differs between days differs for an hour or more, while a short period's own noise does not.
    """
    if (hour := values.shape[-2] // 24) == 1:
        return values
    from scipy.ndimage import convolve1d  # Slow to import, and hours do not need it.

    return convolve1d(values, (hour - np.abs(np.arange(1 - hour, hour))) / hour**2, axis=-2, mode="wrap")


def whole_hours(periods: Floats) -> Floats:
    """From days by periods by nodes. Days are compared by these, since shorter periods' noise makes all look alike."""
    days, per_day, nodes = periods.shape
    if per_day == 24:
        return periods
    return known_mean(np.moveaxis(periods.reshape(days, 24, -1, nodes), 2, 0)) * (per_day // 24)
