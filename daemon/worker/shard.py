"""One internal partition in memory: turns fetches, marks and verdicts into the next commit. It runs off the loop."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import msgspec
import pyarrow as pa

from ...operators.arrow import unpack
from ...operators.errors import RefusedError
from ...operators.fleet import Command, Fleet
from ...operators.learning.challenge import Challenge, Verdict
from ...operators.records.columns import stored_schema
from ...operators.records.decode import Origin, Rejection
from ...operators.records.kinds import ALL_SITES, KINDS
from ...operators.results import Message, rejected_message
from ...operators.site import Site
from ...operators.warnings import WarningResult
from ...state.lease import Commit
from ...state.reading import StoredPartition
from ..kafka.envelope import COMMAND, Received, label_of
from ..settings import INTERNAL_TOPIC, Settings
from ..web.statuses import Statuses
from .catch_up import Mark
from .fetches import Fetch

log = logging.getLogger(__name__)

# A step leaves the remaining sites for the next one after this long, so that a rebalance need not wait.
_SLICE_SECONDS = 2


class Shard:
    def __init__(self, number: int, stored: StoredPartition, settings: Settings, now: float) -> None:
        self.number, self._stored, self._topic = number, stored, settings.topic(INTERNAL_TOPIC)
        self.fleet = Fleet(*stored.load(), settings.of_site, now)
        for name, reason in self.fleet.refused.items():
            log.error("Site %r is refused: %s. Import an export of it, or drop it.", name, reason)
        self.statuses = Statuses(self.fleet)
        self.statuses.partition = number
        # The commit that this memory equals, or None while it is ahead of Redis.
        self.commit_id: str | None = None
        self.caught_up_to = 0.0
        self.has_work_left = False
        # From the trainer's thread: a challenge, with its verdict or why it has none.
        self.answers: deque[tuple[Challenge, Verdict | str]] = deque()
        self._mark: Mark | None = None
        # A site that is new, loaded or in a backlog forecasts again only once it has caught up to then.
        self._behind_since = dict.fromkeys(self.fleet.sites, now)
        self._loaded_at = now
        self._turn = 0
        self._is_rewound = False

    @property
    def has_caught_up(self) -> bool:
        return self.caught_up_to >= self._loaded_at

    @property
    def needs_warnings_corrected(self) -> bool:
        is_current = self.has_caught_up and not self._behind_since and not self.has_work_left
        return is_current and self.fleet.store.read("lost_state", bool, False)

    def note_lost_state(self) -> None:
        self.fleet.store.write("lost_state", True)
        for site in self.fleet.sites.values():
            site.forget_published()

    def step(self, fetch: Fetch | None, mark: Mark | None, now: float) -> Commit:
        """Facts are stored first; jobs then run for the sites that are not behind."""
        self.commit_id = None
        messages = [rejected_message(rejection) for rejection in self._read(fetch, now)] if fetch else []
        messages += self.fleet.take_farewells()
        self._take_answers(now)
        self.statuses.lag = max(0, mark.ends[self.number] - self.fleet.offset) if mark else 0
        has_passed_mark = self._follow(mark)
        if has_passed_mark or not (fetch and fetch.has_more):
            messages += self._publish(now)
        return self._commit(messages, now)

    def correct_warnings(self, published: Sequence[WarningResult], now: float) -> Commit:
        self.commit_id = None
        self.fleet.store.put("lost_state", None)
        return self._commit(self.fleet.correct_warnings(published, now), now)

    def pending(self, now: float) -> Commit:
        """What has changed outside a step."""
        self.commit_id = None
        return self._commit([], now)

    def next_challenge(self, now: float) -> Challenge | None:
        if self.answers:
            return None
        return next(filter(None, (site.challenge(now) for site in self._current_sites())), None)

    def _read(self, fetch: Fetch, now: float) -> list[Rejection]:
        fleet = self.fleet
        first = fetch.records[0].offset if fetch.records else fetch.end
        if first < fleet.offset:
            log.error("Partition %d of the internal topic starts over at offset %d", self.number, first)
            fleet.start_over()
        elif first > fleet.offset and not self._is_rewound:
            log.error(
                "Messages %d to %d of internal partition %d expired before they were stored, and cannot be "
                "recovered. Import an export, or feed the history again.",
                *(fleet.offset, first - 1, self.number),
            )
        self._is_rewound = False
        rejections: list[Rejection] = []
        run: list[Received] = []
        for record in fetch.records:
            if label_of(record.headers).kind != COMMAND:
                run.append(record)
                continue
            rejections += self._store(run, now)
            run = []
            if self._obey(record, rejections, now):
                return rejections
        rejections += self._store(run, now)
        fleet.offset = fetch.end
        return rejections

    def _store(self, records: Sequence[Received], now: float) -> list[Rejection]:
        rejections: list[Rejection] = []
        batches: dict[str, dict[str, list[pa.Table]]] = defaultdict(lambda: defaultdict(list))
        for record in records:
            name, label = _site_of(record), label_of(record.headers)
            if not name or not self.fleet.wants(name, record.offset):
                rejections += [] if name else [self._foreign(record)]
            elif (rows := _rows_of(record, label.kind)) is None:
                rejections.append(self._foreign(record))
            else:
                batches[name][label.kind].append(rows)
                if label.is_backlog or name not in self.fleet.sites:
                    self._behind_since.setdefault(name, now)
        for name, kinds in batches.items():
            tables = {kind: pa.concat_tables(parts) for kind, parts in kinds.items()}
            rejections += self.fleet.add(name, tables, records[-1].offset, now)
        return rejections

    def _obey(self, record: Received, rejections: list[Rejection], now: float) -> bool:
        try:
            command = msgspec.json.decode(record.value or b"", type=Command)
        except (msgspec.MsgspecError, ValueError):
            rejections.append(self._foreign(record))
            return False
        name = _site_of(record)
        self._is_rewound = self.fleet.obey(name, command, record.offset, lambda: self._stored.uploaded(command.id), now)
        if self._is_rewound:
            self.fleet.sites[name].forget_published()
            self._behind_since[name] = now
        return self._is_rewound

    def _foreign(self, record: Received) -> Rejection:
        reason = "this topic is internal to quaycast; send records to an input topic"
        return Rejection(
            Origin(record.timestamp or 0, self._topic, self.number, record.offset), record.value or b"", reason
        )

    def _take_answers(self, now: float) -> None:
        while self.answers:
            challenge, answer = self.answers.popleft()
            site = self.fleet.sites.get(challenge.site)
            try:
                if site and isinstance(answer, str):
                    site.fail_challenge(challenge.task, answer, now)
                elif site and isinstance(answer, Verdict):
                    site.accept(answer, now)
            except RefusedError as error:
                log.warning("The challenge for %s came too late: %s", challenge.task, error)

    def _follow(self, newest: Mark | None) -> bool:
        """Holds on to a mark until it is reached, or a busy partition would never reach one."""
        has_passed = False
        for mark in (self._mark, newest):
            if mark and mark.at > self.caught_up_to and self.fleet.offset >= mark.ends[self.number]:
                self.caught_up_to, has_passed = mark.at, True
        if self._mark is None or self._mark.at <= self.caught_up_to:
            self._mark = newest
        if has_passed:
            self._behind_since = {name: at for name, at in self._behind_since.items() if at > self.caught_up_to}
            for site in self.fleet.sites.values():
                site.caught_up(self.caught_up_to)
        return has_passed

    def _publish(self, now: float) -> list[Message]:
        messages: list[Message] = []
        deadline, self.has_work_left = time.monotonic() + _SLICE_SECONDS, False
        for place, site in enumerate(self._current_sites()):
            if time.monotonic() > deadline:
                self._turn, self.has_work_left = self._turn + place, True
                break
            messages += site.publish(now)
        return messages

    def _current_sites(self) -> Iterator[Site]:
        sites = [
            site for name, site in self.fleet.sites.items() if name != ALL_SITES and name not in self._behind_since
        ]
        turn = self._turn % max(1, len(sites))
        return iter(sites[turn:] + sites[:turn])

    def _commit(self, messages: list[Message], now: float) -> Commit:
        own, sites, replaced = self.fleet.take_writes()
        counts: dict[str | None, int] = {name: len(self.fleet.sites[name].store.fields) for name in sites}
        counts[None] = len(self.fleet.store.fields)
        return Commit(own, sites, counts, replaced, self.statuses.refresh(sites.keys() | replaced, now), messages)


def _site_of(record: Received) -> str:
    return (record.key or b"").decode(errors="replace")


def _rows_of(record: Received, kind: str) -> pa.Table | None:
    try:
        rows = unpack(record.value or b"")
    except (pa.ArrowException, OSError):
        return None
    return rows if kind in KINDS and rows.schema == stored_schema(KINDS[kind]) else None
