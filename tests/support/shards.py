"""Drives a `Shard` as its owner does, with a topic in a list and the commits kept in memory."""

import json
from concurrent.futures import Executor, Future

from quaycast.daemon.worker.fetches import Fetch, Partition
from quaycast.daemon.worker.shard import Shard
from quaycast.daemon.worker.watermarks import Snapshot, Watermark
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.history.shelf import ShelvedFields
from quaycast.operators.history.store import Store
from quaycast.operators.records.kinds import KINDS

from . import messages
from .sites import NOW


class Turns(Executor):
    """Runs each turn at once, but for those of the `slow` sites, which go on until `finish`."""

    def __init__(self):
        self.slow, self._unfinished = set(), []

    def submit(self, run, turn):
        self._unfinished.append((future := Future(), run, turn))
        if run.__self__.site.name not in self.slow:
            self._run(*self._unfinished.pop())
        return future

    @property
    def unfinished(self):
        return [turn for _, _, turn in self._unfinished]

    def finish(self):
        self.slow.clear()
        while self._unfinished:
            self._run(*self._unfinished.pop())

    def _run(self, future, run, turn):
        try:
            future.set_result(run(turn))
        except BaseException as error:
            future.set_exception(error)


class ShardBench:
    def __init__(self, now=NOW, stored=None, refused=None, **settings):
        self.now, self.topic, self.published = now, [], []
        self.own, self.stored, self.refused = {}, stored or {}, refused or {}
        # By input partition, the time at which its intake stands, where it is not up to date.
        self.lagging = {}
        self._settings = SiteSettings(**settings)
        self.restart()

    @property
    def state(self):
        return self.shard.state

    def restart(self):
        """Throws away all but what was committed."""
        self.turns = Turns()
        self.shard = Shard(0, self, self, self.turns, self.now)

    def load(self):
        names = Store(self.own).read("sites", list[str], [])
        assert set(names) - self.refused.keys() <= self.stored.keys()
        sites = {name: self.no_fields(name) for name in self.stored}
        for name, fields in sites.items():
            fields.update(self.stored[name])
            fields.shelve()
        return dict(self.own), sites, self.refused

    def no_fields(self, site):
        return ShelvedFields(lambda name: [self.stored.get(site, {}).get(name)])

    def of_site(self, _):
        return self._settings

    def send(self, kind, records, site="test", **options):
        self.topic.append(messages.batch(len(self.topic), site, kind, records, self.now, **options))

    def command(self, site, action, **fields):
        self.topic.append(messages.command(len(self.topic), site, action, **fields))

    def step(self, seconds=0, is_caught_up=True):
        """Steps until no work is left, and returns the statuses to store."""
        self.now += seconds
        inputs = {Partition(kind, number): Watermark(self.now, self.now) for kind in KINDS for number in range(2)}
        ends = {0: len(self.topic) + (not is_caught_up)}
        snapshot, statuses = Snapshot(self.now, ends, inputs | self.lagging, ["sites"]), {}
        while True:
            start = self.shard.position
            records = self.topic[start:] if start <= len(self.topic) else self.topic
            fetch = Fetch(Partition("by-site", 0), start, records, len(self.topic), not is_caught_up)
            commit = self.shard.step(fetch if fetch.records or fetch.has_more else None, snapshot, False, self.now)
            self._keep(commit)
            statuses |= commit.statuses
            if not self.shard.has_work_left:
                return statuses

    def results(self, topic, site=None):
        """Those published since the last call."""
        published, self.published = self.published, []
        results = [json.loads(message.value) for message in published if message.topic == topic]
        return [result for result in results if site in (None, result["site"])]

    def _keep(self, commit):
        self.published += commit.outbox
        self.stored = {name: fields for name, fields in self.stored.items() if name not in commit.replaced}
        for name, writes in {None: commit.own, **commit.sites}.items():
            fields = self.own if name is None else self.stored.setdefault(name, {})
            fields |= writes
            for removed in [field for field, value in writes.items() if value is None]:
                del fields[removed]
            assert len(fields) == commit.counts[name]
