"""200 simulated networks of 50 nodes on one worker and on two, beside one site of as many nodes."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from statistics import mean, median
from typing import NamedTuple

import numpy as np
import psutil
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.core.partition import Fields
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site

from benchmarks.volumes import large
from tests.support.services import wait_until

from .ratio import Figure, cpu_seconds
from .rig import IMAGE_ENVIRONMENT, Record, Rig, cpu_of, encoded, peak_of
from .takeover import hour

SITES, NODES, PARTITIONS = 200, 50, 8
# The sites are copies of so many networks, which saves minutes of preparing and none of the worker's work.
_NETWORKS = 4
_START, _DAYS = datetime(2025, 1, 6, tzinfo=UTC), SiteSettings().retention_days.volumes
# The stored history ends at 22:00. The first hour after a load is not timed.
_HOURS = (None, "midnight", "an ordinary hour")
_IDLE_SECONDS = 5
# Workers have finished an hour once they use less than this share of a core each, for longer than a status waits.
_QUIET, _QUIET_SECONDS = 0.15, 1.5


class Network(NamedTuple):
    fields: Fields
    # The records of each of `_HOURS`.
    hours: list[list[Record]]
    training_seconds: float = 0


def network(seed: int) -> Network:
    """With all the history that is retained, route plans, capacities, an event and a trained model."""
    records = simulate_parcels(seed, _START, _DAYS + 1, NODES)
    end, coming = _START + timedelta(days=_DAYS, hours=-2), defaultdict(list)
    for record in records.pop("volumes"):
        coming[max(record["time"], (end - timedelta(hours=1)).isoformat())].append(record)
    records["volumes"], *hours = coming.values()
    site = Site("network", SiteSettings(), now := int(end.timestamp()), jobs=["volumes"])
    for kind, rows in record_rows(records, site.name).sites[site.name].items():
        site.add(kind, rows, now)
    site.complete_until(now, {"volumes": now - HOUR})
    site.update(now)
    challenge = site.challenge(now)
    assert challenge is not None
    seconds = cpu_seconds(lambda: site.accept(challenge.run(threads=1), now))
    return Network(site.store.fields, hours[: len(_HOURS)], seconds)


def many_sites(count: int = SITES) -> list[Figure]:
    networks = [network(seed) for seed in range(_NETWORKS)]
    sites = {f"site-{number}": networks[number % _NETWORKS] for number in range(count)}
    # The first also loads the libraries.
    seconds = mean(each.training_seconds for each in networks[1:])
    figures = [Figure(f"Training a site of {NODES} nodes", f"{seconds:.1f} CPU s")]
    with Rig(partitions=PARTITIONS, session_seconds=30, defaults__grace_seconds=600) as rig:
        for workers in (1, 2):
            figures += _run(rig, f"{count} sites on {workers} worker{'s' * (workers > 1)}", sites, workers)
            rig.renew_deployment()
    return figures


def one_site() -> list[Figure]:
    """Its history ends at noon, so the hours up to 23:00 come as one."""
    hours = [hour(large.HOURS + number) for number in range(13)]
    site = Network(large.stored_fields(), [[record for own in hours[:11] for record in own], *hours[11:]])
    settings = {"defaults__grace_seconds": 600, "defaults__models__volumes": "boosted"}
    with Rig(partitions=PARTITIONS, session_seconds=30, **settings) as rig:
        return list(_run(rig, f"One site of {large.NODES:,} nodes", {large.SITE: site}, 1))


def _run(rig: Rig, title: str, sites: Mapping[str, Network], count: int) -> Iterator[Figure]:
    rig.store({name: site.fields for name, site in sites.items()})
    workers = [rig.deployment.start_worker(environment=IMAGE_ENVIRONMENT) for _ in range(count)]
    ids, redis = [worker.process.pid for worker in workers], rig.redis.client()

    def settled_cpu() -> tuple[float, float]:
        """Of the workers and of Redis, once the statuses too have been made."""
        wait_until(lambda: _share_of_core(ids, _QUIET_SECONDS) < _QUIET * count, "the workers to rest", 1800)
        return cpu_of(*ids), cpu_of(redis.info()["process_id"])

    for worker in (*workers, *workers):
        worker.wait_ready()
    before = settled_cpu()
    yield Figure(f"{title}, the start and the first forecasts", f"{before[0]:.0f} CPU s")
    for number, name in enumerate(_HOURS):
        waits = _waits(rig, [record | {"site": site} for site, own in sites.items() for record in own.hours[number]])
        used, before = np.subtract(after := settled_cpu(), before), after
        cpu = f"{used[0]:.1f} CPU s in workers and {used[1]:.1f} in Redis"
        if name:
            yield Figure(f"{title}, {name}", f"median {median(waits):.1f} s, worst {max(waits):.1f} s; {cpu}")
    yield Figure(f"{title}, idle", f"{_share_of_core(ids, _IDLE_SECONDS):.1%} of a core")
    owned = [re.search(r"sites_owned (\d+)", worker.get("/metrics")[1])[1] for worker in workers]
    held = (
        f"{psutil.Process(pid).memory_info().rss / 1e6:,.0f} MB (peak {peak_of(pid):,.0f}) with {n}"
        for pid, n in zip(ids, owned, strict=True)
    )
    yield Figure(
        f"{title}, memory", f"{' and '.join(held)} sites; {redis.info()['used_memory'] / 1e6:,.0f} MB in Redis"
    )


def _waits(rig: Rig, records: list[Record]) -> list[float]:
    """For each site, from the broker having the last record until each of its nodes' forecasts has been read."""
    origin = (datetime.fromisoformat(records[-1]["time"]) + timedelta(hours=1)).isoformat()
    awaited, read_at = {(record["site"], record["node"], origin) for record in records}, {}

    def take(result: Record) -> bool:
        awaited.discard((result["site"], result["node"], result["origin"]))
        read_at[result["site"]] = time.monotonic()
        return not awaited

    rig.send("volumes", encoded(records))
    began = time.monotonic()
    rig.read_until("node-forecasts", take)
    return [at - began for at in read_at.values()]


def _share_of_core(ids: Iterable[int], seconds: float) -> float:
    before = cpu_of(*ids)
    time.sleep(seconds)
    return (cpu_of(*ids) - before) / seconds
