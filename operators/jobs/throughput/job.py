"""The throughput job: each flow's next twelve months, and their total."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, Span
from ...forecasting.selection import TrainingSet
from .forecaster import Forecaster
from .models import TASK, check_installed
from .report import report
from .results import ThroughputForecast
from .series import YEAR, Indicator, Port, Series, read_flows, read_indicators
from .training_set import ThroughputLessons

# Two years of windows, each two years long, and then the holdout.
_LEAST_MONTHS_TO_TRAIN = 5 * YEAR


class ThroughputJob(Job):
    tasks = (TASK,)
    scored_leads = (1, 3, 6, 12)
    patience_seconds = 400 * DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = context.settings
        for name in (settings.models.get(TASK.name), *settings.challengers.get(TASK.name, ())):
            check_installed(name)
        self._horizon = settings.throughput.horizon
        self._flows: dict[str, Series] = {}
        self._indicators: dict[str, Indicator] | None = None
        self._forecaster: Forecaster | None = None
        self._reports: dict[str, ThroughputForecast] = {}
        self._outlook: pd.DataFrame | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        model, revised = self.context.model(TASK.name), set()
        if "indicators" in changes:
            self._indicators = None
        if "throughput" in changes or self._forecaster is None:
            revised = self._read_flows()
        if self._forecaster is None or self._forecaster.model.label != model.label:
            self._forecaster = Forecaster(model, self._horizon)
            revised |= self._reports.keys()
        if self._forecaster.reads_whole_port and (revised or "indicators" in changes):
            revised |= self._reports.keys()
        for flow in revised:
            self._reports.pop(flow, None)
            self._outlook = None
            if flow not in self._flows:
                self._forecaster.forget(flow)

    def results(self) -> Sequence[ThroughputForecast]:
        if (forecaster := self._forecaster) is None:
            return []
        for flow in self._flows.keys() - self._reports.keys():
            series, context = self._flows[flow], self.context
            forecast = forecaster.forecast(self._port(forecaster.reads_whole_port), flow, series.origin)
            self._reports[flow] = report(context.site, flow, series, forecast, self._horizon, context.calendar)
        return [self._reports[flow] for flow in self._flows]

    def forecasts(self) -> pd.DataFrame:
        if self._outlook is None:
            rows = []
            for result in self.results():
                times = self.context.calendar.month_start(self._flows[result.flow].origin + np.arange(self._horizon))
                rows += [
                    (result.flow, times[0], time, month.lead, month.forecast, month.low, month.high, month.baseline)
                    for time, month in zip(times, result.months, strict=True)
                ]
            self._outlook = pd.DataFrame(rows, columns=pd.Index(FORECAST_COLUMNS))
        return self._outlook

    def actuals(self, since: int) -> pd.DataFrame:
        calendar = self.context.calendar
        first = calendar.month_of([since])[0]
        known = [
            (flow, month, teu)
            for flow, series in self._flows.items()
            for month, teu in zip(series.months.tolist(), series.teu.tolist(), strict=True)
            if month >= first and not np.isnan(teu)
        ]
        rows = pd.DataFrame(known, columns=pd.Index(["series", "time", "actual"]))
        return rows.assign(time=calendar.month_start(rows["time"]))

    def training_set(self, task: str) -> TrainingSet | None:
        if not any((series.teu > 0).sum() >= _LEAST_MONTHS_TO_TRAIN for series in self._flows.values()):
            return None
        month = max(series.origin for series in self._flows.values()) - YEAR
        return ThroughputLessons(self._port(with_indicators=True), month, self._start_of(month))

    def view(self) -> Mapping[str, Any]:
        years = {
            result.flow: {"model": result.model, "fallback": result.fallback, **msgspec.to_builtins(result.year)}
            for result in self.results()
        }
        return {"years": years}

    def _read_flows(self) -> set[str]:
        """Returns those that read differently now."""
        before, self._flows = self._flows, read_flows(self.context.facts["throughput"].read())
        origins = [series.origin for series in self._flows.values()]
        self.watermark = self._start_of(max(origins)) if origins else None
        old, new = ({(flow, each.fingerprint) for flow, each in flows.items()} for flows in (before, self._flows))
        return {flow for flow, _ in old ^ new}

    def _port(self, with_indicators: bool) -> Port:
        if with_indicators and self._indicators is None:
            self._indicators = read_indicators(self.context.facts["indicators"].read(), self.context.calendar)
        return Port(self._flows, self._indicators or {}, self.context.settings.country)

    def _start_of(self, month: int) -> int:
        return int(self.context.calendar.month_start([month])[0])
