"""The complexity job: measures each closed window, classes it, and forecasts the next ones."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, MINUTE, WINDOW, Span
from ...core.results import Result
from ...forecasting.base import Model
from ...forecasting.selection import TrainingSet
from .advice import warn
from .archive import Archive
from .classes import CLASSES_TASK, ClassLessons
from .drivers import explain
from .ledger import Ledger
from .measures import NODES, SERIES
from .messages import coming_windows, describe
from .models.forecasters import COMPLEXITY_TASK, ForecastLessons
from .models.lstm import require_torch
from .past import CALL_COLUMNS, Past, call_rows
from .prospect import Prospect
from .results import NETWORKS, ComplexityResult
from .view import rolling_view
from .windows import between, key_of
from .workload import Workload

# Three of each weekday, and a day to tell how far the ships then at berth had got.
LOOK_BACK = 22 * DAY
_CALLS_AROUND = 3 * DAY
# Nodes above this quantile of the look-back make a warning an alert.
_UNUSUAL = 0.98


class _Origin:
    """All that is said from one watermark with one pair of models. Each part is computed when first asked for."""

    def __init__(self, context: Context, archive: Archive, models: tuple[Model, Model]) -> None:
        self._context, self._archive, self.time = context, archive, archive.until
        self.models = models
        self._call_names: dict[int, str] = {}

    @cached_property
    def past(self) -> Past:
        context, archive, settings = self._context, self._archive, self._context.settings
        start = max(int(archive.windows["time"][0]), self.time - LOOK_BACK)
        calls = context.facts["calls"].read(start - _CALLS_AROUND, self.time + _CALLS_AROUND, CALL_COLUMNS)
        self._call_names = {key_of(name): name for name in calls["call"].to_pylist()}
        span, horizon = range(start, self.time, WINDOW), settings.complexity.horizon
        return Past.of(
            archive.windows, archive.work, call_rows(calls), span, context.calendar, settings.shifts, horizon
        )

    @cached_property
    def workload(self) -> Workload:
        return Workload.of(self.past)

    @cached_property
    def prospect(self) -> Prospect:
        return Prospect.of(self.models[0], self.past, self.workload)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        prospect, leads = self.prospect, np.repeat(np.arange(self.past.horizon), len(SERIES))
        series, baseline = np.resize(SERIES, len(leads)), np.resize(self.past.series[-1], len(leads))
        bounds = prospect.expected.ravel(), prospect.low.ravel(), prospect.high.ravel()
        columns = series, self.time, self.time + leads * WINDOW, leads + 1, *bounds, baseline
        return pd.DataFrame(dict(zip(FORECAST_COLUMNS, columns, strict=True)))

    @cached_property
    def newest(self) -> list[ComplexityResult]:
        context, (forecaster, classes) = self._context, self.models
        chances = self.prospect.chances(classes)
        drivers = explain(self.past, self.workload, self._call_names, context.calendar)
        return [
            msgspec.structs.replace(
                describe(context, network, self.past.windows[-1:], self._archive.names)[0],
                model=forecaster.label,
                forecast=coming_windows(self.prospect, chances, network, self.time, context.calendar),
                drivers=drivers[network],
            )
            for network in NETWORKS
        ]


class ComplexityJob(Job):
    tasks = (COMPLEXITY_TASK, CLASSES_TASK)
    scored_leads = (1, 3, 6)
    patience_seconds = DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        name, settings = COMPLEXITY_TASK.name, context.settings
        if "arima-lstm" in (settings.models.get(name), *settings.challengers.get(name, ())):
            require_torch()
        self._archive = Archive(context)
        self._origin: _Origin | None = None
        self._has_news = True
        self._live_minute: int | None = None
        self._view: dict[str, Any] | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, archive = self.context, self._archive
        closed = context.closed_until("moves", WINDOW)
        is_revised = closed is not None and archive.update(closed, changes.get("moves"))
        self.watermark = archive.until if len(archive.windows) else None
        models = context.model(COMPLEXITY_TASK.name), context.model(CLASSES_TASK.name)
        if is_revised or "calls" in changes or (self._origin and self._origin.models != models):
            self._origin = None if self.watermark is None else _Origin(context, archive, models)
            self._has_news, self._view = True, None

        # A feed that is further behind than this says nothing of the last 20 minutes, not even that they were idle.
        heard = max(closed or 0, changes["moves"].last if "moves" in changes and closed is None else 0)
        is_live = -WINDOW <= now - heard <= 2 * WINDOW + context.settings.grace_seconds
        minute = int(now) // MINUTE * MINUTE if is_live else None
        # Most fetches bring only moves of the present minute, which the view does not show yet.
        is_view_revised = "moves" in changes and (minute is None or changes["moves"].first < minute)
        if is_view_revised or minute != self._live_minute:
            self._view = None
        self._live_minute, self.wake_at = minute, None if minute is None else minute + MINUTE

    def results(self) -> Sequence[Result]:
        newest = self._origin.newest if self._origin else []
        if not self._has_news:
            return newest
        self._has_news = False
        return [*self._earlier_windows(), *newest, *self._warnings()]

    def forecasts(self) -> pd.DataFrame:
        return self._origin.forecasts if self._origin else pd.DataFrame({name: [] for name in FORECAST_COLUMNS})

    def actuals(self, since: int) -> pd.DataFrame:
        archive, times = self._archive, np.empty(0, np.int64)
        if self.watermark is not None:
            first = max(self.context.calendar.floor(since, WINDOW), int(archive.windows["time"][0]))
            times = np.arange(first, self.watermark, WINDOW)
        actual = archive.at(times)["measures"].ravel()
        return pd.DataFrame(
            {"series": np.tile(SERIES, len(times)), "time": np.repeat(times, len(SERIES)), "actual": actual}
        )

    def training_set(self, task: str) -> TrainingSet | None:
        if self._origin is None:
            return None
        if task == CLASSES_TASK.name:
            windows = between(self._archive.windows, self._archive.since, self._origin.time)
            return ClassLessons.of(windows, self._origin.time, self._origin.models[1])
        return ForecastLessons.of(self._origin.past, is_chosen=task in self.context.settings.models)

    def view(self) -> Mapping[str, Any]:
        if self._view is None:
            self._view = self._look()
        return self._view

    def _earlier_windows(self) -> list[ComplexityResult]:
        context, archive = self.context, self._archive
        rows, is_news = Ledger(context.memo, context.calendar.zone.key).take_news(archive)
        if self.watermark is not None:
            is_news[rows["time"] == self.watermark - WINDOW] = False
        results = []
        for network, news in zip(NETWORKS, (rows[column] for column in is_news.T), strict=True):
            results += zip(news["time"].tolist(), describe(context, network, news, archive.names), strict=True)
        return [result for _, result in sorted(results, key=lambda pair: pair[0])]

    def _warnings(self) -> Sequence[Result]:
        current = []
        if (origin := self._origin) is not None:
            unusual = np.quantile(origin.past.measures[..., NODES], _UNUSUAL, axis=0)
            pairs = zip(origin.newest, unusual.tolist(), strict=True)
            current = [warn(self.context, newest, origin.time, nodes) for newest, nodes in pairs]
        return self.context.warnings.replace_all(filter(None, current))

    def _look(self) -> dict[str, Any]:
        context, end = self.context, self._live_minute
        if end is None:
            busy = self._archive.windows["time"]
            blocks = list(context.facts["moves"].scan(*busy[-1:].tolist(), columns=["time"]))
            if not blocks:
                return {}
            end = blocks[-1]["time"][-1].as_py() // MINUTE * MINUTE + MINUTE
        networks = rolling_view(context, end)
        for view in networks.values():
            view["forecast"] = []
        for newest in self._origin.newest if self._origin else []:
            networks[newest.network]["forecast"] = msgspec.to_builtins(newest.forecast)
        span = {"from": context.calendar.text(end - WINDOW), "to": context.calendar.text(end)}
        return {**span, "live": self._live_minute is not None, "networks": networks}
