"""A site: one terminal, port or sorting network. Every command and the daemon drive this one object."""

from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from .catalogue import JOBS
from .history.history import History
from .history.store import Store
from .learning.challenge import Challenge, Verdict
from .learning.registry import RefusedError
from .periods import ALL_TIME
from .records.decode import Rejection
from .records.kinds import KINDS
from .results import Message
from .runner import Runner
from .settings import SiteSettings


class Site:
    """Takes batches and the time; gives outputs, challenges to train, and (in `store`) what to commit.

    `now` is in epoch seconds: the wall clock in the daemon, and the data's own time in a replay.
    """

    def __init__(
        self,
        name: str,
        defaults: SiteSettings,
        now: float,
        fields: dict[str, bytes] | None = None,
        jobs: Collection[str] = JOBS,
        contain_failures: bool = False,
    ) -> None:
        self.name = name
        self.store = Store(fields)
        self.history = History(name, defaults, self.store.within("history"), now)
        self.runners = {
            job: Runner(name, JOBS[job], self.history, self.store.within(f"jobs/{job}"), contain_failures)
            for job in jobs
        }
        self._follow_settings(now)

    def add(self, kind: str, rows: pa.Table, now: float) -> list[Rejection]:
        """Stores facts. No job runs until `update`."""
        changes, rejections = self.history.add(KINDS[kind], rows, now)
        self.store.write("last_heard", int(now))
        if "sites" in changes:
            rejections += self._follow_settings(now)
        for runner in self.runners.values():
            runner.notice(changes)
        return rejections

    def caught_up(self, to: float) -> None:
        """Every record sent before the wall time `to` has been added, so grace may close periods."""
        history = self.history
        self._closed(history.closing.caught_up(to, history.settings.grace_seconds, history.calendar))

    def complete_until(self, instant: int, last: Mapping[str, int]) -> None:
        """Every record dated before `instant` has been added, and none of a kind is dated after its `last`."""
        self._closed(self.history.closing.complete_until(instant, last, self.history.calendar))

    def update(self, now: float) -> None:
        for runner in self.runners.values():
            runner.update(now)

    def publish(self, now: float) -> list[Message]:
        """Updates the jobs, and returns what is new."""
        self.update(now)
        revision = self._next_revision(now)
        messages = [message for runner in self.runners.values() for message in runner.issue(revision, now)]
        if messages:
            self.store.write("revision", revision)
        return messages

    def challenge(self, now: float) -> Challenge | None:
        """The next challenge that is due, to be run anywhere and answered through `accept`."""
        return next(filter(None, (runner.challenge(now) for runner in self.runners.values())), None)

    def accept(self, verdict: Verdict, now: float) -> None:
        self.runner_of(verdict.task).accept(verdict, now)

    def runner_of(self, task: str) -> Runner:
        tasks = {
            known.name: runner
            for runner in self.runners.values()
            if runner.is_active
            for known in runner.entry.load().tasks
        }
        if task not in tasks:
            raise RefusedError(f"site {self.name!r} has no task {task!r}; it has {', '.join(tasks) or 'none'}")
        return tasks[task]

    @property
    def last_heard(self) -> int | None:
        return self.store.read("last_heard", int, 0) or None

    def _next_revision(self, now: float) -> int:
        # By the clock where that is greater, so that revisions still rise after the store is lost.
        return max(self.store.read("revision", int, 0) + 1, int(now * 1000))

    def _closed(self, kinds: Iterable[str]) -> None:
        for runner in self.runners.values():
            if runner.entry.kinds[0] in kinds:
                runner.touch()

    def _follow_settings(self, now: float) -> list[Rejection]:
        rejections = self.history.follow_timezone(now)
        for runner in self.runners.values():
            runner.reset()
            if rejections is not None:
                runner.notice(dict.fromkeys(runner.entry.kinds, ALL_TIME))
        return rejections or []
