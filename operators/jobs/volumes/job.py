"""The jobs that forecast hourly volumes: of a network's nodes, and of a terminal's cranes and blocks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, HOUR, Span
from ...core.results import Result
from ...core.warnings import Incident, Outcome, WarningResult
from ...forecasting.backtesting import Folds
from ...forecasting.base import Model
from ...forecasting.metrics import wape
from ...forecasting.models.seasonal_profile.boosted import Boosted
from ...forecasting.models.seasonal_profile.forecaster import Blend, SevenDayMedian
from ...forecasting.models.seasonal_profile.hindcasts import TRAINING_NODES, drawn_folds
from ...forecasting.panel import HOURS
from ...forecasting.predictor import Predictor
from ...forecasting.registry import SEASONAL_NAIVE, Task
from ...forecasting.selection import PanelTrainingSet, TrainingSet
from ...forecasting.volume_panel import VolumePanel
from ...papers.node_forecasting.forest import NodeForest
from .baselines import SimpleBaselines
from .closed_hours import ClosedHours
from .covariates import read_covariates
from .load_outcomes import LoadOutcomes
from .messages import node_forecasts
from .overloads import Overloads, high_loads
from .routes.effects import Effect
from .routes.impacts import impact_news, impact_summary
from .routes.plans import Plan, build_plans
from .site_forecast import DayInputs, SiteForecast
from .sources import Readings, read_volumes
from .table import VolumeTable

# Twelve weeks: the profile's eight, before each of the days that models are fitted and calibrated on.
_WINDOW_DAYS = 84
# The least that a challenge needs, set by hand: days with records, and hours with volume to fit to.
_DAYS_TO_TRAIN, _HOURS_TO_TRAIN = 5, 30
# Models are judged on forecasts issued in this last span, at leads up to this.
_HOLDOUT, _JUDGED_LEADS = 36 * HOUR, 24
# A baseline that has won stands aside for this many days after a holiday, an event or a route change.
_UNSETTLED_DAYS = 7
# A node's hours count towards training once it has this many.
_LEAST_NODE_HOURS = 24


def volume_task(name: str) -> Task:
    return Task(
        name,
        online={"blend": Blend, "naive": SevenDayMedian},
        batch={"boosted": Boosted, "forest": NodeForest},
        challengers=("boosted",),
        retrain_seconds=3 * DAY,
        period=HOURS,
        baselines=("naive", SEASONAL_NAIVE),
    )


@dataclass
class _Day:
    """What was worked out from the history before the watermark's midnight."""

    inputs: DayInputs
    plans: list[Plan]
    effects: list[Effect]
    are_impacts_told: bool = False


class VolumesJob(Job):
    """Its caches are layers, each dropped when what it rests on changes: table, day, forecast."""

    tasks = (volume_task("volumes"),)
    baseline_name = "median of 7 days"
    scored_leads = (1, 6, 24)
    patience_seconds = DAY
    _source: ClassVar[Literal["volumes", "equipment"]] = "volumes"
    _kind: ClassVar[str] = "volumes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Expiry is not reported, so the window stays inside what is retained.
        days = min(_WINDOW_DAYS, max(getattr(context.settings.retention_days, self._kind) - 1, 2))
        self._table = VolumeTable(self._read, context.calendar, days)
        self._closed_hours = ClosedHours(context, self._table, None, self._kind == "moves")
        self._day_mark: object = None
        self._day: _Day | None = None
        self._default = self._serving = Predictor(self.tasks[0], Model(self.tasks[0].default))
        self._forecast: SiteForecast | None = None
        self._is_told = False

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, table, revised = self.context, self._table, changes.get(self._kind)
        before, closed = (self.watermark, table.first_day), context.closed_until(self._kind, HOUR)
        table.update(revised, closed)
        self._closed_hours = closed_hours = ClosedHours(context, table, closed, self._kind == "moves")
        self.watermark = closed_hours.watermark
        is_still = before == (self.watermark, table.first_day) and not changes.keys() - {self._kind}
        if self._has_new_model():
            self._default = Predictor(self.tasks[0], self._default.model)
            self._serving = Predictor(self.tasks[0], context.model(self._source))
        elif is_still and (revised is None or revised.first >= (self.watermark or 0)):
            return
        self._forecast, self._is_told = None, False
        midnight = int(context.calendar.from_wall([closed_hours.day * DAY])[0])
        zeros = closed_hours.is_zero[: table.row_of(midnight)].tobytes()
        mark = (table.first_day, closed_hours.day, table.names[closed_hours.known].tolist(), zeros)
        is_revised = (revised and revised.first < midnight) or changes.keys() & {"routes", "events"}
        if mark != self._day_mark or is_revised:
            self._day_mark, self._day = mark, None

    def results(self) -> Iterable[Result]:
        if self._is_told:
            return []
        self._is_told = True
        forecast, book, has_hours = self._current(), self.context.warnings, self._table.has_hours
        if forecast is None:
            return book.replace_all([])
        news: list[Result] = [*book.replace_all(Overloads(forecast, self._source).current() if has_hours else [])]
        if not (day := self._of_day()).are_impacts_told:
            day.are_impacts_told = True
            news += impact_news(self.context, day.effects, day.plans, day.inputs.history.names, forecast.origin)
        return chain(node_forecasts(forecast, self._source, has_hours), news)

    def forecasts(self) -> pd.DataFrame:
        forecast = self._current() if self._table.has_hours else None
        return pd.DataFrame(columns=pd.Index(FORECAST_COLUMNS)) if forecast is None else forecast.frame

    def model_label(self) -> str:
        return forecast.model if (forecast := self._current()) else super().model_label()

    def totals(self, by: str) -> pd.DataFrame | None:
        forecast = self._current() if self._table.has_hours or by == "day" else None
        return None if forecast is None else forecast.totals_frame(by)

    def actuals(self, since: int) -> pd.DataFrame:
        table = self._table
        rows = slice(table.row_of(since), self._closed_hours.rows)
        values = self._closed_hours.actuals(rows)
        columns = {"series": table.names, "time": table.times[rows, None], "actual": values}
        is_known = ~np.isnan(values)
        return pd.DataFrame(
            {name: np.broadcast_to(each, values.shape)[is_known] for name, each in columns.items()}, copy=False
        )

    def training_set(self, task: str) -> TrainingSet | None:
        table, closed_hours = self._table, self._closed_hours
        heard = np.flatnonzero(table.is_heard[: closed_hours.rows])
        if self.watermark is None or len(np.unique(table.slots[heard] // 24)) < _DAYS_TO_TRAIN:
            return None
        history, holdout = self._history().sample_by_size(TRAINING_NODES), self.watermark - _HOLDOUT
        slot = int(HOURS.slots(self.context.calendar, [holdout])[0])
        drawn = [drawn_folds(day, farthest=_JUDGED_LEADS) for day in range(slot // 24, closed_hours.day + 1)]
        origins, leads = np.concatenate(drawn, axis=1)
        is_held_out = (slot <= origins) & (origins < history.end)
        folds = Folds(origins[is_held_out], leads[is_held_out])
        return PanelTrainingSet(self.tasks[0], history, holdout, folds, wape) if _can_train(history, slot) else None

    def came_true(self, warning: WarningResult) -> bool | None:
        return self._outcomes().came_true(warning)

    def incidents(self, since: int) -> Iterable[Incident]:
        return self._outcomes().incidents(since, self.context.settings.volumes.horizon)

    def hindcast_warnings(self, until: int) -> Iterable[Outcome]:
        return self._outcomes().hindcast(self.tasks[0].create(self.tasks[0].default), until)

    def view(self) -> Mapping[str, Any]:
        if self._current() is None or not (day := self._of_day()).effects or day.effects[-1].plan.before is None:
            return {}
        return {"route_impact": impact_summary(self.context, day.effects[-1], day.inputs.history.names)}

    def _outcomes(self) -> LoadOutcomes:
        return LoadOutcomes(self.context, self._history(), self._of_day().inputs.high_load)

    def _has_new_model(self) -> bool:
        return self._serving.model.label != self.context.model(self._source).label

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        return read_volumes(self.context.facts["volumes"], self.context.calendar, since, until)

    def _of_day(self) -> _Day:
        if self._day is None:
            context, history = self.context, self._closed_hours.panel()
            plans = build_plans(context.facts["routes"].read().to_pylist() if self._kind == "volumes" else ())
            covariates, effects = read_covariates(context, plans, history)
            baselines = SimpleBaselines(history, history.end // 24 * 24, context.settings.volumes.horizon)
            inputs = DayInputs(replace(history, covariates=covariates), baselines, high_loads(history))
            self._day = _Day(inputs, plans, effects)
        return self._day

    def _history(self) -> VolumePanel:
        return replace(self._of_day().inputs.history, end=self._closed_hours.slot, source=self._closed_hours)

    def _current(self) -> SiteForecast | None:
        if self._forecast is None and self.watermark is not None and (active := self._closed_hours.is_active()).any():
            inputs = self._of_day().inputs._replace(history=self._history())
            serving = self._default if self._is_baseline_blind(inputs.history) else self._serving
            self._forecast = SiteForecast(self.context, inputs, serving, self._default, active, self.watermark)
        return self._forecast

    def _is_baseline_blind(self, history: VolumePanel) -> bool:
        """A baseline that has won its place would ignore what is announced, and repeat what last week's did."""
        settings = self.context.settings
        has_won = self._serving.model.name in self.tasks[0].baselines and self._source not in settings.models
        return has_won and history.covariates.has_any(
            history.end - _UNSETTLED_DAYS * 24, history.end + settings.volumes.horizon
        )


def _can_train(history: VolumePanel, holdout: int) -> bool:
    """Whether there is anything to learn from after the first day, and anything to judge by."""
    if len(days := history.reported_days()) < 2:
        return False
    hours = history.read(days[1] * 24, max(holdout, days[1] * 24))
    useful = np.count_nonzero(hours[:, (~np.isnan(hours)).sum(axis=0) >= _LEAST_NODE_HOURS] > 0)
    return bool(useful >= _HOURS_TO_TRAIN and (history.read(holdout, history.end) > 0).any())
