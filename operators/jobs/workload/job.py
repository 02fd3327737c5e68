"""The workload job: moves and calls in, each coming shift's lifts and machines out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, HOUR, Span
from ...core.results import Result, result_key
from ...core.warnings import LOAD_CAPACITY, Incident, WarningResult, span_of
from ...forecasting.models.ship_work.terminal import Terminal
from ...forecasting.registry import Task
from ...workload.reader import TerminalReader
from .forecast import ShiftForecast, stated_machines
from .results import TerminalWorkload
from .shifts import ShiftSpan, done_in, one_at_a_time, shifts_from
from .shortages import shortages

# The one model is worked out from the facts at each origin, so nothing is trained.
TASK = Task("workload", online={"workload": lambda: None}, batch={}, challengers=(), retrain_seconds=DAY)


class WorkloadJob(Job):
    tasks = (TASK,)
    baseline_name = "median of 7 days"
    scored_leads = (1, 3)
    patience_seconds = 2 * DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._reader = TerminalReader(context)
        self._forecast: ShiftForecast | None = None
        self._actuals: tuple[Terminal, pd.DataFrame] | None = None
        self._told: ShiftForecast | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        self._reader.follow(changes)
        self.watermark = self.context.closed_until("moves", HOUR)
        if "capacities" in changes:
            self._forecast = None

    def results(self) -> Sequence[Result]:
        context, forecast = self.context, self._current()
        if forecast is self._told and forecast is not None:
            return []
        self._told = forecast
        if forecast is None:
            return context.warnings.replace_all([])
        origin = context.calendar.text(forecast.terminal.origin)
        key, model = result_key(context.site, origin), self.model_label()
        result = TerminalWorkload(site=context.site, key=key, origin=origin, model=model, shifts=forecast.shifts)
        return [result, *context.warnings.replace_all(list(shortages(context, forecast)))]

    def forecasts(self) -> pd.DataFrame:
        return forecast.frame if (forecast := self._current()) else pd.DataFrame(columns=pd.Index(FORECAST_COLUMNS))

    def actuals(self, since: int) -> pd.DataFrame:
        """It is asked after every batch of moves, and seldom has news."""
        terminal = self._reader.at(self.watermark or 0)
        if self._actuals is None or self._actuals[0] is not terminal:
            spans = one_at_a_time(self._ended(terminal.start))
            done = self._done(spans).assign(time=np.array([span.start for span in spans], np.int64))
            self._actuals = terminal, done.melt("time", var_name="series", value_name="actual").dropna()
        rows = self._actuals[1]
        return rows.loc[rows["time"].to_numpy() >= since - DAY]

    def came_true(self, warning: WarningResult) -> bool | None:
        """A shift cannot use more than it has, so using all of it counts too."""
        used = self._done([ShiftSpan(*span_of(warning), "")])[warning.subject].iloc[0]
        return None if pd.isna(used) else bool(used >= warning.threshold)

    def incidents(self, since: int) -> Iterator[Incident]:
        """A warning is of a coming shift, so a shift counts once it has ended."""
        spans = [span for span in self._ended(since - DAY) if span.end > since]
        for span, (_, done) in zip(spans, self._done(spans).iterrows(), strict=True):
            for name, available in stated_machines(self.context, span).items():
                if done[name] > available:
                    yield Incident(LOAD_CAPACITY, name, span.start + 1, span.end - 1)

    def training_set(self, task: str) -> None:
        return None

    def view(self) -> Mapping[str, Any]:
        return {"shifts": msgspec.to_builtins(forecast.shifts)} if (forecast := self._current()) else {}

    def _current(self) -> ShiftForecast | None:
        if self.watermark is None:
            return None
        terminal = self._reader.at(self.watermark)
        if self._forecast is None or self._forecast.terminal is not terminal:
            self._forecast = ShiftForecast(self.context, terminal)
        return self._forecast

    def _ended(self, since: int) -> list[ShiftSpan]:
        if self.watermark is None:
            return []
        context, first = self.context, max(since, self._reader.at(self.watermark).start)
        spans = shifts_from(context.calendar, context.settings.shifts, min(first, self.watermark), self.watermark)
        return [span for span in spans if span.end <= self.watermark]

    def _done(self, spans: list[ShiftSpan]) -> pd.DataFrame:
        return done_in(self._reader.at(self.watermark or 0), spans)
