"""How soon a file past the limits is refused, and what the check of meaning costs, on simulated counts."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from quaycast.daemon.files.reader import Reading, read_files
from quaycast.daemon.offline.meaning import check_meaning
from quaycast.daemon.offline.recording import record_sources
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.meaning.stored import doubts

from tests.support.oversized import FILES, forecast_with_little_memory

from .ratio import Figure

_HOURS = 24 * 84


def refusals() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for name, content in FILES.items():
            size = (path := Path(folder, name)).write_bytes(content())
            start = time.perf_counter()
            outcome = "refused" if "the limit" in forecast_with_little_memory(path).stderr else "NOT refused"
            seconds = time.perf_counter() - start
            figures.append(Figure(f"{name}, {size:,} bytes, in 1 GB", f"{outcome} in {seconds:.1f} s (target: 5)"))
    return figures


def meaning() -> list[Figure]:
    return [_checked(nodes) for nodes in (10, 1000)]


def _checked(nodes: int) -> Figure:
    times = np.repeat(pd.date_range("2024-01-01", periods=_HOURS, freq="h"), nodes)
    volumes = np.random.default_rng(0).poisson(300, len(times))
    rows = pd.DataFrame({"node": np.tile(np.arange(nodes), _HOURS), "time": times, "volume": volumes})
    start = time.process_time()
    recording = record_sources(read_files([rows], Reading()), "s")
    read = time.process_time()
    list(check_meaning(recording, Reading(), lambda _: SiteSettings(), {}))
    checked = time.process_time()
    site = Site("s", SiteSettings(), 0, jobs=[])
    site.add("volumes", recording.sites["s"]["volumes"], 0)
    stored = time.process_time()
    doubts(site.history)
    running = f"{1000 * (time.process_time() - stored):.0f} ms at a running site"
    return Figure(
        f"{len(rows):,} volumes", f"read in {read - start:.2f} s, checked in {checked - read:.2f} s; {running}"
    )
