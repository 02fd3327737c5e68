"""What the API and a scrape cost, as a site grows and as sites multiply."""

import tracemalloc
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.api import ROUTES
from quaycast.daemon.web.local import LocalPage, serve_sites
from quaycast.daemon.web.status_builder import StatusBuilder
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS

from .ratio import Figure, cpu_seconds

NOW = 1_767_225_600
_HOURS = 8 * 24
_NODES = (57, 570, 10_000)
_SITES = (1, 10, 100)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def growth() -> list[Figure]:
    """CPU time and the peak of memory allocated, for server and client together, over HTTP on loopback."""
    by_nodes = [dict(_costs_of_site(nodes)) for nodes in _NODES]
    by_sites = [dict(_costs_of_fleet(count)) for count in _SITES]
    return [
        Figure(f"{work} at {' / '.join(f'{size:,}' for size in sizes)} {what}", " / ".join(c[work] for c in costs))
        for sizes, what, costs in ((_NODES, "nodes", by_nodes), (_SITES, "sites of 57 nodes", by_sites))
        for work in costs[0]
    ]


def _costs_of_site(nodes: int) -> Iterator[tuple[str, str]]:
    site = warned_site(nodes)
    yield "Making and packing a status", _cost(lambda: StatusBuilder(site).build().stored)
    with serve_sites(Settings(), port=0) as page:
        page.show(site, NOW)
        yield from _costs_of_routes(page)


def _costs_of_fleet(count: int) -> Iterator[tuple[str, str]]:
    site = warned_site(_NODES[0])
    with serve_sites(Settings(), port=0) as page:
        for number in range(count):
            site.name = f"site-{number}"
            page.show(site, NOW)
        yield from _costs_of_routes(page)


def _costs_of_routes(page: LocalPage) -> Iterator[tuple[str, str]]:
    status = msgspec.json.decode(page.status_json("site-0") or b"")
    node = status["jobs"]["volumes"]["curves"]["series"][-1]["name"]
    queries = dict.fromkeys(("/api/status", "/api/site", "/api/listing"), "?site=site-0&job=volumes")
    queries |= dict.fromkeys(("/api/forecast", "/api/series"), f"?site=site-0&series={node}")
    for path in (*ROUTES, "/metrics"):
        yield f"GET {path}", _cost(partial(_get, f"{page.url}{path[1:]}{queries.get(path, '')}"))


def _get(url: str) -> None:
    with _DIRECT.open(urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})) as response:
        response.read()


def _cost(work: Callable[[], object]) -> str:
    seconds = cpu_seconds(work, repeats=3)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * seconds:.1f} ms, {peak / 1e6:.1f} MB"


def warned_site(nodes: int) -> Site:
    """Simulated, with a daily peak that passes the capacity of every tenth node."""
    site, random = Site("site-0", SiteSettings(training=False), NOW), np.random.default_rng(0)
    names, sizes = [f"node-{number}" for number in range(nodes)], random.lognormal(5, 0.5, nodes)

    def send(kind: str, records: list[dict[str, object]]) -> None:
        decoded = decode_messages(KINDS[kind], kind, 0, [(1000 * NOW, 0, msgspec.json.encode(records))], site.name)
        site.add(kind, decoded.sites[site.name], NOW)

    send("capacities", [{"node": names[at], "capacity": 1.5 * float(sizes[at])} for at in range(0, nodes, 10)])
    for hour in range(-_HOURS, 0):
        volumes = random.poisson(sizes * (1 - 0.7 * np.cos(2 * np.pi * hour / 24))).tolist()
        time = NOW + HOUR * hour
        send("volumes", [{"node": n, "time": time, "volume": v} for n, v in zip(names, volumes, strict=True)])
    site.publish(NOW)
    return site
