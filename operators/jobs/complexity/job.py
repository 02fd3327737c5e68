"""The complexity job: measures each closed window, classes it, and forecasts the next ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from propcache.api import cached_property

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, MINUTE, WINDOW, Seconds, Span
from ...core.results import Result
from ...core.warnings import Incident, WarningResult, span_of
from ...forecasting.base import Model
from ...forecasting.covariates import Covariates
from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.models.naive import seasonal_naive
from ...forecasting.models.workload.forecaster import WorkloadForecast, WorkloadForecaster
from ...forecasting.models.workload.panel import WINDOWS_A_DAY, between
from ...forecasting.models.workload.projection import Workload
from ...forecasting.numerics.arrays import Flags, Floats
from ...forecasting.predictor import Predictor
from ...forecasting.registry import PLUGINS, SEASONAL_NAIVE
from ...forecasting.selection import TrainingSet
from ...papers.handling_complexity.classes import CLASSES, HIGH, classify, high_from
from ...papers.handling_complexity.series import MEASURES, NETWORKS, NODES, SERIES, by_network
from .advice import Advice, advise
from .drivers import explain
from .messages import coming_windows, describe
from .panel import read_panel
from .published import PublishedWindows
from .results import ComplexityResult
from .scenarios import Scenarios
from .settings import LONGEST_HORIZON
from .training import CLASSES_TASK, COMPLEXITY_TASK, ClassTrainingSet, WindowTrainingSet
from .view import rolling_view
from .warnings import warn
from .window_cache import WindowCache

# Nodes above this quantile of the look-back make a warning worth an alert. Set by hand: about one window a day.
_UNUSUAL = 0.98


class _Issue:
    """All that is said from one watermark with one pair of models."""

    def __init__(self, context: Context, cache: WindowCache, predictor: Predictor, classes: Model) -> None:
        self._context, self._cache, self._classes, self.time = context, cache, classes, cache.until
        self._horizon = context.settings.complexity.horizon
        self.history, self._call_names = read_panel(context, cache)
        self._is_known = cache.is_known(self.history.windows[-1:])[0]
        self._forecast = predictor.predict(self.history, Covariates(), self._horizon)
        self._label, self._scenarios = predictor.label, Scenarios.of(self._forecast, predictor.model, self.history)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        scenarios, leads = self._scenarios, np.repeat(np.arange(self._horizon), len(SERIES))
        series, baseline = np.resize(SERIES, len(leads)), np.resize(scenarios.present, len(leads))
        bounds = scenarios.expected.ravel(), scenarios.low.ravel(), scenarios.high.ravel()
        columns = series, self.time, self.time + leads * WINDOW, leads + 1, *bounds, baseline
        day = self.history.read(self.history.end - WINDOWS_A_DAY, self.history.end)
        others = {
            OTHER_BASELINE + SEASONAL_NAIVE: seasonal_naive(self.history, self._horizon).ravel(),
            OTHER_BASELINE + "mean": np.resize(np.nanmean(day, axis=0), len(leads)),
        }
        rows = pd.DataFrame(dict(zip(FORECAST_COLUMNS, columns, strict=True)) | others)
        rows["class"] = np.array(CLASSES, object)[self._chances.argmax(axis=-1)].repeat(len(MEASURES))
        return rows.loc[np.resize(self._is_known.repeat(len(MEASURES)), len(rows))]

    @cached_property
    def _chances(self) -> Floats:
        return self._scenarios.chances(self._classes.artifact)

    @cached_property
    def newest(self) -> list[ComplexityResult]:
        context, forecast, history = self._context, self._forecast, self.history
        work = forecast.workload if isinstance(forecast, WorkloadForecast) else Workload.of(history, self._horizon)
        drivers = explain(history, work, self._call_names)
        return [
            msgspec.structs.replace(
                describe(context, network, history.windows[-1:], self._cache.names)[0],
                model=self._label,
                forecast=coming_windows(self._scenarios, self._chances, network, self.time, context.calendar),
                drivers=drivers[network],
            )
            for network in compress(NETWORKS, self._is_known)
        ]

    def advice(self, newest: ComplexityResult, crowded: slice) -> Advice:
        """Where the published windows have no room, the `workload` model looks further."""
        limit = high_from(self._classes.artifact, newest.network)
        likely = self._context.settings.complexity.warning_probability
        advice = advise(newest, newest.forecast, crowded, limit, likely)
        if advice.room or self._horizon >= LONGEST_HORIZON:
            return advice
        scenarios, chances = self._further
        later = coming_windows(scenarios, chances, newest.network, self.time, self._context.calendar)[self._horizon :]
        return advise(newest, [*newest.forecast, *later], crowded, limit, likely)

    @cached_property
    def _further(self) -> tuple[Scenarios, Floats]:
        forecast = WorkloadForecaster().predict({}, self.history, Covariates(), LONGEST_HORIZON)
        scenarios = Scenarios.of(forecast, Model(COMPLEXITY_TASK.default), self.history)
        return scenarios, scenarios.chances(self._classes.artifact)


class ComplexityJob(Job):
    tasks = (COMPLEXITY_TASK, CLASSES_TASK)
    baseline_name = "persistence"
    scored_leads = (1, 3, 6)
    patience_seconds = DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        name, settings = COMPLEXITY_TASK.name, context.settings
        self._named = {settings.models.get(name, ""), *settings.challengers.get(name, ())}
        # A model that needs an extra is refused now, and not at its first challenge.
        for model in self._named & COMPLEXITY_TASK.batch.keys():
            COMPLEXITY_TASK.create(model)
        self._cache = WindowCache(context)
        self._predictor, self._classes = Predictor(COMPLEXITY_TASK, context.model(name)), Model(CLASSES_TASK.default)
        self._issued: _Issue | None = None
        self._has_news = True
        self._live_minute: int | None = None
        self._view: dict[str, Any] | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, cache = self.context, self._cache
        closed = context.closed_until("moves", WINDOW)
        is_revised = closed is not None and cache.update(closed, changes.get("moves"))
        self.watermark = cache.until if len(cache.windows) else None
        model, classes = context.model(COMPLEXITY_TASK.name), context.model(CLASSES_TASK.name)
        if is_revised or "calls" in changes or (model, classes) != (self._predictor.model, self._classes):
            self._predictor = self._predictor if model == self._predictor.model else Predictor(COMPLEXITY_TASK, model)
            self._classes, self._issued, self._has_news, self._view = classes, None, True, None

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
        newest = self._issue.newest if self._issue else []
        if not self._has_news:
            return newest
        self._has_news = False
        return [*self._earlier_windows(), *newest, *self._warnings()]

    def forecasts(self) -> pd.DataFrame:
        return self._issue.forecasts if self._issue else pd.DataFrame({name: [] for name in FORECAST_COLUMNS})

    def model_label(self) -> str:
        return self._predictor.label

    def actuals(self, since: int) -> pd.DataFrame:
        cache, times = self._cache, np.empty(0, np.int64)
        if self.watermark is not None:
            first = max(self.context.calendar.floor(since, WINDOW), int(cache.windows["time"][0]))
            times = np.arange(first, self.watermark, WINDOW)
        rows = cache.at(times)
        columns = {"series": np.tile(SERIES, len(times)), "time": np.repeat(times, len(SERIES))}
        is_known = cache.is_known(rows).repeat(len(MEASURES))
        return pd.DataFrame(columns | {"actual": rows["measures"].ravel()}).loc[is_known]

    def training_set(self, task: str) -> TrainingSet | None:
        if self.watermark is None:
            return None
        settings, cache = self.context.settings, self._cache
        if task == CLASSES_TASK.name:
            return ClassTrainingSet.of(between(cache.windows, cache.since, cache.until), cache.until, self._classes)
        history = self._issued.history if self._issued else read_panel(self.context, cache)[0]
        has_plugin = not PLUGINS.keys().isdisjoint({*self._named, self._predictor.model.name})
        return WindowTrainingSet.of(history, settings.complexity.horizon, task in settings.models, has_plugin)

    def came_true(self, warning: WarningResult) -> bool | None:
        start, end = span_of(warning)
        was_high = self._was_high(warning.subject, np.arange(start, min(end, self._cache.until), WINDOW)).any()
        return True if was_high else False if end <= self._cache.until else None

    def incidents(self, since: int) -> Iterator[Incident]:
        """Each run of `high` windows, by its first."""
        times = np.arange(max(since, self._cache.since) - WINDOW, self._cache.until, WINDOW)
        for network in NETWORKS:
            is_high = self._was_high(network, times)
            for start in times[1:][is_high[1:] & ~is_high[:-1]].tolist():
                yield Incident("complexity", network, start, start + WINDOW)

    def view(self) -> Mapping[str, Any]:
        if self._view is None:
            self._view = self._look()
        return self._view

    @property
    def _issue(self) -> _Issue | None:
        if self._issued is None and self.watermark is not None:
            self._issued = _Issue(self.context, self._cache, self._predictor, self._classes)
        return self._issued

    def _was_high(self, subject: str, times: Seconds) -> Flags:
        place = NETWORKS.index(subject)
        return classify(self._classes.artifact, NETWORKS[place], self._cache.at(times)["measures"][:, place]) == HIGH

    def _earlier_windows(self) -> list[ComplexityResult]:
        context, cache = self.context, self._cache
        rows, is_news = PublishedWindows(context.memo, context.calendar.zone.key).take_news(cache)
        if self.watermark is not None:
            is_news[rows["time"] == self.watermark - WINDOW] = False
        is_news &= cache.is_known(rows)
        results = []
        for network, news in zip(NETWORKS, (rows[column] for column in is_news.T), strict=True):
            results += zip(news["time"].tolist(), describe(context, network, news, cache.names), strict=True)
        return [result for _, result in sorted(results, key=lambda pair: pair[0])]

    def _warnings(self) -> Sequence[Result]:
        current = []
        if (issue := self._issue) is not None:
            nodes = np.quantile(by_network(issue.history.values)[..., NODES], _UNUSUAL, axis=0)
            unusual = dict(zip(NETWORKS, nodes.tolist(), strict=True))
            current = [warn(self.context, new, issue.time, unusual[new.network], issue.advice) for new in issue.newest]
        return self.context.warnings.replace_all(filter(None, current))

    def _look(self) -> dict[str, Any]:
        context, end = self.context, self._live_minute
        if end is None:
            busy = self._cache.windows["time"]
            blocks = list(context.facts["moves"].scan(*busy[-1:].tolist(), columns=["time"]))
            if not blocks:
                return {}
            end = blocks[-1]["time"][-1].as_py() // MINUTE * MINUTE + MINUTE
        networks = rolling_view(context, self._cache, end)
        for view in networks.values():
            view["forecast"], view["drivers"] = [], []
        for newest in self._issue.newest if self._issue else []:
            if newest.network in networks:
                networks[newest.network]["forecast"] = msgspec.to_builtins(newest.forecast)
                networks[newest.network]["drivers"] = newest.drivers
        span = {"from": context.calendar.text(end - WINDOW), "to": context.calendar.text(end)}
        return {**span, "live": self._live_minute is not None, "networks": networks}
