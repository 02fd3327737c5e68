"""All that is forecast from one origin, as arrays of hours by nodes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.job import Context
from ...core.periods import DAY, HOUR
from ...forecasting.calibration import LEVELS
from ...forecasting.distribution import Forecast
from ...forecasting.models.seasonal_profile.distribution import HourlyForecast, amounts, day_total
from ...forecasting.numerics.arrays import Flags, Floats, filled
from ...forecasting.panel import HOURS
from ...forecasting.predictor import Predictor
from ...forecasting.volume_panel import VolumePanel
from .baselines import SimpleBaselines
from .capacities import read_capacities

# The length of a shift at a site that names none.
_DEFAULT_SHIFT_HOURS = 8


class DayInputs(NamedTuple):
    """What a forecast takes from the history before the last midnight, whichever model serves."""

    history: VolumePanel
    baselines: SimpleBaselines
    # Each node's 90th percentile, or NaN.
    high_load: Floats


class Totals(NamedTuple):
    """One shift or day, for every node."""

    name: str
    lead: int
    hours: int
    mean: Floats
    low: Floats
    high: Floats
    headcount: Floats | None


class SiteForecast:
    def __init__(
        self, context: Context, inputs: DayInputs, serving: Predictor, default: Predictor, is_active: Flags, origin: int
    ) -> None:
        history, settings = inputs.history, context.settings.volumes
        self.context, self.origin, self.columns = context, origin, np.flatnonzero(is_active)
        self.names = np.array(history.names, object)[is_active]
        self.times = origin + HOUR * np.arange(settings.horizon)
        self.slots = HOURS.slots(context.calendar, self.times)
        # An hour that the clock repeats has its row twice, and one that it skips has none.
        rows = np.maximum(self.slots - self.slots[0], 0)
        forecast = own = serving.predict(history, history.covariates, int(rows.max()) + 1)
        if not isinstance(own, HourlyForecast):
            own = default.predict(history, history.covariates, int(rows.max()) + 1)
            assert isinstance(own, HourlyForecast)
            forecast = _completed(forecast, own)
        self.model, self.profile = serving.label, own.profile
        self.distribution, self.is_counts = forecast.take(rows, self.columns), own.is_counts[0, is_active]
        del forecast, own
        self.median, self.low, self.high = (
            amounts(values, self.is_counts) for values in (self.distribution.median, *self.distribution.interval())
        )
        self.mean = self._rounded(self.distribution.mean)
        self.baselines = inputs.baselines.columns(self.slots, self.columns)
        self.capacity = read_capacities(context, self.names.tolist(), self.times)
        high_load = np.maximum(inputs.high_load, self.profile.unit)[is_active]
        self.threshold = filled(self.capacity, np.where(self.is_counts, high_load.round(1), high_load.round(6)))
        self.probability = self.distribution.exceedance(self.threshold).round(3)
        self.warned = self.probability >= settings.warn_probability

    @cached_property
    def frame(self) -> pd.DataFrame:
        hours, nodes = self.median.shape
        shown = {"forecast": self.median, "low": self.low, "high": self.high, "mean": self.mean, **self.baselines}
        shown |= {name: getattr(self, name) for name in ("threshold", "probability", "warned", "capacity")}
        columns = {
            "series": np.tile(self.names, hours),
            "origin": self.origin,
            "time": np.repeat(self.times, nodes),
            "lead": np.repeat(np.arange(1, hours + 1), nodes),
        }
        return pd.DataFrame(columns | {name: values.ravel() for name, values in shown.items()}, copy=False)

    def totals(self, by: str) -> list[Totals]:
        """Of the shifts or days that lie wholly within the horizon."""
        context, profile = self.context, self.profile
        shifts = context.settings.shifts
        spans = [(shift.name, shift.start_hour, shift.hours) for shift in shifts] if by == "shift" else [("day", 0, 24)]
        days = range(self.slots[0] // 24, self.slots[-1] // 24 + 1)
        named = [(name, day * DAY + hour * HOUR, hours) for day in days for name, hour, hours in spans]
        edges = context.calendar.from_wall([at for _, start, hours in named for at in (start, start + hours * HOUR)])
        rate, variation, totals = context.settings.volumes.rate_per_person, profile.variation[self.columns], []
        for (name, _, _), (first, end) in zip(
            named, ((edges - self.origin) // HOUR).reshape(-1, 2).tolist(), strict=True
        ):
            if 0 <= first < end <= len(self.times):
                sums = self.distribution.total(slice(first, end))
                if by == "day" and (has_no_hours := profile.days_seen[self.columns] == 0).any():
                    stated = day_total(sums[0], variation, first // 24, profile.unit[self.columns])
                    sums = np.where(has_no_hours & ~profile.is_unseen[self.columns], stated, sums)
                mean, low, high = map(self._rounded, sums)
                # A day is staffed in shifts of the usual length.
                worked = (
                    end - first
                    if by == "shift"
                    else np.mean([shift.hours for shift in shifts] or [_DEFAULT_SHIFT_HOURS])
                )
                people = None if rate is None else np.ceil(mean / (rate * worked))
                totals.append(Totals(name, first + 1, end - first, mean, low, high, people))
        return sorted(totals, key=lambda total: total.lead)

    def totals_frame(self, by: str) -> pd.DataFrame:
        frames = [
            pd.DataFrame(
                {"series": self.names, "name": total.name, "origin": self.origin, "time": self.times[total.lead - 1]}
                | {"lead": total.lead, "forecast": total.mean, "low": total.low, "high": total.high, "mean": total.mean}
                | ({} if total.headcount is None else {"headcount": total.headcount.astype(np.int64)})
            )
            for total in self.totals(by)
        ]
        columns = ["series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean"]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=pd.Index(columns))

    def _rounded(self, values: Floats) -> Floats:
        return np.where(self.is_counts, values.round(2), values.round(6))


def _completed(forecast: Forecast, default: HourlyForecast) -> Forecast:
    """The default answers where the model does not, and for a node that has sent only days' totals."""
    profile = default.profile
    is_blank = np.isnan(forecast.mean) | ((profile.days_seen == 0) & ~profile.is_unseen)
    if not is_blank.any():
        return forecast
    quantiles = {level: np.where(is_blank, default.quantile(level), forecast.quantile(level)) for level in LEVELS}
    return Forecast(np.where(is_blank, default.mean, forecast.mean), quantiles)
