"""A good site of 57 simulated nodes, on the same worker and internal partition as a site that asks for much."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import count, islice

from quaycast.daemon.settings import INTERNAL_TOPIC
from quaycast.state.keys import partition_of

from .heavy_sites import HEAVY_SITES
from .latency import forecast_seconds, hours
from .ratio import Figure
from .rig import IMAGE_ENVIRONMENT, Record, Rig, peak_of
from .stream import terminals

_GOOD = "good"
_GRACE_SECONDS = 1


def _start(rig: Rig) -> Iterator[list[Record]]:
    rig.deployment.configure(defaults__grace_seconds=_GRACE_SECONDS)
    rig.deployment.start_worker(environment=IMAGE_ENVIRONMENT).wait_ready()
    feed = hours(_GOOD, 80)
    forecast_seconds(rig, [record for hour in islice(feed, 24 * 28) for record in hour], partition=0)
    time.sleep(2)
    return feed


def _beside(rig: Rig, feed: Iterator[list[Record]], is_over: Callable[[], bool]) -> str:
    """Every second hour lacks a node, so that only grace can close it."""
    began, complete, by_grace = time.monotonic(), [], []
    while not (by_grace and is_over()):
        complete.append(forecast_seconds(rig, next(feed), partition=0))
        by_grace.append(forecast_seconds(rig, next(feed)[1:], partition=0) - _GRACE_SECONDS)
    peak = peak_of(rig.deployment.workers[0].process.pid) * 1e6 / 2**20
    return (
        f"complete hours within {max(complete):.1f} s, others within {max(by_grace):.1f} s after their grace; "
        f"the worker's peak was {peak:,.0f} MiB, and the neighbour's work took {time.monotonic() - began:.0f} s"
    )


def heavy_neighbours() -> list[Figure]:
    figures = []
    with Rig(partitions=1) as rig:
        for name, messages in HEAVY_SITES.items():
            rig.renew_deployment()
            feed = _start(rig)
            for kind, records in messages(int(time.time())):
                rig.send(kind, [(name, json.dumps([record | {"site": name} for record in records]).encode())])

            def is_forecast(name: str = name) -> bool:
                answer, text = rig.deployment.workers[0].get(f"/api/status?site={name}")
                jobs = json.loads(text)["jobs"].values() if answer == 200 else ()
                is_stored = rig.deployment.offsets_if_caught_up([rig.deployment.settings.topic(INTERNAL_TOPIC)])
                return bool(jobs and all(job["has_published"] for job in jobs) and is_stored)

            # Its last hour closes by grace, and that may be the heavy part.
            quiet = iter([False] * 2)
            figures.append(
                Figure(f"Beside {name}", _beside(rig, feed, lambda quiet=quiet: is_forecast() and next(quiet, True)))
            )
            assert rig.deployment.read("rejected") == []
    return figures


def backfilling_neighbour() -> Figure:
    """The backfill comes by another input partition of the same topic, as a producer's key would send it."""
    names = (f"backfill{number}" for number in count())
    name = next(name for name in names if partition_of(f"{name}-0", 3) == partition_of(_GOOD, 3))
    moves = terminals(name, 1, 40).messages
    volumes = [record for hour in hours(f"{name}-0", 100) for record in hour]
    arrays = [(name, json.dumps(volumes[at : at + 500]).encode()) for at in range(0, len(volumes), 500)] * 20
    with Rig(partitions=3) as rig:
        feed = _start(rig)
        rig.send("volumes", arrays, partition=1)
        rig.send("moves", moves, partition=1)
        value = _beside(rig, feed, lambda: rig.is_caught_up("volumes") and rig.is_caught_up("moves"))
    return Figure(f"Beside a backfill of {20 * len(volumes) + len(moves):,} records", value)
