"""Freezes what every job and model forecasts on seeded simulated sites: `python -m scripts.make_references [NAME...]`.

Run it only when a forecast is meant to change, and say why in the commit.
"""

import sys
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from quaycast.daemon import notebook
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal

FOLDER = Path(__file__).parents[1] / "tests" / "references"
COLUMNS = ["series", "origin", "lead", "forecast", "low", "high", "model"]
_START = datetime(2025, 3, 3, tzinfo=UTC)
_MODELS = {
    "volumes": ("blend", "naive", "boosted", "forest"),
    "equipment": ("workload", "blend", "boosted"),
    "workload": ("workload",),
    "complexity": ("workload", "persistence", "arima-lightgbm", "arima", "e-arima", "arima-lstm"),
    "berth": ("rates", "naive", "lightgbm", "elm"),
    "throughput": (
        *("combination", "naive", "structural", "reverting", "theta", "ets", "sarima", "visibility-adjusted"),
        *("visibility", "lstm", "combination-lstm", "visibility-dnn", "visibility-lstm"),
    ),
}
NAMES = [f"{job}.{model}" for job, models in _MODELS.items() for model in models]
# The first origin, the periods between origins, and the horizon.
_BACKTESTS = {
    "volumes": ("2025-03-24T05:00", 31, 30),
    "equipment": ("2025-03-10T05:00", 31, 6),
    "workload": ("2025-03-10T05:00", 31, 24),
    "complexity": ("2025-03-10T05:00", 50, 6),
    "berth": ("2025-06-28", 2, None),
    "throughput": ("2024-12", 2, 12),
}


@cache
def _tables(job: str) -> list[pd.DataFrame]:
    records: dict[str, Any]
    if job == "volumes":
        records = simulate_parcels(7, _START, 24, 5)
        plans = records.pop("routes")
        records["routes"] = [route | {"valid_from": plan["valid_from"]} for plan in plans for route in plan["routes"]]
    elif job == "throughput":
        records = simulate_port(7, _START, months=96)
    elif job == "berth":
        records = {"calls": simulate_terminal(7, _START, 130, 14)["calls"]}
    else:
        records = simulate_terminal(7, _START, 9, 4)
    return [pd.DataFrame(rows) for rows in records.values() if rows]


def forecasts(name: str) -> pd.DataFrame:
    """A few origins of a backtest, through the released Python interface."""
    job, model = name.split(".")
    since, every, horizon = _BACKTESTS[job]
    options: dict[str, Any] = {"since": since, "every": every, "horizon": horizon, "model": model, "job": job}
    rows = notebook.backtest(*_tables(job), **options, absent="missing").forecasts.loc[:, COLUMNS]
    return rows.astype({"series": str, "origin": str}).sort_values(COLUMNS[:3], ignore_index=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or NAMES:
        forecasts(name).to_csv(FOLDER / f"{name}.csv", index=False)
