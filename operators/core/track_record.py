"""A job's warnings at one site, each judged once, and the severity that each kind has earned by them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from ..history.store import Store
from .warning_scores import WarningTally
from .warnings import LOAD_CAPACITY, LOAD_PEAK, Incident, OpenWarnings, Outcome, WarningResult, scored_kind, span_of

if TYPE_CHECKING:
    from .job import Job

# A record speaks from this many judged warnings on.
LEAST_JUDGED = 20
# Until then these may be alerts, since they rest on what the site itself has stated: a capacity, or a berth plan.
_TRUSTED_AT_FIRST = (LOAD_CAPACITY, "overrun", "conflict")
# Severity follows this many of a kind's latest warnings, so that it can be lost and won again. Set by hand.
_REMEMBERED = 200
# Of the cleared warnings that cannot yet be judged, only the latest wait. This bounds what a site stores.
_MOST_WAITING = 2_000


class _Episode(Struct, array_like=True):
    # As last told, but over every time that it has covered, and with the lead that it was raised with.
    warning: WarningResult
    # Whether the job ever proposed it as an alert, and whether it ever was one.
    was_proposed: bool
    was_alert: bool
    is_open: bool = True


class _Record(Struct):
    # By kind, of the warnings that were issued.
    tallies: dict[str, WarningTally] = field(default_factory=dict)
    # By kind, whether each of the latest came true and whether it was proposed as an alert. Hindcasts come first.
    latest: dict[str, list[tuple[bool, bool]]] = field(default_factory=dict)
    # The watermarks at which warnings were first and last issued.
    first_issue: int | None = None
    last_issue: int | None = None
    is_seeded: bool = False


class TrackRecord(OpenWarnings):
    """The open warnings as their job sees them. The job proposes a severity, and the record may lower it."""

    def __init__(self, store: Store, job: Callable[[], "Job"]) -> None:
        super().__init__(store)
        self._job, self._told = job, OpenWarnings(store)
        self._record = store.read("track_record", _Record, _Record())
        self._episodes = store.read("episodes", dict[str, _Episode], {})
        self._has_cleared = False

    @property
    def tallies(self) -> dict[str, WarningTally]:
        return self._record.tallies

    def open(self) -> dict[str, WarningResult]:
        """With the severities that the job proposed."""
        return {
            key: replace(warning, severity=self._episodes[key].warning.severity) if key in self._episodes else warning
            for key, warning in self._told.open().items()
        }

    def replace_all(self, current: Iterable[WarningResult]) -> list[WarningResult]:
        proposed = {warning.key: warning for warning in current}
        earned = {kind: self._has_earned(kind) for kind in {scored_kind(w) for w in proposed.values() if _is_alert(w)}}
        graded = [w if earned.get(scored_kind(w)) else replace(w, severity="notice") for w in proposed.values()]
        for key, episode in self._episodes.items():
            self._has_cleared |= episode.is_open and key not in proposed
            episode.is_open = key in proposed
        for told in graded:
            self._follow(proposed[told.key], _is_alert(told))
        self._save_episodes()
        return self._told.replace_all(graded)

    @contextmanager
    def issuing(self) -> Iterator[None]:
        """Around the job's results. Incidents are counted first, so that only earlier warnings can catch them."""
        before = self._record.last_issue
        self._count_incidents()
        yield
        if self._record.last_issue != before or self._has_cleared:
            self._judge()

    def conclude(self) -> None:
        """At the end of a backtest, judges all that can be judged."""
        self._count_incidents()
        for episode in self._episodes.values():
            episode.is_open = False
        self._judge()

    def _has_earned(self, kind: str) -> bool:
        """By those proposed as alerts where there are enough, and otherwise by all of the kind."""
        record = self._record
        if len(record.latest.get(kind, ())) < LEAST_JUDGED and not record.is_seeded and record.first_issue is not None:
            self._seed(self._job().hindcast_warnings(record.first_issue))
        latest = record.latest.get(kind, [])
        for outcomes in ([true for true, was_proposed in latest if was_proposed], [true for true, _ in latest]):
            if len(outcomes) >= LEAST_JUDGED:
                return 2 * sum(outcomes) > len(outcomes)
        return kind in _TRUSTED_AT_FIRST

    def _seed(self, outcomes: Iterable[Outcome]) -> None:
        earlier: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
        for kind, came_true, is_alert in outcomes:
            earlier[kind].append((bool(came_true), bool(is_alert)))
        record = self._record
        record.latest |= {kind: [*some, *record.latest.get(kind, ())][-_REMEMBERED:] for kind, some in earlier.items()}
        record.is_seeded = True
        self._store.write("track_record", record)

    def _follow(self, warning: WarningResult, is_alert: bool) -> None:
        episode = self._episodes.setdefault(warning.key, _Episode(warning, False, False))
        known, (start, end), (first, last) = episode.warning, span_of(warning), span_of(episode.warning)
        span = {"start": (known if first < start else warning).start, "end": (known if last > end else warning).end}
        episode.warning = replace(warning, **span, lead_hours=known.lead_hours, why=[])
        episode.was_proposed |= _is_alert(warning)
        episode.was_alert |= is_alert

    def _count_incidents(self) -> None:
        record, job = self._record, self._job()
        if job.watermark is None or (record.last_issue is not None and job.watermark <= record.last_issue):
            return
        if record.last_issue is None:
            record.first_issue = job.watermark
        elif incidents := list(job.incidents(record.last_issue)):
            warned: dict[str, list[WarningResult]] = defaultdict(list)
            for episode in self._episodes.values():
                warned[episode.warning.subject].append(episode.warning)
            for incident in incidents:
                is_caught = any(_catches(warning, incident) for warning in warned.get(incident.subject, ()))
                tally = record.tallies.setdefault(incident.kind, WarningTally())
                tally.caught += is_caught
                tally.missed += not is_caught
        record.last_issue = job.watermark
        self._store.write("track_record", record)

    def _judge(self) -> None:
        record, job, self._has_cleared = self._record, self._job(), False
        if job.watermark is None:
            return
        cleared = [(key, episode) for key, episode in self._episodes.items() if not episode.is_open]
        for place, (key, episode) in enumerate(cleared):
            warning, came_true = episode.warning, job.came_true(episode.warning)
            if came_true is not None:
                kind, came_true = scored_kind(warning), bool(came_true)
                tally = record.tallies.setdefault(kind, WarningTally())
                tally.add_warning(came_true, episode.was_alert, warning.lead_hours)
                record.latest[kind] = [*record.latest.get(kind, ()), (came_true, episode.was_proposed)][-_REMEMBERED:]
            is_given_up = span_of(warning)[1] + job.patience_seconds < job.watermark
            if came_true is not None or is_given_up or place < len(cleared) - _MOST_WAITING:
                del self._episodes[key]
        if cleared:
            self._store.write("track_record", record)
            self._save_episodes()

    def _save_episodes(self) -> None:
        if self._episodes:
            self._store.write("episodes", self._episodes)
        else:
            self._store.put("episodes", None)


def _is_alert(warning: WarningResult) -> bool:
    return warning.severity == "alert"


def _catches(warning: WarningResult, incident: Incident) -> bool:
    """Any warning of load foretells an ordinary peak."""
    is_of_kind = scored_kind(warning) == incident.kind or (warning.kind, incident.kind) == ("load", LOAD_PEAK)
    start, end = span_of(warning)
    return is_of_kind and min(start, end) <= incident.end and incident.start <= max(start, end)
