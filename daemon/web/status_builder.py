"""Makes a site's status, from only what its jobs have already worked out."""

import logging
import math
import time
import weakref
import zlib
from collections import Counter

import msgspec
import pandas as pd
from msgspec.structs import replace

from ...operators.core.job import Job
from ...operators.core.periods import DAY, HOUR
from ...operators.core.runner import LoadedJob, Runner
from ...operators.core.site import Site
from ...operators.core.warning_scores import warning_scores
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.metrics import ErrorSums
from ...operators.forecasting.versions import ModelVersions
from ...operators.jobs.catalogue import HISTORY_KINDS
from ...operators.meaning.stored import Doubt, doubts
from .curves import curves_of
from .details import WARNINGS, Details, details_of
from .ranking import ranked
from .sheets import Viewer
from .status import JobStatus, ModelStatus, Score, SiteStatus, WarningCount, as_json, packed

log = logging.getLogger(__name__)

MOST_WARNINGS = 200
# News waits this long to be shown. That gathers a burst into one write, and keeps it from delaying the results.
DELAY_SECONDS = 1
# The check of meaning reads a site's newest records again, so it rests for this many times what it took.
_REST_PER_CHECK, _SHORTEST_REST, LONGEST_REST = 1000, 5, 300

_DIGITS = 4
# By the job's period, how long after its data ends a forecast counts as current. Shorter periods have an hour.
# Each allows for the period in progress and for the usual delay of its records; a port's month comes weeks late.
_CURRENT_SECONDS = {"hour": 3 * HOUR, "day": 2 * DAY, "month": 92 * DAY, "arrival": 3 * DAY}


class StatusBuilder:
    """Use it only on the thread that drives the site."""

    def __init__(self, site: Site, taken_over: float | None = None, viewer: Viewer | None = None) -> None:
        self.site, self._taken_over = site, taken_over
        self._warnings: tuple[dict[str, list[WarningResult]], bytes] = {}, packed([])
        self._jobs = {name: _JobStatusBuilder(runner, viewer or Viewer()) for name, runner in site.runners.items()}
        # The first status is due at once.
        self._news_since: float | None = -math.inf
        self._doubts: list[Doubt] = []
        self._checked_at, self._rest, self._is_check_owed = -math.inf, 0.0, True

    @property
    def has_news(self) -> bool:
        return any(job.has_news for job in self._jobs.values())

    def note_change(self, now: float) -> None:
        self._is_check_owed = True
        if self._news_since is None:
            self._news_since = now

    def is_due(self, now: float) -> bool:
        """The check waits with the news, so that it does not delay the results either."""
        return self._is_news_due(now) or (self._news_since is None and self._is_check_due(now))

    def _is_check_due(self, now: float) -> bool:
        return self._is_check_owed and not 0 <= now - self._checked_at < self._rest

    def _has_new_doubts(self, now: float) -> bool:
        self._checked_at, self._is_check_owed, before = now, False, self._doubts
        began = time.thread_time()
        try:
            self._doubts = doubts(self.site.history)
        except Exception:
            log.exception("Could not check the meaning of the records of site %r", self.site.name)
        self._rest = min(max(_SHORTEST_REST, _REST_PER_CHECK * (time.thread_time() - began)), LONGEST_REST)
        known = {(doubt.rule, doubt.kind) for doubt in before}
        for doubt in self._doubts:
            if (doubt.rule, doubt.kind) not in known:
                log.warning("At site %r, %s", self.site.name, doubt.text)
        return self._doubts != before

    def _is_news_due(self, now: float) -> bool:
        if self.has_news:
            self.note_change(now)
        if self._news_since is None:
            return False
        has_first_news = any(job.has_news and not job.status.has_published for job in self._jobs.values())
        # Also if the clock has been set back.
        return has_first_news or not 0 <= now - self._news_since < DELAY_SECONDS

    def build_if_due(self, now: float) -> SiteStatus | None:
        if not self.is_due(now):
            return None
        is_due = self._is_news_due(now)
        if not (self._is_check_due(now) and self._has_new_doubts(now)) and not is_due:
            return None
        self._news_since = None
        try:
            return self.build()
        except Exception:
            log.exception("Could not make the status of site %r", self.site.name)
            return None

    def build(self) -> SiteStatus:
        site, history = self.site, self.site.history
        text = history.calendar.text
        active = {name: job for name, job in self._jobs.items() if job.runner.is_active}
        for job in self._jobs.values():
            job.build(site.name)
        warnings = [warning for job in active.values() for warning in job.warnings]
        warnings.sort(key=lambda warning: (warning.severity != "alert", warning.start, -warning.probability))
        counts = Counter((warning.kind, warning.severity, warning.valid_until) for warning in warnings)
        if (by_job := {name: job.warnings for name, job in active.items()}) != self._warnings[0]:
            self._warnings = by_job, packed(ranked(by_job))
        details = {name: data for job in active.values() for name, data in job.details.fields.items()}
        return SiteStatus(
            site=site.name,
            timezone=history.calendar.zone.key,
            last_heard=None if site.last_heard is None else text(site.last_heard),
            stale_seconds=history.settings.stale_seconds,
            newest={kind: text(at) for kind in HISTORY_KINDS if (at := history.newest(kind)) is not None},
            warnings=warnings[:MOST_WARNINGS],
            warning_counts=[WarningCount(*group, count) for group, count in sorted(counts.items())],
            jobs={name: job.status for name, job in active.items()},
            doubts=self._doubts,
            taken_over=None if self._taken_over is None else text(self._taken_over),
            warnings_edition=f"{zlib.crc32(self._warnings[1]):08x}",
            details=details | {WARNINGS: self._warnings[1]},
        )


class _JobStatusBuilder:
    def __init__(self, runner: Runner, viewer: Viewer) -> None:
        self.runner, self._viewer = runner, viewer
        job = runner.descriptor
        self.status = JobStatus(title=job.title, noun=job.noun, unit=job.unit, period=job.period)
        self.details = Details()
        self.warnings: list[WarningResult] = []
        self._told: dict[str, WarningResult] = {}
        self._edition: int | None = None
        self._failure: str | None = None
        # Weak, so that a large site's last forecasts are gone before the next are made.
        self._forecasts: weakref.ref[pd.DataFrame] | None = None

    @property
    def has_news(self) -> bool:
        return self.runner.failure != self._failure or self._has_new_edition

    @property
    def _has_new_edition(self) -> bool:
        # A job that is owed an update would compute from half a backlog if it were asked.
        return self.runner.edition != self._edition and self.runner.is_current

    def build(self, site: str) -> None:
        runner, is_first, is_new = self.runner, self._edition is None, self._has_new_edition
        if runner.failure != self._failure:
            self._failure, self.status = runner.failure, replace(self.status, failure=runner.failure)
        self._edition = runner.edition if is_new else self._edition or 0
        try:
            if is_new and runner.running:
                self.status = self._described(runner.running)
            elif is_first:
                self.warnings = list(runner.warnings.open().values())
        except Exception as error:
            failure = f"its status cannot be made ({type(error).__name__}: {error})"
            if failure != self.status.failure:
                log.exception("Could not make the status of the %s job of site %r", runner.descriptor.name, site)
            self.status = replace(self.status, failure=failure, has_published=True)

    def _described(self, running: LoadedJob) -> JobStatus:
        job, curves = running.job, self.status.curves
        forecasts = None if job.watermark is None else job.forecasts()
        told = self.runner.warnings.open()
        is_new = forecasts is None or self._forecasts is None or forecasts is not self._forecasts()
        if is_new or told != self._told:
            self._told, self.warnings = dict(told), self._viewer.warnings(job, told)
        if is_new:
            name, period = self.runner.descriptor.name, self.runner.period
            self.details = (
                Details() if forecasts is None else details_of(name, *self._viewer.figures(name, job, period))
            )
            alerted = {warning.subject for warning in self.warnings if warning.severity == "alert"}
            curves = None if forecasts is None else curves_of(job, forecasts, self.runner.period, alerted)
        status = replace(
            self.status,
            failure=None,
            has_published=True,
            period=self.runner.period,
            unit=self.runner.descriptor.over(self.runner.period).unit,
            point_forecast=self.runner.descriptor.point_forecast,
            **_ages(job, self.runner.period),
            model=None if forecasts is None else job.model_label(),
            edition=self.details.edition,
            count=self.details.series,
            with_capacity=self.details.with_capacity,
            overloaded=self.details.overloaded,
            curves=curves,
            # A copy, which the job cannot change under another thread.
            view=msgspec.json.decode(as_json(view := job.view())),
            notes=[*job.notes(), *self.runner.descriptor.assumptions(view)],
            models=[_model(running, versions) for versions in running.versions.values()],
            scores=[_score(lead, sums, job.baseline_name) for lead, sums in running.live_scores.leads.items()],
            group_scores=[_score(lead, sums, job.baseline_name) for lead, sums in running.group_scores.leads.items()],
            warning_scores=warning_scores([running.track_record.tallies]),
        )
        self._forecasts = None if forecasts is None else weakref.ref(forecasts)
        return status


def _ages(job: Job, period: str) -> dict[str, str | None]:
    if job.watermark is None:
        return dict.fromkeys(("known_until", "current_until"))
    text, allowed = job.context.calendar.text, _CURRENT_SECONDS.get(period, HOUR) + job.context.settings.grace_seconds
    return {"known_until": text(job.watermark), "current_until": text(job.watermark + allowed)}


def _model(running: LoadedJob, versions: ModelVersions) -> ModelStatus:
    task, lineage, serving, context = versions.task, versions.lineage, versions.serving, running.job.context
    chosen = context.settings.models.get(task.name)
    is_retrained = context.settings.training and not lineage.pinned and not (chosen and task.is_online(chosen))
    overdue = 0
    if is_retrained and lineage.last_attempt is not None and running.job.watermark is not None:
        overdue = max(0, running.job.watermark - lineage.last_attempt - task.retrain_seconds)
    fitted_until = context.calendar.text(serving.fitted_until) if serving.version else None
    return ModelStatus(task.name, serving.label, lineage.pinned, fitted_until, overdue)


def _score(lead: int, score: ErrorSums, first_baseline: str) -> Score:
    ratios = score.summary()
    rounded = {name: None if value is None else round(value, _DIGITS) for name, value in ratios.items()}
    return Score(
        lead,
        round(score.count, 1),
        **rounded,
        hit=score.hit,
        missed=score.missed,
        false=score.false,
        baseline=score.best_baseline or first_baseline,
    )
