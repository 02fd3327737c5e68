"""One internal partition in memory: shares fetches out to its sites, gives them turns, and gathers the next commit."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, wait

import msgspec

from ...operators.core.partition import Command, PartitionState, clear_all
from ...operators.core.results import Message, rejected_message
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.selection import Challenge
from ...operators.history.shelf import ShelfError
from ...operators.records.decode import reject_rows
from ...operators.records.kinds import ALL_SITES
from ...state.lease import Commit, Lease
from ..kafka.envelope import COMMAND, Received, foreign, label_of, rows_of, site_of
from ..settings import Settings
from ..web.status import SiteStatus
from ..web.statuses import Statuses
from .fetches import Fetch
from .site_queue import ORDINARY_TURNS, SiteQueue
from .watermarks import Snapshot

log = logging.getLogger(__name__)

# A step leaves the remaining sites for the next one after this long, so that results and rebalances need not wait.
_STEP_SECONDS = 0.5
# A site's budget. A turn that takes longer goes on beside the others, and joins whichever commit follows its end.
TURN_SECONDS = 0.25
_MOST_BUDGETS = 4
# A turn that takes longer, as with a model that hangs, no longer keeps the other sites from training.
_TRAINING_SET_SECONDS = 10


class Shard:
    """Its methods block, so the owner calls them off the event loop, one at a time."""

    def __init__(self, number: int, stored: Lease, settings: Settings, threads: Executor, now: float) -> None:
        self.number, self._stored, self._threads = number, stored, threads
        self.state = PartitionState(*stored.load(), settings.of_site, now, stored.no_fields)
        for name, reason in self.state.refused.items():
            log.error("Site %r is refused: %s. Import an export of it, or drop it.", name, reason)
        self.statuses = Statuses()
        # The commit that this memory equals, but for turns in hand, or None while it is ahead of Redis.
        self.commit_id: str | None = None
        # The offset to read next. The one that is stored stays before whatever a site has yet to store.
        self.position = self.state.offset
        # The newest snapshot that has been read to, of those made since the load.
        self.passed: Snapshot | None = None
        self.has_work_left = False
        # Each is to be trained once the commit that notes it is made.
        self.challenges: list[tuple[SiteQueue, Challenge]] = []
        # Called, from its thread, when a turn ends that no step waited for.
        self.wake: Callable[[], object] = lambda: None
        # Changes whenever state is lost, so that a reading of the warnings from before then is not used.
        self.losses = 0
        self._corrected_losses: int | None = None
        self._loaded_at = now
        self._queues = {name: SiteQueue(site, now) for name, site in self.state.sites.items()}
        self._awaited: Snapshot | None = None
        self._is_rewound = self._has_more = False
        self._messages: list[Message] = []
        self._statuses: dict[str, SiteStatus] = {}
        self._share_indicators(self._queues.values())

    @property
    def needs_warnings_corrected(self) -> bool:
        return self.state.has_lost_state and self._corrected_losses != self.losses and self.passed is not None

    def note_lost_state(self) -> None:
        """For a shard that has just been loaded."""
        self._lose_state()
        for site in self.state.sites.values():
            site.forget_published()

    def correct_warnings(self, published: Iterable[WarningResult], now: float) -> None:
        """Makes what consumers were last told agree with what holds, as each site comes to publish."""
        published_warnings: defaultdict[str, dict[str, WarningResult]] = defaultdict(dict)
        for warning in published:
            published_warnings[warning.site or ""][warning.key] = warning
        for name in self._queues.keys() - {ALL_SITES}:
            self._queues[name].published_warnings = published_warnings.pop(name, {})
        for name in published_warnings.keys() - self.state.refused.keys():
            self._messages += clear_all(published_warnings[name].values(), int(now * 1000))
        self._corrected_losses = self.losses

    def step(self, fetch: Fetch | None, snapshot: Snapshot | None, may_train: bool, now: float) -> Commit:
        self.commit_id, self.has_work_left = None, False
        if not (fetch and self._read(fetch, now)):
            has_passed = self._follow(snapshot)
            self._has_more = fetch.has_more if fetch else self._has_more and not has_passed
            # While the partition itself has a backlog, results would be out of date at once.
            self._give_turns(has_passed or not self._has_more, may_train, now)
        self._gather_turns()
        return self.pending()

    def pending(self) -> Commit:
        """All that has changed, but for the sites that are in a turn."""
        self.commit_id, state, queues = None, self.state, self._queues.values()
        if self._corrected_losses == self.losses and all(queue.published_warnings is None for queue in queues):
            state.has_lost_state = False
        state.offset = min([self.position, *(first for queue in queues if (first := queue.first_unstored) is not None)])
        own, sites, replaced = state.take_writes(busy={queue.site.name for queue in queues if queue.running})
        counts: dict[str | None, int] = {name: len(state.sites[name].store.fields) for name in sites}
        counts[None] = len(state.store.fields)
        messages, fresh = [*state.take_final_messages(), *self._messages], self._statuses
        self._messages, self._statuses = [], {}
        shown = self.statuses.update(state, fresh, replaced)
        uploads = state.take_uploads(sites)
        return Commit(own, sites, counts, replaced, shown.statuses, messages, shown.details, shown.cleared, uploads)

    def _read(self, fetch: Fetch, now: float) -> bool:
        """Returns whether the partition was rewound."""
        first = fetch.records[0].offset() if fetch.records else fetch.end
        if first < self.position:
            log.error("Partition %d of the internal topic starts over at offset %d", self.number, first)
            self._start_over(now)
            # The sites' offsets are cleared in a commit of their own, which none can miss by being in a turn.
            self._rewind(first)
            return True
        if first > self.position and not self._is_rewound:
            log.error(
                "Messages %d to %d of internal partition %d expired before they were stored, and cannot be "
                "recovered. Import an export, or feed the history again.",
                *(self.position, first - 1, self.number),
            )
        self._is_rewound = False
        for record in fetch.records:
            name, label = site_of(record), label_of(record)
            if label.kind == COMMAND:
                if self._receive_command(name, record, now):
                    return True
            elif not name:
                self._messages.append(rejected_message(foreign(record)))
            elif self.state.wants(name, record.offset()) and (queue := self._queue_for(name, record, now)):
                queue.append(record, label.is_backlog, now)
        self.position = fetch.end
        return False

    def _queue_for(self, name: str, record: Received, now: float) -> SiteQueue | None:
        if name not in self._queues:
            if (rows := rows_of(record)) is None:
                self._messages.append(rejected_message(foreign(record)))
            elif reason := self.state.open_new(name, now):
                self._messages += map(rejected_message, reject_rows(rows, reason, name))
            else:
                self._start_queue(name, now)
        return self._queues.get(name)

    def _start_queue(self, name: str, now: float) -> None:
        self._queues[name] = SiteQueue(self.state.sites[name], now)
        self._share_indicators([self._queues[name]])

    def _receive_command(self, name: str, record: Received, now: float) -> bool:
        """A command waits behind its site's batches. A drop does not, as it is the cure for a site that is too slow."""
        if (command := _command_of(record)) is None:
            self._messages.append(rejected_message(foreign(record)))
        elif not name or self.state.has_applied(name, record.offset()):
            # A command for no site is how `doctor` tries a write.
            pass
        elif name in self._queues and command.action != "drop":
            self._queues[name].append(record, False, now)
        else:
            return self._apply(name, command, record.offset(), now)
        return False

    def _apply(self, name: str, command: Command, offset: int, now: float) -> bool:
        queue, state = self._queues.get(name), self.state
        if command.action == "drop" and (queue is None or queue.running or queue.published_warnings is not None):
            # Its own book of warnings cannot be read, so those on the topic are cleared.
            state.forget(name)
            self._lose_state()
        is_imported = state.apply(name, command, offset, lambda: self._stored.uploaded(name, command.id), now)
        if is_imported:
            self._start_queue(name, now)
            state.sites[name].forget_published()
            self._lose_state()
            self._rewind(0)
            self.passed = None
        elif name not in state.sites:
            for record in self._queues.pop(name).waiting if queue else ():
                if label_of(record).kind == COMMAND and (overtaken := _command_of(record)):
                    state.reply(overtaken, "the site was dropped")
        elif queue:
            queue.note_command(now)
        self.has_work_left = True
        return is_imported

    def _rewind(self, offset: int) -> None:
        """Other sites pass over what they have."""
        self.position, self._awaited = min(self.position, offset), None
        self._is_rewound = self._has_more = self.has_work_left = True

    def _lose_state(self) -> None:
        self.state.has_lost_state = True
        self.losses += 1

    def _start_over(self, now: float) -> None:
        """What is in hand is stored first, as its offsets will then mean nothing."""
        while any(queue.running or queue.waiting for queue in self._queues.values()):
            self._give_turns(False, False, now)
            wait([queue.running[1] for queue in self._queues.values() if queue.running])
            self._gather_turns()
        for queue in self._queues.values():
            queue.skipped_from = None
        self.state.start_over()

    def _follow(self, newest: Snapshot | None) -> bool:
        """Holds on to a snapshot until it is reached, or a busy partition would never reach one."""
        before = self.passed
        for snapshot in (self._awaited, newest):
            if snapshot and snapshot.at >= self._loaded_at and self.position >= snapshot.ends[self.number]:
                self.passed = snapshot if self.passed is None or snapshot.at > self.passed.at else self.passed
        if self._awaited is None or self.passed is not before:
            self._awaited = newest if newest and newest.at >= self._loaded_at else None
        return self.passed is not before

    def _give_turns(self, may_publish: bool, may_train: bool, now: float) -> None:
        """A site gets one command or one turn, so that a commit never holds a part of what it has done."""
        deadline = time.monotonic() + _STEP_SECONDS
        turns = [queue.running[0] for queue in self._queues.values() if queue.running]
        # One turn at a time may make a training set, since each is a copy of its site's history.
        is_making_one = any(turn.may_train and now < turn.now + _TRAINING_SET_SECONDS for turn in turns)
        may_train = may_train and not (self.challenges or is_making_one)
        awaited = {name for name, queue in self._queues.items() if queue.has_fresh_records}
        for name, queue in list(self._queues.items()):
            # A partition keeps one place in the worker's line, so that a full one does not crowd out the others.
            if any(turn.is_in_line for turn in turns):
                return
            if time.monotonic() > deadline:
                self.has_work_left = True
                return
            if queue.running:
                continue
            awaited.discard(name)
            are_others_waiting = bool(awaited) or ORDINARY_TURNS.has_line
            if queue.next_command:
                record = queue.pop()
                if (command := _command_of(record)) and self._apply(name, command, record.offset(), now):
                    return
            elif turn := queue.next_turn(self.passed, may_publish, may_train, are_others_waiting, now):
                # It goes to the back, so that sites take turns.
                self._queues[name] = self._queues.pop(name)
                queue.running = turn, (future := self._threads.submit(queue.run, turn))
                # Turns that overrun share the processor, so the budget grows with their number.
                budget = 0 if queue.is_heavy(now) else TURN_SECONDS * min(1 + len(turns), _MOST_BUDGETS)
                if wait([future], budget).not_done:
                    future.add_done_callback(lambda _: self.wake())
                    turns.append(turn)
                may_train = may_train and not (turn.may_train and (not future.done() or turn.challenge is not None))

    def _gather_turns(self) -> None:
        for name, queue in list(self._queues.items()):
            if not queue.running or not queue.running[1].done():
                continue
            turn, future = queue.running
            if isinstance(error := future.exception(), ShelfError):
                raise error
            if error:
                log.error("Site %r could not store its records, and is set aside", name, exc_info=error)
                first = queue.first_unstored
                self.state.set_aside(name, error, self.position if first is None else first)
                del self._queues[name]
                continue
            queue.running = None
            queue.published_warnings = (
                None if queue.published_warnings is turn.published_warnings else queue.published_warnings
            )
            self._messages += turn.messages
            self._statuses |= {name: turn.status} if turn.status else {}
            self.challenges += [(queue, turn.challenge)] if turn.challenge else []
            if name == ALL_SITES and turn.records:
                self._share_indicators(self._queues.values())
            # A turn that overran may have missed a snapshot.
            self.has_work_left |= bool(queue.waiting) or turn.snapshot is not self.passed
            if queue.skipped_from is not None and not queue.waiting:
                self._rewind(queue.skipped_from)
                queue.skipped_from, self.passed = None, None

    def _share_indicators(self, queues: Iterable[SiteQueue]) -> None:
        # A site `*` that is in a turn shares with every site when that ends.
        if (shared := self._queues.get(ALL_SITES)) and not shared.running:
            indicators = list(shared.site.shared_indicators())
            for queue in queues:
                queue.indicators = () if queue is shared else indicators
            self.has_work_left = True


def _command_of(record: Received) -> Command | None:
    try:
        return msgspec.json.decode(record.value() or b"", type=Command)
    except (msgspec.MsgspecError, ValueError):
        return None
