"""A simulated site of 10,000 nodes with as much history as is retained. It is for timing, not for accuracy."""

import resource
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.jobs.volumes.settings import VolumeSettings
from threadpoolctl import threadpool_limits

from ..speed.ratio import cpu_seconds

SITE, NODES = "large", 10_000
SETTINGS = SiteSettings(volumes=VolumeSettings(horizon=24), models={"volumes": "boosted"})
HOURS = SETTINGS.retention_days.volumes * 24 - 12

_START = pd.Timestamp("2025-03-03")
_NAMES = [f"node-{number:05}" for number in range(NODES)]


def instant(hour: int) -> int:
    return int(_START.timestamp()) + hour * HOUR


def table(first: int, count: int) -> pd.DataFrame:
    """Hours by nodes: a daily peak, quiet weekends, and noise. An hour is the same whenever it is asked for."""
    sizes, peaks = np.random.default_rng(0).normal((4, 14), (1, 3), (NODES, 2)).T
    volumes = []
    for hour in range(first, first + count):
        rng, shape = np.random.default_rng(hour + 1), 0.1 + np.exp(-(((hour - peaks + 12) % 24 - 12) ** 2) / 18)
        rates = np.exp(sizes + rng.normal(0, 0.1, NODES)) * shape * (0.6 if hour // 24 % 7 >= 5 else 1)
        volumes.append(rng.poisson(rates))
    times = _START + pd.to_timedelta(range(first, first + count), "h")
    return pd.DataFrame(np.array(volumes, float), times, _NAMES)


def rows(first: int, count: int) -> pa.Table:
    """Those hours as intake hands them to a site."""
    batch = pa.concat_tables([_one_hour()] * count)
    times = np.repeat([instant(hour) for hour in range(first, first + count)], NODES)
    for name, values in (("time", times), ("volume", table(first, count).to_numpy().ravel())):
        batch = batch.set_column(batch.schema.get_field_index(name), name, [values])
    return batch


def stored_fields() -> dict[str, bytes]:
    """What Redis would hold, with a trained model."""
    now = instant(HOURS)
    site = Site(SITE, SETTINGS, now, jobs=["volumes"])
    for first in range(0, HOURS, 6):
        site.add("volumes", rows(first, 6), now)
    site.complete_until(now, {"volumes": now - HOUR})
    site.update(now)
    challenge = site.challenge(now)
    assert challenge is not None
    site.accept(challenge.run(threads=1), now)
    return site.store.fields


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
def _one_hour() -> pa.Table:
    records = [{"node": name, "time": f"{_START.isoformat()}Z", "volume": 0} for name in _NAMES]
    return record_rows({"volumes": records}, SITE).sites[SITE]["volumes"]
