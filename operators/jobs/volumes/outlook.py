"""All that is forecast from one origin, as arrays of hours by nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.job import Context
from ...core.periods import DAY, HOUR
from ...forecasting.models.seasonal_profile.drafts import draft_of
from ...forecasting.models.seasonal_profile.models import Predictor, naive
from ...forecasting.models.seasonal_profile.signals import Signals, signals_of
from ...forecasting.models.seasonal_profile.spread import Distribution, Spread, day_total
from ...forecasting.models.seasonal_profile.today import Today
from ...forecasting.numerics.arrays import Flags, Floats, Ints, filled
from ...forecasting.numerics.slicing import gathered, slices
from .agenda import read_capacities, slots_of

# Signals are dozens of arrays, so their slices are smaller than others by this factor.
_SIGNAL_WEIGHT = 2


@dataclass(frozen=True)
class Basis:
    """What holds for a whole local day."""

    today: Today
    spread: Spread
    predict: Predictor
    model: str
    # Each node's 90th percentile, or NaN.
    high_load: Floats
    # Whether it serves only one outlook, which frees what it can as early as it can.
    is_single_use: bool


class Totals(NamedTuple):
    """One shift or day, for every node."""

    name: str
    lead: int
    hours: int
    mean: Floats
    low: Floats
    high: Floats
    headcount: Floats | None


class Outlook:
    def __init__(
        self, context: Context, basis: Basis, names: np.ndarray, is_active: Flags, recent: Floats, origin: int
    ) -> None:
        self.context, self.basis, self.origin = context, basis, origin
        self.columns = np.flatnonzero(is_active)
        self.names = names[is_active]
        settings, spread = context.settings.volumes, basis.spread
        self.times = origin + HOUR * np.arange(settings.horizon)
        self.slots = slots_of(context.calendar, self.times)
        leads = np.maximum(self.slots - self.slots[0] + 1, 1)

        def part(rows: slice) -> tuple[Floats | Ints, ...]:
            return self._part(signals_of(basis.today, recent, np.full(len(leads[rows]), self.slots[0]), leads[rows]))

        parts = slices(len(leads), _SIGNAL_WEIGHT * len(is_active))
        centre, width, cell, self.baseline = gathered(part, parts, axis=0)
        if basis.is_single_use:
            basis.today.release_signal_sources()
        self.distribution = Distribution(centre, width, cell, basis.today.profile.unit == 1)
        self.forecast, self.mean = spread.median(self.distribution), self.rounded(spread.mean(self.distribution))
        self.low, self.high = spread.interval(self.distribution)
        self.capacity = read_capacities(context, self.names.tolist(), self.times)
        self.threshold = filled(self.capacity, basis.high_load[is_active])
        self.probability = spread.chance_of(self.distribution, self.threshold).round(3)
        self.warned = self.probability >= settings.warn_probability

    @cached_property
    def frame(self) -> pd.DataFrame:
        hours, nodes = self.forecast.shape
        shown = ("forecast", "low", "high", "mean", "baseline", "threshold", "probability", "warned", "capacity")
        columns = {
            "series": np.tile(self.names, hours),
            "origin": self.origin,
            "time": np.repeat(self.times, nodes),
            "lead": np.repeat(np.arange(1, hours + 1), nodes),
        }
        return pd.DataFrame(columns | {name: getattr(self, name).ravel() for name in shown}, copy=False)

    def totals(self, by: str) -> list[Totals]:
        """Of the shifts or days that lie wholly within the horizon."""
        context, profile = self.context, self.basis.today.profile
        shifts = context.settings.shifts
        spans = [(shift.name, shift.start_hour, shift.hours) for shift in shifts] if by == "shift" else [("day", 0, 24)]
        days = range(self.slots[0] // 24, self.slots[-1] // 24 + 1)
        named = [(name, day * DAY + hour * HOUR, hours) for day in days for name, hour, hours in spans]
        edges = context.calendar.from_wall([at for _, start, hours in named for at in (start, start + hours * HOUR)])
        rate, wobble, totals = context.settings.volumes.rate_per_person, profile.wobble[self.columns], []
        for (name, _, _), (first, end) in zip(
            named, ((edges - self.origin) // HOUR).reshape(-1, 2).tolist(), strict=True
        ):
            if 0 <= first < end <= len(self.times):
                sums = self.basis.spread.total(self.distribution, slice(first, end), wobble)
                if by == "day" and (has_no_hours := profile.days_seen[self.columns] == 0).any():
                    stated = day_total(sums[0], wobble, first // 24, profile.unit)
                    sums = np.where(has_no_hours & ~profile.is_unseen[self.columns], stated, sums)
                mean, low, high = map(self.rounded, sums)
                # A day is staffed in shifts of the usual length.
                worked = end - first if by == "shift" else np.mean([shift.hours for shift in shifts] or [8])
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

    def rounded(self, values: Floats) -> Floats:
        return values.round(2 if self.distribution.is_counts else 6)

    def _part(self, signals: Signals) -> tuple[Floats | Ints, ...]:
        centre, width, cell, _ = self.basis.spread.around(draft_of(signals, self.basis.predict))
        found = centre, width, cell.astype(np.uint8), naive(signals).astype(float)
        return tuple(values[:, self.columns] for values in found)
