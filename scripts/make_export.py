"""Writes the export that later releases must open: `python -m scripts.make_export`. Run it once for each format."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.inspection import describe_history, describe_models
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.history import pages, withdrawals
from quaycast.operators.records.decode import Mapped, Provenance, decode_mapped
from quaycast.operators.records.kinds import KINDS
from quaycast.operators.records.types import KNOWN_AHEAD
from quaycast.state.export import write_export
from quaycast.state.format import FORMAT

from tests.support.sites import Bench

EXPORTS = Path(__file__).parents[1] / "tests" / "state" / "exports"
END = datetime(2025, 3, 17, tzinfo=UTC)
# Chosen, so that trained models are in the export whether or not they would win.
SETTINGS = SiteSettings(models={"volumes": "boosted", "berth": "elm", "complexity": "arima-lightgbm"})


def contents(site: Site) -> dict[str, Any]:
    """What must still be there, whatever a later release makes of it."""
    return {
        "history": [[row[name] for name in ("kind", "records", "first", "last")] for row in describe_history(site)],
        "models": [[row["task"], row["serving"], row["notes"], _kept(row["scores"])] for row in describe_models(site)],
        "warnings": sorted(warning.key for warning in site.open_warnings()),
    }


def _leave_traces_of_a_change_of_zone(bench: Bench) -> None:
    """Rows with their times as given, rows set aside, a paused expiry and forgotten withdrawals."""
    bench.send("sites", {"timezone": "America/New_York"})
    times = ("2025-03-09T02:30", "2025-03-08T12:00", "2025-03-08T12:00Z")
    bench.send("capacities", [{"node": "spare", "valid_from": time, "capacity": 1} for time in times])
    bench.send("volumes", {"node": "spare", "time": "2025-03-04T12:00Z", "period": "day", "volume": 1})
    with patch.object(withdrawals, "MAX_WITHDRAWALS", 2):
        bench.send("events", [{"name": name, "from": "2025-01-01", "deleted": True} for name in "abc"])
    bench.wait(1)
    bench.send("sites", {"timezone": "UTC", "country": "NL"})


def _leave_days_cut_in_another_zone(bench: Bench) -> None:
    """Sums of expired hours, one of them unfinished, and totals that were sent."""
    bench.send("sites", {"timezone": "Asia/Kolkata"})
    start = END - timedelta(400)
    hours = [start + timedelta(hours=hour) for hour in (*range(60), 24 * 390)]
    bench.send("volumes", [{"node": "spare", "time": hour.isoformat(), "volume": 2} for hour in hours])
    bench.send("volumes", [{"node": "spare", "time": day, "volume": 70} for day in ("2023-03-17", "2024-02-12")])
    bench.wait(1)


def _send_what_a_planner_knows(bench: Bench, nodes: list[str]) -> None:
    times = [END + timedelta(hours=hour) for hour in range(-24, 24)]
    rain = [{"name": "rain", "time": time.isoformat(), "value": time.hour % 3} for time in times]
    bench.send("covariates", [row | {"known_from": KNOWN_AHEAD} for row in rain])
    bench.send("covariates", [rain[-1] | {"value": 9}, rain[-1] | {"name": "orders", "node": nodes[0]}])
    bench.send("groups", [{"node": node, "group": "coast"} for node in nodes[:2]])
    bench.send("groups", [{"node": node, "group": "network"} for node in ("group:coast", *nodes)])
    works = {"name": "works", "from": "2025-03-18", "to": "2025-03-18"}
    bench.send(
        "events",
        [works | {"node": nodes[0], "factor": 0, "send_to": nodes[1]}, works | {"node": nodes[2], "volume": 900}],
    )
    call = {"call": "placed", "discharge_moves": 500, "load_moves": 400, "planned_arrival": "2025-03-20T06:00"}
    bench.send("calls", call | {"position_from": 20, "position_to": 320})


def send_update(bench: Bench, kind: str, version: str, fields: dict[str, Any]) -> None:
    """As `[[inputs]]` gives it: with its source's own version, and for a call with only some fields."""
    origin, carried = Provenance(int(bench.now * 1000), "theirs", 0, 0), list(fields) if kind == "calls" else None
    decoded = decode_mapped(KINDS[kind], [Mapped(origin, fields, "number", version, carried)], "test", None)
    bench.site.add(kind, decoded.sites["test"], bench.now)


def _leave_updates(bench: Bench) -> None:
    send_update(bench, "calls", "3", {"call": "merged", "planned_arrival": "2025-03-21T06:00"})
    send_update(bench, "calls", "1", {"call": "merged", "vessel": "first"})
    send_update(bench, "calls", "3", {"call": "cancelled", "deleted": True})
    send_update(bench, "capacities", "3", {"node": "versioned", "capacity": 3})


def _leave_scans_in_pages(bench: Bench) -> None:
    """A crowded block, whose offsets do not follow its times."""
    with patch.object(pages, "MAX_PAGE_BYTES", 1):
        for minute in (40, 0, 20):
            time = END - timedelta(2, minutes=-minute)
            bench.send("volumes", {"node": "scanner", "time": time.isoformat(), "id": f"scan-{minute}", "volume": 0.1})
            bench.now += 1


def _leave_rows_held_back(bench: Bench) -> None:
    bench.send("volumes", {"node": "spare", "time": "2025-03-17T06:00", "volume": 1})
    bench.send("capacities", {"node": "spare", "valid_from": "2025-03-09T02:30", "capacity": 2})


def _kept(scores: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = ("lead", "mae", "wape", "bias", "coverage", "skill", "hit", "missed", "false")
    return [{name: score[name] for name in names} for score in scores]


def simulated_site() -> Site:
    """One site with every kind of record, trained, and then run for two hours so that it has scores."""
    terminal = simulate_terminal(1, END - timedelta(3), 3, quay_cranes=3)
    earlier_calls = simulate_terminal(2, END - timedelta(160), 150, quay_cranes=6)["calls"]
    terminal["calls"] += [call | {"call": f"old-{call['call']}"} for call in earlier_calls if call.get("departure")]
    records = terminal | simulate_parcels(1, END - timedelta(14), 14, 4) | simulate_port(1, END, months=48)
    bench = Bench(SETTINGS, now=int(END.timestamp()))
    _leave_days_cut_in_another_zone(bench)
    _leave_traces_of_a_change_of_zone(bench)
    _send_what_a_planner_knows(bench, sorted({row["node"] for row in records["volumes"]}))
    _leave_updates(bench)
    _leave_scans_in_pages(bench)
    for hours_left in (2, 1, 0):
        until = END - timedelta(hours=hours_left)
        for kind, rows in records.items():
            bench.send(kind, [row for row in rows if "time" not in row or datetime.fromisoformat(row["time"]) < until])
        bench.send("heartbeats", {"complete_until": until.isoformat()})
        bench.wait(1)
        bench.train()
        bench.publish()
    _leave_rows_held_back(bench)
    # As a worker notes the input partitions that the site uses.
    bench.site.store.write("sources", {"partitions": {"volumes": 0, "moves": None}, "is_complete": True})
    return bench.site


if __name__ == "__main__":
    site = simulated_site()
    EXPORTS.mkdir(exist_ok=True)
    write_export(EXPORTS / f"format-{FORMAT}.zip", [(site.name, site.store.fields)])
    (EXPORTS / f"format-{FORMAT}.json").write_text(json.dumps(contents(site), indent=1) + "\n", "utf-8")
