"""A million simulated scans a day at one site, for a month: driven in this process, and committed to a real Redis."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from quaycast.operators.core.partition import PartitionState
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.state.connection import connect
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, Lease

from benchmarks.volumes import large
from tests.support.services import RedisServer

from .ratio import Figure, cpu_seconds

_DAYS, _NODES, _AN_HOUR = 30, 200, 1_000_000 // 24
# Once a day, so many scans of two days before are sent again, as many are corrected, and as many come late.
_REVISED, _LATE_HOURS = 100, 48
# Those of a live feed's one second.
_A_FETCH = 12


class _Owner:
    def __init__(self, url: str, now: int) -> None:
        self._lease = lease = Lease(connect(url), Keys("scans", 0), 1)
        self._state = PartitionState(*lease.load(), lambda _: SiteSettings(training=False), now, lease.no_fields)
        if not self._state.sites:
            self._state.open_new(large.SITE, now)
        self.site = self._state.sites[large.SITE]

    def step(self, rows: pa.Table, now: int) -> int:
        """Returns the bytes that were written."""
        assert not self.site.add("volumes", rows, now)
        self.site.complete_until(now, {"volumes": now - 1})
        self.site.publish(now)
        own, sites, replaced = self._state.take_writes()
        counts = {None: len(self._state.store.fields), large.SITE: len(self.site.store.fields)}
        self._lease.commit(Commit(own, sites, counts, replaced))
        return sum(len(value or b"") for value in sites.get(large.SITE, {}).values())


def scans() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        owner, began, resident = _Owner(redis.url, large.instant(0)), time.process_time(), {}
        for hour in range(24 * _DAYS):
            rows = _hour(hour)
            if hour % 24 == 12 and hour > _LATE_HOURS:
                rows = pa.concat_tables([rows, _revisions(hour)])
            owner.step(rows, large.instant(hour + 1))
            if hour % 24 == 23:
                pa.default_memory_pool().release_unused()
                resident[hour // 24 + 1] = psutil.Process().memory_info().rss / 1e6
        seconds, stored, end = time.process_time() - began, redis.client().info()["used_memory"], 24 * _DAYS

        count, now = _AN_HOUR * end, large.instant(end)
        total = sum(days["volume"].to_numpy().sum() for days in owner.site.history.days.scan())
        assert total == count + 2 * _REVISED * (_DAYS - _LATE_HOURS // 24), total

        live, written = _hour(end).sort_by("time"), []
        owner.step(live[: _AN_HOUR // 2], now)
        fetches = [live.slice(_AN_HOUR // 2 + _A_FETCH * number, _A_FETCH) for number in range(50)]
        each = cpu_seconds(lambda: written.extend(owner.step(fetch, now) for fetch in fetches)) / len(fetches)
        loading = cpu_seconds(lambda: _Owner(redis.url, now).step(fetches[0], now))
    memory = ", ".join(f"{resident[day]:.0f} MB after day {day}" for day in (_DAYS // 3, 2 * _DAYS // 3, _DAYS))
    return [
        Figure(f"{count:,} scans in hourly batches, with forecasts", f"{count / seconds:,.0f} a CPU second; {memory}"),
        Figure("Their Redis", f"{stored / 1e6:.0f} MB, or {stored / count:.1f} bytes a scan"),
        Figure(f"A fetch of {_A_FETCH} more", f"{1000 * each:.0f} ms, and {np.mean(written) / 1e3:.0f} kB to Redis"),
        Figure("Loading that site, and forecasting", f"{loading:.1f} CPU s"),
    ]


def _hour(hour: int, salt: int = 0) -> pa.Table:
    """Each is sent within a second, with an id of 16 random hexadecimal digits."""
    rng, count = np.random.default_rng([hour, salt]), _AN_HOUR
    rows = large.as_records(np.full(_NODES, large.instant(hour)), np.ones(_NODES), _NODES)
    rows = rows.take(rng.integers(_NODES, size=count))
    sent = 1000 * large.instant(hour) + np.sort(rng.integers(1000 * HOUR, size=count))
    ids = pa.array(np.frombuffer(rng.bytes(8 * count).hex().encode(), "S16")).cast(pa.string())
    offsets = np.empty(count, np.int64)
    offsets[np.argsort(rows["partition"].to_numpy(), kind="stable")] = hour * count + np.arange(count)
    return large.with_columns(
        rows, id=ids, time=sent // 1000, sent=sent + 800, offset=offsets, appended=sent // 1000 + 1
    )


def _revisions(hour: int) -> pa.Table:
    """Duplicates, corrections from 1 to 2, and late scans."""
    rows = pa.concat_tables([_hour(hour - _LATE_HOURS)[: 2 * _REVISED], _hour(hour - _LATE_HOURS, 1)[:_REVISED]])
    now = np.full(len(rows), large.instant(hour + 1))
    return large.with_columns(rows, volume=np.repeat([1.0, 2, 1], _REVISED), sent=1000 * now, appended=now)
