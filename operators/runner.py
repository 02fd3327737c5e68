"""One job at one site: when it runs, what it learns, how it scores, and what happens when it fails."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from .catalogue import JobEntry
from .history.history import Changes, History
from .history.store import Store
from .job import Context, Job
from .learning.challenge import Challenge, Verdict
from .learning.registry import Registry
from .learning.scoreboard import Scoreboard
from .periods import Span
from .results import Message, Outlet
from .warnings import WarningBook

log = logging.getLogger(__name__)
T = TypeVar("T")

_RETRY_SECONDS = 60


class Running:
    """A job with its models and scores, all read from the store, and so safe to throw away."""

    def __init__(self, site: str, job_type: type[Job], history: History, store: Store) -> None:
        self.registries = {
            task.name: Registry(task, store.within(f"models/{task.name}"), history.settings) for task in job_type.tasks
        }
        self.scored = self.registries[job_type.tasks[0].name]
        self.scoreboard = Scoreboard(store.within("scores"), job_type.scored_leads, job_type.patience_seconds)
        context = Context(
            site=site,
            settings=history.settings,
            calendar=history.calendar,
            facts=history.facts,
            closed_until=history.closing.until,
            model=lambda task: self.registries[task].serving,
            warnings=WarningBook(store),
            memo=store.within("memo"),
        )
        self.job = job_type(context)


class Runner:
    def __init__(self, site: str, entry: JobEntry, history: History, store: Store, contain_failures: bool) -> None:
        self.entry = entry
        self.warnings = WarningBook(store)
        self.outlet = Outlet(store)
        self.running: Running | None = None
        self.failure: str | None = None
        # Rises each time the job has published, so that what shows its forecasts knows when to look again.
        self.edition = 0
        self._site, self._history, self._store, self._contain = site, history, store, contain_failures
        self._is_stale = True
        self._is_unpublished = False
        self._retry_at = 0.0

    @property
    def is_active(self) -> bool:
        return bool(self._history.facts[self.entry.kinds[0]])

    @property
    def is_current(self) -> bool:
        """Whether the job has published all that it knows, so that looking at it computes nothing."""
        return self.running is not None and not self._is_stale and not self._is_unpublished

    def notice(self, changes: Changes) -> None:
        """Stores what is owed to the job, so that a restart before its next update loses none of it."""
        if mine := {kind: span for kind, span in changes.items() if kind in self.entry.kinds}:
            owed = self._store.read("owed", dict[str, Span], {})
            self._store.write("owed", owed | {kind: span.joined(owed.get(kind, span)) for kind, span in mine.items()})
            self._is_stale = True

    def touch(self) -> None:
        self._is_stale = True

    def reset(self) -> None:
        self.running, self._is_stale = None, True

    def start(self) -> Running:
        if self.running is None:
            self.running = Running(self._site, self.entry.load(), self._history, self._store)
        return self.running

    def is_due(self, now: float) -> bool:
        wake_at = self.running.job.wake_at if self.running else None
        has_cause = self._is_stale or (wake_at is not None and now >= wake_at)
        return has_cause and self.is_active and now >= self._retry_at

    def update(self, now: float) -> None:
        if self.is_due(now):
            self._guarded(partial(self._update, now), now)

    def issue(self, revision: int | None, now: float) -> list[Message]:
        """Puts the current forecasts on the scoreboard and, given a revision, into messages."""
        if self.running is None or not self._is_unpublished:
            return []
        return self._guarded(partial(self._issue, self.running, revision), now) or []

    def challenge(self, now: float) -> Challenge | None:
        if self.running is None or self._is_stale or (frontier := self.running.job.frontier) is None:
            return None
        for name, registry in self.running.registries.items():
            lessons_of = partial(self.running.job.lessons, name)
            challenge = self._guarded(partial(registry.challenge, self._site, frontier, lessons_of), now)
            if challenge or self.running is None:
                return challenge
        return None

    def accept(self, verdict: Verdict, now: float) -> None:
        if self.start().registries[verdict.task].accept(verdict, now):
            self.model_changed(verdict.task)

    def model_changed(self, task: str) -> None:
        running = self.start()
        if task == running.scored.task.name:
            running.scoreboard.start_afresh()
        self._is_stale = True

    def _update(self, now: float) -> None:
        running = self.start()
        job, scoreboard = running.job, running.scoreboard
        owed = self._store.read("owed", dict[str, Span], {})
        before = job.frontier
        job.update(owed, now)
        if job.frontier is not None:
            # Late records may complete outcomes that were due long ago.
            oldest = job.frontier - job.patience_seconds
            revised = owed[self.entry.kinds[0]].first if self.entry.kinds[0] in owed else job.frontier
            since = max(oldest, min(oldest if before is None else before, revised))
            if scoreboard.settle(partial(job.outcomes, since), job.frontier):
                if scoreboard.is_clearly_worse() and running.scored.fall_back(now):
                    scoreboard.start_afresh()
                    job.update({}, now)
                elif scoreboard.has_drifted():
                    running.scored.want("drift")
        self._store.put("owed", None)
        self._is_stale, self._is_unpublished = False, True

    def _issue(self, running: Running, revision: int | None) -> list[Message]:
        if running.job.frontier is not None:
            running.scoreboard.issue(running.job.outlook())
        messages = [] if revision is None else self.outlet.issue(running.job.results(), revision)
        self._is_unpublished, self.failure = False, None
        self.edition += 1
        return messages

    def _guarded(self, work: Callable[[], T], now: float) -> T | None:
        try:
            with self._store.all_or_nothing():
                return work()
        except Exception as error:
            if not self._contain:
                raise
            log.exception("The %s job of site %r failed, and will be tried again", self.entry.name, self._site)
            self.failure, self._retry_at = f"{type(error).__name__}: {error}", now + _RETRY_SECONDS
            self.reset()
            return None
