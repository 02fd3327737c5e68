"""Workers stop, and others take over their simulated sites."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.volumes import large

from .latency import forecast_seconds, hours, load
from .ratio import Figure
from .rig import Record, Rig


def hour(number: int, nodes: int = large.NODES) -> list[Record]:
    volumes = large.table(number, 1, nodes)
    place = {"site": large.SITE, "time": f"{volumes.index[0].isoformat()}+00:00"}
    return [place | {"node": node, "volume": volume} for node, volume in volumes.iloc[0].items()]


def store_site(rig: Rig, fields: dict[str, bytes]) -> None:
    rig.store({large.SITE: fields})


def takeover() -> list[Figure]:
    with Rig(partitions=1, defaults__models__volumes="boosted", defaults__grace_seconds=120) as rig:
        store_site(rig, large.stored_fields())
        workers = [rig.deployment.start_worker() for _ in range(2)]
        for worker in (*workers, *workers):
            worker.wait_ready()
        forecast_seconds(rig, hour(large.HOURS))
        usual = forecast_seconds(rig, hour(large.HOURS + 1))
        owner = min(workers, key=lambda worker: worker.log.rfind("ns [0]") <= worker.log.rfind("ns []"))
        records, began = hour(large.HOURS + 2), time.monotonic()
        owner.end(signal.SIGTERM)
        forecast_seconds(rig, records)
        seconds = time.monotonic() - began
        return [
            Figure("10,000 nodes, from a complete hour until all its 48-lead forecasts are read", f"{usual:.1f} s"),
            Figure("The same, from its worker's SIGTERM, through another worker", f"{seconds:.1f} s"),
        ]


def rolling_restart() -> Figure:
    """As the chart does it: a new worker gets ready, and then an old one gets SIGTERM."""
    feeds = [hours(f"site-{number}", 42) for number in range(12)]
    with Rig(partitions=6, session_seconds=30, defaults__grace_seconds=120) as rig, ThreadPoolExecutor() as pool:
        old = [rig.deployment.start_worker() for _ in range(3)]
        for worker in (*old, *old):
            worker.wait_ready()
        for feed in feeds:
            load(rig, feed, 28)

        def roll() -> None:
            for worker in old:
                rig.deployment.start_worker().wait_ready()
                assert worker.end(signal.SIGTERM) == 0, worker.log
            time.sleep(5)

        def next_hour() -> float:
            time.sleep(0.2)
            return forecast_seconds(rig, [record for feed in feeds for record in next(feed)])

        usual, rolling, seconds = max(next_hour() for _ in range(10)), pool.submit(roll), []
        while not rolling.done():
            seconds.append(next_hour())
        rolling.result()
    value = f"at most {max(seconds):.1f} s over {len(seconds)} hours ({usual:.1f} s before it)"
    return Figure("Twelve sites' complete hour to their forecasts, in a rolling restart of three workers", value)
