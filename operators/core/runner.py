"""One job at one site: when it runs, what it learns, how it scores, and what happens when it fails."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from ..forecasting.live_scores import LiveScores
from ..forecasting.pretrained.member import PretrainedMember, split_settings
from ..forecasting.pretrained.request import PretrainedForecast
from ..forecasting.selection import Challenge, Evaluation
from ..forecasting.versions import ModelVersions
from ..history.history import Changes, History
from ..history.store import Store
from .descriptor import JobDescriptor
from .job import Context, Job
from .periods import DAY, HOUR, Span
from .results import Emitter, Message
from .track_record import TrackRecord
from .warnings import OpenWarnings

log = logging.getLogger(__name__)
T = TypeVar("T")

_RETRY_SECONDS = 60


class LoadedJob:
    """A job with its models and scores, all read from the store, and so safe to throw away."""

    def __init__(self, site: str, job_type: type[Job], history: History, store: Store) -> None:
        tasks = job_type.tasks_at(history.settings, history.facts)
        settings, pretrained = split_settings(tasks[0], history.settings)
        self.pretrained = PretrainedMember(tasks[0], pretrained, store)
        self.versions = {
            task.name: ModelVersions(task, store.within(f"models/{task.name}"), settings) for task in tasks
        }
        self.scored = self.versions[tasks[0].name]
        self.track_record = TrackRecord(store, lambda: self.job)
        context = Context(
            site=site,
            settings=settings,
            calendar=history.calendar,
            facts=history.facts,
            days=history.days,
            closed_until=history.closing.until,
            model=lambda task: self.versions[task].serving,
            pretrained=self.pretrained,
            warnings=self.track_record,
            memo=store.within("memo"),
        )
        self.job = job = job_type(context)
        self.live_scores = LiveScores(store.within("scores"), job.scored_leads, job.patience_seconds)
        self.group_scores = LiveScores(store.within("scores/groups"), job.scored_leads, job.patience_seconds, True)


class Runner:
    def __init__(
        self, site: str, descriptor: JobDescriptor, history: History, store: Store, contain_failures: bool
    ) -> None:
        self.descriptor = descriptor
        self.warnings = OpenWarnings(store)
        self.emitter = Emitter(store)
        self.running: LoadedJob | None = None
        self.failure: str | None = None
        # Rises each time the job has published, so that what shows its forecasts knows when to look again.
        self.edition = 0
        self._site, self._history, self._store, self._contain = site, history, store, contain_failures
        self._is_stale = True
        self._is_unpublished = False
        # Whether the pretrained model has answered since the last issue.
        self._is_completed = False
        self._retry_at = 0.0

    @property
    def is_active(self) -> bool:
        return bool(self._history.facts[self.descriptor.kinds[0]])

    @property
    def period(self) -> str:
        """What the job forecasts by at this site."""
        own = self.running and self.descriptor.has_totals and self.running.scored.task.period
        return own.name if own else self.descriptor.period

    @property
    def is_current(self) -> bool:
        """Whether the job has published all that it knows, so that looking at it computes nothing."""
        return self.running is not None and not self._is_stale and not self._is_unpublished

    def notice(self, changes: Changes) -> None:
        """Stores what is owed to the job, so that a restart before its next update loses none of it."""
        if mine := {kind: span for kind, span in changes.items() if kind in self.descriptor.kinds}:
            owed = self._store.read("owed", dict[str, Span], {})
            self._store.write("owed", owed | {kind: span.joined(owed.get(kind, span)) for kind, span in mine.items()})
            self._is_stale = True

    def touch(self) -> None:
        self._is_stale = True

    def reset(self) -> None:
        self.running, self._is_stale = None, True

    def start(self) -> LoadedJob:
        if self.running is None:
            self.running = LoadedJob(self._site, self.descriptor.load(), self._history, self._store)
        return self.running

    def is_due(self, now: float) -> bool:
        wake_at = self.running.job.wake_at if self.running else None
        has_cause = self._is_stale or (wake_at is not None and now >= wake_at)
        return has_cause and self.is_active and now >= self._retry_at

    def update(self, now: float) -> None:
        if self.is_due(now):
            self._guarded(partial(self._update, now), now)

    def issue(self, revision: int | None, now: float) -> list[Message]:
        """Puts the current forecasts and warnings into the live scores and, given a revision, into messages."""
        if self.running is None or not self._is_unpublished:
            return []
        return self._guarded(partial(self._issue, self.running, revision), now) or []

    def challenge(self, now: float) -> Challenge | None:
        if self.running is None or self._is_stale or (watermark := self.running.job.watermark) is None:
            return None
        for name, versions in self.running.versions.items():
            training_set_of = partial(self.running.job.training_set, name)
            challenge = self._guarded(partial(versions.challenge, self._site, watermark, training_set_of), now)
            if challenge or self.running is None:
                return challenge
        return None

    def accept(self, evaluation: Evaluation, now: float) -> None:
        if self.start().versions[evaluation.task].accept(evaluation, now):
            self.model_changed(evaluation.task)

    def accept_pretrained(self, forecast: PretrainedForecast) -> None:
        if self.running and self.running.pretrained.accept(forecast):
            self.running.job.drop_forecasts()
            self._is_stale = self._is_completed = True

    def model_changed(self, task: str) -> None:
        running = self.start()
        if task == running.scored.task.name:
            running.live_scores.start_afresh()
        self._is_stale = True

    def _update(self, now: float) -> None:
        owed = self._store.read("owed", dict[str, Span], {})
        running = self._start_in_period(owed, now)
        job, live_scores = running.job, running.live_scores
        before = job.watermark
        job.update(owed, now)
        is_settled = job.watermark == before and owed and not owed.keys() - job.unscored_kinds
        if job.watermark is not None and not is_settled:
            revised = owed[self.descriptor.kinds[0]].first if self.descriptor.kinds[0] in owed else job.watermark
            since = min(job.watermark - job.patience_seconds if before is None else before, revised)
            # A record may lie anywhere within its period.
            since, actuals = self._period_start(since), cache(job.actuals)
            running.group_scores.settle(actuals, since, job.watermark)
            if live_scores.settle(actuals, since, job.watermark):
                if live_scores.is_clearly_worse() and running.scored.fall_back(now):
                    live_scores.start_afresh()
                    job.update({}, now)
                elif live_scores.has_drifted():
                    running.scored.want("drift")
        self._store.put("owed", None)
        self._is_stale, self._is_unpublished = False, True

    def _start_in_period(self, owed: Changes, now: float) -> LoadedJob:
        """Scores and models hold for one period only."""
        if self.running and self.running.job.is_outdated(owed):
            self.running = None
        running = self.start()
        if self._store.read("period", str, self.descriptor.period) != self.period:
            self._store.write("period", self.period)
            self._store.within("scores").clear()
            for versions in running.versions.values():
                versions.start_over("the period changed", now)
            self.running = None
        return self.start()

    def _issue(self, running: LoadedJob, revision: int | None) -> list[Message]:
        if running.job.watermark is not None:
            forecasts = running.job.forecasts()
            running.live_scores.issue(forecasts, self._is_completed)
            running.group_scores.issue(forecasts, self._is_completed)
            # A fitted model that cannot answer, as one of another period cannot, is to be replaced soon.
            model = running.scored.serving
            if self.descriptor.has_totals and model.version and model.label not in running.job.model_label():
                running.scored.want("no forecast")
        with running.track_record.issuing():
            results = running.job.results()
            messages = [] if revision is None else self.emitter.issue(results, revision)
        self._is_unpublished, self._is_completed, self.failure = False, False, None
        self.edition += 1
        return messages

    def _period_start(self, instant: int) -> int:
        calendar = self._history.calendar
        if self.period == "day":
            return int(calendar.from_wall(calendar.wall([instant]) // DAY * DAY)[0])
        return calendar.floor(instant, HOUR)

    def _guarded(self, work: Callable[[], T], now: float) -> T | None:
        try:
            with self._store.all_or_nothing():
                return work()
        except Exception as error:
            if not self._contain:
                raise
            log.exception("The %s job of site %r failed, and will be tried again", self.descriptor.name, self._site)
            self.failure, self._retry_at = f"{type(error).__name__}: {error}", now + _RETRY_SECONDS
            self.reset()
            return None
