"""One site's waiting work. It is done a turn at a time, on a thread, so that a slow site holds up no other."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, field

import pyarrow as pa
from msgspec import Struct

from ...operators.core.errors import RefusedError
from ...operators.core.periods import DAY
from ...operators.core.results import Message, rejected_message
from ...operators.core.site import Site
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.selection import Challenge, Evaluation
from ...operators.records.decode import Rejection
from ...operators.records.kinds import ALL_SITES
from ...operators.records.upgrade import closure_note
from ..kafka.envelope import COMMAND, Received, foreign, label_of, rows_of
from ..web.status import SiteStatus
from ..web.status_builder import StatusBuilder
from .pretrained_runs import PretrainedRuns
from .throttle import Throttle
from .watermarks import Snapshot, Watermark

log = logging.getLogger(__name__)

# Past this, a busy site's batches are left on the topic, and read again once it has room.
MOST_WAITING_BYTES = 32 * 2**20
# Batches are compressed about tenfold, and a turn holds its own decoded.
_BYTES_A_TURN = 4 * 2**20
# A site's backlog is over once intake has read on for this long, and found nothing more for it.
_QUIET_SECONDS = 1
# While a backlog is still being sent, each forecast is outdated at once. So the first this many seconds are waited out.
_BURST_SECONDS = 5
# A site is heavy for a day after its jobs took this many CPU seconds, or it was loaded with this many bytes.
_HEAVY_SECONDS, _HEAVY_BYTES = 1, 8 * 2**20
# Across the worker. An hour of 10,000 nodes takes less than this, and a turn of minutes stops counting.
_HEAVY_TURNS = Throttle(width=2, seconds=10)
# Likewise for other sites' jobs. They hold the GIL for the most part, so more at once would gain no time.
ORDINARY_TURNS = Throttle(width=2, seconds=_HEAVY_SECONDS)
# A status and the check of meaning cost more than an hour's forecasts, and give way to other sites' for so long.
LONGEST_DEFERRAL = 30


class StoredSources(Struct):
    partitions: dict[str, int | None] = {}
    # Until the site has once caught up on every input partition, any of them may hold its records.
    is_complete: bool = False


@dataclass
class Turn:
    """What a site is to do, and then what came of it."""

    now: float
    records: list[Received]
    indicators: Sequence[pa.Table]
    answer: tuple[Challenge, Evaluation | str] | None
    # None unless all that the snapshot speaks of is then stored.
    snapshot: Snapshot | None
    may_publish: bool
    may_train: bool
    # The last word on each warning that consumers have, after stored state was lost.
    published_warnings: dict[str, WarningResult] | None
    may_show: bool
    # While it waits for other sites' ordinary turns.
    is_in_line: bool = False
    messages: list[Message] = field(default_factory=list)
    challenge: Challenge | None = None
    status: SiteStatus | None = None


class SiteQueue:
    """While `running` is set, only that turn's thread touches the site."""

    def __init__(self, site: Site, now: float) -> None:
        self.site = site
        self.waiting: deque[Received] = deque()
        # The first batch that was left on the topic.
        self.skipped_from: int | None = None
        self.indicators: Sequence[pa.Table] = ()
        self.published_warnings: dict[str, WarningResult] | None = None
        # From the trainer's thread: a challenge, with its evaluation or why it has none.
        self.answer: tuple[Challenge, Evaluation | str] | None = None
        self.running: tuple[Turn, Future[None]] | None = None
        self._heavy_at = now if sum(map(site.store.size, site.store.names())) > _HEAVY_BYTES else -DAY
        self._waiting_bytes = 0
        # A site that is new, loaded or in a backlog forecasts again only once it has caught up to then.
        self._behind_since: float | None = now
        self._fell_behind_at = now
        self._opened_at = self._last_batch_at = self._could_show_at = now
        self._followed: Snapshot | None = None
        self._sources = site.store.read("sources", StoredSources, StoredSources())
        taken_over = None if site.last_heard is None else now
        self._status_builder = None if site.name == ALL_SITES else StatusBuilder(site, taken_over)
        self._pretrained = PretrainedRuns(site)
        self._may_be_challenged = self._is_in_training = False

    @property
    def first_unstored(self) -> int | None:
        """The offset from which a successor must read for this site's sake."""
        records = (self.running and self.running[0].records) or self.waiting
        return records[0].offset() if records else self.skipped_from

    @property
    def next_command(self) -> Received | None:
        return self.waiting[0] if self.waiting and label_of(self.waiting[0]).kind == COMMAND else None

    @property
    def has_fresh_records(self) -> bool:
        """Whether forecasts wait for its next turn."""
        return bool(self.waiting) and self._behind_since is None and not self.running

    def append(self, record: Received, is_backlog: bool, now: float) -> None:
        if self.skipped_from is not None or (self.waiting and record.offset() <= self.waiting[-1].offset()):
            return
        if self._waiting_bytes > MOST_WAITING_BYTES:
            self.skipped_from = record.offset()
            return
        self.waiting.append(record)
        self._waiting_bytes += len(record)
        self._last_batch_at = now
        if is_backlog and self._behind_since is None:
            self._fell_behind_at = now
        if is_backlog and now <= self._fell_behind_at + _BURST_SECONDS:
            self._behind_since = now

    def pop(self) -> Received:
        self._waiting_bytes -= len(self.waiting[0])
        return self.waiting.popleft()

    def next_turn(
        self, snapshot: Snapshot | None, may_publish: bool, may_train: bool, are_others_waiting: bool, now: float
    ) -> Turn | None:
        """None if the site has nothing to do. `snapshot` is the newest that the partition has read to."""
        if may_show := not (are_others_waiting and 0 <= now - self._could_show_at < LONGEST_DEFERRAL):
            self._could_show_at = now
        records, size = [], 0
        while self.waiting and not self.next_command and size < _BYTES_A_TURN:
            records.append(self.pop())
            size += len(records[-1])
        if self.waiting or self.skipped_from is not None:
            snapshot, may_publish = None, False
        if snapshot and self._behind_since is not None:
            complete, moving = self._watermark(snapshot)
            if complete >= self._behind_since or moving >= self._last_batch_at + _QUIET_SECONDS:
                self._behind_since = None
        may_publish = may_publish and self._behind_since is None and self._status_builder is not None
        may_train = may_train and may_publish and not self._is_in_training
        published_warnings = self.published_warnings if may_publish else None
        turn = Turn(
            now, records, self.indicators, self.answer, snapshot, may_publish, may_train, published_warnings, may_show
        )
        if not (records or turn.indicators or turn.answer):
            # Most sites are idle at most snapshots, and that needs no thread.
            self._follow(turn)
            if not turn.messages and published_warnings is None and not self._is_due(turn):
                return None
        self.indicators = ()
        if turn.answer:
            self.answer, self._is_in_training = None, False
        return turn

    def run(self, turn: Turn) -> None:
        """An exception means that the facts could not be stored."""
        throttle = _HEAVY_TURNS if self.is_heavy(turn.now) else ORDINARY_TURNS
        # A backlog would keep a place to itself.
        is_throttled = throttle is _HEAVY_TURNS or turn.may_publish or not turn.records
        turn.is_in_line = is_throttled and throttle is ORDINARY_TURNS
        with throttle.admitted() if is_throttled else nullcontext():
            turn.is_in_line = False
            self._work(turn)

    def is_heavy(self, now: float) -> bool:
        return now < self._heavy_at + DAY

    def _work(self, turn: Turn) -> None:
        """Facts are stored before any job runs."""
        site = self.site
        self._store(turn)
        self._follow(turn)
        if turn.answer:
            self._take_answer(*turn.answer, turn.now)
        if turn.may_publish:
            began = time.thread_time()
            self._pretrained.take_answer(turn.now)
            turn.messages += site.publish(turn.now)
            self._pretrained.ask(turn.now)
            if time.thread_time() - began > _HEAVY_SECONDS:
                self._heavy_at = turn.now
            if turn.published_warnings is not None:
                turn.messages += site.correct_warnings(turn.published_warnings, turn.now)
            turn.challenge = site.challenge(turn.now) if turn.may_train else None
            self._may_be_challenged = not turn.may_train or turn.challenge is not None
            self._is_in_training |= turn.challenge is not None
        if self._status_builder:
            if turn.records or turn.answer or turn.challenge:
                self._status_builder.note_change(turn.now)
            turn.status = self._status_builder.build_if_due(turn.now) if turn.may_show else None

    def note_command(self, now: float) -> None:
        self._may_be_challenged = True
        if self._status_builder:
            self._status_builder.note_change(now)

    def _is_due(self, turn: Turn) -> bool:
        has_job_to_run = turn.may_publish and any(runner.is_due(turn.now) for runner in self.site.runners.values())
        has_job_to_run |= turn.may_publish and self._pretrained.is_due(turn.now)
        has_status_to_make = (
            turn.may_show and self._status_builder is not None and self._status_builder.is_due(turn.now)
        )
        return has_job_to_run or has_status_to_make or (turn.may_train and self._may_be_challenged)

    def _watermark(self, snapshot: Snapshot) -> Watermark:
        return snapshot.watermark(self._sources.partitions if self._sources.is_complete else None)

    def _follow(self, turn: Turn) -> None:
        if turn.snapshot is None or turn.snapshot is self._followed:
            return
        self._followed, complete = turn.snapshot, self._watermark(turn.snapshot).complete
        if not self._sources.is_complete and complete >= self._opened_at:
            self._sources.is_complete = True
            self.site.store.write("sources", self._sources)
        turn.messages += map(rejected_message, self.site.caught_up(complete))

    def _store(self, turn: Turn) -> None:
        site, rejections = self.site, list[Rejection]()
        batches: defaultdict[str, list[pa.Table]] = defaultdict(list)
        stored_until = site.store.read("offset", int, 0)
        records = [record for record in turn.records if record.offset() >= stored_until]
        for record in records:
            if (rows := rows_of(record)) is None:
                rejections.append(foreign(record))
                continue
            batches[label_of(record).kind].append(rows)
            topic, number = rows["topic"][0].as_py(), rows["partition"][0].as_py()
            if self._sources.partitions.setdefault(topic, number) != number:
                self._sources.partitions[topic] = None
        # Settings first, so that the rest is read in the right time zone.
        for kind in sorted(batches, key=lambda kind: kind != "sites"):
            rejections += site.add(kind, pa.concat_tables(batches[kind], promote_options="default"), turn.now)
        if note := closure_note(event for rows in batches.get("events", ()) for event in rows.to_pylist()):
            log.warning("At site %r, %s", site.name, note)
        for rows in turn.indicators:
            site.add("indicators", rows, turn.now, is_own=False)
        if records:
            site.store.write("offset", records[-1].offset() + 1)
            site.store.write("sources", self._sources)
        turn.messages += map(rejected_message, rejections)

    def _take_answer(self, challenge: Challenge, answer: Evaluation | str, now: float) -> None:
        try:
            with self.site.changing_models():
                if isinstance(answer, str):
                    self.site.fail_challenge(challenge.task, answer, now)
                else:
                    self.site.accept(answer, now)
        except RefusedError as error:
            log.warning("The challenge for %s could not be taken in: %s", challenge.task, error)
