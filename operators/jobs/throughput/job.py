"""The throughput job: each flow's next twelve months, and their total."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, Seconds, Span
from ...forecasting.backtesting import Folds
from ...forecasting.covariates import Covariates
from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.models.monthly.panel import YEAR, Flow, PortPanel, Releases
from ...forecasting.models.monthly.pretrained import combined_flows
from ...forecasting.numerics.arrays import Flags, Floats, filled
from ...forecasting.numerics.torch import require_torch
from ...forecasting.predictor import Predictor
from ...forecasting.selection import PanelTrainingSet, TrainingSet
from .models import TASK
from .reading import read_flows, read_indicators
from .report import by_flow, report
from .results import ThroughputForecast

# Two years of examples, each two years long, and then the holdout.
_LEAST_MONTHS_TO_TRAIN = 5 * YEAR
# Models are judged from each quarter of the holdout.
_JUDGED_EVERY = 3
# The latest figure, and the mean of the latest twelve.
_OTHER_BASELINES = (f"{OTHER_BASELINE}last-month", f"{OTHER_BASELINE}year-mean")


class ThroughputJob(Job):
    tasks = (TASK,)
    scored_leads = (1, 3, 6, 12)
    patience_seconds = 400 * DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._horizon = context.settings.throughput.horizon
        self._flows: dict[str, Flow] = {}
        self._indicators: dict[str, Releases] = {}
        self._predictor: Predictor | None = None
        self._reports: dict[str, ThroughputForecast] | None = None
        self._label: str | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, model, before = self.context, self.context.model(TASK.name), self._flows
        if "indicators" in changes or self._predictor is None:
            self._indicators = read_indicators(context.facts["indicators"].read(), context.calendar)
        if "throughput" in changes or self._predictor is None:
            self._flows = read_flows(context.facts["throughput"].read())
            origins = [flow.origin for flow in self._flows.values()]
            self.watermark = self._start_of(max(origins)) if origins else None
        # A new predictor also lets go of what the last one kept for a flow that was withdrawn.
        if self._predictor is None or self._predictor.model.label != model.label or before.keys() - self._flows.keys():
            settings = context.settings
            for name in (model.name, settings.models.get(TASK.name, ""), *settings.challengers.get(TASK.name, ())):
                if name in TASK.batch:
                    require_torch(name)
            self._predictor, self._reports, self._label = Predictor(TASK, model), None, None
        if "indicators" in changes or self._flows != before:
            self._reports = None

    def results(self) -> Sequence[ThroughputForecast]:
        if self._reports is None and self._predictor:
            origins = {flow.origin for flow in self._flows.values()}
            self._reports = {each.flow: each for origin in origins for each in self._forecast(self._predictor, origin)}
        return [self._reports[name] for name in self._flows] if self._reports else []

    def forecasts(self) -> pd.DataFrame:
        rows, starts = [], cache(self._months_from)
        for result in self.results():
            flow = self._flows[result.flow]
            times = starts(flow.origin)
            known = flow.values[np.isfinite(flow.values)]
            others = known[-1], known[-YEAR:].mean()
            rows += [
                (result.flow, times[0], time, each.lead, each.forecast, each.low, each.high, each.baseline, *others)
                for time, each in zip(times, result.months, strict=True)
            ]
        return pd.DataFrame(rows, columns=pd.Index([*FORECAST_COLUMNS, *_OTHER_BASELINES]))

    def drop_forecasts(self) -> None:
        self._reports = None

    def model_label(self) -> str:
        return self._label or super().model_label()

    def actuals(self, since: int) -> pd.DataFrame:
        calendar = self.context.calendar
        first = calendar.month_of([since])[0]
        known = [
            (name, month, teu)
            for name, flow in self._flows.items()
            for month, teu in zip(flow.months.tolist(), flow.values.tolist(), strict=True)
            if month >= first and not np.isnan(teu)
        ]
        rows = pd.DataFrame(known, columns=pd.Index(["series", "time", "actual"]))
        return rows.assign(time=calendar.month_start(rows["time"]))

    def training_set(self, task: str) -> TrainingSet | None:
        if not any(flow.months_with_cargo >= _LEAST_MONTHS_TO_TRAIN for flow in self._flows.values()):
            return None
        port = self._port()
        folds = Folds.grid(np.arange(port.end - YEAR, port.end, _JUDGED_EVERY), YEAR)
        # As when serving, a flow is forecast only from just after a known month.
        is_judged = np.isfinite(Folds(folds.origins, 0 * folds.leads).actuals(port) + folds.actuals(port))
        return PanelTrainingSet(TASK, port, self._start_of(port.end - YEAR), folds, partial(_log_error, is_judged))

    def view(self) -> Mapping[str, Any]:
        years = {
            result.flow: {"model": result.model, "fallback": result.fallback, **msgspec.to_builtins(result.year)}
            for result in self.results()
        }
        return {"years": years}

    def _forecast(self, predictor: Predictor, origin: int) -> list[ThroughputForecast]:
        """Of the flows that end at that origin."""
        context, flows = self.context, self._flows
        port = self._port().before(origin).of_series(np.flatnonzero([flow.origin == origin for flow in flows.values()]))
        port = replace(port, start=min(flows[name].first for name in port.names))
        horizon = max(self._horizon, YEAR)
        forecasts = by_flow(predictor.predict(port, Covariates(), horizon))
        self._label = predictor.label
        if added := context.pretrained.contribution(port, horizon):
            forecasts, self._label = combined_flows(forecasts, predictor.label, added), added.label(predictor.label)
        times = context.calendar.texts(self._months_from(origin))
        return [
            report(context.site, name, flows[name], forecast, predictor.label, times)
            for name, forecast in zip(port.names, forecasts, strict=True)
        ]

    def _port(self) -> PortPanel:
        port, context = PortPanel.of_flows(self._flows), self.context
        return replace(port, indicators=self._indicators, country=context.settings.country, calendar=context.calendar)

    def _months_from(self, origin: int) -> Seconds:
        return self.context.calendar.month_start(origin + np.arange(self._horizon))

    def _start_of(self, month: int) -> int:
        return int(self.context.calendar.month_start([month])[0])


def _log_error(is_judged: Flags, points: Floats, actuals: Floats) -> float:
    """The mean absolute error of logarithms, in percent. No answer counts as a forecast of zero."""
    errors = np.abs(np.log1p(filled(points)) - np.log1p(actuals))[is_judged]
    return 100 * float(errors.mean()) if len(errors) else np.inf
