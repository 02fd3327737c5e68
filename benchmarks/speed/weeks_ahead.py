"""28 days for 1,000 simulated nodes with three years of days: whole processes, from a file to a file."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import holidays
import numpy as np
import pandas as pd

from tests.support.deployment import QUAYCAST

from .ratio import Ratio

NODES, DAYS, HORIZON, COUNTRY = 1000, 1096, 28, "US"
# By peer: the target, and the nodes that it is timed on. Those with fewer than all take each node by itself.
_PEERS = {"mlforecast": (2, NODES), "Prophet": (10, 100), "Chronos-2": (10, 100)}
_SCRIPT = Path(__file__).with_name("peers") / "weeks_ahead.py"


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    output: str


def simulated_days(nodes: int = NODES) -> pd.DataFrame:
    """Counts with weekdays, seasons, holidays, growth, drift and gaps. Some nodes step, or open late."""
    rng, days = np.random.default_rng(0), pd.date_range(end="2025-06-01", periods=DAYS + HORIZON)
    rows, days_off = np.arange(len(days))[:, None], holidays.country_holidays(COUNTRY)
    week = rng.normal(0, 0.05, (7, nodes)) - np.outer(np.arange(7) >= 5, rng.uniform(0.1, 1, nodes))
    logs = rng.normal(6.5, 1.2, nodes) + week[days.to_series().dt.weekday] + rows * rng.normal(1e-4, 2e-4, nodes)
    logs += rng.uniform(0, 0.25, nodes) * np.sin(2 * np.pi * (rows - rng.normal(60, 30, nodes)) / 365.25)
    logs -= np.outer([day in days_off for day in days], rng.uniform(0.2, 1, nodes))
    logs += rng.normal(0, 0.004, logs.shape).cumsum(axis=0) + rng.normal(0, 0.06, logs.shape)
    logs += (rows > rng.integers(0, 10 * DAYS, nodes)) * rng.normal(0, 0.4, nodes) + rng.normal(0, 0.02, rows.shape)
    is_known = (rows >= rng.integers(-10 * DAYS, DAYS - 100, nodes)) & (rng.random(logs.shape) > 0.002)
    day, node = np.nonzero(is_known)
    names = np.array([f"node-{number:04}" for number in range(nodes)])
    return pd.DataFrame({"node": names[node], "time": days[day], "volume": rng.poisson(np.exp(logs))[is_known]})


def weeks_ahead() -> list[Ratio]:
    rows = simulated_days()
    is_past = rows["time"] < rows["time"].min() + pd.Timedelta(days=DAYS)
    actual, ratios = rows.loc[~is_past].set_index(["node", "time"])["volume"], []
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "days.csv"), Path(folder, "forecast.csv")

        def wape(found: pd.DataFrame) -> str:
            both = found.join(actual, on=["series", "time"], how="inner")
            return f"{100 * (both['forecast'] - both['volume']).abs().sum() / both['volume'].sum():.2f}"

        def written() -> pd.DataFrame:
            return pd.read_csv(out).assign(time=lambda found: pd.to_datetime(found["time"].str[:10]))

        rows.loc[is_past].to_csv(source, index=False)
        ours = _timed(*QUAYCAST, "forecast", source, "--horizon", f"{HORIZON}d", "--country", COUNTRY, "--out", out)
        our_rows = written()
        for peer, (target, nodes) in _PEERS.items():
            theirs = _timed(sys.executable, _SCRIPT, peer, source, out, COUNTRY, HORIZON, nodes)
            # The script prints what its models took, and only that is scaled.
            more, more_cpu = (float(each) * (NODES / nodes - 1) for each in theirs.output.split()[-2:])
            their_rows = written()
            same = our_rows.loc[our_rows["series"].isin(their_rows["series"])]
            note = (
                f"CPU seconds: {ours.cpu_seconds:.1f} against {theirs.cpu_seconds + more_cpu:.1f}. "
                f"The peer ran on {nodes:,} nodes, where WAPE is {wape(same)} against {wape(their_rows)}."
            )
            work = f"{HORIZON} days for {NODES:,} nodes"
            ratios.append(Ratio(work, peer, ours.seconds, theirs.seconds + more, target, note))
    return ratios


def _timed(*command: object) -> Timing:
    began, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return Timing(time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, output)
