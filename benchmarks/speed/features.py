"""Periods, groups, events, scenarios, reasons, rosters, comparisons and pages, through each interface at two sizes."""

import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from urllib.parse import urlencode

import pandas as pd

from tests.support.deployment import QUAYCAST
from tests.support.services import wait_until

from .commands import run
from .feature_cases import CASES, END, Case, write_files
from .ratio import Figure
from .rig import IMAGE_ENVIRONMENT, Rig, cpu_of, encoded, peak_of

_SIZES = (50, 500)
_PAGE = ("overview", "site", "listing", "series", "warnings")
_SCRIPT = """
import pandas, quaycast
quaycast.{function}(*(pandas.read_csv(f"{{name}}.csv") for name in {files}), config="case.toml", **{options})
"""


def features() -> list[Figure]:
    """CPU seconds and peak memory of whole processes. No model is trained, so that it hides no feature's cost."""
    found: dict[str, list[str]] = {}
    with Rig(partitions=1) as rig:
        for nodes in _SIZES:
            write_files(rig.folder, nodes)
            for name, case in CASES.items():
                for interface, cost in (*_offline(rig.folder, case), *_live(rig, case, nodes)):
                    found.setdefault(f"{name}, {interface}", []).append(cost)
    return [Figure(work, "; at ten times the size, ".join(costs)) for work, costs in found.items()]


def _offline(folder: Path, case: Case) -> Iterator[tuple[str, str]]:
    (folder / "case.toml").write_text(f"[defaults]\ntraining = false\n{case.settings}\n")
    function = "backtest" if "since" in case.options else "forecast"
    options = {"out": "rows.csv" if function == "forecast" else "scored"} | dict(case.options)
    words = (f"--{name.replace('since', 'from')}={value}".removesuffix("=True") for name, value in options.items())
    yield "the command", _cost(f"{function} {_files(case)} {' '.join(words)} --config case.toml", folder)
    if "out" not in case.options:
        (folder / "case.py").write_text(_SCRIPT.format(function=function, files=case.files, options=case.options))
        yield "Python", _cost("case.py", folder, [sys.executable])


def _live(rig: Rig, case: Case, nodes: int) -> Iterator[tuple[str, str]]:
    """A new worker is fed the files, and is then timed over one more period, until its status shows that."""
    if case.of_daemon is None:
        return
    rig.renew_deployment()
    config = Path(rig.deployment.config)
    own = "".join(f"defaults.{line}\n" for line in f"{case.settings}\n{case.of_daemon}".splitlines() if line)
    config.write_text(config.read_text().replace("grace_seconds = 1", "grace_seconds = 600") + own)
    worker = rig.deployment.start_worker(environment=IMAGE_ENVIRONMENT).wait_ready()

    def wait_for(origin: pd.Timestamp) -> float:
        shown = f'"known_until":"{origin.isoformat()}'
        wait_until(lambda: shown in worker.get("/api/site?site=default")[1], rig.deployment.logs, 600, pause=0.5)
        return cpu_of(worker.process.pid)

    run(f"feed {_files(case)} --config {config}", rig.folder, {})
    before, step = wait_for(END), pd.Timedelta({"hours": "1h", "minutes": "5min", "days": "1d"}[case.files[0]])
    place = {"site": "default", "time": END.isoformat().removesuffix("T00:00:00" if step.days else "")}
    rig.send("volumes", encoded(place | {"node": f"Depot {number}", "volume": 9} for number in range(nodes)))
    yield "the daemon's next period", f"{wait_for(END + step) - before:.1f} s, {peak_of(worker.process.pid):,.0f} MB"
    if "events" in case.files:
        began, query = monotonic(), urlencode({"site": "default", "job": "volumes", "series": "group:network"})
        assert all(worker.get(f"/api/{route}?{query}")[0] == 200 for route in _PAGE)
        yield "the page's requests", f"{monotonic() - began:.2f} s by the clock"
        yield "--live", _cost(f"forecast --live default --scenario what-if.csv --config {config}", rig.folder)


def _files(case: Case) -> str:
    return " ".join(f"{name}.csv" for name in case.files)


def _cost(command: str, folder: Path, program: list[str] = QUAYCAST) -> str:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    megabytes = run(command, folder, {}, program)[1]
    return f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f} s, {megabytes:,.0f} MB"
