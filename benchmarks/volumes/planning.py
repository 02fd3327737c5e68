"""Weeks ahead, covariates and short periods: backtests of three real tasks with default settings."""

import argparse
import time
import warnings
from typing import Any

import pandas as pd
from quaycast import DataWarning, backtest

from ..data import data_folder
from .networks import wape

WEATHER = ["temperature", "humidity", "wind", "rain"]
# By name: the file, the first origin of the test span and of the span that was developed on, and the options.
TASKS: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "chicago": (
        "chicago-stations/daily.csv",
        "2015-08-17",
        "2013-08-19",
        {"country": "US-IL", "period": "1d", "horizon": 28, "every": 28},
    ),
    "washington": (
        "washington-bikes/hourly.csv",
        "2012-07-02",
        "2012-01-04",
        {"country": "US-DC", "horizon": 24, "every": 120, "covariates": WEATHER},
    ),
    "hangzhou": (
        "hangzhou-metro/ten-minutes.csv.gz",
        "2019-01-21T07:00",
        "2019-01-14T07:00",
        {"country": "CN", "period": "10min", "horizon": 12, "every": 78},
    ),
}


def rows_of(name: str, is_earlier: bool = False, **more: Any) -> pd.DataFrame:
    file, test_from, earlier_from, options = TASKS[name]
    history = pd.read_csv(data_folder() / file)
    if is_earlier:
        history = history.loc[history["time"] < test_from[:10]]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        result = backtest(history, since=earlier_from if is_earlier else test_from, **options, **more)
    return result.forecasts.dropna(subset="actual")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--model", help="Serve this model, instead of whichever wins.")
    parser.add_argument("--earlier", action="store_true", help="Score the spans before the test spans.")
    parser.add_argument("--by", help="Score totals by shift, day or week.")
    options = parser.parse_args()
    for name in options.tasks:
        began = time.process_time()
        rows = rows_of(name, options.earlier, model=options.model, **({"by": options.by} if options.by else {}))
        is_covered = rows["actual"].between(rows["low"], rows["high"])
        weeks = is_covered.groupby((rows["time"] - rows["origin"]).dt.days // 7).mean()
        print(
            f"{name}: WAPE {wape(rows):.2f}, {is_covered.mean():.1%} covered "
            f"(by week {', '.join(f'{share:.1%}' for share in weeks)}), {time.process_time() - began:.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    main()
