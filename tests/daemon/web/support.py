"""A partition's sites with their statuses, driven as the worker drives them, and records that cause warnings."""

from prometheus_client.parser import text_string_to_metric_families
from quaycast.daemon.web.scrape import scrape
from quaycast.daemon.web.status_builder import DELAY_SECONDS
from quaycast.operators.core.periods import DAY, HOUR

from tests.support.shards import ShardBench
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


class Partition(ShardBench):
    @property
    def statuses(self):
        return self.shard.statuses

    def settle(self, seconds=0, is_caught_up=True):
        return self.step(seconds, is_caught_up) | self.step(DELAY_SECONDS, is_caught_up)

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
