"""The jobs that forecast hourly volumes: of a network's nodes, and of a terminal's cranes and blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ..job import OUTLOOK_COLUMNS, Context, Job
from ..learning.contract import Lessons, Task
from ..periods import DAY, HOUR, Span
from ..results import Result
from .agenda import read_agenda, slots_of
from .forecaster.arrays import Flags, Floats, Ints, quantile
from .forecaster.hindcasts import sample_of
from .forecaster.lessons import MOST_NODES, VolumeLessons
from .forecaster.models import BATCH, ONLINE, predictor_of
from .forecaster.past import Agenda, Past
from .forecaster.profile import LOOK_BACK_DAYS
from .forecaster.spread import Spread
from .forecaster.state import MEMORY
from .forecaster.today import Today
from .messages import node_forecasts
from .outlook import Basis, Outlook
from .overloads import Overloads
from .panel import Panel, first_rows
from .routes.effects import Effect
from .routes.impacts import impact_news, impact_of
from .routes.plans import Plan, build_plans
from .sources import read_moves, read_volumes

_WINDOW_DAYS = 84
_DAYS_TO_TRAIN = 4
_IMPACTS_SHOWN = 10


def _task(name: str) -> Task:
    return Task(name, ONLINE, BATCH, challengers=("boosted",), retrain_seconds=3 * DAY)


class VolumesJob(Job):
    """Its caches are three layers, each dropped when what it rests on changes: the panel, the day, the outlook."""

    tasks = (_task("volumes"),)
    scored_leads = (1, 6, 24)
    patience_seconds = DAY
    source: ClassVar[Literal["volumes", "equipment"]] = "volumes"
    _kind: ClassVar[str] = "volumes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        is_moves = self._kind == "moves"
        # Expiry is not reported, so the window stays inside what is retained.
        days = min(_WINDOW_DAYS, max(getattr(context.settings.retention_days, self._kind) - 1, 2))
        read = partial(read_moves if is_moves else read_volumes, context.facts[self._kind], context.calendar)
        self._panel = Panel(read, context.calendar, days)
        self._absent_is_zero = is_moves or context.settings.absent == "zero"
        self._day_mark: object = None
        self._plans: list[Plan] | None = None
        self._today: Today | None = None
        self._effects: list[Effect] = []
        self._sample: Past | None = None
        self._high_load: Floats = np.empty(0)
        self._basis: Basis | None = None
        self._outlook: Outlook | None = None
        self._is_told = self._are_impacts_told = False

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        panel, before, revised = self._panel, self.frontier, changes.get(self._kind)
        closed = self.context.closed_until(self._kind, HOUR)
        panel.update(revised, closed)
        self.frontier = self._find_frontier(closed)
        is_revised = revised is not None and revised.first < (self.frontier or 0)
        model = self.context.model(self.source).label
        is_new_model = self._basis is not None and self._basis.model != model
        if "routes" in changes:
            self._plans = None
        if not (is_revised or is_new_model or self.frontier != before or changes.keys() - {self._kind}):
            if self._day_mark is None or self._day_mark[:1] == (panel.first_day,):
                return
        self._outlook, self._is_told = None, False
        if self.frontier is None:
            self._day_mark = None
            return
        day = self._slot // 24
        midnight = int(self.context.calendar.from_wall([day * DAY])[0])
        is_zero = self._is_zero()
        gaps = b"" if is_zero is None else is_zero[: panel.row_of(midnight)].tobytes()
        mark = (panel.first_day, day, panel.names[self._known()].tolist(), gaps)
        if mark != self._day_mark or (revised and revised.first < midnight) or changes.keys() & {"routes", "events"}:
            self._day_mark, self._today, self._basis, self._plans = mark, None, None, None
        elif is_new_model:
            self._basis = None

    def results(self) -> Sequence[Result]:
        if self._is_told:
            return []
        self._is_told = True
        outlook, book = self._current(), self.context.warnings
        if outlook is None:
            return book.replace_all([])
        news = book.replace_all(Overloads(outlook, self.source).current() if self._panel.has_hours else [])
        results = [*node_forecasts(outlook, self.source, self._panel.has_hours), *news]
        if not self._are_impacts_told:
            self._are_impacts_told = True
            results += impact_news(self.context, self._effects, self._read_plans(), self._names(), outlook.origin)
        return results

    def outlook(self) -> pd.DataFrame:
        outlook = self._current() if self._panel.has_hours else None
        return pd.DataFrame(columns=OUTLOOK_COLUMNS) if outlook is None else outlook.frame

    def totals(self, by: str) -> pd.DataFrame | None:
        outlook = self._current() if self._panel.has_hours or by == "day" else None
        return None if outlook is None else outlook.totals_frame(by)

    def outcomes(self, since: int) -> pd.DataFrame:
        panel = self._panel
        rows = slice(panel.row_of(since), self._rows) if self.frontier is not None else slice(0, 0)
        values = panel.values[rows]
        if self.frontier is not None and (is_zero := self._is_zero()) is not None:
            is_hourly = panel.is_reported.any(axis=0)
            values = np.where(np.isnan(values) & is_zero[rows, None] & is_hourly, 0, values)
        hours, nodes = np.nonzero(~np.isnan(values))
        return pd.DataFrame(
            {"series": panel.names[nodes], "time": panel.times[rows][hours], "actual": values[hours, nodes]}
        )

    def lessons(self, task: str) -> Lessons | None:
        if self.frontier is None or not self._panel.has_hours:
            return None
        heard = np.flatnonzero(self._panel.is_reported[: self._rows].any(axis=1))
        if not len(heard) or len(np.unique(self._panel.slots[heard] // 24)) <= _DAYS_TO_TRAIN:
            return None
        holdout = self.frontier - min(max((self._rows - int(heard[0])) // 6, 12), 48) * HOUR
        past = self._past(self._slot // 24 + 1)
        slot = int(slots_of(self.context.calendar, [holdout])[0])
        lessons = VolumeLessons(sample_of(past, MOST_NODES), holdout, slot, past.nodes)
        return lessons if lessons.is_enough() else None

    def view(self) -> Mapping[str, Any]:
        if self._current() is None or not self._effects or self._effects[-1].plan.before is None:
            return {}
        impact = impact_of(self.context, self._effects[-1], self._names())
        shown = ("valid_from", "routes", "routes_added", "routes_removed", "nodes_touched")
        nodes = [
            {name: getattr(node, name) for name in ("node", "expected_change", "low", "high", "pressure")}
            for node in impact.nodes[:_IMPACTS_SHOWN]
        ]
        return {"route_impact": {name: getattr(impact, name) for name in shown} | {"nodes": nodes}}

    @property
    def _rows(self) -> int:
        """How many of the panel's hours have closed."""
        return self._panel.row_of(self.frontier or 0)

    @property
    def _slot(self) -> int:
        return int(slots_of(self.context.calendar, [self.frontier or 0])[0])

    def _find_frontier(self, closed: int | None) -> int | None:
        panel = self._panel
        if panel.end is None or not panel.has_hours:
            return panel.end
        if self._kind == "volumes":
            # Only the newest hours can be complete without having closed by grace.
            first = max(panel.row_of(closed or 0), panel.row_of(panel.end) - 48)
            for row in reversed(range(first, panel.row_of(panel.end))):
                is_whole = panel.is_reported[row] & ~panel.in_parts[max(row - 24, 0) : row + 1].any(axis=0)
                if is_whole.any() and not (self._has_reported_lately(row + 1) & ~is_whole).any():
                    return int(panel.times[row]) + HOUR
        return closed

    def _has_reported_lately(self, rows: int) -> Flags:
        """Hours in which the whole site was silent do not count towards retirement."""
        is_reported = self._panel.is_reported
        hours = 24 * self.context.settings.volumes.retire_days * (4 if self._absent_is_zero else 1)
        counted = np.flatnonzero(~self._panel.outages(rows))[-hours:]
        return is_reported[counted[0] if len(counted) else 0 : rows].any(axis=0)

    def _is_zero(self) -> Flags | None:
        """The closed hours in which the lack of a record means zero."""
        if self._kind == "moves":
            return np.ones(self._rows, bool)
        return ~self._panel.outages(self._rows) if self._absent_is_zero else None

    def _stated(self) -> Floats:
        """The day totals of the days that are over."""
        return self._panel.totals[: max(self._slot // 24 - self._panel.first_day, 0)]

    def _known(self) -> Ints:
        has_hours = first_rows(self._panel.is_reported) < self._rows
        return np.flatnonzero(has_hours | ~np.isnan(self._stated()).all(axis=0))

    def _names(self) -> list[str]:
        return self._panel.names[self._known()].tolist()

    def _read_plans(self) -> list[Plan]:
        if self._plans is None:
            self._plans = build_plans(
                self.context.facts["routes"].read().to_pylist() if self._kind == "volumes" else ()
            )
        return self._plans

    def _past(self, end_day: int) -> Past:
        """The days before `end_day`, with the agenda as of today's midnight."""
        panel, nodes, day = self._panel, self._known(), self._slot // 24
        first_day = min(panel.first_day, day - 1)
        hours = panel.on_clock(first_day * 24, end_day * 24, self._rows, nodes, self._is_zero())
        totals, stated = np.full((end_day - first_day, len(nodes)), np.nan, np.float32), self._stated()[:, nodes]
        totals[: len(stated)] = stated
        past = Past(first_day, hours, totals, Agenda())
        agenda, self._effects = read_agenda(self.context, self._read_plans(), past, self._names(), day)
        return replace(past, agenda=agenda)

    def _current(self) -> Outlook | None:
        if self._outlook is not None or self.frontier is None or not len(nodes := self._known()):
            return self._outlook
        basis, panel = self._basis_of_day(), self._panel
        is_active = np.ones(len(nodes), bool)
        if self._kind == "volumes":
            has_totals = ~np.isnan(self._stated()[-self.context.settings.volumes.retire_days :]).all(axis=0)
            is_active = (self._has_reported_lately(self._rows) | has_totals)[nodes]
        midnight = basis.today.midnight
        recent = panel.on_clock(midnight - MEMORY, midnight + 24, self._rows, nodes, self._is_zero())
        if is_active.any():
            self._outlook = Outlook(self.context, basis, panel.names[nodes], is_active, recent, self.frontier)
        return self._outlook

    def _basis_of_day(self) -> Basis:
        day = self._slot // 24
        if self._today is None or self._sample is None:
            past = self._past(day)
            self._today, self._sample, self._are_impacts_told = Today(past, day), sample_of(past, MOST_NODES), False
            self._high_load = _high_load(past.hours[-LOOK_BACK_DAYS * 24 :], self._today.profile.unit)
        if self._basis is None:
            model = self.context.model(self.source)
            predict = predictor_of(model)
            self._basis = Basis(self._today, Spread(self._sample, day, predict), predict, model.label, self._high_load)
        return self._basis


class EquipmentJob(VolumesJob):
    """Moves per quay crane (`crane:NAME`) and yard block (`block:NAME`): zero in every closed hour without any."""

    tasks = (_task("equipment"),)
    source = "equipment"
    _kind = "moves"


def _high_load(hours: Floats, unit: float) -> Floats:
    """Each node's 90th percentile, once it has two days of hours."""
    level = np.maximum(quantile(hours, 0.9), unit).astype(float).round(1 if unit == 1 else 6)
    return np.where((~np.isnan(hours)).sum(axis=0) >= 48, level, np.nan)
