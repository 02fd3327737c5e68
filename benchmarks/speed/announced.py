"""What daily route plans and covariates with vintages cost, in the commands and at a running site. All is simulated."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from quaycast.daemon.files.reader import Reading, read_files
from quaycast.daemon.offline.recording import record_sources
from quaycast.daemon.offline.timeline import Timeline
from quaycast.operators.core.periods import DAY, HOUR, Calendar
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site

from .commands import run
from .ratio import Figure, cpu_seconds

_END, _DAYS = pd.Timestamp("2025-06-02"), 60
_ROUTES, _ROUTED_NODES, _CHANGED_A_DAY = 2000, 200, 5
_WEATHER = ("temperature", "rain", "wind")
# The hours before the end that a running site is timed on, of which one closes a day.
_TIMED_HOURS = 4


def route_plans() -> list[Figure]:
    volumes = with_covariates(_ROUTED_NODES, days=35)[0]
    return [_costs(f"{days} daily plans of {_ROUTES:,} routes", volumes, daily_plans(days)) for days in (7, 730)]


def covariates() -> list[Figure]:
    return [_costs(f"Four covariates at {nodes} nodes", *with_covariates(nodes)) for nodes in (57, 570)]


def daily_plans(days: int) -> pd.DataFrame:
    """Each day states new volumes, and swaps a few routes for others."""
    rng, plans = np.random.default_rng(0), []
    origins, destinations = rng.permutation(np.argwhere(~np.eye(_ROUTED_NODES, dtype=bool))).T
    sizes, chosen = rng.integers(20, 400, len(origins)), np.arange(_ROUTES)
    for day in pd.date_range(end=_END, periods=days):
        chosen[rng.choice(_ROUTES, _CHANGED_A_DAY, replace=False)] = chosen.max() + 1 + np.arange(_CHANGED_A_DAY)
        ends = {"origin": _named(origins[chosen]), "destination": _named(destinations[chosen])}
        plans.append(pd.DataFrame({"valid_from": str(day.date()), **ends, "volume": rng.poisson(sizes[chosen])}))
    return pd.concat(plans)


def with_covariates(nodes: int, days: int = _DAYS) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hourly volumes; and the site's weather as given hourly for 48 hours, with each node's orders as given daily."""
    rng, start, hours = np.random.default_rng(0), _END - pd.Timedelta(days=days), np.arange(24 * days + 48)
    times = pd.date_range(start, periods=len(hours), freq="h").strftime("%Y-%m-%dT%H:%M").to_numpy()
    weather = rng.normal(0, 0.1, (len(_WEATHER), len(hours))).cumsum(axis=1)
    orders = np.exp(rng.normal(5, 0.7, nodes) + rng.normal(0, 0.15, (days + 2, nodes)))[hours // 24]
    rates = orders * ((1 + 0.6 * np.sin(hours * np.pi / 12)) * np.exp(0.03 * weather.sum(axis=0)))[:, None]
    hour, node = np.indices((24 * days, nodes)).reshape(2, -1)
    volumes = pd.DataFrame({"node": _named(node), "time": times[hour], "volume": rng.poisson(rates[hour, node])})
    name, given, lead = np.indices((len(_WEATHER), 24 * days, 48)).reshape(3, -1)
    values = (weather[name, given + lead] + rng.normal(0, 0.01, len(lead)) * lead).round(1)
    of_site = {
        "name": np.array(_WEATHER)[name],
        "time": times[given + lead],
        "known_from": times[given],
        "value": values,
    }
    node, day, lead = np.indices((nodes, days, 48)).reshape(3, -1)
    of_nodes = {"name": "orders", "node": _named(node), "time": times[24 * day + lead], "known_from": times[24 * day]}
    of_nodes["value"] = (orders[24 * day + lead, node] * rng.normal(1, 0.02, len(lead))).round()
    return volumes, pd.concat([pd.DataFrame(of_site), pd.DataFrame(of_nodes)])


def _named(nodes: np.ndarray) -> np.ndarray:
    return np.array([f"node-{number}" for number in range(nodes.max() + 1)], object)[nodes]


def _costs(work: str, volumes: pd.DataFrame, others: pd.DataFrame) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        volumes.to_csv(Path(folder, "volumes.csv"), index=False)
        others.to_csv(Path(folder, "others.csv"), index=False)
        command = "{:.1f} s and {:.0f} MB".format(
            *run("forecast volumes.csv others.csv --out out.csv", Path(folder), {})
        )
    hours = running_hours(volumes, others)
    running = f"an hour takes {np.median(hours):.2f} CPU s, and the slowest {max(hours):.2f}"
    return Figure(work, f"`forecast` takes {command}; at a running site {running}")


def running_hours(*tables: pd.DataFrame) -> list[float]:
    """From each hour's records of all kinds to its messages, without training."""
    recording, last = record_sources(read_files(tables, Reading()), "s"), int(_END.timestamp())
    timeline = Timeline("s", recording.sites["s"], Calendar("UTC"), 30 * DAY)
    site = Site("s", SiteSettings(), last, jobs=["volumes"])

    def step(now: int, batches: list[tuple[str, pa.Table]]) -> None:
        for kind, rows in batches:
            site.add(kind, rows, now)
        site.complete_until(now, {"volumes": now - HOUR})
        assert site.publish(now)
        site.store.take_writes()

    hours = range(last - _TIMED_HOURS * HOUR, last + 1, HOUR)
    return [cpu_seconds(lambda now=now: step(now, list(timeline.take(now)))) for now in hours][1:]
