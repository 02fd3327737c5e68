"""The berth job: calls and moves in, each ship's stay and departure out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, Span
from ...core.results import Result
from .announcements import Announcements
from .estimates import TICK, Estimate, Estimator
from .logbook import Logbook
from .messages import expected
from .models import TASK, BerthLessons, holdout_of
from .overruns import overrun_probability, overrun_threshold, overrun_warnings
from .results import BerthTime
from .spread import HIGH, LOW, MEDIAN
from .work import Work

_LEADS = {"plan": 0, "arrival": 1, "elapsed": 2, "moves": 2}
_VIEWED_CALLS = 100


class BerthJob(Job):
    tasks = (TASK,)
    scored_leads = (1,)
    patience_seconds = 30 * DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._logbook = Logbook(context, context.model(TASK.name))
        self._work = Work(context.facts["moves"], context.settings.retention_days.moves)
        self._estimator = Estimator(self._logbook, self._work)
        self._announcements = Announcements(context)
        self._results: list[BerthTime] | None = None
        self._tick = 0
        self._estimates: list[Estimate] | None = None
        self._outlook: pd.DataFrame | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        logbook, model, tick = self._logbook, self.context.model(TASK.name), int(now // TICK * TICK)
        is_revised = "calls" in changes or model.label != logbook.model.label
        if "calls" in changes:
            logbook.follow(changes["calls"])
        if model.label != logbook.model.label:
            logbook.serve(model)
        if is_revised:
            self._estimator = Estimator(logbook, self._work)
        if moves := changes.get("moves"):
            self._work.notice(moves)
            if moves.first <= self._estimator.last_departure:
                self._estimator.forget_moves()
        # Moves after the tick wait for the next one.
        if is_revised or tick != self._tick or (moves and moves.first <= tick):
            self._tick, self._estimates, self._outlook, self._results = tick, None, None, None

        if np.isfinite(self._estimator.last_event):
            self.watermark = int(self._estimator.last_event) + 1
        else:
            # Plans alone settle nothing, and calls that are all withdrawn leave nothing to forecast.
            self.watermark = min(int(logbook.calls.anchors[0]), tick) if len(logbook.calls) else None
        self.wake_at = tick + TICK if self._estimator.is_waiting(tick) else None

    def results(self) -> Sequence[Result]:
        context, calls = self.context, self._logbook.calls
        if self._results is not None:
            return self._results
        estimates = self._current()
        self._results = results = [
            expected(context, calls, estimate, self._logbook.model.label) for estimate in estimates
        ]
        last_words = self._announcements.close_all_but([result.call for result in results], calls)
        warnings = overrun_warnings(context, calls, estimates, self._tick)
        return [*last_words, *results, *context.warnings.replace_all(warnings.values())]

    def forecasts(self) -> pd.DataFrame:
        if self._outlook is None:
            context, calls, rows = self.context, self._logbook.calls, []
            for estimate in self._current():
                start, stays = int(calls.anchors[estimate.row]), estimate.stays
                threshold = overrun_threshold(context, calls, estimate)
                chance = overrun_probability(context, calls, estimate)
                is_warned = chance is not None and chance >= context.settings.berth.overrun_probability
                place = (calls["call"][estimate.row], start, start, _LEADS[estimate.basis])
                hours = (stays[MEDIAN], stays[LOW], stays[HIGH], round(estimate.naive_hours, 1))
                rows.append((*place, *hours, threshold, chance, is_warned))
            types = (object, *[np.int64] * 3, *[float] * 6, bool)
            names = (*FORECAST_COLUMNS, "threshold", "probability", "warned")
            columns = {name: np.array([row[at] for row in rows], types[at]) for at, name in enumerate(names)}
            self._outlook = pd.DataFrame(columns, copy=False)
        return self._outlook

    def actuals(self, since: int) -> pd.DataFrame:
        calls = self._logbook.calls
        ended = calls.take(np.flatnonzero((calls["departure"] >= since) & ~np.isnan(calls["arrival"])))
        return pd.DataFrame({"series": ended["call"], "time": ended.anchors, "actual": ended.stay}, copy=False)

    def training_set(self, task: str) -> BerthLessons | None:
        logbook = self._logbook
        if (holdout := holdout_of(logbook.calls["departure"][logbook.taught])) is None:
            return None
        calls = logbook.calls.take(logbook.taught)
        features = logbook.features(logbook.taught, calls["arrival"])
        return BerthLessons(features, calls.stay, calls["departure"], holdout, self.context.settings.berth)

    def view(self) -> Mapping[str, Any]:
        estimates, calls = self._current(), self._logbook.calls
        shown = []
        for estimate in estimates[:_VIEWED_CALLS]:
            result = expected(self.context, calls, estimate, self._logbook.model.label)
            departures, progress = result.departure_quantiles or {}, result.progress
            fields = ("call", "status", "berth", "vessel", "arrival", "planned_departure", "departure", "stay_hours")
            shown.append(
                {name: getattr(result, name) for name in fields}
                | {
                    "departure_low": departures.get("0.1"),
                    "departure_high": departures.get("0.9"),
                    "progress": progress and round(min(1, progress.moves_done / max(progress.moves_planned, 1)), 3),
                    "overrun_probability": result.overrun_probability,
                }
            )
        return {"open_calls": len(estimates), "calls": shown}

    def _current(self) -> list[Estimate]:
        if self._estimates is None:
            self._estimates = self._estimator.estimates(self._tick)
        return self._estimates
