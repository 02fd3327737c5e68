"""Plays one site's recorded history into a `Site`, training on the spot where the daemon would train."""

from collections.abc import Collection

import numpy as np

from ...operators.core.periods import ALL_TIME, HOUR, WINDOW, Seconds
from ...operators.core.results import Message
from ...operators.core.settings import SiteSettings
from ...operators.core.site import Site
from ...operators.jobs.catalogue import JOBS
from ..cpu import training_threads
from .recording import Tables
from .timeline import Timeline


class Playback:
    def __init__(self, name: str, tables: Tables, settings: SiteSettings, jobs: Collection[str] = JOBS) -> None:
        self.site = Site(name, settings, now=0, jobs=jobs)
        self.rejections = self.site.add("sites", tables["sites"], now=0) if "sites" in tables else []
        self.calendar = self.site.history.calendar
        followed = {kind for job in jobs for kind in JOBS[job].kinds}
        wanted = {kind: table for kind, table in tables.items() if kind in followed}
        self.timeline = Timeline(name, wanted, self.calendar, settings.future_seconds)
        self.rejections += self.timeline.rejections
        self._threads = training_threads()

    def advance(self, to: int, is_last: bool = False, train: bool = True) -> None:
        """Makes `to` the present. The last step also takes plans that had yet to be announced."""
        for kind, rows in self.timeline.take(ALL_TIME.last if is_last else to):
            self.rejections += self.site.add(kind, rows, to)
        self.site.complete_until(ALL_TIME.last if is_last else to, self.timeline.last)
        self.site.update(to)
        while train and (challenge := self.site.challenge(to)):
            self.site.accept(challenge.run(self._threads), to)
            self.site.update(to)
        self.site.store.take_writes()

    def publish(self, to: int, is_last: bool = False) -> list[Message]:
        self.advance(to, is_last)
        return self.site.publish(to)

    def steps(self) -> Seconds:
        """Every moment at which a period closes or something is observed."""
        timeline, calendar = self.timeline, self.calendar
        moves = timeline.times("moves")
        steps = np.concatenate(
            [
                timeline.known.get("volumes", np.empty(0, np.int64)),
                timeline.known.get("throughput", np.empty(0, np.int64)),
                calendar.floor(moves, WINDOW) + WINDOW,
                timeline.times("calls", "arrival"),
                timeline.times("calls", "departure"),
            ]
        )
        if not len(steps):
            # Only plans were recorded, so the present is when the first of them was made.
            dated = [known[known > ALL_TIME.first][:1] for known in timeline.known.values()]
            return np.sort(np.concatenate([steps, *dated]))[:1]
        return np.unique(steps)

    def origins(self, job: str, since: int, every: int = 1) -> Seconds:
        """The start of every `every`-th of the job's periods from `since` on, as far as there is data."""
        starts = self._starts(job, since)[::every]
        return starts[starts >= self.steps().min(initial=ALL_TIME.last)]

    def _starts(self, job: str, since: int) -> Seconds:
        entry, timeline, calendar = JOBS[job], self.timeline, self.calendar
        if entry.period == "arrival":
            arrivals = timeline.times("calls", "arrival")
            return arrivals[arrivals >= since]
        if entry.period == "month":
            first = int(calendar.month_of([since - 1])[0]) + 1
            return calendar.month_start(np.arange(first, timeline.times("throughput", "month").max(initial=0) + 1))
        if job == "volumes" and timeline.is_daily:
            # A day's total is known at the next midnight, and the last has no day after it.
            midnights = np.unique(timeline.known["volumes"])[:-1]
            return midnights[midnights >= since]
        period = HOUR if entry.period == "hour" else WINDOW
        return np.arange(calendar.ceil(since, period), timeline.last.get(entry.kinds[0], since - 1) + 1, period)
