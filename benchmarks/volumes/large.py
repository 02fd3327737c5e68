"""A simulated site of 10,000 nodes with as much history as is retained. It is for timing, not for accuracy."""

import resource
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.history.spelling import with_column
from quaycast.operators.jobs.volumes.settings import VolumeSettings
from threadpoolctl import threadpool_limits

from ..speed.ratio import cpu_seconds

SITE, NODES = "large", 10_000
SETTINGS = SiteSettings(volumes=VolumeSettings(horizon=24), models={"volumes": "boosted"})
HOURS = SETTINGS.retention_days.volumes * 24 - 12

_START = pd.Timestamp("2025-03-03")
# Records are keyed by node. Each node sends its hour within a minute of its end, and the network adds up to 20 ms.
_PARTITIONS, _SENDING_MS, _TRANSIT_MS = 6, 60_000, 20


def instant(hour: int) -> int:
    return int(_START.timestamp()) + hour * HOUR


def table(first: int, count: int, nodes: int = NODES) -> pd.DataFrame:
    """Hours by nodes: a daily peak, quiet weekends, and noise. An hour is the same whenever it is asked for."""
    sizes, peaks = np.random.default_rng(0).normal((4, 14), (1, 3), (nodes, 2)).T
    volumes = []
    for hour in range(first, first + count):
        rng, shape = np.random.default_rng(hour + 1), 0.1 + np.exp(-(((hour - peaks + 12) % 24 - 12) ** 2) / 18)
        rates = np.exp(sizes + rng.normal(0, 0.1, nodes)) * shape * (0.6 if hour // 24 % 7 >= 5 else 1)
        volumes.append(rng.poisson(rates))
    times = _START + pd.to_timedelta(range(first, first + count), "h")
    return pd.DataFrame(np.array(volumes, float), times, _names(nodes))


def rows(first: int, count: int, nodes: int = NODES) -> pa.Table:
    """Those hours as intake hands them to a site."""
    times = np.repeat([instant(hour) for hour in range(first, first + count)], nodes)
    return as_records(times, table(first, count, nodes).to_numpy().ravel(), nodes)


def as_records(times: np.ndarray, volumes: np.ndarray, nodes: int, period: str = "hour") -> pa.Table:
    """For every node in turn, again and again, each in a message of its own."""
    batch, rng = pa.concat_tables([_one_each(nodes, period)] * (len(times) // nodes)), np.random.default_rng(times[0])
    sent = 1000 * (times + (HOUR if period == "hour" else DAY)) + rng.integers(_SENDING_MS, size=len(times))
    arrived, partitions = sent + rng.integers(_TRANSIT_MS, size=len(times)), batch["partition"].to_numpy()
    offsets = np.empty(len(times), np.int64)
    offsets[np.argsort((partitions.astype(np.int64) << 42) + arrived)] = times[0] + np.arange(len(times))
    columns = {"time": times, "volume": volumes, "sent": sent, "offset": offsets, "appended": arrived // 1000}
    return with_columns(batch, **columns)


def with_columns(batch: pa.Table, **columns: np.ndarray | pa.Array) -> pa.Table:
    for name, values in columns.items():
        batch = with_column(batch, name, pa.array(values, batch[name].type))
    return batch


def untrained_site(nodes: int = NODES) -> Site:
    now = instant(HOURS)
    site = Site(SITE, SETTINGS, now, jobs=["volumes"])
    for first in range(0, HOURS, 6):
        site.add("volumes", rows(first, 6, nodes), now)
    site.complete_until(now, {"volumes": now - HOUR})
    return site


def stored_fields() -> dict[str, bytes]:
    """What Redis would hold, with a trained model."""
    site, now = untrained_site(), instant(HOURS)
    site.update(now)
    challenge = site.challenge(now)
    assert challenge is not None
    site.accept(challenge.run(threads=1), now)
    return dict(site.store.fields)


def timed_day(fields: dict[str, bytes]) -> tuple[float, list[float], float]:
    """CPU seconds to the first forecasts and from each hour's records to its messages, and the peak memory in GB."""
    site = Site(SITE, SETTINGS, instant(HOURS), fields, ["volumes"])

    def step(batch: pa.Table, now: int) -> None:
        site.add("volumes", batch, now)
        assert len(site.publish(now)) >= NODES
        site.store.take_writes()

    with threadpool_limits(1):
        first = cpu_seconds(partial(site.publish, instant(HOURS)))
        seconds = [cpu_seconds(partial(step, rows(hour, 1), instant(hour + 1))) for hour in range(HOURS, HOURS + 24)]
    return first, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


@cache
def _names(nodes: int) -> list[str]:
    return [f"node-{number:05}" for number in range(nodes)]


@cache
def _one_each(nodes: int, period: str) -> pa.Table:
    records = [{"node": name, "time": instant(0), "volume": 0, "period": period} for name in _names(nodes)]
    batch = record_rows({"volumes": records}, SITE).sites[SITE]["volumes"]
    partitions = np.random.default_rng(0).integers(_PARTITIONS, size=nodes)
    return with_columns(batch, partition=partitions, place=np.zeros(nodes, int))
