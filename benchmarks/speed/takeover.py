"""A worker stops, and another takes over its simulated site of 10,000 nodes with full history."""

import signal
import time

import psutil
from quaycast.daemon.redis import open_redis
from quaycast.operators.fleet import Fleet
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, Lease

from benchmarks.volumes import large

from .latency import forecast_seconds
from .ratio import Figure
from .rig import Record, Rig


def hour(number: int) -> list[Record]:
    volumes = large.table(number, 1)
    place = {"site": large.SITE, "time": f"{volumes.index[0].isoformat()}+00:00"}
    return [place | {"node": node, "volume": volume} for node, volume in volumes.iloc[0].items()]


def store_site(rig: Rig) -> None:
    fields, settings = large.stored_fields(), rig.deployment.settings
    own = Fleet({}, {large.SITE: fields}, {}, settings.of_site, 0).take_writes()[0]
    commit = Commit(own, {large.SITE: dict(fields)}, {None: len(own), large.SITE: len(fields)})
    Lease(open_redis(settings), Keys(settings.group, 0), 1).commit(commit)


def takeover() -> list[Figure]:
    with Rig(partitions=1, defaults__models__volumes="boosted", defaults__grace_seconds=120) as rig:
        store_site(rig)
        workers = [rig.deployment.start_worker() for _ in range(2)]
        for worker in (*workers, *workers):
            worker.wait_ready()
        forecast_seconds(rig, hour(large.HOURS))
        usual = forecast_seconds(rig, hour(large.HOURS + 1))
        owner, heir = sorted(workers, key=lambda worker: worker.log.rfind("partitions [0]") < worker.log.rfind("ns []"))
        records, began = hour(large.HOURS + 2), time.monotonic()
        owner.end(signal.SIGTERM)
        forecast_seconds(rig, records)
        seconds = time.monotonic() - began
        resident, stored = psutil.Process(heir.process.pid).memory_info().rss, rig.redis.client().info()["used_memory"]
        return [
            Figure("10,000 nodes, from a complete hour until all its 48-lead forecasts are read", f"{usual:.1f} s"),
            Figure("The same, from its worker's SIGTERM, through another worker", f"{seconds:.1f} s"),
            Figure("That site's memory", f"{resident / 1e6:,.0f} MB in the worker, {stored / 1e6:,.0f} MB in Redis"),
        ]
