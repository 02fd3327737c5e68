"""What years of days' totals and an hourly weather feed cost a site, on simulated counts."""

import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.records.decode import Provenance, decode_rows
from quaycast.operators.records.kinds import KINDS

from .ratio import Figure

_END, _DAYS = 1_700_006_400, 1096
_ORIGIN = Provenance(1000 * _END, "volumes", 0, 0)


def days() -> list[Figure]:
    return [_backfill(1000, "day", DAY), _backfill(100, "hour", HOUR), _weather()]


def _backfill(nodes: int, period: str, seconds: int) -> Figure:
    first = [(node, {"node": f"node-{node}", "time": _END, "volume": 0, "period": period}) for node in range(nodes)]
    count = _DAYS * DAY // seconds
    rows = decode_rows(KINDS["volumes"], _ORIGIN, first, "s").sites["s"].take(np.tile(np.arange(nodes), count))
    volumes = np.random.default_rng(0).poisson(300 * seconds / HOUR, len(rows)).astype(float)
    for name, values in (("time", np.repeat(_END - seconds * np.arange(count, 0, -1), nodes)), ("volume", volumes)):
        rows = rows.set_column(rows.schema.get_field_index(name), name, pa.array(values))
    site = Site("s", SiteSettings(), _END, jobs=[])
    stored, read = _seconds(lambda: site.add("volumes", rows, _END)), _seconds(site.history.days.read)
    value = f"stored in {stored:.2f} s, read in {read:.2f} s, {site.history.days.stored_bytes() / 1e6:.1f} MB of days"
    return Figure(f"Three years of {nodes:,} nodes by the {period}", value)


def _weather() -> Figure:
    site, chance, hours = Site("s", SiteSettings(), _END, jobs=[]), np.random.default_rng(0), 24 * 14

    def feed() -> None:
        for now in range(_END - hours * HOUR, _END, HOUR):
            values = (
                {"name": name, "time": now + lead * HOUR, "known_from": now, "value": round(chance.normal(), 1)}
                for name in "abcd"
                for lead in range(1, 49)
            )
            site.add("covariates", decode_rows(KINDS["covariates"], _ORIGIN, enumerate(values), "s").sites["s"], now)

    each, daily = _seconds(feed) / hours, site.history.facts["covariates"].stored_bytes() * 24 / hours
    return Figure("Four covariates for 48 hours, sent hourly", f"{1000 * each:.0f} ms each, {daily / 1e3:.0f} kB a day")


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
