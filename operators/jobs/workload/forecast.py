"""The coming shifts' needs, against what the site has."""

import numpy as np
import pandas as pd
from propcache.api import cached_property

from ...core.capacities import read_capacities
from ...core.job import FORECAST_COLUMNS, Context
from ...core.periods import DAY, HOUR
from ...forecasting.distribution import HIGH, LOW
from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.models.ship_work.outlook import Outlook
from ...forecasting.models.ship_work.terminal import MACHINES, Terminal
from ...forecasting.numerics.arrays import Floats, filled, known_mean, quantile
from .results import CallLifts, ExpectedMoves, Need, ShiftWorkload
from .shifts import ShiftSpan, done_in, one_at_a_time, shifts_from

_COLUMNS = [*FORECAST_COLUMNS, "name", "mean", "capacity", "threshold", "probability", "warned"]
_BASELINE_DAYS = 7
# Calls with fewer lifts in a shift than this, or beyond the busiest so many, are not named.
_LEAST_LIFTS, _MOST_CALLS = 1, 20


def stated_machines(context: Context, span: ShiftSpan) -> dict[str, float]:
    """The fewest during the shift, or NaN. A `capacities` record comes before a setting."""
    settings = np.array([getattr(context.settings.workload, name) for name in MACHINES], float)
    hourly = filled(read_capacities(context, MACHINES, np.arange(span.start, span.end + 1, HOUR)), settings)
    return dict(zip(MACHINES, np.fmin.reduce(hourly).tolist(), strict=True))


class ShiftForecast:
    def __init__(self, context: Context, terminal: Terminal) -> None:
        self.terminal, self._context, self._shifts, origin = terminal, context, context.settings.shifts, terminal.origin
        hours = context.settings.workload.horizon
        self.spans = shifts_from(context.calendar, self._shifts, origin, origin + hours * HOUR)
        outlook = Outlook(terminal, max(((span.end - origin) // HOUR for span in self.spans), default=1))
        self.shifts = [self._shift(outlook, span) for span in self.spans]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A lead counts shifts."""
        origin, likely = self.terminal.origin, self._context.settings.workload.warn_probability
        earlier = shifts_from(self._context.calendar, self._shifts, origin - (_BASELINE_DAYS + 1) * DAY, origin)
        done = done_in(self.terminal, earlier).set_axis([span.name for span in earlier]).dropna()
        shifts, rows = dict(zip(self.spans, self.shifts, strict=True)), []
        for lead, span in enumerate(one_at_a_time(self.spans), 1):
            same = done.loc[done.index == span.name].to_numpy()[-_BASELINE_DAYS:]
            means = known_mean(done.to_numpy()).tolist()
            for series, median, mean in zip(done.columns, quantile(same).tolist(), means, strict=True):
                if (amount := getattr(shifts[span], series)) is not None:
                    figures = amount.forecast, amount.low, amount.high, median, span.name, amount.forecast
                    limits = np.nan, np.nan, np.nan, False
                    if isinstance(amount, Need) and amount.stated:
                        chance = amount.probability
                        limits = amount.available, np.floor(amount.available) + 1, chance, chance >= likely
                    rows.append((series, origin, span.start, lead, *figures, *limits, mean))
        return pd.DataFrame(rows, columns=pd.Index([*_COLUMNS, OTHER_BASELINE + "mean"]))

    def _shift(self, outlook: Outlook, span: ShiftSpan) -> ShiftWorkload:
        hours = slice(*((instant - self.terminal.origin) // HOUR for instant in span[:2]))
        stated, amounts = stated_machines(self._context, span), {}
        for name, samples in outlook.needs(hours).items():
            if name not in stated:
                amounts[name] = ExpectedMoves(*_summary(samples))
                continue
            is_stated = not np.isnan(stated[name])
            available = stated[name] if is_stated else float(self.terminal.hours[name].max())
            amounts[name] = Need(*_summary(samples), available, is_stated, float((samples > available).mean()))
        calls = [CallLifts(ship.call, round(float(ship.lifts[hours].sum()), 1)) for ship in outlook.ships if ship.call]
        calls = sorted((call for call in calls if call.lifts >= _LEAST_LIFTS), key=lambda call: -call.lifts)
        time = self._context.calendar.text(span.start)
        return ShiftWorkload(
            name=span.name, time=time, hours=hours.stop - hours.start, calls=calls[:_MOST_CALLS], **amounts
        )


def _summary(samples: Floats) -> tuple[float, float, float]:
    mean, (low, high) = round(float(samples.mean()), 1), np.quantile(samples, (LOW, HIGH)).round().tolist()
    return mean, min(low, mean), max(high, mean)
