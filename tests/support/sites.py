"""Drives a `Site` from JSON-ready records, as the worker does from messages."""

import json
from itertools import count

from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.jobs.catalogue import JOBS
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS

# 2026-01-01: later than all test data.
NOW = 1_767_225_600
# A midnight in UTC.
T0 = 1_700_006_400


def volumes(site, hours, nodes="ab"):
    return [
        {"site": site, "node": node, "time": T0 + 3600 * hour, "volume": 100 + 10 * (hour % 24)}
        for hour in hours
        for node in nodes
    ]


class Bench:
    def __init__(self, settings=None, jobs=JOBS, now=NOW):
        self.settings, self.jobs, self.now = settings or SiteSettings(), jobs, now
        self.site = Site("test", self.settings, now, jobs=jobs)
        self._offsets = count()

    def send(self, kind, records, offset=None):
        """Stores the records, and returns the rejections."""
        offset = next(self._offsets) if offset is None else offset
        message = (int(self.now * 1000), offset, json.dumps(records).encode())
        decoded = decode_messages(KINDS[kind], kind, 0, [message], "test")
        rejections = decoded.rejections
        for rows in decoded.sites.values():
            rejections += self.site.add(kind, rows, self.now)
        return rejections

    def wait(self, seconds=None):
        """Lets time pass (by default the grace) with nothing more on its way."""
        self.now += self.settings.grace_seconds if seconds is None else seconds
        self.site.caught_up(self.now)

    def train(self):
        """Runs every challenge that is due, and returns the verdicts."""
        evaluations = []
        self.site.update(self.now)
        while challenge := self.site.challenge(self.now):
            evaluations.append(challenge.run(threads=1))
            self.site.accept(evaluations[-1], self.now)
            self.site.update(self.now)
        return evaluations

    def publish(self, topic=None):
        return [json.loads(m.value) for m in self.site.publish(self.now) if topic in (None, m.topic)]

    def restart(self):
        """Throws away all but what is stored."""
        self.site = Site("test", self.settings, self.now, dict(self.site.store.fields), self.jobs)

    def job(self, name):
        self.site.update(self.now)
        return self.site.runners[name].start().job
