"""Small move logs, and a site that runs only the complexity job."""

from datetime import UTC, datetime

from quaycast.operators.core.periods import WINDOW
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.complexity.settings import ComplexitySettings

from tests.support.sites import Bench

START = int(datetime(2025, 1, 6, tzinfo=UTC).timestamp())
MEASURED = ("nodes", "degree", "clustering", "communities")


def text(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def move(seconds, name, crane="Q1", vehicle="V1", **more):
    fields = {"quay_crane": crane, "vehicle": vehicle, "yard_crane": "Y1", "block": "B1"}
    return {"id": str(name), "time": text(seconds), "container": "box", **fields, **more}


def steady(windows, cranes=2, first=0, **more):
    """Ten lifts a window by each crane, on five vehicles of its own."""
    return [
        move(window * WINDOW + 115 * lift + 60, f"{window}-{crane}-{lift}", f"Q{crane}", f"V{crane}-{lift % 5}", **more)
        for window in range(first, first + windows)
        for crane in range(cranes)
        for lift in range(10)
    ]


def as_of(terminal, seconds):
    """What a simulated terminal had reported by then."""
    now = text(seconds)
    calls = [{k: v for k, v in c.items() if k not in ("arrival", "departure") or v <= now} for c in terminal["calls"]]
    return [each for each in terminal["moves"] if each["time"] < now], calls


def bench_with(moves, calls=(), complexity=None, **settings):
    bench = Bench(SiteSettings(complexity=ComplexitySettings(**complexity or {}), **settings), jobs=["complexity"])
    if calls:
        assert bench.send("calls", list(calls)) == []
    deliver(bench, moves)
    return bench


def deliver(bench, moves):
    assert bench.send("moves", moves) == []
    bench.wait()


def beat(bench, seconds):
    bench.send("heartbeats", [{"complete_until": text(seconds)}])
    bench.wait()


def of(results, network="quay"):
    return [result for result in results if result.get("network") == network]


def content(results):
    return [{name: value for name, value in each.items() if name not in ("id", "revision")} for each in results]
