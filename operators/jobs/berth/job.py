"""The berth job: calls and moves in; each ship's berthing, stay and departure out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from propcache.api import cached_property

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, HOUR, Span
from ...core.results import Result
from ...core.warnings import Incident, WarningResult
from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.models.handling_rates.features import DepartedCalls
from ...forecasting.models.handling_rates.percentiles import HIGH, LOW, MEDIAN
from ...lineup.estimates import TICK
from ...lineup.line_up import LineUp, ShipForecast
from . import outcomes
from .advice import CraneAdvice
from .announcements import Announcements
from .conflicts import conflict_warnings
from .explanations import UnusedFields
from .messages import expected
from .overruns import overrun_probability, overrun_threshold, overrun_warnings
from .results import BerthTime
from .stoppages import silence_warnings, stoppage_warnings
from .training import TASK, CallTrainingSet, holdout_of

_LEADS = {"plan": 0, "arrival": 1, "elapsed": 2, "moves": 2}
_VIEWED_CALLS = 100
_VIEWED_FIELDS = (
    *("call", "status", "berth", "vessel", "arrival", "planned_departure", "departure", "stay_hours"),
    *("overrun_probability", "expected_berthing", "wait_hours", "blocked_by", "cranes_needed", "drivers", "unused"),
)
_COLUMN_TYPES = (
    dict(zip(FORECAST_COLUMNS, (object, *[np.int64] * 3, *[float] * 4), strict=True))
    | {"threshold": float, "probability": float, "warned": bool}
    | {"expected_berthing": float, "wait_hours": float, "blocked_by": object}
    | dict.fromkeys(("departure", "departure_low", "departure_high"), float)
)


class _Edition:
    """All that is said of one line-up, each part worked out when it is first asked for."""

    def __init__(self, context: Context, line_up: LineUp, ships: list[ShipForecast], advice: CraneAdvice) -> None:
        self._context, self._history, self.ships, self._advice = context, line_up.history, ships, advice
        self.is_told = False

    @cached_property
    def cranes_needed(self) -> dict[str, int | None]:
        return self._advice.cranes_needed(self.ships, self._context.settings.berth.overrun_minutes)

    @cached_property
    def messages(self) -> list[BerthTime]:
        return list(self.each_message())

    def each_message(self) -> Iterator[BerthTime]:
        calls, model, unused = self._history.calls, self._history.model.label, UnusedFields(self._history)
        for ship in self.ships:
            yield expected(self._context, calls, ship, model, self.cranes_needed.get(ship.call), unused.of(ship))

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        context, calls, rows = self._context, self._history.calls, []
        for ship in self.ships:
            start, stays = int(calls.anchors[ship.row]), ship.stay.stays
            threshold, chance = overrun_threshold(context, calls, ship), overrun_probability(context, calls, ship)
            is_warned = chance is not None and chance >= context.settings.berth.overrun_probability
            place = (ship.call, start, start, _LEADS[ship.stay.basis])
            hours = (stays[MEDIAN], stays[LOW], stays[HIGH], round(ship.stay.naive_hours, 1))
            turn = (ship.berths_at(), ship.wait_hours, ship.blocked_by, *map(ship.leaves_at, (MEDIAN, LOW, HIGH)))
            rows.append((*place, *hours, threshold, chance, is_warned, *turn))
        types = enumerate(_COLUMN_TYPES.items())
        columns = {name: np.array([row[at] for row in rows], kind) for at, (name, kind) in types}
        planned = (calls["planned_departure"] - calls["planned_arrival"])[[ship.row for ship in self.ships]]
        # A plan that is rewritten as the work goes on would be a baseline with hindsight.
        is_fair = (planned > 0) & context.settings.berth.use_planned_departure
        columns[OTHER_BASELINE + "plan"] = np.where(is_fair, planned / HOUR, np.nan)
        return pd.DataFrame(columns, copy=False)


class BerthJob(Job):
    tasks = (TASK,)
    scored_leads = (1,)
    patience_seconds = 30 * DAY
    unscored_kinds = ("moves",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.model(TASK.name)
        self._line_up = LineUp(context, model, TASK.create(model.name))
        self._advice = CraneAdvice(self._line_up.history, self._line_up.estimator.last_event)
        self._announcements = Announcements(context)
        self._tick = 0
        self._latest: _Edition | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        line_up, model, tick = self._line_up, self.context.model(TASK.name), int(now // TICK * TICK)
        self._tick, before = tick, line_up.estimator
        line_up.follow(changes)
        if model.label != line_up.history.model.label:
            line_up.serve(model, TASK.create(model.name))
        calls, estimator = line_up.history.calls, line_up.estimator
        if estimator is not before:
            self._advice = CraneAdvice(line_up.history, estimator.last_event)

        if np.isfinite(estimator.last_event):
            self.watermark = int(estimator.last_event) + 1
        else:
            # Plans alone settle nothing, and calls that are all withdrawn leave nothing to forecast.
            self.watermark = min(int(calls.anchors[0]), tick) if len(calls) else None
        self.wake_at = tick + TICK if estimator.is_waiting(tick) else None

    def results(self) -> Iterable[Result]:
        if (edition := self._edition).is_told:
            return []
        edition.is_told, news = True, self.context.warnings.replace_all(self._warnings(edition))
        return chain(self._berth_times(edition), news)

    def forecasts(self) -> pd.DataFrame:
        return self._edition.forecasts

    def actuals(self, since: int) -> pd.DataFrame:
        calls = self._line_up.history.calls
        ended = calls.take(np.flatnonzero((calls["departure"] >= since) & ~np.isnan(calls["arrival"])))
        return pd.DataFrame({"series": ended["call"], "time": ended.anchors, "actual": ended.stay}, copy=False)

    def training_set(self, task: str) -> CallTrainingSet | None:
        history = self._line_up.history
        if (holdout := holdout_of(history.calls["departure"][history.training_rows])) is None:
            return None
        calls = history.calls.take(history.training_rows)
        features = history.features(history.training_rows, calls["arrival"])
        departed = DepartedCalls(features, calls.stay, calls["departure"])
        return CallTrainingSet(departed, holdout, self.context.settings.berth)

    def came_true(self, warning: WarningResult) -> bool | None:
        return outcomes.came_true(self.context, self._line_up, warning)

    def incidents(self, since: int) -> Iterable[Incident]:
        return outcomes.incidents(self.context, self._line_up, since)

    def view(self) -> Mapping[str, Any]:
        shown = [_shown(result) for result in islice(self._edition.each_message(), _VIEWED_CALLS)]
        return {"open_calls": len(self._edition.ships), "calls": shown}

    def particulars(self) -> Mapping[str, Mapping[str, Any]]:
        return {result.call: _shown(result) for result in self._edition.messages}

    @property
    def _edition(self) -> _Edition:
        ships = self._line_up.at(self._tick)
        if self._latest is None or self._latest.ships is not ships:
            self._latest = _Edition(self.context, self._line_up, ships, self._advice)
        return self._latest

    def _berth_times(self, edition: _Edition) -> Iterator[BerthTime]:
        calls = self._line_up.history.calls
        yield from self._announcements.close_all_but([each.call for each in edition.ships], calls)
        yield from edition.messages

    def _warnings(self, edition: _Edition) -> list[WarningResult]:
        context, line_up, tick = self.context, self._line_up, self._tick
        overruns = list(overrun_warnings(context, line_up, tick, edition.cranes_needed))
        return [
            *overruns,
            *conflict_warnings(context, line_up.history.calls, edition.ships, tick),
            *stoppage_warnings(context, line_up, tick, {warning.subject for warning in overruns}),
            *silence_warnings(context, line_up, tick),
        ]


def _shown(result: BerthTime) -> dict[str, Any]:
    departures, progress = result.departure_quantiles or {}, result.progress
    return {name: getattr(result, name) for name in _VIEWED_FIELDS} | {
        "departure_low": departures.get("0.1"),
        "departure_high": departures.get("0.9"),
        "progress": progress and round(min(1, progress.moves_done / max(progress.moves_planned, 1)), 3),
    }
