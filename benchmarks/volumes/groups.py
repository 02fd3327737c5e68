"""The whole network as one group, beside the sum of its nodes' forecasts: `python -m benchmarks.volumes.groups`."""

import sys

import pandas as pd
from quaycast.daemon.files.reader import Reading
from quaycast.daemon.offline.inputs import Inputs
from quaycast.daemon.offline.notes import Reporter
from quaycast.daemon.settings import load_settings

from benchmarks.data import data_folder

# The file, its settings and period, and the first origin, the stride and the horizon.
TASKS = {
    "Chicago": ("chicago-stations/daily.csv", {"country": "US-IL"}, "1d", "2015-08-17", "28d", "28d"),
    "Bengaluru": ("bengaluru-metro/september.csv", {"absent": "zero"}, "1h", "2025-09-24", "5h", "24h"),
}


def network_rows(name: str, earlier_days: int = 0) -> pd.DataFrame:
    """The group's backtest, with its nodes' sums. `earlier_days` takes that span before the test's instead."""
    file, stated, period, since, every, horizon = TASKS[name]
    volumes = pd.read_csv(data_folder() / file)
    if earlier_days:
        volumes = volumes.loc[volumes["time"] < since]
        since = str((pd.Timestamp(since) - pd.Timedelta(days=earlier_days)).date())
    groups = pd.DataFrame({"node": volumes["node"].unique(), "group": "network"})
    quiet = Reporter(*[lambda _: None] * 3)
    inputs = Inputs([volumes, groups], Reading(), load_settings(), stated, quiet, period=period)
    ((_, rows, _),) = inputs.backtests(["volumes"], since, every, horizon)
    sums = rows.loc[~rows["is_group"]].groupby(["origin", "time"])[["forecast", "mean"]].sum().add_prefix("nodes_")
    return rows.loc[rows["is_group"]].join(sums, on=["origin", "time"]).dropna(subset="actual")


def figures(rows: pd.DataFrame) -> dict[str, float]:
    def wape(column: str) -> float:
        return 100 * (rows[column] - rows["actual"]).abs().sum() / rows["actual"].sum()

    return {
        "WAPE": wape("forecast"),
        "of the nodes' medians": wape("nodes_forecast"),
        "of the nodes' means": wape("nodes_mean"),
        "coverage": 100 * rows["actual"].between(rows["low"], rows["high"]).mean(),
        "largest gap in means": (rows["mean"] - rows["nodes_mean"]).abs().max(),
    }


if __name__ == "__main__":
    print(pd.DataFrame({name: figures(network_rows(name)) for name in sys.argv[1:] or TASKS}).T.round(2).to_string())
