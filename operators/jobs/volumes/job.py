"""The jobs that forecast volumes: of a network's nodes, and of a terminal's cranes and blocks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, Span
from ...core.results import Result
from ...core.settings import SiteSettings
from ...core.warnings import Incident, Outcome, WarningResult
from ...forecasting.base import Model
from ...forecasting.metrics import wape
from ...forecasting.models.seasonal_profile.boosted import Boosted
from ...forecasting.models.seasonal_profile.forecaster import Blend, LongRange, SevenDayMedian
from ...forecasting.panel import DAYS, HOURS
from ...forecasting.predictor import Predictor
from ...forecasting.registry import SEASONAL_NAIVE, Task
from ...forecasting.selection import PanelTrainingSet, TrainingSet
from ...forecasting.volume_panel import VolumePanel
from ...history.facts import Facts
from ...papers.node_forecasting.forest import NodeForest
from . import cadence
from .baselines import SimpleBaselines, baselines_of
from .closed_periods import ClosedPeriods, ClosedSource
from .covariates import read_covariates, read_plans
from .day_table import DayTable, StoredDays
from .groups import Groups
from .horizon import check_horizon
from .load_outcomes import LoadOutcomes
from .messages import node_forecasts
from .notes import ONLY_DAYS, notes_on, notes_on_breaks
from .overloads import Overloads, high_loads
from .rosters.outputs import node_rosters, roster_frame
from .routes.effects import Effect
from .routes.impacts import impact_news, impact_of, impact_summary
from .routes.openings import read_openings
from .routes.plans import HeldPlans
from .site_forecast import NEAR_SECONDS, DayInputs, Serving, SiteForecast
from .sources import Readings, read_volumes
from .table import PeriodTable, VolumeTable
from .totals import parts_frame, past_days, totals_frame

# Twelve weeks: the profile's eight, before each of the days that models are fitted and calibrated on.
_WINDOW_DAYS = 84
# The periods with volume that a challenge needs to fit to, set by hand.
_PERIODS_TO_TRAIN = 30
# A baseline that has won stands aside for this many days after a holiday, an event or a route change.
_UNSETTLED_DAYS = 7
# A node's periods count towards training once it has this many.
_LEAST_NODE_PERIODS = 24


def volume_task(name: str) -> Task:
    return Task(
        name,
        online={"blend": Blend, "naive": SevenDayMedian, "long-range": LongRange},
        batch={"boosted": Boosted, "forest": NodeForest},
        challengers=("boosted",),
        retrain_seconds=cadence.retrain_seconds(HOURS),
        period=HOURS,
        baselines=("naive", SEASONAL_NAIVE),
    )


@dataclass
class _Day:
    """What was worked out from the history before the watermark's midnight."""

    inputs: DayInputs
    plans: HeldPlans
    effects: list[Effect]
    groups: Groups | None
    are_impacts_told: bool = False


class VolumesJob(Job):
    """Its caches are layers, each dropped when what it rests on changes: table, day, forecast."""

    tasks = (replace(volume_task("volumes"), takes_pretrained=True),)
    _source: ClassVar[Literal["volumes", "equipment"]] = "volumes"
    _kind: ClassVar[str] = "volumes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Expiry is not reported, so the window stays inside what is retained.
        days = min(_WINDOW_DAYS, max(getattr(context.settings.retention_days, self._kind) - 1, 2))
        self.tasks = self.tasks_at(context.settings, context.facts)
        self.period = period = self.tasks[0].period or HOURS
        self._leads = max(context.settings.volumes.horizon_seconds // period.seconds, 1)
        self.baseline_name = next(iter(baselines_of(period)))
        self.scored_leads, self.patience_seconds = cadence.scored_leads(period), cadence.patience_seconds(period)
        self._table: PeriodTable = (
            DayTable(context, days) if period == DAYS else VolumeTable(self._read, context.calendar, period, days)
        )
        self._earlier = StoredDays(context) if period != DAYS and self._kind == "volumes" else None
        self._closed_periods = ClosedPeriods(context, self._table, None, self._kind == "moves")
        self._day_mark: object = None
        self._day: _Day | None = None
        self._plans: HeldPlans | None = None
        self._default = self._serving = Predictor(self.tasks[0], Model(self.tasks[0].default))
        self._of_groups = Predictor(self.tasks[0], self._default.model)
        self._forecast: SiteForecast | None = None
        self._group_forecast: SiteForecast | None = None
        self._frame: pd.DataFrame | None = None
        self._is_told = False

    @classmethod
    def tasks_at(cls, settings: SiteSettings, facts: Mapping[str, Facts]) -> tuple[Task, ...]:
        """Moves are counted by the hour, whatever the period of the site's volumes."""
        period = cadence.site_period(settings, facts["volumes"]) if cls._kind == "volumes" else HOURS
        is_assumed, retrain = period == DAYS and not settings.volumes.period, cadence.retrain_seconds(period)
        return (replace(cls.tasks[0], period=period, is_period_assumed=is_assumed, retrain_seconds=retrain),)

    def is_outdated(self, changes: Mapping[str, Span]) -> bool:
        return self._kind in changes and self.tasks_at(self.context.settings, self.context.facts) != self.tasks

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, table, revised = self.context, self._table, changes.get(self._kind)
        before, closed = (self.watermark, table.first_day), context.closed_until(self._kind, self.period.seconds)
        table.update(revised, closed)
        if self._earlier:
            self._earlier.revise(revised)
        self._closed_periods = closed_periods = ClosedPeriods(context, table, closed, self._kind == "moves")
        self.watermark = closed_periods.watermark
        is_still = before == (self.watermark, table.first_day) and not changes.keys() - {self._kind}
        if self._has_new_model():
            self._default = Predictor(self.tasks[0], self._default.model)
            self._serving = Predictor(self.tasks[0], context.model(self._source))
        elif is_still and (revised is None or revised.first >= (self.watermark or 0)):
            return
        self.drop_forecasts()
        if self.watermark is not None:
            check_horizon(context.settings.volumes, self.period, int(closed_periods.is_active.sum()))
        midnight = int(context.calendar.from_wall([closed_periods.day * DAY])[0])
        zeros = closed_periods.is_zero[: table.row_of(midnight)].tobytes()
        mark = (table.first_day, closed_periods.day, table.names[closed_periods.known].tolist(), zeros)
        is_revised = (revised and revised.first < midnight) or changes.keys() - {self._kind, "capacities"}
        if mark != self._day_mark or "routes" in changes:
            self._plans = None
        if mark != self._day_mark or is_revised:
            self._day_mark, self._day = mark, None

    def drop_forecasts(self) -> None:
        self._forecast = self._group_forecast = self._frame = None
        self._is_told = False

    def results(self) -> Iterable[Result]:
        if self._is_told:
            return []
        self._is_told = True
        forecast, book = self._current(), self.context.warnings
        if forecast is None:
            return book.replace_all([])
        news: list[Result] = [*book.replace_all(self._overloads())]
        if not (day := self._of_day()).are_impacts_told:
            day.are_impacts_told = True
            news += impact_news(self.context, day.effects, day.plans, day.inputs.history.names, forecast.origin)
        rosters = node_rosters(forecast, forecast.roster) if self._kind == "volumes" and forecast.roster else ()
        return chain(*(node_forecasts(each, self._source) for each in self._all()), rosters, news)

    def forecasts(self) -> pd.DataFrame:
        if self._current() is None:
            return pd.DataFrame(columns=pd.Index(FORECAST_COLUMNS))
        if self._frame is None:
            self._frame = _joined([forecast.frame(max(self.scored_leads)) for forecast in self._all()])
        return self._frame

    def model_label(self) -> str:
        return forecast.model if (forecast := self._current()) else super().model_label()

    def totals(self, by: str) -> pd.DataFrame | None:
        return None if self._current() is None else _joined([totals_frame(forecast, by) for forecast in self._all()])

    def parts(self, by: str | None) -> pd.DataFrame | None:
        frames = [parts_frame(each, by) for each in self._all()]
        return pd.concat(frames, ignore_index=True) if len(frames) > 1 else next(iter(frames), None)

    def roster(self) -> pd.DataFrame | None:
        return roster_frame(forecast, forecast.roster) if (forecast := self._current()) and forecast.roster else None

    def actuals(self, since: int) -> pd.DataFrame:
        table = self._table
        rows = slice(table.row_of(since), self._closed_periods.rows)
        names, values = table.names, self._closed_periods.actuals(rows)
        if len(values) and self._has_groups and (groups := self._of_day().groups):
            slots = table.slots[rows]
            sums = groups.actuals(self._history(), start := int(slots.min()))
            # Where the clock repeats an hour, a panel holds only the first.
            is_new = (slots > np.maximum.accumulate(np.append(start - 1, slots))[:-1]) & (slots - start < len(sums))
            own = np.full((len(slots), sums.shape[1]), np.nan)
            own[is_new] = sums[slots[is_new] - start]
            names, values = np.append(names, np.array(groups.inputs.history.names, object)), np.hstack([values, own])
        columns = {"series": names, "time": table.times[rows, None], "actual": values}
        is_known = ~np.isnan(values)
        return pd.DataFrame(
            {name: np.broadcast_to(each, values.shape)[is_known] for name, each in columns.items()}, copy=False
        )

    def training_set(self, task: str) -> TrainingSet | None:
        table, closed_periods = self._table, self._closed_periods
        heard = np.flatnonzero(table.is_heard[: closed_periods.rows])
        days = np.unique(table.slots[heard] // self.period.per_day)
        if self.watermark is None or len(days) < cadence.days_to_train(self.period):
            return None
        history = cadence.training_sample(self._history().restated())
        holdout, folds = cadence.held_out(history, self.watermark)
        slot = int(self.period.slots(self.context.calendar, [holdout])[0])
        return PanelTrainingSet(self.tasks[0], history, holdout, folds, wape) if _can_train(history, slot) else None

    def came_true(self, warning: WarningResult) -> bool | None:
        verdicts = (outcomes.came_true(warning) for outcomes in self._outcomes())
        return next((verdict for verdict in verdicts if verdict is not None), None)

    def incidents(self, since: int) -> Iterable[Incident]:
        return chain(*(outcomes.incidents(since, self._leads) for outcomes in self._outcomes()))

    def hindcast_warnings(self, until: int) -> Iterable[Outcome]:
        return self._outcomes()[0].hindcast(self.tasks[0].create(self.tasks[0].default), until)

    def notes(self) -> list[str]:
        if self.watermark is not None:
            breaks = notes_on_breaks(own.names.tolist(), own.traits.break_ratio) if (own := self._current()) else []
            return notes_on(self._of_day().inputs, self._closed_periods.is_active) + breaks
        has_only_days = self._kind == "volumes" and cadence.has_only_days(self.context.facts["volumes"])
        return [ONLY_DAYS] if has_only_days and self.period != DAYS else []

    def past_days(self, count: int) -> pd.DataFrame | None:
        return pd.concat([past_days(each.history, count) for each in self._all()], axis=1) if self._all() else None

    def particulars(self) -> Mapping[str, Mapping[str, Any]]:
        if self._current() is None:
            return {}
        day, found = self._of_day(), {}
        names = day.inputs.history.names
        if day.effects and day.effects[-1].plan.before is not None:
            impact = impact_of(self.context, day.effects[-1], names)
            for node in (*impact.nodes, *impact.knock_on):
                found[node.node] = {"route_change": [node.expected_change, node.low, node.high]}
        return found | {group: {"members": own} for group, own in (day.groups.members(names) if day.groups else ())}

    def view(self) -> Mapping[str, Any]:
        view: dict[str, Any] = {"notes": notes} if (notes := self.notes()) else {}
        if self._current() and (day := self._of_day()).effects and day.effects[-1].plan.before is not None:
            view["route_impact"] = impact_summary(self.context, day.effects[-1], day.inputs.history.names)
        return view

    @property
    def _has_groups(self) -> bool:
        return self._kind == "volumes" and bool(self.context.facts["groups"])

    def _outcomes(self) -> list[LoadOutcomes]:
        """Of the nodes, and then of the groups."""
        day, history = self._of_day(), self._history()
        found = [LoadOutcomes(self.context, history, day.inputs.high_load)]
        if day.groups:
            found.append(LoadOutcomes(self.context, day.groups.history(history), day.groups.inputs.high_load))
        return found

    def all_warnings(self) -> list[WarningResult]:
        return [warning for forecast in self._all() for warning in Overloads(forecast, self._source, True).current()]

    def restated_warnings(self) -> list[WarningResult]:
        told = super().restated_warnings()
        forecasts = self._all() if told else []
        exact = {one.key: one for each in forecasts for one in Overloads(each, self._source).current(is_exact=True)}
        return [exact.get(warning.key, warning) for warning in told]

    def _overloads(self) -> list[WarningResult]:
        found = [warning for forecast in self._all() for warning in Overloads(forecast, self._source).current()]
        return sorted(found, key=lambda one: one.severity != "alert")[: self.context.settings.volumes.max_warnings]

    def _all(self) -> list[SiteForecast]:
        """The nodes' forecast, and then the groups'."""
        if (nodes := self._current()) and self._group_forecast is None and (groups := self._of_day().groups):
            self._group_forecast = groups.forecast(nodes, self._of_groups)
        return [forecast for forecast in (nodes, self._group_forecast) if forecast]

    def _has_new_model(self) -> bool:
        return self._serving.model.label != self.context.model(self._source).label

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        return read_volumes(self.context.facts["volumes"], self.context.calendar, self.period.seconds, since, until)

    def _of_day(self) -> _Day:
        if self._day is None:
            context, closed, table = self.context, self._closed_periods, self._table
            earlier = self._earlier and self._earlier.before(table.first_day, closed.day, table.names[closed.known])
            history = closed.panel(idle := closed.idle_periods(), earlier)
            routes = context.facts["routes"].scan() if self._kind == "volumes" else ()
            plans = self._plans = self._plans or read_plans(routes, history)
            covariates, effects = read_covariates(context, plans, history)
            baselines = SimpleBaselines(history, self._leads)
            inputs = DayInputs(
                replace(history, covariates=covariates),
                baselines,
                high_loads(history),
                idle,
                tuple(read_openings(effects, history)),
            )
            groups = Groups.of(context, inputs, self._leads) if self._has_groups else None
            self._day = _Day(inputs, plans, effects, groups)
        return self._day

    def _history(self) -> VolumePanel:
        inputs, closed = self._of_day().inputs, self._closed_periods
        return replace(inputs.history, end=closed.slot, source=ClosedSource(closed, inputs.idle))

    def _current(self) -> SiteForecast | None:
        if self._forecast is None and self.watermark is not None and (active := self._closed_periods.is_active).any():
            inputs = self._of_day().inputs._replace(history=self._history())
            if (active := active & ~inputs.idle.is_coarse).any():
                self._forecast = SiteForecast(
                    self.context, inputs, self._choose(inputs.history), active, self.watermark
                )
        return self._forecast

    def _choose(self, history: VolumePanel) -> Serving:
        """What the user chose always answers. A winner that knows nothing of what is announced may have to give way."""
        task, name, period = self.tasks[0], self._serving.model.name, self.period
        if self._source in self.context.settings.models:
            return Serving(self._serving, self._default, is_near_only=False)
        ahead = min(self._leads, NEAR_SECONDS // period.seconds)
        # A baseline would ignore a holiday, an event or a route change, and repeat what last week's did.
        start = history.end - _UNSETTLED_DAYS * period.per_day
        if name in task.baselines and history.covariates.has_any(start, history.end + ahead):
            return Serving(self._default, self._default, is_near_only=False)
        is_own = name in (*task.online, *task.batch) and name not in task.baselines
        return Serving(self._serving, self._default, is_near_only=not is_own)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The nodes' rows, and those of any groups."""
    if len(frames) == 1 or not len(frames[0]):
        return frames[0]
    return pd.concat([frame.assign(is_group=bool(at)) for at, frame in enumerate(frames)], ignore_index=True)


def _can_train(history: VolumePanel, holdout: int) -> bool:
    """Whether there is anything to learn from after the first day, and anything to judge by."""
    if len(days := history.reported_days()) < 2:
        return False
    start = days[1] * history.period.per_day
    values = history.read(start, max(holdout, start))
    useful = np.count_nonzero(values[:, (~np.isnan(values)).sum(axis=0) >= _LEAST_NODE_PERIODS] > 0)
    return bool(useful >= _PERIODS_TO_TRAIN and (history.read(holdout, history.end) > 0).any())
