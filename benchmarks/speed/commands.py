"""Each command as its user runs it, on a simulated network of 57 nodes and on one of ten times that."""

import os
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import psutil
from quaycast.daemon.simulator.parcels import simulate_parcels

from tests.support.deployment import QUAYCAST

from .ratio import Figure
from .rig import Rig

_COMMANDS = (
    "forecast volumes.csv --out forecast.csv",
    "replay short.csv --out replayed",
    "backtest volumes.csv --from 2025-03-31 --every 24 --out scored",
    "feed volumes.csv",
    "tail node-forecasts",
    "models list",
    "state inspect",
    "state export backup.zip",
    "state import backup.zip",
    "doctor",
)


def run(command: str, folder: Path, environment: dict[str, str], program: list[str] = QUAYCAST) -> tuple[float, float]:
    """Wall seconds, and peak memory in MB."""
    began, peak, quiet = time.monotonic(), 0, {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([*program, *command.split()], cwd=folder, env=os.environ | environment, **quiet)
    # The kernel's own peak for a child starts from its parent's.
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, command
    return time.monotonic() - began, peak / 1e6


def costs(nodes: int) -> Iterator[str]:
    with Rig() as rig:
        volumes = pd.DataFrame(simulate_parcels(1, datetime(2025, 3, 3, tzinfo=UTC), 35, nodes)["volumes"])
        volumes.to_csv(rig.folder / "volumes.csv", index=False)
        volumes[volumes["time"] < "2025-03-06"].to_csv(rig.folder / "short.csv", index=False)
        environment = {"QUAYCAST_CONFIG": rig.deployment.config, "QUAYCAST_DEFAULTS__TRAINING": "true"}
        rig.deployment.start_worker().wait_ready()
        for command in _COMMANDS:
            yield "{:.1f} s and {:.0f} MB".format(*run(command, rig.folder, environment))
            if command.startswith("feed"):
                rig.read_until("node-forecasts", lambda result: result["origin"].startswith("2025-04-07"))


def commands() -> list[Figure]:
    seconds = min(run("--help", Path.cwd(), {})[0] for _ in range(5))
    both = zip(_COMMANDS, list(costs(57)), list(costs(570)), strict=True)
    return [
        Figure("--help", f"{seconds:.2f} s"),
        *(Figure(command, f"{usual}; at ten times the nodes, {large}") for command, usual, large in both),
    ]
