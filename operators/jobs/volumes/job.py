"""The jobs that forecast hourly volumes: of a network's nodes, and of a terminal's cranes and blocks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import ALL_TIME, DAY, HOUR, Span
from ...core.results import Result
from ...forecasting.models.seasonal_profile.drafts import Trials
from ...forecasting.models.seasonal_profile.hindcasts import sample_of
from ...forecasting.models.seasonal_profile.models import BATCH, ONLINE, predictor_of
from ...forecasting.models.seasonal_profile.past import Past
from ...forecasting.models.seasonal_profile.spread import Spread
from ...forecasting.models.seasonal_profile.state import MEMORY
from ...forecasting.models.seasonal_profile.today import Today
from ...forecasting.models.seasonal_profile.training_set import MOST_NODES, VolumeLessons
from ...forecasting.numerics.arrays import Floats
from ...forecasting.registry import Task
from ...forecasting.selection import TrainingSet
from .agenda import read_agenda, slots_of
from .attendance import Attendance
from .messages import node_forecasts
from .outlook import Basis, Outlook
from .overloads import Overloads, high_loads
from .panel import Panel
from .routes.effects import Effect
from .routes.impacts import impact_news, impact_summary
from .routes.plans import Plan, build_plans
from .sources import Readings, read_moves, read_volumes

_WINDOW_DAYS = 84
_DAYS_TO_TRAIN = 5
_HOLDOUT = 36 * HOUR
# A day's fit takes 10 kB a node. A site with more nodes fits it again for each outlook, instead of keeping it.
MOST_NODES_KEPT = 20_000


def _task(name: str) -> Task:
    return Task(
        name,
        dict.fromkeys(ONLINE, object),
        dict.fromkeys(BATCH, object),
        challengers=("boosted",),
        retrain_seconds=3 * DAY,
    )


@dataclass
class _Day:
    """What was worked out from the history before the watermark's midnight, whichever model serves."""

    names: list[str]
    today: Today
    sample: Past
    high_load: Floats
    plans: list[Plan]
    effects: list[Effect]
    are_impacts_told: bool = False


class VolumesJob(Job):
    """Its caches are layers, each dropped when what it rests on changes: panel, day, model basis, outlook."""

    tasks = (_task("volumes"),)
    scored_leads = (1, 6, 24)
    patience_seconds = DAY
    _source: ClassVar[Literal["volumes", "equipment"]] = "volumes"
    _kind: ClassVar[str] = "volumes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Expiry is not reported, so the window stays inside what is retained.
        days = min(_WINDOW_DAYS, max(getattr(context.settings.retention_days, self._kind) - 1, 2))
        self._panel = Panel(self._read, context.calendar, days)
        self._attendance = Attendance(context, self._panel, None, self._kind == "moves")
        self._day_mark: object = None
        self._day: _Day | None = None
        self._trials: dict[str, Trials] = {}
        self._basis: Basis | None = None
        self._outlook: Outlook | None = None
        self._is_told = False

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        context, panel, revised = self.context, self._panel, changes.get(self._kind)
        before, closed = (self.watermark, panel.first_day), context.closed_until(self._kind, HOUR)
        panel.update(revised, closed)
        self._attendance = attendance = Attendance(context, panel, closed, self._kind == "moves")
        self.watermark = attendance.watermark
        is_still = before == (self.watermark, panel.first_day) and not changes.keys() - {self._kind}
        if self._has_new_model():
            self._basis = None
        elif is_still and (revised is None or revised.first >= (self.watermark or 0)):
            return
        self._outlook, self._is_told = None, False
        midnight = int(context.calendar.from_wall([attendance.day * DAY])[0])
        zeros = attendance.is_zero[: panel.row_of(midnight)].tobytes()
        mark = (panel.first_day, attendance.day, self._names(), zeros)
        is_revised = (revised and revised.first < midnight) or changes.keys() & {"routes", "events"}
        if mark != self._day_mark or is_revised or self._is_too_large_to_keep():
            self._day_mark, self._day, self._basis = mark, None, None

    def results(self) -> Iterable[Result]:
        if self._is_told:
            return []
        self._is_told = True
        outlook, book, has_hours = self._current(), self.context.warnings, self._panel.has_hours
        if outlook is None:
            return book.replace_all([])
        news: list[Result] = [*book.replace_all(Overloads(outlook, self._source).current() if has_hours else [])]
        if not (day := self._of_day()).are_impacts_told:
            day.are_impacts_told = True
            news += impact_news(self.context, day.effects, day.plans, day.names, outlook.origin)
        return chain(node_forecasts(outlook, self._source, has_hours), news)

    def forecasts(self) -> pd.DataFrame:
        outlook = self._current() if self._panel.has_hours else None
        return pd.DataFrame(columns=pd.Index(FORECAST_COLUMNS)) if outlook is None else outlook.frame

    def totals(self, by: str) -> pd.DataFrame | None:
        outlook = self._current() if self._panel.has_hours or by == "day" else None
        return None if outlook is None else outlook.totals_frame(by)

    def actuals(self, since: int) -> pd.DataFrame:
        panel = self._panel
        rows = slice(panel.row_of(since), self._attendance.rows)
        values = self._attendance.outcomes(rows)
        columns = {"series": panel.names, "time": panel.times[rows, None], "actual": values}
        is_known = ~np.isnan(values)
        return pd.DataFrame(
            {name: np.broadcast_to(each, values.shape)[is_known] for name, each in columns.items()}, copy=False
        )

    def training_set(self, task: str) -> TrainingSet | None:
        panel, attendance = self._panel, self._attendance
        heard = np.flatnonzero(panel.is_heard[: attendance.rows])
        if self.watermark is None or len(np.unique(panel.slots[heard] // 24)) < _DAYS_TO_TRAIN:
            return None
        past, holdout = self._past(attendance.day + 1, self._plans())[0], self.watermark - _HOLDOUT
        slot = int(slots_of(self.context.calendar, [holdout])[0])
        training_set = VolumeLessons(sample_of(past, MOST_NODES), holdout, slot)
        return training_set if training_set.is_enough() else None

    def view(self) -> Mapping[str, Any]:
        if self._current() is None or not (day := self._of_day()).effects or day.effects[-1].plan.before is None:
            return {}
        return {"route_impact": impact_summary(self.context, day.effects[-1], day.names)}

    def _has_new_model(self) -> bool:
        return self._basis is not None and self._basis.model != self.context.model(self._source).label

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        return read_volumes(self.context.facts["volumes"], self.context.calendar, since, until)

    def _names(self) -> list[str]:
        return self._panel.names[self._attendance.known].tolist()

    def _plans(self) -> list[Plan]:
        return build_plans(self.context.facts["routes"].read().to_pylist() if self._kind == "volumes" else ())

    def _past(self, end_day: int, plans: list[Plan]) -> tuple[Past, list[Effect]]:
        past = self._attendance.past(end_day)
        agenda, effects = read_agenda(self.context, plans, past, self._names(), self._attendance.day)
        return replace(past, agenda=agenda), effects

    def _of_day(self) -> _Day:
        if self._day is None:
            plans = self._plans()
            past, effects = self._past(self._attendance.day, plans)
            today = Today(past, self._attendance.day)
            high_load = high_loads(past, today.profile.unit)
            self._day = _Day(self._names(), today, sample_of(past, MOST_NODES), high_load, plans, effects)
        return self._day

    def _current(self) -> Outlook | None:
        attendance = self._attendance
        if self._outlook is not None or self.watermark is None or not (is_active := attendance.is_active()).any():
            return self._outlook
        day = self._of_day()
        if self._basis is None:
            model = self.context.model(self._source)
            trials = self._trials.get(model.label) or Trials(predictor_of(model))
            self._trials = {model.label: trials}
            spread = Spread(trials.before(day.sample, attendance.day))
            self._basis = Basis(
                day.today, spread, trials.predict, model.label, day.high_load, self._is_too_large_to_keep()
            )
        recent = attendance.slots(day.today.midnight - MEMORY, day.today.midnight + 24)
        names = self._panel.names[attendance.known]
        self._outlook = Outlook(self.context, self._basis, names, is_active, recent, self.watermark)
        return self._outlook

    def _is_too_large_to_keep(self) -> bool:
        return len(self._attendance.known) > MOST_NODES_KEPT


class EquipmentJob(VolumesJob):
    """Moves per quay crane (`crane:NAME`) and yard block (`block:NAME`): zero in every closed hour without any."""

    tasks = (_task("equipment"),)
    _source = "equipment"
    _kind = "moves"
    _closed = ALL_TIME.first

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        """Moves are read only once their hour has closed, so most batches of them cost nothing here."""
        changes, before = dict(changes), self._closed
        self._closed = self.context.closed_until("moves", HOUR) or before
        revised = changes.pop("moves", None)
        first = min(revised.first, before) if revised else before
        if first < self._closed:
            changes["moves"] = Span(first, self._closed - 1)
        if changes or self._has_new_model():
            super().update(changes, now)

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        return read_moves(self.context.facts["moves"], self.context.calendar, since, min(until, self._closed))
