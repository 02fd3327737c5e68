"""The berth job: calls and moves in, each ship's stay and departure out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.job import FORECAST_COLUMNS, Context, Job
from ...core.periods import DAY, HOUR, Span
from ...core.results import Result
from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.models.handling_rates.features import DepartedCalls
from ...forecasting.models.handling_rates.percentiles import HIGH, LOW, MEDIAN
from ...lineup.call_history import CallHistory
from ...lineup.estimates import TICK, Estimator, StayEstimate
from ...lineup.moves import MovesByCall
from .announcements import Announcements
from .messages import expected
from .overruns import overrun_probability, overrun_threshold, overrun_warnings
from .results import BerthTime
from .training import TASK, CallTrainingSet, holdout_of

_LEADS = {"plan": 0, "arrival": 1, "elapsed": 2, "moves": 2}
_VIEWED_CALLS = 100


class BerthJob(Job):
    tasks = (TASK,)
    scored_leads = (1,)
    patience_seconds = 30 * DAY

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.model(TASK.name)
        self._history = CallHistory(context, model, TASK.create(model.name))
        self._moves = MovesByCall(context.facts["moves"], context.settings.retention_days.moves)
        self._estimator = Estimator(self._history, self._moves)
        self._announcements = Announcements(context)
        self._results: list[BerthTime] | None = None
        self._tick = 0
        self._estimates: list[StayEstimate] | None = None
        self._forecasts: pd.DataFrame | None = None

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        history, model, tick = self._history, self.context.model(TASK.name), int(now // TICK * TICK)
        is_revised = "calls" in changes or model.label != history.model.label
        if "calls" in changes:
            history.follow(changes["calls"])
        if model.label != history.model.label:
            history.serve(model, TASK.create(model.name))
        if is_revised:
            self._estimator = Estimator(history, self._moves)
        if moves := changes.get("moves"):
            self._moves.notice(moves)
            if moves.first <= self._estimator.last_departure:
                self._estimator.forget_moves()
        # Moves after the tick wait for the next one.
        if is_revised or tick != self._tick or (moves and moves.first <= tick):
            self._tick, self._estimates, self._forecasts, self._results = tick, None, None, None

        if np.isfinite(self._estimator.last_event):
            self.watermark = int(self._estimator.last_event) + 1
        else:
            # Plans alone settle nothing, and calls that are all withdrawn leave nothing to forecast.
            self.watermark = min(int(history.calls.anchors[0]), tick) if len(history.calls) else None
        self.wake_at = tick + TICK if self._estimator.is_waiting(tick) else None

    def results(self) -> Sequence[Result]:
        context, calls = self.context, self._history.calls
        if self._results is not None:
            return self._results
        estimates = self._current()
        self._results = results = [
            expected(context, calls, estimate, self._history.model.label) for estimate in estimates
        ]
        last_words = self._announcements.close_all_but([result.call for result in results], calls)
        warnings = overrun_warnings(context, calls, estimates, self._tick)
        return [*last_words, *results, *context.warnings.replace_all(warnings.values())]

    def forecasts(self) -> pd.DataFrame:
        if self._forecasts is None:
            context, calls, rows = self.context, self._history.calls, []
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
            planned = (calls["planned_departure"] - calls["planned_arrival"])[[one.row for one in self._current()]]
            # A plan that is rewritten as the work goes on would be a baseline with hindsight.
            is_fair = (planned > 0) & context.settings.berth.use_planned_departure
            columns[OTHER_BASELINE + "plan"] = np.where(is_fair, planned / HOUR, np.nan)
            self._forecasts = pd.DataFrame(columns, copy=False)
        return self._forecasts

    def actuals(self, since: int) -> pd.DataFrame:
        calls = self._history.calls
        ended = calls.take(np.flatnonzero((calls["departure"] >= since) & ~np.isnan(calls["arrival"])))
        return pd.DataFrame({"series": ended["call"], "time": ended.anchors, "actual": ended.stay}, copy=False)

    def training_set(self, task: str) -> CallTrainingSet | None:
        history = self._history
        if (holdout := holdout_of(history.calls["departure"][history.training_rows])) is None:
            return None
        calls = history.calls.take(history.training_rows)
        features = history.features(history.training_rows, calls["arrival"])
        departed = DepartedCalls(features, calls.stay, calls["departure"])
        return CallTrainingSet(departed, holdout, self.context.settings.berth)

    def view(self) -> Mapping[str, Any]:
        estimates, calls = self._current(), self._history.calls
        shown = []
        for estimate in estimates[:_VIEWED_CALLS]:
            result = expected(self.context, calls, estimate, self._history.model.label)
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

    def _current(self) -> list[StayEstimate]:
        if self._estimates is None:
            self._estimates = self._estimator.estimates(self._tick)
        return self._estimates
