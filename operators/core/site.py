"""A site: one terminal, port or sorting network. Every command and the daemon drive this one object."""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager

import pyarrow as pa

from ..forecasting.pretrained.request import PretrainedRequest
from ..forecasting.selection import Challenge, Evaluation
from ..history.history import Changes, History
from ..history.store import Store
from ..jobs.catalogue import JOBS
from ..records.decode import Rejection
from ..records.kinds import KINDS
from .errors import RefusedError
from .results import Emitter, Message
from .runner import Runner
from .settings import SiteSettings
from .warnings import WarningResult, cleared, unstamped


class Site:
    """Takes batches and the time; gives outputs, challenges to train, and (in `store`) what to commit.

    `now` is in epoch seconds: the wall clock in the daemon, and the data's own time in a replay.
    """

    def __init__(
        self,
        name: str,
        defaults: SiteSettings,
        now: float,
        fields: MutableMapping[str, bytes] | None = None,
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
        self._notice(self.history.follow_settings(now))

    def add(self, kind: str, rows: pa.Table, now: float, is_own: bool = True) -> list[Rejection]:
        """Stores facts. No job runs until `update`."""
        changes, rejections = self.history.add(KINDS[kind], rows, now)
        if is_own:
            self.store.write("last_heard", int(now))
        self._notice(changes)
        return rejections

    def take_over(self, earlier: "Site", now: float) -> None:
        """Adds all that another copy of this site has accepted or holds back, and judges none of it again."""
        self._notice(self.history.take_over(earlier.history, now))

    def caught_up(self, to: float) -> list[Rejection]:
        """Every record sent before the wall time `to` has been added, so grace may close periods.

        Returns the rejections that had waited in case a `sites` record with another zone was on its way.
        """
        history = self.history
        changes, rejections = history.judge_doubted(to)
        self._notice(changes)
        self._closed(history.closing.caught_up(to, history.settings.grace_seconds, history.calendar))
        return rejections

    def complete_until(self, instant: int, last: Mapping[str, int], cuts: Mapping[str, int] | None = None) -> None:
        """Every record dated before `instant` has been added, and none of a kind is dated after its `last`.

        A period that a kind's records stop in, at the instant in `cuts`, stays open.
        """
        self._closed(self.history.closing.complete_until(instant, last, self.history.calendar, cuts))

    def update(self, now: float) -> None:
        for runner in self.runners.values():
            runner.update(now)

    def publish(self, now: float) -> list[Message]:
        """Updates the jobs, and returns what is new."""
        self.update(now)
        revision = self.next_revision(now)
        messages = [message for runner in self.runners.values() for message in runner.issue(revision, now)]
        if messages:
            self.store.write("revision", revision)
        return messages

    def challenge(self, now: float) -> Challenge | None:
        """The next challenge that is due, to be run anywhere and answered through `accept`."""
        return next(filter(None, (runner.challenge(now) for runner in self.runners.values())), None)

    def accept(self, evaluation: Evaluation, now: float) -> None:
        self.runner_of(evaluation.task).accept(evaluation, now)

    def pretrained_requests(self) -> list[tuple[Runner, PretrainedRequest]]:
        """What the jobs' last forecasts lacked, to be run anywhere and answered through `accept_pretrained`."""
        runners = self.runners.values()
        return [(runner, each) for runner in runners if runner.running for each in runner.running.pretrained.requests]

    def fail_challenge(self, task: str, reason: str, now: float) -> None:
        self.runner_of(task).start().versions[task].fail(reason, now)

    @contextmanager
    def changing_models(self) -> Iterator[None]:
        """A job that cannot even be loaded refuses the change, and is left as it was."""
        try:
            with self.store.all_or_nothing():
                yield
        except RefusedError:
            raise
        except Exception as error:
            for runner in self.runners.values():
                runner.reset()
            raise RefusedError(f"its job failed ({type(error).__name__}: {error})") from error

    def runner_of(self, task: str) -> Runner:
        tasks = {
            known.name: runner
            for runner in self.runners.values()
            if runner.is_active
            for known in runner.descriptor.load().tasks
        }
        if task not in tasks:
            raise RefusedError(f"site {self.name!r} has no task {task!r}; it has {', '.join(tasks) or 'none'}")
        return tasks[task]

    def open_warnings(self) -> list[WarningResult]:
        return [warning for runner in self.runners.values() for warning in runner.warnings.open().values()]

    def correct_warnings(self, told: Mapping[str, WarningResult], now: float) -> list[Message]:
        """Given the last word on each key that consumers have, says whatever they have wrong."""
        held = {warning.key: warning for warning in self.open_warnings()}
        news = [cleared(last) for key, last in told.items() if key not in held and last.status != "cleared"]
        news += [warning for key, warning in held.items() if key not in told or unstamped(told[key]) != warning]
        revision = max([self.next_revision(now), *(last.revision + 1 for last in told.values())])
        self.store.write("revision", revision)
        return Emitter(Store()).issue(news, revision)

    def forget_published(self) -> None:
        """Consumers may have been told things that the store has lost, so all is said again."""
        for runner in self.runners.values():
            runner.emitter.forget()
            runner.touch()

    def shared_indicators(self) -> Iterator[pa.Table]:
        return (rows for _, rows in self.history.as_sent(["indicators"]))

    @property
    def last_heard(self) -> int | None:
        return self.store.read("last_heard", int, 0) or None

    def next_revision(self, now: float) -> int:
        # By the clock where that is greater, so that revisions still rise after the store is lost.
        return max(self.store.read("revision", int, 0) + 1, int(now * 1000))

    def _closed(self, kinds: Iterable[str]) -> None:
        for runner in self.runners.values():
            if runner.descriptor.kinds[0] in kinds:
                runner.touch()

    def _notice(self, changes: Changes) -> None:
        for runner in self.runners.values() if changes else ():
            if "sites" in changes:
                runner.reset()
            runner.notice(changes)
