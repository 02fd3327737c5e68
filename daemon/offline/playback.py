"""Plays one site's recorded history into a `Site`, training on the spot where the daemon would train."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from ...operators.core.errors import RefusedError
from ...operators.core.periods import ALL_TIME, DAY, HOUR, WINDOW, Seconds
from ...operators.core.results import Message
from ...operators.core.settings import SiteSettings
from ...operators.core.site import Site
from ...operators.forecasting.base import ForecasterError
from ...operators.forecasting.memo import Memo, sharing
from ...operators.forecasting.panel import DAYS, HOURS, VOLUME_PERIODS, Period
from ...operators.history.closing import DAY_TOTALS
from ...operators.jobs.catalogue import HISTORY_KINDS, JOBS
from ..cpu import usable_cores
from ..errors import UserError
from .recording import Tables
from .timeline import Timeline

# Each challenge and calibration goes over most of the last one's days again. This holds those of an ordinary site.
_SHARED_BYTES = 192 * 2**20


class Playback:
    def __init__(
        self,
        name: str,
        tables: Tables,
        settings: SiteSettings,
        jobs: Collection[str] = JOBS,
        fields: dict[str, bytes] | None = None,
        now: int = 0,
    ) -> None:
        """`fields` are what the site has stored so far."""
        self.site, self.settings, self._trains = Site(name, settings, now, fields, jobs), settings, True
        self.rejections = self.site.add("sites", tables["sites"], now) if "sites" in tables else []
        self.calendar = self.site.history.calendar
        followed = {kind for job in jobs for kind in JOBS[job].kinds}
        wanted = {kind: table for kind, table in tables.items() if kind in followed}
        self._stated = VOLUME_PERIODS.get(settings.volumes.period or "")
        step = min((self._stated or HOURS).seconds, HOUR)
        self.timeline = Timeline(name, wanted, self.calendar, settings.future_seconds, step)
        self.has_only_days = DAY_TOTALS in self.timeline.last and "volumes" not in self.timeline.last
        self.rejections += self.timeline.rejections
        self._threads, self.memo = usable_cores(), Memo(_SHARED_BYTES)

    @property
    def volume_period(self) -> Period:
        """What the volumes are forecast by once they have all been played."""
        return self._stated or (DAYS if self.has_only_days else HOURS)

    def advance(self, to: int, is_last: bool = False, train: bool = True) -> None:
        """Makes `to` the present. The last step also takes plans that had yet to be announced."""
        for kind, rows in self.timeline.take(ALL_TIME.last if is_last else to):
            self.rejections += self.site.add(kind, rows, to)
        self.site.complete_until(ALL_TIME.last if is_last else to, self.timeline.last, self.timeline.whole_until)
        try:
            self.site.update(to)
        except RefusedError as error:
            raise UserError(f"{error}.") from None
        while train and self._trains and (challenge := self.site.challenge(to)):
            with sharing(self.memo):
                self.site.accept(challenge.run(self._threads), to)
            self.site.update(to)
        if train:
            self._ask_pretrained(to)
        self.site.store.take_writes()

    def publish(self, to: int, is_last: bool = False) -> list[Message]:
        self.advance(to, is_last)
        with sharing(self.memo):
            return self.site.publish(to)

    def period(self, job: str) -> str:
        return self.volume_period.name if JOBS[job].kinds[0] == "volumes" else JOBS[job].period

    def period_seconds(self, job: str) -> int | None:
        """None for months and calls."""
        own = self.volume_period.seconds if JOBS[job].kinds[0] == "volumes" else None
        return own or {"hour": HOUR, "window": WINDOW}.get(JOBS[job].period)

    def totals_by(self, job: str, by: str | None) -> str | None:
        """The totals that the user's `by` asks of the job, or None for its own periods."""
        return by if JOBS[job].has_totals and not (by == "hour" and self.period(job) in ("hour", "day")) else None

    def why_no_totals(self, by: str | None) -> str | None:
        """The reason, if the site's periods are too long for those totals."""
        if not any(JOBS[job].has_totals and self.period(job) == "day" for job in self.site.runners):
            return None
        if self._stated and by in ("hour", "shift"):
            return f"the period is a day, and {by}s need a shorter one"
        return "the volumes are days' totals, so shifts need a file of hours too" if by == "shift" else None

    def labelled(self, job: str, rows: pd.DataFrame, by: str | None) -> pd.DataFrame:
        """With the `period` that a row covers and the `step` that its lead counts: hours, unless a period is stated."""
        period = JOBS[job].row_span or self.period(job)
        if period == "day" and not self._stated:
            return rows.assign(period=by or period, step="hour", lead=(rows["time"] - rows["origin"]) // HOUR + 1)
        return rows.assign(period=by or period, step=period)

    def steps(self) -> Seconds:
        """Every moment at which a period closes or something is observed."""
        timeline = self.timeline
        steps = np.concatenate([np.empty(0, np.int64), *map(self._steps_of, timeline.known)])
        if not len(steps):
            # Only plans were recorded, so the present is when the first of them was made.
            dated = [known[known > ALL_TIME.first][:1] for known in timeline.known.values()]
            return np.sort(np.concatenate([steps, *dated]))[:1]
        if {"calls", "moves"} <= timeline.known.keys():
            # The daemon's clock would run on as the moves stop, and show that they have.
            quiet = self._steps_of("moves") + WINDOW
            steps = np.append(steps, quiet[quiet < steps.max()])
        return np.unique(steps)

    def origins(self, job: str, since: int, every: int = 1) -> Seconds:
        """The start of every `every`-th of the job's periods from `since` on, as far as there is data."""
        starts = self._starts(job, since)[::every]
        return starts[starts >= self.steps().min(initial=ALL_TIME.last)]

    def _ask_pretrained(self, now: int) -> None:
        """Jobs ask it as they forecast. Its failures are counted by its proxy, and reported at the end."""
        for running in (runner.running for runner in self.site.runners.values()):
            if running and running.pretrained.name and running.job.watermark is not None:
                running.job.forecasts()
        for runner, request in self.site.pretrained_requests():
            with suppress(ForecasterError):
                runner.accept_pretrained(request.run())
            self.site.update(now)

    def _steps_of(self, kind: str) -> Seconds:
        """Only history makes time pass. Plans, events and the like do not."""
        timeline = self.timeline
        if kind == "moves":
            return self.calendar.floor(timeline.times(kind), WINDOW) + WINDOW
        if kind == "calls":
            return np.concatenate([timeline.times(kind, "arrival"), timeline.times(kind, "departure")])
        return timeline.known[kind] if kind in HISTORY_KINDS else np.empty(0, np.int64)

    def _starts(self, job: str, since: int) -> Seconds:
        period, kind, timeline, calendar = JOBS[job].period, JOBS[job].kinds[0], self.timeline, self.calendar
        if period == "arrival":
            arrivals = timeline.times(kind, "arrival")
            return arrivals[arrivals >= since]
        if period == "month":
            first = int(calendar.month_of([since - 1])[0]) + 1
            return calendar.month_start(np.arange(first, timeline.times(kind, "month").max(initial=0) + 1))
        last, seconds = timeline.last.get(kind, since - 1), self.period_seconds(job) or WINDOW
        if seconds < DAY:
            return np.arange(calendar.ceil(since, seconds), last + 1, seconds)
        first, end = calendar.wall([since - 1, max(last, timeline.last.get(DAY_TOTALS, last))]) // DAY + 1
        return calendar.from_wall(np.arange(first, end) * DAY)
