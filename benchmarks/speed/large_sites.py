"""The memory of a live worker with one large simulated site, and of its Redis.

The site's 126 days are put straight into Redis. The hours after them come through Kafka, a record a message.
"""

import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
from quaycast.operators.core.periods import DAY
from quaycast.operators.history.limits import MAX_NODES

from benchmarks.volumes import large
from tests.support.deployment import QUAYCAST, WorkerProcess
from tests.support.services import wait_until

from .latency import forecast_seconds
from .ratio import Figure, apart
from .rig import Rig, cpu_of
from .takeover import hour, store_site

_SETTINGS = {"partitions": 1, "session_seconds": 30, "defaults__grace_seconds": 600}
_TRAINED = {"defaults__models__volumes": "boosted", "defaults__training": True}
# As the image has it.
_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}
# The stored hours end at noon. A day's forecasts wait to be scored, so Redis is full only after that long.
_TO_MIDNIGHT, _TO_FILL = 12, 26
_YEARS_DAYS = 5 * 365
_SETTLING_SECONDS = 5


def large_worker() -> list[Figure]:
    with Rig(**_SETTINGS, **_TRAINED) as rig:
        store_site(rig, apart(large.stored_fields))
        worker, figures = _live(rig, f"{large.NODES:,} nodes", _TO_FILL)
        rig.deployment.run("models", "retrain", large.SITE, "volumes").check_returncode()
        wait_until(lambda: "Challenged" in worker.log, lambda: worker.log, 600)
        trainer = max(psutil.Process(worker.process.pid).children(), key=lambda child: child.memory_info().rss)
        return [*figures, Figure("While it trains", f"{_memory(worker.process.pid)}; trainer {_memory(trainer.pid)}")]


def five_years() -> list[Figure]:
    with Rig(**_SETTINGS) as rig:
        store_site(rig, apart(_with_years_of_totals))
        return _live(rig, f"{large.NODES:,} nodes with five years of days", _TO_MIDNIGHT + 1)[1]


def largest_site() -> list[Figure]:
    with Rig(**_SETTINGS) as rig:
        store_site(rig, apart(_largest_fields))
        worker, figures = _live(rig, f"{MAX_NODES:,} nodes", 2, MAX_NODES)
        export = rig.folder / "export.zip"
        figures.append(_command(rig, "export", export))
        heir = rig.deployment.start_worker(environment=_ENVIRONMENT).wait_ready()
        began = time.monotonic()
        worker.end(signal.SIGTERM)
        forecast_seconds(rig, hour(large.HOURS + 3, MAX_NODES))
        figures.append(Figure("Taken over", f"{time.monotonic() - began:.0f} s; {_memory(heir.process.pid)}"))
        rig.renew_deployment()
        heir = rig.deployment.start_worker(environment=_ENVIRONMENT).wait_ready()
        figures.append(_command(rig, "import", export))
        forecast_seconds(rig, hour(large.HOURS + 3, MAX_NODES))
        return [*figures, Figure("Imported anew, and forecast", f"{_memory(heir.process.pid)}; {_redis(rig)}")]


def _live(rig: Rig, name: str, hours: int, nodes: int = large.NODES) -> tuple[WorkerProcess, list[Figure]]:
    worker = rig.deployment.start_worker(environment=_ENVIRONMENT)
    pid, seconds = worker.process.pid, []

    def feed(number: int) -> None:
        before = cpu_of(pid)
        forecast_seconds(rig, hour(large.HOURS + number, nodes))
        seconds.append(cpu_of(pid) - before)

    worker.wait_ready()
    feed(0)
    figures = [Figure(f"{name}, loaded and forecast", f"{cpu_of(pid):.0f} CPU s; {_memory(pid)}")]
    for number in range(1, hours + 1):
        feed(number)
    took = f"{np.median(seconds[1:]):.1f} CPU s an hour, and at most {max(seconds[1:]):.1f}"
    return worker, [*figures, Figure(f"Over the next {hours} hours", f"{took}; {_memory(pid)}; {_redis(rig)}")]


def _command(rig: Rig, action: str, file: Path) -> Figure:
    began = time.monotonic()
    megabytes = apart(_run, [*QUAYCAST, "state", action, str(file), "--config", rig.deployment.config])
    seconds, size = time.monotonic() - began, file.stat().st_size / 1e6
    return Figure(f"`state {action}` of {size:,.0f} MB", f"{seconds:.0f} s, in {megabytes:,.0f} MB at the peak")


def _run(command: list[str]) -> float:
    subprocess.run(command, check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6


def _memory(pid: int) -> str:
    """Once the process has been idle for a moment. Its peak is then forgotten."""
    time.sleep(_SETTLING_SECONDS)
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    resident, peak = (int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM"))
    return f"{resident:,.0f} MB resident, {peak:,.0f} at the peak"


def _redis(rig: Rig) -> str:
    info = rig.redis.client().info()
    return f"{info['used_memory'] / 1e6:,.0f} MB in Redis, {info['used_memory_peak'] / 1e6:,.0f} at its peak so far"


def _largest_fields() -> dict[str, bytes]:
    return dict(large.untrained_site(MAX_NODES).store.fields)


def _with_years_of_totals() -> dict[str, bytes]:
    site, rng = large.untrained_site(), np.random.default_rng(0)
    week = large.table(0, 7 * 24).to_numpy().reshape(7, 24, -1).sum(axis=1)
    for first in range(large.HOURS // 24 - _YEARS_DAYS, 0, 16):
        days = np.arange(first, min(first + 16, 0))
        volumes = rng.poisson(week[days % 7] * rng.lognormal(0, 0.1, (len(days), large.NODES))).astype(float)
        rows = large.as_records(
            np.repeat(large.instant(0) + DAY * days, large.NODES), volumes.ravel(), large.NODES, "day"
        )
        assert not site.add("volumes", rows, large.instant(large.HOURS))
    return dict(site.store.fields)
