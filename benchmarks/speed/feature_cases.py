"""A simulated network's files for each of the planning features, and how each feature is asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

END = pd.Timestamp("2025-06-02")
_SHIFTS = ", ".join(f'{{name = "s{hour}", start = "{hour:02}:00"}}' for hour in (0, 5, 8, 12, 14, 16))
_STAFF = f"shifts = [{_SHIFTS}]\nvolumes.rate_per_person = 25\nroster = {{max_regular = 12, temporary_rate = 20}}"
_BACKTEST = {"since": "2025-05-26", "every": "1d", "horizon": "1d"}


class Case(NamedTuple):
    # The volumes come first.
    files: tuple[str, ...]
    # As Python's keywords. With `since`, it is a backtest.
    options: Mapping[str, Any] = {}
    settings: str = ""
    # The settings that ask the same of the daemon, if it has the feature.
    of_daemon: str | None = None


CASES = {
    "Hours, plainly": Case(("hours",), of_daemon=""),
    "Five minutes, a day ahead": Case(("minutes",), {}, 'volumes = {period = "5min", horizon = "1d"}', ""),
    "Days, by the week for 13 weeks": Case(("days",), {"by": "week"}, 'volumes = {period = "1d", horizon = "13w"}', ""),
    "Groups": Case(("hours", "groups"), of_daemon=""),
    "Events": Case(("hours", "groups", "events"), of_daemon=""),
    "A scenario": Case(("hours", "groups", "events"), {"scenario": "what-if.csv", "horizon": "14d"}),
    "Reasons": Case(("hours", "groups"), {"explain": True}, 'volumes.horizon = "7d"', "volumes.explain = true"),
    "A roster for 30 days": Case(("hours",), {"roster": True}, f'{_STAFF}\nvolumes.horizon = "30d"', ""),
    "A backtest with a comparison": Case(("hours",), _BACKTEST | {"compare": "theirs.csv"}),
    "A forecast's report": Case(("hours", "groups", "events"), {"out": "report.html", "horizon": "7d"}),
    "A backtest's report": Case(("hours", "groups"), _BACKTEST | {"out": "scored"}),
}


def write_files(folder: Path, count: int) -> None:
    """Groups and events are as many times more as the nodes are."""
    random, names = np.random.default_rng(count), np.array([f"Depot {number}" for number in range(count)], object)
    hours = _volumes(random, names, "1h", 35)
    groups = pd.concat(
        [
            pd.DataFrame({"node": names, "group": [f"region {at // 10}" for at in range(count)]}),
            pd.DataFrame(
                {"node": names, "group": [f"product {at}" for at in random.integers(count // 10, size=count)]}
            ),
            pd.DataFrame([{"node": f"region {at}", "group": f"land {at // 5}"} for at in range(count // 10)]),
            pd.DataFrame([{"node": f"land {at}", "group": "network"} for at in range(count // 50)]),
        ]
    )
    subjects = np.append(names, "group:" + groups["group"].unique()[: count // 5])
    theirs = hours.loc[hours["time"] >= _BACKTEST["since"]].set_axis(["ds", "unique_id", "y"], axis=1)
    tables = {
        "hours": hours,
        "minutes": _volumes(random, names, "5min", 10),
        "days": _volumes(random, names, "1d", 730).assign(time=lambda rows: rows["time"].dt.date),
        "groups": groups,
        "events": _events(random, subjects, 4 * count, -35, 7),
        "what-if": _events(random, subjects, count, 0, 14),
        "theirs": theirs.assign(cutoff=theirs["ds"].dt.floor("D") - pd.Timedelta("1h"), peer=1.1 * theirs["y"]),
    }
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)


def _volumes(random: np.random.Generator, names: np.ndarray, period: str, days: int) -> pd.DataFrame:
    times = pd.date_range(END - pd.Timedelta(days=days), END, freq=period, inclusive="left", name="time")
    sizes = random.lognormal(4.5, 1, len(names)) * (pd.Timedelta(period) / pd.Timedelta("1h"))
    clock = times.hour.to_numpy()[:, None] - random.normal(14, 3, len(names))
    rates = sizes * (1 + 0.7 * np.cos(2 * np.pi * clock / 24)) * np.where(times.dayofweek < 5, 1, 0.6)[:, None]
    volumes = random.poisson(rates * random.lognormal(0, 0.1, rates.shape))
    return pd.DataFrame(volumes, times, pd.Index(names, name="node")).stack().rename("volume").reset_index()


def _events(random: np.random.Generator, subjects: np.ndarray, count: int, first: int, last: int) -> pd.DataFrame:
    """Between those days from the end. A quarter each are learnt, state a factor or a volume, and close a node."""
    starts, kinds = END + pd.to_timedelta(random.integers(24 * first, 24 * last, count), "h"), np.arange(count) % 4
    columns = {
        "name": np.array(["sale", "campaign", "contract", "closure"])[kinds],
        "from": starts,
        "to": starts + pd.to_timedelta(random.integers(2, 30, count), "h"),
        "node": random.choice(subjects, count),
        "factor": np.array([np.nan, 1.2, np.nan, 0])[kinds],
        "volume": np.where(kinds == 2, 2000, np.nan),
        "send_to": np.where(kinds == 3, subjects[0], None),
    }
    return pd.DataFrame(columns).loc[lambda rows: rows["node"] != rows["send_to"]]
