"""Measures what the chart should request for a worker: python -m deploy.resources

One worker, with training on, learns three simulated sites, and then gets their last hour at sixty times the speed.
"""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.brokers import KafkaCluster
from tests.support.deployment import Deployment, WorkerProcess
from tests.support.services import RedisServer, wait_until

_NODES, _PARCEL_DAYS, _CRANES, _TERMINAL_DAYS = 57, 84, 12, 28
_SCRAPE_SECONDS = 30
_SETTLED_SECONDS = 15
_IMAGE_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}

Records = dict[str, list[dict[str, Any]]]


def main() -> None:
    end = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    history = _simulated(end)
    last_hour = _take_last_hour(history, end)
    with (
        tempfile.TemporaryDirectory() as scratch,
        KafkaCluster(Path(scratch, "broker")) as broker,
        RedisServer(Path(scratch, "redis")) as redis,
        Deployment(scratch, broker.address, redis.url, partitions=6, defaults__training=True) as deployment,
    ):
        worker = deployment.start_worker(environment=_IMAGE_ENVIRONMENT).wait_ready()
        print("| Phase | CPU seconds | Wall seconds | Worker, MiB | Trainer, MiB |\n|---|---|---|---|---|")
        with _measured(f"Learning from {sum(map(len, history.values())):,} records, and training", worker):
            for kind, records in history.items():
                deployment.send(kind, [records[first : first + 2000] for first in range(0, len(records), 2000)])
            _wait_trained(worker)
        with _measured("An hour's input in a minute", worker):
            for second, minute in enumerate(last_hour):
                began = time.monotonic()
                for kind, records in minute.items():
                    deployment.send(kind, records)
                if second % _SCRAPE_SECONDS == 0:
                    worker.get("/metrics")
                time.sleep(max(0, began + 1 - time.monotonic()))
        with _measured("No input, and one scrape", worker):
            worker.get("/metrics")
            time.sleep(_SCRAPE_SECONDS)
        print(f"\nRedis holds {redis.client().info()['used_memory'] / 2**20:.0f} MiB.")


def _simulated(end: datetime) -> Records:
    sites = {
        "parcels": simulate_parcels(1, end - timedelta(_PARCEL_DAYS), _PARCEL_DAYS, _NODES),
        "terminal": simulate_terminal(1, end - timedelta(_TERMINAL_DAYS), _TERMINAL_DAYS, _CRANES),
        "port": simulate_port(1, end),
    }
    return {kind: [row | {"site": site} for row in rows] for site in sites for kind, rows in sites[site].items()}


def _take_last_hour(history: Records, end: datetime) -> list[Records]:
    """By minute, one record a message."""
    minutes: list[Records] = [{} for _ in range(60)]
    for kind in ("volumes", "moves"):
        records, history[kind] = history[kind], []
        for record in records:
            minute = 60 + (datetime.fromisoformat(record["time"]) - end) // timedelta(minutes=1)
            (history if minute < 0 else minutes[min(minute, 59)]).setdefault(kind, []).append(record)
    return minutes


def _wait_trained(worker: WorkerProcess) -> None:
    """Until the trainer has started, and has then had nothing to do for a while."""
    process = psutil.Process(worker.process.pid)
    wait_until(process.children, "the trainer", 600)
    spent = None
    while spent != (spent := sum(child.cpu_times().user for child in process.children())):
        time.sleep(_SETTLED_SECONDS)


@contextmanager
def _measured(phase: str, worker: WorkerProcess) -> Iterator[None]:
    """CPU time is of worker and trainer together. Memory is the peak resident size, with shared libraries in each."""
    process, is_over, peaks = psutil.Process(worker.process.pid), threading.Event(), [0, 0]

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))

    def watch_memory() -> None:
        while not is_over.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                sizes = process.memory_info().rss, sum(child.memory_info().rss for child in process.children())
                peaks[:] = map(max, peaks, sizes)

    cpu, began = cpu_seconds(), time.monotonic()
    threading.Thread(target=watch_memory, daemon=True).start()
    yield
    is_over.set()
    cells = [phase, f"{cpu_seconds() - cpu:.1f}", f"{time.monotonic() - began:.0f}", *(peak >> 20 for peak in peaks)]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
