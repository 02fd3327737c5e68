"""The status page and the reports in Chromium: at a large site, and when a service is lost."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import Page
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.local import serve_sites
from quaycast.daemon.web.status_builder import StatusBuilder
from quaycast.operators.core.results import Message
from quaycast.operators.core.site import Site

from tests.support.chromium import chromium
from tests.support.deployment import QUAYCAST
from tests.support.outages import outages
from tests.support.reports import Held

from .ratio import Figure, cpu_seconds
from .web import NOW, warned_site

_NODES, _REPORTED_NODES, _TRIES = 10_000, 500, 5
_REPORTS = {
    "forecast": "forecast volumes.csv capacities.csv --out page/report.html",
    "forecast --horizon 30d": "forecast volumes.csv capacities.csv --horizon 30d --out page/report.html",
    "backtest of 20 days": "backtest volumes.csv --from 2025-03-09 --every 2d --out page",
}


def large_page() -> list[Figure]:
    """Wall time until the view is drawn, the median of five new tabs; and what the site's status costs."""
    site = warned_site(_NODES)
    seconds, status = cpu_seconds(lambda: StatusBuilder(site).build()), StatusBuilder(site).build()
    outputs = sum(len(message.value) for message in _published_again(site))
    found: dict[str, list[float]] = {}
    with serve_sites(Settings(), port=0) as page, chromium() as browser:
        page.hold(status, NOW)
        for number in np.random.default_rng(0).integers(_NODES, size=_TRIES):
            node = f"{page.url}#site=site-0&job=volumes&series=node-{number}"
            for name, url, drawn in (
                ("The first screen", page.url, ".volumes .chart"),
                ("A node, by its address", node, ".series .chart"),
                ("A search of all names", f"{page.url}#q=node-{number}", ".found td"),
            ):
                tab = browser.new_page()
                found.setdefault(name, []).append(_seconds_to_draw(tab, url, drawn))
                tab.close()
    sizes = len(status.stored), sum(map(len, status.details.values())), outputs
    return [
        *(Figure(f"{name}, at {_NODES:,} nodes", f"{median(each):.2f} s") for name, each in found.items()),
        Figure("Making the status and the details of a new forecast", f"{seconds:.2f} CPU s"),
        Figure(
            "The status / the details / the outputs of one forecast", " / ".join(f"{n / 1e6:.2f} MB" for n in sizes)
        ),
    ]


def large_reports() -> list[Figure]:
    """Of simulated nodes with four weeks of hours."""
    random, names = np.random.default_rng(0), [f"node-{number}" for number in range(_REPORTED_NODES)]
    times, sizes = pd.date_range("2025-03-01", periods=28 * 24, freq="h"), random.lognormal(6, 1, len(names))
    volumes = random.poisson(np.outer(1 - 0.7 * np.cos(2 * np.pi * times.hour / 24), sizes))
    figures = []
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        (folder / "page").mkdir()
        (folder / "quaycast.toml").write_text("[defaults]\ntraining = false\n")
        rows = pd.DataFrame(volumes, times.rename("time"), pd.Index(names, name="node")).stack().rename("volume")
        rows.to_csv(folder / "volumes.csv")
        pd.DataFrame({"node": names, "capacity": (1.72 * sizes).round()}).to_csv(folder / "capacities.csv", index=False)
        for title, line in _REPORTS.items():
            command = [*QUAYCAST, *line.split(), "--config", "quaycast.toml"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            report = folder / "page/report.html"
            seconds = _seconds_to_draw(browser.new_page(), report.as_uri(), ".chart")
            held = f"{len(Held(report).names())} nodes in {report.stat().st_size / 1e6:.1f} MB"
            figures.append(Figure(f"The report of `{title}`", f"{held}, drawn in {seconds:.2f} s"))
    return figures


def outages_on_the_page() -> list[Figure]:
    """With the default session, and the page open on a worker that does not own the site."""
    session = Settings().session_seconds
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        told = list(outages(browser.new_page(), Path(folder), session_seconds=session))
    return [Figure(f"The page tells of {name}", f"after {seconds:.1f} s") for name, seconds in told]


def _published_again(site: Site) -> list[Message]:
    site.forget_published()
    site.runners["volumes"].reset()
    return site.publish(NOW)


def _seconds_to_draw(tab: Page, url: str, drawn: str) -> float:
    began = time.perf_counter()
    tab.goto(url)
    tab.wait_for_function("drawn => document.querySelector(drawn)", arg=drawn)
    return time.perf_counter() - began
