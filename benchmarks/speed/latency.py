"""A simulated network of 57 nodes, an hour at a time: how soon forecasts follow, and what is written to Redis."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, islice

import numpy as np
import psutil
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.state.keys import partition_of

from tests.support.services import wait_until

from .ratio import Figure
from .rig import Record, Rig, cpu_of, encoded
from .stream import terminals

_START, _NODES, _PARTITIONS = datetime(2025, 1, 6, tzinfo=UTC), 57, 3
_SITE = "parcels"
# With eight midnights, at which the day's profiles are made.
_HOURS_TIMED = 200


def hours(site: str, days: int) -> Iterator[list[Record]]:
    by_time = defaultdict(list)
    for record in simulate_parcels(1, _START, days, _NODES)["volumes"]:
        by_time[record["time"]].append(record | {"site": site})
    return iter(by_time.values())


def forecast_seconds(rig: Rig, records: list[Record], partition: int = -1) -> float:
    """From the broker having the last record until each node's next forecast has been read from it."""
    origin = (datetime.fromisoformat(records[-1]["time"]) + timedelta(hours=1)).isoformat()
    awaited = {(record["site"], record["node"], origin) for record in records if record["time"] == records[-1]["time"]}

    def take(result: Record) -> bool:
        awaited.discard((result["site"], result["node"], result["origin"]))
        return not awaited

    rig.send("volumes", encoded(records), partition)
    began = time.monotonic()
    rig.read_until("node-forecasts", take, {site for site, _, _ in awaited})
    return time.monotonic() - began


def load(rig: Rig, feed: Iterator[list[Record]], days: int) -> None:
    forecast_seconds(rig, [record for hour in islice(feed, 24 * days) for record in hour])


def latency() -> list[Figure]:
    mine = partition_of(_SITE, _PARTITIONS)
    other = next(name for n in count() if partition_of(f"{(name := f'other{n}')}-0", _PARTITIONS) != mine)
    feed, backlog = hours(_SITE, 140), terminals(other, 1, 30).messages
    settings = {"defaults__training": True, "defaults__models__volumes": "boosted", "defaults__grace_seconds": 120}
    with Rig(**settings, sites__slow__models__volumes="forest", **{f"sites__{other}-0__training": False}) as rig:
        worker = rig.deployment.start_worker().wait_ready()

        def timed(situation: str) -> Figure:
            seconds = [forecast_seconds(rig, hour) for hour in islice(feed, _HOURS_TIMED)]
            median, p99 = np.quantile(seconds, [0.5, 0.99])
            return Figure(f"A complete hour to its forecasts, {situation}", f"median {median:.2f} s, p99 {p99:.2f} s")

        load(rig, feed, 84)
        rig.read_until("node-forecasts", lambda result: result["model"].startswith("boosted"))
        figures = [timed("with nothing else to do")]

        is_over = threading.Event()

        def backfill() -> None:
            while not is_over.is_set():
                rig.send("moves", backlog)
                wait_until(lambda: is_over.is_set() or rig.is_caught_up("moves"), "the backfill", 600, pause=0.5)

        threading.Thread(target=backfill, daemon=True).start()
        figures.append(timed("while another partition backfills"))
        is_over.set()

        load(rig, hours("slow", 84), 84)
        children = [child.pid for child in psutil.Process(worker.process.pid).children()]
        trained, began = cpu_of(*children), time.monotonic()
        work, value = timed("while a forest trains")
        busy = (cpu_of(*children) - trained) / (time.monotonic() - began)
        return [*figures, Figure(work, f"{value} (the trainer used {busy:.0%} of a core)")]


def redis_bytes() -> list[Figure]:
    feed, figures, days = hours(_SITE, 170), [], 0
    with Rig(defaults__grace_seconds=120) as rig:
        rig.deployment.start_worker().wait_ready()
        client = rig.redis.client()
        for more in (12, 110):
            load(rig, feed, more)
            before, days = client.info()["total_net_input_bytes"], days + more
            timed = list(islice(feed, 48))
            for hour in timed:
                forecast_seconds(rig, hour)
            written = (client.info()["total_net_input_bytes"] - before) / sum(map(len, timed))
            figures.append(Figure(f"Sent to Redis for each record, after {days} days", f"{written:,.0f} bytes"))
            days += 2
        figures.append(Figure(f"Held in Redis after {days} days", f"{client.info()['used_memory'] / 1e6:.1f} MB"))
    return figures
