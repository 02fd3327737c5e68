"""A partition's sites with their statuses, driven as the worker drives them, and records that cause warnings."""

import json
from itertools import count

from prometheus_client.parser import text_string_to_metric_families
from quaycast.daemon.web.scrape import scrape
from quaycast.daemon.web.statuses import DELAY_SECONDS, Statuses
from quaycast.operators.fleet import Fleet
from quaycast.operators.periods import DAY, HOUR
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS
from quaycast.operators.settings import SiteSettings

from tests.support.sites import NOW

MARKUP = '<img src=x onerror="window.broken=1">\\ & </script>\n/..'


def peaking(nodes, origin=NOW, days=8):
    """Hours up to `origin`, of 100 each but for 400 at the time of day that comes twelve hours after it."""
    return [
        {"node": node, "time": time, "volume": (400 if (time - origin) % DAY == 12 * HOUR else 100) + time // HOUR % 5}
        for time in range(origin - days * DAY, origin, HOUR)
        for node in nodes
    ]


def parsed(text):
    """By name, each sample's labels and value."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            found.setdefault(sample.name, []).append((sample.labels, sample.value))
    return found


def values(metrics, metric, by, **wanted):
    """Of the samples with the wanted labels, the value by one label."""
    return {labels[by]: value for labels, value in metrics.get(metric.name, []) if wanted.items() <= labels.items()}


class Partition:
    def __init__(self, now=NOW, stored=None, refused=None, **settings):
        self.now = now
        self.fleet = Fleet({}, stored or {}, refused or {}, lambda _: SiteSettings(**settings), now)
        self.statuses = Statuses(self.fleet)
        self._offsets = count()

    def send(self, kind, records, site="test"):
        offset = next(self._offsets)
        message = (int(self.now * 1000), offset, json.dumps(records).encode())
        decoded = decode_messages(KINDS[kind], kind, 0, [message], site)
        assert decoded.rejections + self.fleet.add(site, {kind: decoded.sites[site]}, offset, self.now) == []

    def step(self, seconds=0, publish=True):
        """Returns the statuses to store."""
        self.now += seconds
        for site in self.fleet.sites.values() if publish else ():
            site.caught_up(self.now)
            site.publish(self.now)
        _, sites, replaced = self.fleet.take_writes()
        return self.statuses.refresh(sites.keys() | replaced, self.now)

    def settle(self, seconds=0, publish=True):
        return self.step(seconds, publish) | self.step(DELAY_SECONDS, publish)

    def metrics(self, at=None, max_series=20_000):
        sites = [(status, at or self.now) for status in self.statuses.sites.values()]
        return parsed(scrape(sites, [], max_series).decode())


def overloaded(nodes=("hub", "depot"), now=NOW, **settings):
    """The first node will pass its capacity twelve hours from `now`."""
    partition = Partition(now, **settings)
    partition.send("volumes", peaking(nodes, now))
    partition.send("capacities", [{"node": nodes[0], "capacity": 300}])
    partition.settle()
    return partition
