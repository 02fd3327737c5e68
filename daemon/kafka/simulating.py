"""Sends the simulated sites to the input topics, each record when it would have become known."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ...operators.core.periods import Calendar, month_text
from ...operators.records.columns import BOOKKEEPING, time_columns
from ...operators.records.kinds import KINDS
from ..offline.recording import record_rows
from ..offline.timeline import Timeline
from ..settings import Settings
from ..simulator.parcels import simulate_parcels
from ..simulator.port import simulate_port
from ..simulator.terminal import simulate_terminal
from .feeding import Dated, feed

_LIVE_DAYS = 7
_STEP_SECONDS = 10


def send_simulation(settings: Settings, seed: int, once: bool, say: Callable[[str], object]) -> None:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    end = today + timedelta(_LIVE_DAYS + 1)
    sites = {
        "simulated-terminal": simulate_terminal(seed, end - timedelta(22), 22),
        "simulated-parcels": simulate_parcels(seed, end - timedelta(42), 42),
        "simulated-port": simulate_port(seed, today),
    }
    unchecked_future = int(timedelta(_LIVE_DAYS + 2).total_seconds())
    timelines = {
        site: Timeline(site, record_rows(records, site).sites[site], Calendar("UTC"), unchecked_future)
        for site, records in sites.items()
    }
    count = _send_known(settings, timelines)
    say(f"Sent {count:,} simulated records for the sites {', '.join(sites)}.")
    while not once and time.time() < end.timestamp():
        time.sleep(_STEP_SECONDS)
        _send_known(settings, timelines)


def _send_known(settings: Settings, timelines: dict[str, Timeline]) -> int:
    now, calendar = int(time.time()), Calendar("UTC")
    records: list[Dated] = []
    for site, timeline in timelines.items():
        for kind, rows in timeline.take(now):
            for row in rows.drop_columns(list(BOOKKEEPING)).to_pylist():
                fields = {name: value for name, value in row.items() if value is not None}
                fields |= {name: calendar.text(fields[name]) for name in time_columns(KINDS[kind]) if name in fields}
                fields |= {"month": month_text(fields["month"])} if "month" in fields else {}
                records.append((now, kind, site, fields))
    records.append((now, "heartbeats", "simulated-terminal", {"complete_until": now}))
    feed(settings, records, {}, lambda _: None)
    return len(records)
